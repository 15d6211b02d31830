//! Drives one project's core: gives it the clock and its mail, and carries out its actions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use actix::MailboxError;
use actix::prelude::*;
use chrono::{TimeDelta, Utc};
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use tokio::sync::oneshot;

use super::SharedServices;
use super::decider::{Classify, Decide};
use super::detector::Observe;
use super::executor::{Perform, TakeCheckpoint};
use crate::agents::{self, LeadContext, LeadMemory, News};
use crate::model::project::core::{self, Core, Directive, Response, Ticket};
use crate::model::project::looping::ToolCall;
use crate::model::{
    Command, Event, Input, Observation, Process, ProjectName, Request, State, Time,
};
use crate::platform::process;
use crate::workspace::checkpoints::Why;

/// Where the answer to a command goes.
pub type ReplyTo = oneshot::Sender<Response>;

/// The actor of one project. All of its state is in the log, so one that panics can be replaced.
pub struct ProjectActor {
    core: Core<ReplyTo>,
    memory: Arc<LeadMemory>,
    shared: Rc<SharedServices>,
    /// `None` once it has been told to shut down.
    supervisor: Option<Recipient<ProjectReport>>,
    /// Dropping a sender abandons its request.
    wanted: HashMap<Ticket, oneshot::Sender<()>>,
    alarm: Option<SpawnHandle>,
    /// The lead's process, and the wait for its exit.
    awaited_exit: Option<(Process, SpawnHandle)>,
    sleeps: u64,
    /// Appends that have failed in a row.
    failed_appends: u32,
}

/// What a ProjectActor tells its supervisor.
pub enum ProjectReport {
    Died(ProjectName),
    Retired(ProjectName),
    /// It has a live lead in this config folder.
    Lead(PathBuf),
    Limit {
        of: Arc<State>,
        until: Time,
    },
}

impl Message for ProjectReport {
    type Result = ();
}

/// A command for the project, and who waits for the answer, if anyone does.
pub struct Obey(pub Command, pub Option<ReplyTo>);

impl Message for Obey {
    type Result = ();
}

/// Asks for an answer once the project has been observed anew, and has nothing under way.
pub struct Settle(pub ReplyTo);

impl Message for Settle {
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

struct Returned(Ticket, Result<Option<Input>, MailboxError>);

impl Message for Returned {
    type Result = ();
}

impl ProjectActor {
    pub fn new(
        name: &ProjectName,
        memory: Arc<LeadMemory>,
        shared: Rc<SharedServices>,
        supervisor: Recipient<ProjectReport>,
    ) -> Self {
        Self {
            core: Core::new(
                name.clone(),
                shared.journal.project(name),
                shared.mode,
                agents::profile,
            ),
            sleeps: shared.sleep_detector.note_time(Utc::now()),
            memory,
            shared,
            supervisor: Some(supervisor),
            wanted: HashMap::new(),
            alarm: None,
            awaited_exit: None,
            failed_appends: 0,
        }
    }

    fn tell(&mut self, message: core::Message<ReplyTo>, ctx: &mut Context<Self>) {
        let now = Utc::now();
        let sleeps = self.shared.sleep_detector.note_time(now);
        if std::mem::replace(&mut self.sleeps, sleeps) != sleeps {
            self.memory.tell(News::Woke(now));
            self.tell(core::Message::Slept, ctx);
        }
        let actions = self
            .core
            .handle(message, now, &self.shared.journal.secrets());
        if let Some(state) = self.core.state() {
            self.memory.set_epoch(state.epoch);
        }
        self.await_exit(ctx);
        for action in actions {
            self.carry_out(action, ctx);
        }
    }

    fn carry_out(&mut self, action: Directive<ReplyTo>, ctx: &mut Context<Self>) {
        match action {
            Directive::Append { at, events } => self.append(at, events, ctx),
            Directive::Start(ticket, request) => self.start_request(ticket, request, ctx),
            Directive::Abandon(ticket) => _ = self.wanted.remove(&ticket),
            Directive::SetAlarm(time) => self.set_alarm(time, ctx),
            // The caller may have hung up.
            Directive::Reply(reply, result) => _ = reply.send(result),
            Directive::ShareLimit(until) => {
                if let Some(of) = self.core.state().cloned() {
                    self.report(ProjectReport::Limit { of, until });
                }
            }
            Directive::ReleaseHook { hook, note } => {
                self.memory.tell(News::HookReleased { hook, note })
            }
            Directive::Retired => {
                self.memory.clear();
                self.report(ProjectReport::Retired(self.core.name().clone()));
            }
        }
    }

    fn report(&self, report: ProjectReport) {
        if let Some(supervisor) = &self.supervisor {
            supervisor.do_send(report);
        }
    }

    /// The mailbox waits for the disk, so that a shutdown cannot come between a step and its reply.
    fn append(&self, at: Time, events: Vec<Event>, ctx: &mut Context<Self>) {
        let journal = self.shared.journal.clone();
        let name = self.core.name().clone();
        let append = async move { journal.append(Some(name), at, events).await };
        ctx.wait(append.into_actor(self).map(|appended, this, ctx| {
            let appended = appended.map_err(|error| error.to_string());
            this.log_change_of_disk(appended.as_ref().err());
            let state = appended.map(|committed| committed.state);
            this.tell(core::Message::Appended(state), ctx);
        }));
    }

    fn log_change_of_disk(&mut self, error: Option<&String>) {
        let name = self.core.name();
        match (error, self.failed_appends) {
            (Some(error), 0) => {
                tracing::error!("{name}: nothing is done until the log can be written: {error}");
            }
            (None, 1..) => tracing::info!("{name}: the log can be written again"),
            _ => {}
        }
        self.failed_appends = error.map_or(0, |_| self.failed_appends + 1);
    }

    fn start_request(&mut self, ticket: Ticket, request: Request, ctx: &Context<Self>) {
        let Some(context) = self.core.state().and_then(|state| {
            LeadContext::of(state, &self.memory, &self.shared.settings, Utc::now())
        }) else {
            return;
        };
        let (wanted, abandoned) = oneshot::channel();
        self.wanted.insert(ticket, wanted);
        let address = ctx.address();
        let result = start(&self.shared, request, context, abandoned);
        actix::spawn(result.map(move |result| address.do_send(Returned(ticket, result))));
    }

    /// The alarm is late if the machine sleeps or the clock is set. The Supervisor's sweep wakes
    /// the project then.
    fn set_alarm(&mut self, time: Time, ctx: &mut Context<Self>) {
        let delay = time - Utc::now() + TimeDelta::milliseconds(1);
        let handle = ctx.run_later(delay.to_std().unwrap_or_default(), |this, ctx| {
            this.alarm = None;
            this.memory.note_wake();
            this.tell(core::Message::Alarm, ctx);
        });
        if let Some(earlier) = self.alarm.replace(handle) {
            ctx.cancel_future(earlier);
        }
    }

    /// Has the project woken when its lead's process ends.
    fn await_exit(&mut self, ctx: &mut Context<Self>) {
        let lead = self.core.state().and_then(|state| state.driven_lead());
        let running = lead.and_then(|lead| lead.process());
        if self.awaited_exit.map(|(process, _)| process) == running {
            return;
        }
        if let Some((_, handle)) = self.awaited_exit.take() {
            ctx.cancel_future(handle);
        }
        if let (Some(lead), Some(running)) = (lead, running) {
            self.report(ProjectReport::Lead(lead.config_dir.clone()));
            let exit = process::exited(running)
                .into_actor(self)
                .map(|(), this, _| this.memory.wake());
            self.awaited_exit = Some((running, ctx.spawn(exit)));
        }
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
        self.report(ProjectReport::Died(self.core.name().clone()));
    }
}

impl Handler<Obey> for ProjectActor {
    type Result = ();

    fn handle(&mut self, Obey(command, reply): Obey, ctx: &mut Context<Self>) {
        self.tell(core::Message::Command(command, reply), ctx);
    }
}

impl Handler<Settle> for ProjectActor {
    type Result = ();

    fn handle(&mut self, Settle(reply): Settle, ctx: &mut Context<Self>) {
        self.tell(core::Message::Settle(reply), ctx);
    }
}

impl Handler<Wake> for ProjectActor {
    type Result = ();

    fn handle(&mut self, _: Wake, ctx: &mut Context<Self>) {
        self.tell(core::Message::Wake, ctx);
    }
}

impl Handler<Returned> for ProjectActor {
    type Result = ();

    fn handle(&mut self, Returned(ticket, result): Returned, ctx: &mut Context<Self>) {
        self.wanted.remove(&ticket);
        match result {
            Ok(input) => self.tell(core::Message::Returned(ticket, input), ctx),
            // The work panicked. The actor ends as if it had panicked itself, so that a project
            // whose work always panics is set aside.
            Err(_) => ctx.terminate(),
        }
    }
}

impl Handler<Shutdown> for ProjectActor {
    type Result = ();

    fn handle(&mut self, _: Shutdown, ctx: &mut Context<Self>) {
        self.supervisor = None;
        ctx.terminate();
    }
}

/// The error means that the work panicked. `abandoned` resolves once the result is not wanted.
fn start(
    shared: &SharedServices,
    request: Request,
    context: LeadContext,
    abandoned: oneshot::Receiver<()>,
) -> LocalBoxFuture<'static, Result<Option<Input>, MailboxError>> {
    match request {
        Request::Observe => {
            let executor = shared.executor.addr();
            let seen = shared.detector.addr().send(Observe(context.clone()));
            let input = move |seen: Observation| {
                let scans = &context.memory.scans;
                if scans.is_due_in_turn(&context.state, &seen.activity, context.now) {
                    let why = Why::Timer;
                    executor.do_send(TakeCheckpoint { context, why });
                }
                Some(Input::Observed(seen.into()))
            };
            seen.map_ok(input).boxed_local()
        }
        Request::Decide(case) => {
            let situation = case.situation;
            let decision = shared.decider.addr().send(Decide {
                case: *case,
                env: context.env(),
            });
            let input = move |decision| Input::Decided {
                situation,
                decision,
            };
            decision.map_ok(input).map_ok(Some).boxed_local()
        }
        Request::Classify(calls) => {
            let spell = |call: &ToolCall| format!("{}: {}", call.tool, call.input);
            let answer = shared.decider.addr().send(Classify {
                project: context.state.name.clone(),
                config: context.state.config.0.clone(),
                calls: calls.iter().map(spell).collect(),
                env: context.env(),
            });
            answer.map_ok(Input::Classified).map_ok(Some).boxed_local()
        }
        Request::Perform(effect) => {
            let perform = Perform {
                context,
                effect,
                abandoned,
            };
            shared.executor.addr().send(perform).boxed_local()
        }
    }
}
