//! Keeps a check's full results beside the checkpoints. An event holds only their summary.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use crate::model::checkpoints::Content;
use crate::model::proof::{CheckDigest, CheckRun, TestOutcome, TestResults};
use crate::model::{State, Time};
use crate::platform::write_private;

use crate::workspace::Workspace;

/// The two files in which a store keeps a `CheckRecord`.
#[derive(Clone, Copy)]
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
}

impl CheckRecord {
    pub fn new(state: &State, content: Content, passed: bool, results: TestResults) -> Self {
        Self {
            run: state.run_id(),
            commands: state.check_digest(),
            content,
            passed,
            results,
        }
    }

    /// From the event's summary, for a baseline whose full results are lost.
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

    /// A failure is only logged, since the audit can do with the names and counts of the event.
    pub async fn save(self, workspace: &Workspace, record: CheckRecord) {
        let path = self.path(workspace);
        let write = spawn_blocking(move || write_private(&path, serde_json::to_vec(&record)?));
        if let Ok(Err(error)) = write.await {
            tracing::debug!("a check's results were not kept: {error}");
        }
    }
}
