//! Keeps a check's full results beside the checkpoints. An event holds only their summary.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::checkpoints::Content;
use crate::model::proof::assessment::Trial;
use crate::model::proof::{CheckDigest, CheckRun, TestOutcome, TestResults};
use crate::model::{State, Time};
use crate::platform::{spawn_blocking, write_private};

use crate::proof::check::SourceLine;
use crate::workspace::Workspace;

/// The two files in which a store keeps a `CheckRecord`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordFile {
    Baseline,
    Latest,
}

/// What one run of the check showed, with the run, commands and content that it holds for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckRecord {
    /// When its run began.
    pub run: Time,
    pub commands: CheckDigest,
    pub content: Content,
    pub passed: bool,
    pub results: TestResults,
    #[serde(default)]
    pub places: BTreeSet<SourceLine>,
    /// When it ran in the working folder, and so may have written there.
    #[serde(default)]
    pub in_folder: Option<Range<Time>>,
    /// For a baseline, the ignored files that were there and are no package or build output.
    #[serde(default)]
    pub loose_ignored: Option<BTreeSet<String>>,
    /// A digest of the variables that the agent's settings gave it.
    #[serde(default)]
    pub settings: Option<String>,
}

impl CheckRecord {
    pub fn new(state: &State, content: Content, passed: bool, results: TestResults) -> Self {
        Self {
            run: state.run_id(),
            commands: state.check_digest(),
            content,
            passed,
            results,
            places: BTreeSet::new(),
            in_folder: None,
            loose_ignored: None,
            settings: None,
        }
    }

    pub fn trial(&self) -> Trial {
        Trial {
            passed: self.passed,
            results: self.results.clone(),
            ..Trial::default()
        }
    }

    /// From the event's summary, for a check whose full results are lost.
    pub fn from_summary(state: &State, content: Content, run: &CheckRun) -> Self {
        let failing = run.summary.failing.iter().cloned();
        let results = TestResults {
            counts: run.summary.counts,
            tests: failing.map(|name| (name, TestOutcome::Failed)).collect(),
            ..TestResults::default()
        };
        Self::new(state, content, run.passed, results)
    }
}

impl RecordFile {
    fn path(self, workspace: &Workspace) -> PathBuf {
        workspace.store().path().join(match self {
            Self::Baseline => "baseline.json",
            Self::Latest => "latest.json",
        })
    }

    /// `None` also if it is of another run, or of other commands.
    pub async fn load(self, workspace: &Workspace) -> Option<CheckRecord> {
        let path = self.path(workspace);
        let read = spawn_blocking(move || serde_json::from_slice(&fs::read(path).ok()?).ok());
        let record: CheckRecord = read.await.ok()??;
        let state = &workspace.state;
        (record.run == state.run_id() && record.commands == state.check_digest()).then_some(record)
    }

    /// The record of a check that the log tells of, or else as much as the log has.
    pub async fn of_run(
        self,
        workspace: &Workspace,
        content: Content,
        run: Option<&CheckRun>,
    ) -> Option<CheckRecord> {
        let run = run?;
        let is_same = |saved: &CheckRecord| {
            saved.passed == run.passed && saved.results.counts == run.summary.counts
        };
        let saved = self.load(workspace).await.filter(is_same);
        saved.or_else(|| Some(CheckRecord::from_summary(&workspace.state, content, run)))
    }

    /// A failure is only logged, since the audit can do with the names and counts of the event.
    pub async fn save(self, workspace: &Workspace, record: CheckRecord) {
        let path = self.path(workspace);
        let write = spawn_blocking(move || write_private(&path, serde_json::to_vec(&record)?));
        if let Ok(Err(error)) = write.await {
            tracing::debug!("a check's results were not kept: {error}");
        }
    }
}
