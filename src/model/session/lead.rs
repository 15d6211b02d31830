//! The one session that a project drives.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{AgentKind, ConversationId, Process, Standby, Time};

/// All that is needed to find the session again, or to restart it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredLead", into = "StoredLead")]
pub struct Lead {
    pub agent: AgentKind,
    pub place: Place,
    pub conversation: ConversationId,
    pub folder: PathBuf,
    /// Its agent's config folder, which stands for its account.
    pub config_dir: PathBuf,
    /// The text of the variable that names that folder, empty if it was unset.
    /// `None` if that is not known.
    pub config_variable: Option<String>,
    /// Its command line, without the program.
    pub arguments: Vec<String>,
    /// The names of the variables that choose its account and settings, never their values.
    pub variables: Vec<String>,
    /// We started this process, so we may end it when a person resumes the conversation.
    pub launched: bool,
    /// The agent's own daemon restarts it.
    pub background: bool,
    /// The number of the worktree that we made for it.
    pub slot: Option<u32>,
    /// The agent that takes over at a long usage limit.
    pub standby: Option<Box<Standby>>,
}

/// Where a session runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Terminal(Life),
    Headless(Life),
    Web { url: String },
}

impl Default for Place {
    fn default() -> Self {
        Self::Terminal(Life::Down)
    }
}

/// Whether a session on this machine has a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// It is yet to be launched, or it ended with no work cut.
    Down,
    Crashed {
        at: Time,
    },
    Running(Process),
}

/// A `Place` without its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LeadKind {
    Terminal,
    Headless,
    Web,
}

impl Lead {
    /// The name under which its environment is kept while one supervisor replaces another.
    pub fn keeper(&self) -> String {
        crate::model::text::digest(&self.conversation)
    }

    pub fn kind(&self) -> LeadKind {
        match self.place {
            Place::Terminal(_) => LeadKind::Terminal,
            Place::Headless(_) => LeadKind::Headless,
            Place::Web { .. } => LeadKind::Web,
        }
    }

    /// `None` on the web.
    pub fn life(&self) -> Option<Life> {
        match self.place {
            Place::Terminal(life) | Place::Headless(life) => Some(life),
            Place::Web { .. } => None,
        }
    }

    /// A web session has no process, so it stays as it is.
    #[must_use]
    pub fn with_life(mut self, new: Life) -> Self {
        if let Place::Terminal(life) | Place::Headless(life) = &mut self.place {
            *life = new;
        }
        self
    }

    pub fn process(&self) -> Option<Process> {
        match self.life()? {
            Life::Running(process) => Some(process),
            Life::Down | Life::Crashed { .. } => None,
        }
    }

    pub fn crashed_at(&self) -> Option<Time> {
        match self.life()? {
            Life::Crashed { at } => Some(at),
            Life::Down | Life::Running(_) => None,
        }
    }

    pub fn url(&self) -> Option<&str> {
        match &self.place {
            Place::Web { url } => Some(url),
            Place::Terminal(_) | Place::Headless(_) => None,
        }
    }

    /// Whether only a launch can reach it.
    pub fn is_down(&self) -> bool {
        matches!(self.life(), Some(Life::Down | Life::Crashed { .. }))
    }

    /// Whether we made the folder that it works in, for a task or for `run --worktree`.
    pub fn has_own_worktree(&self) -> bool {
        self.slot.is_some()
    }

    pub fn is_among(&self, processes: &[Process]) -> bool {
        self.process()
            .is_some_and(|process| processes.contains(&process))
    }

    pub fn is_same_session(&self, other: &Self) -> bool {
        self.conversation == other.conversation
            || self.process().is_some() && self.process() == other.process()
    }
}

/// A lead as the log and `events dump --json` spell it.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Lead", rename_all = "camelCase")]
struct StoredLead {
    kind: LeadKind,
    conversation: ConversationId,
    process: Option<Process>,
    folder: PathBuf,
    config_dir: PathBuf,
    arguments: Vec<String>,
    variables: Vec<String>,
    launched: bool,
    background: bool,
    url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    crashed_at: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    slot: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    config_variable: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    agent: Option<AgentKind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    standby: Option<Box<Standby>>,
}

impl From<StoredLead> for Lead {
    fn from(stored: StoredLead) -> Self {
        let life = match (stored.process, stored.crashed_at) {
            (Some(process), _) => Life::Running(process),
            (None, Some(at)) => Life::Crashed { at },
            (None, None) => Life::Down,
        };
        Self {
            place: match stored.kind {
                LeadKind::Terminal => Place::Terminal(life),
                LeadKind::Headless => Place::Headless(life),
                LeadKind::Web => Place::Web {
                    url: stored.url.unwrap_or_default(),
                },
            },
            agent: stored.agent.unwrap_or_default(),
            conversation: stored.conversation,
            folder: stored.folder,
            config_dir: stored.config_dir,
            arguments: stored.arguments,
            variables: stored.variables,
            launched: stored.launched,
            background: stored.background,
            slot: stored.slot,
            standby: stored.standby,
            config_variable: stored.config_variable,
        }
    }
}

impl From<Lead> for StoredLead {
    fn from(lead: Lead) -> Self {
        Self {
            kind: lead.kind(),
            process: lead.process(),
            url: lead.url().map(String::from),
            crashed_at: lead.crashed_at(),
            agent: Some(lead.agent).filter(|agent| *agent != AgentKind::default()),
            conversation: lead.conversation,
            folder: lead.folder,
            config_dir: lead.config_dir,
            arguments: lead.arguments,
            variables: lead.variables,
            launched: lead.launched,
            background: lead.background,
            slot: lead.slot,
            standby: lead.standby,
            config_variable: lead.config_variable,
        }
    }
}
