//! Walks a checkout's folders, and remembers them well enough to read only those that have changed.
//!
//! Invariant: while a `Layout` is current, no file has come or gone and no ignore rule has changed,
//! outside the folders that git ignores and a tool makes again.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bstr::{BString, ByteSlice};
use git2::Repository;
use serde::{Deserialize, Serialize};

use super::{path_bytes, wholeness};
use crate::platform::FileStat;
use crate::workspace::ignored::is_made_again;
use crate::workspace::relocation::kinds::is_virtualenv;

/// A folder without git may be a whole disk.
const MOST_WALKED: usize = 500_000;
/// The steps in which file systems keep times: those that have no fractions of a second, and the rest.
const COARSE_STEP: Duration = Duration::from_secs(2);
const FINE_STEP: Duration = Duration::from_millis(50);
/// The stamp of a file that is not there.
const MISSING: u64 = 0;

/// A checkout's folders, by their paths from its root, as they were when they were last read.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// A folder without a stamp must be read again.
    folders: BTreeMap<BString, Option<u64>>,
    /// The stamps of what tells git which files to list: its index and its ignore rules.
    rules: BTreeMap<BString, Option<u64>>,
    /// The folders below the root that have a whole repository in their `.git`.
    pub repositories: BTreeSet<BString>,
    /// It had too many files to walk.
    pub is_cut_short: bool,
}

impl Layout {
    /// Whether it can be brought up to date. After a change of rules the walk must begin anew.
    pub(super) fn rules_hold(&self, root: &Path) -> bool {
        let holds = |(path, known): (&BString, &Option<u64>)| is_as_known(root, path, *known);
        !self.folders.is_empty() && self.rules.iter().all(holds)
    }

    /// The virtualenvs and `node_modules` that the walk has passed over. It blocks.
    pub fn installed(&self, root: &Path) -> Vec<BString> {
        let is_entered = |folder: &BString| {
            let inside = BString::from([folder.as_slice(), b"/"].concat());
            let mut later = self.folders.range::<BString, _>(&inside..);
            later
                .next()
                .is_some_and(|(next, _)| next.starts_with(&inside))
        };
        let is_installed = |folder: &&BString| {
            let place = root.join(folder.to_path_lossy());
            !folder.is_empty()
                && !is_entered(folder)
                && (place.ends_with("node_modules") || is_virtualenv(&place))
        };
        self.folders.keys().filter(is_installed).cloned().collect()
    }

    pub(super) fn changed_folders(&self, root: &Path) -> Vec<BString> {
        let has_changed =
            |(path, known): &(&BString, &Option<u64>)| !is_as_known(root, path, **known);
        let changed = self.folders.iter().filter(has_changed);
        changed.map(|(path, _)| path.clone()).collect()
    }

    /// Reads these folders and the new ones below them, nearest first, and gives the files in them.
    /// `began` is a time before git began to list.
    pub(super) fn walk(
        &mut self,
        root: &Path,
        changed: Vec<BString>,
        began: SystemTime,
        is_ours: impl Fn(&[u8]) -> bool,
    ) -> Vec<BString> {
        let repository = LazyCell::new(|| Repository::open(root).ok());
        let ignores_all_in = |folder: &Path| {
            let any_file = folder.join("file");
            let ignores = |repository: &Repository| repository.is_path_ignored(any_file);
            repository
                .as_ref()
                .map_or(Ok(true), ignores)
                .unwrap_or(false)
        };
        let mut files = Vec::new();
        let mut waiting = VecDeque::from(changed);
        while let Some(folder) = waiting.pop_front() {
            let relative = folder.to_path_lossy();
            let place = root.join(&relative);
            let Some(metadata) = place.symlink_metadata().ok().filter(Metadata::is_dir) else {
                self.folders.remove(&folder);
                continue;
            };
            let known = settled_stamp(&metadata, began);
            self.folders.insert(folder.clone(), known);
            if !folder.is_empty() && is_made_again(&place, true) && ignores_all_in(&relative) {
                continue;
            }
            if files.len() + self.folders.len() > MOST_WALKED {
                self.is_cut_short = true;
                break;
            }
            for entry in place.read_dir().into_iter().flatten().flatten() {
                let name = entry.file_name();
                let mut path = folder.clone();
                path.extend((!folder.is_empty()).then_some(b'/'));
                path.extend_from_slice(name.as_encoded_bytes());
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if name == ".git" {
                    let git_dir = wholeness::git_dir(&place).unwrap_or_else(|| entry.path());
                    self.note_rules(root, &git_dir.join("info/exclude"), began);
                    self.note_rules(root, &git_dir.join("index"), began);
                    self.repositories
                        .extend((is_folder && !folder.is_empty()).then(|| folder.clone()));
                } else if !is_folder {
                    if name == ".gitignore" {
                        self.note_rules(root, &entry.path(), began);
                    }
                    files.push(path);
                } else if !self.folders.contains_key(&path) && !is_ours(&path) {
                    waiting.push_back(path);
                }
            }
        }
        files
    }

    fn note_rules(&mut self, root: &Path, file: &Path, began: SystemTime) {
        let path = match file.strip_prefix(root) {
            Ok(inner) => path_bytes(inner),
            Err(_) => file.as_os_str().as_encoded_bytes().into(),
        };
        let metadata = file.symlink_metadata();
        let known = metadata.map_or(Some(MISSING), |found| settled_stamp(&found, began));
        self.rules.insert(path, known);
    }
}

fn is_as_known(root: &Path, path: &[u8], known: Option<u64>) -> bool {
    let metadata = root.join(path.to_path_lossy()).symlink_metadata();
    known == Some(metadata.map_or(MISSING, |found| FileStat::from(found).stamp))
}

/// `None` if it changed so recently that it could change again and keep its stamp.
fn settled_stamp(metadata: &Metadata, began: SystemTime) -> Option<u64> {
    let modified = metadata.modified().ok()?;
    let is_coarse = modified.duration_since(UNIX_EPOCH).ok()?.subsec_nanos() == 0;
    let step = if is_coarse { COARSE_STEP } else { FINE_STEP };
    (modified + step < began).then(|| FileStat::from(metadata.clone()).stamp)
}
