//! Watches Claude Code's session registry, which shows what no hook announces.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use actix::prelude::*;
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Supervisor;
use crate::claude::{ConfigDir, registry};
use crate::model::Lead;

pub struct Watcher {
    inner: Option<RecommendedWatcher>,
    /// Config folders, and whether each is being watched yet.
    folders: BTreeMap<PathBuf, bool>,
}

struct Changed {
    config: ConfigDir,
    pid: u32,
}

impl Message for Changed {
    type Result = ();
}

impl Watcher {
    pub fn new(supervisor: Addr<Supervisor>) -> Self {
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
        self.retry();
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
                    &ConfigDir::at(folder).sessions(),
                    RecursiveMode::NonRecursive,
                )
                .is_ok();
        }
    }
}

fn changed(file: &Path) -> Option<Changed> {
    let pid = file
        .file_name()?
        .to_str()?
        .strip_suffix(".json")?
        .parse()
        .ok()?;
    Some(Changed {
        config: ConfigDir::at(file.parent()?.parent()?),
        pid,
    })
}

impl Supervisor {
    fn slot_led_by(&self, matches: impl Fn(&Lead) -> bool) -> Option<&super::Slot> {
        self.slots
            .get(&self.shared.journal.world().led_by(matches)?.name)
    }
}

impl Handler<Changed> for Supervisor {
    type Result = ();

    fn handle(&mut self, Changed { config, pid }: Changed, ctx: &mut Context<Self>) {
        if let Some(slot) =
            self.slot_led_by(|lead| lead.process.is_some_and(|process| process.pid == pid))
        {
            return slot.handle.memory.wake();
        }
        // A stranger matters only if it has opened a lead's conversation.
        let read = tokio::task::spawn_blocking(move || {
            registry::entry(&config, pid).and_then(|entry| Some((entry.process()?, entry)))
        });
        ctx.spawn(read.into_actor(self).map(|found, this, _| {
            if let Ok(Some((process, entry))) = found
                && let Some(slot) = this.slot_led_by(|lead| lead.conversation == entry.session_id)
            {
                slot.handle.memory.note_rival(process);
            }
        }));
    }
}
