//! The lines with which a session stops short, as the prompts ask it to.

pub fn blocked(reply: &str) -> Option<&str> {
    flagged(reply, "BLOCKED")
}

/// What the session says is missing. "Nothing" is its way of saying that it is done.
pub fn not_done(reply: &str) -> Option<&str> {
    let is_nothing = |what: &&str| {
        let what = what
            .trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase();
        ["nothing", "none", "n/a", "nothing is missing"].contains(&what.as_str())
    };
    flagged(reply, "NOT DONE").filter(|what| !is_nothing(what))
}

/// What follows `word` and a colon at the start of a line. Quoted and fenced lines do not count.
fn flagged<'a>(reply: &'a str, word: &str) -> Option<&'a str> {
    let mut fenced = false;
    let own_lines = reply.lines().filter(|line| {
        fenced ^= line.trim_start().starts_with("```");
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
    reasons.last()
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
            (super::super::UNATTENDED, None),
        ];
        for (reply, reason) in cases {
            assert_eq!(blocked(reply), reason, "{reply}");
        }
    }
}
