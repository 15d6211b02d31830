//! Notices that what a person had not committed is no longer in the folder.

use std::collections::HashMap;
use std::path::Path;

use bstr::ByteSlice;
use git2::{Oid, Tree};

use super::{Checkpoint, Ledger, Objects, Point, Result, Store};
use crate::workspace::repo;

const MOST_COMPARED: usize = 200;

/// The start of a run, and its latest checkpoint.
struct Sides<'a> {
    objects: &'a Objects,
    start: &'a Checkpoint,
    latest: &'a Checkpoint,
}

impl Store {
    /// The paths whose uncommitted work the start holds and the latest checkpoint does not. Every
    /// turn asks this, so it opens only the trees on the way to the person's files.
    pub(super) fn discarded(&self, ledger: &Ledger) -> Result<Vec<String>> {
        let start = ledger.find(Point::Start)?;
        let latest = ledger.find(Point::Latest)?;
        if ledger.uncommitted.is_empty() || start.tree == latest.tree || start.root != latest.root {
            return Ok(Vec::new());
        }
        let objects = &self.objects(ledger)?;
        let sides = Sides {
            objects,
            start,
            latest,
        };
        let before = objects.0.find_tree(start.tree.parse()?)?;
        let after = objects.0.find_tree(latest.tree.parse()?)?;
        let id = |tree: &Tree, path: &str| Some(tree.get_path(path.as_ref()).ok()?.id());
        let mut lost = Vec::new();
        let mut compared = 0;
        let mut added = None;
        for path in &ledger.uncommitted {
            let is_lost = match (id(&before, path), id(&after, path)) {
                (Some(theirs), None) => {
                    let added = added.get_or_insert_with(|| sides.added().unwrap_or_default());
                    !sides.has_moved(path, theirs, added)
                }
                (Some(theirs), Some(now)) if theirs != now && compared < MOST_COMPARED => {
                    compared += 1;
                    sides.was_undone(path, theirs, now)
                }
                _ => false,
            };
            lost.extend(is_lost.then(|| path.clone()));
        }
        Ok(lost)
    }
}

/// A new file's name, without its folder, and its id.
type Added = (Vec<u8>, Oid);

impl Sides<'_> {
    fn added(&self) -> Option<Vec<Added>> {
        let before = self.objects.open_unshared(self.start, self.latest).ok()?;
        let mut files = self
            .objects
            .open_unshared(self.latest, self.start)
            .ok()?
            .files;
        files.retain(|path, _| !before.files.contains_key(path));
        let added = files.iter().map(|(path, entry)| {
            Some((
                path.rsplit_str("/").next()?.into(),
                Oid::from_bytes(&entry.id).ok()?,
            ))
        });
        added.collect()
    }

    /// `None` for a file that was left out.
    fn bytes(&self, id: Oid) -> Option<Vec<u8>> {
        Some(self.objects.0.find_blob(id).ok()?.content().into())
    }

    /// Whether a new file has its content, or a name like its own and most of its words.
    fn has_moved(&self, path: &str, theirs: Oid, added: &[Added]) -> bool {
        let stem = Path::new(path).file_stem().unwrap_or_default();
        let stem = stem.as_encoded_bytes().to_ascii_lowercase();
        let is_like = |name: &[u8]| name.to_ascii_lowercase().contains_str(&stem);
        let keeps_words = |id| {
            self.bytes(theirs)
                .zip(self.bytes(id))
                .is_some_and(|(theirs, now)| !loses_words(b"", &theirs, &now))
        };
        added
            .iter()
            .any(|(other, id)| *id == theirs || is_like(other) && keeps_words(*id))
    }

    /// The session may build on a person's edit. It has undone it if the file is back as committed,
    /// or most of the words that the edit added are gone.
    fn was_undone(&self, path: &str, theirs: Oid, now: Oid) -> bool {
        let (Some(theirs), Some(now)) = (self.bytes(theirs), self.bytes(now)) else {
            return false;
        };
        let Checkpoint { head, root, .. } = self.start;
        let committed = head
            .as_ref()
            .and_then(|head| repo::committed_file(root, head, path));
        let is_reverted = committed
            .as_ref()
            .is_some_and(|text| text.lines().eq(now.lines()));
        is_reverted || loses_words(&committed.unwrap_or_default(), &theirs, &now)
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
