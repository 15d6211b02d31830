//! What a rule works through: the state, and the step that is being put together.
//!
//! A function that takes `&mut Cx` acts, and is named for what it does. One that only answers a
//! question takes the state.

use std::ops::ControlFlow;
use std::time::Duration;

use chrono::{DurationRound, TimeDelta};

use super::notice::{Notice, NoticeKind};
use super::step::{Conditions, Mode, Step};
use crate::model::judge::{Action, Decision};
use crate::model::{
    Call, Cause, CheckStatus, ConversationId, Effect, Event, Hold, Instruction, MARKER_PREFIX,
    Profile, Profiles, Purpose, Release, Request, Route, Run, Severity, State, Status, Time, text,
};

/// Whether a step's later rules still apply. `?` passes a stop on.
pub type Flow<T = ()> = ControlFlow<(), T>;
pub const GO_ON: Flow = Flow::Continue(());
pub const STOP: Flow = Flow::Break(());

const REASON_COLUMNS: usize = 200;

/// One step in the making.
pub struct Cx {
    /// With this step's events applied, so that each rule sees what the last one did.
    pub state: State,
    pub now: Time,
    mode: Mode,
    profiles: Profiles,
    step: Step,
}

impl Cx {
    pub fn new(state: State, conditions: Conditions) -> Self {
        Self {
            state,
            now: conditions.now,
            mode: conditions.mode,
            profiles: conditions.profiles,
            step: Step::default(),
        }
    }

    pub fn finish(self) -> Step {
        self.step
    }

    /// The run under way. Without one, no rule has anything to do.
    pub fn run(&self) -> Flow<&Run> {
        self.state
            .live_run()
            .map_or(Flow::Break(()), Flow::Continue)
    }

    /// Of the lead's agent.
    pub fn profile(&self) -> &'static Profile {
        (self.profiles)(self.state.agent())
    }

    pub fn is_held(&self) -> bool {
        self.state.hold().is_some()
    }

    pub fn is_dry_run(&self) -> bool {
        self.mode == Mode::DryRun
    }

    pub fn record(&mut self, event: impl Into<Event>) {
        let event = event.into();
        self.state.apply(self.now, &event);
        self.step.events.push(event);
    }

    pub fn request(&mut self, request: Request) {
        self.step.requests.push(request);
    }

    pub fn perform(&mut self, effect: Effect) {
        self.request(Request::Perform(effect));
    }

    pub fn share_limit(&mut self, until: Time) {
        self.step.shared_limit = Some(until);
    }

    pub fn shares_limit(&self) -> bool {
        self.step.shared_limit.is_some()
    }

    pub fn wake_at(&mut self, time: Time) {
        self.step.wake_at = Some(self.step.wake_at.map_or(time, |set| set.min(time)));
    }

    pub fn wake_in(&mut self, delay: TimeDelta) {
        self.wake_at(self.now + delay);
    }

    /// Counts US dollars that were spent outside the lead's conversation.
    pub fn spend_aside(&mut self, more: f64) {
        let conversation = self.state.conversation_spend;
        self.record(Event::Spent { conversation, more });
    }

    /// Stops the step until then, if that time is still to come.
    pub fn wait_until(&mut self, time: Time) -> Flow {
        if self.now >= time {
            return GO_ON;
        }
        self.wake_at(time);
        STOP
    }

    /// In a dry run, records the effect that would follow and stops the step.
    pub fn stop_if_dry(&mut self, effect: &str) -> Flow {
        if self.mode == Mode::Live {
            return GO_ON;
        }
        if self.state.withheld.as_deref() != Some(effect) {
            let effect = effect.into();
            self.record(Event::Withheld { effect });
        }
        STOP
    }

    /// A call for a person stays on show until it is answered.
    pub fn show(&mut self, status: Status, reason: &str) {
        self.show_with(status, reason, None);
    }

    /// The same for a status that may concern the check.
    pub fn show_with(&mut self, status: Status, reason: &str, check: Option<CheckStatus>) {
        if !self.state.hold().is_some_and(Hold::needs_person) {
            self.record_status(status, reason, check);
        }
    }

    pub fn set_status(&mut self, status: Status, reason: &str) {
        self.record_status(status, reason, None);
    }

    fn record_status(&mut self, status: Status, reason: &str, check: Option<CheckStatus>) {
        let reason = text::clip(reason, REASON_COLUMNS);
        if self.state.status != status || self.state.reason != reason {
            self.record(Event::StatusChanged {
                status,
                reason,
                check,
            });
        }
    }

    /// Wakes within `period`. Sessions are observed on the same beat, which costs far less than each
    /// on its own.
    pub fn wake_on_beat(&mut self, period: Duration) {
        let latest = self.now + period;
        let period = TimeDelta::from_std(period).unwrap_or_default();
        self.wake_at(latest.duration_trunc(period).unwrap_or(latest));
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
        let run = self.state.live_run();
        let idle = self.now - run.map_or(self.now, |run| run.progressed_at);
        self.record(Event::Decided {
            status,
            idle_seconds: idle.num_seconds().max(0).unsigned_abs(),
            decision,
        });
    }

    pub fn decide_by_rule(&mut self, status: Status, action: Action, reasoning: impl Into<String>) {
        self.decide(status, Decision::by_rule(action, reasoning));
    }

    /// Stops driving the project, and notifies a person if one is needed. An earlier hold stands.
    pub fn hold(&mut self, call: Call) {
        if self.is_held() {
            return;
        }
        let hold = Hold {
            id: self.state.next_question(self.now),
            since: self.now,
            cause: call.cause,
            title: call.title,
            detail: call.detail,
        };
        self.record(Event::Held { hold: hold.clone() });
        if hold.needs_person() {
            self.set_status(Status::NeedsHuman, &hold.title);
            let body = format!("{}\n\n{}", hold.detail, hold.remedy(&self.state));
            let mut notice = Notice::new(NoticeKind::NeedsPerson, &hold.title, body.trim_start());
            notice.question = hold.offers_approval().then_some(hold.id);
            self.record(Event::Notified(notice));
        }
    }

    /// A rule's decision to pause.
    pub fn call_person(&mut self, call: Call) {
        if !self.is_held() {
            self.decide_by_rule(Status::NeedsHuman, Action::Pause, &call.title);
            self.hold(call);
        }
    }

    /// Calls a person, and stops the step.
    pub fn stop_for(&mut self, call: Call) -> Flow {
        self.call_person(call);
        STOP
    }

    /// The same for a fault, which also goes among the project's problems.
    pub fn stop_for_fault(&mut self, call: Call) -> Flow {
        self.problem(Severity::Critical, &call.detail);
        self.stop_for(call)
    }

    pub fn release(&mut self, by: Release) {
        self.record(Event::Released { by });
    }

    /// Only `resume` ends a `pause`.
    pub fn release_unless_paused(&mut self, by: Release) {
        let hold = self.state.hold();
        if hold.is_some_and(|hold| !matches!(hold.cause, Cause::Paused | Cause::Cancelling)) {
            self.release(by);
        }
    }

    /// Makes this the one pending instruction.
    pub fn plan(&mut self, purpose: Purpose, route: Route, due: Time, text: &str) {
        self.drop_pending("a newer instruction replaces it");
        let Some(run) = self.state.live_run() else {
            return;
        };
        let instruction = Instruction {
            marker: format!("{MARKER_PREFIX}{}-{}]", run.tag, run.instructions + 1).into(),
            purpose,
            route,
            due,
            text: text::inert(text).trim().to_owned(),
        };
        self.record(Event::InstructionPlanned { instruction });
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

    /// `step` is pure, so it has no random numbers. These bytes stand in for them, and differ for
    /// every project and moment.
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
        Route::Fresh(self.fresh_conversation())
    }

    pub fn fresh_conversation(&self) -> ConversationId {
        let id = uuid::Builder::from_random_bytes(self.entropy()).into_uuid();
        id.to_string().into()
    }
}
