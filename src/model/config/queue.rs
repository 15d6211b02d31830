//! The settings of queued tasks, and of the worktrees that we make.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where queued tasks go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct QueueConfig {
    /// The branch that proved tasks land on.
    pub branch: String,
}

impl Default for QueueConfig {
    fn default() -> Self {
        Self {
            branch: "watchdog/queue".into(),
        }
    }
}

/// How a new worktree is made ready.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorktreeConfig {
    /// A shell command that runs in it before the session starts, such as npm ci.
    pub setup: Option<String>,
}
