//! Acts: on the session, the check, and git.

use std::time::Duration;

use actix::{Actor, Context, Handler, Message, ResponseFuture};
use tokio::sync::oneshot;

use crate::checkpoints::{CheckResult, Why};
use crate::model::secrets::{REDACTED, SECRET_IN_CHECK};
use crate::model::transition::{Job, TransitionEvent};
use crate::model::{CheckOutcome, Effect, Input, Instruction, Process, Scan};
use crate::platform::process;
use crate::sessions::LeadContext;
use crate::verify::{self, Check};
use crate::{claude, repo};

/// How long a session gets to save its transcript and run its hooks.
const EXIT_GRACE: Duration = Duration::from_secs(5);

const CUT_TAKES: Duration = Duration::from_secs(2);

pub struct ExecutorActor {
    checks: verify::Pool,
}

impl ExecutorActor {
    pub fn new(checks: verify::Pool) -> Self {
        Self { checks }
    }
}

impl Actor for ExecutorActor {
    type Context = Context<Self>;
}

pub struct Perform {
    pub context: LeadContext,
    pub effect: Effect,
    /// Resolves when the project no longer wants the result. Only a check can be abandoned.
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
            Some(match effect {
                Effect::Check => tokio::select! {
                    checked = check(&checks, &context) => checked,
                    _ = abandoned => return None,
                },
                Effect::Send(instruction) => send(&context, instruction).await,
                Effect::EndProcess(process) => Input::ProcessEnded {
                    process,
                    result: end(process).await,
                },
                Effect::Answer(verdict) => {
                    Input::AnswerSent(context.session().answer(&verdict).await)
                }
                Effect::Cut => {
                    context.session().cut().await;
                    // The project observes again when this returns, and asks again if the turn still runs.
                    tokio::time::sleep(CUT_TAKES).await;
                    return None;
                }
                Effect::Git(job) => Input::Git(git(&context, job).await),
            })
        })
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

async fn check(pool: &verify::Pool, context: &LeadContext) -> Input {
    match run_checks(pool, context).await {
        Ok((outcome, scan)) => Input::Checked {
            outcome,
            scan: Some(scan),
        },
        Err(reason) => Input::Checked {
            outcome: CheckOutcome::CannotStart {
                command: context.state.checks().join(" && "),
                reason,
            },
            scan: None,
        },
    }
}

async fn run_checks(
    pool: &verify::Pool,
    context: &LeadContext,
) -> Result<(CheckOutcome, Scan), String> {
    let commands = context.state.checks();
    if commands.iter().any(|command| command.contains(REDACTED)) {
        return Err(SECRET_IN_CHECK.into());
    }
    let folder = context.session().work_folder().await?;
    let missing = context.session().missing_work();
    let mut outcome = missing.unwrap_or(CheckOutcome::Passed);
    for command in commands {
        if outcome != CheckOutcome::Passed {
            break;
        }
        let check = Check {
            command: command.into(),
            folder: folder.clone(),
            env: claude::launch_env(&context.env()),
            timeout: context.state.config.verify_timeout,
        };
        outcome = pool.run(check).await;
    }
    let scan = context.scan(folder, Why::Turn).await?;
    if !context.state.checks().is_empty() {
        let result = CheckResult {
            passed: outcome == CheckOutcome::Passed,
            failures: None,
            not_run: 0,
        };
        context
            .annotate(move |ledger| ledger.mark(scan.content, |it| it.check = Some(result)))
            .await;
    }
    Ok((outcome, scan))
}

async fn send(context: &LeadContext, instruction: Instruction) -> Input {
    let (result, lead) = match context.session().send(&instruction).await {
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
    ended.map_err(|error| {
        format!(
            "process {} cannot be ended: {error}; end it yourself",
            lead.pid
        )
    })
}
