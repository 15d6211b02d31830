//! The settings of what guards a project's work.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Private copies of the working folder, from which a person can restore it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Checkpoints {
    /// Take checkpoints at all. The audit needs them.
    pub enabled: bool,
    /// Globs of ignored files to count as work, and to keep even in a build folder.
    pub include: Vec<String>,
    /// Of a larger file, only the version from before the run is kept. Bytes, or a size such as 10MB.
    #[schemars(extend("type" = ["integer", "string"], "format" = "byte-size"))]
    pub max_file_size: u64,
    /// The most that a project's checkpoints may take on disk.
    #[schemars(extend("type" = ["integer", "string"], "format" = "byte-size"))]
    pub max_store_size: u64,
    /// Remove a finished run's checkpoints after this many days.
    #[schemars(range(max = 3650))]
    pub keep_days: u32,
    /// The files that `run` prints to. They are no part of the work, and no config file can set this.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub own_output: Vec<PathBuf>,
}

impl Default for Checkpoints {
    fn default() -> Self {
        Self {
            enabled: true,
            include: Vec::new(),
            max_file_size: 10_000_000,
            max_store_size: 2_000_000_000,
            keep_days: 14,
            own_output: Vec::new(),
        }
    }
}

/// What the check may touch, since it runs code that the agent wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfinementConfig {
    /// Let the check write only to its folder, temporary folders and caches. On by default on Linux.
    pub enabled: bool,
    /// More paths that it may read and write. One that is missing is made as a folder.
    pub allow: Vec<PathBuf>,
}

#[allow(clippy::derivable_impls, reason = "the default depends on the system")]
impl Default for ConfinementConfig {
    fn default() -> Self {
        Self {
            enabled: cfg!(target_os = "linux"),
            allow: Vec::new(),
        }
    }
}

impl ConfinementConfig {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// How much the audit lets through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[derive(strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum AuditMode {
    On,
    Strict,
    Off,
}

/// A second model that reads the task and the diff before the work is called done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Review {
    /// Have the work reviewed.
    pub enabled: bool,
    /// The reviewer's model.
    pub model: String,
    /// How often its findings go back to the session.
    #[schemars(range(max = 2))]
    pub rounds: u32,
}

impl Default for Review {
    fn default() -> Self {
        Self {
            enabled: false,
            model: "claude-sonnet-5-6".into(),
            rounds: 2,
        }
    }
}
