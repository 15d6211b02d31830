//! `config check` and `config schema`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::Value;

use super::configs;
use crate::config::{self, AnyConfig};
use crate::model::config::{GlobalConfig, ProjectConfig};

/// Whoever has one of these can post to the person's channels.
const SECRETS: [&str; 5] = [
    "/notifications/ntfy/topic",
    "/notifications/ntfy/token",
    "/notifications/slack/url",
    "/notifications/discord/url",
    "/health/pingUrl",
];

/// Check a config file, or print the schema of one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog config check")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Validate a project or global config, and print it with every default filled in
    #[command(after_help = "Example:\n  claude-watchdog config check shop.json --json")]
    Check {
        /// The file [default: .claude-automation/project-config.json]
        file: Option<PathBuf>,
        /// Print plain JSON, with no heading and no secret hidden
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema of a project config, for an editor to complete and check against
    #[command(after_help = "Example:\n  claude-watchdog config schema > schema.json")]
    Schema {
        /// Describe watchdog-config.json instead
        #[arg(long)]
        global: bool,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let output = match args.command {
        Command::Check { file, json } => {
            let file = file.unwrap_or_else(|| config::project_file(Path::new("")));
            check(&file, json)?
        }
        Command::Schema { global: true } => format!("{:#}", config::schema::<GlobalConfig>()),
        Command::Schema { global: false } => format!("{:#}", config::schema::<ProjectConfig>()),
    };
    writeln!(io::stdout(), "{output}")?;
    Ok(ExitCode::SUCCESS)
}

fn check(file: &Path, json: bool) -> anyhow::Result<String> {
    let (kind, mut settings) = match configs::loaded(config::inspect(file))? {
        AnyConfig::Project(config) => ("project", serde_json::to_value(config)?),
        AnyConfig::Global(config) => ("global", serde_json::to_value(config)?),
    };
    if json {
        return Ok(format!("{settings:#}"));
    }
    hide_secrets(&mut settings);
    let file = crate::model::text::inert(&file.to_string_lossy());
    Ok(format!(
        "// {file} is a valid {kind} config. With the defaults, it reads:\n{settings:#}"
    ))
}

fn hide_secrets(settings: &mut Value) {
    for pointer in SECRETS {
        if let Some(Value::String(secret)) = settings.pointer_mut(pointer) {
            *secret = "(hidden)".into();
        }
    }
}
