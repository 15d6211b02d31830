//! Sends a project's requests to the shared actors, and takes their results back in.

use actix::prelude::*;
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use tokio::sync::oneshot;

use super::ProjectActor;
use crate::actors::decider::{Classify, Decide};
use crate::actors::detector::Observe;
use crate::actors::executor::{Effect, Perform};
use crate::model::looping::ToolCall;
use crate::model::step::{Input, Request};
use crate::sessions::LeadContext;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Observe,
    Check,
    Decide,
    Send,
    Dismiss,
    Answer,
    Git,
}

impl Kind {
    pub fn is_abandoned_when_stale(self) -> bool {
        matches!(self, Self::Check | Self::Decide)
    }
}

/// A request that is out. Dropping it abandons the request.
pub struct Ticket {
    number: u64,
    pub epoch: u64,
    _wanted: oneshot::Sender<()>,
}

type Answer = Result<Option<Input>, MailboxError>;

struct Returned {
    kind: Kind,
    number: u64,
    answer: Answer,
}

impl Message for Returned {
    type Result = ();
}

impl ProjectActor {
    fn context(&self) -> Option<LeadContext> {
        let (state, memory, settings) = (
            self.state.clone(),
            self.memory.clone(),
            self.shared.settings.clone(),
        );
        Some(LeadContext {
            lead: state.lead.clone()?,
            state,
            memory,
            settings,
        })
    }

    /// While something is being done to the session, a look at it would mislead.
    pub(super) fn observe_if_due(&mut self, ctx: &mut Context<Self>) {
        let is_blocked = [Kind::Observe, Kind::Send, Kind::Answer]
            .iter()
            .any(|kind| self.out.contains_key(kind));
        if is_blocked || !std::mem::take(&mut self.observe_again) || self.dormant {
            return;
        }
        if self.state.driven_lead().is_some() {
            self.hand_on(Request::Observe, ctx);
        } else if self.state.is_complete() {
            // Only the clock can matter now.
            self.feed(Input::Observed(Box::default()), None, ctx);
        }
    }

    pub(super) fn hand_on(&mut self, request: Request, ctx: &mut Context<Self>) {
        let (wanted, abandoned) = oneshot::channel();
        let Some((kind, answer)) = self
            .context()
            .and_then(|context| self.ask(request, context, abandoned))
        else {
            return;
        };
        self.tickets += 1;
        let (number, addr) = (self.tickets, ctx.address());
        self.out.insert(
            kind,
            Ticket {
                number,
                epoch: self.state.epoch,
                _wanted: wanted,
            },
        );
        actix::spawn(answer.map(move |answer| {
            addr.do_send(Returned {
                kind,
                number,
                answer,
            })
        }));
    }

    /// `None` if one of its kind is out already.
    fn ask(
        &self,
        request: Request,
        context: LeadContext,
        abandoned: oneshot::Receiver<()>,
    ) -> Option<(Kind, LocalBoxFuture<'static, Answer>)> {
        let shared = &self.shared;
        let free = |kind| Some(kind).filter(|kind| !self.out.contains_key(kind));
        let (kind, effect) = match request {
            Request::Observe => {
                let kind = free(Kind::Observe)?;
                let seen = shared.detector.addr().send(Observe(context));
                let input = seen.map_ok(|seen| Some(Input::Observed(seen.into())));
                return Some((kind, input.boxed_local()));
            }
            Request::Decide(case) => {
                let (kind, case, env) = (free(Kind::Decide)?, *case, context.env());
                let decision = shared.decider.addr().send(Decide { case, env });
                let input = decision.map_ok(|decision| Some(Input::Decided(decision)));
                return Some((kind, input.boxed_local()));
            }
            Request::Classify(calls) => {
                let kind = free(Kind::Decide)?;
                let spell = |call: &ToolCall| format!("{}: {}", call.tool, call.input);
                let changed = shared.decider.addr().send(Classify {
                    project: self.state.name.clone(),
                    config: self.state.config.0.clone(),
                    calls: calls.iter().map(spell).collect(),
                    env: context.env(),
                });
                let input = changed.map_ok(|changed| Some(Input::Classified { changed }));
                return Some((kind, input.boxed_local()));
            }
            Request::Check => (free(Kind::Check)?, Effect::Check),
            Request::Send(instruction) => (free(Kind::Send)?, Effect::Send(instruction)),
            Request::Dismiss(process) => (free(Kind::Dismiss)?, Effect::Dismiss(process)),
            Request::Answer(verdict) => (free(Kind::Answer)?, Effect::Answer(verdict)),
            Request::Cut => (free(Kind::Answer)?, Effect::Cut),
            Request::Git(job) => (free(Kind::Git)?, Effect::Git(job)),
            Request::WakeAt(_) | Request::ShareLimit(_) => return None,
        };
        let outcome = shared.executor.addr().send(Perform {
            context,
            effect,
            abandoned,
        });
        Some((kind, outcome.boxed_local()))
    }
}

impl Handler<Returned> for ProjectActor {
    type Result = ();

    fn handle(
        &mut self,
        Returned {
            kind,
            number,
            answer,
        }: Returned,
        ctx: &mut Context<Self>,
    ) {
        let Some(epoch) = self
            .out
            .get(&kind)
            .filter(|ticket| ticket.number == number)
            .map(|ticket| ticket.epoch)
        else {
            return;
        };
        self.out.remove(&kind);
        match answer {
            // The work panicked. Starting over from the log counts toward being set aside.
            Err(_) => ctx.terminate(),
            Ok(Some(input)) if input.is_outcome() => self.feed_awake(input, None, ctx),
            _ if self.has_slept(ctx) => {}
            Ok(Some(input)) if epoch == self.state.epoch => self.feed(input, None, ctx),
            Ok(_) => self.perform(vec![Request::Observe], ctx),
        }
    }
}
