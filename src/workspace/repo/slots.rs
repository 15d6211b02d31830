//! Gives each worktree a folder and a number of its own, and with the number a range of ports.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::model::Env;
use crate::platform::write_atomically;

pub(super) const SLOTS: &str = ".slots.json";
const MAKING: &str = ".making.lock";
const FIRST_PORT: u32 = 20_000;
const PORTS: u32 = 10;
/// The ports of so many stay below those that systems hand out by themselves.
const PORT_RANGES: u32 = 1200;

/// Makes an empty folder like `name`. A slot is free again once its folder is gone.
pub fn claim(parent: &Path, name: &str) -> io::Result<(PathBuf, u32)> {
    fs::create_dir_all(parent)?;
    let parent = dunce::canonicalize(parent)?;
    // Several `run --worktree` may start at once, beside the supervisor.
    let lock = File::create(parent.join(".slots.lock"))?;
    lock.lock()?;
    let mut slots = read(&parent)?;
    slots.retain(|_, folder| parent.join(folder).exists());
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut names = [name.to_owned()].into_iter().chain(numbered);
    let name = names
        .find(|name| !parent.join(name).exists())
        .unwrap_or_default();
    let slot = (1..)
        .find(|slot| !slots.contains_key(slot))
        .unwrap_or_default();
    let folder = parent.join(&name);
    fs::create_dir(&folder)?;
    slots.insert(slot, name);
    write_atomically(&parent.join(SLOTS), serde_json::to_vec(&slots)?)?;
    Ok((folder, slot))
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
    values
        .map(|(name, value)| (name.into(), value.to_string()))
        .into()
}
