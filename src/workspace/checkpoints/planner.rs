//! Chooses which files a restore changes.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::patterns::Patterns;
use super::{ChangeKind, PathChange, Scope, Snapshot};
use crate::workspace::repo::{folded, is_under};

/// The folder as it is `now` and as it was `then`, with what the person asked for.
pub(super) struct Planner<'a> {
    pub root: &'a Path,
    pub now: &'a Snapshot<'a>,
    pub then: &'a Snapshot<'a>,
    /// The files and folders that were named.
    pub wanted: Vec<BString>,
    pub scope: &'a Scope,
    /// What the person has lost since then.
    pub lost: BTreeSet<BString>,
    /// The other files that are put back even if they are ignored, and still there.
    pub outdated: BTreeSet<BString>,
    /// What the person has changed themselves.
    pub later: BTreeSet<BString>,
    /// The ignore rules of then.
    pub ignored: Patterns,
}

impl Planner<'_> {
    /// Sorted by path. The person's later work is among them.
    pub fn changes(&self) -> Vec<PathChange> {
        let mut changes = self.now.differences(self.then);
        changes.retain(|change| self.is_wanted(change) && !self.spares_as_ignored(change));
        // Where case is ignored, a file that is written takes the place of its twin.
        let is_added = |change: &&PathChange| change.kind == ChangeKind::Added;
        let added = changes.iter().filter(is_added).map(|change| &change.path);
        let taken = Vec::from_iter(added.filter(|path| self.has_file(path)).cloned());
        if !taken.is_empty() {
            let twins: HashMap<_, _> = self
                .now
                .files
                .keys()
                .map(|path| (folded(path), path))
                .collect();
            for twin in taken.iter().filter_map(|path| twins.get(&folded(path))) {
                changes.push(PathChange {
                    path: (*twin).clone(),
                    kind: ChangeKind::Deleted,
                });
            }
            changes.sort_by(|a, b| a.path.cmp(&b.path));
            changes.dedup();
        }
        changes
    }

    /// Whether the person has changed the file since, and has not named it.
    pub fn is_later_work(&self, path: &BString) -> bool {
        let has_later_twin = || {
            !self.now.files.contains_key(path)
                && self.has_file(path)
                && self.later.iter().any(|other| folded(other) == folded(path))
        };
        !matches!(self.scope, Scope::AllBut(_))
            && !self.wanted.iter().any(|folder| is_under(path, folder))
            && (self.later.contains(path) || has_later_twin())
    }

    fn has_file(&self, path: &BString) -> bool {
        let found = self.root.join(path.to_path_lossy()).symlink_metadata();
        found.is_ok_and(|found| !found.is_dir())
    }

    fn is_wanted(&self, PathChange { path, kind }: &PathChange) -> bool {
        // A file on the way to a wanted path has to give way to its folder.
        let leads_to = |wanted: &BString| is_under(path, wanted) || is_under(wanted, path);
        match self.scope {
            _ if !self.wanted.is_empty() => self.wanted.iter().any(leads_to),
            Scope::Sessions => true,
            Scope::Losses => {
                self.lost.contains(path) || *kind == ChangeKind::Deleted && self.is_in_the_way(path)
            }
            Scope::AllBut(newer) => !newer.contains(path),
        }
    }

    /// Whether it has the place of a folder above a lost file, or lies in a folder that has a lost file's.
    fn is_in_the_way(&self, path: &BString) -> bool {
        let folder = BString::from([path.as_slice(), b"/"].concat());
        let mut above = path.find_iter("/").map(|end| path[..end].as_bstr());
        self.lost
            .range(folder..)
            .next()
            .is_some_and(|lost| is_under(lost, path))
            || above.any(|folder| self.lost.contains(folder))
    }

    /// An ignored file is no work. It is never deleted, and one that is there is replaced only if it
    /// is named, lost or outdated.
    fn spares_as_ignored(&self, PathChange { path, kind }: &PathChange) -> bool {
        match kind {
            ChangeKind::Added => false,
            ChangeKind::Changed => {
                self.then.ignored.contains(path)
                    && self.wanted.is_empty()
                    && !self.outdated.contains(path)
                    && !self.lost.contains(path)
            }
            // A checkpoint lacks build folders, so a file that was ignored may be older than it.
            ChangeKind::Deleted => self.now.ignored.contains(path) || self.ignored.matches(path),
        }
    }
}
