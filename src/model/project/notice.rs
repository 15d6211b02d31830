//! What a person is told, and when.

use serde::{Deserialize, Serialize};

use crate::model::config::ProjectConfig;

/// One message to a person. It is recorded once per cause; delivery is the outbox's business.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: NoticeKind,
    /// One short line, without the project's name.
    pub title: String,
    /// Plain text. It may quote a session, so every channel escapes it.
    pub body: String,
    /// A page to open, such as a pull request.
    pub link: Option<String>,
    /// The question that it asks, if `approve` and `deny` can answer it.
    pub question: Option<u64>,
}

impl Notice {
    pub fn new(kind: NoticeKind, title: impl Into<String>, body: impl Into<String>) -> Self {
        Self {
            kind,
            title: title.into(),
            body: body.into(),
            link: None,
            question: None,
        }
    }

    #[must_use]
    pub fn with_link(self, link: Option<String>) -> Self {
        Self { link, ..self }
    }
}

/// What a notice is about, which decides the switch that it obeys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NoticeKind {
    NeedsPerson,
    Error,
    Recovery,
    PhaseComplete,
    ProjectComplete,
    CostThreshold,
    Health,
    DailySummary,
}

impl NoticeKind {
    /// Whether a project's switches let this kind leave the machine.
    pub fn is_wanted_by(self, config: &ProjectConfig) -> bool {
        let switches = &config.notifications;
        match self {
            Self::NeedsPerson => switches.on_human_needed,
            Self::Error => switches.on_error,
            Self::Recovery => config.recovery.notify_on_recovery,
            Self::PhaseComplete => switches.on_phase_complete,
            Self::ProjectComplete => switches.on_project_complete,
            Self::CostThreshold => switches.on_cost_threshold,
            Self::DailySummary => switches.daily_summary,
            Self::Health => true,
        }
    }
}
