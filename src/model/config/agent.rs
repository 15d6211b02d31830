//! The settings of the coding agent, which a project's config and the global one both have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::AgentKind;

/// How the coding agent is started. A project's settings go before the global ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentConfig {
    /// The agent of new work. Unset: Claude Code.
    pub name: Option<AgentKind>,
    /// The agent that takes over at a usage limit of over half an hour.
    pub fallback: Option<AgentKind>,
    /// The flags of that agent when none follow `--`, such as `["--permission-mode", "auto"]`. One
    /// with a secret is refused.
    pub args: Option<Vec<String>>,
}

impl AgentConfig {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// The flags that these settings, or else the `shared` ones, have for an agent.
    pub fn args_for(&self, agent: AgentKind, shared: &Self) -> Option<Vec<String>> {
        let is_its = |config: &&Self| config.name.or(shared.name).unwrap_or_default() == agent;
        [self, shared]
            .into_iter()
            .filter(is_its)
            .find_map(|config| config.args.clone())
    }

    /// These settings, with `shared` for those that are not set.
    #[must_use]
    pub fn or(&self, shared: &Self) -> Self {
        Self {
            name: self.name.or(shared.name),
            fallback: self.fallback.or(shared.fallback),
            args: self.args.clone().or_else(|| shared.args.clone()),
        }
    }
}
