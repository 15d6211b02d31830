//! A session's command line, taken apart so that it can be given again.
//!
//! `--resume` forgets most flags, restrictions among them, and replaying a command line as it is
//! can open the wrong conversation or submit the old prompt.

mod table;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fmt::Display;
use std::path::Path;

use serde_json::{Value, json};

use self::table::Takes;
use super::ConfigDir;
use super::lenient::read_small;
use super::settings::{self, HookSettings};
use crate::model::{Env, Refusal};

const SKIP_PERMISSIONS: &str = "--dangerously-skip-permissions";
const BYPASS_MODE: &str = "bypassPermissions";
/// Stands for words that may be an unknown flag's value, and may be the prompt.
const IN_DOUBT: &str = "[in doubt]";

/// Claude Code's flags with their values, in the order given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags(Vec<Flag>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Flag {
    name: String,
    values: Vec<String>,
    /// Written as `--name=value`, which lets a value start with a dash.
    joined: bool,
}

impl Flags {
    /// From a process's whole command line. An interpreter's script is dropped like a prompt.
    pub fn from_argv(argv: &[String]) -> Self {
        let is_script = |word: &String| word.ends_with(".js") && !word.contains(' ');
        let script = argv.iter().take(4).position(is_script);
        let stem = argv.first().and_then(|path| Path::new(path).file_stem());
        let is_node = stem.is_some_and(|stem| stem == "node");
        let skipped = match script {
            Some(script) if is_node => script + 1,
            _ => 1,
        };
        Self::read(argv.get(skipped..).unwrap_or_default(), Takes::Unknown)
    }

    /// From words that are meant to be flags. A prompt among them is dropped.
    pub fn parse(words: &[String]) -> Self {
        Self::read(words, Takes::Optional)
    }

    /// `unknown` is what a flag takes that is not in our table.
    fn read(words: &[String], unknown: Takes) -> Self {
        let mut words: VecDeque<_> = words.iter().cloned().collect();
        let mut flags = Vec::new();
        while let Some(word) = words.pop_front().filter(|word| word != "--") {
            if is_flag(&word) {
                flags.push(Flag::read(&word, &mut words, unknown));
            }
        }
        Self(flags)
    }

    /// The flags for a new session, less `--settings` and those that choose print mode.
    pub fn for_launch(&self) -> Vec<String> {
        self.words(|_| true)
    }

    /// Those of [`Self::for_launch`] that may stand before `--resume ID -- PROMPT`.
    pub fn for_restart(&self) -> Vec<String> {
        self.words(|flag| !table::is_placing(&flag.name))
    }

    fn words(&self, keep: impl Fn(&Flag) -> bool) -> Vec<String> {
        let kept = self
            .0
            .iter()
            .filter(|flag| flag.is_replayed() && keep(flag));
        kept.flat_map(Flag::words).collect()
    }

    /// These flags for a session that has since changed to `mode`, so that a restart neither
    /// widens what the person narrowed nor plans again what they approved.
    pub fn in_mode(mut self, mode: &str) -> Self {
        if self.has(SKIP_PERMISSIONS) && mode == BYPASS_MODE {
            return self;
        }
        self.0
            .retain(|flag| flag.name != SKIP_PERMISSIONS && flag.name != "--permission-mode");
        self.0.push(Flag {
            name: "--permission-mode".into(),
            values: vec![mode.into()],
            joined: false,
        });
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|flag| flag.name == name)
    }

    /// The value that counts: the last one given.
    pub fn value(&self, name: &str) -> Option<&str> {
        let flag = self.0.iter().rfind(|flag| flag.name == name)?;
        flag.values.first().map(String::as_str)
    }

    /// The person's `--settings` with our hooks and the todo tools, since only one `--settings`
    /// counts. It may hold their secrets, so it belongs in a private file. The edit tools are
    /// denied in the checkout that is `out_of_bounds`.
    pub fn settings(
        &self,
        cwd: &Path,
        hooks: &HookSettings,
        out_of_bounds: Option<&Path>,
        variables: Env,
    ) -> Result<String, Refusal> {
        let mut theirs = self.own_settings(cwd)?;
        if let Some(top) = theirs.as_object_mut()
            && let Value::Object(env) = top.entry("env").or_insert(json!({}))
        {
            env.entry("CLAUDE_CODE_ENABLE_TODO_TOOLS")
                .or_insert("1".into());
            env.extend(
                variables
                    .into_iter()
                    .map(|(name, value)| (name, value.into())),
            );
        }
        if let (Some(checkout), Some(top)) = (out_of_bounds, theirs.as_object_mut())
            && let Value::Object(permissions) = top.entry("permissions").or_insert(json!({}))
            && let Value::Array(denied) = permissions.entry("deny").or_insert(json!([]))
        {
            denied.extend(rules_against_edits(checkout).map(Value::from));
        }
        hooks
            .add_to(&format!("{theirs:#}"))
            .map_err(|error| self.unusable(error))
    }

    fn own_settings(&self, cwd: &Path) -> Result<Value, Refusal> {
        let text = match self.settings_file() {
            Some(file) => read_small(&cwd.join(file)).map_err(|error| self.unusable(error))?,
            None => self.value("--settings").unwrap_or_default().into(),
        };
        settings::values(&text).map_err(|error| self.unusable(error))
    }

    fn settings_file(&self) -> Option<&str> {
        self.value("--settings")
            .filter(|given| !given.trim_start().starts_with('{'))
    }

    fn unusable(&self, cause: impl Display) -> Refusal {
        let file = self.settings_file();
        let given = file.map_or("text".into(), |file| format!("file {file}"));
        Refusal::usage(format!("cannot use the --settings {given}: {cause}"))
            .hint("correct it and try again")
    }

    /// The mode that a session started in `cwd` is asked to use, as hooks spell it. With `None`
    /// Claude Code chooses: `default` in print mode, and perhaps `auto` at a terminal.
    pub fn permission_mode(&self, config: &ConfigDir, cwd: &Path) -> Option<String> {
        if self.has(SKIP_PERMISSIONS) {
            return Some(BYPASS_MODE.into());
        }
        let given = self.value("--permission-mode").map(String::from);
        let mode = given.or_else(|| self.default_mode(config, cwd))?;
        Some(if mode == "manual" {
            "default".into()
        } else {
            mode
        })
    }

    /// What a session in `mode` would ask leave for again and again, since no rule allows it.
    pub fn asks_before(&self, mode: &str, config: &ConfigDir, cwd: &Path) -> Option<&'static str> {
        let layers = Vec::from_iter(self.layers(config, cwd));
        let rules = |list: &'static str| {
            let lists = layers
                .iter()
                .filter_map(move |layer| layer["permissions"][list].as_array());
            lists.flatten().filter_map(Value::as_str)
        };
        let given = self.0.iter().filter(|flag| flag.name == "--allowedTools");
        let given = given
            .flat_map(|flag| &flag.values)
            .flat_map(|value| value.split([',', ' ']));
        let allowed = Vec::from_iter(rules("allow").chain(given));
        let allows = |tool: &str| {
            let is_whole =
                |rule: &str| matches!(rule.strip_prefix(tool), Some("" | "(*)" | "(**)"));
            allowed.iter().copied().any(is_whole) && !rules("ask").any(is_whole)
        };
        let sandbox = |key| {
            layers
                .iter()
                .find_map(|layer| layer["sandbox"][key].as_bool())
        };
        let is_sandboxed =
            sandbox("enabled") == Some(true) && sandbox("autoAllowBashIfSandboxed") != Some(false);
        match mode {
            "plan" => Some("it begins the work"),
            "default" | "acceptEdits" if !allows("Bash") && !is_sandboxed => Some("most commands"),
            "default" if !allows("Edit") => Some("each edit"),
            _ => None,
        }
    }

    /// Whether a session in `mode` keeps what comes to its inbox from the model.
    pub fn shuts_inbox(&self, mode: Option<&str>, config: &ConfigDir, cwd: &Path) -> bool {
        let may_bypass =
            self.has(SKIP_PERMISSIONS) || self.has("--allow-dangerously-skip-permissions");
        let shuts = |layer: Value| {
            matches!(
                layer["crossSessionInbound"].as_str(),
                Some("hold" | "refuse")
            )
        };
        mode == Some(BYPASS_MODE)
            || mode == Some("plan") && may_bypass
            || self.layers(config, cwd).any(shuts)
    }

    fn default_mode(&self, config: &ConfigDir, cwd: &Path) -> Option<String> {
        let mut layers = self.layers(config, cwd);
        layers.find_map(|layer| layer["permissions"]["defaultMode"].as_str().map(Into::into))
    }

    /// The settings that a session started in `cwd` reads, the strongest first.
    pub(super) fn layers(&self, config: &ConfigDir, cwd: &Path) -> impl Iterator<Item = Value> {
        let sources = self
            .value("--setting-sources")
            .unwrap_or("user,project,local");
        let files = [
            ("local", cwd.join(".claude/settings.local.json")),
            ("project", cwd.join(".claude/settings.json")),
            ("user", config.settings_file()),
        ];
        let loaded = files
            .into_iter()
            .filter(|(source, _)| sources.contains(source) && !self.has("--restricted"))
            .filter_map(|(_, file)| settings::load(&file).ok());
        self.own_settings(cwd).into_iter().chain(loaded)
    }
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn is_phrase(word: &str) -> bool {
    !is_flag(word) && word.contains(char::is_whitespace)
}

/// A flag among these words that cannot be given again, since its value is not known.
pub fn in_doubt(words: &[String]) -> Option<&str> {
    let pair = words.windows(2).find(|pair| pair[1] == IN_DOUBT)?;
    Some(&pair[0])
}

impl Flag {
    /// Reads the flag that `word` starts, taking its values from `rest`.
    fn read(word: &str, rest: &mut VecDeque<String>, unknown: Takes) -> Self {
        let (name, mut joined) = split(word);
        let name = table::canonical(name).to_owned();
        let takes = match table::takes(&name) {
            Takes::Unknown => unknown,
            known => known,
        };
        // Short flags run together, as in `-cp`.
        if let Some(more) = joined.take_if(|_| takes == Takes::Nothing && !word.starts_with("--")) {
            rest.push_front(format!("-{more}"));
        }
        let values = match joined {
            Some(value) => vec![value.into()],
            None if takes == Takes::Unknown && rest.front().is_some_and(|next| is_phrase(next)) => {
                vec![IN_DOUBT.into()]
            }
            None => rest.drain(..value_count(takes, rest)).collect(),
        };
        let joined = joined.is_some();
        Self {
            name,
            values,
            joined,
        }
    }

    fn is_replayed(&self) -> bool {
        let asks_launcher = self.name == "--permission-prompt-tool" && self.values == ["stdio"];
        !(self.name == "--settings" || asks_launcher || table::is_transport(&self.name))
    }

    fn words(&self) -> Vec<String> {
        if self.joined {
            vec![format!("{}={}", self.name, self.values.concat())]
        } else {
            [vec![self.name.clone()], self.values.clone()].concat()
        }
    }
}

/// `--name=value` or `-nvalue` into its halves.
fn split(word: &str) -> (&str, Option<&str>) {
    let halves = if word.starts_with("--") {
        word.split_once('=')
    } else {
        word.split_at_checked(2)
            .filter(|(_, more)| !more.is_empty())
    };
    halves.map_or((word, None), |(name, value)| (name, Some(value)))
}

fn value_count(takes: Takes, rest: &VecDeque<String>) -> usize {
    let plain = rest.iter().take_while(|word| !is_flag(word)).count();
    match takes {
        Takes::Nothing => 0,
        Takes::One => rest.len().min(1),
        Takes::Optional | Takes::Unknown => plain.min(1),
        Takes::Many => plain.max(1).min(rest.len()),
    }
}

/// Rules that deny edits in `checkout`. They spare `.git`, or else Claude Code's sandbox would keep a
/// worktree from committing. Its patterns have no negation, so these spell out the other names.
fn rules_against_edits(checkout: &Path) -> impl Iterator<Item = String> {
    // The sandbox of macOS gets these too, and a range past ASCII is untried there.
    let last = if cfg!(target_os = "macos") {
        '~'
    } else {
        '\u{ffef}'
    };
    let names = [
        "?".into(),
        "??".into(),
        "???".into(),
        "?????*".into(),
        // Those that are as long as `.git`, by the first character that differs.
        format!("[ -,0-{last}-]???"),
        format!(".[ -.0-fh-{last}]??"),
        format!(".g[ -.0-hj-{last}]?"),
        format!(".gi[ -.0-su-{last}]"),
    ];
    let mut folder = String::new();
    for c in checkout.to_string_lossy().chars() {
        match c {
            '\\' | ':' if cfg!(windows) => folder.extend((c != ':').then_some('/')),
            '\\' | '[' | ']' | '*' | '?' => folder.extend(['\\', c]),
            _ => folder.push(c),
        }
    }
    let rules = move |name: String| {
        ["", "/**"].map(|below| format!("Edit(//{}/{name}{below})", folder.trim_start_matches('/')))
    };
    names.into_iter().flat_map(rules)
}
