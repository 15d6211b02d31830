//! Tells a question that a plain yes answers from one that needs words.

use std::sync::LazyLock;

use regex::Regex;

use super::replies;
use crate::model::text::pattern;

const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];

/// Alternatives, by a word or by their numbers, or a request to be told something.
static WANTS_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) \s(or|vs\.?|oder|ou|oppure|или)\s | 还是 | それとも | \(?\b[1a]\).*\b[2b]\)
        | \b(tell|give|send)\ me\b | \b(provide|specify|clarify)\b",
    )
});
static YES_OR_NO: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^\W*(may|can|could|shall|should|is|are|do|does|will|would|ok|okay)\b")
});
static OPEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(which|what|who|whose|where|when|why|how|welche[mnrs]?|wie|quel(le)?s?|qué|cuál)\b",
    )
});
static ASKS_LEAVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(approv|permission|confirm|go-ahead|consent)"));

/// Whether a yes answers what a reply asks. One that asks nothing only waits for leave to go on.
pub fn takes_a_yes(reply: &str) -> bool {
    let last_question = || {
        reply
            .lines()
            .rfind(|line| line.trim_end().ends_with(QUESTION_MARKS))
    };
    let Some(line) = replies::blocked(reply).or_else(last_question) else {
        return true;
    };
    let line = line.replace(" or not", "");
    let Some((question, _)) = line.rsplit_once(QUESTION_MARKS) else {
        return ASKS_LEAVE.is_match(&line) && !WANTS_WORDS.is_match(&line);
    };
    let sentence = question.rsplit(". ").next().unwrap_or(question);
    !WANTS_WORDS.is_match(sentence) && (YES_OR_NO.is_match(sentence) || !OPEN.is_match(sentence))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_yes_or_no_question_takes_a_yes() {
        for (reply, expected) in [
            ("BLOCKED: may I drop `users`, which is unused?", true),
            (
                "BLOCKED: It is old or unused. Shall I drop it or not?",
                true,
            ),
            ("BLOCKED: I need your approval to migrate", true),
            ("Half done.\nDarf ich die Tabelle löschen?", true),
            ("Half done.", true),
            ("BLOCKED: default (1) or opt-in (2)?", false),
            ("BLOCKED: Should it be oak or pine?", false),
            ("BLOCKED: for the till, which port?", false),
            ("BLOCKED: can you give me the key?", false),
            ("BLOCKED: I need the staging password", false),
            ("Which do you prefer?\n\n1. Postgres\n2. SQLite", false),
            ("BLOCKED: Eiche oder Kiefer?", false),
        ] {
            assert_eq!(takes_a_yes(reply), expected, "{reply}");
        }
    }
}
