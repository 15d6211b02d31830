//! Watches the registry of sessions, which shows what no hook announces.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use actix::prelude::*;
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::agents;

/// A watch on the registry of each config folder that has a lead.
pub struct Watcher {
    inner: Option<RecommendedWatcher>,
    /// Config folders, and whether each is being watched yet.
    folders: BTreeMap<PathBuf, bool>,
}

/// The news that a process's entry in a registry has changed.
pub struct Changed {
    pub config_dir: PathBuf,
    pub pid: u32,
}

impl Message for Changed {
    type Result = ();
}

impl Watcher {
    pub fn new(supervisor: Recipient<Changed>) -> Self {
        let inner = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let paths = event
                .into_iter()
                .filter(|event| !event.kind.is_access())
                .flat_map(|event| event.paths);
            paths
                .filter_map(|path| changed(&path))
                .for_each(|changed| supervisor.do_send(changed));
        });
        let inner = inner.inspect_err(|error| {
            tracing::warn!("sessions are followed by hooks and the sweep alone: {error}")
        });
        Self {
            inner: inner.ok(),
            folders: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, config_dir: PathBuf) {
        self.folders.entry(config_dir).or_default();
    }

    pub fn is_watching_all(&self) -> bool {
        self.folders.values().all(|is_watched| *is_watched)
    }

    /// The registry does not exist before a config folder's first session.
    pub fn retry(&mut self) {
        let Some(inner) = &mut self.inner else { return };
        for (folder, is_watched) in self
            .folders
            .iter_mut()
            .filter(|(_, is_watched)| !**is_watched)
        {
            *is_watched = inner
                .watch(
                    &agents::interactive().registry(folder),
                    RecursiveMode::NonRecursive,
                )
                .is_ok();
        }
    }
}

fn changed(file: &Path) -> Option<Changed> {
    let (config_dir, pid) = agents::interactive().registered_by(file)?;
    Some(Changed { config_dir, pid })
}
