//! Notices that what a person had not committed is no longer in the folder.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};

use super::{Checkpoint, Ledger, Point, Result, Snapshot, Store};
use crate::repo;

/// Each costs a call of git.
const MOST_COMPARED: usize = 50;

impl Store {
    /// The paths whose uncommitted work the start holds and the latest checkpoint does not.
    pub(super) fn discarded(&self, ledger: &Ledger) -> Result<Vec<String>> {
        let (start, latest) = (ledger.find(Point::Start)?, ledger.find(Point::Latest)?);
        if ledger.uncommitted.is_empty() || start.tree == latest.tree || start.root != latest.root {
            return Ok(Vec::new());
        }
        let objects = self.objects(ledger)?;
        let mut touched = objects.differing(start, latest, &ledger.uncommitted)?;
        if touched.is_empty() {
            return Ok(touched);
        }
        let (before, now) = (objects.open(start)?, objects.open(latest)?);
        let mut compared = 0;
        touched.retain(|name| {
            let path = BString::from(name.as_str());
            match (before.files.get(&path), now.files.contains_key(&path)) {
                (None, _) => false,
                (Some(_), false) => !has_moved(&before, &now, &path),
                (Some(entry), true) => {
                    compared += 1;
                    !entry.is_left_out()
                        && compared <= MOST_COMPARED
                        && was_undone(start, &before, &now, name)
                }
            }
        });
        Ok(touched)
    }
}

impl super::Objects {
    /// Those of `paths` that `earlier` has and `later` has not or has otherwise. It opens only the
    /// trees on their way, since most turns touch none of them.
    fn differing(
        &self,
        earlier: &Checkpoint,
        later: &Checkpoint,
        paths: &[String],
    ) -> Result<Vec<String>> {
        let (earlier, later) = (
            self.0.find_tree(earlier.tree.parse()?)?,
            self.0.find_tree(later.tree.parse()?)?,
        );
        let id = |tree: &git2::Tree, path: &str| Some(tree.get_path(path.as_ref()).ok()?.id());
        let differs =
            |path: &&String| id(&earlier, path).is_some_and(|it| Some(it) != id(&later, path));
        Ok(paths.iter().filter(differs).cloned().collect())
    }
}

/// Whether a new file has its content, or its name and most of its words.
fn has_moved(before: &Snapshot, now: &Snapshot, path: &BString) -> bool {
    let name = |path: &BString| path.rsplit_str("/").next().map(<[u8]>::to_vec);
    let mut added = now
        .files
        .iter()
        .filter(|(it, _)| !before.files.contains_key(*it));
    added.any(|(other, entry)| {
        let keeps_words = || match (before.bytes(path), now.bytes(other)) {
            (Ok(theirs), Ok(now)) => !loses_words(b"", &theirs, &now),
            _ => false,
        };
        Some(entry) == before.files.get(path) || name(other) == name(path) && keeps_words()
    })
}

/// The session may build on a person's edit. It has undone it if the file is back as committed, or
/// most of the words that the edit added are gone.
fn was_undone(start: &Checkpoint, before: &Snapshot, now: &Snapshot, path: &str) -> bool {
    let (Ok(theirs), Ok(now)) = (before.bytes(path.as_bytes()), now.bytes(path.as_bytes())) else {
        return false;
    };
    let committed = start
        .head
        .as_ref()
        .and_then(|head| repo::committed_file(&start.root, head, path));
    let is_reverted = committed
        .as_ref()
        .is_some_and(|it| it.lines().eq(now.lines()));
    is_reverted || loses_words(&committed.unwrap_or_default(), &theirs, &now)
}

fn loses_words(committed: &[u8], theirs: &[u8], now: &[u8]) -> bool {
    let [committed, theirs, now] = [committed, theirs, now].map(count_words);
    let beyond_commit = |counts: &HashMap<&[u8], usize>, word: &[u8]| {
        counts
            .get(word)
            .unwrap_or(&0)
            .saturating_sub(*committed.get(word).unwrap_or(&0))
    };
    let (mut added, mut kept) = (0, 0);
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
