//! The secrets in a project's `.env` files.
//!
//! Such a file also holds regions, hosts and the names of models. Hiding those would garble checks
//! and prompts, so a value counts only if its name or its look says that it is a secret.

use std::sync::LazyLock;

use regex::Regex;

use super::{Secrets, is_path, is_placeholder, is_public, names_a_secret, passwords_in};
use crate::model::proof::paths;
use crate::model::text::{lists, pattern};

/// Templates and local set-ups have these for passwords, and so has ordinary prose.
const STOCK_WORDS: &str = "development disabled localhost password postgres production \
    required undefined";
/// In an environment these words are often harmless, but hardly ever in a `.env` file.
const TELLING_WORDS: &str = "CREDENTIAL CREDENTIALS PASS PASSWORD PW SALT SECRET";

/// Whether a file is one of variables, as `.env`, `.env.local` and `prod.env` are.
pub fn is_env_file(path: &str) -> bool {
    let name = paths::name(path).to_ascii_lowercase();
    name.starts_with(".env") || name.ends_with(".env") || name.starts_with(".dev.vars")
}

impl Secrets {
    /// A template such as `.env.example` teaches nothing, since its values are made up.
    pub fn learn_env_file(&mut self, name: &str, text: &str) {
        let is_template = |part| lists("dist example sample template", part);
        if name.split('.').any(is_template) {
            return;
        }
        for (name, value) in assignments(text) {
            let kind = || format!("the value of {name}");
            if is_secret(name, value) {
                self.remember(kind(), value);
            }
            let passwords = passwords_in(value).map(|password| &value[password]);
            for password in passwords.filter(|password| is_secret("PASSWORD", password)) {
                self.remember(kind(), password);
            }
        }
    }
}

/// A parser would stop at a line of shell, and would expand a `$` in a password.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?mRx) ^ [\ \t\x{feff}\#]* (?:export\ +)? ([\w.-]+) [\ \t]* = [\ \t]*
            (?: "((?s:[^"\\]|\\.)*)" | '([^']*)' | (.*?) (?:[\ \t]+\#.*)? $ )"#,
        )
    });
    ASSIGNMENT.captures_iter(text).filter_map(|groups| {
        let value = groups.iter().flatten().last()?;
        Some((groups.get(1)?.as_str(), value.as_str().trim()))
    })
}

fn is_secret(name: &str, value: &str) -> bool {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\$([{(]|[A-Z_]+$)"));
    let name = name.to_ascii_uppercase();
    let is_named = names_a_secret(&name) || name.split('_').any(|word| lists(TELLING_WORDS, word));
    let lower = value.to_ascii_lowercase();
    let is_telling = value.len() >= if is_mixed(value) { 6 } else { 8 }
        && !lists(STOCK_WORDS, &lower)
        && !(lower.contains("change") || is_placeholder(value));
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    let looks_random = runs.any(|run| run.len() >= 12 && is_mixed(run));
    // A web framework builds a variable such as `NEXT_PUBLIC_KEY` into its pages.
    let is_published = is_public(&name) || name.split('_').any(|word| word == "PUBLIC");
    (is_named && is_telling || looks_random)
        && !(is_published || is_path(value) || REFERENCE.is_match(value))
}

pub(super) fn is_mixed(value: &str) -> bool {
    value.contains(char::is_alphabetic) && value.contains(char::is_numeric)
}
