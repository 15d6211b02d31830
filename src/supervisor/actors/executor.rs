//! Acts: on the session, the check, and git.

use std::path::Path;
use std::time::Duration;

use actix::{Actor, Context, Handler, Message, ResponseFuture};
use tokio::sync::oneshot;

use crate::agents::judge::{Reviewer, SignInSource};
use crate::agents::tmux::Pane;
use crate::agents::{self, LeadContext};
use crate::journal::Journal;
use crate::model::checkpoints::Content;
use crate::model::proof::{AuditEvent, ProofJob};
use crate::model::queue::{LandedWork, TaskEvent, TaskJob};
use crate::model::shipping::ShippingEvent;
use crate::model::text::secrets::withhold;
use crate::model::{Effect, Env, Input, Instruction, Observation, Process};
use crate::platform::{keeper, process, spawn_blocking};
use crate::proof::check::{self, Bounds};
use crate::proof::landing::{Arrival, Lander};
use crate::proof::{self, Prover};
use crate::workspace::Workspace;
use crate::workspace::checkpoints::Why;

/// How long a session gets to save its transcript and run its hooks.
const EXIT_GRACE: Duration = Duration::from_secs(5);

const CUT_TAKES: Duration = Duration::from_secs(2);

/// The actor that performs every project's effects. Its pool bounds how many checks run at once.
pub struct ExecutorActor {
    pub checks: check::Pool,
    /// A landing owes the checks of other tasks.
    pub journal: Journal,
}

impl Actor for ExecutorActor {
    type Context = Context<Self>;
}

/// Asks for an effect, whose intent the project has recorded already.
pub struct Perform {
    pub context: LeadContext,
    pub effect: Effect,
    /// Resolves when the result is no longer wanted. Only proving, a review and a long job heed that.
    pub abandoned: oneshot::Receiver<()>,
}

impl Message for Perform {
    type Result = Option<Input>;
}

impl Handler<Perform> for ExecutorActor {
    type Result = ResponseFuture<Option<Input>>;

    // Every project shares this mailbox, so the work is handed off.
    fn handle(&mut self, perform: Perform, _: &mut Context<Self>) -> Self::Result {
        let Perform {
            context,
            effect,
            abandoned,
        } = perform;
        let (checks, journal) = (self.checks.clone(), self.journal.clone());
        Box::pin(async move {
            Some(match effect {
                Effect::Proof(job) => unless(abandoned, prove(&context, checks, job)).await??,
                Effect::Review(content) => {
                    Input::Audit(unless(abandoned, review(&context, content)).await??)
                }
                Effect::Send(instruction) => send(&context, instruction).await,
                Effect::EndProcess(process) => {
                    let result = end(&context, process).await;
                    let last = Box::pin(last_look(&context)).await;
                    Input::ProcessEnded {
                        process,
                        result,
                        last,
                    }
                }
                Effect::Answer(choice) => {
                    let answered = context.session().answer(&context, &choice).await;
                    Input::AnswerSent(answered.map_err(|error| error.to_string()))
                }
                Effect::Cut => {
                    context.session().cut(&context).await;
                    // The project observes again when this returns, and asks again if the turn still runs.
                    tokio::time::sleep(CUT_TAKES).await;
                    return None;
                }
                Effect::Git(job) => Input::Git(match context.workspace().await {
                    Ok(workspace) => Box::pin(workspace.ship(job)).await,
                    Err(refusal) => ShippingEvent::GitStepFailed {
                        reason: refusal.to_string(),
                    },
                }),
                Effect::Rewind(checkpoint) => {
                    let workspace = context.workspace_in(context.lead.folder.clone());
                    let rewound = Box::pin(workspace.rewind(checkpoint)).await;
                    Input::Rewound(rewound.map_err(|error| error.to_string()))
                }
                Effect::Announce(text) => {
                    let env = process::environment(context.lead.process()?)?;
                    let pane = Pane::from_env(&env)?;
                    // Nothing waits for it, and a person who is not attached finds it in the log.
                    actix::spawn(async move { drop(pane.announce(&text).await) });
                    return None;
                }
                Effect::Task(job) if job.is_long() => {
                    Input::Task(unless(abandoned, task(&context, &checks, &journal, job)).await?)
                }
                Effect::Task(job) => {
                    Input::Task(Box::pin(task(&context, &checks, &journal, job)).await)
                }
            })
        })
    }
}

/// Keeps the lead's folder as it is in the middle of a turn. No rule waits for the result.
pub struct TakeCheckpoint {
    pub context: LeadContext,
    pub why: Why,
}

impl Message for TakeCheckpoint {
    type Result = ();
}

impl Handler<TakeCheckpoint> for ExecutorActor {
    type Result = ResponseFuture<()>;

    fn handle(
        &mut self,
        TakeCheckpoint { context, why }: TakeCheckpoint,
        _: &mut Context<Self>,
    ) -> Self::Result {
        let workspace = context.workspace_in(context.lead.folder.clone());
        // A folder that cannot be read is reported at the turn's end.
        Box::pin(async move { drop(workspace.scan(why).await) })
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

async fn prove(context: &LeadContext, pool: check::Pool, job: ProofJob) -> Option<Input> {
    // Before anything is awaited, since an observation often begins together with the check.
    if matches!(job, ProofJob::Check) {
        let (scans, state) = (&context.memory.scans, &context.state);
        scans.offer(state, scans.last(state));
    }
    match context.workspace().await {
        Ok(workspace) => {
            let env = command_env(context, &workspace).await;
            let settings = blocking(context, |context| context.command_env(&Env::new())).await;
            let prover = Prover {
                pool,
                workspace,
                env: env.into(),
                settings: keeper::digest(&settings),
            };
            let mut result = prover.perform(job).await;
            // The check may have written a `.env` file, which the log has yet to learn of.
            let secrets = blocking(context, LeadContext::secrets).await;
            withhold(
                &mut result,
                &context.state.name,
                Some(&context.state),
                &secrets,
            );
            Some(result)
        }
        Err(refusal) => proof::without_workspace(&context.state, job, &refusal),
    }
}

async fn command_env(context: &LeadContext, workspace: &Workspace) -> Env {
    let env = workspace.env.clone();
    blocking(context, move |context| context.command_env(&env)).await
}

async fn blocking<T: Send + 'static>(
    context: &LeadContext,
    read: impl FnOnce(&LeadContext) -> T + Send + 'static,
) -> T {
    let context = context.clone();
    let read = spawn_blocking(move || read(&context)).await;
    read.unwrap_or_else(|fault| std::panic::resume_unwind(fault.into_panic()))
}

/// `None` if the work is out of reach, which the next observation reports.
async fn review(context: &LeadContext, content: Content) -> Option<AuditEvent> {
    let workspace = context.workspace().await.ok()?;
    let config = &context.state.config;
    let spent = context
        .state
        .live_run()
        .map_or(0.0, |run| run.spend - run.spend_allowed_from);
    let review = Reviewer {
        model: &config.review.model,
        brief: proof::review_brief(&workspace, content).await,
        folder: &workspace.folder,
        origin: SignInSource {
            env: &workspace.env,
            lead: Some(&context.lead),
        },
        budget: config
            .cost_thresholds
            .session_limit
            .map(|limit| limit - spent),
    };
    let (answer, cost) = context.have_reviewed(&review).await;
    let failure = answer.as_ref().err().map(ToString::to_string);
    Some(AuditEvent::Reviewed {
        content,
        objections: answer.unwrap_or_default(),
        failure,
        cost,
    })
}

async fn task(
    context: &LeadContext,
    pool: &check::Pool,
    journal: &Journal,
    job: TaskJob,
) -> TaskEvent {
    let workspace = context.workspace_in(context.lead.folder.clone());
    let set_up = async |folder: &Path| {
        // The worktree's virtualenv may not have been there when the job began.
        let workspace = context.workspace_in(folder.into());
        let env = command_env(context, &workspace).await;
        let needs_bounds = workspace.may_hold_sessions_work(folder).await;
        let bounds = Bounds::of(&context.state, None).filter(|_| needs_bounds);
        let run = async |config: &_, env| pool.set_up(bounds, config, folder, env).await;
        let outcome = crate::workspace::set_up(&context.state.config, folder, env, run).await;
        let secrets = blocking(context, LeadContext::secrets).await;
        outcome.map_err(|output| secrets.redact(&output).into_owned())
    };
    let home = &context.settings.home;
    // An earlier task's variables are lost with a restart of the machine, and this one's stand in.
    let variables = |work: &LandedWork| {
        let own = keeper::find(home, &work.terms.environment);
        agents::variables_for(work, own.as_ref().unwrap_or(&workspace.env))
    };
    let works = journal.world().queue.landed.clone();
    let arrival = Arrival {
        lander: Lander {
            home,
            pool,
            profiles: agents::profile,
            variables: &variables,
            progress: &|_| {},
        },
        state: &context.state,
        works: &works,
        env: &workspace.env,
    };
    workspace.work_on_task(job, &arrival, set_up).await
}

async fn send(context: &LeadContext, instruction: Instruction) -> Input {
    let (result, lead) = match context.session().send(context, &instruction).await {
        Ok(sent) => (Ok(sent.channel), sent.lead.map(Box::new)),
        Err(error) => (Err(error), None),
    };
    Input::Sent {
        marker: instruction.marker,
        result,
        lead,
    }
}

/// A cancelled run is observed no more, so this is what its session has left, now that it is gone.
async fn last_look(context: &LeadContext) -> Option<Box<Observation>> {
    context.state.ended().filter(|ended| ended.cancelled)?;
    let workspace = context.workspace_in(context.lead.folder.clone());
    let mut seen = Box::new(Observation {
        saved: workspace.keep_cancelled_turn().await,
        ..Observation::default()
    });
    context.add_nested_spend(&mut seen).await;
    Some(seen)
}

async fn end(context: &LeadContext, lead: Process) -> Result<(), String> {
    let ended = process::end(lead, EXIT_GRACE).await;
    let agent = context.agent();
    let _ = spawn_blocking(move || agent.end_commands_of(lead)).await;
    ended.map_err(|error| {
        format!(
            "process {} cannot be ended: {error}; end it yourself",
            lead.pid
        )
    })
}
