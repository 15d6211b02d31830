//! Acts: on the session, the check, and git.

use std::time::Duration;

use actix::{Actor, Context, Handler, Message, ResponseFuture};
use tokio::sync::oneshot;

use crate::agents::claude::commands;
use crate::agents::claude::session::tracking::track;
use crate::agents::claude::session::{LeadContext, Sources};
use crate::model::shipping::{Job, TransitionEvent};
use crate::model::{Effect, Input, Instruction, Process};
use crate::platform::process;
use crate::proof::check;
use crate::proof::prover::Prover;
use crate::workspace::checkpoints::Why;
use crate::workspace::{repo, task_jobs};

/// How long a session gets to save its transcript and run its hooks.
const EXIT_GRACE: Duration = Duration::from_secs(5);

const CUT_TAKES: Duration = Duration::from_secs(2);

pub struct ExecutorActor {
    checks: check::Pool,
}

impl ExecutorActor {
    pub fn new(checks: check::Pool) -> Self {
        Self { checks }
    }
}

impl Actor for ExecutorActor {
    type Context = Context<Self>;
}

pub struct Perform {
    pub context: LeadContext,
    pub effect: Effect,
    /// Resolves when the project no longer wants the result. Only proving and a long job can be abandoned.
    pub abandoned: oneshot::Receiver<()>,
}

impl Message for Perform {
    type Result = Option<Input>;
}

impl Handler<Perform> for ExecutorActor {
    type Result = ResponseFuture<Option<Input>>;

    // Every project shares this mailbox, so the work is handed off.
    fn handle(
        &mut self,
        Perform {
            context,
            effect,
            abandoned,
        }: Perform,
        _: &mut Context<Self>,
    ) -> Self::Result {
        let checks = self.checks.clone();
        Box::pin(async move {
            let prover = Prover {
                pool: &checks,
                context: &context,
            };
            Some(match effect {
                Effect::Check => unless(abandoned, prover.check()).await?,
                Effect::Baseline(site) => {
                    Input::Audit(unless(abandoned, prover.baseline(site)).await?)
                }
                Effect::Audit(content) => {
                    Input::Audit(unless(abandoned, prover.audit(content)).await?)
                }
                Effect::Review(content) => {
                    Input::Audit(unless(abandoned, prover.review(content)).await?)
                }
                Effect::Send(instruction) => send(&context, instruction).await,
                Effect::EndProcess(process) => Input::ProcessEnded {
                    process,
                    result: end(process).await,
                },
                Effect::Answer(choice) => {
                    Input::AnswerSent(context.session().answer(&choice, &track(&context).await))
                }
                Effect::Cut => {
                    context.session().cut().await;
                    // The project observes again when this returns, and asks again if the turn still runs.
                    tokio::time::sleep(CUT_TAKES).await;
                    return None;
                }
                Effect::Git(job) => Input::Git(git(&context, job).await),
                Effect::Task(job) if job.is_long() => Input::Task(
                    unless(abandoned, task_jobs::perform(job, &context, &checks)).await?,
                ),
                Effect::Task(job) => {
                    Input::Task(Box::pin(task_jobs::perform(job, &context, &checks)).await)
                }
            })
        })
    }
}

/// Boxed, so that the many effects which are small do not each cost as much memory as an audit.
fn unless<T>(
    abandoned: oneshot::Receiver<()>,
    work: impl Future<Output = T>,
) -> impl Future<Output = Option<T>> {
    let work = Box::pin(work);
    async {
        tokio::select! {
            result = work => Some(result),
            _ = abandoned => None,
        }
    }
}

async fn git(context: &LeadContext, job: Job) -> TransitionEvent {
    let attempt = async {
        let folder = context.session().work_folder().await?;
        if let Job::Inspect(against) = &job
            && context.scan(folder.clone(), Why::Turn).await?.tree != against.tree
        {
            return Err(repo::Error::TreeMoved.to_string());
        }
        Ok(repo::perform(job, &folder, &context.state.git_config(), &context.env()).await)
    };
    attempt
        .await
        .unwrap_or_else(|reason| TransitionEvent::GitStepFailed { reason })
}

async fn send(context: &LeadContext, instruction: Instruction) -> Input {
    // A launch and a page are read in the course of sending.
    let sources = match context.lead.process() {
        Some(_) => track(context).await,
        None => Sources::default(),
    };
    let (result, lead) = match context.session().send(&instruction, &sources).await {
        Ok(sent) => (Ok(sent.channel), sent.lead.map(Box::new)),
        Err(error) => (Err(error), None),
    };
    Input::Sent {
        marker: instruction.marker,
        result,
        lead,
    }
}

async fn end(lead: Process) -> Result<(), String> {
    let ended = process::end(lead, EXIT_GRACE).await;
    let _ = tokio::task::spawn_blocking(move || commands::end_those_of(lead)).await;
    ended.map_err(|error| {
        format!(
            "process {} cannot be ended: {error}; end it yourself",
            lead.pid
        )
    })
}
