//! `completions`

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

/// Print a script that completes these commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(claude-watchdog completions bash)")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator offers hidden commands too, so it is shown only the others.
    let all = Cli::command();
    let visible = all.get_subcommands().filter(|each| !each.is_hide_set());
    let mut command = clap::Command::new(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(visible.cloned());
    // It also panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, all.get_name(), &mut script);
    // In bash it spells the hyphen in our name in two ways, and then completes no flag.
    let script = String::from_utf8(script)?.replace("claude__subcmd__watchdog", "claude__watchdog");
    io::stdout().write_all(script.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
