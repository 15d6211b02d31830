//! `demo`: a bad night in a few seconds, with the real supervisor and a scripted agent.
//!
//! The demo is a client like any other. It runs `register`, `start` and `run`, and reads the log.

mod sandbox;
mod story;

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use chrono::Utc;
use tokio::time::{sleep, timeout};

use self::sandbox::{DemoChild, Sandbox};
use self::story::{BOLD, Narrator};
use crate::journal;
use crate::model::text::inert;
use crate::platform::{self, Home, process};
use crate::supervisor::ipc;
use crate::views::Tone;

/// Slow enough to follow by eye.
const READING_PACE: Duration = Duration::from_millis(350);

/// See a test prove a feature, then a morning's drop and merge. It needs only git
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
    let home = actix::System::new().block_on(play(folder.path(), pace, &mut out))?;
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

const LOOK_INTERVAL: Duration = Duration::from_millis(40);
/// Far more than it needs, even on a busy machine.
const LONGEST_RUN: Duration = Duration::from_secs(90);
const STOP_GRACE: Duration = Duration::from_secs(5);

const IDEAS: &str = "ideas.txt";

const PROLOGUE: &str = "\
The agent is scripted, and is about to have a bad night. The supervisor, its
log, the checks and the commits are real. Nothing leaves a temporary folder.";
const NEXT_STEP: &str =
    r#"claude-watchdog run "make the tests pass" --verify "cargo test" -- --permission-mode auto"#;

/// Plays the demo in the empty folder `root`, resting for `pace` after each line.
/// Returns the home that holds its log.
async fn play(root: &Path, pace: Duration, out: &mut impl Write) -> anyhow::Result<Home> {
    let interrupted = platform::shutdown_signal()?;
    writeln!(out, "{BOLD}claude-watchdog demo{BOLD:#}\n{PROLOGUE}")?;
    let sandbox = Sandbox::set(root)?;
    let mut supervisor = sandbox.start(&["start", "--no-restart"])?;
    let performance = timeout(LONGEST_RUN, perform(&sandbox, &mut supervisor, pace, out));
    let outcome = tokio::select! {
        biased;
        () = interrupted => Err(anyhow::anyhow!("the demo was interrupted")),
        outcome = performance => outcome.context("the demo took too long").flatten(),
    };
    if let Some(supervisor) = ipc::supervisor(&sandbox.home) {
        process::end(supervisor, STOP_GRACE).await?;
    }
    outcome?;
    Ok(sandbox.home)
}

async fn perform(
    sandbox: &Sandbox,
    supervisor: &mut DemoChild,
    pace: Duration,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    // `run` would otherwise start a supervisor of its own, out of our reach.
    while ipc::Client::connect(&sandbox.home).is_err() {
        if supervisor.0.try_wait()?.is_some() {
            return failure(sandbox, "its supervisor did not start");
        }
        sleep(LOOK_INTERVAL).await;
    }
    let mut narrator = Narrator::new(Utc::now());
    tell_run(sandbox, &["run", "--headless"], &mut narrator, pace, out).await?;
    show_morning(sandbox, out)?;

    writeln!(
        out,
        "\n{BOLD}Another night: Tidy up. You have not committed {IDEAS}{BOLD:#}"
    )?;
    let other = sandbox.with_uncommitted_work(IDEAS, "Try a puffin-shaped cake.\n")?;
    tell_run(
        &other,
        &["run", "Tidy up", "--headless", "--name", "tidy"],
        &mut narrator,
        pace,
        out,
    )
    .await?;
    let restore = ["restore", "tidy", "start", IDEAS];
    show_command(
        &format!("claude-watchdog {}", restore.join(" ")),
        &other.watchdog(&restore)?,
        out,
    )?;
    show_command(
        &format!("cat {IDEAS}"),
        &fs::read_to_string(other.repo.join(IDEAS))?,
        out,
    )?;
    writeln!(
        out,
        "\nNow with the real Claude Code, in a repository of yours:\n"
    )?;
    Ok(writeln!(out, "  {BOLD}{NEXT_STEP}{BOLD:#}")?)
}

async fn tell_run(
    sandbox: &Sandbox,
    args: &[&str],
    narrator: &mut Narrator,
    pace: Duration,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let mut run = sandbox.start(args)?;
    loop {
        // Asked first, so that the last reading misses nothing.
        let ended = run.0.try_wait()?;
        for record in journal::records(&sandbox.home, narrator.told)? {
            let record = record?;
            if let Some(lines) = narrator.tell(&record) {
                writeln!(out, "{lines}")?;
                sleep(pace).await;
            }
        }
        match ended {
            Some(status) if status.success() => return Ok(()),
            Some(_) => return failure(sandbox, "its run did not complete"),
            None => sleep(LOOK_INTERVAL).await,
        }
    }
}

fn failure(sandbox: &Sandbox, what: &str) -> anyhow::Result<()> {
    let console = fs::read_to_string(sandbox.transcript())?;
    bail!("the demo failed: {what}\n{}", inert(console.trim_end()))
}

fn show_morning(sandbox: &Sandbox, out: &mut impl Write) -> anyhow::Result<()> {
    let verdict = Tone::Good.paint("Done and verified");
    writeln!(
        out,
        "\n{BOLD}{verdict}, and nobody was woken. In the morning:{BOLD:#}"
    )?;
    Ok(show_command(
        "git log --oneline",
        &sandbox.git(&["log", "--oneline"])?,
        out,
    )?)
}

fn show_command(line: &str, output: &str, out: &mut impl Write) -> std::io::Result<()> {
    writeln!(out, "\n  {}", Tone::Quiet.paint(format!("$ {line}")))?;
    output
        .lines()
        .try_for_each(|line| writeln!(out, "  {line}"))
}
