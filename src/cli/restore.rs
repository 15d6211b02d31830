//! `restore`

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use bstr::ByteSlice;

use super::checkpoints::{NamedStore, explain};
use super::{output, projects, supervisor};
use crate::model::checkpoints::MOST_PATHS;
use crate::model::text::{count, one_line, quoted_list};
use crate::model::{Command, LeadKind, Refusal, State, World, command_line};
use crate::platform::Home;
use crate::supervisor::ipc::Client;
use crate::supervisor::ipc::protocol::{SocketReply, SocketRequest};
use crate::workspace;
use crate::workspace::checkpoints::{
    ChangeKind, Checkpoint, Error, LeftAlone, Paths, Point, Restoration, Scope, Store,
};

const CHECKPOINT_PATIENCE: Duration = Duration::from_secs(30);
const USAGE: &str = "claude-watchdog restore [OPTIONS] [NAME] <POINT> [PATH]...";
const EXAMPLES: &str = "Example:
  claude-watchdog restore shop best
  claude-watchdog restore shop start notes.txt
  claude-watchdog restore shop start --lost
  claude-watchdog restore shop 12 --branch rescue";

/// Put a checkpoint's files back. It takes a checkpoint first, so it can be undone
#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub struct Args {
    /// The project, unless this is its folder; a checkpoint's number, start or best; and the files
    /// or folders to restore, if not all
    #[arg(required = true, value_name = "NAME POINT PATH")]
    words: Vec<OsString>,
    /// Bring back only the files, branches, tags and stashes of yours that were discarded
    #[arg(long, conflicts_with_all = ["branch", "to"])]
    lost: bool,
    /// Make this branch of the checkpoint instead, and touch no file
    #[arg(long, value_name = "NEW")]
    branch: Option<String>,
    /// Write the files into this new folder instead
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["branch", "dry_run"])]
    to: Option<PathBuf>,
    /// Restore your own checkout, which a session in a worktree has changed
    #[arg(long)]
    checkout: bool,
    /// Only list what would change
    #[arg(long)]
    dry_run: bool,
}

/// One use of the command.
struct Restoring<'a> {
    args: &'a Args,
    home: &'a Home,
    world: &'a World,
    project: NamedStore<'a>,
    paths: Paths,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let is_project = |name: &str| {
        world.projects.contains_key(name) || Store::latest(&home, name, args.checkout).is_some()
    };
    let (name, point, named) = read_words(&args.words, is_project);
    let project = NamedStore::find(&home, &world, name, args.checkout)?;
    let point: Point = point
        .parse()
        .map_err(|expected| Refusal::usage(format!("{expected}, found {point:?}")))?;
    if args.lost && !named.is_empty() {
        bail!(Refusal::usage("--lost chooses the files itself").hint("leave out the paths"));
    }
    let paths = Paths {
        base: dunce::canonicalize(".").unwrap_or_default(),
        named: named.iter().map(Into::into).collect(),
        scope: if args.lost {
            Scope::Losses
        } else {
            Scope::Sessions
        },
    };
    project.store.follow_move(&paths.base)?;
    let targets = project.store.targets(point, &paths).map_err(explain)?;
    let restoring = Restoring {
        args: &args,
        home: &home,
        world: &world,
        project,
        paths,
    };
    let mut has_worked = false;
    for target in &targets {
        has_worked |= restoring.restore(target)?;
    }
    Ok(if has_worked {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The project's name, the point and the paths.
fn read_words(
    words: &[OsString],
    is_project: impl Fn(&str) -> bool,
) -> (Option<String>, String, &[OsString]) {
    let word = |place: usize| {
        words
            .get(place)
            .map(|word| word.to_string_lossy().into_owned())
    };
    let is_point = |place| word(place).is_some_and(|word| word.parse::<Point>().is_ok());
    let is_named = if word(0).is_some_and(|name| is_project(&name)) {
        is_point(1) || !is_point(0)
    } else {
        !is_point(0) && words.len() > 1
    };
    let place = usize::from(is_named);
    let paths = words.get(place + 1..).unwrap_or_default();
    (
        word(0).filter(|_| is_named),
        word(place).unwrap_or_default(),
        paths,
    )
}

impl Restoring<'_> {
    /// Returns whether it did what was asked.
    fn restore(&self, target: &Checkpoint) -> anyhow::Result<bool> {
        if let Some(name) = &self.args.branch {
            return self.branch(target, name).map(|()| true);
        }
        let done = match &self.args.to {
            Some(folder) => self
                .project
                .store
                .restore_into(target, &self.paths, folder)
                .map_err(explain)?,
            None => self.in_place(target)?,
        };
        self.report(&done, target)?;
        let is_particular = self.args.lost || !self.paths.named.is_empty();
        let falls_short = is_particular
            && done
                .left_alone
                .iter()
                .any(|(_, why)| *why == LeftAlone::NotKept);
        Ok(self.args.dry_run
            || (done.has_changed_anything() || done.completes_earlier) && !falls_short)
    }

    fn branch(&self, target: &Checkpoint, name: &str) -> anyhow::Result<()> {
        if !self.paths.named.is_empty() || self.args.dry_run {
            bail!(
                Refusal::usage("--branch takes the whole checkpoint")
                    .hint("leave out the paths and --dry-run")
            );
        }
        // A worktree may be gone, and the project's folder may have moved.
        let known = self.project.state.map(|state| &state.config.repo_path);
        let places = [Some(&target.root), known, Some(&self.paths.base)];
        let place = places
            .into_iter()
            .flatten()
            .find(|place| place.exists())
            .unwrap_or(&target.root);
        let checkout = workspace::root(place).unwrap_or_else(|| place.clone());
        let id = target.id;
        let message = format!("Checkpoint {id} of {}", self.project.name);
        self.project
            .store
            .branch(target, &checkout, name, &message)?;
        Ok(output::say(format!(
            "The branch {name} holds checkpoint {id} of {}.",
            self.project.name
        ))?)
    }

    fn in_place(&self, target: &Checkpoint) -> anyhow::Result<Restoration> {
        let NamedStore { name, state, store } = &self.project;
        if state.is_some_and(|state| state.lead_is(LeadKind::Web)) {
            bail!(
                Refusal::unfit("a web session's files are in the cloud")
                    .hint("add --branch NEW to get this state here")
            );
        }
        let settings = state
            .map(|state| state.config.checkpoints.clone())
            .unwrap_or_default();
        let restore = || store.restore(target, &self.paths, &settings, self.args.dry_run);
        if self.args.dry_run {
            return restore().map_err(explain);
        }
        require_alone(self.world, name, target)?;
        match state.filter(|_| !self.args.checkout) {
            Some(state) => while_held(self.home, state, target, restore),
            None if projects::is_called_from_a_lead(self.world) => bail!(
                Refusal::unfit("a session cannot restore a person's files")
                    .hint("run this in a terminal of your own")
            ),
            None => restore().map_err(explain),
        }
    }

    fn report(&self, done: &Restoration, target: &Checkpoint) -> io::Result<()> {
        let mut out = io::stdout().lock();
        for change in &done.changes {
            let verb = if change.kind == ChangeKind::Deleted {
                "remove "
            } else {
                "restore"
            };
            writeln!(out, "{verb} {}", one_line(&change.path.to_str_lossy()))?;
        }
        for name in &done.history {
            writeln!(out, "restore {}", one_line(name))?;
        }
        warn_of_the_rest(done)?;
        let mut amount = count(done.changes.len(), "file");
        if !done.history.is_empty() {
            amount += &format!(
                " and {} of git's history",
                count(done.history.len(), "item")
            );
        }
        if self.args.lost {
            writeln!(
                out,
                "No checkpoint holds what a tool makes again, such as .venv or node_modules. If that is gone too, make it again."
            )?;
        }
        let id = format!("{} of {}", target.id, self.project.name);
        let within = |folder: &Path| format!(" in {}", one_line(&folder.to_string_lossy()));
        if !done.has_changed_anything() {
            writeln!(out, "Nothing to restore from checkpoint {id}.")
        } else if self.args.dry_run {
            writeln!(out, "Restoring checkpoint {id} would change {amount}.")
        } else if let Some(folder) = &self.args.to {
            writeln!(
                out,
                "Restored {amount} from checkpoint {id}{}.",
                within(folder)
            )
        } else {
            let is_here = self.paths.base.starts_with(&target.root);
            writeln!(
                out,
                "Restored {amount} from checkpoint {id}{}. To undo: {}{} {}",
                if is_here {
                    String::new()
                } else {
                    within(&target.root)
                },
                command_line(
                    "restore",
                    &self.project.name,
                    self.project.state.and_then(State::host)
                ),
                if self.args.checkout {
                    " --checkout"
                } else {
                    ""
                },
                done.before
            )
        }
    }
}

fn warn_of_the_rest(done: &Restoration) -> io::Result<()> {
    for (cause, words) in [
        (
            LeftAlone::LaterWork,
            "that you have changed since (name one to restore it, or . for all)",
        ),
        (LeftAlone::NotKept, "whose content is in no checkpoint"),
    ] {
        let left = done.left_alone.iter().filter(|(_, why)| *why == cause);
        let paths = Vec::from_iter(left.map(|(path, _)| path.to_string()));
        if !paths.is_empty() {
            output::warn(format!(
                "left alone {} {words}: {}",
                count(paths.len(), "file"),
                quoted_list(&paths)
            ))?;
        }
    }
    Ok(())
}

fn require_alone(world: &World, name: &str, target: &Checkpoint) -> anyhow::Result<()> {
    let mut others = world
        .projects
        .values()
        .filter(|other| other.name != name && other.is_at_work());
    match others.find(|other| {
        workspace::share_checkout(&target.root, other.folder())
            && (other.hold().is_none() || projects::is_in_turn(other))
    }) {
        Some(other) => bail!(
            Refusal::unfit(format!("{} is at work in this checkout", other.name))
                .hint(format!("first run `{}`", other.command_line("pause")))
        ),
        None => Ok(()),
    }
}

fn while_held(
    home: &Home,
    state: &State,
    target: &Checkpoint,
    restore: impl FnOnce() -> Result<Restoration, Error>,
) -> anyhow::Result<Restoration> {
    await_turns_checkpoint(home, state);
    let order = |command| supervisor::order(home, &state.name, command);
    order(Command::BeginRestore {
        in_turn: projects::is_in_turn(state),
    })?;
    let restored = restore();
    // Some files may have been written, so the project stays on hold.
    if let Err(error @ Error::File { .. }) = &restored {
        bail!(Refusal::unavailable(error).hint("put that right, and run the same restore again"));
    }
    let done = restored.as_ref().ok();
    let changes = done.iter().flat_map(|done| &done.changes).take(MOST_PATHS);
    order(Command::EndRestore {
        checkpoint: target.id,
        paths: changes.map(|change| change.path.to_string()).collect(),
        losses: done.and_then(|done| done.losses.clone()),
    })?;
    restored.map_err(explain)
}

/// A session rests before the supervisor has seen that, as after an Esc. Until the turn has its
/// checkpoint, its files would be taken for the person's.
fn await_turns_checkpoint(home: &Home, state: &State) {
    let is_open = state.live_run().is_some_and(|run| run.turn.is_running());
    if is_open && !projects::is_in_turn(state) {
        let project = state.name.clone();
        let request = SocketRequest::Settle { project };
        // No answer comes from a supervisor that is down, or that has gone on to a long check.
        let _ = Client::connect(home)
            .and_then(|mut client| client.ask::<SocketReply>(&request, CHECKPOINT_PATIENCE));
    }
}
