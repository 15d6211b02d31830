//! Finds secrets in text, and removes them.
//!
//! No shape takes in a quote or half of an escape, so JSON text is still JSON once redacted.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Env;

pub const REDACTED: &str = "[redacted]";
pub const SECRET_IN_CHECK: &str = "the check holds a password or key, which is never stored; \
    put that in an environment variable or a script, and name that in the check";

/// Past this many, the value that was learnt longest ago is forgotten.
const MAX_LEARNT: usize = 4096;

/// Shapes that are hardly ever anything but a secret.
const CERTAIN: &[(&str, &str)] = &[
    ("an Anthropic key", r"sk-ant-[\w-]{20,}"),
    (
        "an OpenAI key",
        r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[[:alnum:]]{48})",
    ),
    (
        "a GitHub token",
        r"gh[pousr]_[[:alnum:]]{36,}|github_pat_\w{40,}",
    ),
    ("a GitLab token", r"glpat-[\w-]{20,}"),
    ("an AWS key", r"\b(?:AKIA|ASIA)[A-Z2-7]{16}\b"),
    ("a Google key", r"\bAIza[\w-]{35}"),
    ("a Stripe key", r"[sr]k_live_[[:alnum:]]{20,}"),
    ("an npm token", r"npm_[[:alnum:]]{36}\b"),
    ("a PyPI token", r"pypi-AgE[\w-]{50,}"),
    ("a Slack token", r"xox[abeprs]-\d[\w-]{20,}"),
    ("an ntfy token", r"\btk_[a-z0-9]{29}\b"),
    (
        "a Slack webhook",
        r"https://hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{30,}",
    ),
    (
        "a Discord webhook",
        r"https://(?:\w+\.)?discord(?:app)?\.com/api/webhooks/\d+/[\w-]{30,}",
    ),
    (
        "a private key",
        concat!(
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\w:,\s-]|\\[nr])*?",
            r"[[:alnum:]+/]{40}(?:[[:alnum:]+/=\s]|\\[nr])*(?:-----END [A-Z ]+-----)?",
        ),
    ),
];

/// Shapes worth hiding in a log, but too common in tests and manuals to stop a push.
/// The group, where there is one, is the secret part.
const LIKELY: &[&str] = &[
    r"://[\w.%+-]*:([\w.%+~!*=-]+)@",
    r"(?i:\bauthorization: *(?:bearer|basic|token) +)([\w.~+/=-]{16,})",
    r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    // Output that is cut to its end may hold a key without its first line.
    r"(?:[[:alnum:]+/]{40,}\s+)+(?:[[:alnum:]+/=]+\s+)?-----END [A-Z ]*PRIVATE KEY-----",
];

static CERTAIN_SHAPES: LazyLock<Regex> =
    LazyLock::new(|| any_of(CERTAIN.iter().map(|(_, shape)| format!("({shape})"))));
static LIKELY_SHAPES: LazyLock<Regex> =
    LazyLock::new(|| any_of(LIKELY.iter().map(|shape| shape.to_string())));

fn any_of(shapes: impl Iterator<Item = String>) -> Regex {
    let pattern = shapes.collect::<Vec<_>>().join("|");
    Regex::new(&format!("(?-u:{pattern})")).expect("the shapes are valid patterns")
}

/// Knows secrets by their shape, and by the exact values that it has learnt.
#[derive(Clone, Default)]
pub struct Secrets {
    learnt: VecDeque<String>,
}

/// Where a secret is and what kind, but never the secret itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Such as "a GitHub token".
    pub kind: &'static str,
    /// Counted from 1.
    pub line: usize,
}

impl Secrets {
    /// Learns a value, unless it is as plain as `postgres`: hiding that would garble paths and prose.
    pub fn learn(&mut self, value: &str) {
        let value = value.trim();
        let mixed = value.contains(char::is_alphabetic) && value.contains(char::is_numeric);
        if value.len() < if mixed { 8 } else { 16 } {
            return;
        }
        self.learnt.retain(|known| known != value);
        if self.learnt.len() == MAX_LEARNT {
            self.learnt.pop_front();
        }
        self.learnt.push_back(value.to_owned());
    }

    /// Learns the value of each variable that is named like a secret.
    pub fn learn_env(&mut self, env: &Env) {
        for (_, value) in env.iter().filter(|(name, _)| names_a_secret(name)) {
            self.learn(value);
        }
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let certain = CERTAIN_SHAPES.find_iter(text).map(|found| found.range());
        let likely = LIKELY_SHAPES
            .captures_iter(text)
            .filter_map(|groups| groups.iter().flatten().last())
            .map(|found| found.range());
        let mut spans: Vec<_> = certain.chain(likely).chain(self.learnt_in(text)).collect();
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        spans.sort_by_key(|span| span.start);

        let mut clean = String::new();
        let mut done = 0;
        for span in spans {
            if span.start > done || clean.is_empty() {
                clean.push_str(&text[done..span.start]);
                clean.push_str(REDACTED);
            }
            done = done.max(span.end);
        }
        Cow::Owned(clean + &text[done..])
    }

    /// The first secret that is certain enough to stop a push.
    pub fn find(&self, text: &str) -> Option<Finding> {
        let shaped = CERTAIN_SHAPES
            .captures_iter(text)
            .filter(|groups| !is_placeholder(&groups[0]))
            .find_map(|groups| {
                let mut kinds = groups.iter().skip(1).zip(CERTAIN);
                kinds.find_map(|(group, (kind, _))| Some((group?.start(), *kind)))
            });
        let learnt = self
            .learnt_in(text)
            .map(|span| (span.start, "the value of a secret variable"));
        let (start, kind) = shaped
            .into_iter()
            .chain(learnt)
            .min_by_key(|(start, _)| *start)?;
        let line = text[..start].matches('\n').count() + 1;
        Some(Finding { kind, line })
    }

    fn learnt_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.learnt
            .iter()
            .filter(|value| text.contains(value.as_str()))
            .flat_map(|value| text.match_indices(value.as_str()))
            .map(|(start, value)| start..start + value.len())
    }
}

fn names_a_secret(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "APIKEY",
        "WEBHOOK",
        "WEBHOOK_URL",
        "CUSTOM_HEADERS",
        "_KEY",
        "_KEY_BASE",
        "_PASS",
        "_PWD",
        "_PAT",
        "_DSN",
        "_AUTH",
    ];
    let name = name.to_ascii_uppercase();
    name.contains("BEARER") || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Manuals and tests fill a key's shape with a word or with one repeated character.
fn is_placeholder(found: &str) -> bool {
    let found = found.to_ascii_lowercase();
    if found.starts_with("-----") {
        return false;
    }
    let repeats = |run: &[u8]| run.iter().all(|byte| *byte == run[0]);
    let words = [
        "example",
        "placeholder",
        "your-",
        "your_",
        "dummy",
        "-test-",
        "-fake-",
    ];
    words.iter().any(|word| found.contains(word)) || found.as_bytes().windows(8).any(repeats)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Assembled here, so that no scanner takes this file for a leak.
    fn noise(length: usize) -> String {
        "q7Zk2Rw9Xb4Nc6Vt".chars().cycle().take(length).collect()
    }

    fn private_key(line_break: &str) -> String {
        let edge = |word| format!("-----{word} RSA PRIVATE KEY-----");
        [edge("BEGIN"), noise(64), noise(10) + "==", edge("END")].join(line_break)
    }

    fn learnt(variables: &[(&str, &str)]) -> Secrets {
        let env = variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()));
        let mut secrets = Secrets::default();
        secrets.learn_env(&env.collect());
        secrets
    }

    #[test]
    fn each_certain_shape_is_found_and_removed() {
        let samples = [
            format!("sk-ant-api03-{}", noise(90)),
            format!("sk-proj-{}", noise(60)),
            format!("ghp_{}", noise(36)),
            format!("glpat-{}", noise(20)),
            format!("AKIA{}", "Q7ZK2RW5".repeat(2)),
            format!("AIza{}", noise(35)),
            format!("sk_live_{}", noise(24)),
            format!("npm_{}", noise(36)),
            format!("pypi-AgE{}", noise(70)),
            format!("xoxb-12-{}", noise(24)),
            format!("tk_{}", noise(29).to_lowercase()),
            format!("https://hooks.slack.com/services/T01/B02/{}", noise(24)),
            format!("https://discord.com/api/webhooks/12/{}", noise(60)),
            private_key("\n"),
        ];
        assert_eq!(samples.len(), CERTAIN.len());
        for (sample, &(kind, _)) in samples.iter().zip(CERTAIN) {
            let text = format!("é\nkey = '{sample}';");
            assert_eq!(Secrets::default().redact(&text), "é\nkey = '[redacted]';");
            assert_eq!(
                Secrets::default().find(&text),
                Some(Finding { kind, line: 2 })
            );
        }
    }

    #[test]
    fn likely_secrets_are_hidden_but_stop_no_push() {
        let key = private_key("\n");
        for (text, clean) in [
            (
                "postgres://app:hunter2@db/shop",
                "postgres://app:[redacted]@db/shop",
            ),
            (
                "Authorization: Bearer abcdef0123456789",
                "Authorization: Bearer [redacted]",
            ),
            (key.split_once('\n').unwrap().1, REDACTED),
        ] {
            assert_eq!(Secrets::default().redact(text), clean);
            assert_eq!(Secrets::default().find(text), None);
        }
    }

    #[test]
    fn placeholders_and_lookalikes_raise_no_alarm() {
        for text in [
            &format!("ghp_{}", "x".repeat(36)),
            &format!("AKIA{}", "IOSFODNN7EXAMPLE"),
            "sk-ant-api03-your-key-goes-right-here",
            "if pem.starts_with(\"-----BEGIN RSA PRIVATE KEY-----\") {",
            "task-admin-review-the-pending-requests-before-the-next-release",
        ] {
            assert_eq!(Secrets::default().find(text), None, "{text}");
        }
    }

    #[test]
    fn only_telling_values_of_secret_variables_are_learnt() {
        let secrets = learnt(&[
            ("DEPLOY_TOKEN", "blue4horse"),
            ("PGPASSWORD", "postgres"),
            ("PWD", "/home/me/shop2024"),
            ("TOKEN_FILE", "/home/me/token2024"),
        ]);
        assert_eq!(
            secrets.redact("blue4horse postgres /home/me/shop2024 /home/me/token2024"),
            "[redacted] postgres /home/me/shop2024 /home/me/token2024"
        );
        assert_eq!(
            secrets.find("\n\nblue4horse").map(|found| found.line),
            Some(3)
        );
    }

    #[test]
    fn overlapping_secrets_leave_no_part_behind() {
        let secrets = learnt(&[("A_KEY", "abcd1234efgh"), ("B_KEY", "1234efgh5678")]);
        assert_eq!(secrets.redact("<abcd1234efgh5678>"), "<[redacted]>");
    }

    #[test]
    fn json_text_stays_json() {
        let json = serde_json::json!({ "verify": format!("echo \"{}\"", private_key("\n")) });
        assert_eq!(
            Secrets::default().redact(&json.to_string()),
            r#"{"verify":"echo \"[redacted]\""}"#
        );
    }
}
