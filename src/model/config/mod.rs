//! Settings, as the model reads them.
//!
//! The JSON form of these types is the nested layout of the config files. It is pinned in the
//! log, so every key has a default and none is ever renamed. The doc comments on the fields
//! become the descriptions in `config schema`.

mod agent;
pub mod duration;
mod global;
mod project;
mod safeguards;

pub use self::agent::AgentConfig;
pub use self::global::{
    Api, ApiMode, ApiVia, Channels, GlobalConfig, Health, LogLevel, Logging, ModelPrice,
    NightlyLimits, Ntfy, Polling, Web, Webhook,
};
pub use self::project::{
    Automation, CommitStrategy, CostThresholds, GitHub, HumanInLoop, Moment, Notifications,
    PhaseConfig, ProjectConfig, QueueConfig, Recovery, WorktreeConfig,
};
pub use self::safeguards::{AuditMode, Checkpoints, ConfinementConfig, Review};

/// The one folder that we write in a repository.
pub const PROJECT_FOLDER: &str = ".claude-automation";

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_pinned_config_reads_back_unchanged() {
        let mut config = ProjectConfig::default();
        config.recovery.retry_delay = Duration::from_millis(1500);
        config.automation.max_run_duration = Duration::from_hours(24 * 45);
        config.phases.push(PhaseConfig {
            estimated_duration: Some(Duration::from_mins(150)),
            ..PhaseConfig::default()
        });
        config.phases.push(PhaseConfig::default());
        let json = serde_json::to_string(&config).unwrap();
        assert!(json.contains(r#""estimatedDuration":"2h30m""#), "{json}");
        assert!(json.contains(r#""summaryTime":"17:00""#), "{json}");
        assert_eq!(config, serde_json::from_str(&json).unwrap());
    }

    #[test]
    fn a_config_pinned_before_a_key_existed_gets_its_default() {
        assert_eq!(
            ProjectConfig::default(),
            serde_json::from_str("{}").unwrap()
        );
        assert_eq!(GlobalConfig::default(), serde_json::from_str("{}").unwrap());
    }
}
