//! Hands a project's requests to the shared actors.

use actix::MailboxError;
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use tokio::sync::oneshot;

use crate::actors::decider::{Classify, Decide};
use crate::actors::detector::Observe;
use crate::actors::executor::Perform;
use crate::actors::shared::Shared;
use crate::model::looping::ToolCall;
use crate::model::{Input, Request};
use crate::sessions::LeadContext;

/// The error means that the work panicked. `abandoned` resolves once the result is not wanted.
pub fn start(
    shared: &Shared,
    request: Request,
    context: LeadContext,
    abandoned: oneshot::Receiver<()>,
) -> LocalBoxFuture<'static, Result<Option<Input>, MailboxError>> {
    match request {
        Request::Observe => {
            let seen = shared.detector.addr().send(Observe(context));
            seen.map_ok(|seen| Some(Input::Observed(seen.into())))
                .boxed_local()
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
