//! `init`

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, bail};

use super::output;
use crate::agents;
use crate::config::{self, starter};
use crate::model::{Refusal, check_name, command_line, project_stem};
use crate::workspace::SetUp;

/// Find this project's tests, and write a starter config
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog init --verify 'make test'")]
pub struct Args {
    /// The project's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// The command that proves the work [default: proposed from the files here]
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let repository = env::current_dir().context("cannot tell which folder this is")?;
    let file = config::project_file(Path::new(""));
    let shown = file.display();
    if file.exists() {
        bail!(
            Refusal::usage(format!("{shown} exists already"))
                .hint("edit it, or delete it to start again")
        );
    }
    let name = args.name.unwrap_or_else(|| folder_name(&repository));
    check_name(&name).map_err(Refusal::usage)?;
    let installers = SetUp::propose(&repository, None).ok();
    let runner = |language: &str| installers.as_ref()?.runner(language);
    let verify = args
        .verify
        .or_else(|| starter::propose_verify(&repository, runner));
    // The check may name a runner or a subfolder, which the set-up must then install.
    let set_up = match SetUp::propose(&repository, verify.as_deref()) {
        Ok(set_up) => set_up.command(),
        Err(refusal) => output::warn(refusal.to_string()).map(|()| None)?,
    };
    // A global config that cannot be read is reported by the commands that need it.
    let global = config::load_global(&crate::platform::Home::from_env()?).ok();
    let agent = global.and_then(|global| global.value.agent.name);
    let flags = agents::of(agent.unwrap_or_default()).unattended_flags();
    let text = starter::config(
        &repository,
        &name,
        verify.as_deref(),
        set_up.as_deref(),
        flags,
    );
    config::create_project_folder(&repository)
        .and_then(|_| fs::write(&file, text))
        .with_context(|| format!("cannot write {shown}"))?;

    let mut out = io::stdout().lock();
    writeln!(out, "Wrote {shown}")?;
    match verify {
        Some(verify) => writeln!(out, "Work counts as done once this passes: {verify}")?,
        None => writeln!(
            out,
            "No tests were found: set \"verify\" to a check of yours."
        )?,
    }
    if let Some(command) = set_up {
        writeln!(out, "A task's worktree is set up with: {command}")?;
    }
    writeln!(out, "The agent is started with: {}", flags.join(" "))?;
    writeln!(
        out,
        "\nGive it a task:      claude-watchdog run \"make the tests pass\"\n\
         Or a night of them:  claude-watchdog queue add --file tonight.md --ask\n\
         Or add phases, then: {} --config {shown}",
        command_line("register", &name, None)
    )?;
    Ok(ExitCode::SUCCESS)
}

fn folder_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(char::is_whitespace, "-");
    check_name(&name).map_or_else(|_| project_stem(folder), |()| name)
}
