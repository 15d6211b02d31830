//! The settings of the coding agent, which a project's config and the global one both have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the coding agent is started. A project's settings go before the global ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentConfig {
    /// The agent's flags, when none follow `--`.
    pub args: Option<Vec<String>>,
}

impl AgentConfig {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// These settings, with `shared` for those that are not set.
    #[must_use]
    pub fn or(&self, shared: &Self) -> Self {
        Self {
            args: self.args.clone().or_else(|| shared.args.clone()),
        }
    }
}
