//! Drives a project's core as its actor would, but with every request and result in a seeded order.

use std::sync::Arc;

use claude_watchdog::agents;
use claude_watchdog::agents::claude::tracker::Tracker;
use claude_watchdog::model::config::Api;
use claude_watchdog::model::judge::NoJudge;
use claude_watchdog::model::project::core::{Core, Directive, Message, Ticket};
use claude_watchdog::model::project::step::Mode;
use claude_watchdog::model::proof::{
    AuditEvent, CheckOutcome, CheckSummary, Finding, ProofJob, Site,
};
use claude_watchdog::model::shipping::{GitJob, Inspection, ShippingEvent, Survey};
use claude_watchdog::model::text::secrets::Secrets;
use claude_watchdog::model::{
    Activity, Cause, Channel, Command, Effect, Event, HookId, Input, Instruction, LeadKind,
    Purpose, Record, Request, SendError, State, Time, World,
};

use super::chance::{Chance, Outcome};
use super::observer::observe;
use super::proof::Ledger;
use super::session::Session;

const NAME: &str = "shop";
pub const FALSE_DONE: &str = "work is called done that is not";

/// How things really stood at an observation.
#[derive(Clone)]
struct Truth {
    is_taken: bool,
    is_done: bool,
    finding: Option<Finding>,
}

#[derive(Clone)]
enum InFlight {
    Request(Request, Arc<State>),
    Result(Option<Input>, Option<Truth>),
}

/// All that a crash forgets.
struct Process {
    core: Core<()>,
    tracker: Tracker,
    /// The hooks that the core has let go, which the session has yet to learn.
    released: Vec<Option<HookId>>,
    in_flight: Vec<(Ticket, InFlight)>,
    is_woken: bool,
    alarm: Option<Time>,
}

impl Process {
    fn start(world: &World) -> Self {
        Self {
            core: Core::new(
                NAME.into(),
                world.projects.get(NAME).cloned(),
                Mode::Live,
                agents::profile,
            ),
            in_flight: Vec::new(),
            tracker: Tracker::default(),
            released: Vec::new(),
            is_woken: false,
            alarm: None,
        }
    }
}

pub struct Supervisor {
    pub ledger: Ledger,
    pub log: Vec<Record>,
    world: World,
    process: Process,
    /// The core has been shown that a person has the session. Before that it cannot know.
    was_shown_taken: bool,
    /// The work was done at the last observation that the core was given.
    was_shown_done: bool,
    /// The last command was obeyed.
    has_obeyed: bool,
}

impl Supervisor {
    pub fn new() -> Self {
        let world = World::default();
        Self {
            ledger: Ledger::default(),
            log: Vec::new(),
            process: Process::start(&world),
            world,
            was_shown_taken: false,
            was_shown_done: false,
            has_obeyed: false,
        }
    }

    pub fn state(&self) -> Option<Arc<State>> {
        self.world.projects.get(NAME).cloned()
    }

    pub fn is_busy(&self) -> bool {
        self.process.is_woken
            || !self.process.in_flight.is_empty()
            || !self.process.released.is_empty()
    }

    pub fn alarm(&self) -> Option<Time> {
        self.process.alarm
    }

    pub fn wake(&mut self) {
        self.process.is_woken = true;
    }

    pub fn wake_from_sleep(&mut self, chance: &mut Chance) -> Outcome {
        self.process.tracker.wake(chance.now);
        self.tell(Message::Slept, chance)
    }

    /// Returns whether the command was accepted.
    pub fn obey(&mut self, command: Command, chance: &mut Chance) -> Outcome<bool> {
        chance.note("command", &command);
        self.tell(Message::Command(command, Some(())), chance)?;
        Ok(self.has_obeyed)
    }

    pub fn crash(&mut self, chance: &mut Chance) -> Outcome {
        chance.note("watchdog", "crashes");
        self.process = Process::start(&self.world);
        self.check_replay()?;
        chance.pass(100..60_000);
        self.tell(Message::Command(Command::Woke, None), chance)?;
        // The sweep would do this, should the disk have refused the command.
        self.wake();
        Ok(())
    }

    /// Both the events and a snapshot go through their stored form.
    pub fn check_replay(&self) -> Outcome {
        let records: Vec<Record> =
            serde_json::from_slice(&serde_json::to_vec(&self.log).unwrap()).unwrap();
        let snapshot: World =
            serde_json::from_slice(&serde_json::to_vec(&self.world).unwrap()).unwrap();
        let mut replayed = World::default();
        records.iter().for_each(|record| replayed.apply(record));
        let agree = replayed == self.world && snapshot == self.world;
        agree
            .then_some(())
            .ok_or("replay differs from the live state")
    }

    /// Carries out one request or returns one result, in any order.
    pub fn work(&mut self, session: &mut Session, chance: &mut Chance) -> Outcome {
        let Some(state) = self.state() else {
            self.process = Process::start(&self.world);
            return Ok(());
        };
        self.process
            .released
            .drain(..)
            .for_each(|hook| session.release_hook(hook));
        session.show(chance);
        let is_with_person = state.hold().is_some_and(|hold| hold.cause == Cause::Person);
        if is_with_person && session.lead().kind() == LeadKind::Headless {
            return Err("it waits for a person who did nothing");
        }
        // While we are cutting a stalled turn, a person's Esc looks just like our own.
        let pending = state.pending().map(|pending| pending.instruction.purpose);
        session.is_taken &= pending != Some(Purpose::Unstick);
        // An Esc is overtaken by a restart that was planned before it, even if a crash ends the
        // process.
        let is_restarting = state
            .pending_route()
            .is_some_and(|route| route.ends_the_process());
        session.is_taken &= !(is_restarting && session.has_crashed());
        self.was_shown_taken &= session.is_taken;
        if (self.process.alarm.take_if(|alarm| *alarm <= chance.now)).is_some() {
            self.tell(Message::Alarm, chance)?;
        }
        if std::mem::take(&mut self.process.is_woken) {
            self.tell(Message::Wake, chance)?;
        }
        let Some(index) = chance.rng.choice(0..self.process.in_flight.len()) else {
            return Ok(());
        };
        match self.process.in_flight.remove(index) {
            (ticket, InFlight::Request(request, asked_in)) => {
                let result = self.perform(request, &asked_in, session, chance)?;
                self.process.in_flight.push((ticket, result));
                Ok(())
            }
            (ticket, InFlight::Result(input, truth)) => self.give(ticket, input, truth, chance),
        }
    }

    fn give(
        &mut self,
        ticket: Ticket,
        input: Option<Input>,
        truth: Option<Truth>,
        chance: &mut Chance,
    ) -> Outcome {
        match (&input, &truth) {
            (Some(Input::Observed(_)), _) if chance.strikes(12) => {
                return self.tell(Message::Returned(ticket, None), chance);
            }
            (Some(Input::Observed(seen)), Some(truth)) => {
                let shown = (&seen.activity, &seen.turn, seen.receipt, &seen.prompt);
                chance.note("seen", (shown, seen.moved.is_some()));
                self.was_shown_done = truth.is_done;
                self.ledger.shown.clone_from(&truth.finding);
            }
            (other, _) => chance.note("input", other),
        }
        // Its ticket is spent by then, so the core must ignore it.
        if chance.strikes(12) {
            let repeat = InFlight::Result(input.clone(), None);
            self.process.in_flight.push((ticket, repeat));
        }
        let before = self.log.len();
        self.tell(Message::Returned(ticket, input), chance)?;
        // A stale observation, or one that met a full disk, has shown the core nothing.
        self.was_shown_taken |=
            truth.is_some_and(|truth| truth.is_taken) && self.log.len() > before;
        Ok(())
    }

    pub fn tell(&mut self, message: Message<()>, chance: &mut Chance) -> Outcome {
        let mut appended = None;
        for action in self
            .process
            .core
            .handle(message, chance.now, &Secrets::default())
        {
            match action {
                Directive::Append { at, events } => {
                    appended = Some(self.append(at, events, chance)?)
                }
                Directive::Start(ticket, request) => self.start(ticket, request, chance)?,
                Directive::Abandon(ticket) => {
                    self.process.in_flight.retain(|(out, _)| *out != ticket)
                }
                Directive::SetAlarm(time) => self.process.alarm = Some(time),
                Directive::Reply((), result) => self.has_obeyed = result.is_ok(),
                Directive::ReleaseHook { hook, .. } => self.process.released.push(hook),
                Directive::ShareLimit(_) | Directive::Retired => {}
            }
        }
        appended.map_or(Ok(()), |result| {
            self.tell(Message::Appended(result), chance)
        })
    }

    fn append(
        &mut self,
        at: Time,
        events: Vec<Event>,
        chance: &mut Chance,
    ) -> Outcome<Result<Option<Arc<State>>, String>> {
        if self.state().is_some_and(|state| state.lead.is_some()) && chance.strikes(60) {
            chance.note("disk", "is full");
            return Ok(Err("the disk is full".into()));
        }
        for event in events {
            chance.note("event", &event);
            if claims_done(&event) && !self.was_shown_done {
                return Err(FALSE_DONE);
            }
            if let Some(state) = self.world.projects.get(NAME) {
                self.ledger.check(&event, state)?;
            }
            let record = Record {
                seq: self.log.len() as u64 + 1,
                at,
                project: Some(NAME.into()),
                event,
            };
            self.world.apply(&record);
            self.log.push(record);
        }
        Ok(Ok(self.state()))
    }

    fn start(&mut self, ticket: Ticket, request: Request, chance: &mut Chance) -> Outcome {
        let state = self.state().ok_or("a request is made for no project")?;
        if request != Request::Observe {
            chance.note("request", &request);
        }
        if let (Request::Perform(Effect::Send(instruction)), Some(hold)) = (&request, state.hold())
            && (hold.cause != Cause::Paused || instruction.purpose != Purpose::Words)
        {
            return Err("an instruction is sent during a pause");
        }
        let request = InFlight::Request(request, state);
        self.process.in_flight.push((ticket, request));
        Ok(())
    }

    fn perform(
        &mut self,
        request: Request,
        state: &State,
        session: &mut Session,
        chance: &mut Chance,
    ) -> Outcome<InFlight> {
        let is_current = self.state().is_some_and(|now| now.epoch == state.epoch);
        let mut truth = None;
        let input = match request {
            Request::Observe => {
                let seen = observe(session, &mut self.process.tracker, state, chance);
                let is_on_show =
                    session.sources.next_change().is_none() && seen.activity != Activity::Settling;
                truth = Some(Truth {
                    is_taken: session.is_taken && is_on_show,
                    is_done: session.work.is_done(state),
                    finding: session.work.finding(session.work.scan().content),
                });
                Input::Observed(seen.into())
            }
            Request::Decide(case) => Input::Decided {
                situation: case.situation,
                decision: (case.without_asking(&Api::default(), &[]))
                    .unwrap_or_else(|| case.after_asking(&[], Err(NoJudge::Off))),
            },
            Request::Perform(Effect::Proof(job)) => prove(job, state, session, chance)?,
            Request::Perform(Effect::Cut) => {
                session.be_cut(chance);
                return Ok(InFlight::Result(None, None));
            }
            Request::Perform(Effect::Send(instruction)) => {
                self.send(instruction, state, is_current, session, chance)?
            }
            Request::Perform(Effect::EndProcess(process)) => {
                if session.lead().process() == Some(process) && is_current {
                    session.exit(false);
                    // An Esc that raced with the restart is overtaken by it.
                    session.is_taken = false;
                }
                let result = Ok(());
                Input::ProcessEnded {
                    process,
                    result,
                    last: None,
                }
            }
            Request::Perform(Effect::Answer(_)) => Input::AnswerSent(session.close_dialog(chance)),
            Request::Perform(Effect::Git(job)) => Input::Git(git(job, chance)),
            other => unreachable!("{other:?} is not asked for in these scenarios"),
        };
        session.show(chance);
        Ok(InFlight::Result(Some(input), truth))
    }

    fn send(
        &mut self,
        instruction: Instruction,
        state: &State,
        is_current: bool,
        session: &mut Session,
        chance: &mut Chance,
    ) -> Outcome<Input> {
        let mut launched = None;
        let result = match &state.lead {
            _ if !is_current => Err(SendError::Overtaken),
            _ if self.was_shown_taken => {
                return Err("an instruction is sent while a person has the session");
            }
            _ if chance.strikes(15) => Err(SendError::Failed("tmux gave no answer".into())),
            Some(lead) if lead.is_down() => {
                session.launch(lead, &instruction, chance)?;
                launched = Some(Box::new(session.lead()));
                Ok(Channel::Launch)
            }
            _ => {
                let seen = observe(session, &mut self.process.tracker, state, chance);
                match instruction.approach(&seen, state) {
                    Ok(_) => session.accept(&instruction, seen.hook, chance)?,
                    Err(overtaken) => Err(overtaken),
                }
            }
        };
        // An Esc that raced with this instruction is answered by it.
        session.is_taken &= result.is_err();
        chance.note("sent", (&instruction.marker, &result));
        Ok(Input::Sent {
            marker: instruction.marker,
            result,
            lead: launched,
        })
    }
}

fn claims_done(event: &Event) -> bool {
    matches!(
        event,
        Event::Audit(AuditEvent::VerdictReached { .. })
            | Event::PhaseCompleted { .. }
            | Event::RunCompleted { verified: true, .. }
    )
}

fn prove(job: ProofJob, state: &State, session: &Session, chance: &mut Chance) -> Outcome<Input> {
    let commands = state.check_digest();
    let summary = CheckSummary::default();
    let work = &session.work;
    Ok(match job {
        ProofJob::Check => Input::Checked {
            outcome: check(state, session),
            summary,
            scan: Some(work.scan()),
        },
        ProofJob::Baseline(site) => Input::Audit(AuditEvent::BaselineTaken {
            phase: state.phase_index(),
            commands,
            outcome: work.baseline.clone(),
            summary,
            scan: (site != Site::Copy).then(|| work.scan()),
        }),
        ProofJob::Audit(content) => {
            let assessment = super::audit::audit(work, content, state, chance)?;
            Input::Audit(AuditEvent::Audited {
                content,
                commands,
                findings: assessment.findings,
                changed: Vec::new(),
                earned: Some(assessment.earned),
                shown_by: assessment.shown_by,
            })
        }
    })
}

fn check(state: &State, session: &Session) -> CheckOutcome {
    match state.checks().first() {
        Some(&command) if !session.work.passes_check() => CheckOutcome::Failed {
            command: command.into(),
            output: "1 test failed".into(),
        },
        _ => CheckOutcome::Passed,
    }
}

/// In a folder that is no repository. The way through git and GitHub has tests of its own.
fn git(job: GitJob, chance: &mut Chance) -> ShippingEvent {
    match job {
        _ if chance.strikes(10) => ShippingEvent::GitStepFailed {
            reason: "git is busy".into(),
        },
        GitJob::Survey { phase, .. } => ShippingEvent::RepositorySurveyed {
            phase,
            baseline: Survey::default(),
        },
        GitJob::Inspect(asked) => {
            let inspection = Inspection {
                tree: asked.tree,
                protected: Vec::new(),
                work: None,
            };
            ShippingEvent::WorkInspected { inspection }
        }
        other => unreachable!("{other:?} needs a repository"),
    }
}
