//! What a repository holds of the person's beside their files: branches, tags, stashes and staged
//! versions. It tells which are gone, and brings them back.
//!
//! Invariant: bringing one back moves no ref, and replaces nothing that is only in the index.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::linked::{link_objects, object_folders};
use super::{Error, Result};
use crate::model::text;
use crate::workspace::repo::{self, Git};

const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";
const STASH: &str = "refs/stash";
/// Ours come and go with the tasks.
const OUR_BRANCHES: [&str; 2] = ["refs/heads/watchdog/", "refs/heads/watchdog-"];

/// One repository at one moment.
#[derive(Serialize, Deserialize)]
pub(super) struct History {
    /// Its top, from the checkpoint's root.
    pub folder: BString,
    /// The ref that was checked out.
    branch: Option<String>,
    items: Vec<Item>,
}

/// One thing that could be lost, with the id of its object.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) enum Item {
    Ref {
        name: String,
        id: String,
    },
    DetachedHead {
        id: String,
    },
    Stash {
        message: String,
        id: String,
    },
    /// One that differs both from the commit and from the file.
    Staged {
        path: BString,
        mode: String,
        id: String,
    },
}

impl History {
    /// `None` if git reads no repository there.
    pub fn read(root: &Path, folder: &BString, has_changes: bool) -> Option<Self> {
        let top = root.join(folder.to_path_lossy());
        let git = Git::at_top(&top);
        let mut refs = refs(git)?;
        let branch = git.run_blocking(&["symbolic-ref", "--quiet", "HEAD"]).ok();
        let mut items = stashes(git, &refs);
        items.extend(
            repo::head(&top)
                .filter(|_| branch.is_none())
                .map(|id| Item::DetachedHead { id }),
        );
        refs.retain(|name, _| {
            name != STASH && !OUR_BRANCHES.iter().any(|ours| name.starts_with(ours))
        });
        items.extend(refs.into_iter().map(|(name, id)| Item::Ref { name, id }));
        if has_changes {
            items.extend(staged(git));
        }
        Some(Self {
            folder: folder.clone(),
            branch,
            items,
        })
    }

    fn top(&self, root: &Path) -> PathBuf {
        root.join(self.folder.to_path_lossy())
    }

    /// Whether its `.git` is gone.
    pub fn is_gone(&self, root: &Path) -> bool {
        !repo::is_top(&self.top(root))
    }

    /// Those that the repository no longer has, each with its name for a person.
    pub fn lost(&self, root: &Path) -> Vec<(String, &Item)> {
        let top = self.top(root);
        let git = Git::at_top(&top);
        let named = |item| (self.name_of(item), item);
        if self.is_gone(root) {
            return self.items.iter().map(named).collect();
        }
        let Some(now) = refs(git) else {
            return Vec::new();
        };
        let stashes = stashes(git, &now);
        let known: BTreeSet<_> = self.items.iter().filter_map(Item::ref_name).collect();
        let new_refs = now
            .iter()
            .filter(|(name, _)| !known.contains(name.as_str()));
        let renamed: BTreeSet<_> = new_refs
            .filter(|(name, _)| !OUR_BRANCHES.iter().any(|ours| name.starts_with(ours)))
            .map(|(_, id)| id)
            .collect();
        let prints = |args: &[&str]| git.run_blocking(args).map(|printed| !printed.is_empty());
        let is_unreachable =
            |id: &str| prints(&["rev-list", "-1", id, "--not", "--all"]).unwrap_or(true);
        let is_lost = |item: &&Item| match item {
            Item::Ref { id, .. } if renamed.contains(id) => false,
            Item::Ref { name, id } => now
                .get(name)
                .is_none_or(|now| now != id && (name.starts_with(TAGS) || is_unreachable(id))),
            Item::DetachedHead { id } => is_unreachable(id),
            Item::Stash { .. } => !stashes.contains(item),
            Item::Staged { path, id, .. } => {
                let mut name = OsString::from(":0:");
                name.push(path.to_os_str_lossy());
                let staged = git.bytes_blocking(&["rev-parse".into(), name]);
                let is_committed = || {
                    prints(&[
                        "log",
                        "-1",
                        "--format=%H",
                        "--all",
                        "--since=30.days",
                        "--find-object",
                        id,
                    ])
                    .unwrap_or(false)
                };
                !staged.is_ok_and(|now| now.starts_with(id.as_bytes())) && !is_committed()
            }
        };
        self.items.iter().filter(is_lost).map(named).collect()
    }

    fn name_of(&self, item: &Item) -> String {
        let short = |id: &str| id.chars().take(7).collect::<String>();
        let name = match item {
            Item::Ref { name, id } => match name.strip_prefix(TAGS) {
                Some(tag) => format!("the tag {tag} at {}", short(id)),
                None => format!(
                    "the branch {} at {}",
                    name.trim_start_matches(BRANCHES),
                    short(id)
                ),
            },
            Item::DetachedHead { id } => format!("the commit {}", short(id)),
            Item::Stash { message, id } => {
                format!("the stash {} ({})", short(id), text::clip(message, 60))
            }
            Item::Staged { path, .. } => format!("the staged version of {path:?}"),
        };
        if self.folder.is_empty() {
            name
        } else {
            format!("{name} in {:?}", self.folder)
        }
    }

    /// Brings these back, with their objects from `linked`, and makes the repository anew if it is
    /// gone. Gives what became of each.
    pub fn bring_back(
        &self,
        root: &Path,
        linked: PathBuf,
        lost: &[(String, &Item)],
    ) -> Result<Vec<String>> {
        let top = self.top(root);
        let git = Git::at_top(&top);
        let is_new = self.is_gone(root);
        if is_new {
            fs::create_dir_all(&top).map_err(Error::at(&top))?;
            git.run_blocking(&["init", "--quiet"])?;
        }
        let is_whole = |(_, item): &(String, &Item)| {
            git.run_blocking(&[
                "rev-list",
                "--objects",
                "--quiet",
                item.id(),
                "--not",
                "--all",
            ])
            .is_ok()
        };
        if !lost.iter().all(is_whole)
            && let Some(objects) = object_folders(&top).first()
        {
            link_objects(&[linked], objects, u64::MAX).map_err(Error::at(objects))?;
        }
        let now = refs(git).unwrap_or_default();
        let staged_now = staged(git);
        let create = |name: &str, id: &str| git.run_blocking(&["update-ref", name, id, ""]);
        let rescue = |kind: &str, name: &str, id: &str| {
            let name = format!("rescued/{name}-{id:.7}");
            create(&format!("{kind}{name}"), id).map(|_| format!(", as {name}"))
        };
        let mut done = Vec::new();
        let (versions, others): (Vec<_>, Vec<_>) = lost
            .iter()
            .partition(|(_, item)| matches!(item, Item::Staged { .. }));
        for (label, item) in others {
            let place = match item {
                Item::Ref { name, id } if !now.contains_key(name) && create(name, id).is_ok() => {
                    String::new()
                }
                Item::Ref { name, id } => {
                    let kind = if name.starts_with(TAGS) {
                        TAGS
                    } else {
                        BRANCHES
                    };
                    rescue(kind, &name[kind.len()..], id)?
                }
                Item::DetachedHead { id } => rescue(BRANCHES, "head", id)?,
                Item::Stash { message, id } => {
                    git.run_blocking(&["stash", "store", "--quiet", "-m", message, id])?
                }
                Item::Staged { .. } => continue,
            };
            done.push(format!("{label}{place}"));
        }
        if is_new && let Some(branch) = &self.branch {
            git.run_blocking(&["symbolic-ref", "HEAD", branch])?;
        }
        if repo::head(&top).is_some() && repo::git_path(&top, "index").is_none() {
            git.run_blocking(&["read-tree", "HEAD"])?;
        }
        for (label, item) in versions {
            let Item::Staged { path, mode, id } = item else {
                continue;
            };
            if staged_now
                .iter()
                .all(|other| !matches!(other, Item::Staged { path: taken, .. } if taken == path))
            {
                let words = ["update-index", "--add", "--cacheinfo", mode, id].map(OsString::from);
                git.bytes_blocking(&[&words[..], &[path.to_os_str_lossy().into()]].concat())?;
                done.push(label.clone());
            }
        }
        Ok(done)
    }
}

impl Item {
    pub fn id(&self) -> &str {
        match self {
            Self::Ref { id, .. }
            | Self::DetachedHead { id }
            | Self::Stash { id, .. }
            | Self::Staged { id, .. } => id,
        }
    }

    fn ref_name(&self) -> Option<&str> {
        match self {
            Self::Ref { name, .. } => Some(name),
            Self::DetachedHead { .. } | Self::Stash { .. } | Self::Staged { .. } => None,
        }
    }
}

/// The ids of the branches, the tags and the last stash, by their full names.
fn refs(git: Git) -> Option<BTreeMap<String, String>> {
    let list = [
        "for-each-ref",
        "--format=%(refname) %(objectname)",
        BRANCHES,
        TAGS,
        STASH,
    ];
    let listed = git.run_blocking(&list).ok()?;
    let pairs = listed.lines().filter_map(|line| line.split_once(' '));
    Some(pairs.map(|(name, id)| (name.into(), id.into())).collect())
}

/// Oldest first, which is the order in which they are stored again.
fn stashes(git: Git, refs: &BTreeMap<String, String>) -> Vec<Item> {
    let list = || {
        git.run_blocking(&[
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--format=%H %gs",
            STASH,
            "--",
        ])
        .ok()
    };
    let listed = refs
        .contains_key(STASH)
        .then(list)
        .flatten()
        .unwrap_or_default();
    let pairs = listed.lines().rev().filter_map(|line| line.split_once(' '));
    pairs
        .map(|(id, message)| Item::Stash {
            message: message.into(),
            id: id.into(),
        })
        .collect()
}

fn staged(git: Git) -> Vec<Item> {
    let status = [
        "status",
        "--porcelain=v2",
        "-z",
        "--no-renames",
        "--untracked-files=no",
        "--ignore-submodules",
    ];
    let read = |line: &BString| match line.splitn_str(9, " ").collect::<Vec<_>>()[..] {
        [
            b"1",
            [b'M' | b'A' | b'T', b'M' | b'D' | b'T'],
            _,
            _,
            mode,
            _,
            _,
            id,
            path,
        ] => Some(Item::Staged {
            path: path.into(),
            mode: mode.to_str_lossy().into(),
            id: id.to_str_lossy().into(),
        }),
        _ => None,
    };
    git.paths_blocking(&status)
        .unwrap_or_default()
        .iter()
        .filter_map(read)
        .collect()
}
