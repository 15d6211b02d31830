//! Runs the queue and its tasks' cores against imitation sessions and an imitation git, through
//! crashes of ours and the meddling of a person. Throughout:
//!
//! - no task starts before its time, before what it comes after has landed, or twice;
//! - no more sessions are at work than `--parallel` allows, and none starts past the budget;
//! - every commit that the landing branch is moved to has passed the check, and holds all before it;
//! - in the end each task has landed, is cancelled, or waits for a stated reason.

mod machine;

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use claude_watchdog::agents;

use self::machine::Machine;
use super::chance::{Chance, Outcome, Sabotage};
use super::{seeds, shown};
use claude_watchdog::model::config::ProjectConfig;
use claude_watchdog::model::project::core::{Core, Directive, Message, Ticket};
use claude_watchdog::model::project::step::Mode;
use claude_watchdog::model::queue::{
    Outlook, QueueEvent, QueuePosition, TaskEvent, Terms, WaitReason,
};
use claude_watchdog::model::text::secrets::Secrets;
use claude_watchdog::model::{
    Command, Event, Goal, Input, Lead, Life, Order, Place, ProjectName, Record, Request, Time,
    World,
};

const CALM_TICKS: u32 = 20_000;
const UNCHECKED: &str = "a commit lands that has not passed the check";

enum InFlight {
    Request(Request),
    Result(Option<Input>),
}

struct Night<'a> {
    chance: &'a mut Chance,
    world: World,
    log: Vec<Record>,
    cores: BTreeMap<ProjectName, Core<()>>,
    in_flight: Vec<(ProjectName, Ticket, InFlight)>,
    alarms: BTreeMap<ProjectName, Time>,
    machine: Machine,
}

impl Night<'_> {
    fn record(&mut self, project: Option<ProjectName>, event: Event) -> Outcome {
        self.chance.note("event", (&project, &event));
        if let Some(name) = &project {
            self.check_start(name, &event)?;
        }
        let record = Record {
            seq: self.log.len() as u64 + 1,
            at: self.chance.now,
            project,
            event,
        };
        self.world.apply(&record);
        self.log.push(record);
        Ok(())
    }

    fn check_start(&self, name: &ProjectName, event: &Event) -> Outcome {
        let Some(entry) = self
            .world
            .projects
            .get(name)
            .and_then(|state| state.entry.as_ref())
        else {
            return Ok(());
        };
        let has = |name: &ProjectName, is_wanted: fn(&Event) -> bool| {
            self.log
                .iter()
                .any(|record| record.project.as_ref() == Some(name) && is_wanted(&record.event))
        };
        let queue = &self.world.queue;
        let now = self.chance.now;
        let has_landed = |name| {
            has(name, |event| {
                matches!(event, Event::Task(TaskEvent::TaskLanded { .. }))
            })
        };
        let is_early = entry.terms.not_before.is_some_and(|at| at > now)
            || !entry.terms.after.iter().all(has_landed);
        let is_closed = queue.is_paused
            || queue.limits.until.is_some_and(|until| now >= until)
            || queue
                .limits
                .budget
                .is_some_and(|budget| queue.spent >= budget);
        match event {
            Event::RunStarted { .. }
                if has(name, |event| matches!(event, Event::RunStarted { .. })) =>
            {
                Err("a task starts twice")
            }
            Event::RunStarted { invited: true, .. } if is_early => Err("a task starts early"),
            Event::RunStarted { invited: true, .. } if is_closed => {
                Err("a task starts though none may")
            }
            Event::Task(TaskEvent::TaskLanded { .. }) if !self.machine.has_landed(name) => {
                Err("a task is said to have landed, and has not")
            }
            _ => Ok(()),
        }
    }

    fn tell(&mut self, name: &ProjectName, message: Message<()>) -> Outcome {
        let new = || {
            Core::new(
                name.clone(),
                self.world.projects.get(name).cloned(),
                Mode::Live,
                agents::profile,
            )
        };
        let core = self.cores.entry(name.clone()).or_insert_with(new);
        let mut has_appended = false;
        for action in core.handle(message, self.chance.now, &Secrets::default()) {
            match action {
                Directive::Append { events, .. } => {
                    has_appended = true;
                    events
                        .into_iter()
                        .try_for_each(|event| self.record(Some(name.clone()), event))?;
                }
                Directive::Start(ticket, request) => {
                    self.in_flight
                        .push((name.clone(), ticket, InFlight::Request(request)))
                }
                Directive::Abandon(ticket) => self
                    .in_flight
                    .retain(|out| (&out.0, out.1) != (name, ticket)),
                Directive::SetAlarm(time) => _ = self.alarms.insert(name.clone(), time),
                Directive::Reply(..)
                | Directive::ReleaseHook { .. }
                | Directive::ShareLimit(_)
                | Directive::Retired => {}
            }
        }
        if has_appended {
            self.tell(
                name,
                Message::Appended(Ok(self.world.projects.get(name).cloned())),
            )?;
        }
        Ok(())
    }

    fn order(&mut self, name: &ProjectName, command: Command) -> Outcome {
        self.tell(name, Message::Command(command, None))
    }

    fn add_task(&mut self) -> Outcome {
        let rng = &mut self.chance.rng;
        let names = Vec::from_iter(self.world.projects.keys().cloned());
        let name = ProjectName::from(format!("task-{}", names.len()));
        let terms = Terms {
            after: names.into_iter().filter(|_| rng.u8(..5) == 0).collect(),
            not_before: (rng.u8(..4) == 0)
                .then(|| self.chance.now + TimeDelta::seconds(rng.i64(0..60))),
            repository: if rng.bool() { "shop" } else { "site" }.into(),
            ..Terms::default()
        };
        if self.world.require_queueable(&name, &terms).is_err() {
            return Ok(());
        }
        let mut config = ProjectConfig {
            verify: Some("check".into()),
            ..ProjectConfig::default()
        };
        config.automation.auto_commit = true;
        let lead = Lead {
            place: Place::Headless(Life::Down),
            conversation: name.as_str().into(),
            ..Lead::default()
        };
        let create = Command::Create {
            config: config.into(),
            goal: Goal::Plan {
                task: Some("Build it.".into()),
            },
            start: Command::Enqueue {
                lead,
                terms: terms.into(),
            }
            .into(),
        };
        self.order(&name, create)
    }

    fn meddle(&mut self) -> Outcome {
        let rng = &mut self.chance.rng;
        let name = rng
            .choice(self.world.projects.keys())
            .cloned()
            .unwrap_or_default();
        let event = match rng.u8(..14) {
            0..4 => return self.add_task(),
            4 => return self.order(&name, Command::Cancel),
            5 => return self.order(&name, Command::Pause),
            6 | 7 => return self.order(&name, Command::Resume),
            8 => {
                self.machine.is_checked_out ^= true;
                return Ok(());
            }
            9 => QueueEvent::QueuePaused,
            10 | 11 => QueueEvent::QueueResumed,
            12 => QueueEvent::QueueBudgetSet {
                usd: Some(f64::from(rng.u8(1..20))),
            },
            _ => QueueEvent::LastStartSet {
                until: Some(self.chance.now + TimeDelta::seconds(rng.i64(0..90))),
            },
        };
        self.record(None, Event::Queue(event))
    }

    /// What was being done may or may not have taken effect.
    fn crash(&mut self) -> Outcome {
        self.chance.note("watchdog", "crashes");
        (self.cores, self.in_flight, self.alarms) = Default::default();
        for name in Vec::from_iter(self.world.projects.keys().cloned()) {
            self.order(&name, Command::Woke)?;
        }
        Ok(())
    }

    fn tick(&mut self) -> Outcome {
        self.chance.pass(1..200);
        let now = self.chance.now;
        for Order { project, command } in Outlook::of(&self.world, now, agents::profile).orders() {
            self.order(&project, command)?;
        }
        for (name, _) in Vec::from_iter(self.alarms.extract_if(.., |_, at| *at <= now)) {
            self.tell(&name, Message::Alarm)?;
        }
        for name in self.machine.advance(self.chance) {
            self.tell(&name, Message::Wake)?;
        }
        if let Some(index) = self.chance.rng.choice(0..self.in_flight.len()) {
            match self.in_flight.remove(index) {
                (name, ticket, InFlight::Result(input)) => {
                    self.tell(&name, Message::Returned(ticket, input))?
                }
                (name, ticket, InFlight::Request(request)) if self.machine.must_wait(&request) => {
                    self.in_flight
                        .push((name, ticket, InFlight::Request(request)));
                }
                (name, ticket, InFlight::Request(request)) => {
                    let input =
                        self.machine
                            .perform(request, &self.world.projects[&name], self.chance)?;
                    self.in_flight.push((name, ticket, InFlight::Result(input)));
                }
            }
        }
        // A turn that is being cut at the budget does not count.
        let is_cut = |name: &str| {
            self.world.projects[name]
                .run
                .latest()
                .is_some_and(|run| run.cut_ordered_at.is_some())
        };
        let at_work = self
            .machine
            .sessions_at_work()
            .filter(|name| !is_cut(name))
            .count();
        (at_work <= self.world.queue.limits.parallel as usize)
            .then_some(())
            .ok_or("more are at work than may be")
    }

    fn settle(&mut self) -> Outcome {
        for _ in 0..CALM_TICKS {
            self.tick()?;
            let is_idle = self
                .in_flight
                .iter()
                .all(|out| matches!(&out.2, InFlight::Request(request) if self.machine.must_wait(request)));
            if is_idle && Outlook::of(&self.world, self.chance.now, agents::profile).is_at_rest() {
                return Ok(());
            }
        }
        Err("the queue never comes to rest")
    }

    /// The person removes every obstacle that is theirs to remove.
    fn morning(&mut self) -> Outcome {
        self.machine.is_checked_out = false;
        for event in [
            QueueEvent::QueueResumed,
            QueueEvent::QueueBudgetSet { usd: None },
            QueueEvent::LastStartSet { until: None },
        ] {
            self.record(None, Event::Queue(event))?;
        }
        for _ in 0..4 {
            for name in Vec::from_iter(self.world.projects.keys().cloned()) {
                self.order(&name, Command::Resume)?;
            }
            self.settle()?;
        }
        let is_final = |position: &QueuePosition| {
            matches!(
                position,
                QueuePosition::Landed
                    | QueuePosition::Cancelled
                    | QueuePosition::Waiting(WaitReason::AfterCancelled(_) | WaitReason::After(_))
            )
        };
        let outlook = Outlook::of(&self.world, self.chance.now, agents::profile);
        outlook
            .tasks
            .iter()
            .all(|task| is_final(&task.position))
            .then_some(())
            .ok_or("a task waits though nothing is in its way")
    }
}

/// Gives the log.
fn simulate(chance: &mut Chance) -> Outcome<Vec<Record>> {
    let mut night = Night {
        chance,
        world: World::default(),
        log: Vec::new(),
        cores: BTreeMap::new(),
        in_flight: Vec::new(),
        alarms: BTreeMap::new(),
        machine: Machine::default(),
    };
    let tasks = night.chance.rng.u32(1..4);
    night.record(None, Event::Queue(QueueEvent::ParallelSet { tasks }))?;
    (0..4).try_for_each(|_| night.add_task())?;
    for _ in 0..night.chance.rng.u32(100..1000) {
        if night.chance.strikes(50) {
            night.crash()?;
        }
        if night.chance.strikes(60) {
            night.meddle()?;
        }
        night.tick()?;
    }
    night.chance.stormy = false;
    night.settle()?;
    night.morning()?;
    let stored: Vec<Record> =
        serde_json::from_slice(&serde_json::to_vec(&night.log).unwrap()).unwrap();
    let mut replayed = World::default();
    stored.iter().for_each(|record| replayed.apply(record));
    (replayed == night.world)
        .then_some(stored)
        .ok_or("replay differs from the live state")
}

#[test]
fn no_night_breaks_a_promise() {
    let mut types = BTreeSet::new();
    for seed in seeds() {
        match simulate(&mut Chance::of(seed)) {
            Ok(log) => types.extend(
                log.iter()
                    .map(|record| claude_watchdog::journal::describe(&record.event).unwrap().0),
            ),
            Err(promise) => {
                let mut chance = Chance {
                    trace: Some(Vec::new()),
                    ..Chance::of(seed)
                };
                let _ = simulate(&mut chance);
                panic!("seed {seed}: {promise}\n{}", shown(&chance.trace.unwrap()));
            }
        }
    }
    let met = [
        "MergeReturned",
        "FlawReturned",
        "ConflictsChecked",
        "LandingBlocked",
        "CutOrdered",
        "WorktreeRemoved",
    ];
    assert!(
        seeds().count() < 100 || met.iter().all(|name| types.contains(*name)),
        "{types:?}"
    );
}

#[test]
fn a_merge_that_hides_from_the_scan_is_caught() {
    let is_caught = |seed| {
        let mut chance = Chance {
            sabotage: Some(Sabotage::HideMerges),
            ..Chance::of(seed)
        };
        simulate(&mut chance).err() == Some(UNCHECKED)
    };
    assert!(super::SEEDS.into_iter().any(is_caught));
}
