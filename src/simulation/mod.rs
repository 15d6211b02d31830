//! Runs `step` against an imitation of everything around it, with every fault drawn from a seed.
//!
//! A storm comes first: crashes of ours and of the session, clock jumps, lost, repeated and
//! reordered observations, API errors, and a person who meddles. Then comes a calm. Throughout:
//!
//! - replaying the log gives the live state;
//! - no instruction enters a conversation twice;
//! - none is sent while a person has the session, and no session is launched beside a live one;
//! - a headless session, which nobody sits at, is never thought to be in a person's hands;
//! - in the calm, with no sweep to help, the run is always complete, paused or waiting on
//!   something that will happen; and if a person answers each pause, it completes.
//!
//! `WATCHDOG_TEST_SEEDS=41..42` runs one seed, and `0..100000` runs many.

mod person;
mod scenario;
mod session;
mod supervisor;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::TimeDelta;
use fastrand::Rng;

use self::session::Session;
use self::supervisor::Supervisor;
use crate::model::{Goal, Time, text};

const SEEDS: Range<u64> = 0..300;
const STORM_TICKS: Range<u32> = 20..400;
const CALM_TICKS: u32 = 3000;
const ANSWERS: u32 = 12;
const TRACE_LINES: usize = 40;
const TRACE_COLUMNS: usize = 170;

/// A promise that was broken.
type Checked<T = ()> = Result<T, &'static str>;

/// Time and chance, which the session, the supervisor and the person all draw on.
struct Fate {
    now: Time,
    rng: Rng,
    stormy: bool,
    /// A fault that nobody could survive, to show that the checks can fail.
    hides_markers: bool,
    trace: Option<Vec<String>>,
}

impl Fate {
    fn of(seed: u64) -> Self {
        Self {
            now: Time::UNIX_EPOCH + TimeDelta::days(20_000),
            rng: Rng::with_seed(seed),
            stormy: true,
            hides_markers: false,
            trace: None,
        }
    }

    /// Whether a fault strikes, with these odds in a storm and never in the calm.
    fn strikes(&mut self, one_in: u32) -> bool {
        self.stormy && self.rng.u32(..one_in) == 0
    }

    fn span(&mut self, milliseconds: Range<i64>) -> TimeDelta {
        TimeDelta::milliseconds(self.rng.i64(milliseconds))
    }

    fn pass(&mut self, milliseconds: Range<i64>) {
        let span = self.span(milliseconds);
        self.now += span;
    }

    fn note(&mut self, who: &str, what: impl Debug) {
        if let Some(trace) = &mut self.trace {
            let line = format!("{} {who:<9}{what:?}", self.now.format("%T%.3f"));
            trace.push(text::clip(&line, TRACE_COLUMNS));
        }
    }
}

struct Simulation<'a> {
    fate: &'a mut Fate,
    session: Session,
    supervisor: Supervisor,
}

impl Simulation<'_> {
    fn storm(&mut self) -> Checked {
        for _ in 0..self.fate.rng.u32(STORM_TICKS) {
            if self.fate.strikes(40) {
                self.supervisor.crash(self.fate)?;
                self.session.lose_supervisor(self.fate);
            }
            if self.fate.strikes(60) {
                self.jump_clock()?;
            }
            if self.fate.strikes(25) {
                self.meddle()?;
            }
            self.tick()?;
        }
        Ok(())
    }

    fn calm(&mut self) -> Checked {
        self.fate.stormy = false;
        self.fate.note("weather", "calm");
        self.supervisor.look();
        let mut answers = 0..ANSWERS;
        for _ in 0..CALM_TICKS {
            let is_quiet = !self.supervisor.is_busy() && self.session.next_change().is_none();
            let Some(state) = self.supervisor.state().filter(|state| !state.is_complete()) else {
                return self.supervisor.check_replay();
            };
            if is_quiet && state.goal == Goal::Guard && self.session.is_in_turn() {
                // A guard leaves dialogs and stalls to the person who sits there.
                self.session.be_prompted(self.fate);
            } else if is_quiet && state.hold.is_some() {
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

    fn tick(&mut self) -> Checked {
        self.pass_time();
        if self.session.advance(self.fate)? && !self.fate.strikes(8) {
            self.supervisor.look();
        }
        self.supervisor.work(&mut self.session, self.fate)
    }

    /// A moment if work is in flight, else until something is due.
    fn pass_time(&mut self) {
        self.fate.pass(1..200);
        if self.supervisor.is_busy() {
            return;
        }
        let longest = self
            .fate
            .stormy
            .then(|| self.fate.now + self.fate.span(0..240_000));
        let due = [self.supervisor.alarm(), self.session.next_change(), longest];
        self.fate.now = self
            .fate
            .now
            .max(due.into_iter().flatten().min().unwrap_or_default());
        if self.fate.strikes(4) {
            self.supervisor.look();
        }
    }

    /// The machine sleeps, or its clock is set back.
    fn jump_clock(&mut self) -> Checked {
        let jump = if self.fate.rng.bool() {
            self.fate.span(0..36_000_000)
        } else {
            -self.fate.span(0..600_000)
        };
        self.fate.note("clock", jump);
        self.fate.now += jump;
        self.session.shift(jump);
        self.supervisor.wake(self.fate)
    }
}

fn simulate(fate: &mut Fate) -> Checked {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let mut simulation = scenario::begin(fate)?;
        simulation.storm()?;
        simulation.calm()
    }));
    outcome.unwrap_or(Err("it panics"))
}

fn trace(seed: u64) -> Vec<String> {
    let mut fate = Fate {
        trace: Some(Vec::new()),
        ..Fate::of(seed)
    };
    let _ = simulate(&mut fate);
    fate.trace.unwrap()
}

fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("WATCHDOG_TEST_SEEDS") else {
        return SEEDS;
    };
    let (first, end) = given.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn no_storm_breaks_a_promise() {
    let mut broken = BTreeMap::<_, Vec<u64>>::new();
    for seed in seeds() {
        if let Err(promise) = simulate(&mut Fate::of(seed)) {
            broken.entry(promise).or_default().push(seed);
        }
    }
    for (promise, seeds) in &broken {
        let trace = trace(seeds[0]);
        let shown = if self::seeds().count() == 1 {
            trace.len()
        } else {
            TRACE_LINES
        };
        let end = &trace[trace.len().saturating_sub(shown)..];
        println!("seed {}: {promise}\n{}\n", seeds[0], end.join("\n"));
    }
    assert!(broken.is_empty(), "failing seeds: {broken:?}");
}

#[test]
fn a_seed_always_gives_the_same_story() {
    assert_eq!(trace(7), trace(7));
    assert_ne!(trace(7), trace(8));
}

#[test]
fn a_transcript_that_hides_its_markers_is_caught() {
    let blind = |seed| {
        simulate(&mut Fate {
            hides_markers: true,
            ..Fate::of(seed)
        })
    };
    assert!(
        SEEDS
            .map(blind)
            .any(|outcome| outcome == Err(session::TWICE))
    );
}
