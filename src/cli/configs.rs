//! How a command reads the person's settings, and `config`, which shows how they are read.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::Value;

use crate::config::{self, AnyConfig, Loaded};
use crate::model::Refusal;
use crate::model::config::{GlobalConfig, ProjectConfig};
use crate::platform::Home;
use crate::workspace;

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
pub struct ConfigArgs {
    #[command(subcommand)]
    command: ConfigCommand,
}

#[derive(clap::Subcommand)]
enum ConfigCommand {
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

pub fn config(args: ConfigArgs) -> anyhow::Result<ExitCode> {
    let output = match args.command {
        ConfigCommand::Check { file, json } => {
            let file = file.unwrap_or_else(|| config::project_file(Path::new("")));
            check(&file, json)?
        }
        ConfigCommand::Schema { global: true } => format!("{:#}", config::schema::<GlobalConfig>()),
        ConfigCommand::Schema { global: false } => {
            format!("{:#}", config::schema::<ProjectConfig>())
        }
    };
    super::output::print(&[output])?;
    Ok(ExitCode::SUCCESS)
}

fn check(file: &Path, json: bool) -> anyhow::Result<String> {
    let (kind, mut settings) = match loaded(config::inspect(file))? {
        AnyConfig::Project(config) => {
            let mut settings = serde_json::to_value(&config)?;
            // The stored form leaves these out while they have their defaults.
            settings["agent"] = serde_json::to_value(&config.agent)?;
            settings["confinement"] = serde_json::to_value(&config.confinement)?;
            ("project", settings)
        }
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

/// A config, with its warnings printed and its errors made usage errors.
pub fn loaded<T>(result: Result<Loaded<T>, config::Problem>) -> anyhow::Result<T> {
    let Loaded { value, warnings } = result.map_err(Refusal::usage)?;
    warn(&warnings)?;
    Ok(value)
}

pub fn warn(warnings: &[config::Problem]) -> io::Result<()> {
    warnings
        .iter()
        .try_for_each(|warning| writeln!(io::stderr(), "warning: {warning}"))
}

pub fn global_config(home: &Home) -> anyhow::Result<GlobalConfig> {
    loaded(config::load_global(home))
}

/// A glob that matches no file is probably misspelt, and would protect nothing.
pub fn warn_of_unmatched_globs(folder: &Path, config: &ProjectConfig) -> io::Result<()> {
    for glob in workspace::unmatched_globs(folder, &config.protected_paths).unwrap_or_default() {
        writeln!(
            io::stderr(),
            "warning: the protected path {glob:?} matches no file; check its spelling"
        )?;
    }
    Ok(())
}
