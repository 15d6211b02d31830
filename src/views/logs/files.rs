//! Turns events into files. Everything here blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::{entries, folder, state_files, text_log};
use crate::config::create_project_folder;
use crate::config::legacy::{REGISTRY_FILE, STATE_FILE};
use crate::journal;
use crate::model::config::Logging;
use crate::model::{Goal, ProjectName, Record, State, Time, World};
use crate::platform::Home;

const GLOBAL_LOG: &str = "global-log.md";
const NOTIFICATIONS: &str = "notifications.log";
pub const ACTIVITY: &str = "watchdog-activity.log";
const DECISIONS: &str = "decision-log.md";

/// Events held in memory at a time while the logs are rewritten.
const CHUNK: u64 = 1000;

/// A text log or state file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct Unwritable {
    pub path: PathBuf,
    cause: io::Error,
}

/// The text logs and state files. It folds the events itself, so that each entry shows the state
/// of its own moment.
pub struct LogFiles {
    home: Home,
    limits: Logging,
    world: World,
    /// If set, the only project folders that may be written.
    folders: Option<BTreeSet<PathBuf>>,
    /// For each log, its first unwritten entry's time, and all their text.
    unwritten: BTreeMap<PathBuf, (Time, String)>,
    /// The projects whose state file is behind.
    changed: BTreeSet<ProjectName>,
    failures: Vec<Unwritable>,
}

impl LogFiles {
    /// Its first flush writes every state file.
    pub fn new(home: &Home, limits: &Logging, world: World) -> Self {
        Self {
            home: home.clone(),
            limits: limits.clone(),
            changed: world.projects.keys().cloned().collect(),
            world,
            folders: None,
            unwritten: BTreeMap::new(),
            failures: Vec::new(),
        }
    }

    pub fn note(&mut self, record: &Record) {
        let name = record.project.as_ref();
        let state = |world: &World| world.projects.get(name?).cloned();
        let before = state(&self.world);
        self.world.apply(record);

        let mut entries = vec![
            (self.home.join(GLOBAL_LOG), entries::global(record)),
            (self.home.join(NOTIFICATIONS), entries::notification(record)),
        ];
        let after = state(&self.world);
        // Its folder in the home is about to be removed, and must not be made again.
        if let (Some(gone), None) = (
            before.as_ref().filter(|state| state.source.is_none()),
            &after,
        ) {
            let folder = folder(&self.home, gone);
            self.unwritten.retain(|path, _| !path.starts_with(&folder));
        } else if let Some(state) = after.or(before)
            && let Some(folder) = self.folder_of(&state)
        {
            entries.push((folder.join(ACTIVITY), Some(entries::activity(record))));
            entries.push((folder.join(DECISIONS), entries::decision(record, &state)));
            self.changed.insert(state.name.clone());
        }
        for (path, entry) in entries {
            if let Some(entry) = entry {
                let unwritten = self.unwritten.entry(path);
                unwritten.or_insert((record.at, String::new())).1 += &entry;
            }
        }
    }

    /// Swaps a state that was folded here for the journal's equal one, so that memory holds one.
    pub fn share(&mut self, state: &Arc<State>) {
        if let Some(own) = self.world.projects.get_mut(&state.name) {
            *own = state.clone();
        }
    }

    /// Every session on the machine may be guarded, so a guarded one gets no folder.
    fn folder_of(&self, state: &State) -> Option<PathBuf> {
        let folder = folder(&self.home, state);
        let allowed = (self.folders.as_ref()).is_none_or(|folders| folders.contains(&folder));
        (allowed && state.goal != Goal::Guard).then_some(folder)
    }

    /// Writes all that it can, and returns what it could not.
    pub fn flush(&mut self) -> Vec<Unwritable> {
        self.write_state_files();
        self.write_logs();
        std::mem::take(&mut self.failures)
    }

    fn write_logs(&mut self) {
        let limits = self.limits.clone();
        for (path, (at, text)) in std::mem::take(&mut self.unwritten) {
            self.attempt(path, |path| text_log::append(path, at, &text, &limits));
        }
    }

    fn write_state_files(&mut self) {
        for name in std::mem::take(&mut self.changed) {
            if let Some(state) = self.world.projects.get(&name)
                && let Some(folder) = self.folder_of(state)
            {
                let contents = state_files::current_state(&self.world, state);
                self.attempt(folder.join(STATE_FILE), |path| {
                    state_files::save(path, &contents)
                });
            }
        }
        let registry = state_files::registry(&self.world);
        self.attempt(self.home.join(REGISTRY_FILE), |path| {
            state_files::save(path, &registry)
        });
    }

    fn attempt(&mut self, path: PathBuf, write: impl FnOnce(&Path) -> io::Result<()>) {
        if let Err(cause) = self.make_folder_for(&path).and_then(|()| write(&path)) {
            self.failures.push(Unwritable { path, cause });
        }
    }

    /// `git clean` may remove the folder at any time, so it is made before every write.
    fn make_folder_for(&self, file: &Path) -> io::Result<()> {
        let folder = file.parent().unwrap_or(file);
        if folder.starts_with(self.home.path()) {
            fs::create_dir_all(folder)
        } else {
            create_project_folder(folder.parent().unwrap_or(folder)).map(drop)
        }
    }
}

/// Makes every view anew from the event log. A repository that is gone, or whose project is no
/// longer registered, is left alone.
pub fn rewrite(home: &Home, limits: &Logging) -> anyhow::Result<()> {
    let mut records = journal::records(home, 0)?.peekable();
    if records.peek().is_none() {
        // A registry that is there now is the PowerShell watchdog's, and not yet imported.
        return Ok(());
    }
    let present = journal::read_world(home)?;
    let projects = present.projects.values();
    let folders: BTreeSet<_> = projects
        .filter(|state| state.source.is_none() || state.config.repo_path.is_dir())
        .map(|state| folder(home, state))
        .collect();
    let own = (folders.iter()).flat_map(|folder| [folder.join(ACTIVITY), folder.join(DECISIONS)]);
    let logs = own.chain([home.join(GLOBAL_LOG), home.join(NOTIFICATIONS)]);
    for path in logs {
        text_log::remove(&path).map_err(|cause| Unwritable { path, cause })?;
    }

    let mut files = LogFiles::new(home, limits, World::default());
    files.folders = Some(folders);
    for record in records {
        let record = record?;
        files.note(&record);
        if record.seq % CHUNK == 0 {
            files.write_logs();
            files.failures.truncate(1);
        }
    }
    let first_failure = files.flush().into_iter().next();
    first_failure.map_or(Ok(()), |failure| Err(failure.into()))
}
