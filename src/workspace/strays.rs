//! Keeps the person's checkout safe from a session that works in a worktree, and strays out of it.
//!
//! A shell command that names the checkout, or may drop the branches and stashes that all worktrees
//! share, gets a checkpoint of it first. Those are in a store of their own, since a store's
//! checkpoints are compared with one another.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::checkpoints::{Error, Occasion, Point, Result, Store, Why};
use super::{Workspace, repo};
use crate::model::checkpoints::Stray;
use crate::model::losses::{Losses, Tally};
use crate::model::{Env, State, text};
use crate::platform::write_atomically;

/// The checkpoint that the checkout has yet to be compared with. It is a file in the store, so that
/// it outlasts a crash.
#[derive(Serialize, Deserialize)]
struct Uncompared {
    checkpoint: u32,
    /// A command named the checkout. Otherwise a change to its files is the person's own.
    was_named: bool,
}

impl Uncompared {
    fn file(store: &Store) -> PathBuf {
        store.path().join("uncompared")
    }

    fn load(store: &Store) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::file(store)).ok()?).ok()
    }

    fn save(&self, store: &Store) -> Result<()> {
        let json = serde_json::to_vec(self).unwrap_or_default();
        write_atomically(&Self::file(store), json).map_err(Error::at(Self::file(store)))
    }
}

/// The person's own checkout, if the project's session works in a worktree of ours. It blocks.
pub fn persons_checkout(state: &State) -> Option<PathBuf> {
    state
        .has_own_worktree()
        .then(|| repo::root(&state.config.repo_path))?
}

impl Workspace {
    /// Takes a checkpoint of the person's checkout, if the command could reach that. It blocks.
    pub fn guard_checkout(&self, command: &str) -> Result<()> {
        let checkout = persons_checkout(&self.state);
        let Some(checkout) = checkout.filter(|_| self.state.config.checkpoints.enabled) else {
            return Ok(());
        };
        let is_named = names(command, &checkout, &self.folder, &self.env);
        if !is_named && !may_drop_refs(command) {
            return Ok(());
        }
        let store = Store::of_checkout(&self.home, &self.state);
        let occasion = self.occasion_in(&checkout);
        let mut uncompared = match Uncompared::load(&store) {
            Some(earlier) => store.take(&occasion).map(|_| earlier)?,
            None => {
                let taken = store.guard(&occasion)?;
                self.scans
                    .warn(&self.state, taken.warning.filter(|_| is_named));
                Uncompared {
                    checkpoint: taken.summary.ok_or(Error::NotKept)?.latest,
                    was_named: false,
                }
            }
        };
        uncompared.was_named |= is_named;
        uncompared.save(&store)
    }

    /// What has changed in the checkout since the first such command that is not accounted for. It blocks.
    pub(super) fn find_stray(&self) -> Result<Option<Stray>> {
        let store = Store::of_checkout(&self.home, &self.state);
        let Some(Uncompared {
            checkpoint,
            was_named,
        }) = Uncompared::load(&store)
        else {
            return Ok(None);
        };
        let before = store.ledger()?.find(Point::Id(checkpoint))?.clone();
        let occasion = self.occasion_in(&before.root);
        let mut losses = store.losses_since(checkpoint, &occasion)?;
        let mut changed = Tally::default();
        if was_named {
            let after = store.ledger()?.find(Point::Latest)?.content;
            let changes = store.changes(before.content, after).unwrap_or_default();
            changed = Tally::of(&Vec::from_iter(changes.iter().map(|change| &change.path)));
        } else if losses.history.count == 0 {
            store.amend(|ledger| ledger.acquit(checkpoint))?;
            losses = Losses::default();
        }
        let note = Uncompared::file(&store);
        fs::remove_file(&note).map_err(Error::at(note))?;
        Ok((changed.count > 0 || !losses.is_empty()).then_some(Stray {
            checkpoint,
            paths: changed.first,
            files: changed.count,
            losses,
        }))
    }

    fn occasion_in<'a>(&'a self, checkout: &'a Path) -> Occasion<'a> {
        Occasion {
            folder: checkout,
            settings: &self.state.config.checkpoints,
            run: self.state.run_id(),
            phase: 0,
            why: Why::Command,
        }
    }
}

/// Whether a command may delete or move a branch, a tag or a stash that is not the worktree's own.
fn may_drop_refs(command: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r"(?x) \bgit\b [^;&|\n]* \s (
                stash\s+(pop|drop|clear|branch) | (branch|tag)\b.*\s(-\w*[dDfFmMC]|--(delete|force|move))
                | checkout | switch | update-ref | reflog\s+(expire|delete) | filter-\w+ | rebase
                | --prune-tags )\b",
        )
    });
    SIGNS.is_match(command)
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
        let path = repo::without_dots(&folder.join(word));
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
    fn commands_that_may_drop_a_shared_ref_are_known() {
        for command in [
            "git stash && git stash pop",
            "git -C . branch -qD idea",
            "git tag --delete v1",
            "git switch idea",
        ] {
            assert!(may_drop_refs(command), "{command}");
        }
        for command in [
            "git stash list",
            "git branch --show-current",
            "git add -A; make checkout",
        ] {
            assert!(!may_drop_refs(command), "{command}");
        }
    }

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
