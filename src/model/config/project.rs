//! The settings of one project. Those of its checkpoints, audit, review and confinement are
//! in `safeguards`.

use std::path::PathBuf;
use std::time::Duration;

use chrono::NaiveTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::duration::{self, Spelled};
use super::{AgentConfig, AuditMode, Checkpoints, ConfinementConfig, Review};
use crate::model::plan::Plan;

/// A project that claude-watchdog supervises.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["projectName", "repoPath"]))]
pub struct ProjectConfig {
    /// The project's name.
    pub project_name: String,
    /// The folder that the session works in.
    pub repo_path: PathBuf,
    /// The only remote that may be pushed to, such as github.com/owner/name. One with credentials
    /// is refused.
    pub repo_url: Option<String>,
    /// The base branch of pull requests.
    pub branch: Option<String>,
    /// A shell command that exits 0 once the work is done.
    pub verify: Option<String>,
    /// How long `verify` may run.
    #[serde(with = "duration")]
    #[schemars(with = "Spelled")]
    pub verify_timeout: Duration,
    /// A Markdown file whose checkboxes are todos, relative to `repoPath`.
    pub todo_file: Option<PathBuf>,
    /// Globs of files that the agent must leave unchanged. One that matches nothing draws a warning.
    pub protected_paths: Vec<String>,
    /// The audit, which earns the verdict. With `strict`, any changed test needs a person.
    pub audit: AuditMode,
    #[serde(skip_serializing_if = "AgentConfig::is_default")]
    pub agent: AgentConfig,
    pub review: Review,
    pub checkpoints: Checkpoints,
    #[serde(skip_serializing_if = "ConfinementConfig::is_default")]
    pub confinement: ConfinementConfig,
    pub automation: Automation,
    pub human_in_loop: HumanInLoop,
    /// Folders that hold a SKILL.md, offered when a failure matches one.
    pub skills: Vec<PathBuf>,
    /// The steps of the work, in order.
    pub phases: Vec<PhaseConfig>,
    pub commit_strategy: CommitStrategy,
    pub cost_thresholds: CostThresholds,
    pub notifications: Notifications,
    pub recovery: Recovery,
    pub github: GitHub,
    pub queue: QueueConfig,
    pub worktree: WorktreeConfig,
    /// What `run --plan` has read from `todoFile`. No config file can set it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub plan: Option<Plan>,
}

impl Default for ProjectConfig {
    fn default() -> Self {
        Self {
            project_name: String::new(),
            repo_path: PathBuf::new(),
            repo_url: None,
            branch: None,
            verify: None,
            verify_timeout: Duration::from_mins(30),
            todo_file: None,
            protected_paths: Vec::new(),
            audit: AuditMode::On,
            agent: AgentConfig::default(),
            review: Review::default(),
            checkpoints: Checkpoints::default(),
            confinement: ConfinementConfig::default(),
            automation: Automation::default(),
            human_in_loop: HumanInLoop::default(),
            skills: Vec::new(),
            phases: Vec::new(),
            commit_strategy: CommitStrategy::default(),
            cost_thresholds: CostThresholds::default(),
            notifications: Notifications::default(),
            recovery: Recovery::default(),
            github: GitHub::default(),
            queue: QueueConfig::default(),
            worktree: WorktreeConfig::default(),
            plan: None,
        }
    }
}

impl ProjectConfig {
    pub fn wants_pull_request(&self) -> bool {
        self.commit_strategy.pr_creation == Moment::PhaseCompletion
    }

    /// The same, but with nothing to commit, push or propose.
    #[must_use]
    pub fn without_commits(&self) -> Self {
        let mut config = self.clone();
        config.automation.auto_commit = false;
        config.commit_strategy = CommitStrategy::default();
        config
    }
}

/// How far the watchdog goes by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Automation {
    /// Send a resting session on. When off, notify instead.
    pub auto_progress: bool,
    /// Have each finished phase committed.
    pub auto_commit: bool,
    /// Pause after this much work. Waiting out a limit or for a person does not count.
    #[serde(with = "duration")]
    #[schemars(with = "Spelled")]
    pub max_run_duration: Duration,
    /// A session with no sign of life for this long has stalled.
    #[serde(with = "duration")]
    #[schemars(with = "Spelled")]
    pub stall_threshold: Duration,
    /// Pause after this many turns that change no file and finish no todo.
    #[schemars(range(min = 1))]
    pub max_turns_without_progress: u32,
    /// How many conversations a phase that gets nowhere is given before a person is called. By
    /// default, 2 for a queued task and 1 for a run.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10))]
    pub attempts: Option<u32>,
    /// How long a resting session's background tasks are waited for. By default, three times
    /// `stallThreshold`.
    #[serde(with = "duration::optional", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Spelled>")]
    pub background_wait: Option<Duration>,
    /// Decline a permission prompt or a multiple-choice question that nobody answers for this long.
    #[serde(with = "duration::optional", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Spelled>")]
    pub deny_after: Option<Duration>,
}

impl Default for Automation {
    fn default() -> Self {
        Self {
            auto_progress: true,
            auto_commit: false,
            max_run_duration: Duration::from_hours(8),
            stall_threshold: Duration::from_mins(10),
            max_turns_without_progress: 3,
            attempts: None,
            background_wait: None,
            deny_after: None,
        }
    }
}

impl Automation {
    pub fn background_wait(&self) -> Duration {
        self.background_wait.unwrap_or(self.stall_threshold * 3)
    }
}

/// What always goes to a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HumanInLoop {
    /// Kinds of change that the judge must not wave through, in free words.
    pub requires_approval_for: Vec<String>,
    /// Kinds of failure that call a person, such as merge-conflicts, or regular expressions.
    pub requires_human_after: Vec<String>,
}

/// One step of the work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name"]))]
pub struct PhaseConfig {
    /// The phase's name, unique in the project.
    pub name: String,
    /// What the phase is for.
    pub description: Option<String>,
    /// The prompt that opens the phase. It is not a shell command.
    pub entry_command: Option<String>,
    /// What must be true at the end, in prose.
    pub exit_criteria: Vec<String>,
    /// A shell command that must pass as well as the project's `verify`.
    pub verify: Option<String>,
    /// The heading in `todoFile` whose checkboxes belong to this phase.
    pub todo_section: Option<String>,
    /// Overrides `automation.autoProgress`.
    pub auto_progress: Option<bool>,
    /// Wait for `approve` before the phase ends.
    pub requires_manual_approval: bool,
    /// Start the phase in a new conversation.
    pub fresh_context: bool,
    /// Shown in reports; it limits nothing.
    #[serde(with = "duration::optional")]
    #[schemars(with = "Option<Spelled>")]
    pub estimated_duration: Option<Duration>,
}

/// When a commit or a pull request is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    PhaseCompletion,
    Manual,
}

/// What happens in git when a phase is done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CommitStrategy {
    /// When to commit. `manual` switches `automation.autoCommit` off.
    pub frequency: Moment,
    /// When to open a pull request.
    pub pr_creation: Moment,
    /// Open every pull request against the trunk, and not against the phase before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pr_into_trunk: bool,
    /// The name of each phase's branch, with {phase-name} and {timestamp}.
    pub branch_naming: Option<String>,
    /// The commit message, with {phase-name} and {summary}. Unset: the session writes its own.
    pub commit_message_template: Option<String>,
    /// Push each phase's branch, even without a pull request.
    pub auto_push: bool,
    /// Merge a pull request once its verified head is green.
    pub auto_merge: bool,
}

impl Default for CommitStrategy {
    fn default() -> Self {
        Self {
            frequency: Moment::PhaseCompletion,
            pr_creation: Moment::Manual,
            pr_into_trunk: false,
            branch_naming: None,
            commit_message_template: None,
            auto_push: false,
            auto_merge: false,
        }
    }
}

/// Spending, in US dollars. Past a limit on the judge, rules decide and the work goes on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CostThresholds {
    /// Notify once the judge has cost this much in a day.
    pub daily_warning: Option<f64>,
    /// The most that the judge may cost in a day.
    pub daily_limit: Option<f64>,
    /// The most that the judge may cost in a week.
    pub weekly_limit: Option<f64>,
    /// The most that the judge may cost in a month.
    pub monthly_limit: Option<f64>,
    /// Pause once the session and its reviewer have cost this much.
    pub session_limit: Option<f64>,
}

/// Which events reach the person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Notifications {
    /// Notify of errors.
    pub on_error: bool,
    /// Notify when a phase is done.
    pub on_phase_complete: bool,
    /// Notify when all the work is done.
    pub on_project_complete: bool,
    /// Notify when a person is needed.
    pub on_human_needed: bool,
    /// Notify when spending passes a threshold.
    pub on_cost_threshold: bool,
    /// Send a summary every day at `summaryTime`.
    pub daily_summary: bool,
    /// A local time of day.
    #[serde(serialize_with = "hours_and_minutes")]
    #[schemars(with = "String", extend("format" = "time-of-day"))]
    pub summary_time: NaiveTime,
}

impl Default for Notifications {
    fn default() -> Self {
        Self {
            on_error: true,
            on_phase_complete: true,
            on_project_complete: true,
            on_human_needed: true,
            on_cost_threshold: true,
            daily_summary: false,
            summary_time: NaiveTime::MIN + Duration::from_hours(17),
        }
    }
}

fn hours_and_minutes<S: serde::Serializer>(time: &NaiveTime, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&time.format("%H:%M"))
}

/// How a session is brought back after an error, a limit or a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Recovery {
    /// Restart a session that crashed, with its conversation.
    pub auto_restart: bool,
    /// Pause after this many restarts without progress.
    pub max_restart_attempts: u32,
    /// The wait before a restart.
    #[serde(with = "duration")]
    #[schemars(with = "Spelled")]
    pub restart_delay: Duration,
    /// The first wait after an API error. It doubles, up to ten minutes.
    #[serde(with = "duration")]
    #[schemars(with = "Spelled")]
    pub retry_delay: Duration,
    /// The extra wait after a usage limit resets.
    #[serde(with = "duration")]
    #[schemars(with = "Spelled")]
    pub limit_grace: Duration,
    /// Notify after a restart.
    pub notify_on_recovery: bool,
}

impl Default for Recovery {
    fn default() -> Self {
        Self {
            auto_restart: true,
            max_restart_attempts: 3,
            restart_delay: Duration::from_secs(5),
            retry_delay: Duration::from_secs(5),
            limit_grace: Duration::from_secs(30),
            notify_on_recovery: false,
        }
    }
}

/// Where pull requests go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GitHub {
    /// The API's address, where it does not follow from `repoUrl`.
    #[schemars(url)]
    pub api_url: Option<String>,
    /// How long to wait for a pull request's checks, and again for a merge queue.
    #[serde(with = "duration")]
    #[schemars(with = "Spelled")]
    pub ci_timeout: Duration,
}

impl Default for GitHub {
    fn default() -> Self {
        Self {
            api_url: None,
            ci_timeout: Duration::from_hours(1),
        }
    }
}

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
    /// A shell command that makes a new worktree ready, or `none`. Unset: the lockfile chooses.
    pub setup: Option<String>,
}
