//! `approve`, `deny` and `send`: each gives a person's answer to a project, and waits until the
//! session shows it.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::bail;

use super::follow::EventFeed;
use super::output::say;
use super::{projects, supervisor};
use crate::agents::tmux::Pane;
use crate::model::proof::AuditEvent;
use crate::model::queue::TaskEvent;
use crate::model::{Cause, Choice, Command, Event, LeadKind, Marker, Refusal, Release, State};
use crate::platform::{Home, process};

const PATIENCE: Duration = Duration::from_secs(60);

/// Say yes to what a project asks. That may be a tool, a plan, a phase, a finding or a question
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog why shop\n  claude-watchdog approve shop")]
pub struct ApproveArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn approve(args: ApproveArgs) -> anyhow::Result<ExitCode> {
    choose(args.name, Choice::Approve)
}

/// Say no to what a project asks. The session goes on without it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog deny shop --reason \"Keep the old table\"")]
pub struct DenyArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// What the session is told
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn deny(args: DenyArgs) -> anyhow::Result<ExitCode> {
    choose(args.name, Choice::Deny(args.reason))
}

fn choose(name: Option<String>, choice: Choice) -> anyhow::Result<ExitCode> {
    tell(name, projects::needs_person, |state| {
        let question = state.hold().map(|hold| hold.id);
        Ok(Command::Answer { choice, question })
    })
}

/// Say something to a project's session, in your own words. A finished project is reopened, in the same conversation
#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Example:\n  claude-watchdog send shop \"Use the staging database\""
)]
pub struct SendArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// Your words
    text: String,
    /// End the resting session, and resume it with the text. For a session outside tmux
    #[arg(long)]
    take_over: bool,
}

pub fn send(args: SendArgs) -> anyhow::Result<ExitCode> {
    let is_unnamed = args.name.is_none();
    tell(args.name, projects::is_unfinished, |state| {
        if is_unnamed && args.text == state.name {
            let send = state.command_line("send");
            bail!(
                Refusal::usage("the text is missing").hint(format!("try `{send} \"your words\"`"))
            );
        }
        Ok(Command::Send {
            text: args.text,
            take_over: args.take_over,
            question: None,
        })
    })
}

fn tell(
    name: Option<String>,
    suits: projects::Preference,
    command: impl FnOnce(&State) -> anyhow::Result<Command>,
) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let state = projects::find_preferring(&world, name, &[projects::has_work, suits])?;
    let command = command(state)?;
    let asks_permission = state
        .hold()
        .is_some_and(|hold| hold.dialog().is_some() && !hold.wants_words());
    let refuses = asks_permission && matches!(command, Command::Send { .. });
    say(give(&home, state, command)?)?;
    if refuses {
        say("Words refuse the request that was open; only `approve` allows one.")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives the project the command, and returns a sentence on what came of it.
pub fn give(home: &Home, state: &State, command: Command) -> anyhow::Result<String> {
    if needs_typing(state, &command)
        && let Some(pid) = beyond_reach(state)
    {
        bail!(
            Refusal::unfit(
                "the session is outside tmux, so only its own terminal can give it your words"
            )
            .hint(format!(
                "type them in the terminal of process {pid}, in {}, or use `{} --take-over`",
                state.folder().display(),
                state.command_line("send")
            ))
        );
    }
    supervisor::ensure_running(home)?;
    let events = EventFeed::from_now(home)?;
    let is_amendment = state.is_unbegun_task() && matches!(command, Command::Send { .. });
    let warning = supervisor::order_silently(home, &state.name, command)?;
    if is_amendment {
        return Ok(warning.added_to("It is added to the task."));
    }
    if state.entry.is_some()
        && let Some(reason) = projects::wait_in_queue(&projects::world(home)?, &state.name)
    {
        return Ok(warning.added_to(&format!(
            "It is recorded, and the task waits in the queue: {reason}."
        )));
    }
    match await_outcome(state, events) {
        Ok(outcome) => Ok(warning.added_to(outcome)),
        Err(error) => bail!(warning.added_to(&error.to_string())),
    }
}

/// Whether it must reach the model as the user's own prompt. A dialog's hook carries its answer,
/// and a phase or a finding is approved without a word to the session.
fn needs_typing(state: &State, command: &Command) -> bool {
    match (command, state.hold().map(|hold| &hold.cause)) {
        (_, Some(Cause::Dialog(_))) => false,
        (Command::Send { take_over, .. }, _) => !take_over,
        (Command::Answer { .. }, Some(Cause::Question)) => true,
        (
            Command::Answer { choice, .. },
            Some(Cause::Approval | Cause::Finding | Cause::Suspect),
        ) => *choice != Choice::Approve,
        _ => false,
    }
}

fn beyond_reach(state: &State) -> Option<u32> {
    let lead = state
        .lead
        .as_ref()
        .filter(|lead| lead.kind() == LeadKind::Terminal)?;
    let has_pane =
        Pane::from_env(&process::environment(lead.process()?)?).is_some() && !lead.background;
    (!has_pane).then_some(lead.process()?.pid)
}

fn await_outcome(state: &State, mut events: EventFeed) -> anyhow::Result<&'static str> {
    let is_in_turn = state.live_run().is_some_and(|run| run.turn.is_running());
    if is_in_turn && state.hold().is_none_or(|hold| !hold.is_answerable()) {
        return Ok("Queued: it goes to the session when this turn ends.");
    }
    let deadline = Instant::now() + PATIENCE;
    let mut awaited = AwaitedAnswer {
        for_dialog: state.hold().is_some_and(|hold| hold.dialog().is_some()),
        ..AwaitedAnswer::default()
    };
    while let Some(record) = events.next(
        &state.name,
        deadline.saturating_duration_since(Instant::now()),
    )? {
        if let Some(outcome) = awaited.hear(record.event) {
            return outcome;
        }
    }
    bail!(
        Refusal::unavailable("it is recorded, but the session has not shown it yet").hint(format!(
            "`{}` tells what it waits for",
            state.command_line("why")
        ))
    )
}

/// How far a person's answer has got on its way to the session.
#[derive(Default)]
struct AwaitedAnswer {
    for_dialog: bool,
    was_sent: bool,
    /// The instruction that carries it, if one does.
    marker: Option<Marker>,
}

impl AwaitedAnswer {
    fn hear(&mut self, event: Event) -> Option<anyhow::Result<&'static str>> {
        let is_awaited = |marker: &Marker| self.marker.as_ref() == Some(marker);
        let failed = |why: String| Some(Err(anyhow::anyhow!(why)));
        match event {
            Event::AnswerSent => self.was_sent = true,
            Event::InstructionPlanned { instruction } if instruction.purpose.outlives_a_turn() => {
                self.marker = Some(instruction.marker)
            }
            Event::Released {
                by: Release::Answer,
            } if self.was_sent => return Some(Ok("The session has the answer.")),
            Event::Released { by } if self.for_dialog && by != Release::Answer => {
                return failed("the dialog had closed already, so this answer did nothing".into());
            }
            Event::InstructionSent { marker, .. } if is_awaited(&marker) => self.was_sent = true,
            // The next dialog can open before the transcript shows what led to it.
            Event::Held { hold } if self.was_sent && hold.is_answerable() => {
                return Some(Ok(
                    "The session has it, and asks something more; `why` shows what.",
                ));
            }
            Event::Audit(AuditEvent::FindingsAccepted) => {
                return Some(Ok(
                    "The findings are accepted, for the files as they are now.",
                ));
            }
            Event::Task(TaskEvent::FlawAccepted) => return Some(Ok("It may land as it is now.")),
            Event::PhaseApproved => return Some(Ok("The phase is approved.")),
            Event::InstructionReceived { marker } if is_awaited(&marker) => {
                return Some(Ok("The session has it."));
            }
            Event::InstructionDropped { marker, reason } if is_awaited(&marker) => {
                return failed(reason);
            }
            Event::Held { hold } if self.marker.is_some() => {
                return failed(format!(
                    "it has not gone yet: {}\n{}",
                    hold.title, hold.detail
                ));
            }
            _ => {}
        }
        None
    }
}
