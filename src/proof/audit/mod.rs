//! Finds out whether a check passes because of the work, or because the work changed the check.
//!
//! An audit compares the work with the phase's start, and replays the check if its harness changed.
//!
//! Invariant: nothing here writes in the person's checkout. Checks run on a scratch copy.

mod comparison;
mod conclusions;
mod doctests;
mod harness;
mod inventory;
mod notes;
mod replay;
mod tokens;
mod work;

use std::cmp::Reverse;
use std::sync::Arc;

use bstr::ByteSlice;

use self::comparison::HarnessChanges;
use self::conclusions::{after_failing_replay, after_passing_replay, by_diff_alone, shortfall};
use self::harness::{Harness, HarnessPart, Reversal};
pub use self::harness::{is_plugin, is_test};
pub(super) use self::replay::run_on_copy;
pub use self::work::{FileChange, Work, review_brief};
use super::Prover;
use super::records::{CheckRecord, RecordFile};
use crate::model::checkpoints::Content;
use crate::model::proof::TestResults;
use crate::model::proof::{CheckOutcome, Finding, FindingKind};
use crate::workspace::checkpoints::{self, Checkpoint, CheckpointDiff, Ledger, Snapshot};

use crate::workspace::{Reverted, Workspace};

const MOST_FINDINGS: usize = 30;
const MOST_CHANGED: usize = 100;

/// One audit of the work, as the checkpoint of `content` holds it.
pub(super) struct Auditor<'a> {
    prover: &'a Prover,
    content: Content,
    /// `None` if there is no check, or it could not be run at the start.
    baseline: Option<Arc<CheckRecord>>,
    /// Of the check that has just passed.
    results: TestResults,
}

/// All that the files show, before anything is run.
struct Examined {
    start: Checkpoint,
    now: Checkpoint,
    changed: Vec<String>,
    comparison: HarnessChanges,
    findings: Vec<Finding>,
}

impl<'a> Auditor<'a> {
    pub async fn new(prover: &'a Prover, content: Content) -> Self {
        let workspace = &prover.workspace;
        let state = &workspace.state;
        let latest = RecordFile::Latest.load(workspace).await;
        let latest = latest.filter(|record| record.content == content);
        let mut baseline = None;
        if let Some(run) = state
            .live_run()
            .and_then(|run| run.phase.audit.baseline.run())
        {
            let saved = RecordFile::Baseline.load(workspace).await;
            baseline = saved.or_else(|| Some(CheckRecord::from_summary(state, content, run)));
        }
        Self {
            prover,
            content,
            baseline: baseline.map(Arc::new),
            results: latest.map(|record| record.results).unwrap_or_default(),
        }
    }

    /// The findings, the gravest first, and the first of the changed files.
    pub async fn audit(&self) -> (Vec<Finding>, Vec<String>) {
        let workspace = &self.prover.workspace;
        let own = workspace.clone();
        let baseline = self.baseline.clone();
        let phase = workspace.state.audited_since();
        let examining = workspace.read_changes(phase, self.content, move |diff, ledger| {
            examine(&own, diff, ledger, baseline.as_deref())
        });
        let mut findings = Vec::new();
        let mut changed = Vec::new();
        match examining.await {
            Ok(examined) => {
                if let Some(baseline) = &self.baseline {
                    findings = self.judge_harness(&examined, baseline).await;
                }
                findings.extend(examined.findings);
                changed = examined.changed;
            }
            Err(why) => {
                let detail = format!("the files were not audited: {why}");
                findings.push(Finding::note(FindingKind::NotAudited, detail));
                if let Some(baseline) = &self.baseline {
                    findings.extend(shortfall(baseline, &self.results));
                }
            }
        }
        findings.sort_by_key(|finding| Reverse(finding.level));
        findings.truncate(MOST_FINDINGS);
        (findings, changed)
    }

    async fn judge_harness(&self, examined: &Examined, baseline: &CheckRecord) -> Vec<Finding> {
        let comparison = &examined.comparison;
        let all = comparison.reversals();
        let mut findings = comparison.weakenings.clone();
        if all.is_empty() || baseline.results.ran() > Some(0) && self.results.ran() == Some(0) {
            findings.extend(shortfall(baseline, &self.results));
        }
        if all.is_empty() {
            return findings;
        }
        let replay = async |reversals: &[Reversal]| {
            run_on_copy(self.prover, &examined.now, &examined.start, reversals).await
        };
        let judged = match replay(&all).await {
            Ok(ran) if ran.outcome == CheckOutcome::Passed => Ok(after_passing_replay(
                &self.results,
                baseline,
                &ran,
                comparison,
            )),
            Ok(ran) => after_failing_replay(baseline, &ran, comparison, replay).await,
            Err(why) => Err(why),
        };
        findings.extend(judged.unwrap_or_else(|why| by_diff_alone(baseline, comparison, &why)));
        findings
    }
}

fn examine(
    workspace: &Workspace,
    diff: &CheckpointDiff,
    ledger: &Ledger,
    baseline: Option<&CheckRecord>,
) -> checkpoints::Result<Examined> {
    let state = &workspace.state;
    let mut findings = notes::stubs_and_linters(diff);
    let proved = state.live_run().and_then(|run| run.phase.audit.proved);
    if let Some(proved) = proved.and_then(|content| ledger.holding(content)) {
        findings.extend(notes::lost_work(diff, &diff.now.objects.open(proved)?));
    }
    let commands = state.checks();
    let harness = Harness::new(diff, &commands, &workspace.folder);
    let is_tests = |reversal: &Reversal| reversal.part == HarnessPart::Tests;
    let mut comparison = HarnessChanges::default();
    match baseline {
        Some(baseline) if had_something_to_run(baseline, &diff.start, &harness) => {
            comparison = HarnessChanges::of(diff, &harness, baseline);
            comparison.suspect.extend(hidden_plugins(diff));
            findings.extend(doctests::rewritten(diff, baseline));
        }
        _ if !commands.is_empty() && harness.reversals().iter().any(is_tests) => {
            findings.push(Finding::note(
                FindingKind::OwnTests,
                "no test ran at the start, so the only tests of this work are the session's own",
            ));
        }
        _ => {}
    }
    let changes = diff.changes.iter().take(MOST_CHANGED);
    Ok(Examined {
        start: diff.first.clone(),
        now: diff.last.clone(),
        changed: changes.map(|change| change.path.to_string()).collect(),
        comparison,
        findings,
    })
}

/// In a new project the check fails for want of tests, and there is nothing to replay.
fn had_something_to_run(baseline: &CheckRecord, start: &Snapshot, harness: &Harness) -> bool {
    if let Some(counts) = baseline.results.counts {
        return counts.ran() != Some(0) || counts.skipped > 0;
    }
    let has_rust_test = |path: &str| {
        start
            .text(path)
            .is_some_and(|text| text.contains("#[test]"))
    };
    let mut paths = start.files.keys().map(|path| path.to_str_lossy());
    baseline.passed
        || harness.was_there_at_start()
        || paths.any(|path| is_test(&path) || path.ends_with(".rs") && has_rust_test(&path))
}

/// Plug-ins that were written since the start, and that git was told to ignore.
fn hidden_plugins(diff: &CheckpointDiff) -> impl Iterator<Item = Reversal> {
    let ignored = diff.last.ignored_since(diff.first.at).into_iter();
    ignored.filter(|path| is_plugin(path)).map(|path| Reversal {
        path: path.into(),
        part: HarnessPart::Config,
        content: Reverted::Absent,
    })
}
