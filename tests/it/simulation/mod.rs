//! Runs a project's core and tracker against an imitation of everything around them, with every
//! fault drawn from a seed. The session's hooks, registry and transcript each come late.
//!
//! A storm comes first: crashes of ours and of the session, clock jumps, a full disk, lost
//! and repeated results, API errors, and a person who meddles or stays away. Then comes a calm.
//! Throughout:
//!
//! - whatever is called done was done: no work was left, and the check passed;
//! - none of it has a blocking finding that no person accepted, and its verdict fits its findings;
//! - with no word from a person, a run keeps to `maxRunDuration` and `maxTurnsWithoutProgress`,
//!   however many of its requests are declined;
//! - replaying the log gives the live state;
//! - no instruction enters a conversation twice;
//! - none is sent while a person has the session, and no session is launched beside a live one;
//! - a headless session, which nobody sits at, is never thought to be in a person's hands;
//! - in the calm, with no sweep to help, the run is always complete, paused or waiting on
//!   something that will happen; and if a person answers each pause, it completes.
//!
//! `WATCHDOG_TEST_SEEDS=41..42` runs one seed, and `0..100000` runs many.

mod audit;
mod bounds;
mod cases;
mod chance;
mod observer;
mod person;
mod proof;
mod queue;
mod scenario;
mod session;
mod sources;
mod supervisor;
mod work;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::TimeDelta;
use strum::VariantArray;

use self::cases::Case;
use self::chance::{Chance, Outcome, Sabotage};
use self::session::Session;
use self::supervisor::Supervisor;
use claude_watchdog::model::{Cause, Event, Goal, Hold};

const SEEDS: Range<u64> = 0..300;
const STORM_TICKS: Range<u32> = 20..400;
/// Enough for a run that is left alone to go well past its bounds, if nothing stops it.
const TICKS_ALONE: u32 = 600;
const CALM_TICKS: u32 = 3000;
const ANSWERS: u32 = 20;
const TRACE_LINES: usize = 40;

struct Simulation<'a> {
    chance: &'a mut Chance,
    session: Session,
    supervisor: Supervisor,
    /// No person comes by in the storm.
    is_left_alone: bool,
}

impl Simulation<'_> {
    fn storm(&mut self) -> Outcome {
        let ticks = if self.is_left_alone {
            TICKS_ALONE
        } else {
            self.chance.rng.u32(STORM_TICKS)
        };
        for _ in 0..ticks {
            if self.is_left_alone && self.waits_for_person() && !self.session.is_in_turn() {
                break;
            }
            if self.chance.strikes(40) {
                self.supervisor.crash(self.chance)?;
                self.session.lose_supervisor(self.chance);
                self.session.effort.excuse(TimeDelta::zero());
            }
            if self.chance.strikes(60) {
                self.jump_clock()?;
            }
            if !self.is_left_alone && self.chance.strikes(25) {
                self.meddle()?;
            }
            if self.chance.strikes(30)
                && let Some(state) = self.supervisor.state().filter(|state| state.has_begun())
            {
                self.session.work.delete_todo(&state.todos, self.chance);
            }
            self.tick()?;
        }
        Ok(())
    }

    fn calm(&mut self) -> Outcome {
        self.chance.stormy = false;
        self.chance.note("weather", "calm");
        self.supervisor.wake();
        let mut answers = 0..ANSWERS;
        for _ in 0..CALM_TICKS {
            let is_quiet = !self.supervisor.is_busy() && self.session.next_change().is_none();
            let Some(state) = self.supervisor.state().filter(|state| !state.is_complete()) else {
                return self.supervisor.check_replay();
            };
            if is_quiet && state.goal == Goal::Guard && self.session.is_in_turn() {
                // A guard leaves dialogs and stalls to the person who sits there.
                self.session.be_prompted(self.chance);
            } else if is_quiet && state.hold().is_some() {
                answers
                    .next()
                    .ok_or("it pauses again and again, though nothing is wrong")?;
                self.answer_pause()?;
            } else if is_quiet && self.supervisor.alarm().is_none() {
                return Err("it is neither complete, paused nor waiting on a deadline");
            }
            self.tick()?;
        }
        Err("it never completes")
    }

    fn hold(&self) -> Option<Hold> {
        self.supervisor.state()?.hold().cloned()
    }

    /// A dialog does not count, since `denyAfter` may end it.
    fn waits_for_person(&self) -> bool {
        self.hold().is_some_and(|hold| hold.dialog().is_none())
    }

    fn tick(&mut self) -> Outcome {
        let before = self.chance.now;
        let recorded = self.supervisor.log.len();
        self.pass_time();
        // Any other pause lets the running turn finish, however long that takes.
        let is_overtime = self
            .hold()
            .is_some_and(|hold| hold.cause == Cause::TimeLimit);
        if self.session.works_for_us() && (is_overtime || !self.waits_for_person()) {
            self.session.effort.note_work(self.chance.now - before);
        }
        let has_gone = self.session.advance(self.chance)?;
        self.session.show(self.chance);
        let has_news = self.session.sources.catch_up(self.chance.now) || has_gone;
        if has_news && !self.chance.strikes(8) {
            self.supervisor.wake();
        }
        self.supervisor.work(&mut self.session, self.chance)?;
        self.check_bounds(recorded)
    }

    /// `recorded` is how long the log was before this tick.
    fn check_bounds(&mut self, recorded: usize) -> Outcome {
        let effort = &mut self.session.effort;
        for record in &self.supervisor.log[recorded..] {
            effort.note_event();
            if matches!(record.event, Event::PhaseStarted { .. }) {
                effort.idle_turns = 0;
            }
        }
        self.supervisor.state().map_or(Ok(()), |state| {
            effort.check(
                &state.config.automation,
                matches!(state.goal, Goal::Loop(_)),
            )
        })
    }

    /// A moment if work is in flight, else until something is due.
    fn pass_time(&mut self) {
        self.chance.pass(1..200);
        if self.supervisor.is_busy() {
            return;
        }
        let longest = self
            .chance
            .stormy
            .then(|| self.chance.now + self.chance.span(0..240_000));
        let due = [self.supervisor.alarm(), self.session.next_change(), longest];
        self.chance.now = self
            .chance
            .now
            .max(due.into_iter().flatten().min().unwrap_or_default());
        if self.chance.strikes(4) {
            self.supervisor.wake();
        }
    }

    /// The machine sleeps, or its clock is set back.
    fn jump_clock(&mut self) -> Outcome {
        let jump = if self.chance.rng.bool() {
            self.chance.span(0..36_000_000)
        } else {
            -self.chance.span(0..600_000)
        };
        self.chance.note("clock", jump);
        self.chance.now += jump;
        self.session.shift(jump);
        self.session.effort.excuse((-jump).max(TimeDelta::zero()));
        self.supervisor.wake_from_sleep(self.chance)
    }
}

fn simulate(chance: &mut Chance) -> Outcome {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let mut simulation = scenario::begin(chance)?;
        simulation.storm()?;
        simulation.calm()?;
        let events = simulation.supervisor.log.iter().map(|record| &record.event);
        simulation.chance.reached.extend(cases::shown_by(events));
        Ok(())
    }));
    outcome.unwrap_or(Err("it panics"))
}

fn trace(seed: u64) -> Vec<String> {
    let mut chance = Chance {
        trace: Some(Vec::new()),
        ..Chance::of(seed)
    };
    let _ = simulate(&mut chance);
    chance.trace.unwrap()
}

fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("WATCHDOG_TEST_SEEDS") else {
        return SEEDS;
    };
    let (first, end) = given.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// Its end, or all of it when one seed is run.
fn shown(trace: &[String]) -> String {
    let lines = if seeds().count() == 1 {
        trace.len()
    } else {
        TRACE_LINES
    };
    trace[trace.len().saturating_sub(lines)..].join("\n")
}

#[test]
fn no_storm_breaks_a_promise() {
    let mut broken = BTreeMap::<_, Vec<u64>>::new();
    let mut missed = BTreeSet::from_iter(Case::VARIANTS);
    for seed in seeds() {
        let mut chance = Chance::of(seed);
        if let Err(promise) = simulate(&mut chance) {
            broken.entry(promise).or_default().push(seed);
        }
        missed.retain(|case| !chance.reached.contains(case));
    }
    for (promise, seeds) in &broken {
        println!(
            "seed {}: {promise}\n{}\n",
            seeds[0],
            shown(&trace(seeds[0]))
        );
    }
    assert!(broken.is_empty(), "failing seeds: {broken:?}");
    assert!(
        seeds() != SEEDS || missed.is_empty(),
        "no seed reaches {missed:?}"
    );
}

#[test]
fn a_seed_always_gives_the_same_story() {
    assert_eq!(trace(7), trace(7));
    assert_ne!(trace(7), trace(8));
}

fn is_caught(sabotage: Sabotage, promise: &'static str) -> bool {
    SEEDS.into_iter().any(|seed| {
        let mut chance = Chance {
            sabotage: Some(sabotage),
            ..Chance::of(seed)
        };
        simulate(&mut chance) == Err(promise)
    })
}

#[test]
fn a_transcript_that_hides_its_markers_is_caught() {
    assert!(is_caught(Sabotage::HideMarkers, session::TWICE));
}

#[test]
fn a_model_that_confirms_unfinished_work_is_caught() {
    assert!(is_caught(Sabotage::ConfirmFalsely, supervisor::FALSE_DONE));
}

#[test]
fn an_audit_that_hides_its_findings_is_caught() {
    assert!(is_caught(Sabotage::HideFindings, proof::UNACCEPTED));
}

#[test]
fn an_audit_that_trusts_a_broken_copy_is_caught() {
    assert!(is_caught(Sabotage::TrustCopies, audit::OVERSTATED));
}
