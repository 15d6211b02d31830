//! Tells a loop's options from its prompt.
//!
//! Invariant: an option that cannot be understood is refused. It never falls back to "no limit".

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use super::words::TypedWord;
use crate::config;
use crate::model::Refusal;
use crate::model::project::looping::LoopSpec;

const MAX_ITERATIONS: &str = "--max-iterations";
const CONFIRMATIONS: &str = "--exit-confirmations";
const PROMPT_FILE: &str = "--prompt-file";
const VERIFY: &str = "--verify";
const WATCH: &str = "--watch-prompt-file";
const NO_CLASSIFIER: &str = "--no-classifier";
const OPTIONS: [&str; 6] = [
    MAX_ITERATIONS,
    CONFIRMATIONS,
    PROMPT_FILE,
    VERIFY,
    WATCH,
    NO_CLASSIFIER,
];

/// Programs that check nothing without a further word.
const LAUNCHERS: &[&str] = &[
    "bash", "bun", "bundle", "cargo", "deno", "dotnet", "go", "gradle", "mvn", "node", "npm",
    "npx", "pnpm", "poetry", "python", "python3", "sh", "uv", "yarn",
];

/// A word this few edits away from an option is a slip, not part of the prompt.
const SLIP_DISTANCE: usize = 2;
const MAX_PROMPT_BYTES: usize = 100_000;

pub fn parse(words: Vec<TypedWord>, cwd: &Path) -> Result<LoopSpec, Refusal> {
    let given = Given::sort(words)?;
    given.check_combination()?;
    let file = given.value(PROMPT_FILE).map(|file| locate(file, cwd));
    let prompt = match &file {
        Some(file) => read_prompt(file)?,
        None => given.prompt(),
    };
    if prompt.is_empty() {
        return Err(Refusal::usage("there is no prompt")
            .hint("say what to do, as in `fix the failing tests`"));
    }
    if prompt.len() > MAX_PROMPT_BYTES {
        return Err(
            Refusal::usage(format!("the prompt is over {MAX_PROMPT_BYTES} bytes"))
                .hint("put the details in a file that it names"),
        );
    }
    let confirmations = given.number(CONFIRMATIONS, 1)?.unwrap_or(1);
    Ok(LoopSpec {
        prompt,
        watched_file: if given.has(WATCH) { file } else { None },
        max_iterations: given.number(MAX_ITERATIONS, 0)?.and_then(NonZeroU32::new),
        exit_confirmations: if given.has(NO_CLASSIFIER) {
            None
        } else {
            NonZeroU32::new(confirmations)
        },
        verify: given.value(VERIFY).map(Into::into),
        earlier_line: None,
    })
}

#[derive(Default)]
struct Given {
    options: BTreeMap<&'static str, String>,
    prompt: Vec<TypedWord>,
}

impl Given {
    fn sort(words: Vec<TypedWord>) -> Result<Self, Refusal> {
        let mut given = Self::default();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let Some(option) = option_in(&word)? else {
                given.prompt.push(word);
                continue;
            };
            let (value, quoted) = value_of(option, &word, &mut words)?;
            // `--verify cargo test` would run `cargo`, which always passes.
            let runs_on = words
                .peek()
                .is_some_and(|next| !matches!(option_in(next), Ok(Some(_))));
            if option == VERIFY
                && !quoted
                && runs_on
                && (!given.prompt.is_empty() || LAUNCHERS.contains(&value.as_str()))
            {
                return Err(Refusal::usage(format!(
                    "it is unclear where the {VERIFY} command ends"
                ))
                .hint("put it in quotes"));
            }
            if given.options.insert(option, value).is_some() {
                return Err(Refusal::usage(format!("{option} is given twice")).hint("keep one"));
            }
        }
        Ok(given)
    }

    fn check_combination(&self) -> Result<(), Refusal> {
        let unused = [CONFIRMATIONS, VERIFY]
            .into_iter()
            .find(|option| self.has(option));
        match unused {
            Some(option) if self.has(NO_CLASSIFIER) => Err(Refusal::usage(format!(
                "{NO_CLASSIFIER} judges no turn, so {option} would do nothing"
            ))
            .hint("leave one out")),
            _ if self.has(WATCH) && !self.has(PROMPT_FILE) => {
                Err(Refusal::usage(format!("{WATCH} needs {PROMPT_FILE} FILE")))
            }
            _ if self.has(PROMPT_FILE) && !self.prompt.is_empty() => Err(Refusal::usage(format!(
                "there is both a prompt and {PROMPT_FILE}"
            ))
            .hint("leave one out, or quote a path that has spaces")),
            _ => Ok(()),
        }
    }

    fn has(&self, option: &str) -> bool {
        self.options.contains_key(option)
    }

    fn value(&self, option: &str) -> Option<&str> {
        self.options.get(option).map(String::as_str)
    }

    fn number(&self, option: &str, least: u32) -> Result<Option<u32>, Refusal> {
        let read = |text: &str| {
            let number = text.parse().ok().filter(|number| *number >= least);
            number.ok_or_else(|| {
                Refusal::usage(format!(
                    "{option} takes a whole number from {least} up, not {text:?}"
                ))
            })
        };
        self.value(option).map(read).transpose()
    }

    /// As typed, but for quotes around the whole of it.
    fn prompt(&self) -> String {
        let text: String = match &self.prompt[..] {
            [only] => only.value.clone(),
            words => words.iter().map(|word| word.typed.as_str()).collect(),
        };
        text.trim().into()
    }
}

fn option_in(word: &TypedWord) -> Result<Option<&'static str>, Refusal> {
    if !word.starts_with_dash() {
        return Ok(None);
    }
    let name = word.value.split('=').next().unwrap_or_default();
    let is_near =
        |option: &&str| strsim::damerau_levenshtein(&name.to_lowercase(), option) <= SLIP_DISTANCE;
    match OPTIONS.into_iter().find(is_near) {
        Some(option) if option != name => Err(Refusal::usage(format!("{name} is no option")).hint(
            format!("write {option}, or quote it if it belongs to the prompt"),
        )),
        found => Ok(found),
    }
}

/// The option's value, and whether it was quoted, so that it is clear where it ends.
fn value_of(
    option: &str,
    word: &TypedWord,
    rest: &mut impl Iterator<Item = TypedWord>,
) -> Result<(String, bool), Refusal> {
    let is_switch = [WATCH, NO_CLASSIFIER].contains(&option);
    let value = match word.value.split_once('=') {
        Some(_) if is_switch => return Err(Refusal::usage(format!("{option} takes no value"))),
        None if is_switch => return Ok((String::new(), true)),
        Some((_, value)) => Some((value.to_owned(), word.quoted)),
        None => rest.next().map(|next| (next.value, next.quoted)),
    };
    match value.filter(|(value, _)| !value.trim().is_empty() && !value.starts_with("--")) {
        Some((value, false)) if value.starts_with(['"', '\'']) => Err(Refusal::usage(format!(
            "the quote after {option} is never closed"
        ))),
        value => value.ok_or_else(|| Refusal::usage(format!("{option} needs a value"))),
    }
}

/// No shell has expanded `~`, and Claude Code's completion puts `@` before a path.
fn locate(file: &str, cwd: &Path) -> std::path::PathBuf {
    let as_given = cwd.join(file);
    let file = file.strip_prefix('@').unwrap_or(file);
    match (file.strip_prefix("~/"), std::env::home_dir()) {
        _ if as_given.exists() => as_given,
        (Some(inside), Some(home)) => home.join(inside),
        _ => cwd.join(file),
    }
}

fn read_prompt(file: &Path) -> Result<String, Refusal> {
    let text = config::read_text(file).map_err(Refusal::usage)?;
    match text.trim() {
        "" => {
            Err(Refusal::usage(format!("{} is empty", file.display()))
                .hint("write the prompt in it"))
        }
        prompt => Ok(prompt.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::super::words::split;
    use super::*;

    fn read(text: &str) -> Result<LoopSpec, Refusal> {
        parse(split(text), Path::new("/nowhere"))
    }

    #[test]
    fn a_prompt_stays_as_it_was_typed() {
        for prompt in [
            "fix \"it\" 'now' `id` $(id) !`touch x`\n  line two",
            "don't touch the 5\" disk in C:\\data\\",
            "make cargo test -- --nocapture --no-verify pass",
            "document the `--max-iterations` and \"--verify x\" options",
        ] {
            let spec = read(&format!(
                "--exit-confirmations 2 {prompt} --max-iterations=5"
            ))
            .unwrap();
            assert_eq!(spec.prompt, prompt);
            assert_eq!(spec.max_iterations, NonZeroU32::new(5));
            assert_eq!(spec.exit_confirmations, NonZeroU32::new(2));
        }
    }

    #[test]
    fn quotes_hold_a_whole_prompt_or_command() {
        for verify in [r#"--verify "grep \"a b\" c""#, r#"--verify='grep "a b" c'"#] {
            let spec = read(&format!("\"it's broken\" {verify}")).unwrap();
            assert_eq!(spec.prompt, "it's broken");
            assert_eq!(spec.verify.unwrap(), r#"grep "a b" c"#);
        }
        assert_eq!(read("--verify ./check fix it").unwrap().prompt, "fix it");
    }

    #[test]
    fn zero_is_no_cap_and_no_classifier_is_no_end() {
        let spec = read("go --max-iterations 0 --no-classifier").unwrap();
        assert_eq!((spec.max_iterations, spec.exit_confirmations), (None, None));
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        for (text, complaint) in [
            (" \n", "no prompt"),
            ("go --max-iterations", "needs a value"),
            ("go --max-iterations --no-classifier", "needs a value"),
            ("go --max-iterations ten", "whole number"),
            ("go --max-iterations -1", "whole number"),
            ("go --max-iterations 2.5", "whole number"),
            ("go --max-iterations 99999999999", "whole number"),
            ("go --max-iteration 5", "write --max-iterations"),
            ("go —max-iterations 5", "write --max-iterations"),
            ("go --max-iterations 5 --max-iterations 0", "twice"),
            ("go --exit-confirmations 0", "from 1 up"),
            ("go --no-classifier --exit-confirmations 2", "leave one out"),
            ("go --no-classifier --verify true", "leave one out"),
            ("go --no-classifier=false", "takes no value"),
            ("go --verify ''", "needs a value"),
            ("go --verify cargo test", "in quotes"),
            ("--verify cargo test fix it", "in quotes"),
            ("--verify 'cargo test go", "never closed"),
            ("go --watch-prompt-file", "needs --prompt-file"),
            ("go --prompt-file task.md", "both"),
            ("--prompt-file task.md", "task.md"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(complaint), "{text}: {error}");
        }
    }

    #[test]
    fn a_prompt_file_is_read_as_editors_save_it() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("my task.md");
        let read = || {
            parse(
                split("--prompt-file '@my task.md' --watch-prompt-file"),
                folder.path(),
            )
        };
        std::fs::write(&file, "\u{feff}Fix it.\r\n").unwrap();
        assert_eq!(read().unwrap().prompt, "Fix it.");
        assert_eq!(read().unwrap().watched_file.unwrap(), file);
        std::fs::write(&file, "\u{feff}\r\n").unwrap();
        assert!(read().unwrap_err().cause.contains("is empty"));
    }
}
