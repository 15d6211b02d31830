//! Acts: on the session, the check, and git.

use std::time::Duration;

use actix::{Actor, Context, Handler, Message, ResponseFuture};
use tokio::sync::oneshot;

use crate::model::secrets::{REDACTED, SECRET_IN_CHECK};
use crate::model::step::Input;
use crate::model::transition::Job;
use crate::model::{CheckOutcome, Instruction, Process, Tree, Verdict};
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

pub enum Effect {
    Check,
    Send(Instruction),
    Dismiss(Process),
    Answer(Verdict),
    Cut,
    Git(Job),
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
                Effect::Dismiss(lead) => Input::Dismissed(dismiss(lead).await),
                Effect::Answer(verdict) => {
                    Input::AnswerSent(context.session().answer(&verdict).await)
                }
                Effect::Cut => {
                    context.session().cut().await;
                    // The project looks again when this returns, and asks again if the turn still runs.
                    tokio::time::sleep(CUT_TAKES).await;
                    return None;
                }
                Effect::Git(job) => Input::Git(
                    repo::perform(
                        job,
                        &context.lead.folder,
                        &context.state.config,
                        &context.env(),
                    )
                    .await,
                ),
            })
        })
    }
}

async fn check(pool: &verify::Pool, context: &LeadContext) -> Input {
    let commands = context.state.checks();
    let folder = if commands.iter().any(|command| command.contains(REDACTED)) {
        Err(SECRET_IN_CHECK.into())
    } else {
        context.session().work_folder().await
    };
    let folder = match folder {
        Ok(folder) => folder,
        Err(reason) => {
            let outcome = CheckOutcome::CannotStart {
                command: commands.join(" && "),
                reason,
            };
            return Input::Checked {
                outcome,
                tree: Tree(0),
            };
        }
    };
    let mut outcome = context
        .session()
        .missing_work()
        .unwrap_or(CheckOutcome::Passed);
    for command in commands {
        if outcome != CheckOutcome::Passed {
            break;
        }
        let env = claude::launch_env(&context.env());
        let timeout = context.state.config.verify_timeout;
        outcome = pool
            .run(Check {
                command: command.into(),
                folder: folder.clone(),
                env,
                timeout,
            })
            .await;
    }
    let tree = tokio::task::spawn_blocking(move || repo::fingerprint(&folder)).await;
    Input::Checked {
        outcome,
        tree: tree.unwrap_or(Tree(0)),
    }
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

async fn dismiss(lead: Process) -> Result<(), String> {
    let ended = process::end(lead, EXIT_GRACE).await;
    ended.map_err(|error| {
        format!(
            "process {} cannot be ended: {error}; end it yourself",
            lead.pid
        )
    })
}
