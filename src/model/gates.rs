//! The one list that decides "done", for tasks, phases, loops and web sessions, and what follows
//! from a gate's ruling. Each gate lives with its subject.
//!
//! Invariant: a gate is a pure function of the candidate. It changes nothing, and `follow` does
//! what it rules. Work is done when every gate passes in one step, so all have seen the same scan.

use super::checkpoints::Scan;
use super::judge::{Situation, deciding};
use super::project::context::{Cx, Flow, STOP};
use super::project::notice::{Notice, NoticeKind};
use super::project::{attempts, lifecycle, looping};
use super::proof::gates as proof;
use super::queue::{gates as queue, task};
use super::session::{delivery, gates as session, recovery};
use super::shipping::{GitStep, Next, ShippingEvent, gates as shipping};
use super::{
    Call, Cause, CheckState, CheckStatus, Effect, Event, Goal, LastTurn, Lead, Observation,
    Profile, Purpose, Request, Run, Severity, Stage, State, Status, Time, Turn,
};

/// Every condition of "done", in the order in which they are asked, and when each passes.
const GATES: &[fn(&Candidate) -> GateResult] = &[
    // The turn ended with a reply that asks for no person.
    session::turn,
    // Nothing that the session left running, or has scheduled, is still worth waiting for.
    session::background,
    // The session has not said twice that it cannot do the work.
    session::possible,
    // A task's merge with the landing branch has left no conflict, and broken no check.
    queue::merge,
    // A loop has counted the turn, and has had enough turns that changed nothing.
    looping::iteration,
    looping::settled,
    // No todo is open.
    session::todos,
    // The check has run on the files as they were before the work, and passes on this content.
    proof::baseline,
    proof::check,
    // No file of `protectedPaths` has changed.
    shipping::protected,
    // No finding stands, or a person has accepted it on this content.
    proof::audit,
    // The reply has no `NOT DONE:` line, which our prompts ask for when something is missing.
    session::not_done,
    // A todo list was worked off, or the session compared work and task and changed nothing.
    proof::confirmation,
    // An attempt that began from an earlier checkpoint has changed something.
    attempts::not_undone,
    // A second agent has reviewed the diff, if `--review` asks for that.
    proof::review,
    // The rules or the judge accept it, and so does a person, if the phase asks for that.
    deciding::decision,
    deciding::approval,
    // The commit, if one is wanted, holds this tree.
    shipping::commit,
    // A task's commit has passed in the clean checkout, and is on the landing branch.
    queue::landing,
];

/// Files may keep changing after a check. After this many rechecks, the last pass stands.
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
    pub profile: &'static Profile,
    pub now: Time,
}

impl<'a> Candidate<'a> {
    pub fn new(cx: &'a Cx, seen: &'a Observation) -> Option<Self> {
        let state = &cx.state;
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
            profile: cx.profile(),
            now: cx.now,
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

/// What a gate says of the work.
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
pub struct GateResult {
    pub ruling: Ruling,
    /// These are recorded first, so the next gate sees them.
    pub events: Vec<Event>,
    /// What a person is shown meanwhile.
    pub label: Option<(Status, String)>,
    /// What a dry run records in place of all this. Without it, a dry run goes ahead.
    pub effect: Option<String>,
}

impl From<Ruling> for GateResult {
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
    pub fn perform(effect: Effect) -> Self {
        Self::Need(Request::Perform(effect))
    }

    pub fn labelled(self, status: Status, reason: impl Into<String>) -> GateResult {
        GateResult::from(self).labelled(status, reason)
    }

    pub fn after(self, event: impl Into<Event>) -> GateResult {
        GateResult {
            events: vec![event.into()],
            ..self.into()
        }
    }
}

impl GateResult {
    /// The ruling for a step of shipping. `cause` and `title` are used if it calls a person.
    pub fn of_git(step: GitStep, cause: Cause, title: &str) -> Self {
        let ruling = match step.next {
            Next::Do(job) => Ruling::perform(Effect::Git(job)),
            Next::Tell(text) => Ruling::HandBack(Shortfall::Say(Purpose::Shipping, text)),
            Next::WaitUntil(time) => Ruling::WaitUntil(time),
            Next::CallPerson(reason) => Ruling::AskPerson(Call::new(cause, title, reason)),
            Next::Opened { .. } | Next::Finished { .. } => Ruling::Pass,
        };
        let notice = step.events.iter().find_map(|event| match event {
            ShippingEvent::CiIncomplete { warning } => Some(Notice::new(
                NoticeKind::Error,
                "CI has not all run",
                warning,
            )),
            _ => None,
        });
        let events = step.events.into_iter().map(Event::Shipping);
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

/// Carries a ruling out. The step goes on only if it passes the work, or hands that back.
pub fn follow(cx: &mut Cx, result: GateResult) -> Flow<Option<Shortfall>> {
    if let Some(effect) = &result.effect {
        cx.stop_if_dry(effect)?;
    }
    if let Some((status, reason)) = &result.label {
        cx.show(*status, reason);
    }
    for event in result.events {
        cx.record(event);
    }
    match result.ruling {
        Ruling::Pass => return Flow::Continue(None),
        Ruling::HandBack(shortfall) => return Flow::Continue(Some(shortfall)),
        Ruling::Need(Request::Perform(Effect::Task(job))) => task::attempt(cx, job)?,
        Ruling::Need(request) => cx.request(request),
        Ruling::Wait => {}
        Ruling::WaitUntil(time) => cx.wake_at(time),
        Ruling::AskPerson(call) => {
            if matches!(call.cause, Cause::Git | Cause::ProtectedPaths) {
                cx.problem(Severity::Critical, &call.detail);
            }
            cx.call_person(call);
        }
    }
    Flow::Break(())
}

/// Takes the work through the gates, as far as it gets.
pub fn pass_gates(cx: &mut Cx, seen: &Observation) -> Flow {
    // A guard only recovers from errors, so its work meets no gate.
    if cx.state.goal == Goal::Guard {
        return recovery::resume_turn(cx);
    }
    for gate in GATES {
        // The observation was made for an earlier state, which needed no scan.
        let Some(work) = Candidate::new(cx, seen) else {
            cx.request(Request::Observe);
            return STOP;
        };
        let result = gate(&work);
        if let Some(shortfall) = follow(cx, result)? {
            return hand_back(cx, shortfall);
        }
    }
    match cx.state.goal {
        Goal::Loop(_) => looping::finish(cx),
        Goal::Plan { .. } | Goal::Guard => lifecycle::finish_phase(cx),
    }
}

fn hand_back(cx: &mut Cx, shortfall: Shortfall) -> Flow {
    match (shortfall, cx.state.goal.clone()) {
        (Shortfall::Unfinished, _) => recovery::resume_turn(cx),
        (Shortfall::Say(purpose, text), _) => delivery::say(cx, purpose, &text),
        (Shortfall::Unsettled | Shortfall::ForDecision(_), Goal::Loop(spec)) => {
            looping::go_on(cx, &spec)
        }
        (Shortfall::ForDecision(situation), _) => {
            let run = cx.run()?;
            let case = deciding::case(&cx.state, run, situation);
            let reason = deciding::reason(&cx.state, run, situation);
            let check = (situation == Situation::CheckFailed).then_some(CheckStatus::Failed);
            cx.show_with(situation.status(), &reason, check);
            cx.request(Request::Decide(Box::new(case)));
            STOP
        }
        (Shortfall::Unsettled, Goal::Plan { .. } | Goal::Guard) => STOP,
    }
}
