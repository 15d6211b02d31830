//! Disarms mentions in foreign text, since an agent reads the file that one such as `@path` names,
//! and asks no permission.

use std::collections::HashSet;

use crate::model::{Mention, State};

const WORD_JOINER: char = '\u{2060}';

/// Disarms each mention that the person did not write.
pub fn defuse(text: &str, state: &State, mention: Mention) -> String {
    let sign = mention.sign();
    if !text.contains(sign) {
        return text.into();
    }
    let phase = state.phase_config();
    let persons = [
        state.task(),
        phase.and_then(|phase| phase.entry_command.as_deref()),
        phase.and_then(|phase| phase.description.as_deref()),
        state.config.plan.as_ref().map(|plan| &*plan.background),
    ];
    let texts = persons.into_iter().flatten().chain(state.checks());
    let words = texts.flat_map(str::split_whitespace);
    let kept = words.filter(|word| word.contains(sign)).collect();
    defuse_all_but(text, &kept, mention)
}

/// For text of which the person wrote nothing.
pub(in crate::model) fn defuse_all(text: &str, mention: Mention) -> String {
    defuse_all_but(text, &HashSet::new(), mention)
}

fn defuse_all_but(text: &str, kept: &HashSet<&str>, mention: Mention) -> String {
    let sign = mention.sign();
    let defuse = |word: &str| {
        // A quoted path goes on past its first word, so that word vouches for nothing.
        let bare = word.trim_end();
        let quoted = bare
            .strip_prefix(sign)
            .and_then(|rest| rest.strip_prefix('"'));
        let is_whole = quoted.is_none_or(|rest| rest.ends_with('"'));
        if kept.contains(bare) && is_whole {
            return word.to_owned();
        }
        let mut defused = String::new();
        for symbol in word.chars() {
            match mention {
                // A sign within a word, as in an address, names no file.
                Mention::Word(_)
                    if symbol == sign && !defused.ends_with(|before: char| before.is_ascii()) =>
                {
                    defused.push('\\');
                }
                Mention::Anywhere(_)
                    if defused.ends_with(sign)
                        && (symbol.is_alphanumeric() || "_-:".contains(symbol)) =>
                {
                    defused.push(WORD_JOINER);
                }
                _ => {}
            }
            defused.push(symbol);
        }
        defused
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
            assert_eq!(defuse_all_but(text, &kept, Mention::Word('@')), expected);
        }
        let kept = HashSet::from(["$mine"]);
        assert_eq!(
            defuse_all_but(
                "$mine `$a` x\\$b $(c) $\u{2060}d",
                &kept,
                Mention::Anywhere('$')
            ),
            "$mine `$\u{2060}a` x\\$\u{2060}b $(c) $\u{2060}d"
        );
    }
}
