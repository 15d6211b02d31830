//! `send`

use std::process::ExitCode;

use anyhow::bail;

use super::answer;
use super::exit::usage;
use crate::model::{Command, LeadKind, State, command_line};
use crate::platform::process;
use crate::sessions::tmux::Pane;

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
            return Err(usage(format!(
                "the text is missing; try `{} \"your words\"`",
                command_line("send", &text)
            )));
        }
        if !take_over && let Some(pid) = beyond_reach(state) {
            bail!(
                "the session is outside tmux, so only its own terminal can give it your words; type them \
                 in the terminal of process {pid}, in {}, or add --take-over",
                state.folder().display()
            );
        }
        Ok(Command::Send {
            text,
            take_over,
            question: None,
        })
    })
}

fn beyond_reach(state: &State) -> Option<u32> {
    let lead = state
        .lead
        .as_ref()
        .filter(|lead| lead.kind() == LeadKind::Terminal)?;
    let has_dialog = state.hold().is_some_and(|hold| hold.dialog().is_some());
    let has_pane =
        Pane::from_env(&process::environment(lead.process()?)?).is_some() && !lead.background;
    (!has_pane && !has_dialog).then_some(lead.process()?.pid)
}
