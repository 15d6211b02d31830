//! `status --watch`: runs the dashboard in this terminal, and does what its keys ask for.

use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{env, io, process, thread};

use chrono::Utc;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::execute;

use super::{answer, projects, server, status, supervisor};
use crate::journal;
use crate::model::Command;
use crate::platform::{ChildJob, Home};
use crate::views::{Dashboard, Intent, logs};

const FRAME: Duration = Duration::from_millis(250);
/// Even a quiet log is asked this often, since a supervisor that dies records nothing.
const REFRESH: Duration = Duration::from_secs(3);

/// The checks of a merge have their own limits.
const LONGEST_COMMAND: Duration = Duration::from_hours(24);
const LARGEST_DIFF: u64 = 64 << 20;

type IntentResult = Result<String, String>;

pub fn run(home: &Home) -> anyhow::Result<()> {
    let head = journal::head(home)?.unwrap_or(0);
    let world = journal::read_world(home)?;
    let states: Vec<_> = world.projects.values().map(AsRef::as_ref).collect();
    let mut dashboard = Dashboard::new(logs::histories(home, &states, head)?);
    while let Some(name) = watch(home, &mut dashboard)? {
        dashboard.tell(attach(&name)?);
    }
    Ok(())
}

/// Holds the terminal until the person quits, or names a project to attach.
fn watch(home: &Home, dashboard: &mut Dashboard) -> anyhow::Result<Option<String>> {
    let mut screen = RawTerminal::open()?;
    let (report, outcomes) = mpsc::channel();
    let mut refreshed: Option<(Instant, Option<u64>)> = None;
    loop {
        let head = journal::head(home)?;
        if refreshed.is_none_or(|(at, seen)| seen != head || at.elapsed() >= REFRESH) {
            logs::catch_up(home, &mut dashboard.histories, head.unwrap_or(0))?;
            dashboard.show(status::overview(home)?.recent(Utc::now()));
            refreshed = Some((Instant::now(), head));
        }
        outcomes
            .try_iter()
            .for_each(|outcome| dashboard.tell(outcome));
        screen.0.draw(|frame| dashboard.draw(frame, Utc::now()))?;
        match next_intent(dashboard)? {
            Some(Intent::Quit) => return Ok(None),
            Some(Intent::Attach(name)) => return Ok(Some(name)),
            Some(Intent::Command(name, command)) => {
                perform(home.clone(), name, *command, report.clone())
            }
            Some(Intent::Diff(name)) => {
                match own_command(&["diff", "--for-screen", "--", &name], home.path()) {
                    Ok(diff) => dashboard.show_diff(name, &diff),
                    Err(error) => dashboard.tell(Err(error)),
                }
            }
            Some(Intent::Queue(words, repository)) => {
                dashboard.tell(Ok(format!("queue {} is under way.", words[0])));
                let report = report.clone();
                thread::spawn(move || {
                    let words = Vec::from_iter(
                        ["queue"]
                            .into_iter()
                            .chain(words.iter().map(String::as_str)),
                    );
                    let _ = report.send(own_command(&words, &repository));
                });
            }
            None => {}
        }
    }
}

/// Gives what it printed, or else its last line on stderr, which follows any progress.
fn own_command(words: &[&str], folder: &Path) -> IntentResult {
    let mut command = process::Command::new(env::current_exe().map_err(|error| error.to_string())?);
    command.env_remove(server::VARIABLE);
    command.args(words).current_dir(folder);
    let job = ChildJob::new(command, LONGEST_COMMAND).printing_at_most(LARGEST_DIFF);
    let output = job.run_blocking().map_err(|error| error.to_string())?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim_end().into());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(said.lines().last().unwrap_or_default().into())
}

fn next_intent(dashboard: &mut Dashboard) -> io::Result<Option<Intent>> {
    if event::poll(FRAME)? {
        match event::read()? {
            Event::Key(key) if key.is_press() => return Ok(dashboard.press(key)),
            Event::Paste(text) => dashboard.paste(&text),
            _ => {}
        }
    }
    Ok(None)
}

/// On a thread of its own, since an answer is done only once the session shows it.
fn perform(home: Home, name: String, command: Command, report: Sender<IntentResult>) {
    thread::spawn(move || {
        let outcome = obey(&home, &name, command).map(|done| format!("{name}: {done}"));
        let _ = report.send(outcome.map_err(|error| format!("{error:#}")));
    });
}

fn obey(home: &Home, name: &str, command: Command) -> anyhow::Result<String> {
    match command {
        Command::Pause => supervisor::order(home, name, command).map(|()| "Paused.".into()),
        Command::Resume => supervisor::order(home, name, command).map(|()| "Resumed.".into()),
        word => answer::give(
            home,
            projects::find(&projects::world(home)?, Some(name.into()))?,
            word,
        ),
    }
}

/// `attach` replaces its own process, so it runs as a child that we outlive.
fn attach(name: &str) -> io::Result<IntentResult> {
    // A file, since whatever the session leaves running would hold a pipe open.
    let errors = tempfile::NamedTempFile::new()?;
    let mut attach = process::Command::new(env::current_exe()?);
    attach.env_remove(server::VARIABLE);
    attach.args(["attach", "--", name]).stderr(errors.reopen()?);
    Ok(if attach.status()?.success() {
        Ok(format!("Back from {name}."))
    } else {
        Err(io::read_to_string(errors)?)
    })
}

/// Gives the terminal back as it was, however we leave.
struct RawTerminal(DefaultTerminal);

impl RawTerminal {
    fn open() -> io::Result<Self> {
        let screen = Self(ratatui::try_init()?);
        // An old Windows console has no such mode, and does without.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        Ok(screen)
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        ratatui::restore();
    }
}
