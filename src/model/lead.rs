//! The one session that a project drives.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Process;

/// All that is needed to find the session again, or to restart it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lead {
    pub kind: LeadKind,
    /// Claude Code's session id.
    pub conversation: String,
    /// `None` before its launch, after its exit, and on the web.
    pub process: Option<Process>,
    pub folder: PathBuf,
    /// Its Claude Code config folder, which stands for its account.
    pub config_dir: PathBuf,
    /// Its command line, without the program.
    pub arguments: Vec<String>,
    /// The names of the variables that choose its account and settings, never their values.
    pub variables: Vec<String>,
    /// We started this process, so we may end it when a person resumes the conversation.
    pub launched: bool,
    /// Claude Code's own daemon restarts it.
    pub background: bool,
    /// The page of a web session.
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LeadKind {
    #[default]
    Terminal,
    Headless,
    Web,
}

impl Lead {
    /// Whether only a launch can reach it.
    pub fn is_down(&self) -> bool {
        self.process.is_none() && self.kind != LeadKind::Web
    }

    pub fn is_among(&self, processes: &[Process]) -> bool {
        self.process
            .is_some_and(|process| processes.contains(&process))
    }

    pub fn is_same_session(&self, other: &Self) -> bool {
        self.conversation == other.conversation
            || self.process.is_some() && self.process == other.process
    }
}
