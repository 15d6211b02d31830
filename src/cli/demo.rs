//! `demo`

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;

use crate::demo;

/// Slow enough to follow by eye.
const READING_PACE: Duration = Duration::from_millis(350);

/// Watch the supervisor see a scripted agent through a bad night; needs only git
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog demo --keep")]
pub struct Args {
    /// Keep the temporary folder, to explore its log with the other commands
    #[arg(long)]
    keep: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let folder = tempfile::Builder::new()
        .prefix("watchdog-demo-")
        .disable_cleanup(args.keep)
        .tempdir()
        .context("cannot make a temporary folder; point TMPDIR at one that you can write to")?;
    let pace = if io::stdout().is_terminal() {
        READING_PACE
    } else {
        Duration::ZERO
    };
    let mut out = anstream::stdout();
    let home = actix::System::new().block_on(demo::play(folder.path(), pace, &mut out))?;
    if args.keep {
        let home = shell_words::quote(&home.path().to_string_lossy()).into_owned();
        writeln!(
            out,
            "\nThe night's log is kept. Try `why cafe`, `report` or:\n"
        )?;
        writeln!(out, "  WATCHDOG_HOME={home} claude-watchdog events dump")?;
    }
    Ok(ExitCode::SUCCESS)
}
