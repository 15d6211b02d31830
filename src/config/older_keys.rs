//! Keys of the PowerShell watchdog that are not keys of ours.

/// What becomes of such a key.
#[derive(Clone, Copy)]
pub enum Treatment {
    /// It stands for this key, unless that is given too.
    Means(&'static str),
    /// It is accepted with a warning that gives this reason.
    Unsupported(&'static str),
    /// It never meant anything.
    Ignored,
}

use Treatment::{Ignored, Means, Unsupported};

/// The older keys of one kind of config, each by its dotted path.
pub type OlderKeys = &'static [(&'static str, Treatment)];

const NO_WINDOWS_MCP: Treatment =
    Unsupported("sessions are read directly, not through Windows-MCP");

#[rustfmt::skip]
pub const PROJECT: OlderKeys = &[
    ("version", Ignored),
    ("autoProgress", Means("automation.autoProgress")),
    ("autoCommit", Means("automation.autoCommit")),
    ("maxRunDuration", Means("automation.maxRunDuration")),
    ("stallThreshold", Means("automation.stallThreshold")),
    ("maxTurnsWithoutProgress", Means("automation.maxTurnsWithoutProgress")),
    ("requiresApprovalFor", Means("humanInLoop.requiresApprovalFor")),
    ("requiresHumanAfter", Means("humanInLoop.requiresHumanAfter")),
    ("monitoring.stallDetectionThreshold", Means("automation.stallThreshold")),
    ("monitoring.healthCheckInterval", Unsupported("a session is checked whenever it changes")),
    ("monitoring.maxIdleTime", Unsupported("automation.stallThreshold limits idle time")),
    ("monitoring.progressUpdateInterval", Unsupported("progress is recorded as it happens")),
    ("commitStrategy.batchSize", Unsupported("commits follow phases")),
    ("recovery.preserveState", Unsupported("state is always kept")),
];

#[rustfmt::skip]
pub const GLOBAL: OlderKeys = &[
    ("version", Ignored),
    ("logging.retentionDays", Means("logging.maxLogAgeDays")),
    ("logging.maxSizeMB", Means("logging.maxLogSizeMB")),
    ("polling.maxConcurrentProjects", Unsupported("every project is supervised at once")),
    ("polling.maxRetries", Unsupported("each project's recovery keys govern retries")),
    ("api.temperature", Unsupported("current models refuse one")),
    ("api.fallbackToRules", Unsupported("rules always decide when the judge cannot")),
    ("windowsMCP.maxRetries", NO_WINDOWS_MCP),
    ("windowsMCP.retryDelaySeconds", NO_WINDOWS_MCP),
    ("windowsMCP.visionMode", NO_WINDOWS_MCP),
];
