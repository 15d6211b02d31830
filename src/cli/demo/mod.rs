//! `demo`: a task, a night and its morning in a few seconds, with the real supervisor and a scripted agent.
//!
//! The demo is a client like any other. It gives the commands that it shows, and reads the log.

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
use crate::platform::{self, Home, keeper, process};
use crate::supervisor::ipc;
use crate::views::Tone;

/// Slow enough to follow by eye.
const READING_PACE: Duration = Duration::from_millis(200);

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
            "\nThe log is kept. Try `why {TASK}`, `report --queue` or:\n"
        )?;
        writeln!(out, "  WATCHDOG_HOME={home} claude-watchdog events dump")?;
    }
    Ok(ExitCode::SUCCESS)
}

const LOOK_INTERVAL: Duration = Duration::from_millis(40);
/// Far more than it needs, even on a busy machine.
const LONGEST_RUN: Duration = Duration::from_secs(90);
const STOP_GRACE: Duration = Duration::from_secs(5);

/// The project of the first part.
const TASK: &str = "discount";
/// The person's file that no commit holds.
const IDEAS: &str = "ideas.txt";

const PROLOGUE: &str = "\
The agent is scripted. The supervisor, the commands, the tests and the commits
are real. Nothing leaves a temporary folder.";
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
    // The process that keeps the tasks' variables would otherwise outlast the demo by some seconds.
    keeper::end_all(&sandbox.home);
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
    let mut presenter = Presenter { sandbox, pace, out };
    show_task(&mut presenter).await?;
    show_night(&mut presenter).await?;
    presenter
        .say("\nNow with the real Claude Code, in a repository of yours:\n")
        .await?;
    Ok(presenter
        .say(&format!("  {BOLD}{NEXT_STEP}{BOLD:#}"))
        .await?)
}

async fn show_task(presenter: &mut Presenter<'_, impl Write>) -> anyhow::Result<()> {
    let sandbox = presenter.sandbox;
    fs::write(sandbox.repo.join(IDEAS), "Try a puffin-shaped cake.\n")?;
    presenter
        .heading(&format!(
            "A task. One test fails, and you have not committed {IDEAS}"
        ))
        .await?;
    presenter
        .narrate(&["run", "Give students 10% off", "--name", TASK, "--headless"])
        .await?;

    let world = journal::read_world(&sandbox.home)?;
    let proof = world.projects.get(TASK).and_then(|state| state.proof());
    presenter
        .say(&story::verdict(
            TASK,
            &proof.context("the demo's task has no verdict")?,
        ))
        .await?;
    presenter
        .watchdog(&["restore", TASK, "start", IDEAS])
        .await?;
    presenter
        .git(&["commit", "-qam", "Give students 10% off"])
        .await
}

async fn show_night(presenter: &mut Presenter<'_, impl Write>) -> anyhow::Result<()> {
    presenter
        .heading("A night. Each task works in a worktree, and lands on one branch once proved")
        .await?;
    presenter
        .watchdog(&["queue", "add", "--file", "tonight.md"])
        .await?;
    presenter.watchdog(&["queue", "wait"]).await?;

    presenter
        .heading("The morning. You think better of one, and take the rest")
        .await?;
    presenter
        .watchdog(&["queue", "drop", "add-eel-pie"])
        .await?;
    presenter.watchdog(&["queue", "merge"]).await?;
    presenter.git(&["log", "--oneline"]).await
}

/// Gives commands in the sandbox, and shows each with what came of it.
struct Presenter<'a, W> {
    sandbox: &'a Sandbox,
    pace: Duration,
    out: &'a mut W,
}

impl<W: Write> Presenter<'_, W> {
    async fn say(&mut self, lines: &str) -> io::Result<()> {
        writeln!(self.out, "{lines}")?;
        sleep(self.pace).await;
        Ok(())
    }

    async fn heading(&mut self, words: &str) -> io::Result<()> {
        self.say(&format!("\n{BOLD}{words}{BOLD:#}")).await
    }

    async fn prompt(&mut self, program: &str, args: &[&str]) -> io::Result<()> {
        let line = format!("$ {program} {}", shell_words::join(args));
        self.say(&format!("\n  {}", Tone::Quiet.paint(line))).await
    }

    async fn quote(&mut self, printed: &str) -> anyhow::Result<()> {
        for line in printed.lines().filter(|line| !line.is_empty()) {
            self.say(&format!("  {line}")).await?;
        }
        Ok(())
    }

    async fn watchdog(&mut self, args: &[&str]) -> anyhow::Result<()> {
        self.prompt("claude-watchdog", args).await?;
        self.quote(&self.sandbox.watchdog(args).await?).await
    }

    async fn git(&mut self, args: &[&str]) -> anyhow::Result<()> {
        self.prompt("git", args).await?;
        self.quote(&self.sandbox.git(args)?).await
    }

    /// Shows the log as a dialogue, in place of what the command prints.
    async fn narrate(&mut self, args: &[&str]) -> anyhow::Result<()> {
        self.prompt("claude-watchdog", args).await?;
        let mut narrator = Narrator::new(Utc::now());
        let mut run = self.sandbox.start(args)?;
        loop {
            // Asked first, so that the last reading misses nothing.
            let ended = run.0.try_wait()?;
            for record in journal::records(&self.sandbox.home, narrator.told)? {
                if let Some(lines) = narrator.tell(&record?) {
                    self.say(&lines).await?;
                }
            }
            match ended {
                Some(status) if status.success() => return Ok(()),
                Some(_) => return failure(self.sandbox, "its run did not complete"),
                None => sleep(LOOK_INTERVAL).await,
            }
        }
    }
}

fn failure(sandbox: &Sandbox, what: &str) -> anyhow::Result<()> {
    let console = fs::read_to_string(sandbox.transcript())?;
    bail!("the demo failed: {what}\n{}", inert(console.trim_end()))
}
