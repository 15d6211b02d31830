//! Observes: the session, its checklist and its working tree.

use std::path::Path;

use actix::{Actor, Context, Handler, Message, ResponseFuture};

use crate::agents::LeadContext;
use crate::journal::Journal;
use crate::model::checkpoints::Saved;
use crate::model::{Activity, Checklist, Goal, Observation, Refusal, State};
use crate::platform::run_bounded;
use crate::workspace::checkpoints::{Store, Why};
use crate::{config, workspace};

/// The actor that observes for every project. It tells the journal of secrets that it comes across.
pub struct DetectorActor(pub Journal);

impl Actor for DetectorActor {
    type Context = Context<Self>;
}

/// Asks how a project's session and files stand now.
pub struct Observe(pub LeadContext);

impl Message for Observe {
    type Result = Observation;
}

impl Handler<Observe> for DetectorActor {
    type Result = ResponseFuture<Observation>;

    // Every project shares this mailbox, so the work is handed off.
    fn handle(&mut self, Observe(context): Observe, _: &mut Context<Self>) -> Self::Result {
        let journal = self.0.clone();
        Box::pin(async move {
            let seen = observe(&context).await;
            let new_env = context.memory.take_new_env();
            if let Some(env) = &new_env {
                journal.learn(env);
            }
            let may_quote = |seen: &Observation| {
                seen.scan.is_some() || matches!(seen.activity, Activity::Dialog { .. })
            };
            if new_env.is_some() || seen.as_ref().is_ok_and(may_quote) {
                learn_secrets(context, &journal).await;
            }
            seen.unwrap_or_else(|why| Observation {
                activity: Activity::Unreadable(why.to_string()),
                ..Observation::default()
            })
        })
    }
}

/// A turn may have written a `.env` file, and its reply or its request may quote that. A guard's
/// folder may be a whole home, which is not searched.
async fn learn_secrets(context: LeadContext, journal: &Journal) {
    if context.state.goal == Goal::Guard {
        return;
    }
    let finding = run_bounded(move || {
        let secrets = context.secrets();
        let store = Store::of(&context.settings.home, &context.state);
        workspace::keep_fingerprints(&store, &secrets);
        secrets
    });
    if let Ok(secrets) = finding.await {
        journal.learn_all(&secrets);
    }
}

async fn observe(context: &LeadContext) -> Result<Observation, Refusal> {
    let own_folder = || context.workspace_in(context.lead.folder.clone());
    if context.lead.has_own_worktree() && own_folder().has_lost_worktree().await {
        return Ok(Observation {
            activity: Activity::Unreadable("its worktree is gone".into()),
            is_worktree_lost: true,
            ..Observation::default()
        });
    }
    let session = context.session();
    let mut seen = session.observe(context).await;
    context.add_nested_spend(&mut seen).await;
    let state = context.state.clone();
    let reads_files = state.config.todo_file.is_some() || matches!(state.goal, Goal::Loop(_));
    let wants_scan = state.wants_scan(&seen);

    // Discarded work may have been restored since the last scan, so only a new scan reports it.
    seen.saved = Saved {
        losses: None,
        ..context.memory.scans.saved(&state)
    };
    if !reads_files && !wants_scan {
        return Ok(seen);
    }
    let folder = match &seen.moved {
        Some(moved) => moved.to.folder.clone(),
        None => {
            let work = session.work(context).await?;
            seen.unpushed_branch = work.unpushed_branch;
            work.path
        }
    };
    if wants_scan {
        let workspace = context.workspace_in(folder.clone());
        let is_same_turn = state
            .live_run()
            .zip(seen.turn.as_ref())
            .is_some_and(|(run, turn)| !run.turn.is_news(turn));
        seen.scan = Some(match workspace.scans.offered(&state) {
            Some(scan) if is_same_turn => scan,
            Some(_) | None => workspace.scan(Why::Turn).await?,
        });
        seen.saved = workspace.scans.saved(&state);
        if let Some((before, after)) = state.contents_to_compare(&seen) {
            seen.own_work = workspace.own_work(before, after).await;
        }
    }
    let read = run_bounded(move || {
        read_files(&state, &folder, &mut seen);
        seen
    });
    read.await
        .map_err(|fault| Refusal::unavailable(format!("reading its folder failed: {fault}")))
}

fn read_files(state: &State, folder: &Path, seen: &mut Observation) {
    if let Goal::Loop(spec) = &state.goal {
        let text = spec
            .watched_file
            .as_deref()
            .and_then(|file| config::read_text(file).ok());
        seen.watched_prompt = text
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty());
    }
    if state.config.plan.is_some() {
        // A scan is taken when the gates are about to judge, so only then is a search worth its time.
        let top = seen
            .scan
            .map(|_| workspace::root(folder).unwrap_or_else(|| folder.into()));
        let sighting = config::plan::look_again(state, folder, top.as_deref());
        seen.warnings
            .extend(sighting.as_ref().err().map(ToString::to_string));
        seen.checklist = Checklist::Plan(sighting.unwrap_or_default());
    } else if let Some(file) = &state.config.todo_file {
        let section = state
            .phase_config()
            .and_then(|phase| phase.todo_section.as_deref());
        match config::checklist::read(&folder.join(file), section) {
            Ok(todos) => seen.checklist = Checklist::Read(todos),
            Err(problem) => {
                seen.checklist = Checklist::Unreadable;
                seen.warnings.push(problem.to_string());
            }
        }
    }
}
