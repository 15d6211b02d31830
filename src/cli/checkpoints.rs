//! `checkpoints` and `diff`: they show saved states, and change nothing.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use bstr::ByteSlice;
use chrono::Utc;

use super::{output, projects};
use crate::model::text::secrets::{Secrets, is_env_file};
use crate::model::text::{count, inert, one_line};
use crate::model::{Refusal, State, World};
use crate::platform::Home;
use crate::views::{self, Tone};
use crate::workspace::checkpoints::{Error, Point, Store};
use crate::workspace::secrets_around;

/// The checkpoints under a name. They outlast its project, and pass to the next that has the name.
pub struct NamedStore<'a> {
    pub name: String,
    /// `None` once it is unregistered.
    pub state: Option<&'a State>,
    pub store: Store,
}

impl<'a> NamedStore<'a> {
    /// Without a name, the store of the project that works in this folder. `is_of_checkout` asks
    /// for the checkpoints of the person's checkout, which a project in a worktree of it takes.
    pub fn find(
        home: &Home,
        world: &'a World,
        name: Option<String>,
        is_of_checkout: bool,
    ) -> anyhow::Result<Self> {
        let latest = |name: &str| Store::latest(home, name, is_of_checkout);
        if let Some(name) = name.clone()
            && let Some(store) = latest(&name)
        {
            let state = projects::find(world, Some(name.clone())).ok();
            return Ok(Self { name, state, store });
        }
        let suits: projects::Preference = if is_of_checkout {
            |state, here| !here.starts_with(state.folder())
        } else {
            projects::works_in
        };
        let state = projects::find_preferring(world, name, &[projects::has_work, suits])?;
        let own = if is_of_checkout {
            Store::of_checkout
        } else {
            Store::of
        };
        Ok(Self {
            name: state.name.to_string(),
            state: Some(state),
            store: latest(&state.name).unwrap_or_else(|| own(home, state)),
        })
    }
}

/// List the saved states of a project's files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog checkpoints shop")]
pub struct CheckpointsArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn checkpoints(args: CheckpointsArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let is_named = args.name.is_some();
    let NamedStore { name, store, .. } = NamedStore::find(&home, &world, args.name, false)?;
    if !is_named && !args.json {
        output::say(format!("Checkpoints of {name}:"))?;
    }
    let ledger = store.ledger()?;
    let lines = if args.json {
        vec![format!("{:#}", views::checkpoints_json(&ledger))]
    } else if ledger.checkpoints.is_empty() {
        vec![Error::Empty.to_string()]
    } else {
        views::checkpoints(&ledger, output::width(), Utc::now())
    };
    output::print(&lines)?;
    Ok(ExitCode::SUCCESS)
}

/// Naming a checkpoint or a path that does not exist is bad usage.
pub fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::UnknownPoint(_) | Error::UnknownPath(_) | Error::Outside { .. } | Error::NoBest => {
            Refusal::usage(error).into()
        }
        error => error.into(),
    }
}

/// Show what a project has changed, from one checkpoint to another
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog diff shop --from best --stat")]
pub struct DiffArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// A checkpoint's number, start, best or latest
    #[arg(long, value_name = "POINT", default_value = "start")]
    from: Point,
    /// The same, for the later side
    #[arg(long, value_name = "POINT", default_value = "latest")]
    to: Point,
    /// List the files, with their added and removed lines
    #[arg(long)]
    stat: bool,
    /// Print as for a terminal, which gets no secret, although the output is a pipe
    #[arg(long, hide = true)]
    for_screen: bool,
}

pub fn diff(args: DiffArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let NamedStore { state, store, .. } = NamedStore::find(&home, &world, args.name, false)?;
    let ledger = store.ledger()?;
    let from = ledger.find(args.from).map_err(explain)?;
    let to = ledger.find(args.to).map_err(explain)?;
    let mut folders = vec![to.root.as_path()];
    folders.extend(
        state
            .iter()
            .flat_map(|state| [state.folder(), &state.config.repo_path]),
    );
    let secrets = secrets_around(&store, &folders);
    let objects = store.objects(&ledger)?;
    let is_whole = (args.from, args.to) == (Point::Start, Point::Latest);
    let works = state
        .filter(|_| is_whole)
        .map(|task| world.queue.followed_up(task));
    let diffs = match objects.compare_commits(from, to, &works.unwrap_or_default()) {
        Some(commits) => commits,
        None => vec![objects.compare(from, to)?],
    };
    let changes = diffs.iter().flat_map(|diff| {
        let changes = diff.changes.iter();
        changes.map(|change| (&diff.start, &diff.now, change))
    });
    let is_for_screen = args.for_screen || io::stdout().is_terminal();
    let mut files = BTreeSet::new();
    let mut insertions = 0;
    let mut deletions = 0;
    for (from, to, change) in changes {
        files.insert(change.path.clone());
        let diff = from.diff(to, &change.path)?;
        insertions += diff.insertions;
        deletions += diff.deletions;
        if args.stat {
            let path = one_line(&change.path.to_str_lossy());
            writeln!(
                io::stdout(),
                "{:<8} {path} (+{} -{})",
                change.kind,
                diff.insertions,
                diff.deletions
            )?;
        } else {
            print_patch(
                &diff.patch,
                &change.path.to_str_lossy(),
                &secrets,
                is_for_screen,
            )?;
        }
    }
    if args.stat {
        writeln!(
            io::stdout(),
            "{} changed, +{insertions} -{deletions}",
            count(files.len(), "file")
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A file or a pipe gets the exact patch, since one without its secrets would apply as wrong code.
fn print_patch(patch: &[u8], path: &str, secrets: &Secrets, is_for_screen: bool) -> io::Result<()> {
    let text = patch.to_str_lossy();
    let shown = if is_env_file(path) {
        format!("# {path:?} differs, and is not shown").into()
    } else {
        secrets.redact(&text)
    };
    if is_for_screen {
        for line in inert(&shown).lines() {
            let line = Tone::of_diff_line(line).paint(line);
            writeln!(anstream::stdout(), "{line}")?;
        }
        return Ok(());
    }
    if shown != text {
        output::warn(format!(
            "this patch holds a secret, in {path:?}; to share the changes, use `report --format html`"
        ))?;
    }
    io::stdout().write_all(patch)
}
