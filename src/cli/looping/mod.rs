//! `loop`, and the plugin's slash commands, which do the same from inside a session.

mod options;
mod session;
mod words;

use std::path::Path;
use std::process::ExitCode;

use self::session::{CallingSession, FirstPrompt};
use self::words::TypedWord;
use super::output;
use crate::agents::SlashAnswer;
use crate::model::project::looping::LoopSpec;
use crate::model::text;

const USAGE: &str = include_str!("usage.txt");
const START_HELP: &str = concat!(
    include_str!("usage.txt"),
    "\nExample:\n  claude-watchdog loop start \"fix the failing tests\" --verify 'cargo test'"
);

/// Repeat a prompt in a session until a turn changes no file
///
/// This is what /watchdog:start and /watchdog:stop do. From outside a session, name it with
/// WATCHDOG_CLAUDE_PID.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  WATCHDOG_CLAUDE_PID=4242 claude-watchdog loop start \"fix the failing tests\""
)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Start a loop, in place of the session's running one
    #[command(after_help = START_HELP)]
    Start {
        /// The prompt and the options below, in any order
        #[arg(
            value_name = "PROMPT",
            allow_hyphen_values = true,
            trailing_var_arg = true
        )]
        words: Vec<String>,
    },
    /// Cancel the session's loop
    #[command(after_help = "Example:\n  claude-watchdog loop stop")]
    Stop,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let outcome = match args.verb {
        Verb::Start { words } => {
            let words = words
                .iter()
                .map(|word| TypedWord::from_argument(word))
                .collect();
            let spec = options::parse(words, &std::env::current_dir()?)?;
            let (name, warning) = CallingSession::find()?
                .unless_model()?
                .start(spec.clone(), FirstPrompt::Ours)?;
            warning.added_to(&announcement(&name, &spec))
        }
        Verb::Stop => CallingSession::find()?.unless_model()?.stop()?,
    };
    output::say(outcome)?;
    Ok(ExitCode::SUCCESS)
}

/// Carries out a slash command that was typed in `folder`. `None` if we have no such command.
pub fn obey(verb: &str, arguments: &str, folder: &Path) -> Option<SlashAnswer> {
    let said = match (verb, arguments) {
        ("help", _) | ("start", "-h" | "--help") => Ok(help()),
        ("start", typed) => match start_typed(typed, folder) {
            Ok(answer) => return Some(answer),
            Err(error) => Err(error.context("No loop was started")),
        },
        ("stop", _) => CallingSession::find().and_then(|session| session.stop()),
        ("status", _) => CallingSession::find().and_then(|session| session.status()),
        _ => return None,
    };
    let said = said.unwrap_or_else(|error| format!("{error:#}"));
    Some(SlashAnswer::Show(text::inert(&said)))
}

fn start_typed(typed: &str, folder: &Path) -> anyhow::Result<SlashAnswer> {
    let spec = options::parse(words::split(typed), folder)?;
    let (name, warning) = CallingSession::find()?.start(spec.clone(), FirstPrompt::Typed)?;
    let terms = spec.terms();
    Ok(SlashAnswer::Run {
        task: format!("The task:\n{}\n\n{terms}", spec.prompt),
        short_task: format!(
            "The task is the text above. If that names a --prompt-file, read the whole file.\n\n{terms}"
        ),
        notice: text::inert(&warning.added_to(&announcement(&name, &spec))),
    })
}

/// It repeats the options as they were understood, while the person is still there to see it.
fn announcement(name: &str, spec: &LoopSpec) -> String {
    let turns = |count: std::num::NonZeroU32| text::count(count.get() as usize, "turn");
    let check = spec
        .verify
        .as_ref()
        .map_or(String::new(), |command| format!(" and `{command}` passes"));
    let settled = spec
        .exit_confirmations
        .map(|n| format!("once no file has changed for {}{check}", turns(n)));
    let capped = spec
        .max_iterations
        .map(|cap| format!("after {}", turns(cap)));
    let ends: Vec<_> = [settled, capped, Some("with /watchdog:stop".into())]
        .into_iter()
        .flatten()
        .collect();
    format!("Started {name}. It ends {}.", ends.join(", or "))
}

fn help() -> String {
    format!(
        "/watchdog:start PROMPT [OPTIONS]\n{USAGE}\n\
         /watchdog:stop    Cancel this session's loop\n\
         /watchdog:status  Show how it is going"
    )
}
