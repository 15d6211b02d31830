//! Tells the log as a dialogue. Every line comes from an event that the supervisor recorded.

use anstyle::{AnsiColor, Style};
use chrono::TimeDelta;

use crate::model::checkpoints::CheckpointEvent;
use crate::model::config::PhaseConfig;
use crate::model::plan::Todo;
use crate::model::proof::{AuditEvent, CheckOutcome, CheckSummary};
use crate::model::shipping::ShippingEvent;
use crate::model::text::{clip, count, span};
use crate::model::{Ending, Event, Exit, Instruction, Purpose, Record, Time};
use crate::views::{self, Tone};

pub const BOLD: Style = Style::new().bold();
const AGENT: (&str, AnsiColor) = ("agent", AnsiColor::Magenta);
const WATCHDOG: (&str, AnsiColor) = ("watchdog", AnsiColor::Cyan);
/// With the margin, a line fits 80 columns.
const TEXT_COLUMNS: usize = 62;

/// What must be remembered of earlier records to tell the next.
pub struct Narrator {
    /// The last record that it has been given.
    pub told: u64,
    began: Time,
    phases: Vec<PhaseConfig>,
    open_todos: Vec<Todo>,
}

impl Narrator {
    pub fn new(began: Time) -> Self {
        Self {
            told: 0,
            began,
            phases: Vec::new(),
            open_todos: Vec::new(),
        }
    }

    /// The lines that this record adds, if any.
    pub fn tell(&mut self, record: &Record) -> Option<String> {
        self.told = record.seq;
        let (speaker, text) = match &record.event {
            Event::Registered { config, .. } => {
                self.phases.clone_from(&config.phases);
                return None;
            }
            Event::PhaseStarted { index, .. } => {
                let number = index + 1;
                let total = self.phases.len();
                let task = self.phases.get(*index)?.description.as_ref()?;
                return Some(format!("\n{BOLD}Phase {number} of {total}: {task}{BOLD:#}"));
            }
            Event::TodosChanged { todos, .. } => {
                self.open_todos = todos.iter().filter(|todo| !todo.done).cloned().collect();
                return None;
            }
            Event::TurnEnded { turn, .. } => match &turn.ending {
                Ending::Replied(reply) => (AGENT, format!("“{reply}”")),
                Ending::Failed(failure) => (AGENT, format!("✗ {}", failure.message)),
                Ending::Interrupted | Ending::Cut => return None,
            },
            Event::LeadExited {
                exit: Exit::Crashed,
            } => (AGENT, "✗ The process is killed mid-task".into()),
            Event::InstructionPlanned { instruction } => {
                (WATCHDOG, self.order(instruction, record.at))
            }
            Event::Audit(AuditEvent::FindingsReturned { findings }) => (
                WATCHDOG,
                format!(
                    "✗ But only because {} was changed",
                    findings.first()?.path.as_ref()?
                ),
            ),
            Event::Checkpoint(CheckpointEvent::LossesChanged { losses }) => (
                WATCHDOG,
                format!(
                    "✗ Your {} is gone. Tells you how to get it back",
                    losses.files.first.first()?
                ),
            ),
            // The second night has no check.
            Event::Checked { .. } if self.phases.is_empty() => return None,
            Event::Checked {
                outcome: CheckOutcome::Passed,
                summary:
                    Some(CheckSummary {
                        counts: Some(counts),
                        ..
                    }),
                ..
            } => (WATCHDOG, format!("✓ The check passes: {counts}")),
            Event::Checked {
                outcome: CheckOutcome::Passed,
                ..
            } => (WATCHDOG, "✓ The check passes".into()),
            Event::Checked {
                outcome: CheckOutcome::Failed { output, .. },
                ..
            } => {
                let verdict = self.line(record, WATCHDOG, "✗ The check fails, so it is not done:");
                return Some(verdict + &quote(output));
            }
            Event::Shipping(ShippingEvent::CommitConfirmed { commit }) => (
                WATCHDOG,
                format!("✓ Commit {commit:.7} holds the checked work"),
            ),
            event if Tone::of(event) == Tone::Urgent => (WATCHDOG, views::describe(record)),
            _ => return None,
        };
        Some(self.line(record, speaker, &text))
    }

    fn order(&self, instruction: &Instruction, now: Time) -> String {
        let wait = span(instruction.due - now + TimeDelta::milliseconds(500));
        let todos = count(self.open_todos.len(), "todo");
        let text = match (instruction.purpose, self.open_todos.first()) {
            (Purpose::Opening, _) if self.phases.is_empty() => {
                "Takes a checkpoint, and gives the task".into()
            }
            (Purpose::Opening, _) => "Gives the task, and says how it will be checked".into(),
            (Purpose::Findings, _) => "The original test still fails. Hands that back".into(),
            (Purpose::NextTodo, Some(next)) => {
                format!("{todos} still open. Sends it on: {}", next.text)
            }
            (Purpose::Fix, _) => "Hands back the check's output".into(),
            (Purpose::Retry, _) => format!("Backs off, and retries in {wait}"),
            (Purpose::AfterLimit, _) => "Waits for the exact reset time, then sends it on".into(),
            (Purpose::AfterCut, _) => "Restarts the session with its conversation".into(),
            (Purpose::Shipping, _) => "Asks for a commit".into(),
            (other, _) => format!("Sends the {}", other.label()),
        };
        format!("→ {text}")
    }

    fn line(&self, record: &Record, (name, colour): (&str, AnsiColor), text: &str) -> String {
        let seconds = (record.at - self.began).as_seconds_f64().max(0.0);
        let time = Tone::Quiet.paint(format_args!("{seconds:5.1}s"));
        let voice = colour.on_default().bold();
        let text = Tone::of(&record.event).paint(clip(text, TEXT_COLUMNS));
        format!("{time}  {voice}{name:8}{voice:#}  {text}")
    }
}

/// The check is a diff, so its changed lines say it all.
fn quote(output: &str) -> String {
    let is_change = |line: &&str| line.starts_with(['-', '+']) && !line.contains(' ');
    let quoted = |line| format!("\n{:20}{}", "", Tone::Quiet.paint(clip(line, 60)));
    output.lines().filter(is_change).map(quoted).collect()
}
