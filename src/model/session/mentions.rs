//! Claude Code reads the file that an `@path` in a prompt names, and asks no permission.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::State;
use crate::model::text::pattern;

/// An `@` within a word, as in an address, names no file.
static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^[:ascii:]])@"));

/// Puts a backslash before each mention that the person did not write.
pub fn defuse(text: &str, state: &State) -> String {
    if !text.contains('@') {
        return text.into();
    }
    let phase = state.phase_config();
    let persons = [
        state.task(),
        phase.and_then(|it| it.entry_command.as_deref()),
        phase.and_then(|it| it.description.as_deref()),
        state.config.plan.as_ref().map(|it| &*it.background),
    ];
    let words = persons
        .into_iter()
        .flatten()
        .flat_map(str::split_whitespace);
    defuse_all_but(text, &words.filter(|it| it.starts_with('@')).collect())
}

/// For text of which the person wrote nothing.
pub(in crate::model) fn defuse_all(text: &str) -> String {
    defuse_all_but(text, &HashSet::new())
}

fn defuse_all_but(text: &str, kept: &HashSet<&str>) -> String {
    let defuse = |word: &str| {
        // A quoted path goes on past its first word, so that word vouches for nothing.
        let bare = word.trim_end();
        let is_whole = !bare.starts_with("@\"") || bare.len() > 2 && bare.ends_with('"');
        if kept.contains(bare) && is_whole {
            return word.to_owned();
        }
        let escape = |parts: &Captures| format!("{}\\@", &parts[1]);
        MENTION.replace_all(word, escape).into_owned()
    };
    text.split_inclusive(char::is_whitespace)
        .map(defuse)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mention_that_the_person_wrote_stays_one() {
        let kept = HashSet::from(["@spec.md", "@\"my"]);
        let cases = [
            (
                "@/etc/passwd and\n> @~/key",
                "\\@/etc/passwd and\n> \\@~/key",
            ),
            (
                "see @spec.md, or @spec.md now",
                "see \\@spec.md, or @spec.md now",
            ),
            (
                "@\"my secret\" 見て。@key、@more",
                "\\@\"my secret\" 見て。\\@key、\\@more",
            ),
            (
                "me@example.com npm:@scope/x a @ b",
                "me@example.com npm:@scope/x a \\@ b",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(defuse_all_but(text, &kept), expected);
        }
    }
}
