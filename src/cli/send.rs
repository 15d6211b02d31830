//! `send`

use std::process::ExitCode;

use anyhow::bail;

use super::answer;
use crate::model::{Command, Refusal, command_line};

/// Say something to a project's session, in your own words. A finished project is reopened
#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Example:\n  claude-watchdog send shop \"Use the staging database\""
)]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    text: String,
    /// End the resting session, and resume it with the text. For a session outside tmux
    #[arg(long)]
    take_over: bool,
}

pub fn run(
    Args {
        name,
        text,
        take_over,
    }: Args,
) -> anyhow::Result<ExitCode> {
    let is_unnamed = name.is_none();
    answer::run(name, |state| {
        if is_unnamed && text == state.name {
            bail!(Refusal::usage("the text is missing").hint(format!(
                "try `{} \"your words\"`",
                command_line("send", &text)
            )));
        }
        Ok(Command::Send {
            text,
            take_over,
            question: None,
        })
    })
}
