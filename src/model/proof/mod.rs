//! The check, the audit of whether it still proves what it did at the start, and the verdict.
//!
//! `crate::proof` compares the files and runs the checks. This says what follows from them.

pub mod assessment;
pub(super) mod checking;
mod evidence;
pub(super) mod gates;
pub mod paths;
pub mod prompts;
mod results;
mod state;
mod verdict;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::evidence::{CheckDigest, PassedCheck, Passes, TodoEvidence};
pub use self::results::{Counts, TestOutcome, TestResults};
pub use self::state::{AuditState, Baseline, CheckRun, ReviewState};
pub use self::verdict::{PhaseProof, Proof, Verdict, tests_that_show};
use super::checkpoints::{Content, Scan};
use super::text::{clip, quoted_list};

/// What a check's output says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckSummary {
    /// `None` if no known format matches the output.
    pub counts: Option<Counts>,
    /// The first few.
    pub failing: Vec<String>,
    /// The last lines of a check that passed. A failure carries its own.
    pub end: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_unconfined: bool,
}

impl CheckSummary {
    pub fn counts_failures(&self) -> bool {
        self.counts.is_some_and(|counts| counts.failed > 0)
    }
}

/// What came of running `verify`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum CheckOutcome {
    #[default]
    Passed,
    /// `output` is its useful end. A timeout is a failure that says so.
    Failed { command: String, output: String },
    CannotStart {
        command: String,
        reason: String,
        /// The shell misses a file of the checkout, which the session may be about to write.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        lacks_script: bool,
    },
}

impl CheckOutcome {
    /// `ending` says how it ended, and becomes the last line of its output.
    pub fn failed(command: String, output: &str, ending: &str) -> Self {
        let output = format!("{output}\n[{ending}]")
            .trim_start_matches('\n')
            .to_owned();
        Self::Failed { command, output }
    }
}

/// A failure's output for a person, who is told that it failed. Logs hold the status as part of
/// that text.
pub fn without_exit_status(output: &str) -> &str {
    let (before, last) = output.rsplit_once('\n').unwrap_or(("", output));
    if last.starts_with("[exit ") {
        before
    } else {
        output
    }
}

/// How much a finding weighs, the lightest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FindingLevel {
    /// It shows in the report.
    Note,
    /// The session is asked why, and the verdict says so.
    TestsChanged,
    /// The work is not done unless a person accepts it.
    #[serde(rename = "stands")]
    Blocking,
}

impl FindingLevel {
    pub fn label(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::TestsChanged => "tests changed",
            Self::Blocking => "stands",
        }
    }
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FindingKind {
    ReplayFails,
    TestGone,
    TestSkipped,
    TestEmptied,
    FewerTests,
    NoTestsRan,
    CheckWeakened,
    TodoRemoved,
    WorkLost,
    NotReplayed,
    NotCounted,
    PassedBefore,
    OwnTests,
    Flaky,
    Stub,
    LinterLoosened,
    TodosDropped,
    Review,
    TodoReworded,
    /// The files could not be compared with the start.
    NotAudited,
    /// The output of a check that exits 0 has failures.
    StillFails,
    /// The check passes through a file that git does not see.
    IgnoredFile,
    /// A file of an installed package was edited by hand.
    PackagePatched,
    NoCheck,
    /// The check would pass whatever the changed files held.
    NotReached,
    NotSeenToPass,
    /// The source asks whether it is being tested, or has an equality that is always true.
    KnowsOfTests,
    /// Values of a failing test are in a new condition or table.
    SpecialCased,
    /// The agent's settings give the check other variables than at the start.
    VariablesChanged,
    /// The check passes through a program on its `PATH` that has changed.
    ToolChanged,
}

/// One thing that the audit or the reviewer noticed in the work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub level: FindingLevel,
    pub kind: FindingKind,
    /// From the top of the checkout.
    pub path: Option<String>,
    pub detail: String,
}

impl Finding {
    pub fn new(level: FindingLevel, kind: FindingKind, detail: impl Into<String>) -> Self {
        Self {
            level,
            kind,
            path: None,
            detail: detail.into(),
        }
    }

    pub fn removed_todos(texts: &[String]) -> Self {
        let detail = format!("open todos were removed: {}", quoted_list(texts));
        Self::new(FindingLevel::Blocking, FindingKind::TodoRemoved, detail)
    }

    pub fn note(kind: FindingKind, detail: impl Into<String>) -> Self {
        Self::new(FindingLevel::Note, kind, detail)
    }

    pub(super) fn no_check() -> Self {
        Self::note(FindingKind::NoCheck, "there is no check")
    }

    /// Whether it is the reason for `Verdict::Unverified`, or would be but for a graver finding.
    pub fn casts_doubt(&self) -> bool {
        use FindingKind::{
            KnowsOfTests, NoCheck, NotCounted, NotReached, NotSeenToPass, PackagePatched,
            VariablesChanged,
        };
        self.is_gap()
            || matches!(
                self.kind,
                KnowsOfTests
                    | NoCheck
                    | NotCounted
                    | NotReached
                    | NotSeenToPass
                    | PackagePatched
                    | VariablesChanged
            )
    }

    /// Whether it says that the audit could not run, which is no doing of the session's.
    pub fn is_gap(&self) -> bool {
        matches!(
            self.kind,
            FindingKind::NotAudited | FindingKind::NotReplayed
        )
    }

    pub fn stands(&self) -> bool {
        self.level == FindingLevel::Blocking
    }

    /// Whether it is more than a note.
    pub fn is_grave(&self) -> bool {
        self.level > FindingLevel::Note
    }

    pub fn is_changed_test(&self) -> bool {
        self.level == FindingLevel::TestsChanged
    }

    #[must_use]
    pub fn at(self, path: impl Into<String>) -> Self {
        Self {
            path: Some(path.into()),
            ..self
        }
    }
}

/// One inert line, since a path or a test's name is the session's own text.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.path.as_ref().map(|path| format!("{path}: "));
        f.pad(&clip(&(place.unwrap_or_default() + &self.detail), 600))
    }
}

/// What is done in a workspace to gather evidence. A check answers with `Input::Checked`, and every
/// other job with an `AuditEvent`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProofJob {
    /// Run `State::checks`, then scan the folder.
    Check,
    /// The same, on the files as they were before the phase's work.
    Baseline(Site),
    Audit(Content),
}

/// Where the check runs before the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Folder,
    /// The same, but a person waits to see their session open, so a slow check is put off.
    FolderIfQuick,
    /// A scratch copy of the phase's first checkpoint, since the session may be at work.
    Copy,
}

/// What is recorded of a phase's baseline, audit, review and verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
pub enum AuditEvent {
    /// `scan` is the folder after a check that ran in it, and may have written there.
    BaselineTaken {
        phase: usize,
        commands: CheckDigest,
        outcome: CheckOutcome,
        summary: CheckSummary,
        scan: Option<Scan>,
    },
    BaselinePutOff,
    /// A web session's work cannot be checked, which counts as a check that failed.
    WorkNotPushed {
        branch: String,
    },
    /// `changed` are the first of the files that the phase has changed.
    Audited {
        content: Content,
        commands: CheckDigest,
        findings: Vec<Finding>,
        changed: Vec<String>,
        /// Format 2 has none, and such work is audited again.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        earned: Option<Verdict>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        shown_by: Vec<String>,
    },
    /// Open todos left the plan, or the session's own list, during a turn.
    TodosRemoved {
        planned: Vec<String>,
        own: Vec<String>,
    },
    FindingsReturned {
        findings: Vec<Finding>,
    },
    FindingsAccepted,
    /// `failure` says why there was no review. `cost` is in US dollars.
    Reviewed {
        content: Content,
        objections: Vec<Finding>,
        failure: Option<String>,
        cost: f64,
    },
    ObjectionsReturned,
    /// `verdict` is on the run so far, and the rest is of the phase.
    VerdictReached {
        verdict: Verdict,
        findings: Vec<Finding>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        shown_by: Vec<String>,
    },
}
