//! What a step has recorded and asked for so far.

use chrono::TimeDelta;

use super::{Mode, Request, Step};
use crate::model::decision::{Action, Decision};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::{
    Cause, Event, Hold, Instruction, LeadKind, MARKER_PREFIX, Purpose, Release, Route, Run,
    Severity, State, Status, Time, text,
};

const REASON_COLUMNS: usize = 200;

pub struct Cx {
    /// With this step's events applied, so that each rule sees what the last one did.
    pub state: State,
    pub now: Time,
    mode: Mode,
    step: Step,
}

impl Cx {
    pub fn new(state: &State, now: Time, mode: Mode) -> Self {
        Self {
            state: state.clone(),
            now,
            mode,
            step: Step::default(),
        }
    }

    pub fn finish(self) -> Step {
        self.step
    }

    pub fn run(&self) -> &Run {
        self.state
            .run
            .as_ref()
            .expect("rules are applied only to a project with a run")
    }

    pub fn lead_is(&self, kind: LeadKind) -> bool {
        self.state
            .lead
            .as_ref()
            .is_some_and(|lead| lead.kind == kind)
    }

    pub fn is_held(&self) -> bool {
        self.state.hold.is_some()
    }

    /// Whether the run goes on and no person has it.
    pub fn may_act(&self) -> bool {
        self.state.live_run().is_some() && !self.is_held()
    }

    pub fn record(&mut self, event: Event) {
        self.state.apply(self.now, &event);
        self.step.events.push(event);
    }

    pub fn request(&mut self, request: Request) {
        self.step.requests.push(request);
    }

    pub fn wake_in(&mut self, delay: TimeDelta) {
        self.request(Request::WakeAt(self.now + delay));
    }

    /// Whether the time has come. If not, asks to be woken then.
    pub fn reached(&mut self, time: Time) -> bool {
        if self.now < time {
            self.request(Request::WakeAt(time));
        }
        self.now >= time
    }

    /// Whether this is a dry run, in which case the effect is recorded instead.
    pub fn withholds(&mut self, effect: impl FnOnce() -> String) -> bool {
        if self.mode == Mode::Live {
            return false;
        }
        let effect = effect();
        if self.state.withheld.as_ref() != Some(&effect) {
            self.record(Event::Withheld { effect });
        }
        true
    }

    pub fn is_dry_run(&self) -> bool {
        self.mode == Mode::DryRun
    }

    /// A call for a person stays on show until it is answered.
    pub fn show(&mut self, status: Status, reason: &str) {
        if !self.state.hold.as_ref().is_some_and(Hold::needs_person) {
            self.set_status(status, reason);
        }
    }

    fn set_status(&mut self, status: Status, reason: &str) {
        let reason = text::clip(reason, REASON_COLUMNS);
        if (self.state.status, &self.state.reason) != (status, &reason) {
            self.record(Event::StatusChanged { status, reason });
        }
    }

    pub fn problem(&mut self, severity: Severity, message: impl Into<String>) {
        self.record(Event::ProblemFound {
            severity,
            message: message.into(),
        });
    }

    pub fn notify(&mut self, kind: NoticeKind, title: impl Into<String>, body: impl Into<String>) {
        self.record(Event::Notified(Notice::new(kind, title, body)));
    }

    pub fn decide(&mut self, status: Status, decision: Decision) {
        let idle_seconds = (self.now - self.run().progressed_at)
            .num_seconds()
            .max(0)
            .unsigned_abs();
        self.record(Event::Decided {
            status,
            idle_seconds,
            decision,
        });
    }

    pub fn decide_by_rule(&mut self, status: Status, action: Action, reasoning: impl Into<String>) {
        self.decide(status, Decision::by_rule(action, reasoning));
    }

    /// Stops driving the project, and calls a person if one is needed. An earlier hold stands.
    pub fn hold(&mut self, cause: Cause, title: impl Into<String>, detail: impl Into<String>) {
        if self.is_held() {
            return;
        }
        let hold = Hold {
            id: self.state.next_question(self.now),
            since: self.now,
            cause,
            title: title.into(),
            detail: detail.into(),
        };
        self.record(Event::Held { hold: hold.clone() });
        if hold.needs_person() {
            self.set_status(Status::NeedsHuman, &hold.title);
            let body = format!("{}\n\n{}", hold.detail, hold.remedy(&self.state.name));
            let mut notice = Notice::new(NoticeKind::NeedsPerson, &hold.title, body.trim_start());
            notice.question = (hold.is_answerable() && !hold.wants_words()).then_some(hold.id);
            self.record(Event::Notified(notice));
        }
    }

    /// Only `resume` ends a `pause`.
    pub fn release_unless_paused(&mut self, by: Release) {
        if self
            .state
            .hold
            .as_ref()
            .is_some_and(|hold| hold.cause != Cause::Paused)
        {
            self.record(Event::Released { by });
        }
    }

    /// A rule's decision to pause.
    pub fn call_person(
        &mut self,
        cause: Cause,
        title: impl Into<String>,
        detail: impl Into<String>,
    ) {
        let title = title.into();
        if !self.is_held() {
            self.decide_by_rule(Status::NeedsHuman, Action::Pause, &title);
            self.hold(cause, title, detail);
        }
    }

    /// Makes this the one pending instruction.
    pub fn plan(&mut self, purpose: Purpose, route: Route, due: Time, text: &str) {
        self.drop_pending("a newer instruction replaces it");
        let run = self.run();
        let marker = format!("{MARKER_PREFIX}{}-{}]", run.tag, run.instructions + 1);
        let text = text::inert(text).trim().to_owned();
        self.record(Event::InstructionPlanned {
            instruction: Instruction {
                marker,
                purpose,
                route,
                due,
                text,
            },
        });
    }

    /// Plans an instruction for a session that is at rest now, and sends it.
    pub fn say(&mut self, purpose: Purpose, text: &str) {
        self.plan(purpose, Route::AtRest, self.now, text);
        super::delivery::send(self);
    }

    pub fn drop_pending(&mut self, reason: &str) {
        if let Some(pending) = self.state.pending() {
            let marker = pending.instruction.marker.clone();
            self.record(Event::InstructionDropped {
                marker,
                reason: reason.into(),
            });
        }
    }

    /// Bytes that differ for every project and moment, since the model has no other chance.
    pub fn entropy(&self) -> [u8; 16] {
        let seed = format!("{} {} {:?}", self.state.name, self.state.epoch, self.now);
        let mut bytes = [0; 16];
        blake3::Hasher::new()
            .update(seed.as_bytes())
            .finalize_xof()
            .fill(&mut bytes);
        bytes
    }

    pub fn fresh_route(&self) -> Route {
        Route::Fresh(
            uuid::Builder::from_random_bytes(self.entropy())
                .into_uuid()
                .to_string(),
        )
    }
}
