//! What a gate is shown, and what it can answer.

use crate::model::decision::Situation;
use crate::model::notice::{Notice, NoticeKind};
use crate::model::transition::{GitStep, Next, TransitionEvent};
use crate::model::{
    Call, Cause, CheckState, Effect, Event, Goal, LastTurn, Lead, Observation, Purpose, Request,
    Run, Scan, Stage, State, Status, Time, Turn,
};

/// A tree that never settles is not checked for ever.
const RECHECKS: u32 = 3;

/// Work that may be done: the session rests after a turn, and nothing is on its way to it.
pub struct Candidate<'a> {
    pub state: &'a State,
    pub run: &'a Run,
    pub lead: &'a Lead,
    pub last: &'a LastTurn,
    pub check: &'a CheckState,
    pub seen: &'a Observation,
    pub scan: Scan,
    pub now: Time,
}

impl<'a> Candidate<'a> {
    pub fn new(state: &'a State, seen: &'a Observation, now: Time) -> Option<Self> {
        let run = state.live_run()?;
        let Turn::Over { last, check } = &run.turn else {
            return None;
        };
        let scan = match check {
            CheckState::Passed(pass) | CheckState::Proved(pass)
                if run.counters.rechecks >= RECHECKS =>
            {
                pass.scan()
            }
            _ => seen.scan?,
        };
        Some(Self {
            state,
            run,
            lead: state.lead.as_ref()?,
            last,
            check,
            seen,
            scan,
            now,
        })
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.state.goal, Goal::Loop(_))
    }

    /// Whether the work was accepted before, and has only been committed or mended since.
    pub fn is_closing(&self) -> bool {
        self.run.phase.stage == Stage::Closing
    }
}

#[derive(Debug, PartialEq)]
pub enum Ruling {
    Pass,
    /// The gate needs this done, and is asked again once its result is on record.
    Need(Request),
    /// Something is awaited that will cause an observation.
    Wait,
    WaitUntil(Time),
    HandBack(Shortfall),
    AskPerson(Call),
}

/// Why the work goes back to the session.
#[derive(Debug, PartialEq)]
pub enum Shortfall {
    /// The turn did not reach a reply.
    Unfinished,
    /// A loop has not had its clean turns.
    Unsettled,
    /// The rules or the judge choose the words, or call a person instead.
    ForDecision(Situation),
    /// The gate has its own words, and its own bound on how often it says them.
    Say(Purpose, String),
}

/// A ruling, with what goes with it.
pub struct Judgement {
    pub ruling: Ruling,
    /// These are recorded first, so the next gate sees them.
    pub events: Vec<Event>,
    /// What a person is shown meanwhile.
    pub label: Option<(Status, String)>,
    /// What a dry run records in place of all this. Without it, a dry run goes ahead.
    pub effect: Option<String>,
}

impl From<Ruling> for Judgement {
    fn from(ruling: Ruling) -> Self {
        Self {
            ruling,
            events: Vec::new(),
            label: None,
            effect: None,
        }
    }
}

impl Ruling {
    pub fn after(self, event: Event) -> Judgement {
        Judgement {
            events: vec![event],
            ..self.into()
        }
    }
}

impl Judgement {
    /// What a step of the transition comes to. If it needs a person, this is the call's head.
    pub fn of_git(step: GitStep, cause: Cause, title: &str) -> Self {
        let ruling = match step.next {
            Next::Do(job) => Ruling::Need(Request::Perform(Effect::Git(job))),
            Next::Tell(text) => Ruling::HandBack(Shortfall::Say(Purpose::Transition, text)),
            Next::WaitUntil(time) => Ruling::WaitUntil(time),
            Next::CallPerson(reason) => Ruling::AskPerson(Call::new(cause, title, reason)),
            Next::Opened { .. } | Next::Finished { .. } => Ruling::Pass,
        };
        let notice = step.events.iter().find_map(|event| match event {
            TransitionEvent::CiIncomplete { warning } => Some(Notice::new(
                NoticeKind::Error,
                "CI has not all run",
                warning,
            )),
            _ => None,
        });
        let events = step.events.into_iter().map(Event::Transition);
        Self {
            events: events.chain(notice.map(Event::Notified)).collect(),
            ..ruling.into()
        }
    }

    pub fn labelled(self, status: Status, reason: impl Into<String>) -> Self {
        let label = Some((status, reason.into()));
        Self { label, ..self }
    }

    pub fn with_effect(self, effect: impl Into<String>) -> Self {
        let effect = Some(effect.into());
        Self { effect, ..self }
    }
}
