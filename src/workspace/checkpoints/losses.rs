//! Notices that something of the person's is no longer in the folder.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::belongings::Belongings;
use super::ledger::Lost;
use super::{Checkpoint, EntryKind, Ledger, Objects, Point, Result, Snapshot, Store};
use crate::model::losses::{Losses, Tally};
use crate::workspace::ignored::is_passing;
use crate::workspace::repo::is_under;

/// Past this many pairs of a missing file and a new one, a move is known only by equal content.
const MOST_PAIRS: usize = 1_000_000;

/// The files in which a checkpoint that has `belongings` differs from a later one.
struct Sides<'a> {
    start: &'a Checkpoint,
    belongings: &'a Belongings,
    before: Snapshot<'a>,
    after: Snapshot<'a>,
}

/// Which of git's history counts as lost.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Noting {
    /// All that is gone, since a turn has just ended.
    All,
    /// What was gone then and still is. The person may have deleted more since.
    OnlyKnown,
}

impl Store {
    /// What the latest checkpoint lacks of the person's belongings at `start`. It notes that on `start`.
    pub(super) fn note_losses(
        &self,
        ledger: &mut Ledger,
        start: Point,
        noting: Noting,
    ) -> Result<Losses> {
        let objects = self.objects(ledger)?;
        let start = ledger.find(start)?.clone();
        let belongings = Belongings::of(&start, ledger, &objects);
        let Some(belongings) = belongings.filter(|_| {
            ledger
                .find(Point::Latest)
                .is_ok_and(|now| now.root == start.root)
        }) else {
            return Ok(Losses::default());
        };
        let (mut files, mut history, mut unkept) = (Vec::new(), Vec::new(), Vec::new());
        for (path, is_kept) in objects.lost_files(ledger, &start, &belongings)? {
            if is_kept { &mut files } else { &mut unkept }.push(path.to_string());
        }
        let is_known = |name: &String| {
            start
                .lost
                .as_ref()
                .is_some_and(|lost| lost.history.contains(name))
        };
        for repository in &belongings.repositories {
            for (name, item) in repository.lost(&start.root) {
                if !objects.has(item.id()) {
                    unkept.push(name);
                } else if noting == Noting::All || is_known(&name) {
                    history.push(name);
                }
            }
        }
        // Sessions remove these to install them anew, so they are no loss by themselves.
        if !(files.is_empty() && history.is_empty() && unkept.is_empty()) {
            unkept.extend(belongings.uninstalled(&start.root));
        }
        let losses = Losses {
            files: Tally::of(&files),
            history: Tally::of(&history),
            unkept: Tally::of(&unkept),
        };
        if let Some(start) = ledger.get_mut(start.id) {
            start.lost = losses.can_be_restored().then(|| Lost {
                history: history.into_iter().collect(),
            });
        }
        Ok(losses)
    }
}

impl Objects {
    /// The person's files that `start` holds and the latest checkpoint does not, each with whether its
    /// content was kept. Every turn asks this, so it opens only the trees that differ.
    pub(super) fn lost_files(
        &self,
        ledger: &Ledger,
        start: &Checkpoint,
        belongings: &Belongings,
    ) -> Result<Vec<(BString, bool)>> {
        let latest = ledger.find(Point::Latest)?;
        let sides = Sides {
            start,
            belongings,
            before: self.open_all(start, Some(latest))?,
            after: self.open_all(latest, Some(start))?,
        };
        let mut lost = sides.lost();
        if !lost.is_empty() {
            let persons_own = self.changed_by_person(ledger, start)?;
            lost.retain(|path| !persons_own.contains(*path));
        }
        Ok(lost
            .into_iter()
            .map(|path| (path.clone(), sides.before.holds(path)))
            .collect())
    }

    /// The files of the checkpoint's HEAD that it has otherwise.
    fn committed_otherwise(&self, checkpoint: &Checkpoint) -> Option<Snapshot<'_>> {
        let head = checkpoint.head.as_ref()?;
        let open = || self.open_tree(self.tree_of(head)?, checkpoint.tree.parse().ok());
        self.borrowing_if_needed(&checkpoint.root, open).ok()
    }
}

impl Sides<'_> {
    fn lost(&self) -> Vec<&BString> {
        let Self {
            start,
            belongings,
            before,
            after,
        } = self;
        let committed = LazyCell::new(|| before.objects.committed_otherwise(start));
        let gone = belongings
            .repositories
            .iter()
            .filter(|repository| repository.is_gone(&start.root));
        let gone = Vec::from_iter(gone.map(|repository| &repository.folder));
        let is_in_no_commit =
            |path: &BString| start.head.is_none() || gone.iter().any(|top| is_under(path, top));
        let mut missing = Vec::new();
        let mut lost = Vec::new();
        for (path, entry) in &before.files {
            let is_own = if before.ignored.contains(path) {
                !is_passing(&path.to_path_lossy())
            } else {
                belongings.is_uncommitted(path)
            };
            match after.files.get(path) {
                // A file that a checkpoint no longer lists may still be there, as in a folder that is now ignored.
                None if is_own || !before.ignored.contains(path) && is_in_no_commit(path) => {
                    let found = start.root.join(path.to_path_lossy()).symlink_metadata();
                    missing.extend((!found.is_ok_and(|found| !found.is_dir())).then_some(path));
                }
                Some(now)
                    if is_own
                        && now.id != entry.id
                        && self.was_undone(path, committed.as_ref()) =>
                {
                    lost.push(path)
                }
                None | Some(_) => {}
            }
        }
        // A program finds an ignored file by its name, and git would commit a copy under another.
        lost.extend(missing.extract_if(.., |path| {
            before.ignored.contains(*path) && !self.has_namesake(path)
        }));
        let added = Vec::from_iter(
            after
                .files
                .keys()
                .filter(|path| !before.files.contains_key(*path)),
        );
        let added_ids: HashSet<_> = added.iter().map(|path| after.files[*path].id).collect();
        missing.retain(|path| !added_ids.contains(&before.files[*path].id));
        if missing.len() * added.len() <= MOST_PAIRS {
            missing.retain(|path| !added.iter().any(|new| self.has_moved(path, new)));
        }
        lost.append(&mut missing);
        lost.sort();
        lost
    }

    /// Whether a new file that git ignores has its very name, as when its folder has moved.
    fn has_namesake(&self, path: &BString) -> bool {
        let name = |path: &BString| path.rsplit_str("/").next().map(<[u8]>::to_vec);
        let mut new = self
            .after
            .ignored
            .iter()
            .filter(|new| !self.before.files.contains_key(*new));
        new.any(|new| name(new) == name(path))
    }

    /// Whether a new file has a name like its own and most of its words.
    fn has_moved(&self, path: &BString, new: &BString) -> bool {
        let lowered = |part: Option<&std::ffi::OsStr>| {
            part.unwrap_or_default()
                .as_encoded_bytes()
                .to_ascii_lowercase()
        };
        let stem = lowered(path.to_path_lossy().file_stem());
        lowered(new.to_path_lossy().file_name()).contains_str(stem)
            && (self.before.bytes(path).ok())
                .zip(self.after.bytes(new).ok())
                .is_some_and(|(theirs, now)| !loses_words(b"", &theirs, &now))
    }

    /// The session may build on a person's edit. It has undone it if the file is back as committed,
    /// or most of the words that the edit added are gone.
    fn was_undone(&self, path: &BString, committed: Option<&Snapshot>) -> bool {
        let Ok(theirs) = self.before.bytes(path) else {
            return self.has_shrunk(path);
        };
        let Ok(now) = self.after.bytes(path) else {
            return false;
        };
        let committed = committed.and_then(|committed| committed.bytes(path).ok());
        let is_reverted = committed
            .as_ref()
            .is_some_and(|text| text.lines().eq(now.lines()));
        is_reverted || loses_words(&committed.unwrap_or_default(), &theirs, &now)
    }

    /// For a file whose words are not known. One that is ignored may be a database in use, so it
    /// counts only if it is less than half of what it was.
    fn has_shrunk(&self, path: &BString) -> bool {
        let length = |file: &Path| file.metadata().ok().map(|found| found.len());
        let copy = self
            .before
            .objects
            .large
            .copy_of(path, &self.before.files[path]);
        let now = length(&self.start.root.join(path.to_path_lossy())).unwrap_or_default();
        match length(&copy) {
            Some(before) if self.before.ignored.contains(path) => now < before / 2,
            Some(before) => now <= before,
            None => {
                self.before.is_left_out(path) && self.after.files[path].kind != EntryKind::LeftOut
            }
        }
    }
}

fn loses_words(committed: &[u8], theirs: &[u8], now: &[u8]) -> bool {
    let [committed, theirs, now] = [committed, theirs, now].map(count_words);
    let beyond_commit = |counts: &HashMap<&[u8], usize>, word: &[u8]| {
        counts
            .get(word)
            .unwrap_or(&0)
            .saturating_sub(*committed.get(word).unwrap_or(&0))
    };
    let mut added = 0;
    let mut kept = 0;
    for word in theirs.keys() {
        added += beyond_commit(&theirs, word);
        kept += beyond_commit(&theirs, word).min(beyond_commit(&now, word));
    }
    kept * 2 < added
}

fn count_words(text: &[u8]) -> HashMap<&[u8], usize> {
    let mut counts = HashMap::new();
    let words = text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    for word in words.filter(|word| !word.is_empty()) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::loses_words;

    #[test]
    fn building_on_an_edit_loses_nothing_and_overwriting_it_does() {
        for (committed, theirs, now, is_lost) in [
            ("a b", "a b mine too", "a b mine too and more", false),
            ("a b", "a b mine too", "a b other words", true),
            ("", "- [ ] one\n- [ ] two", "- [x] one\n- [x] two", false),
            ("", "an evening's notes", "", true),
            ("a a", "a a a a", "a a b", true),
        ] {
            let found = loses_words(committed.as_bytes(), theirs.as_bytes(), now.as_bytes());
            assert_eq!(found, is_lost, "{theirs:?} became {now:?}");
        }
    }
}
