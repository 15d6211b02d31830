//! Gathers the evidence that `model::proof::assessment` weighs: it compares the work with the phase's
//! start, and runs each replay that the model asks for.
//!
//! Invariant: nothing here writes in the person's checkout. Checks run on a scratch copy.

mod blame;
mod comparison;
mod doctests;
mod examination;
mod harness;
mod inventory;
mod notes;
mod replay;
mod signs;
mod tokens;
mod work;

use std::sync::Arc;

use self::examination::Examination;
pub(super) use self::replay::run_on_copy;
pub use self::work::{FileChange, Work, review_brief};
use super::Prover;
use super::check::Ran;
use super::records::{CheckRecord, RecordFile};
use crate::model::checkpoints::Content;
use crate::model::proof::TestResults;
use crate::model::proof::assessment::{Assessment, AuditStep, Evidence, Replay, Trial, assess};
use crate::workspace::checkpoints::CheckpointDiff;

/// A change of thousands of files is generated or vendored code.
const MOST_READ: usize = 2000;

/// Audits the work, as the checkpoint of `content` holds it. Also gives the first of the changed files.
pub(super) async fn audit(prover: &Prover, content: Content) -> (Assessment, Vec<String>) {
    let workspace = &prover.workspace;
    let audit = workspace.state.live_run().map(|run| &run.phase.audit);
    let baseline = audit.and_then(|audit| audit.baseline.run());
    let baseline = RecordFile::Baseline
        .of_run(workspace, content, baseline)
        .await;
    let latest = match RecordFile::Latest.load(workspace).await {
        Some(record) if record.content == content && record.passed => Some(record),
        _ => (audit.and_then(|audit| audit.check_of(content)))
            .map(|run| CheckRecord::from_summary(&workspace.state, content, run)),
    };
    let has_check = !workspace.state.checks().is_empty();
    let mut evidence = Evidence {
        before: has_check.then(|| {
            baseline
                .as_ref()
                .map_or_else(not_started, CheckRecord::trial)
        }),
        after: latest.as_ref().map(CheckRecord::trial),
        changes: Err(String::new()),
        replays: Vec::new(),
    };
    let own = workspace.clone();
    let env = prover.env.clone();
    let examining = workspace.read_changes(
        workspace.state.audited_since(),
        content,
        move |diff, ledger| {
            Examination::of(&own, &env, diff, ledger, baseline.as_ref(), latest.as_ref())
        },
    );
    let examination = examining.await.map(Arc::new);
    evidence.changes = match &examination {
        Ok(examination) => Ok(examination.changes.clone()),
        Err(why) => Err(why.to_string()),
    };
    if let (Some(before), Ok(examination)) = (&mut evidence.before, &examination) {
        before.unloadable.clone_from(&examination.unloadable);
    }
    loop {
        match assess(&evidence) {
            AuditStep::Run(replay) => {
                let result = match &examination {
                    Ok(examination) => run(prover, examination, &replay).await,
                    Err(why) => Err(why.to_string()),
                };
                evidence.replays.push((replay, result));
            }
            AuditStep::Conclude(assessment) => {
                let changed = examination.map(|examination| examination.changed.clone());
                return (assessment, changed.unwrap_or_default());
            }
        }
    }
}

/// A baseline that could not be run.
fn not_started() -> Trial {
    Trial {
        results: TestResults {
            lacks_runner: true,
            ..TestResults::default()
        },
        ..Trial::default()
    }
}

async fn run(
    prover: &Prover,
    examination: &Arc<Examination>,
    replay: &Replay,
) -> Result<Trial, String> {
    let workspace = &prover.workspace;
    let Examination { start, now, .. } = &**examination;
    let files = if *replay == Replay::Start { start } else { now };
    let ran = run_on_copy(prover, files, start, examination.edits_for(replay)).await;
    let ran: Ran = ran.map_err(|why| why.to_string())?;
    let mut trial = ran.trial();
    if !trial.is_green() && matches!(replay, Replay::Start | Replay::OldCode) {
        let examination = examination.clone();
        let replay = replay.clone();
        let phase = workspace.state.audited_since();
        let blaming =
            workspace.read_changes(phase, now.content, move |diff: &CheckpointDiff, _| {
                Ok(examination.unloadable_in(&replay, diff, &ran))
            });
        trial.unloadable = blaming.await.map_err(|why| why.to_string())?;
    }
    Ok(trial)
}
