//! Starts a lead's Codex, with a new thread or with the one that it had.
//!
//! Invariant: a restart has the sandbox and the account of the turn before it. We write nothing in
//! Codex's folder, and trust no hook but our own.

use std::fs;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::flags::{APPROVAL, MODEL, Overrides, SANDBOX};
use super::link::Link;
use super::profile::chooses_account;
use super::rollout::Thread;
use super::server::{self, Output, Server};
use super::settings::CodexConfig;
use super::{items_of, text_of};
use crate::agents::{Launch, LaunchFile, LeadContext};
use crate::model::{ConversationId, Env, Lead, SendError};
use crate::platform::{process, run_bounded};
use crate::workspace;

/// Starts Codex and opens the thread. `past` is what the lead's rollout tells.
pub async fn open(context: &LeadContext, past: &Thread) -> Result<(Link, Output), SendError> {
    let hook = hook_command(context);
    let mut how = prepare(context, past, &["app-server"], process::own_environment()).await?;
    let handler = format!("{{type='command',command={}}}", json!(hook));
    let hooks = format!("hooks.PreToolUse=[{{matcher='Bash|apply_patch',hooks=[{handler}]}}]");
    how.arguments.extend(["-c".into(), hooks]);
    // It may be in an update, or the process before it may still hold the thread.
    let mut server = Server::start(&how).await.map_err(SendError::Blocked)?;
    let opened = open_thread(context, &mut server, past, &hook).await;
    let (thread, has_hook) = opened.map_err(SendError::Blocked)?;
    context.ensure_current()?;
    note_thread(context, &thread)?;
    (context.memory.launch()).set_env(how.env, Some(server.process));
    let mut link = Link::new(server.process, thread, server.input, past);
    link.has_hook = has_hook;
    Ok((link, server.output))
}

/// `stand_in` is used if the lead's own environment is lost.
pub async fn prepare(
    context: &LeadContext,
    past: &Thread,
    verb: &[&str],
    mut stand_in: Env,
) -> Result<Launch, SendError> {
    let lead = &context.lead;
    let words = context.whole_arguments("give them again")?;
    context.require_folder()?;
    stand_in.retain(|name, _| !chooses_account(name) || lead.variables.contains(name));
    let env = context.in_its_folder(context.own_env().unwrap_or_else(|| stand_in.into()));
    context.require_variables(&env)?;
    let mut overrides = past.settings(CodexConfig::of(lead).permission_profile().is_none());
    let given = Overrides::parse(&words).map_err(|why| SendError::NeedsPerson(why.to_string()))?;
    overrides.0.extend(given.0);
    let (own, variables) = (context.clone(), env.clone());
    let marks = run_bounded(move || own.marks(&variables)).await;
    for (name, value) in marks.unwrap_or_default() {
        let key = format!("shell_environment_policy.set.{name}");
        overrides.0.push((key, json!(value).to_string()));
    }
    let how = server::launch(lead, &env, verb, &overrides);
    let mut how = how.map_err(|why| SendError::Blocked(why.to_string()))?;
    let home = context.settings.home.path().to_string_lossy();
    how.env.insert("WATCHDOG_HOME".into(), home.into());
    Ok(how)
}

/// Codex runs a hook as a line of the system's shell.
fn hook_command(context: &LeadContext) -> String {
    let program = context.settings.program.path();
    let program = program.to_string_lossy();
    if cfg!(windows) {
        format!("\"{program}\" hook")
    } else {
        shell_words::join([&program, "hook"])
    }
}

/// Gives the thread, and whether our hook will run.
async fn open_thread(
    context: &LeadContext,
    server: &mut Server,
    past: &Thread,
    hook: &str,
) -> Result<(ConversationId, bool), String> {
    let lead = &context.lead;
    let config = server.config(lead).await?;
    let listed = server
        .call("hooks/list", json!({"cwds": [lead.folder]}))
        .await?;
    let ours = items_of(&listed["data"][0]["hooks"])
        .filter(|listed| listed["source"] == "sessionFlags" && listed["command"] == hook);
    let trust = |ours: &Value| {
        (
            text_of(&ours["key"]).into(),
            json!({"trusted_hash": ours["currentHash"]}),
        )
    };
    let trusted = Map::from_iter(ours.map(trust));
    let has_hook = !trusted.is_empty();
    let mut params = json!({"config": {"hooks.state": trusted, "tools.update_plan.enabled": true}});
    if lead.has_own_worktree() {
        let theirs = items_of(&config["sandbox_workspace_write"]["writable_roots"]);
        let mut roots = Vec::from_iter(theirs.map(|root| PathBuf::from(text_of(root))));
        let mut for_git = commit_folders(context).await;
        for_git.retain(|folder| !roots.contains(folder));
        roots.extend(for_git);
        params["config"]["sandbox_workspace_write.writable_roots"] = json!(roots);
    }
    let mut method = "thread/start";
    if past.turn.is_some() {
        method = "thread/resume";
        params["threadId"] = json!(lead.conversation);
        params["excludeTurns"] = true.into();
        // What a thread remembers goes before the config, and only a parameter goes before that.
        for (name, key) in [
            ("model", MODEL),
            ("sandbox", SANDBOX),
            ("approvalPolicy", APPROVAL),
        ] {
            params[name] = config[key].clone();
        }
    }
    let opened = server.call(method, params).await?;
    Ok((text_of(&opened["thread"]["id"]).into(), has_hook))
}

async fn commit_folders(context: &LeadContext) -> Vec<PathBuf> {
    let checkout = context.state.config.repo_path.clone();
    let worktree = context.lead.folder.clone();
    let found = run_bounded(move || workspace::commit_folders(&checkout, &worktree));
    found.await.unwrap_or_default()
}

/// Codex names its own threads, and the log learns the name only after the first prompt has gone.
/// Without this note, a crash between the two would have that prompt sent again.
fn note_thread(context: &LeadContext, thread: &ConversationId) -> Result<(), SendError> {
    let planned = &context.lead.conversation;
    if planned == thread {
        return Ok(());
    }
    let written = LaunchFile::Thread.write(context, &format!("{planned} {thread}"));
    written.map(drop).map_err(SendError::Blocked)
}

/// The lead as it would be, had the log learnt of the thread that was started for it. It blocks.
pub fn unrecorded(context: &LeadContext) -> Option<Lead> {
    let note = fs::read_to_string(LaunchFile::Thread.path(context)).ok()?;
    let (planned, thread) = note.split_once(' ')?;
    (context.lead.conversation == planned).then(|| Lead {
        conversation: thread.into(),
        launched: true,
        ..context.lead.clone()
    })
}
