//! `hook`: what Claude Code calls at each event.
//!
//! Invariant: it never breaks Claude Code. With the supervisor down, slow or of another version,
//! and on any fault of ours, it prints nothing and exits 0. Only a rewake exits 2.

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::time::Duration;
use std::{panic, thread};

use chrono::Utc;

use super::looping;
use crate::agents::{self, Hook, HookCall, HookTopic, NestedSession};
use crate::journal;
use crate::model::{ConversationId, Process, ProjectName};
use crate::platform::{Home, process};
use crate::supervisor::ipc::protocol::{HookReply, SocketRequest};
use crate::supervisor::ipc::{Client, Error};

const MAX_PAYLOAD_BYTES: u64 = 16 << 20;
/// Once parsed, a value takes a hundred times the two bytes that it may be written in.
const MAX_VALUES: usize = 500_000;
const PATIENCE: Duration = Duration::from_secs(1);
/// After this a shell command runs, whether or not its checkpoint is finished.
const CHECKPOINT_PATIENCE: Duration = Duration::from_secs(5);
const REWAKE: u8 = 2;

/// Called by Claude Code, with the event on stdin. `install` sets that up
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog hook < payload.json")]
pub struct Args {
    /// Wait in the background, to wake a resting session
    #[arg(long)]
    pub rewake: bool,
}

/// Reached before any parsing of arguments, since a usage error would exit 2 and block a prompt.
pub fn main(rewake: bool) -> ExitCode {
    panic::set_hook(Box::new(|_| {}));
    match panic::catch_unwind(|| answer(rewake)) {
        Ok(Some(text)) if rewake => {
            let _ = writeln!(io::stderr(), "{text}");
            ExitCode::from(REWAKE)
        }
        Ok(Some(text)) => {
            let _ = writeln!(io::stdout(), "{text}");
            ExitCode::SUCCESS
        }
        Ok(None) | Err(_) => ExitCode::SUCCESS,
    }
}

fn answer(rewake: bool) -> Option<String> {
    let since = Utc::now();
    let home = Home::from_env().ok()?;
    let agent = agents::interactive();
    let Hook {
        topic,
        payload,
        conversation,
        ..
    } = agent.read_hook(&read_payload(&home)?)?;
    let longest_wait = match &topic {
        HookTopic::SlashCommand {
            verb,
            arguments,
            folder,
        } => {
            return Some(agent.answer_slash_command(looping::obey(verb, arguments, folder)?));
        }
        HookTopic::ShellCommand(_) => Some(CHECKPOINT_PATIENCE),
        HookTopic::SessionBegan => {
            note_if_nested(&home, conversation);
            None
        }
        _ => None,
    };
    let client = Client::connect(&home).ok()?;
    // Codex calls only before a command, and such a call finds its project by its conversation.
    let session = agent.caller(&process::own_environment());
    let session = session.or_else(|| longest_wait.and_then(|_| process::current()))?;
    // A dialog stays answerable, and a session wakeable, across the supervisor's restart.
    let calls_again = rewake || topic.is_dialog();
    let call = SocketRequest::Hook(
        HookCall {
            payload,
            session,
            rewake,
            since,
        }
        .into(),
    );
    let mut client = wait_if_asked(client, &call).ok()??;
    loop {
        match client.receive(longest_wait) {
            Ok(HookReply::Say(text)) => return Some(text),
            Err(Error::HungUp) if calls_again => client = call_again(&home, &call, session)?,
            _ => return None,
        }
    }
}

/// It needs no supervisor, so a session that begins while that is down is counted too.
fn note_if_nested(home: &Home, conversation: ConversationId) -> Option<ProjectName> {
    let (agent, env) = (agents::interactive(), process::own_environment());
    let session = NestedSession {
        process: agent.caller(&env)?,
        config_dir: agent.config_dir(&env).ok()?,
        conversation,
    };
    let world = session
        .is_from_a_command()
        .then(|| journal::read_world(home))?;
    session.note(home, &world.ok()?).ok()?
}

fn read_payload(home: &Home) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin()
        .take(MAX_PAYLOAD_BYTES + 1)
        .read_to_end(&mut bytes)
        .ok()?;
    let values = bytes
        .iter()
        .filter(|byte| matches!(byte, b',' | b'[' | b'{'))
        .count();
    if bytes.len() as u64 > MAX_PAYLOAD_BYTES || values > MAX_VALUES {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        let _ = Client::connect(home)
            .ok()?
            .send(&SocketRequest::HookDropped, PATIENCE);
        return None;
    }
    Some(bytes)
}

fn wait_if_asked(mut client: Client, call: &SocketRequest) -> Result<Option<Client>, Error> {
    if client.ask::<HookReply>(call, PATIENCE)? != HookReply::Wait {
        return Ok(None);
    }
    // The answer may be in already, and the other end closed.
    let _ = client.send(&true, PATIENCE);
    Ok(Some(client))
}

fn call_again(home: &Home, call: &SocketRequest, session: Process) -> Option<Client> {
    while process::is_alive(session) {
        thread::sleep(PATIENCE);
        if let Ok(waiting) = Client::connect(home).and_then(|client| wait_if_asked(client, call)) {
            return waiting;
        }
    }
    None
}
