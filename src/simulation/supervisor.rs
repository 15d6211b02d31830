//! An imitation of the actors around `step`: the log, the requests in flight, and the mail.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use super::session::Session;
use super::{Checked, Fate};
use crate::model::step::{Input, Mode, Request, SendError, step};
use crate::model::transition::{Baseline, Inspection, Job, TransitionEvent};
use crate::model::{
    Cause, Channel, CheckOutcome, Command, Instruction, LeadKind, Purpose, Record, State, Time,
    World,
};

const NAME: &str = "shop";

/// An answer on its way back.
#[derive(Clone)]
struct Mail {
    input: Input,
    epoch: u64,
    answers: Discriminant<Request>,
    /// Of an observation: it shows that a person has taken the session.
    shows_taken: bool,
}

/// All that a crash forgets.
#[derive(Default)]
struct Memory {
    requests: Vec<(Request, u64)>,
    mail: Vec<Mail>,
    wants_look: bool,
    alarm: Option<Time>,
}

#[derive(Default)]
pub struct Supervisor {
    log: Vec<Record>,
    world: World,
    memory: Memory,
    /// Nobody can heed what they were never shown.
    was_shown_taken: bool,
}

impl Supervisor {
    pub fn state(&self) -> Option<Arc<State>> {
        self.world.projects.get(NAME).cloned()
    }

    pub fn is_busy(&self) -> bool {
        let Memory {
            requests,
            mail,
            wants_look,
            ..
        } = &self.memory;
        *wants_look || !requests.is_empty() || !mail.is_empty()
    }

    pub fn alarm(&self) -> Option<Time> {
        self.memory.alarm
    }

    pub fn look(&mut self) {
        self.memory.wants_look = true;
    }

    /// Whether the command was accepted.
    pub fn obey(&mut self, command: Command, fate: &mut Fate) -> Checked<bool> {
        self.feed(Input::Command(command), fate)
    }

    pub fn wake(&mut self, fate: &mut Fate) -> Checked {
        self.obey(Command::Woke, fate).map(drop)
    }

    pub fn crash(&mut self, fate: &mut Fate) -> Checked {
        fate.note("watchdog", "crashes");
        self.memory = Memory::default();
        self.check_replay()?;
        fate.pass(100..60_000);
        self.wake(fate)
    }

    /// Both the events and a snapshot go through their stored form.
    pub fn check_replay(&self) -> Checked {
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

    /// Performs one request or reads one piece of mail, in any order.
    pub fn work(&mut self, session: &mut Session, fate: &mut Fate) -> Checked {
        let Some(state) = self.state() else {
            self.memory = Memory::default();
            return Ok(());
        };
        let is_with_person = state
            .hold
            .as_ref()
            .is_some_and(|hold| hold.cause == Cause::Person);
        if is_with_person && session.lead().kind == LeadKind::Headless {
            return Err("it waits for a person who did nothing");
        }
        // While we are cutting a stalled turn, a person's Esc looks just like our own.
        let pending = state.pending().map(|pending| pending.instruction.purpose);
        session.is_taken &= pending != Some(Purpose::Unstick);
        self.was_shown_taken &= session.is_taken;
        if self
            .memory
            .alarm
            .take_if(|alarm| *alarm <= fate.now)
            .is_some()
        {
            self.look();
        }
        let may_look = !self.is_sending() && (!self.is_out(&Request::Observe) || fate.strikes(4));
        if self.memory.wants_look && may_look {
            self.memory.wants_look = false;
            self.memory.requests.push((Request::Observe, state.epoch));
        }
        let (requests, mail) = (self.memory.requests.len(), self.memory.mail.len());
        match fate.rng.choice(0..requests + mail) {
            Some(index) if index < requests => self.perform(index, &state, session, fate),
            Some(index) => self.read(index - requests, &state, fate),
            None => Ok(()),
        }
    }

    fn is_out(&self, request: &Request) -> bool {
        let asked = self
            .memory
            .requests
            .iter()
            .map(|(request, _)| discriminant(request));
        let answered = self.memory.mail.iter().map(|mail| mail.answers);
        asked
            .chain(answered)
            .any(|kind| kind == discriminant(request))
    }

    fn is_sending(&self) -> bool {
        self.memory
            .requests
            .iter()
            .any(|(request, _)| matches!(request, Request::Send(_)))
            || self
                .memory
                .mail
                .iter()
                .any(|mail| matches!(mail.input, Input::Sent { .. }))
    }

    fn read(&mut self, index: usize, state: &State, fate: &mut Fate) -> Checked {
        let mail = self.memory.mail.remove(index);
        let is_observation = matches!(mail.input, Input::Observed(_));
        if is_observation && fate.strikes(12) {
            return Ok(());
        }
        if is_observation && fate.strikes(12) {
            self.memory.mail.push(mail.clone());
        }
        let is_stale = mail.epoch != state.epoch || is_observation && self.is_sending();
        if is_stale && !mail.input.is_outcome() {
            self.look();
            return Ok(());
        }
        self.was_shown_taken |= mail.shows_taken;
        self.feed(mail.input, fate).map(drop)
    }

    fn feed(&mut self, input: Input, fate: &mut Fate) -> Checked<bool> {
        match &input {
            Input::Observed(seen) => fate.note(
                "seen",
                (
                    &seen.activity,
                    &seen.turn,
                    seen.receipt,
                    &seen.prompt,
                    seen.moved.is_some(),
                ),
            ),
            other => fate.note("input", other),
        }
        let state = self.state().unwrap_or_else(|| Arc::new(State::named(NAME)));
        let step = step(&state, input, fate.now, Mode::Live);
        for event in step.events {
            fate.note("event", &event);
            let seq = self.log.len() as u64 + 1;
            let record = Record {
                seq,
                at: fate.now,
                project: Some(NAME.into()),
                event,
            };
            self.world.apply(&record);
            self.log.push(record);
        }
        for request in step.requests {
            if !matches!(request, Request::Observe | Request::WakeAt(_)) {
                fate.note("request", &request);
            }
            self.ask(request)?;
        }
        Ok(step.refusal.is_none())
    }

    fn ask(&mut self, request: Request) -> Checked {
        let Some(state) = self.state() else {
            return Ok(());
        };
        match request {
            Request::Send(_) if state.hold.is_some() => {
                return Err("an instruction is sent during a pause");
            }
            Request::Observe => self.look(),
            Request::WakeAt(time) => {
                self.memory.alarm = self.memory.alarm.into_iter().chain([time]).min()
            }
            Request::ShareLimit(_) => {}
            _ if self.is_out(&request) => self.look(),
            _ => self.memory.requests.push((request, state.epoch)),
        }
        Ok(())
    }

    fn perform(
        &mut self,
        index: usize,
        state: &State,
        session: &mut Session,
        fate: &mut Fate,
    ) -> Checked {
        let (request, epoch) = self.memory.requests.remove(index);
        let answers = discriminant(&request);
        let shows_taken = request == Request::Observe && session.is_taken;
        let is_current = epoch == state.epoch;
        let input = match request {
            Request::Observe => Input::Observed(Box::new(session.observe(state, fate))),
            Request::Check => Input::Checked {
                outcome: check(state, session),
                tree: session.tree(),
            },
            Request::Decide(case) => Input::Decided(case.by_rules(&[])),
            Request::Send(instruction) => {
                self.send(instruction, state, is_current, session, fate)?
            }
            Request::Dismiss(_) => {
                if is_current && session.lead().process.is_some() {
                    session.exit(false);
                    // An Esc that raced with the restart is overtaken by it.
                    session.is_taken = false;
                }
                Input::Dismissed(Ok(()))
            }
            Request::Answer(_) => Input::AnswerSent(session.close_dialog(fate)),
            Request::Git(job) => Input::Git(git(job, fate)),
            other => unreachable!("{other:?} is not asked for in these scenarios"),
        };
        self.memory.mail.push(Mail {
            input,
            epoch,
            answers,
            shows_taken,
        });
        Ok(())
    }

    fn send(
        &self,
        instruction: Instruction,
        state: &State,
        is_current: bool,
        session: &mut Session,
        fate: &mut Fate,
    ) -> Checked<Input> {
        let mut launched = None;
        let result = match &state.lead {
            _ if !is_current => Err(SendError::Overtaken),
            _ if self.was_shown_taken => {
                return Err("an instruction is sent while a person has the session");
            }
            _ if fate.strikes(15) => Err(SendError::Failed("tmux gave no answer".into())),
            Some(lead) if lead.is_down() => {
                session.launch(lead, &instruction.marker, fate)?;
                launched = Some(Box::new(session.lead()));
                Ok(Channel::Launch)
            }
            _ => session.accept(&instruction, fate)?,
        };
        // An Esc that raced with this instruction is answered by it.
        session.is_taken &= result.is_err();
        fate.note("sent", (&instruction.marker, &result));
        Ok(Input::Sent {
            marker: instruction.marker,
            result,
            lead: launched,
        })
    }
}

fn check(state: &State, session: &Session) -> CheckOutcome {
    match state.checks().first() {
        Some(&command) if !session.passes_check() => CheckOutcome::Failed {
            command: command.into(),
            output: "1 test failed".into(),
        },
        _ => CheckOutcome::Passed,
    }
}

/// In a folder that is no repository. The way through git and GitHub has tests of its own.
fn git(job: Job, fate: &mut Fate) -> TransitionEvent {
    match job {
        _ if fate.strikes(10) => TransitionEvent::GitStepFailed {
            reason: "git is busy".into(),
        },
        Job::Survey { phase, .. } => TransitionEvent::RepositorySurveyed {
            phase,
            baseline: Baseline::default(),
        },
        Job::Inspect(asked) => {
            let inspection = Inspection {
                tree: asked.tree,
                protected: Vec::new(),
                work: None,
            };
            TransitionEvent::WorkInspected { inspection }
        }
        other => unreachable!("{other:?} needs a repository"),
    }
}
