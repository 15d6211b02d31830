//! Deletes our own files, by name.
//!
//! `WATCHDOG_HOME` may be a folder that holds other things, and a worktree may hold work that is
//! not committed, so no folder is deleted whole unless nothing else could be in it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use globset::{GlobBuilder, GlobMatcher};

use crate::platform::Home;

const IN_HOME: &[&str] = &[
    ".events-check-*",
    "checkpoints/*-1[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]{,-checkout}",
    "checks/*-*-*-*-*",
    "damaged/2*T*Z",
    "events/*.jsonl",
    "environments/????????????????",
    "events.{format,head,lock,sled,snapshot}",
    "global-log{,.[0-9]}.md",
    "notifications{,.[0-9]}.log",
    "registry.json",
    "{health,outbox,watchdog-config,wordings}.json",
    "replays/copy-*",
    "reply.key",
    "{restarter,serving,supervisor}.{alive,build,lock,out,out.1,pid,sock}",
    "screenshots/*.png",
    "settings/*.json",
    "settings/*.{prompt.md,thread}",
    "settings/plugin/.claude-plugin/plugin.json",
];

const BESIDE_WORKTREES: &str = ".{gitignore,making.lock,slots.json,slots.lock,*.worktree,*.unfinished,*.clean.lock,*.clean.unfollowed}";

/// `project-config.json` is the person's, and `.gitignore` keeps it out of their commits.
const IN_PROJECT: &[&str] = &[
    "current-state.json",
    "decision-log{,.[0-9]}.md",
    "nested/*.{note,record}",
    "watchdog-activity{,.[0-9]}.log",
    "reports/progress-report-*",
];

pub(super) fn clear_project(folder: &Path) -> anyhow::Result<()> {
    sweep(folder, IN_PROJECT.iter().map(|&pattern| pattern.into()))
}

/// Deletes all of our data.
pub fn purge(home: &Home, project_folders: &[PathBuf]) -> anyhow::Result<()> {
    for folder in project_folders {
        clear_project(folder)?;
    }
    for folder in home.worktree_folders() {
        sweep(&folder, [BESIDE_WORKTREES.into()].into_iter())?;
    }
    let unregistered = IN_PROJECT
        .iter()
        .map(|pattern| format!("projects/*/{pattern}"));
    sweep(
        home.path(),
        IN_HOME
            .iter()
            .map(|&pattern| pattern.into())
            .chain(unregistered),
    )
}

fn sweep(folder: &Path, patterns: impl Iterator<Item = String>) -> anyhow::Result<()> {
    for pattern in patterns {
        let step = |name| {
            Ok(GlobBuilder::new(name)
                .empty_alternates(true)
                .build()?
                .compile_matcher())
        };
        let steps: anyhow::Result<Vec<_>> = pattern.split('/').map(step).collect();
        delete(folder, &steps?).with_context(|| format!("cannot clear {}", folder.display()))?;
    }
    Ok(())
}

/// Deletes what `steps` lead to from `path`, and each folder on the way that this leaves empty.
fn delete(path: &Path, steps: &[GlobMatcher]) -> io::Result<()> {
    let Some((step, further)) = steps.split_first() else {
        let is_folder = path.symlink_metadata()?.is_dir();
        return if is_folder {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        };
    };
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        if step.is_match(entry.file_name()) {
            delete(&entry.path(), further)?;
        }
    }
    let _ = fs::remove_dir(path);
    Ok(())
}
