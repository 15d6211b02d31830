//! One project's protocol around `step`, without I/O. Its actor, the simulation and the model's
//! tests all drive this.
//!
//! Invariants:
//! - No request starts before the events of its step are on disk.
//! - The state is only ever the log's own fold.
//! - The outcome of an effect is always recorded. Any other result is dropped once it is stale.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::TimeDelta;

use super::step::{Conditions, Mode, Step, step};
pub use super::tickets::Ticket;
use super::tickets::{RequestKind, Tickets};
use crate::model::text::secrets::Secrets;
use crate::model::{
    Activity, Command, Event, HookId, Input, Observation, Pending, Profiles, ProjectName, Refusal,
    Request, State, StopHook, Time,
};

const DISK_RETRY: TimeDelta = TimeDelta::seconds(5);

/// What a core is told.
pub enum Message<R> {
    Command(Command, Option<R>),
    /// Asks for a reply once a new observation has been acted on, and nothing more is under way.
    Settle(R),
    /// Something about the session may have changed.
    Wake,
    /// The time of the last `SetAlarm` has come.
    Alarm,
    /// The machine has slept since the last message.
    Slept,
    /// A request is over. One with nothing to report has no input.
    Returned(Ticket, Option<Input>),
    /// The project's state in the log after an `Append`, or why nothing was written.
    Appended(Result<Option<Arc<State>>, String>),
}

/// What a core has its driver do.
#[derive(Debug)]
pub enum Directive<R> {
    /// Record these as one batch, and answer with `Appended`.
    Append {
        at: Time,
        events: Vec<Event>,
    },
    /// Carry this out on `Core::state`, and answer with `Returned`.
    Start(Ticket, Request),
    /// Its result is no longer wanted.
    Abandon(Ticket),
    /// This replaces any earlier alarm.
    SetAlarm(Time),
    Reply(R, Response),
    /// Have the other sessions of the lead's account wait until then.
    ShareLimit(Time),
    /// We have nothing to say to the session, so its Stop hook may return.
    ReleaseHook {
        /// `None` for whichever waits, since no observation will follow.
        hook: Option<HookId>,
        /// For the person who sits at the session.
        note: Option<String>,
    },
    /// The project is not, or no longer, registered.
    Retired,
}

/// A command is obeyed, perhaps with a warning for the person, or it is refused.
pub type Response = Result<Option<String>, Refusal>;

/// Drives one project. `R` is whatever its driver needs in order to reply to a command.
pub struct Core<R> {
    name: ProjectName,
    state: Option<Arc<State>>,
    mode: Mode,
    profiles: Profiles,
    log: Log<R>,
    /// Inputs that wait for the log.
    queue: VecDeque<Queued<R>>,
    tickets: Tickets,
    attention: Attention,
    alarm: Option<Time>,
    /// The Stop hook in which the last observation found the session at rest.
    hook: Option<HookId>,
    /// Whether that observation may soon be corrected.
    is_unsettled: bool,
    await_settling: Vec<R>,
    actions: Vec<Directive<R>>,
}

/// What the core is doing with the log.
enum Log<R> {
    Idle,
    Appending {
        /// What follows once its events are on disk.
        step: Step,
        reply: Option<R>,
        /// An effect that is not on record might be repeated, so its outcome is kept until it is.
        outcome: Option<Box<Input>>,
    },
    /// An append has failed. Nothing is done until the alarm or a command tries again.
    Stalled,
}

#[derive(Clone, Copy, PartialEq)]
enum Attention {
    Current,
    ObservationDue,
    /// Its actor keeps failing, so it observes nothing until a person's next command.
    SetAside,
}

struct Queued<R> {
    input: Input,
    reply: Option<R>,
    /// The epoch that a result was gathered in, if it counts in that epoch only.
    valid_in: Option<u64>,
}

impl<R> Queued<R> {
    fn new(input: Input, reply: Option<R>) -> Self {
        Self {
            input,
            reply,
            valid_in: None,
        }
    }
}

impl<R> Core<R> {
    pub fn new(
        name: ProjectName,
        state: Option<Arc<State>>,
        mode: Mode,
        profiles: Profiles,
    ) -> Self {
        Self {
            name,
            state,
            mode,
            profiles,
            log: Log::Idle,
            queue: VecDeque::new(),
            tickets: Tickets::default(),
            attention: Attention::Current,
            alarm: None,
            hook: None,
            is_unsettled: false,
            await_settling: Vec::new(),
            actions: Vec::new(),
        }
    }

    pub fn name(&self) -> &ProjectName {
        &self.name
    }

    pub fn state(&self) -> Option<&Arc<State>> {
        self.state.as_ref()
    }

    /// The directives are to be carried out in order.
    pub fn handle(
        &mut self,
        message: Message<R>,
        now: Time,
        secrets: &Secrets,
    ) -> Vec<Directive<R>> {
        match message {
            Message::Command(command, reply) => self.accept(command, reply),
            Message::Wake => self.want_observation(),
            Message::Settle(reply) => {
                self.await_settling.push(reply);
                self.want_observation();
            }
            Message::Alarm => {
                self.alarm = None;
                self.end_stall();
                self.want_observation();
            }
            Message::Slept => self.wake_from_sleep(),
            Message::Returned(ticket, input) => self.take_result(ticket, input),
            Message::Appended(Ok(state)) => self.finish_append(state),
            Message::Appended(Err(why)) => self.stall(&why, now),
        }
        self.work_off(Conditions {
            now,
            mode: self.mode,
            secrets,
            profiles: self.profiles,
        });
        std::mem::take(&mut self.actions)
    }

    fn accept(&mut self, command: Command, reply: Option<R>) {
        match command {
            Command::SetAside { .. } => self.attention = Attention::SetAside,
            Command::Limit { .. } | Command::Grant(_) | Command::Woke => {}
            _ if self.attention == Attention::SetAside => self.attention = Attention::Current,
            _ => {}
        }
        self.end_stall();
        self.queue
            .push_back(Queued::new(Input::Command(command), reply));
    }

    fn end_stall(&mut self) {
        if matches!(self.log, Log::Stalled) {
            self.log = Log::Idle;
        }
    }

    fn want_observation(&mut self) {
        if self.attention == Attention::Current {
            self.attention = Attention::ObservationDue;
        }
    }

    /// What was being read or checked across a sleep is not to be trusted, and no timer is either.
    fn wake_from_sleep(&mut self) {
        self.alarm = None;
        self.end_stall();
        self.abandon(|kind, _| {
            matches!(
                kind,
                RequestKind::Observe
                    | RequestKind::Check
                    | RequestKind::Baseline
                    | RequestKind::Decide
            )
        });
        self.queue.retain(|queued| queued.valid_in.is_none());
        // It goes on record first, or the events of the next input would count the sleep as work.
        self.queue
            .push_front(Queued::new(Input::Command(Command::Woke), None));
    }

    fn abandon(&mut self, matches: impl Fn(RequestKind, u64) -> bool) {
        for ticket in self.tickets.withdraw(matches) {
            self.actions.push(Directive::Abandon(ticket));
            self.want_observation();
        }
    }

    fn take_result(&mut self, ticket: Ticket, input: Option<Input>) {
        let Some((kind, epoch)) = self.tickets.redeem(ticket) else {
            return;
        };
        // An observation that overlapped the check may have scanned the check's half-written files.
        if matches!(kind, RequestKind::Check | RequestKind::Baseline) {
            self.abandon(|kind, _| kind == RequestKind::Observe);
        }
        match input {
            Some(input) => self.queue.push_back(Queued {
                valid_in: (!input.is_outcome()).then_some(epoch),
                input,
                reply: None,
            }),
            None => self.want_observation(),
        }
    }

    /// Steps through the queue until something has to be appended, or all is done.
    fn work_off(&mut self, conditions: Conditions) {
        while matches!(self.log, Log::Idle) {
            if let Some(queued) = self.queue.pop_front() {
                self.feed(queued, conditions);
            } else if self.may_observe() {
                self.observe();
            } else {
                self.release_hook_if_idle();
                return self.tell_if_settled();
            }
        }
    }

    fn feed(&mut self, queued: Queued<R>, conditions: Conditions) {
        let Queued {
            input,
            reply,
            valid_in,
        } = queued;
        let state = self.state.as_deref();
        if valid_in.is_some_and(|epoch| state.is_none_or(|state| state.epoch != epoch)) {
            return self.want_observation();
        }
        if let Input::Observed(seen) = &input {
            self.note(seen);
        }
        let state = self.state.as_deref();
        let outcome = input.is_outcome().then(|| Box::new(input.clone()));
        match step(&self.name, state, input, conditions) {
            Ok(step) if step.events.is_empty() => self.carry_out(step, reply),
            Ok(mut step) => {
                let events = std::mem::take(&mut step.events);
                self.actions.push(Directive::Append {
                    at: conditions.now,
                    events,
                });
                self.log = Log::Appending {
                    step,
                    reply,
                    outcome,
                };
            }
            Err(refusal) => {
                let refused = reply.map(|reply| Directive::Reply(reply, Err(refusal)));
                self.actions.extend(refused);
                if self.state.is_none() {
                    self.actions.push(Directive::Retired);
                }
            }
        }
    }

    fn note(&mut self, seen: &Observation) {
        self.is_unsettled = seen.activity == Activity::Settling || seen.is_provisional;
        self.hook = match seen.hook {
            // The session may stay unreadable for long, so it is not kept waiting in its hook.
            _ if matches!(seen.activity, Activity::Unreadable(_)) => {
                self.release_at_once(None);
                None
            }
            StopHook::None => None,
            StopHook::Holds(hook) => Some(hook),
            StopHook::InTheWay(hook) => {
                self.release_at_once(Some(hook));
                None
            }
        };
    }

    fn release_at_once(&mut self, hook: Option<HookId>) {
        self.actions
            .push(Directive::ReleaseHook { hook, note: None });
    }

    fn tell_if_settled(&mut self) {
        let state = self.state.as_deref();
        let is_driven = state.and_then(State::driven_lead).is_some();
        let is_sending = state.and_then(State::pending).is_some_and(Pending::is_out);
        if self.tickets.is_empty() && !(is_driven && (self.is_unsettled || is_sending)) {
            let replies = self.await_settling.drain(..);
            self.actions
                .extend(replies.map(|reply| Directive::Reply(reply, Ok(None))));
        }
    }

    fn finish_append(&mut self, state: Option<Arc<State>>) {
        let Log::Appending { step, reply, .. } = std::mem::replace(&mut self.log, Log::Idle) else {
            return;
        };
        let check_of =
            |state: &Option<Arc<State>>| state.as_ref().map(|state| state.check_digest());
        let has_new_check = check_of(&self.state) != check_of(&state);
        self.state = state;
        match self.state.clone() {
            Some(state) => self.abandon(|kind, epoch| match kind {
                RequestKind::Check | RequestKind::Decide => epoch != state.epoch,
                RequestKind::Baseline => has_new_check || !state.lacks_baseline(),
                RequestKind::LongJob => state.is_complete(),
                _ => false,
            }),
            None => {
                self.abandon(|_, _| true);
                self.actions.push(Directive::Retired);
            }
        }
        self.carry_out(step, reply);
    }

    fn carry_out(&mut self, step: Step, reply: Option<R>) {
        let obeyed = reply.map(|reply| Directive::Reply(reply, Ok(step.warning)));
        self.actions.extend(obeyed);
        if let Some(time) = step.wake_at {
            self.set_alarm(time);
        }
        self.actions
            .extend(step.shared_limit.map(Directive::ShareLimit));
        for request in step.requests {
            match request {
                Request::Observe => self.want_observation(),
                request => self.start(request),
            }
        }
    }

    fn start(&mut self, request: Request) {
        if let Some(state) = self.state.as_ref().filter(|state| state.lead.is_some())
            && let Some(ticket) = self.tickets.issue(&request, state.epoch)
        {
            self.actions.push(Directive::Start(ticket, request));
        }
    }

    fn set_alarm(&mut self, time: Time) {
        if self.alarm.is_none_or(|set_for| time < set_for) {
            self.alarm = Some(time);
            self.actions.push(Directive::SetAlarm(time));
        }
    }

    /// While something is being done to the session, an observation of it would mislead.
    fn may_observe(&self) -> bool {
        let blockers = [RequestKind::Observe, RequestKind::Send, RequestKind::Keys];
        self.attention == Attention::ObservationDue
            && !blockers.into_iter().any(|kind| self.tickets.is_out(kind))
    }

    fn observe(&mut self) {
        self.attention = Attention::Current;
        match &self.state {
            Some(state) if state.driven_lead().is_some() && !state.is_in_job() => {
                self.start(Request::Observe)
            }
            // A run that is over, or waits for a job, has no session to read. It may still have a
            // deadline, so it is given an empty observation.
            Some(state) if state.is_complete() || state.driven_lead().is_some() => {
                let nothing = Input::Observed(Box::default());
                self.queue.push_back(Queued::new(nothing, None));
            }
            _ => {}
        }
    }

    fn release_hook_if_idle(&mut self) {
        let state = self.state.as_deref();
        let is_over =
            state.and_then(State::live_run).is_none() || self.attention == Attention::SetAside;
        if self.tickets.is_empty() && self.hook.is_some() || is_over {
            self.actions.push(Directive::ReleaseHook {
                hook: self.hook.take().filter(|_| !is_over),
                note: state.and_then(note_for_person),
            });
        }
    }

    /// Nothing is performed that could not be recorded, and no command is kept for later.
    fn stall(&mut self, why: &str, now: Time) {
        let Log::Appending { reply, outcome, .. } = std::mem::replace(&mut self.log, Log::Stalled)
        else {
            return;
        };
        let wants_reply = |queued: &Queued<R>| queued.reply.is_some();
        let (asked, kept): (VecDeque<_>, _) = self.queue.drain(..).partition(wants_reply);
        self.queue = kept;
        let waiting = asked.into_iter().filter_map(|queued| queued.reply);
        for reply in reply.into_iter().chain(waiting) {
            self.actions
                .push(Directive::Reply(reply, Err(Refusal::unavailable(why))));
        }
        if let Some(outcome) = outcome {
            self.queue.push_front(Queued::new(*outcome, None));
        }
        self.actions.push(Directive::ReleaseHook {
            hook: None,
            note: Some(format!("Watchdog: paused, because {why}")),
        });
        self.set_alarm(now + DISK_RETRY);
    }
}

fn note_for_person(state: &State) -> Option<String> {
    match (state.hold(), state.ended()) {
        (Some(hold), _) => Some(format!(
            "Watchdog: {}. To go on:\n{}",
            hold.title,
            hold.remedy(state)
        )),
        (None, ended) => ended.map(|ended| format!("Watchdog: {}.", ended.summary)),
    }
}
