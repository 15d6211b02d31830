//! What to do after a reply. Rules decide, or the judge, a small model, where that turns on prose.
//!
//! Invariant: the rules have an answer for every case. The judge's answer replaces it only
//! once vetted, and never carries a phase past a failing check or an open todo.

mod answer;
pub mod budget;
pub(super) mod deciding;
mod escalation;
mod rules;
pub mod skills;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::answer::{JudgeAnswer, answer_schema};
use super::checkpoints::Scan;
use super::config::{PhaseConfig, ProjectConfig};
use super::plan::Todo;
use super::proof::Finding;
use super::{ProjectName, Status};

/// How many earlier decisions a case carries.
pub const RECENT_DECISIONS: usize = 10;

/// A session at rest after a reply, and all that bears on what comes next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub project: ProjectName,
    pub config: Arc<ProjectConfig>,
    pub task: Option<String>,
    pub phase: Option<PhaseConfig>,
    pub situation: Situation,
    pub todos: Vec<Todo>,
    /// The output of the check, if it failed.
    pub failure: Option<String>,
    /// The end of the last reply.
    pub reply: String,
    /// Oldest first.
    pub recent: Vec<Decision>,
    pub evidence: CaseEvidence,
}

/// What is known of the work apart from the session's last word.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaseEvidence {
    /// The run has left the files and HEAD as it found them.
    pub changed_nothing: bool,
    pub changed_files: Vec<String>,
    pub findings: Vec<Finding>,
    /// The end of the output of a check that passed.
    pub check_end: String,
    /// The session's own summary of the work.
    pub summary: String,
}

/// Where the gates have stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Situation {
    OpenTodos,
    CheckFailed,
    /// The reply has a `NOT DONE:` line.
    NotDone,
    #[default]
    Unconfirmed,
    /// No gate has found fault with the work on this scan.
    Complete(Scan),
}

impl Situation {
    /// What a person, and the judge, are shown.
    pub fn status(self) -> Status {
        match self {
            Self::OpenTodos => Status::HasTodos,
            Self::CheckFailed => Status::Error,
            Self::NotDone | Self::Unconfirmed => Status::WaitingForInput,
            Self::Complete(_) => Status::PhaseComplete,
        }
    }
}

/// What is to happen after a reply, and who chose that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub action: Action,
    pub method: Method,
    pub reasoning: String,
    /// A line to add to the instruction.
    pub command: Option<String>,
    pub skill: Option<String>,
    /// From 0 to 1.
    pub confidence: f64,
    pub impact: Impact,
    /// US dollars.
    pub cost: f64,
}

impl Decision {
    pub fn by_rule(action: Action, reasoning: impl Into<String>) -> Self {
        Self {
            action,
            method: Method::Rules,
            reasoning: reasoning.into(),
            command: None,
            skill: None,
            confidence: 1.0,
            impact: Impact::Low,
            cost: 0.0,
        }
    }
}

/// The choices that the rules and the judge have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Continue,
    UseSkill,
    Pause,
    CommitAndNext,
    Investigate,
}

impl Action {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// For a person.
    pub fn label(self) -> &'static str {
        match self {
            Self::Continue => "continue",
            Self::UseSkill => "use a skill",
            Self::Pause => "pause",
            Self::CommitAndNext => "accept the work",
            Self::Investigate => "find the cause",
        }
    }
}

/// Who decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Rules,
    Judge,
    /// The case was one for the judge, but the rules had to decide it.
    RulesBecause(NoJudge),
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rules => f.pad("rules"),
            Self::Judge => f.pad("judge"),
            Self::RulesBecause(why) => f.pad(&format!("rules ({why})")),
        }
    }
}

/// Why the judge did not decide.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum NoJudge {
    #[error("the judge is off")]
    Off,
    #[error("the judge is throttled: {0}")]
    Throttled(String),
    #[error("the judge is over budget: {0}")]
    OverBudget(String),
    #[error("the judge was unusable: {0}")]
    Unusable(String),
}

/// How much harm a wrong decision could do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Impact {
    Low,
    Medium,
    High,
}

#[cfg(test)]
const COMPLETE: Situation = Situation::Complete(Scan {
    tree: super::checkpoints::Tree(1),
    content: super::checkpoints::Content(1),
});
