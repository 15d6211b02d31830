//! Starts a lead, or restarts it with its conversation, flags and environment.
//!
//! Invariant: a restart never has more rights or another account than the session that it
//! replaces. What cannot be restored is a question for a person.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::lead::shapes_session;
use super::sources::{Sources, read_sources};
use super::tmux::{self, Pane};
use super::{LeadContext, Offer, Sent, headless};
use crate::claude::flags::Flags;
use crate::claude::settings::Hooks;
use crate::claude::{self, ConfigDir, Version, stream};
use crate::ipc::protocol::Launch;
use crate::model::SendError;
use crate::model::secrets::REDACTED;
use crate::model::{Channel, Env, Instruction, Lead, LeadKind, Life, Place, Process, command_line};
use crate::platform::{self, process};
use crate::repo;

const OFFER_TIMEOUT: Duration = Duration::from_secs(20);
const OFFER_POLL: Duration = Duration::from_millis(20);
/// Windows allows 32,767 characters for a whole command line, and Linux 128 KB for one argument.
const LONGEST_ARGUMENT: usize = 30_000;
/// These describe the terminal that a session is in, not the session.
const TERMINAL_VARIABLES: [&str; 3] = ["TMUX", "TMUX_PANE", "TERM"];

pub async fn launch(context: &LeadContext, instruction: &Instruction) -> Result<Sent, SendError> {
    let sources = read_sources(context).await;
    if sources.process.is_some() {
        return Err(SendError::Overtaken);
    }
    // Before its first turn, a terminal lead can only begin in the terminal that `run` opened.
    let is_terminal = context.lead.kind() == LeadKind::Terminal;
    let is_new = is_terminal
        && !sources.has_turn()
        && context
            .state
            .live_run()
            .is_none_or(|run| run.turn.last().is_none());
    let is_expected = context.memory.lock().expects_offer || is_new && !context.lead.launched;
    let mut offer = if is_expected {
        await_offer(context).await?
    } else {
        None
    };
    let fallback = offer
        .as_ref()
        .map_or_else(|| borrowed_env(&context.lead), |offer| offer.env.clone());
    let env = restored_env(context, fallback).map_err(SendError::NeedsPerson)?;
    // An update leaves no `claude` at all for a while.
    claude::program(&env).map_err(|error| SendError::Blocked(error.to_string()))?;
    let mut launch = prepare(context, &sources, env)
        .await
        .map_err(SendError::NeedsPerson)?;
    if is_terminal && !is_expected && open_window(context, &launch).await {
        offer = await_offer(context).await?;
    }
    context.ensure_current()?;
    let (place, process): (fn(Life) -> Place, _) = if let Some(offer) = offer {
        let prompt = first_prompt(context, instruction).map_err(SendError::NeedsPerson)?;
        launch.arguments.extend(["--".into(), prompt]);
        move_to_terminal(&mut launch.env, &offer.env);
        offer
            .reply
            .send(launch.clone())
            .map_err(|_| SendError::Failed("its terminal closed".into()))?;
        (Place::Terminal, offer.process)
    } else if is_new {
        // Print mode skips the trust dialog, which may be what this session never got past.
        return Err(SendError::NeedsPerson(
            "its terminal closed before its first turn; `claude-watchdog run` opens another".into(),
        ));
    } else {
        launch
            .arguments
            .splice(..0, stream::FLAGS.map(String::from));
        move_to_terminal(&mut launch.env, &Env::new());
        (
            Place::Headless,
            headless::spawn(context, &launch, instruction)?,
        )
    };
    Ok(Sent {
        channel: Channel::Launch,
        lead: Some(launched(context, place, process, launch.env)),
    })
}

/// How a person's terminal takes the conversation over, and the lead that it will then be.
pub async fn resume_here(
    context: &LeadContext,
    process: Process,
    theirs: Env,
) -> Result<(Launch, Lead), String> {
    let sources = read_sources(context).await;
    if sources.process.is_some()
        && (context.lead.kind() != LeadKind::Headless || sources.seen.moved.is_some())
    {
        return Err("it is open in another terminal; switch to that one".into());
    }
    let env = restored_env(context, theirs.clone())?;
    let mut launch = Launch {
        after: sources.process,
        ..prepare(context, &sources, env).await?
    };
    move_to_terminal(&mut launch.env, &theirs);
    context.memory.lock().expects_offer = false;
    let lead = launched(context, Place::Terminal, process, launch.env.clone());
    Ok((launch, lead))
}

fn launched(context: &LeadContext, place: fn(Life) -> Place, process: Process, env: Env) -> Lead {
    context.memory.lock().set_env(env, Some(process));
    Lead {
        place: place(Life::Running(process)),
        launched: true,
        background: false,
        ..context.lead.clone()
    }
}

/// Our own environment, less any account or setting that the lead did not have.
fn borrowed_env(lead: &Lead) -> Env {
    let mut env = process::own_environment();
    env.retain(|name, _| !shapes_session(name) || lead.variables.contains(name));
    env
}

/// The lead's own environment, or else `fallback` if that has all the variables that matter.
fn restored_env(context: &LeadContext, fallback: Env) -> Result<Env, String> {
    let mut env = context.own_env().map_or(fallback, Arc::unwrap_or_clone);
    env.extend(context.lead.slot.into_iter().flat_map(repo::slot_variables));
    let missing: Vec<_> = context
        .lead
        .variables
        .iter()
        .filter(|name| !env.contains_key(*name))
        .cloned()
        .collect();
    if !missing.is_empty() {
        return Err(format!(
            "the session had {}, which went with it; in a terminal that has them, run `{}`",
            missing.join(", "),
            command_line("attach", &context.state.name)
        ));
    }
    if ConfigDir::of(&env).is_none_or(|config| config.path() != context.lead.config_dir) {
        env.insert(
            "CLAUDE_CONFIG_DIR".into(),
            context.lead.config_dir.to_string_lossy().into(),
        );
    }
    env.insert(
        "WATCHDOG_HOME".into(),
        context.settings.home.path().to_string_lossy().into(),
    );
    Ok(claude::launch_env(&env))
}

fn move_to_terminal(env: &mut Env, terminal: &Env) {
    for name in TERMINAL_VARIABLES {
        env.remove(name);
        env.extend(
            terminal
                .get(name)
                .map(|value| (name.to_owned(), value.clone())),
        );
    }
}

async fn prepare(context: &LeadContext, sources: &Sources, env: Env) -> Result<Launch, String> {
    let (context, resumes, mode) = (
        context.clone(),
        sources.has_turn(),
        sources.permission_mode.clone(),
    );
    let prepared = tokio::task::spawn_blocking(move || {
        let folder = context.lead.folder.clone();
        if !folder.is_dir() {
            return Err(format!(
                "its folder {} is gone; put it back, or unregister the project",
                folder.display()
            ));
        }
        let program = claude::program(&env).map_err(|error| error.to_string())?;
        let flags = restored_flags(&context, mode.as_deref())?;
        let settings = write_settings(&context, &flags, Version::of(&program, &env).ok())?;
        let mut arguments = vec!["--settings".into(), settings];
        arguments.extend(conversation_flags(&context, &flags, resumes));
        Ok(Launch {
            program,
            arguments,
            folder,
            env,
            after: None,
        })
    });
    prepared.await.map_err(|fault| fault.to_string())?
}

fn restored_flags(context: &LeadContext, mode: Option<&str>) -> Result<Flags, String> {
    let words = context
        .memory
        .lock()
        .arguments
        .clone()
        .unwrap_or_else(|| context.lead.arguments.clone());
    if words.iter().any(|word| word.contains(REDACTED)) {
        return Err(format!(
            "its flags held a secret, which is not stored; start it yourself with `claude FLAGS --resume {}`",
            context.lead.conversation
        ));
    }
    let flags = Flags::parse(&words);
    let mode = context
        .memory
        .lock()
        .hooks
        .permission_mode
        .clone()
        .or(mode.map(String::from));
    Ok(match mode {
        Some(mode) => flags.in_mode(&mode),
        None => flags,
    })
}

fn conversation_flags(context: &LeadContext, flags: &Flags, resumes: bool) -> Vec<String> {
    let is_first = !resumes
        && !context.lead.launched
        && context
            .state
            .live_run()
            .is_some_and(|run| run.turn.last().is_none());
    let mut words = if is_first {
        flags.for_launch()
    } else {
        flags.for_restart()
    };
    let picks_its_own = is_first
        && ["--continue", "--resume", "--session-id"]
            .iter()
            .any(|name| flags.has(name));
    if !picks_its_own {
        words.extend([
            if resumes { "--resume" } else { "--session-id" }.into(),
            context.lead.conversation.to_string(),
        ]);
    }
    words
}

/// The person's `--settings` with our hooks, in a file, since they may hold secrets.
fn write_settings(
    context: &LeadContext,
    flags: &Flags,
    version: Option<Version>,
) -> Result<String, String> {
    let hooks = Hooks::new(&context.settings.program.path(), version);
    let settings = flags
        .settings(&context.lead.folder, &hooks)
        .map_err(|error| error.to_string())?;
    write_own(context, "json", settings)
}

/// An instruction that no command line can hold goes in a file, which Claude Code attaches.
fn first_prompt(context: &LeadContext, instruction: &Instruction) -> Result<String, String> {
    let message = instruction.message();
    if message.len() <= LONGEST_ARGUMENT {
        return Ok(message);
    }
    let (marker, file) = (
        &instruction.marker,
        write_own(context, "prompt.md", message)?,
    );
    Ok(format!(
        "{marker} Your instruction is in this file. Read all of it, and act on it: @\"{file}\""
    ))
}

/// Writes a private file for the project's launch, and gives its path.
fn write_own(context: &LeadContext, extension: &str, text: String) -> Result<String, String> {
    let folder = context.settings.home.join("settings");
    let file = folder.join(format!("{}.{extension}", context.state.name));
    fs::create_dir_all(&folder)
        .and_then(|()| platform::write_private(&file, text))
        .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    Ok(file.to_string_lossy().into())
}

async fn await_offer(context: &LeadContext) -> Result<Option<Offer>, SendError> {
    let offered = async {
        loop {
            context.ensure_current()?;
            let offer = context.memory.lock().offer.take();
            if let Some(offer) = offer.filter(|offer| !offer.reply.is_closed()) {
                return Ok::<_, SendError>(offer);
            }
            tokio::time::sleep(OFFER_POLL).await;
        }
    };
    let offer = tokio::time::timeout(OFFER_TIMEOUT, offered)
        .await
        .ok()
        .transpose()?;
    context.memory.lock().expects_offer = false;
    Ok(offer)
}

/// Opens a window in the lead's tmux session, which then offers itself.
async fn open_window(context: &LeadContext, launch: &Launch) -> bool {
    let Some(pane) = Pane::from_env(&launch.env) else {
        return false;
    };
    let argv = tmux_command(
        &context.settings.program.path(),
        context.settings.home.path(),
        &context.state.name,
    );
    let window = tmux::Launch {
        name: &context.state.name,
        argv: &argv,
        folder: &launch.folder,
        env: &launch.env,
    };
    // A tmux session that held nothing but the lead has ended with it.
    let opened = match pane.open_beside(&window).await {
        Ok(opened) => Ok(opened),
        Err(_) => tmux::open_session(&window).await,
    };
    opened
        .inspect_err(|error| tracing::warn!("{}: {error}; going on headless", context.state.name))
        .is_ok()
}

/// What a new tmux window runs to become a project's lead.
pub fn tmux_command(program: &Path, home: &Path, project: &str) -> Vec<String> {
    let (program, home) = (program.to_string_lossy(), home.to_string_lossy());
    [&program, "lead", "--home", &home, project]
        .map(String::from)
        .into()
}
