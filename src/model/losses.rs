//! What of the person's is gone from their folder, and the words in which they are told.

use serde::{Deserialize, Serialize};

use super::checkpoints::MOST_PATHS;
use super::text;

/// What of the person's a folder has lost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    /// Files that a checkpoint holds.
    pub files: Tally,
    /// Branches, tags, stashes and staged versions.
    pub history: Tally,
    /// What no checkpoint holds, of either kind. It is never promised.
    pub unkept: Tally,
}

/// How many things there are, with the names of the first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub count: usize,
    pub first: Vec<String>,
}

impl Tally {
    pub fn of(names: &[impl ToString]) -> Self {
        let first = names.iter().take(MOST_PATHS).map(ToString::to_string);
        Self {
            count: names.len(),
            first: first.collect(),
        }
    }

    fn exceeds(&self, known: &Self) -> bool {
        // Once some are back, others move up among the first.
        let is_fully_named = known.count == known.first.len();
        self.count > known.count
            || is_fully_named && self.first.iter().any(|name| !known.first.contains(name))
    }
}

impl Losses {
    pub fn is_empty(&self) -> bool {
        !self.can_be_restored() && self.unkept.count == 0
    }

    pub fn can_be_restored(&self) -> bool {
        self.files.count > 0 || self.history.count > 0
    }

    pub(super) fn exceed(&self, known: &Self) -> bool {
        self.files.exceeds(&known.files)
            || self.history.exceeds(&known.history)
            || self.unkept.exceeds(&known.unkept)
    }

    /// `80 files and 1 item of git's history`.
    pub fn amount(&self) -> String {
        let parts = [
            (&self.files, "file", ""),
            (&self.history, "item", " of git's history"),
            (&self.unkept, "item", " with no copy"),
        ];
        let parts = parts.iter().filter(|(tally, ..)| tally.count > 0);
        Vec::from_iter(parts.map(|(tally, noun, rest)| text::count(tally.count, noun) + rest))
            .join(" and ")
    }

    /// A sentence for each kind, with its names.
    pub fn sentences(&self) -> Vec<String> {
        let Self {
            files,
            history,
            unkept,
        } = self;
        let mut sentences = Vec::new();
        if files.count > 0 {
            let amount = text::count(files.count, "file");
            sentences.push(format!(
                "{amount} lost what you had not committed: {}.",
                text::quoted_list(&files.first)
            ));
        }
        if history.count > 0 {
            let more = if history.count > history.first.len() {
                " and more"
            } else {
                ""
            };
            sentences.push(format!(
                "Git no longer has {}{more}.",
                text::one_line(&history.first.join(", "))
            ));
        }
        if unkept.count > 0 {
            let amount = text::count(unkept.count, "item");
            sentences.push(format!(
                "{amount} cannot be brought back, for lack of a copy: {}.",
                text::quoted_list(&unkept.first)
            ));
        }
        sentences
    }

    /// The command that brings back all that can be had, from any folder. `restore` is how it begins.
    pub fn rescue(&self, restore: &str) -> Option<String> {
        self.can_be_restored()
            .then(|| format!("{restore} start --lost"))
    }

    /// The command comes first, since a phone shows only the start of a notice.
    pub fn account(&self, restore: &str) -> String {
        let rescue = self.rescue(restore);
        let rescue = rescue.map(|command| format!("To bring it back:\n{command}"));
        Vec::from_iter(rescue.into_iter().chain(self.sentences())).join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_no_checkpoint_holds_is_named_and_not_promised() {
        let losses = Losses {
            unkept: Tally::of(&["film.mov"]),
            ..Losses::default()
        };
        assert_eq!(
            losses.account("claude-watchdog restore shop"),
            r#"1 item cannot be brought back, for lack of a copy: "film.mov"."#
        );
    }

    #[test]
    fn only_a_further_loss_is_news() {
        let of = |numbers: std::ops::Range<u32>| Tally::of(&Vec::from_iter(numbers));
        assert!(of(0..81).exceeds(&of(0..80)));
        assert!(of(1..3).exceeds(&of(0..2)));
        assert!(!of(10..80).exceeds(&of(0..80)));
    }
}
