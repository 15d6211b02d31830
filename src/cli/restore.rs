//! `restore`

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::bail;
use bstr::ByteSlice;

use super::checkpoints::explain;
use super::{projects, supervisor};
use crate::model::text::{count, one_line};
use crate::model::{Command, LeadKind, Refusal, State, World, command_line};
use crate::platform::Home;
use crate::workspace::checkpoints::{
    ChangeKind, Checkpoint, Error, Paths, Point, Restoration, Store,
};
use crate::{agents, workspace};

const USAGE: &str = "claude-watchdog restore [OPTIONS] [NAME] <POINT> [PATH]...";
const EXAMPLES: &str = "Example:
  claude-watchdog restore shop best
  claude-watchdog restore shop start notes.txt
  claude-watchdog restore shop 12 --branch rescue";

/// Put a checkpoint's files back. It takes a checkpoint first, so it can be undone
#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub struct Args {
    /// The project, unless this is its folder; a checkpoint's number, start or best; and the files
    /// or folders to restore, if not all
    #[arg(required = true, value_name = "NAME POINT PATH")]
    words: Vec<OsString>,
    /// Make this branch of the checkpoint instead, and touch no file
    #[arg(long, value_name = "NEW")]
    branch: Option<String>,
    /// Restore your own checkout, which a session in a worktree has changed
    #[arg(long)]
    checkout: bool,
    /// Only list what would change
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let (state, point, paths) = read_words(&world, &args.words)?;
    let store = if args.checkout {
        Store::of_checkout(&home, state)
    } else {
        Store::of(&home, state)
    };
    let ledger = store.ledger()?;
    let target = ledger.find(point).map_err(explain)?;
    if let Some(name) = &args.branch {
        if !paths.is_empty() || args.dry_run {
            bail!(
                Refusal::usage("--branch takes the whole checkpoint")
                    .hint("leave out the paths and --dry-run")
            );
        }
        store.branch(
            target,
            name,
            &format!("Checkpoint {} of {}", target.id, state.name),
        )?;
        writeln!(
            io::stdout(),
            "The branch {name} holds checkpoint {}.",
            target.id
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    if state.lead_is(LeadKind::Web) {
        bail!(
            Refusal::unfit("a web session's files are in the cloud")
                .hint("add --branch NEW to get this state here")
        );
    }
    let paths = Paths {
        base: dunce::canonicalize(".").unwrap_or_default(),
        named: paths.iter().map(Into::into).collect(),
    };
    let restore = || store.restore(target, &paths, &state.config.checkpoints, args.dry_run);
    let restoration = if args.dry_run {
        restore().map_err(explain)?
    } else if args.checkout {
        require_alone(&world, state, target)?;
        restore().map_err(explain)?
    } else {
        require_alone(&world, state, target)?;
        while_held(&home, state, target, restore)?
    };
    report(&restoration, state, target, &args)?;
    Ok(ExitCode::SUCCESS)
}

fn read_words<'a>(
    world: &'a World,
    words: &'a [OsString],
) -> anyhow::Result<(&'a State, Point, &'a [OsString])> {
    let word = |place: usize| {
        words
            .get(place)
            .map(|word| word.to_string_lossy().into_owned())
    };
    let is_point = |place| word(place).is_some_and(|word| word.parse::<Point>().is_ok());
    let is_project = word(0).is_some_and(|name| world.projects.contains_key(name.as_str()));
    let place = usize::from(if is_project {
        is_point(1) || !is_point(0)
    } else {
        !is_point(0) && words.len() > 1
    });
    let state = projects::find(world, word(0).filter(|_| place == 1))?;
    let point = word(place).unwrap_or_default();
    let point = point
        .parse()
        .map_err(|expected| Refusal::usage(format!("{expected}, found {point:?}")))?;
    Ok((state, point, &words[place + 1..]))
}

fn require_alone(world: &World, state: &State, target: &Checkpoint) -> anyhow::Result<()> {
    let mut others = world
        .projects
        .values()
        .filter(|other| other.name != state.name && other.is_at_work());
    match others.find(|other| {
        workspace::share_checkout(&target.root, other.folder())
            && (other.hold().is_none() || is_in_turn(other))
    }) {
        Some(other) => bail!(
            Refusal::unfit(format!("{} is at work in this checkout", other.name)).hint(format!(
                "first run `{}`",
                command_line("pause", &other.name)
            ))
        ),
        None => Ok(()),
    }
}

/// The log is behind while the supervisor is down, so the agent itself is asked.
fn is_in_turn(state: &State) -> bool {
    state
        .lead
        .as_ref()
        .is_some_and(|lead| agents::of(lead.agent).is_in_turn(lead))
}

fn while_held(
    home: &Home,
    state: &State,
    target: &Checkpoint,
    restore: impl FnOnce() -> Result<Restoration, Error>,
) -> anyhow::Result<Restoration> {
    let order = |command| supervisor::order(home, &state.name, command);
    order(Command::BeginRestore {
        in_turn: is_in_turn(state),
    })?;
    let restored = restore();
    let paths = match &restored {
        Ok(done) => done
            .changes
            .iter()
            .map(|change| change.path.to_string())
            .collect(),
        // Some files may have been written, so the project stays on hold.
        Err(error @ Error::File { .. }) => {
            bail!(
                Refusal::unavailable(error).hint("put that right, and run the same restore again")
            )
        }
        Err(_) => Vec::new(),
    };
    order(Command::EndRestore {
        checkpoint: target.id,
        paths,
    })?;
    restored.map_err(explain)
}

fn report(done: &Restoration, state: &State, target: &Checkpoint, args: &Args) -> io::Result<()> {
    let mut out = io::stdout();
    for change in &done.changes {
        let verb = if change.kind == ChangeKind::Deleted {
            "remove "
        } else {
            "restore"
        };
        writeln!(out, "{verb} {}", one_line(&change.path.to_str_lossy()))?;
    }
    for path in &done.left_alone {
        writeln!(
            io::stderr(),
            "warning: {path:?} is left as it is: it is too large, in LFS or unreadable"
        )?;
    }
    let files = count(done.changes.len(), "file");
    let id = target.id;
    if done.changes.is_empty() {
        writeln!(out, "Nothing to restore from checkpoint {id}.")
    } else if args.dry_run {
        writeln!(out, "Restoring checkpoint {id} would change {files}.")
    } else {
        writeln!(
            out,
            "Restored {files} from checkpoint {id}. To undo: {}{} {}",
            command_line("restore", &state.name),
            if args.checkout { " --checkout" } else { "" },
            done.before
        )
    }
}
