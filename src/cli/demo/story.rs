//! Tells the log as a dialogue. Every line comes from an event that the supervisor recorded.

use anstyle::{AnsiColor, Style};
use chrono::TimeDelta;

use crate::model::checkpoints::CheckpointEvent;
use crate::model::proof::{AuditEvent, CheckOutcome, Proof};
use crate::model::text::{clip, span};
use crate::model::{Ending, Event, Exit, Instruction, Purpose, Record, Time};
use crate::views::{self, Tone};

pub const BOLD: Style = Style::new().bold();
const AGENT: (&str, AnsiColor) = ("agent", AnsiColor::Magenta);
const WATCHDOG: (&str, AnsiColor) = ("watchdog", AnsiColor::Cyan);
/// With the margin, a line fits 80 columns.
const TEXT_COLUMNS: usize = 62;

/// Tells one run, with the time since it began.
pub struct Narrator {
    /// The last record that it has been given.
    pub told: u64,
    began: Time,
}

impl Narrator {
    pub fn new(began: Time) -> Self {
        Self { told: 0, began }
    }

    /// The lines that this record adds, if any.
    pub fn tell(&mut self, record: &Record) -> Option<String> {
        self.told = record.seq;
        let (speaker, text) = match &record.event {
            Event::TurnEnded { turn, .. } => match &turn.ending {
                Ending::Replied(reply) => (AGENT, format!("“{reply}”")),
                Ending::Failed(failure) => (AGENT, format!("✗ {}", failure.message)),
                Ending::Interrupted | Ending::Cut => return None,
            },
            Event::LeadExited {
                exit: Exit::Crashed,
            } => (AGENT, "✗ The process is killed mid-task".into()),
            Event::InstructionPlanned { instruction } => (WATCHDOG, order(instruction, record.at)),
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
            Event::Checked {
                outcome, summary, ..
            } => {
                let counts = summary.as_ref()?.counts.as_ref()?;
                let words = match outcome {
                    CheckOutcome::Passed => "✓ The check passes",
                    CheckOutcome::Failed { .. } | CheckOutcome::CannotStart { .. } => {
                        "✗ The check fails"
                    }
                };
                (WATCHDOG, format!("{words}: {counts}"))
            }
            event if Tone::of(event) == Tone::Urgent => (WATCHDOG, views::describe(record)),
            _ => return None,
        };
        Some(self.line(record, speaker, &text))
    }

    fn line(&self, record: &Record, (name, colour): (&str, AnsiColor), text: &str) -> String {
        let seconds = (record.at - self.began).as_seconds_f64().max(0.0);
        let time = Tone::Quiet.paint(format_args!("{seconds:5.1}s"));
        let voice = colour.on_default().bold();
        let text = Tone::of(&record.event).paint(clip(text, TEXT_COLUMNS));
        format!("{time}  {voice}{name:8}{voice:#}  {text}")
    }
}

fn order(instruction: &Instruction, now: Time) -> String {
    let wait = span(instruction.due - now + TimeDelta::milliseconds(500));
    let text = match instruction.purpose {
        Purpose::Opening => "Gives the task, and says how it will be checked".into(),
        Purpose::Findings => "The original test still fails. Hands that back".into(),
        Purpose::Fix => "Hands back the check's output".into(),
        Purpose::Retry => format!("Backs off, and retries in {wait}"),
        Purpose::AfterCut => "Restarts the session with its conversation".into(),
        other => format!("Sends the {}", other.label()),
    };
    format!("→ {text}")
}

/// The verdict and the tests that show it, in the words with which `run` ends.
pub fn verdict(name: &str, proof: &Proof) -> String {
    let verdict = proof
        .verdict
        .map(|verdict| Tone::Good.paint(format!("{name}: {verdict}.")));
    let lines = verdict.into_iter().chain(proof.headline());
    lines.map(|line| format!("\n  {line}")).collect()
}
