//! Gives each worktree a folder and a number of its own, and with the number a range of ports.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{Error, Result};
use crate::model::Env;
use crate::model::queue::Worktree;
use crate::platform::{process, write_atomically};

pub(super) const SLOTS: &str = ".slots.json";
pub(super) const NOTE: &str = "worktree";
const MAKING: &str = ".making.lock";
const FIRST_PORT: u32 = 20_000;
const PORTS: u32 = 10;
/// The ports of so many stay below those that systems hand out by themselves.
const PORT_RANGES: u32 = 1200;

/// Makes an empty folder like `name`. It blocks.
pub fn claim(parent: &Path, name: &str) -> io::Result<(PathBuf, u32)> {
    fs::create_dir_all(parent)?;
    let parent = dunce::canonicalize(parent)?;
    let _lock = lock(&parent)?;
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut names = [name.to_owned()].into_iter().chain(numbered);
    // A worktree that has vanished keeps its name, since it may be made again.
    let is_free = |root: &Path| !root.exists() && !file_beside(root, NOTE).exists();
    let name = names
        .find(|name| is_free(&parent.join(name)))
        .unwrap_or_default();
    Ok((parent.join(&name), give_slot(&parent, name)?))
}

/// Makes the worktree's folder if that is gone. Gives its new slot, if the old one was freed
/// meanwhile. It blocks.
pub fn reclaim_slot(worktree: &Worktree) -> Result<Option<u32>> {
    let root = &worktree.root;
    let parent = root.parent().unwrap_or(root);
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let locked = fs::create_dir_all(parent).and_then(|()| Ok((lock(parent)?, read(parent)?)));
    let (_lock, slots) = locked.map_err(Error::at(parent))?;
    let slot = match slots.iter().find(|(_, folder)| **folder == name) {
        Some((&slot, _)) => {
            fs::create_dir_all(root).map(|()| Some(slot).filter(|slot| *slot != worktree.slot))
        }
        None => give_slot(parent, name.into()).map(Some),
    };
    slot.map_err(Error::at(root))
}

/// Several `run --worktree` may start at once, beside the supervisor.
fn lock(parent: &Path) -> io::Result<File> {
    let lock = File::create(parent.join(".slots.lock"))?;
    lock.lock().map(|()| lock)
}

/// A slot is free again once its folder is gone, and what may listen on its ports has been ended.
fn give_slot(parent: &Path, name: String) -> io::Result<u32> {
    let mut slots = read(parent)?;
    for (_, gone) in slots.extract_if(.., |_, folder| !parent.join(folder).exists()) {
        process::end_those_of_worktree(&parent.join(gone), None);
    }
    let slot = (1..)
        .find(|slot| !slots.contains_key(slot))
        .unwrap_or_default();
    fs::create_dir_all(parent.join(&name))?;
    slots.insert(slot, name);
    write_atomically(&parent.join(SLOTS), serde_json::to_vec(&slots)?)?;
    Ok(slot)
}

/// A file about a worktree. It lies beside the worktree, so that it outlasts the folder.
pub(super) fn file_beside(root: &Path, extension: &str) -> PathBuf {
    let name = root.file_name().unwrap_or_default().display();
    root.with_file_name(format!(".{name}.{extension}"))
}

/// The log of a run knows only its folder, so the rest of its worktree is noted in a file.
pub(super) fn note(worktree: &Worktree) -> io::Result<()> {
    let file = file_beside(&worktree.root, NOTE);
    write_atomically(&file, serde_json::to_vec(worktree)?)
}

fn noted(root: &Path) -> Option<Worktree> {
    serde_json::from_slice(&fs::read(file_beside(root, NOTE)).ok()?).ok()
}

/// The worktree that this folder lies in, or lay in.
pub fn worktree_around(folder: &Path) -> Option<Worktree> {
    folder.ancestors().find_map(noted)
}

pub(super) fn read(parent: &Path) -> io::Result<BTreeMap<u32, String>> {
    match fs::read(parent.join(SLOTS)) {
        Ok(json) => Ok(serde_json::from_slice(&json).unwrap_or_default()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeMap::new()),
        Err(error) => Err(error),
    }
}

pub(super) fn has_slot(folder: &Path) -> bool {
    let slots = folder.parent().and_then(|parent| read(parent).ok());
    slots.is_some_and(|slots| slots.values().any(|name| folder.ends_with(name)))
}

/// To be held from before a worktree is made until its project exists.
pub fn announce_making(parent: &Path) -> io::Result<File> {
    fs::create_dir_all(parent)?;
    let lock = File::create(parent.join(MAKING))?;
    lock.lock_shared().map(|()| lock)
}

pub fn is_making(parent: &Path) -> bool {
    File::open(parent.join(MAKING)).is_ok_and(|lock| lock.try_lock().is_err())
}

/// For the set-up, the session and the check.
pub fn slot_variables(slot: u32) -> Env {
    let port = FIRST_PORT + slot % PORT_RANGES * PORTS;
    let values = [
        ("WATCHDOG_SLOT", slot),
        ("WATCHDOG_PORT", port),
        ("WATCHDOG_LAST_PORT", port + PORTS - 1),
    ];
    Env::from(values.map(|(name, value)| (name.into(), value.to_string())))
}
