//! Keeps a task's environment where no file holds it: as the environment of a process that sleeps.
//!
//! It outlives the supervisor. A note in the home, named by the digest that tasks know their
//! environment by, says which process it is.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use super::{Home, launch, process, write_private};
use crate::model::{Env, Process, World, text};

/// Our hidden subcommand that does the sleeping.
pub const COMMAND: &str = "keep-environment";
/// `queue add` touches a note just before it adds its task, so a note this fresh stays.
const FRESH: Duration = Duration::from_secs(15);
const FOLDER: &str = "environments";
/// A shell changes these from one command to the next.
const PASSING: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

pub fn without_passing(mut env: Env) -> Env {
    env.retain(|name, _| !PASSING.contains(&name.as_str()));
    env
}

pub fn digest(env: &Env) -> String {
    text::digest(&format!("{env:?}"))
}

pub fn note(home: &Home, digest: &str) -> PathBuf {
    home.join(FOLDER).join(digest)
}

pub fn holder(home: &Home, digest: &str) -> Option<Process> {
    let holder = serde_json::from_slice(&fs::read(note(home, digest)).ok()?).ok();
    holder.filter(|holder| process::is_alive(*holder))
}

/// The environment with this digest: from its keeper, or else our own if that has the same digest.
pub fn find(home: &Home, wanted: &str) -> Option<Env> {
    let own =
        || Some(without_passing(process::own_environment())).filter(|env| digest(env) == wanted);
    holder(home, wanted)
        .and_then(process::environment)
        .or_else(own)
}

/// Starts a keeper for `env`. If there is one already, its note is touched, so that it does not
/// exit before the new task is recorded.
pub fn keep(home: &Home, digest: &str, env: &Env) -> io::Result<()> {
    let note = note(home, digest);
    if holder(home, digest).is_some() {
        return File::options()
            .write(true)
            .open(note)?
            .set_modified(SystemTime::now());
    }
    note.parent().map(fs::create_dir_all).transpose()?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg(COMMAND)
        .arg(home.path())
        .arg(digest)
        .current_dir(home.path());
    command.env_clear().envs(env);
    // A keeper must outlive the worktree that its variables came from.
    command.env_remove(process::WORKTREE_VARIABLE);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    launch::detach(&mut command);
    let keeper = process::identify(command.spawn()?.id()).ok_or(io::ErrorKind::NotFound)?;
    write_private(&note, serde_json::to_vec(&keeper)?)
}

/// Whether a keeper has ended without being dismissed.
pub fn has_lost_any(home: &Home) -> bool {
    let mut notes = fs::read_dir(home.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten();
    notes.any(|note| holder(home, &note.file_name().to_string_lossy()).is_none())
}

/// The environment of a keeper, which is then ended.
pub fn take(home: &Home, name: &str) -> Option<Env> {
    let keeper = holder(home, name)?;
    let env = process::environment(keeper);
    let _ = fs::remove_file(note(home, name));
    let _ = process::kill(keeper);
    env
}

/// Ends every keeper, and says whether there was one.
pub fn end_all(home: &Home) -> bool {
    let notes = fs::read_dir(home.join(FOLDER)).into_iter().flatten();
    let ended = notes
        .flatten()
        .filter_map(|note| take(home, note.file_name().to_str()?));
    ended.count() > 0
}

/// Removes the note, unless it is fresh. A keeper that finds its note gone exits.
pub fn dismiss(home: &Home, digest: &str) -> io::Result<bool> {
    let note = note(home, digest);
    let is_fresh = note
        .metadata()?
        .modified()?
        .elapsed()
        .is_ok_and(|age| age < FRESH);
    if !is_fresh {
        fs::remove_file(note)?;
    }
    Ok(!is_fresh)
}

/// Dismisses the keepers that nothing needs. A keeper outlives an upgrade, and one of an earlier
/// release would then sleep for ever: it cannot read the new log, so it takes itself for needed.
pub fn dismiss_unneeded(home: &Home, world: &World) {
    for note in fs::read_dir(home.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten()
    {
        let digest = note.file_name().to_string_lossy().into_owned();
        if !world.needs_keeper(&digest) {
            let _ = dismiss(home, &digest);
        }
    }
}
