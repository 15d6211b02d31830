//! The flags that may follow `--`. `app-server` takes none but `-c`, so each becomes a setting.

use crate::model::Refusal;
use crate::model::text::lists;

pub const MODEL: &str = "model";
pub const SANDBOX: &str = "sandbox_mode";
pub const APPROVAL: &str = "approval_policy";

const SANDBOXES: &str = "read-only workspace-write danger-full-access";
const APPROVALS: &str = "on-request never";

/// Keys of Codex's `config.toml`, each with a value as `-c` takes it. The last of a key counts.
#[derive(Debug, Default, PartialEq)]
pub struct Overrides(pub Vec<(String, String)>);

impl Overrides {
    pub fn parse(words: &[String]) -> Result<Self, Refusal> {
        let mut overrides = Vec::new();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (flag, value) = match word.split_once('=') {
                Some((flag, value)) => (flag, Some(value)),
                None => (word, words.next()),
            };
            let value = value.filter(|value| !value.is_empty() && !value.starts_with('-'));
            let one_of = |allowed| value.filter(|value| lists(allowed, value));
            let (setting, wanted) = match flag {
                "--model" | "-m" => (Some(MODEL).zip(value), "a model's name"),
                "--sandbox" | "-s" => (Some(SANDBOX).zip(one_of(SANDBOXES)), SANDBOXES),
                "--ask-for-approval" | "-a" => (Some(APPROVAL).zip(one_of(APPROVALS)), APPROVALS),
                "--config" | "-c" => (value.and_then(|pair| pair.split_once('=')), "KEY=VALUE"),
                _ => {
                    return Err(
                        Refusal::usage(format!("{flag} cannot be passed to Codex")).hint(
                            "after --, give only --model, --sandbox, --ask-for-approval and -c",
                        ),
                    );
                }
            };
            let (key, value) = setting.ok_or_else(|| {
                Refusal::usage(format!("Codex's {flag} lacks a valid value"))
                    .hint(format!("it takes: {wanted}"))
            })?;
            overrides.push((key.trim().into(), value.trim().into()));
        }
        Ok(Self(overrides))
    }

    pub fn arguments(&self) -> impl Iterator<Item = String> {
        (self.0.iter()).flat_map(|(key, value)| ["-c".into(), format!("{key}={value}")])
    }
}

/// The first flag that only Codex has. Its `-c` is told from another agent's by the setting after it.
pub fn own_flag_among(words: &[String]) -> Option<&str> {
    words.iter().enumerate().find_map(|(index, word)| {
        let flag = word.split('=').next()?;
        let has_setting = words.get(index + 1).is_some_and(|next| {
            !next.starts_with('-')
                && next
                    .split_once('=')
                    .is_some_and(|(key, _)| !key.contains(' '))
        });
        let is_own = lists("--sandbox --ask-for-approval --config", flag);
        (is_own || flag == "-c" && has_setting).then_some(flag)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn each_flag_becomes_a_setting() {
        let line = "-m a --sandbox=read-only -a never -c model=\"b\" --config=x.y=[1]";
        let overrides = Overrides::parse(&words(line)).unwrap();
        let settings = Vec::from_iter(overrides.arguments().filter(|word| word != "-c"));
        let expected = "model=a sandbox_mode=read-only approval_policy=never model=\"b\" x.y=[1]";
        assert_eq!(settings, words(expected));
        for line in ["--sandbox wide", "--model", "-m -s", "-c x", "--tools Read"] {
            assert!(Overrides::parse(&words(line)).is_err(), "{line}");
        }
    }

    #[test]
    fn another_agents_short_flag_is_not_taken_for_ours() {
        assert_eq!(own_flag_among(&words("-c a.b=1")), Some("-c"));
        assert_eq!(own_flag_among(&words("-c --model=opus")), None);
    }
}
