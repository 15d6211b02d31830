//! Finds secrets in text, and removes them. `filter` says which text that applies to.

mod env_file;
mod filter;
mod fingerprint;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::net::IpAddr;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub use self::env_file::is_env_file;
use self::env_file::is_mixed;
pub use self::filter::{Filter, HoldsProse, withhold};
pub use self::fingerprint::Fingerprint;
use crate::model::text::pattern;
use crate::model::{Env, Refusal, push_bounded};

pub const REDACTED: &str = "[redacted]";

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
            // In a diff, each line of a key that was deleted begins with a dash.
            r"[[:alnum:]+/]{40}(?:\n-[[:alnum:]+/=]|[[:alnum:]+/=\s]|\\[nr])*(?:-?-----END [A-Z ]+-----)?",
        ),
    ),
];

/// Shapes worth hiding in a log, but too common in tests and manuals to stop a push.
/// The group, where there is one, is the secret part.
const LIKELY: &[&str] = &[
    r"(?i:\bauthorization: *(?:bearer|basic|token) +)([\w.~+/=-]{16,})",
    r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    // Output that is cut to its end may hold a key without its first line.
    r"(?:[[:alnum:]+/]{40,}\s+)+(?:[[:alnum:]+/=]+\s+)?-----END [A-Z ]*PRIVATE KEY-----",
];

static CERTAIN_SHAPES: LazyLock<Regex> =
    LazyLock::new(|| any_of(CERTAIN.iter().map(|(_, shape)| format!("({shape})"))));
static LIKELY_SHAPES: LazyLock<Regex> =
    LazyLock::new(|| any_of(LIKELY.iter().map(|shape| shape.to_string())));

/// The log would keep the command without its secret, and the wrong command would be run.
pub fn secret_in_check() -> Refusal {
    Refusal::unfit("the check holds a password or key, which is never stored")
        .hint("put that in an environment variable or a script, and name that in the check")
}

/// Whether a part of the text has the shape of a secret, so that the log would not keep it.
pub fn has_secret(text: &str) -> bool {
    !Secrets::default().locate(text).is_empty()
}

fn any_of(shapes: impl Iterator<Item = String>) -> Regex {
    let pattern = shapes.collect::<Vec<_>>().join("|");
    Regex::new(&format!("(?-u:{pattern})")).expect("the shapes are valid patterns")
}

/// Knows secrets by their shape, and by the exact values that it has learnt.
#[derive(Clone, Default)]
pub struct Secrets {
    learnt: VecDeque<Learnt>,
    /// Of secrets that were learnt at another time, or by another process.
    fingerprints: Vec<Fingerprint>,
}

#[derive(Clone)]
struct Learnt {
    /// Such as "the value of DEPLOY_TOKEN".
    kind: String,
    value: String,
}

/// Where a secret is and what kind, but never the secret itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detection {
    /// Such as "a GitHub token".
    pub kind: &'static str,
    /// Counted from 1.
    pub line: usize,
}

impl Secrets {
    /// Learns a value, unless it is as plain as `postgres`: hiding that would garble paths and
    /// prose.
    pub fn learn(&mut self, value: &str) {
        self.learn_as("a key".into(), value);
    }

    fn learn_as(&mut self, kind: String, value: &str) {
        let value = value.trim();
        if value.len() >= if is_mixed(value) { 8 } else { 16 } {
            self.remember(kind, value);
        }
    }

    /// A diff or a quotation puts a sign before each line, so a long line is a secret by itself.
    fn remember(&mut self, kind: String, value: &str) {
        let lines = value.lines().map(str::trim);
        let parts = lines.filter(|line| line.len() >= 16 && is_mixed(line) && *line != value);
        for value in parts.chain([value]) {
            self.learnt.retain(|known| known.value != value);
            let learnt = Learnt {
                kind: kind.clone(),
                value: value.into(),
            };
            push_bounded(&mut self.learnt, learnt, MAX_LEARNT);
        }
    }

    /// Learns the value of each variable that is named like a secret.
    pub fn learn_env(&mut self, env: &Env) {
        for (name, value) in env {
            if names_a_secret(name) && !is_path(value) {
                self.learn_as(format!("the value of {name}"), value);
            }
        }
    }

    pub fn learn_all(&mut self, other: &Self) {
        for known in &other.learnt {
            self.remember(known.kind.clone(), &known.value);
        }
    }

    /// Adds a fingerprint for each learnt value that `known` lacks, and says whether there was any.
    pub fn add_fingerprints(&self, known: &mut Vec<Fingerprint>, salt: u64) -> bool {
        let values = self.learnt.iter().map(|learnt| learnt.value.as_str());
        let is_new = |value: &&str| !known.iter().any(|known| known.is_of(value));
        let new = Vec::from_iter(values.filter(is_new));
        known.extend(new.iter().map(|value| Fingerprint::of(value, salt)));
        known.drain(..known.len().saturating_sub(MAX_LEARNT));
        !new.is_empty()
    }

    #[must_use]
    pub fn with_fingerprints(self, fingerprints: Vec<Fingerprint>) -> Self {
        Self {
            fingerprints,
            ..self
        }
    }

    /// Without the values that are part of these names. A project's folder is known to everyone
    /// who works in it, whatever variable also holds it.
    pub fn sparing(&self, names: &[&str]) -> Cow<'_, Self> {
        let is_spared = |known: &Learnt| names.iter().any(|name| name.contains(&known.value));
        let mut secrets = Cow::Borrowed(self);
        if self.learnt.iter().any(is_spared) {
            secrets.to_mut().learnt.retain(|known| !is_spared(known));
        }
        secrets
    }

    /// Each secret in the text, with its kind.
    fn locate(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let likely = LIKELY_SHAPES
            .captures_iter(text)
            .filter_map(|groups| Some((groups.iter().flatten().last()?.range(), "a token or key")));
        let passwords = passwords_in(text).map(|span| (span, "the password in an address"));
        let shaped = certain_in(text).chain(likely).chain(passwords);
        let mut found: Vec<(_, &str)> = shaped.collect();
        found.extend(self.learnt_in(text));
        let known = self.fingerprints.iter();
        let places = known.flat_map(|fingerprint| fingerprint.places_in(text));
        found.extend(places.map(|span| (span, "a secret of the session")));
        found
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.locate(text).into_iter();
        let mut spans: Vec<_> = found.map(|(span, _)| span).collect();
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
    pub fn find(&self, text: &str) -> Option<Detection> {
        let shaped = certain_in(text)
            .find(|(span, _)| !is_placeholder(&text[span.clone()]))
            .map(|(span, kind)| (span.start, kind));
        let learnt = self
            .learnt_in(text)
            .map(|(span, _)| (span.start, "the value of a secret variable"));
        let found = shaped.into_iter().chain(learnt);
        let (start, kind) = found.min_by_key(|(start, _)| *start)?;
        let line = text[..start].matches('\n').count() + 1;
        Some(Detection { kind, line })
    }

    fn learnt_in<'a>(&'a self, text: &str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let is_present = |known: &&Learnt| text.contains(&known.value);
        let present = self.learnt.iter().filter(is_present);
        present.flat_map(|known| {
            let starts = text.match_indices(&known.value).map(|(start, _)| start);
            starts.map(|start| (start..start + known.value.len(), known.kind.as_str()))
        })
    }
}

fn certain_in(text: &str) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    CERTAIN_SHAPES.captures_iter(text).filter_map(|groups| {
        let mut kinds = groups.iter().skip(1).zip(CERTAIN);
        kinds.find_map(|(group, (kind, _))| Some((group?.range(), *kind)))
    })
}

fn passwords_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    /// A password, and the host that it is for.
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"://[\w.%+@$-]*:([^\s/"`<>{}\\]+)@(\[[[:xdigit:]:]+\]|[\w.-]*)"#)
    });
    /// A variable, what we have put in a password's place, or a port with a query after it.
    static NO_PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$|\$\(|\[redacted\]$|\d+[?#])"));
    let logins = LOGIN.captures_iter(text);
    logins
        .filter(|groups| !is_loopback(&groups[2]) && !NO_PASSWORD.is_match(&groups[1]))
        .filter_map(|groups| Some(groups.get(1)?.range()))
}

/// Only this machine can use the password of such a host, and tasks name them all the time.
fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']', '.']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// A variable may name a key's file. A key in base64 can begin with a slash too, but has no dot
/// and is hardly ever without a capital.
fn is_path(value: &str) -> bool {
    let is_rooted =
        value.starts_with('/') || value.starts_with("~/") || value.get(1..3) == Some(":\\");
    is_rooted && (value.contains(['.', '\\']) || !value.contains(char::is_uppercase))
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
    let has_ending = ENDINGS.iter().any(|ending| name.ends_with(ending));
    name.contains("BEARER") || has_ending && !is_public(&name)
}

/// Such a key identifies something, and unlocks nothing.
fn is_public(name: &str) -> bool {
    const ENDINGS: &[&str] = &["PROJECT_KEY", "PUBLIC_KEY", "PUBLISHABLE_KEY", "CACHE_KEY"];
    ENDINGS.iter().any(|ending| name.ends_with(ending))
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
