//! Keeps the person's checkout safe from a session that works in a worktree, and strays out of it.
//!
//! A shell command that names the checkout gets a checkpoint of it first. Those are in a store of their
//! own, since a store's checkpoints are compared with one another.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::checkpoints::{Error, Occasion, Point, Result, Store, Why};
use super::{Workspace, repo};
use crate::model::checkpoints::{MOST_PATHS, Stray};
use crate::model::{Env, State};

/// Holds the number of the checkpoint that the checkout has yet to be compared with.
const UNCOMPARED: &str = "uncompared";

/// The person's own checkout, if the project's session works in a worktree of ours. It blocks.
pub fn persons_checkout(state: &State) -> Option<PathBuf> {
    state.lead.as_ref()?.slot?;
    repo::root(&state.config.repo_path)
}

impl Workspace {
    /// Takes a checkpoint of the person's checkout, if the command names that. It blocks.
    pub fn guard_checkout(&self, command: &str) -> Result<()> {
        let checkout = persons_checkout(&self.state);
        let Some(checkout) =
            checkout.filter(|checkout| names(command, checkout, &self.folder, &self.env))
        else {
            return Ok(());
        };
        let store = Store::of_checkout(&self.home, &self.state);
        let id = self.keep_checkout(&store, &checkout)?;
        let note = store.path().join(UNCOMPARED);
        if note.exists() {
            return Ok(());
        }
        fs::write(&note, id.to_string()).map_err(Error::at(note))
    }

    /// What has changed in the checkout since the first such command that is not accounted for. It blocks.
    pub(super) fn find_stray(&self) -> Result<Option<Stray>> {
        let store = Store::of_checkout(&self.home, &self.state);
        let note = store.path().join(UNCOMPARED);
        let Some(checkpoint) = fs::read_to_string(&note)
            .ok()
            .and_then(|id| id.parse().ok())
        else {
            return Ok(None);
        };
        let before = store.ledger()?.find(Point::Id(checkpoint))?.clone();
        let latest = self.keep_checkout(&store, &before.root)?;
        let after = store.ledger()?.find(Point::Id(latest))?.content;
        let changes = store.changes(before.content, after).unwrap_or_default();
        fs::remove_file(&note).map_err(Error::at(note))?;
        let paths = changes
            .iter()
            .take(MOST_PATHS)
            .map(|change| change.path.to_string());
        Ok((!changes.is_empty()).then(|| Stray {
            checkpoint,
            paths: paths.collect(),
            files: changes.len(),
        }))
    }

    /// Returns the checkpoint's number.
    fn keep_checkout(&self, store: &Store, checkout: &Path) -> Result<u32> {
        let taken = store.take(&Occasion {
            folder: checkout,
            settings: &self.state.config.checkpoints,
            run: self.state.run_id(),
            phase: 0,
            why: Why::Command,
        })?;
        Ok(taken.summary.ok_or(Error::NotKept)?.latest)
    }
}

/// Whether a command has a path that leads into the checkout, and not into the worktree's own `folder`.
fn names(command: &str, checkout: &Path, folder: &Path, env: &Env) -> bool {
    let home = env.get("HOME").map_or("~", String::as_str);
    let command = ["${HOME}", "$HOME"]
        .iter()
        .fold(command.to_owned(), |text, name| text.replace(name, home));
    let leads_there = |word: &str| {
        let word = word
            .strip_prefix("~/")
            .map_or_else(|| word.into(), |rest| Path::new(home).join(rest));
        let mut path = PathBuf::new();
        for part in folder.join(word).components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
        }
        let real = path
            .ancestors()
            .find_map(|above| dunce::canonicalize(above).ok());
        real.is_some_and(|real| real.starts_with(checkout) && !real.starts_with(folder))
    };
    // A path with a space in it is cut into words, so it is also looked for whole.
    let is_spelled_out = command
        .replace("\\ ", " ")
        .contains(&*checkout.to_string_lossy());
    let mut words = command.split(|c: char| c.is_whitespace() || "\"'`=;&|<>()".contains(c));
    is_spelled_out && !folder.starts_with(checkout)
        || words.any(|word| word.contains('/') && leads_there(word))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_checkout_is_known_however_a_command_spells_it() {
        let scratch = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(scratch.path()).unwrap();
        let (checkout, folder) = (home.join("shop"), home.join("worktrees/cart"));
        [&checkout, &folder]
            .iter()
            .for_each(|folder| fs::create_dir_all(folder).unwrap());
        std::os::unix::fs::symlink(&checkout, folder.join("theirs")).unwrap();
        let env = Env::from([("HOME".into(), home.to_string_lossy().into())]);
        let whole = format!("git -C {} clean", checkout.display());
        for command in [
            &whole,
            "echo >~/shop/new",
            "cd \"$HOME/shop\"",
            "rm ../../shop/a",
            "rm theirs/a",
        ] {
            assert!(names(command, &checkout, &folder, &env), "{command}");
        }
        for command in ["rm -r src/shop", "touch ~/shopping/list", "cd ../cart"] {
            assert!(!names(command, &checkout, &folder, &env), "{command}");
        }
    }
}
