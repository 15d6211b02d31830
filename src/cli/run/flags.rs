//! The flags that `run` and `queue add` share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::model::config::{AuditMode, duration};
use crate::model::{AgentKind, Pinned};

// The flags that describe work. A doc comment here would become help text.
#[derive(Clone, clap::Args)]
pub struct WorkFlags {
    /// What to do. With no task and no plan, `run` begins or continues this folder's registered project
    pub task: Option<String>,
    /// A shell command that exits 0 once the work is done
    #[arg(long, value_name = "CMD")]
    pub verify: Option<String>,
    /// A plan to work through: Markdown, a prd.json or Taskmaster's tasks.json. `plan check` shows how it is read
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// The project's name; by default, the folder's and a number
    #[arg(long, value_name = "NAME")]
    pub name: Option<String>,
    /// Pause after this much work, such as 90m [default: 8h]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    pub max_duration: Option<Duration>,
    /// Pause once the session and its reviewer have cost this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub budget: Option<f64>,
    /// Decline a permission prompt or a question that nobody answers for this long, such as 10m
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    pub deny_after: Option<Duration>,
    /// Whether the work is audited, which earns its verdict. With `strict`, any changed test needs a person [default: on]
    #[arg(long, value_name = "MODE", value_parser = audit_mode())]
    pub audit: Option<AuditMode>,
    /// Files that the session must leave unchanged. It may be given several times
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// Have a second model read the task and the diff before the work is called done
    #[arg(long)]
    pub review: bool,
    /// Have each finished phase committed
    #[arg(long)]
    pub commit: bool,
    /// Commit and push each phase, open its pull request, and wait for its CI
    #[arg(long)]
    pub pr: bool,
    /// Work in a new git worktree, beside whatever happens in this checkout
    #[arg(long)]
    pub worktree: bool,
    /// The coding agent [default: claude]
    #[arg(long, value_name = "AGENT", value_parser = agent())]
    pub agent: Option<AgentKind>,
    /// The agent that takes over when a usage limit will last over half an hour
    #[arg(long, value_name = "AGENT", value_parser = agent())]
    pub fallback: Option<AgentKind>,
    /// Show progress here instead of the agent, and exit 0 when done or 3 when a person is needed
    #[arg(long)]
    pub headless: bool,
    /// Passed on to the agent, in place of the config's agent.args
    #[arg(last = true, value_name = "AGENT_FLAGS")]
    pub flags: Vec<String>,
    /// The project's config, if it has come from another machine.
    #[arg(skip)]
    pub sent_config: Option<Pinned>,
}

fn audit_mode() -> impl TypedValueParser<Value = AuditMode> {
    PossibleValuesParser::new(AuditMode::VARIANTS).try_map(|word| word.parse::<AuditMode>())
}

fn agent() -> impl TypedValueParser<Value = AgentKind> {
    PossibleValuesParser::new(AgentKind::VARIANTS).try_map(|word| word.parse::<AgentKind>())
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount
        .filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
        .ok_or("expected an amount above zero, such as 5 or 2.50")
}
