//! The settings that all projects share.

use std::collections::BTreeMap;

use chrono::NaiveTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::AgentConfig;

/// The settings of claude-watchdog itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GlobalConfig {
    /// Keep the machine from sleeping while work is active or waiting out a limit.
    pub keep_awake: bool,
    pub agent: AgentConfig,
    pub queue: NightlyLimits,
    pub polling: Polling,
    pub logging: Logging,
    pub notifications: Channels,
    pub api: Api,
    pub health: Health,
    pub web: Web,
}

impl Default for GlobalConfig {
    fn default() -> Self {
        Self {
            keep_awake: true,
            agent: AgentConfig::default(),
            queue: NightlyLimits::default(),
            polling: Polling::default(),
            logging: Logging::default(),
            notifications: Channels::default(),
            api: Api::default(),
            health: Health::default(),
            web: Web::default(),
        }
    }
}

/// The queue's limits for each night in which `queue set` has not set them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NightlyLimits {
    /// The US dollars that a night's tasks may cost.
    pub budget: Option<f64>,
    /// The local time of day after which no task starts.
    #[schemars(with = "Option<String>", extend("format" = "time-of-day"))]
    pub until: Option<NaiveTime>,
    /// How many tasks may work at once. Unset: 1.
    #[schemars(range(min = 1, max = 64))]
    pub parallel: Option<u32>,
    /// The percentage of the subscription's usage windows that is left unused.
    #[schemars(range(max = 99))]
    pub reserve: Option<u32>,
}

/// The slow sweep that catches what hooks and process exits miss.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Polling {
    /// Seconds between sweeps.
    #[schemars(range(min = 1, max = 86_400))]
    pub interval_seconds: u64,
}

impl Default for Polling {
    fn default() -> Self {
        Self {
            interval_seconds: 120,
        }
    }
}

/// The least that the console shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum LogLevel {
    Error,
    Warning,
    Info,
    Debug,
    Trace,
}

/// The console and the text logs. The event log is never rotated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Logging {
    /// How much the console shows.
    pub level: LogLevel,
    /// Rotate a text log once it is this old.
    #[schemars(range(min = 1, max = 3650))]
    pub max_log_age_days: u32,
    /// Rotate a text log once it is this large, and in any case at 1 GB.
    #[serde(rename = "maxLogSizeMB")]
    #[schemars(range(min = 1))]
    pub max_log_size_mb: u32,
}

impl Default for Logging {
    fn default() -> Self {
        Self {
            level: LogLevel::Info,
            max_log_age_days: 7,
            max_log_size_mb: 10,
        }
    }
}

/// How the person is reached. `notifications.log` is always written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Channels {
    /// Send notifications at all.
    pub enabled: bool,
    /// The most to send in an hour. One that needs a person is always sent.
    pub max_per_hour: u32,
    /// Show them on this machine's desktop.
    pub desktop: bool,
    pub ntfy: Option<Ntfy>,
    pub slack: Option<Webhook>,
    pub discord: Option<Webhook>,
}

impl Default for Channels {
    fn default() -> Self {
        Self {
            enabled: true,
            max_per_hour: 10,
            desktop: true,
            ntfy: None,
            slack: None,
            discord: None,
        }
    }
}

/// Push notifications to a phone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["topic"]))]
pub struct Ntfy {
    /// The ntfy server.
    #[schemars(url)]
    pub server: String,
    /// On a public server, whoever knows the topic can read it.
    pub topic: String,
    /// An access token, for a protected topic.
    pub token: Option<String>,
    /// Put Approve and Deny buttons on questions.
    pub replies: bool,
}

impl Default for Ntfy {
    fn default() -> Self {
        Self {
            server: "https://ntfy.sh".into(),
            topic: String::new(),
            token: None,
            replies: false,
        }
    }
}

/// A chat channel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Webhook {
    /// The incoming webhook's address.
    #[schemars(url)]
    pub url: String,
}

/// How the judge is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApiVia {
    Api,
    Claude,
}

/// When the judge is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApiMode {
    Ambiguous,
    Always,
}

/// The judge: a small model that reads what the rules cannot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Api {
    /// Ask the judge at all.
    pub enabled: bool,
    /// The Messages API, or `claude -p`. Unset: the API if there is a key.
    pub via: Option<ApiVia>,
    /// Ask only where rules are unsure, or at every decision.
    pub mode: ApiMode,
    /// The Messages API's address.
    #[schemars(url)]
    pub base_url: String,
    /// The workspace to bill, for a key that belongs to a whole organization.
    pub workspace_id: Option<String>,
    /// The judge's model. A retired one is named in a warning, and the default is used.
    pub model: String,
    /// The longest answer.
    #[schemars(range(min = 1))]
    pub max_tokens: u32,
    /// US dollars a day, over all projects.
    pub daily_cost_limit: f64,
    /// US dollars a week, over all projects.
    pub weekly_cost_limit: f64,
    /// US dollars a month, over all projects.
    pub monthly_cost_limit: Option<f64>,
    /// Prices by model id, used before the built-in ones. Each has `input`, `output` and `cacheRead`,
    /// in US dollars per million tokens.
    pub prices: BTreeMap<String, ModelPrice>,
}

impl Default for Api {
    fn default() -> Self {
        Self {
            enabled: true,
            via: None,
            mode: ApiMode::Ambiguous,
            base_url: "https://api.anthropic.com".into(),
            workspace_id: None,
            model: "claude-haiku-5-5".into(),
            max_tokens: 1000,
            daily_cost_limit: 10.0,
            weekly_cost_limit: 50.0,
            monthly_cost_limit: None,
            prices: BTreeMap::new(),
        }
    }
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelPrice {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
}

/// How the watchdog itself is watched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Health {
    /// Requested at each heartbeat, for a service that alerts when the requests stop.
    #[schemars(url)]
    pub ping_url: Option<String>,
}

/// Claude Code in a browser.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Web {
    /// Chrome's debugging port as `http://HOST:PORT`, or its own `ws://` address. Without it, Windows
    /// uses UI Automation.
    #[schemars(url)]
    pub cdp_url: Option<String>,
    /// The only pages that may be read.
    #[schemars(inner(url))]
    pub origins: Vec<String>,
    /// Type into the page instead of sending with `claude -p --cloud`.
    pub type_into_page: bool,
    /// Save the page as `screenshots/NAME.png` in the watchdog's home at each pause.
    pub screenshot_on_pause: bool,
}

impl Default for Web {
    fn default() -> Self {
        Self {
            cdp_url: None,
            origins: vec!["https://claude.ai".into()],
            type_into_page: false,
            screenshot_on_pause: false,
        }
    }
}
