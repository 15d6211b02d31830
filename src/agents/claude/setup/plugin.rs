//! Our plugins. `watchdog` adds `/watchdog:start` and its companions, and another gives our hook to
//! the sessions that a lead's commands start.
//!
//! Claude Code loads a plugin that lies in its `skills` folder, so installing one needs no
//! marketplace and no change of settings.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::{Value, json};

use crate::agents::claude::flags::Flags;
use crate::agents::claude::program::{auth_status, program};
use crate::agents::claude::{ConfigDir, settings};
use crate::agents::memory::lock;
use crate::agents::{LaunchFile, LeadContext};
use crate::model::{Env, LeadKind};
use crate::platform::{FileOwner, write_atomically};

pub const NAME: &str = "watchdog";
/// It lists folders of plugins, and a session's commands inherit it.
const FOLDERS_VARIABLE: &str = "CLAUDE_CODE_PLUGIN_DIRS";

const MANIFEST: &str = ".claude-plugin/plugin.json";

/// Starting a loop may have to wait for the supervisor to start.
const HOOK_SECONDS: u32 = 90;

/// Each command, what it does, and its arguments.
const COMMANDS: [(&str, &str, &str); 4] = [
    (
        "start",
        "Repeat a prompt until a turn changes no file",
        "PROMPT [--verify 'COMMAND'] [--max-iterations N]",
    ),
    ("stop", "Cancel this session's loop", ""),
    ("status", "Show how this session's loop is going", ""),
    ("help", "Explain the loop and its options", ""),
];

/// `$ARGUMENTS` is replaced as plain text, so it must never stand in a shell line.
const START_BODY: &str = "$ARGUMENTS\n\nCarry out this task. Options such as `--max-iterations` \
    are meant for the tooling around you and are no part of it.";

/// The hook answers the other commands itself, so the model reads this only if it did not run.
const UNANSWERED_BODY: &str = "Tell the user that the hook behind this command did not run, and \
    that `claude-watchdog doctor` shows why. Do nothing else.";

/// What decides whether Claude Code starts with our variable.
#[derive(PartialEq)]
pub struct PluginTrial {
    program: PathBuf,
    config: Option<ConfigDir>,
    policy: Vec<Value>,
    hour: i64,
}

pub fn folder(config: &ConfigDir) -> PathBuf {
    config.path().join("skills").join(env!("CARGO_PKG_NAME"))
}

/// Writes the plugin, with a hook that calls `program`.
pub fn install(config: &ConfigDir, program: &Path) -> io::Result<()> {
    for (name, text) in files(program) {
        let file = folder(config).join(name);
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        write_atomically(&file, text + "\n")?;
        FileOwner::around(config.path()).claim(&[&file]);
    }
    Ok(())
}

/// The variable with which any Claude Code calls our hook when it starts. `env` is the lead's, and
/// `theirs` what its commands get. It blocks.
pub fn offer_hook(context: &LeadContext, env: &Env, theirs: &Env) -> Option<(String, String)> {
    let ours = &context.settings;
    let folder = LaunchFile::folder(&ours.home).join("plugin");
    let hook = json!({"type": "command", "command": ours.program.path(), "args": ["hook"]});
    let manifest =
        json!({"name": "watchdog-spending", "hooks": {"SessionStart": [{"hooks": [hook]}]}});
    let (file, manifest) = (folder.join(MANIFEST), manifest.to_string());
    if !fs::read_to_string(&file).is_ok_and(|written| written == manifest) {
        fs::create_dir_all(file.parent()?).ok()?;
        write_atomically(&file, manifest).ok()?;
    }
    let listed = theirs.get(FOLDERS_VARIABLE).into_iter();
    let others = listed
        .flat_map(env::split_paths)
        .filter(|other| *other != folder);
    let all = env::join_paths(others.chain([folder.clone()])).ok()?;
    let variable = (FOLDERS_VARIABLE.to_owned(), all.into_string().ok()?);
    let trial = env.clone().into_iter().chain([variable.clone()]).collect();
    is_allowed(context, &trial)?.then_some(variable)
}

/// An organisation can forbid our variable, and Claude Code then refuses to start, so it is tried
/// first. A trial that passed stands for the hour, while the policy's files say the same. Not every
/// policy is in a file, so a lead that has crashed, or that would not be started again, has its own.
fn is_allowed(context: &LeadContext, env: &Env) -> Option<bool> {
    let (lead, passed) = (&context.lead, &context.settings.claude.passed_trial);
    let config = ConfigDir::of(env);
    let trial = PluginTrial {
        program: program(env).ok()?,
        policy: config.iter().flat_map(settings::managed).collect(),
        config,
        hour: context.now.timestamp() / 3600,
    };
    let may_rely = lead.kind() == LeadKind::Headless && lead.crashed_at().is_none();
    if may_rely && lock(passed).as_ref() == Some(&trial) {
        return Some(true);
    }
    let starts = auth_status(&trial.program, &lead.folder, &Flags::default(), env).is_some();
    *lock(passed) = starts.then_some(trial);
    Some(starts)
}

/// Removes our files and the folders that this empties. Says whether there were any.
pub fn remove(config: &ConfigDir) -> io::Result<bool> {
    let files = files(Path::new("")).into_iter();
    let files = files.map(|(name, _)| folder(config).join(name));
    let mut removed = false;
    for file in files.filter(|file| file.exists()) {
        fs::remove_file(&file)?;
        removed = true;
        for folder in file
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != config.path())
        {
            // This fails, as it should, where the person has files of their own.
            let _ = fs::remove_dir(folder);
        }
    }
    Ok(removed)
}

/// The ids of other enabled plugins with our name, whose commands would clash with ours.
pub fn namesakes(config: &ConfigDir) -> Vec<String> {
    let settings = settings::load(&config.settings_file()).unwrap_or_default();
    let plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    let clashes = |id: &str| {
        id.split_once('@')
            .is_some_and(|(name, from)| name == NAME && from != "skills-dir")
    };
    let found = plugins.filter(|(id, enabled)| **enabled == true && clashes(id));
    found.map(|(id, _)| id.clone()).collect()
}

fn files(program: &Path) -> Vec<(String, String)> {
    let manifest = json!({
        "name": NAME,
        "version": env!("CARGO_PKG_VERSION"),
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "author": {"name": env!("CARGO_PKG_NAME")},
    });
    let command = program.to_string_lossy();
    let hook =
        json!({"type": "command", "command": command, "args": ["hook"], "timeout": HOOK_SECONDS});
    let hooks = json!({"hooks": {"UserPromptExpansion": [{"matcher": format!("^{NAME}:"), "hooks": [hook]}]}});
    let mut files = vec![
        (MANIFEST.into(), format!("{manifest:#}")),
        ("hooks/hooks.json".into(), format!("{hooks:#}")),
    ];
    files.extend(COMMANDS.map(command_file));
    files
}

fn command_file((name, description, arguments): (&str, &str, &str)) -> (String, String) {
    let body = if name == "start" {
        START_BODY
    } else {
        UNANSWERED_BODY
    };
    let text = format!(
        "---\ndescription: {description}\nargument-hint: \"{arguments}\"\n\
         disable-model-invocation: true\n---\n{body}"
    );
    (format!("commands/{name}.md"), text)
}
