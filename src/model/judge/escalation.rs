//! `requiresHumanAfter`: the kinds of failure that call a person.

use regex::RegexBuilder;

use super::Case;

/// What tools print for each kind that a config may name, by the kind's singular.
const KINDS: [(&str, &str); 5] = [
    (
        "compilation-error",
        r"compil\w+ (failed|error)|(could not|cannot|failed to) compile|build failed|syntax ?error|error\[E\d+\]|error (TS|CS)\d+|:\d+:\d+: (fatal )?error:",
    ),
    (
        "test-failure",
        r"tests? (result: )?fail|failing tests?|\b[1-9]\d* (failed|failing)\b|^\W*(?-i:FAIL(ED)?)\b|^not ok\b|assertion ?(error|.*failed)",
    ),
    (
        "merge-conflict",
        r"merge conflict|^CONFLICT \(|^<{7} |unmerged (paths|files)|conflict marker",
    ),
    (
        "type-error",
        r"type ?error|mismatched types|is not assignable|incompatible types?|error TS\d+",
    ),
    (
        "lint-error",
        r"eslint|clippy::|prettier|lint(ing)? (error|warning|failed)",
    ),
];

/// No check prints this kind: the session says it.
const UNCLEAR: (&str, &str) = (
    "unclear-requirement",
    r"(requirements?|spec|specification)\b[^.\n]{0,40}\b(is|are|seems?) (unclear|ambiguous|contradictory)|(unclear|ambiguous|conflicting) requirements?|(you|please) clarify|need (some |more )?clarification",
);

/// The first entry that describes the case.
pub(super) fn first_match(case: &Case) -> Option<&str> {
    let entries = &case.config.human_in_loop.requires_human_after;
    let mut entries = entries.iter().map(|entry| entry.trim());
    entries.find(|entry| !entry.is_empty() && describes(entry, case))
}

fn describes(entry: &str, case: &Case) -> bool {
    let kind = entry.to_lowercase().replace([' ', '_'], "-");
    let kind = kind.strip_suffix('s').unwrap_or(&kind);
    if kind == UNCLEAR.0 && found(UNCLEAR.1, &case.reply) {
        return true;
    }
    let Some(failure) = &case.failure else {
        return false;
    };
    let known = KINDS.iter().find(|(name, _)| *name == kind);
    let as_words = regex::escape(kind).replace(r"\-", "[-_ ]");
    known.is_some_and(|(_, signs)| found(signs, failure))
        || found(entry, failure)
        || kind.contains('-') && found(&as_words, failure)
}

/// A pattern that is no regular expression is looked for as it stands.
fn found(pattern: &str, text: &str) -> bool {
    let mut builder = RegexBuilder::new(pattern);
    match builder.case_insensitive(true).multi_line(true).build() {
        Ok(regex) => regex.is_match(text),
        Err(_) => text.to_lowercase().contains(&pattern.to_lowercase()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_a_kind_a_regex_or_plain_words() {
        let cases = [
            ("compilation-errors", "error[E0425]: not found", true),
            ("compilation-errors", "test result: FAILED", false),
            ("Test failures", "test result: FAILED. 1 failed", true),
            ("test-failures", "--- FAIL: TestCart", true),
            ("test-failures", "9 passed; 0 failed\nlint error", false),
            ("merge-conflicts", "ok\n<<<<<<< HEAD\n", true),
            ("merge-conflicts", "version conflict", false),
            ("type-errors", "TypeError: x is undefined", true),
            (r"ORA-\d+", "ora-00942: no such table", true),
            ("disk-full", "write: Disk full", true),
            ("panic(", "at panic(main.go)", true),
            ("panic(", "all is calm", false),
        ];
        for (entry, failure, expected) in cases {
            let case = Case {
                failure: Some(failure.into()),
                ..Case::default()
            };
            assert_eq!(describes(entry, &case), expected, "{entry} in {failure}");
        }
    }

    #[test]
    fn a_reply_can_show_unclear_requirements_but_no_failure() {
        let case = Case {
            reply: "I fixed the merge conflict, but the spec for refunds is ambiguous.".into(),
            ..Case::default()
        };
        assert!(describes("unclear-requirements", &case));
        assert!(!describes("merge-conflicts", &case));
    }
}
