//! Starts a lead, or restarts it with its conversation, flags and environment.
//!
//! Invariant: a restart never has more rights or another account than the session that it
//! replaces. What cannot be restored is a question for a person.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::observe::{Sources, read_sources, set_unbegun_transcript_aside};
use super::{ClaudeContext, account, headless};
use crate::agents::claude;
use crate::agents::claude::flags::{self, Flags};
use crate::agents::claude::protocol::stream;
use crate::agents::claude::settings::HookSettings;
use crate::agents::tmux::{self, Pane};
use crate::agents::version::Version;
use crate::agents::{Launch, LaunchFile, Offer, Sent};
use crate::model::{
    Channel, Env, Instruction, Lead, LeadKind, Life, Place, Process, Refusal, SendError,
};
use crate::platform::{process, spawn_blocking};
use crate::workspace;

const OFFER_TIMEOUT: Duration = Duration::from_secs(20);
const OFFER_POLL: Duration = Duration::from_millis(20);

pub(super) async fn launch(
    context: &ClaudeContext,
    instruction: &Instruction,
) -> Result<Sent, SendError> {
    let sources = read_sources(context).await;
    if sources.process.is_some() {
        return Err(SendError::Overtaken);
    }
    let is_unbegun =
        sources.reading.is_some() && sources.unreadable.is_none() && !sources.has_turn();
    if is_unbegun && context.lead.kind() == LeadKind::Headless {
        set_unbegun_transcript_aside(context);
    }
    // Before its first turn, a terminal lead can only begin in the terminal that `run` opened.
    let is_terminal = context.lead.kind() == LeadKind::Terminal;
    let run = context.state.live_run();
    let is_new =
        is_terminal && !sources.has_turn() && run.is_none_or(|run| run.turn.last().is_none());
    let is_expected = context.memory.launch().expects_offer || is_new && !context.lead.launched;
    let mut offer = if is_expected {
        await_offer(context).await?
    } else {
        None
    };
    let fallback = offer
        .as_ref()
        .map_or_else(process::own_environment, |offer| offer.env.clone());
    let env = restored_env(context, fallback)?;
    let mut launch = prepare(context, &sources, env).await?;
    if is_terminal && !is_expected && open_window(context, &launch).await {
        offer = await_offer(context).await?;
    }
    context.ensure_current()?;
    let (place, process): (fn(Life) -> Place, _) = if let Some(offer) = offer {
        let prompt = first_prompt(context, &launch.program, instruction)?;
        launch.arguments.extend(["--".into(), prompt]);
        launch.move_to_terminal(&offer.env);
        offer
            .reply
            .send(launch.clone())
            .map_err(|_| SendError::Failed("its terminal closed".into()))?;
        (Place::Terminal, offer.process)
    } else if is_new {
        // It may have stopped at the trust dialog, and print mode would skip that.
        return Err(SendError::NeedsPerson(
            "its terminal closed before its first turn; `claude-watchdog run` opens another".into(),
        ));
    } else {
        launch
            .arguments
            .splice(..0, stream::FLAGS.map(String::from));
        launch.move_to_terminal(&Env::new());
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
pub(super) async fn resume_here(
    context: &ClaudeContext,
    process: Process,
    theirs: Env,
) -> Result<(Launch, Lead), Refusal> {
    let sources = read_sources(context).await;
    if sources.process.is_some()
        && (context.lead.kind() != LeadKind::Headless || sources.seen.moved.is_some())
    {
        return Err(Refusal::unfit("it is open in another terminal").hint("switch to that one"));
    }
    let env = restored_env(context, theirs.clone()).map_err(Refusal::unavailable)?;
    let mut launch = Launch {
        after: sources.process,
        ..(prepare(context, &sources, env).await).map_err(Refusal::unavailable)?
    };
    launch.move_to_terminal(&theirs);
    context.memory.launch().expects_offer = false;
    let lead = launched(context, Place::Terminal, process, launch.env.clone());
    Ok((launch, lead))
}

fn launched(context: &ClaudeContext, place: fn(Life) -> Place, process: Process, env: Env) -> Lead {
    context.memory.launch().set_env(env, Some(process));
    Lead {
        place: place(Life::Running(process)),
        launched: true,
        background: false,
        ..context.lead.clone()
    }
}

/// The lead's own environment, or else `fallback` if that has all the variables that matter.
fn restored_env(context: &ClaudeContext, fallback: Env) -> Result<Env, SendError> {
    let lead = &context.lead;
    let own = context.own_env();
    let env = own.unwrap_or_else(|| account::borrowed(fallback, lead).into());
    let env = Arc::unwrap_or_clone(context.in_its_folder(env));
    context.require_variables(&env)?;
    let mut env = account::restored(env, lead);
    env.insert(
        "WATCHDOG_HOME".into(),
        context.settings.home.path().to_string_lossy().into(),
    );
    Ok(claude::launch_env(&env))
}

async fn prepare(
    context: &ClaudeContext,
    sources: &Sources,
    env: Env,
) -> Result<Launch, SendError> {
    let context = context.clone();
    let resumes = sources.has_turn();
    let mode = context.permission_mode(sources);
    let prepared = spawn_blocking(move || {
        // During an update there is no `claude` for a while, so its absence may pass.
        let program =
            claude::program(&env).map_err(|error| SendError::Blocked(error.to_string()))?;
        let version = Version::of(context.lead.agent, &program, &env).ok();
        Ok(Launch {
            agent: context.lead.agent,
            program,
            arguments: arguments(&context, &env, mode, version, resumes)?,
            folder: context.outer.lead.folder,
            env,
            after: None,
        })
    });
    (prepared.await).map_err(|fault| SendError::NeedsPerson(fault.to_string()))?
}

fn arguments(
    context: &ClaudeContext,
    env: &Env,
    mode: Option<String>,
    version: Option<Version>,
    resumes: bool,
) -> Result<Vec<String>, SendError> {
    context.require_folder()?;
    let flags = restored_flags(context, mode)?;
    let settings = write_settings(context, &flags, env, version)?;
    let mut arguments = vec!["--settings".into(), settings];
    arguments.extend(conversation_flags(context, &flags, resumes));
    Ok(arguments)
}

fn restored_flags(context: &ClaudeContext, mode: Option<String>) -> Result<Flags, SendError> {
    let conversation = &context.lead.conversation;
    let remedy = format!("start it yourself with `claude FLAGS --resume {conversation}`");
    let words = context.whole_arguments(&remedy)?;
    if let Some(flag) = flags::in_doubt(&words) {
        return Err(SendError::NeedsPerson(format!(
            "the words after its flag {flag} may be a value or a prompt; {remedy}"
        )));
    }
    let flags = Flags::parse(&words);
    Ok(match mode {
        Some(mode) => flags.in_mode(&mode),
        None => flags,
    })
}

fn conversation_flags(context: &ClaudeContext, flags: &Flags, resumes: bool) -> Vec<String> {
    let run = context.state.live_run();
    let is_first =
        !resumes && !context.lead.launched && run.is_some_and(|run| run.turn.last().is_none());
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
    context: &ClaudeContext,
    flags: &Flags,
    env: &Env,
    version: Option<Version>,
) -> Result<String, SendError> {
    let hooks = HookSettings::new(&context.settings.program.path(), version);
    let folder = &context.lead.folder;
    let checkout = workspace::persons_checkout(&context.state)
        .filter(|checkout| !folder.starts_with(checkout));
    let settings = flags
        .settings(folder, &hooks, checkout.as_deref(), context.marks(env))
        .map_err(|error| SendError::NeedsPerson(error.to_string()))?;
    write_own(context, LaunchFile::Settings, &settings)
}

/// An instruction that no command line can hold goes in a file, which Claude Code attaches.
fn first_prompt(
    context: &ClaudeContext,
    program: &Path,
    instruction: &Instruction,
) -> Result<String, SendError> {
    let message = instruction.message();
    if claude::takes_argument(program, &message) {
        return Ok(message);
    }
    let marker = &instruction.marker;
    let file = write_own(context, LaunchFile::Prompt, &message)?;
    Ok(format!(
        "{marker} Your instruction is in this file. Read all of it, and act on it: @\"{file}\""
    ))
}

/// Writes a private file for the project's launch, and gives its path.
fn write_own(context: &ClaudeContext, kind: LaunchFile, text: &str) -> Result<String, SendError> {
    let file = kind.write(context, text).map_err(SendError::NeedsPerson)?;
    Ok(file.to_string_lossy().into())
}

async fn await_offer(context: &ClaudeContext) -> Result<Option<Offer>, SendError> {
    let offered = async {
        loop {
            context.ensure_current()?;
            let offer = context.memory.launch().offer.take();
            if let Some(offer) = offer.filter(|offer| !offer.reply.is_closed()) {
                return Ok::<_, SendError>(offer);
            }
            tokio::time::sleep(OFFER_POLL).await;
        }
    };
    let offer = tokio::time::timeout(OFFER_TIMEOUT, offered).await;
    let offer = offer.ok().transpose()?;
    context.memory.launch().expects_offer = false;
    Ok(offer)
}

/// Opens a window in the lead's tmux session, which then offers itself.
async fn open_window(context: &ClaudeContext, launch: &Launch) -> bool {
    let Some(pane) = Pane::from_env(&launch.env) else {
        return false;
    };
    let argv = tmux::lead_command(
        &context.settings.program.path(),
        context.settings.home.path(),
        &context.state.name,
    );
    let window = tmux::NewWindow {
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
