//! Runs `step` for one project: records its events, then hands its requests on.
//!
//! Invariant: no request leaves before the events of its step are on disk, and the state is
//! only ever the log's own fold.

mod jobs;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use chrono::{TimeDelta, Utc};
use tokio::sync::oneshot;

use self::jobs::{Kind, Ticket};
use super::shared::Shared;
use super::supervisor::{Report, Supervisor};
use crate::journal::{self, Committed};
use crate::model::step::{Input, Obeyed, Request, step};
use crate::model::{Command, Process, State, Time};
use crate::platform::process;
use crate::sessions::LeadMemory;

const DISK_RETRY: Duration = Duration::from_secs(5);

pub struct ProjectActor {
    state: Arc<State>,
    memory: Arc<LeadMemory>,
    shared: Rc<Shared>,
    supervisor: Addr<Supervisor>,
    /// At most one request of each kind is out.
    out: HashMap<Kind, Ticket>,
    tickets: u64,
    observe_again: bool,
    alarm: Option<(Time, SpawnHandle)>,
    watched: Option<(Process, SpawnHandle)>,
    sleeps: u64,
    /// Set aside: it does nothing until a person's next command.
    dormant: bool,
    disk_is_full: bool,
    dismissed: bool,
}

pub struct Order(pub Command, pub Option<oneshot::Sender<Obeyed>>);

impl Message for Order {
    type Result = ();
}

/// Ends the actor in good order. Whatever else ends it is a fault.
pub struct Shutdown;

impl Message for Shutdown {
    type Result = ();
}

struct Wake;

impl Message for Wake {
    type Result = ();
}

impl ProjectActor {
    pub fn new(
        name: &str,
        memory: Arc<LeadMemory>,
        shared: Rc<Shared>,
        supervisor: Addr<Supervisor>,
    ) -> Self {
        let state = shared
            .journal
            .project(name)
            .unwrap_or_else(|| Arc::new(State::named(name)));
        memory.set_epoch(state.epoch);
        Self {
            sleeps: shared.sleep_detector.sleeps(Utc::now()),
            state,
            memory,
            shared,
            supervisor,
            out: HashMap::new(),
            tickets: 0,
            observe_again: false,
            alarm: None,
            watched: None,
            dormant: false,
            disk_is_full: false,
            dismissed: false,
        }
    }

    /// The mailbox waits for the disk, so that the next step sees this one's events.
    fn feed(
        &mut self,
        input: Input,
        reply: Option<oneshot::Sender<Obeyed>>,
        ctx: &mut Context<Self>,
    ) {
        let now = Utc::now();
        let outcome = input.is_outcome().then(|| input.clone());
        let step = step(&self.state, input, now, self.shared.mode);
        let answer = |result| reply.map(|reply| reply.send(result));
        if step.events.is_empty() {
            answer(step.refusal.map_or(Ok(()), Err));
            return self.perform(step.requests, ctx);
        }
        let (journal, name) = (self.shared.journal.clone(), self.state.name.clone());
        let append = async move { journal.append(Some(name), now, step.events).await };
        ctx.wait(
            append
                .into_actor(self)
                .map(move |appended, this, ctx| match appended {
                    Ok(committed) => {
                        this.take(committed);
                        answer(Ok(()));
                        this.perform(step.requests, ctx);
                    }
                    Err(error) => {
                        answer(Err(error.to_string()));
                        this.stand_still(&error, outcome, ctx);
                    }
                }),
        );
    }

    /// A sleep goes on record before the input, whose events would count it as time worked.
    fn feed_awake(
        &mut self,
        input: Input,
        reply: Option<oneshot::Sender<Obeyed>>,
        ctx: &mut Context<Self>,
    ) {
        if self.has_slept(ctx) {
            ctx.run_later(Duration::ZERO, |this, ctx| this.feed(input, reply, ctx));
        } else {
            self.feed(input, reply, ctx);
        }
    }

    fn take(&mut self, committed: Committed) {
        if std::mem::take(&mut self.disk_is_full) {
            tracing::info!("{}: the log can be written again", self.state.name);
        }
        let name = self.state.name.clone();
        self.state = committed.state.unwrap_or_else(|| {
            self.memory.clear();
            self.out.clear();
            self.supervisor.do_send(Report::Retired(name.clone()));
            Arc::new(State::named(&name))
        });
        let epoch = self.state.epoch;
        self.memory.set_epoch(epoch);
        let before = self.out.len();
        self.out
            .retain(|kind, ticket| ticket.epoch == epoch || !kind.is_abandoned_when_stale());
        self.observe_again |= self.out.len() < before;
    }

    /// Nothing is performed that could not be recorded.
    fn stand_still(
        &mut self,
        error: &journal::Error,
        outcome: Option<Input>,
        ctx: &mut Context<Self>,
    ) {
        if !std::mem::replace(&mut self.disk_is_full, true) {
            tracing::error!(
                "{}: nothing is done until the log can be written: {error}",
                self.state.name
            );
        }
        self.memory
            .release_stop(true, || Some(format!("Watchdog: paused, because {error}")));
        match outcome {
            // Until then the mailbox waits too: an effect that is not on record might be repeated.
            Some(outcome) => ctx.wait(
                tokio::time::sleep(DISK_RETRY)
                    .into_actor(self)
                    .map(|(), this, ctx| this.feed(outcome, None, ctx)),
            ),
            None => self.wake_at(Utc::now() + DISK_RETRY, ctx),
        }
    }

    fn perform(&mut self, requests: Vec<Request>, ctx: &mut Context<Self>) {
        self.watch_lead(ctx);
        for request in requests {
            match request {
                Request::Observe => self.observe_again = true,
                Request::WakeAt(time) => self.wake_at(time, ctx),
                Request::ShareLimit(until) => self.supervisor.do_send(Report::Limit {
                    of: self.state.clone(),
                    until,
                }),
                request => self.hand_on(request, ctx),
            }
        }
        self.observe_if_due(ctx);
        let is_over = self.state.live_run().is_none() || self.dormant;
        if self.out.is_empty() || is_over {
            self.memory
                .release_stop(is_over, || note_for_person(&self.state));
        }
    }

    fn wake_at(&mut self, time: Time, ctx: &mut Context<Self>) {
        if self.alarm.is_some_and(|(set_for, _)| set_for <= time) {
            return;
        }
        // The timer may stand still in a sleep, or the clock be set. The sweep catches both.
        let delay = (time - Utc::now() + TimeDelta::milliseconds(1))
            .to_std()
            .unwrap_or_default();
        let handle = ctx.run_later(delay, |this, _| {
            this.alarm = None;
            this.memory.wake();
        });
        if let Some((_, earlier)) = self.alarm.replace((time, handle)) {
            ctx.cancel_future(earlier);
        }
    }

    fn watch_lead(&mut self, ctx: &mut Context<Self>) {
        let lead = self.state.driven_lead();
        let running = lead.and_then(|lead| lead.process);
        if self.watched.map(|(watched, _)| watched) == running {
            return;
        }
        if let Some((_, handle)) = self.watched.take() {
            ctx.cancel_future(handle);
        }
        if let (Some(lead), Some(running)) = (lead, running) {
            self.supervisor
                .do_send(Report::Lead(lead.config_dir.clone()));
            let exit = process::exited(running)
                .into_actor(self)
                .map(|(), this, _| this.memory.wake());
            self.watched = Some((running, ctx.spawn(exit)));
        }
    }

    /// Whether the machine has slept since the last input, which makes what was seen stale.
    fn has_slept(&mut self, ctx: &mut Context<Self>) -> bool {
        let sleeps = self.shared.sleep_detector.sleeps(Utc::now());
        if std::mem::replace(&mut self.sleeps, sleeps) == sleeps {
            return false;
        }
        self.memory.note_sleep();
        if let Some((_, alarm)) = self.alarm.take() {
            ctx.cancel_future(alarm);
        }
        self.feed(Input::Command(Command::Woke), None, ctx);
        true
    }
}

/// Shown in the session when its Stop hook is let go.
fn note_for_person(state: &State) -> Option<String> {
    match (&state.hold, state.run.as_ref()?.ended.as_ref()) {
        (Some(hold), _) => Some(format!(
            "Watchdog: {}. To go on:\n{}",
            hold.title,
            hold.remedy(&state.name)
        )),
        (None, ended) => ended.map(|ended| format!("Watchdog: {}.", ended.summary)),
    }
}

impl Actor for ProjectActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        let wakes = futures_util::stream::unfold(self.memory.clone(), |memory| async {
            memory.woken().await;
            Some((Wake, memory))
        });
        ctx.add_message_stream(wakes);
    }

    // This also runs while a panic unwinds.
    fn stopped(&mut self, _: &mut Context<Self>) {
        if !self.dismissed {
            self.supervisor
                .do_send(Report::Died(self.state.name.clone()));
        }
    }
}

impl Handler<Order> for ProjectActor {
    type Result = ();

    fn handle(&mut self, Order(command, reply): Order, ctx: &mut Context<Self>) {
        self.dormant = match command {
            Command::SetAside { .. } => true,
            Command::Limit { .. } | Command::Woke => self.dormant,
            _ => false,
        };
        self.feed_awake(Input::Command(command), reply, ctx);
    }
}

impl Handler<Wake> for ProjectActor {
    type Result = ();

    fn handle(&mut self, _: Wake, ctx: &mut Context<Self>) {
        self.observe_again = true;
        if !self.has_slept(ctx) {
            self.perform(Vec::new(), ctx);
        }
    }
}

impl Handler<Shutdown> for ProjectActor {
    type Result = ();

    fn handle(&mut self, _: Shutdown, ctx: &mut Context<Self>) {
        self.dismissed = true;
        ctx.terminate();
    }
}
