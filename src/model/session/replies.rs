//! The lines with which a session stops short, as the prompts ask it to.

use crate::model::Ending;
use crate::model::text::{clip, tail};

const FLAGS: [&str; 3] = ["BLOCKED", "NOT DONE", "WAITING"];
const FENCE: &str = "```";

pub fn blocked(reply: &str) -> Option<&str> {
    flagged(reply, "BLOCKED")
}

/// What the session says is missing.
pub fn not_done(reply: &str) -> Option<&str> {
    flagged(reply, "NOT DONE")
}

/// What the session says that it needs of a background task.
pub fn waiting(reply: &str) -> Option<&str> {
    flagged(reply, "WAITING")
}

/// The end of a reply, which says what the whole one says with these lines.
pub fn shorten(reply: &str) -> String {
    const KEPT_LINE: usize = 300;
    if reply.len() <= Ending::REPLY_BYTES {
        return reply.into();
    }
    let end = tail(reply, Ending::REPLY_BYTES * 3 / 4);
    // A line that is cut could begin with one of the words.
    let end = end
        .split_once('\n')
        .filter(|(_, lines)| !lines.trim().is_empty())
        .map_or(end, |(_, lines)| lines);
    let before = &reply[..reply.len() - end.len()];
    let is_fenced = before.lines().filter(|line| is_fence(line)).count() % 2 == 1;
    let end = format!("…\n{}{end}", if is_fenced { "```\n" } else { "" });
    let lost = |word: &&str| {
        let what = flagged(reply, word).filter(|_| flagged(&end, word).is_none())?;
        let what = &what[..what.floor_char_boundary(KEPT_LINE)];
        Some(format!("{word}: {}\n", clip(what, KEPT_LINE)))
    };
    FLAGS.iter().filter_map(lost).chain([end.clone()]).collect()
}

fn is_fence(line: &str) -> bool {
    line.trim_start().starts_with(FENCE)
}

/// Whether a flag's text means "nothing", as in a status block's "BLOCKED: none".
fn is_nothing(what: &str) -> bool {
    const NOTHING: [&str; 11] = [
        "none",
        "nothing",
        "no",
        "n/a",
        "na",
        "false",
        "no blockers",
        "not blocked",
        "nothing is missing",
        "none currently",
        "none at this time",
    ];
    let clause = what.split(['(', '—', ',', '.']).next().unwrap_or_default();
    let what = clause.split(" - ").next().unwrap_or_default();
    let words = what
        .trim_matches(|c: char| !c.is_alphanumeric())
        .to_lowercase();
    NOTHING.contains(&words.as_str()) || matches!(what.trim(), "-" | "–")
}

/// What follows `word` and a colon at the start of a line. Quoted and fenced lines do not count,
/// but a fence that is never closed hides nothing.
fn flagged<'a>(reply: &'a str, word: &str) -> Option<&'a str> {
    let mut fenced = false;
    let mut fences_left = reply.lines().filter(|line| is_fence(line)).count();
    let own_lines = reply.lines().filter(|line| {
        if is_fence(line) {
            fences_left -= 1;
            fenced = !fenced && fences_left > 0;
        }
        !fenced
    });
    let markup = |c: char| "*_#` ".contains(c);
    let reasons = own_lines.filter_map(|line| {
        let rest = line.trim_start_matches(markup).strip_prefix(word)?;
        Some(
            rest.trim_start_matches(['*', '_'])
                .strip_prefix(':')?
                .trim_matches(markup),
        )
    });
    reasons.last().filter(|what| !is_nothing(what))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_of_the_models_own_reads_as_blocked() {
        let cases = [
            ("Tried twice.\nBLOCKED: need the key", Some("need the key")),
            ("**BLOCKED:** need the key", Some("need the key")),
            ("**BLOCKED**: need the key\nThanks.", Some("need the key")),
            ("I would say BLOCKED: if I were.", None),
            ("> BLOCKED: quoted", None),
            ("```\nBLOCKED: in a log\n```\nAll done.", None),
            ("BLOCKED_USERS: 3", None),
            ("**BLOCKED:** none", None),
            ("BLOCKED: N/A (all is well)", None),
            (
                "BLOCKED: no database is running",
                Some("no database is running"),
            ),
            ("```sh\nmake\nBLOCKED: need the key", Some("need the key")),
            (crate::model::project::prompts::UNATTENDED, None),
        ];
        for (reply, reason) in cases {
            assert_eq!(blocked(reply), reason, "{reply}");
        }
    }

    #[test]
    fn a_reply_of_any_length_says_the_same_when_it_is_shortened() {
        let log = "  at connect (db.js:12)\n".repeat(500);
        let cases = [
            (format!("```\n{log}```\nBLOCKED: the key"), Some("the key")),
            (
                format!("BLOCKED: the key\n```\n{log}```\nThat is all."),
                Some("the key"),
            ),
            (format!("```\n{log}BLOCKED: in a log\n```\nAll done."), None),
            (
                format!("{}\nBLOCKED: the key", "x".repeat(9000)),
                Some("the key"),
            ),
        ];
        for (reply, reason) in cases {
            let short = shorten(&reply);
            assert!(short.len() <= Ending::REPLY_BYTES);
            assert_eq!((blocked(&reply), blocked(&short)), (reason, reason));
        }
    }
}
