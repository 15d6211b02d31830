//! Our hooks in Claude Code's settings.
//!
//! A person's file is edited in place: its order, spacing and every other entry stay as they were.

mod file;
mod policy;
mod variables;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

pub use self::policy::{Ban, managed};
pub use self::variables::command_env;
use super::ConfigDir;
use super::lenient::read_small;
use crate::agents::version::Version;

/// For hooks that wait for a check, a person or a limit.
const DAY_SECONDS: u32 = 24 * 60 * 60;
const QUICK_SECONDS: u32 = 10;
pub const BEFORE_TOOL: &str = "PreToolUse";
const SHELL_TOOLS: &str = "Bash|PowerShell";

/// Claude Code opens a dialog at each start if a hook names an event that it does not know.
const FIRST_WITH_INTERRUPT: Version = Version(2, 1, 358);

/// Why a settings file cannot take our hooks.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not valid JSON: {0}")]
    Syntax(String),
    #[error("{0} has a shape that Claude Code does not accept")]
    Shape(String),
}

/// The hooks that call one copy of this program. They are the same wherever they are given, so
/// that Claude Code runs each once.
#[derive(Clone, Debug)]
pub struct HookSettings {
    program: PathBuf,
    version: Option<Version>,
}

impl HookSettings {
    /// With no `version`, only events that every supported Claude Code knows.
    pub fn new(program: &Path, version: Option<Version>) -> Self {
        let program = program.into();
        Self { program, version }
    }

    fn by_event(&self) -> Vec<(&'static str, Value)> {
        let command = self.program.to_string_lossy();
        let hook = |timeout: u32| json!({"type": "command", "command": command, "args": ["hook"], "timeout": timeout});
        let quick = hook(QUICK_SECONDS);
        let waiting = hook(DAY_SECONDS);
        let mut rewake = waiting.clone();
        rewake["args"] = json!(["hook", "--rewake"]);
        rewake["asyncRewake"] = true.into();
        rewake["rewakeMessage"] = "Watchdog:".into();
        rewake["rewakeSummary"] = "Watchdog continues the work".into();
        let mut relaying = waiting.clone();
        relaying["statusMessage"] = "An MCP server asks; see `claude-watchdog why`".into();
        let mut events = vec![
            ("SessionStart", json!([quick])),
            ("SessionEnd", json!([quick])),
            ("UserPromptSubmit", json!([quick])),
            (BEFORE_TOOL, json!([quick])),
            ("Stop", json!([waiting, rewake])),
            ("StopFailure", json!([quick, rewake])),
            ("PermissionRequest", json!([waiting])),
            ("PermissionDenied", json!([quick])),
            ("Elicitation", json!([relaying])),
        ];
        if self.version >= Some(FIRST_WITH_INTERRUPT) {
            events.push(("Interrupt", json!([quick])));
        }
        events
    }

    /// `settings` with these hooks, in place of any that an earlier install left.
    pub fn add_to(&self, settings: &str) -> Result<String, Error> {
        let root = parse(&self.remove_from(settings)?)?;
        let top = root
            .object_value_or_create()
            .ok_or_else(|| shape("the top level"))?;
        let events = in_force(&top, "hooks", json!({})).object_value();
        let events = events.ok_or_else(|| shape("\"hooks\""))?;
        for (event, hooks) in self.by_event() {
            let groups = in_force(&events, event, json!([])).array_value();
            let groups = groups.ok_or_else(|| shape(&format!("\"hooks.{event}\"")))?;
            groups.append(input(match event {
                BEFORE_TOOL => json!({"matcher": SHELL_TOOLS, "hooks": hooks}),
                _ => json!({"hooks": hooks}),
            }));
        }
        Ok(root.to_string())
    }

    /// `settings` without our hooks, and without whatever held nothing else.
    pub fn remove_from(&self, settings: &str) -> Result<String, Error> {
        let root = parse(settings)?;
        if let Some(top) = root.object_value() {
            for hooks in named(&top, "hooks") {
                if hooks
                    .object_value()
                    .is_some_and(|events| self.clear_events(&events))
                {
                    remove_unless_it_hides(&top, hooks);
                }
            }
        }
        Ok(root.to_string())
    }

    /// Removes our hooks, and says whether that emptied it.
    fn clear_events(&self, events: &CstObject) -> bool {
        let had_any = !events.properties().is_empty();
        for event in events.properties() {
            let groups = event.array_value();
            if groups.is_some_and(|groups| clear(&groups, |group| self.clear_group(group))) {
                remove_unless_it_hides(events, event);
            }
        }
        had_any && events.properties().is_empty()
    }

    fn clear_group(&self, group: &CstNode) -> bool {
        let is_our_hook =
            |hook: &CstNode| hook.to_serde_value().is_some_and(|hook| self.owns(&hook));
        let hooks = group
            .as_object()
            .and_then(|group| group.array_value("hooks"));
        hooks.is_some_and(|hooks| clear(&hooks, is_our_hook))
    }

    fn owns(&self, hook: &Value) -> bool {
        let by_name = |program: &Path| program.file_stem() == Some(env!("CARGO_PKG_NAME").as_ref());
        called_program(hook).is_some_and(|program| program == self.program || by_name(program))
    }

    /// The program that this event's hook calls in the person's own settings, if it is one of ours.
    pub fn installed_for(&self, event: &str, config: &ConfigDir) -> Option<PathBuf> {
        self.called_in(event, &load(&config.settings_file()).ok()?)
    }

    fn called_in(&self, event: &str, settings: &Value) -> Option<PathBuf> {
        let groups = settings["hooks"][event].as_array()?.iter();
        let mut hooks = groups
            .filter_map(|group| group["hooks"].as_array())
            .flatten();
        called_program(hooks.find(|hook| self.owns(hook))?).map(Into::into)
    }
}

fn name_of(property: &CstObjectProp) -> Option<String> {
    property.name()?.decoded_value().ok()
}

fn named(object: &CstObject, name: &str) -> Vec<CstObjectProp> {
    let mut properties = object.properties();
    properties.retain(|property| name_of(property).is_some_and(|own| own == name));
    properties
}

/// Of two keys with one name, Claude Code reads the last. If there is none, it is added as `empty`.
fn in_force(object: &CstObject, name: &str, empty: Value) -> CstObjectProp {
    named(object, name)
        .pop()
        .unwrap_or_else(|| object.append(name, input(empty)))
}

/// A key that hides an earlier one of the same name stays, or else that one would come into force.
fn remove_unless_it_hides(object: &CstObject, property: CstObjectProp) {
    let namesakes = named(object, &name_of(&property).unwrap_or_default());
    if namesakes
        .first()
        .is_some_and(|first| first.property_index() == property.property_index())
    {
        property.remove();
    }
}

fn called_program(hook: &Value) -> Option<&Path> {
    (hook["args"][0] == "hook").then_some(Path::new(hook["command"].as_str()?))
}

/// Removes the elements that `goes` picks, and says whether those were all.
fn clear(array: &CstArray, goes: impl Fn(&CstNode) -> bool) -> bool {
    let elements = array.elements();
    let had_any = !elements.is_empty();
    elements.into_iter().filter(goes).for_each(CstNode::remove);
    had_any && array.elements().is_empty()
}

/// Whether a settings file has a Stop hook that calls some copy of this program.
pub fn has_our_hooks(file: &Path) -> bool {
    let settings = load(file).unwrap_or_default();
    let mut groups = settings["hooks"]["Stop"].as_array().into_iter().flatten();
    groups.any(|group| called_program(&group["hooks"][0]).is_some())
}

/// The values in a settings file.
pub fn load(file: &Path) -> io::Result<Value> {
    values(&read_small(file)?).map_err(io::Error::other)
}

pub fn values(settings: &str) -> Result<Value, Error> {
    let root = parse(&without_mark(settings))?;
    Ok(root.to_serde_value().unwrap_or_else(|| json!({})))
}

fn without_mark(text: &str) -> Cow<'_, str> {
    encoding_rs::UTF_8
        .decode_with_bom_removal(text.as_bytes())
        .0
}

fn parse(settings: &str) -> Result<CstRootNode, Error> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(settings, &options).map_err(|error| Error::Syntax(error.to_string()))
}

fn shape(place: &str) -> Error {
    Error::Shape(place.into())
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(value),
        Value::Number(value) => CstInputValue::Number(value.to_string()),
        Value::String(value) => CstInputValue::String(value),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            let field = |(name, value)| (name, input(value));
            CstInputValue::Object(fields.into_iter().map(field).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const THEIRS: &str = r#"{
    "model": "opus",
    "hooks": {
        "Stop": [
            { "hooks": [{ "type": "command", "command": "say", "args": ["hook"] }] }
        ],
        "PostToolUse": []
    },
    "cleanupPeriodDays": 1e2
}
"#;

    fn hooks(program: &str, patch: u32) -> HookSettings {
        HookSettings::new(Path::new(program), Some(Version(2, 1, patch)))
    }

    #[test]
    fn removal_gives_back_the_very_same_file() {
        let ours = hooks(r#"C:\Program "Files"\wd.exe"#, 358);
        for theirs in [
            THEIRS,
            &THEIRS.replace('\n', "\r\n"),
            "{\n\t\"a\": 1\n}",
            "{}\n",
        ] {
            let merged = ours.add_to(theirs).unwrap();
            assert!(merged.parse::<Value>().unwrap()["hooks"]["Interrupt"].is_array());
            assert_eq!(ours.remove_from(&merged).unwrap(), theirs);
        }
    }

    #[test]
    fn of_two_keys_with_one_name_the_last_gets_the_hooks() {
        let ours = hooks("/wd", 358);
        for theirs in [
            r#"{"hooks": {"Stop": []}, "hooks": {"PostToolUse": []}}"#,
            r#"{"hooks": {"Stop": [{"hooks": []}]}, "hooks": {}}"#,
            r#"{"hooks": {"Stop": [{"hooks": []}], "Stop": []}}"#,
        ] {
            let merged = ours.add_to(theirs).unwrap();
            assert!(ours.called_in("Stop", &merged.parse().unwrap()).is_some());
            let after = ours.remove_from(&merged).unwrap();
            assert_eq!(
                after.parse::<Value>().unwrap(),
                theirs.parse::<Value>().unwrap()
            );
        }
    }

    #[test]
    fn a_second_install_replaces_the_first() {
        let old = hooks("/old/claude-watchdog", 358);
        let new = hooks("/new/claude-watchdog", 273);
        let twice = new.add_to(&old.add_to(THEIRS).unwrap()).unwrap();
        assert_eq!(twice, new.add_to(THEIRS).unwrap());
        assert!(!twice.contains("Interrupt"));
    }

    #[test]
    fn a_file_that_is_not_understood_is_refused() {
        for theirs in [
            "{\"a\": ",
            "{\"a\": 1 \"b\": 2}",
            "[]",
            r#"{"hooks": {"Stop": 1}}"#,
        ] {
            assert!(hooks("/wd", 358).add_to(theirs).is_err(), "{theirs}");
        }
    }
}
