//! A project's last decisions, each with what it rested on and what came of it.

use std::iter;

use super::describe::{clock, describe_in_full};
use super::layout::{quote, wrap};
use super::{ProjectView, TaskState, Tone, status};
use crate::model::judge::{Decision, Method};
use crate::model::proof::{CheckOutcome, without_exit_status};
use crate::model::text::{dollars, one_line};
use crate::model::{Ending, Event, Record, Time};

const EVIDENCE_LINES: usize = 6;

/// `records` are the project's latest, oldest first.
pub fn why(project: &ProjectView, records: &[Record], width: usize, now: Time) -> Vec<String> {
    let mut lines = Vec::new();
    for record in records {
        let evidence = |text: &str| end_of(text, width);
        match &record.event {
            Event::Decided { decision, .. } => {
                lines.extend(decided(&clock(record.at, now), decision, width));
            }
            Event::TurnEnded { turn, .. } if let Ending::Replied(reply) = &turn.ending => {
                lines.extend(seen(record, "the session replied", width, now));
                lines.extend(evidence(reply));
            }
            Event::Checked {
                outcome: CheckOutcome::Failed { output, .. },
                ..
            } => {
                lines.extend(seen(record, &describe_in_full(record), width, now));
                lines.extend(evidence(without_exit_status(output)));
            }
            event if Tone::of(event) == Tone::Quiet => {}
            _ => lines.extend(seen(record, &describe_in_full(record), width, now)),
        }
    }
    lines.extend((!lines.is_empty()).then(String::new));
    lines.extend(present(project, width, now));
    lines
}

fn seen(record: &Record, what: &str, width: usize, now: Time) -> Vec<String> {
    let time = clock(record.at, now);
    let indent = " ".repeat(time.len());
    let margins = iter::once(Tone::Quiet.paint(time)).chain(iter::repeat(indent.clone()));
    let lines = wrap(what, width.saturating_sub(indent.len() + 2));
    let line = |(margin, line)| format!("{margin}  {}", Tone::of(&record.event).paint(line));
    margins.zip(lines).map(line).collect()
}

fn end_of(text: &str, width: usize) -> Vec<String> {
    let mut lines = quote(text, width.saturating_sub(5));
    lines.drain(..lines.len().saturating_sub(EVIDENCE_LINES));
    lines
        .into_iter()
        .map(|line| format!("     {line}"))
        .collect()
}

fn decided(time: &str, decision: &Decision, width: usize) -> Vec<String> {
    let bold = anstyle::Style::new().bold();
    let time = Tone::Quiet.paint(time);
    let action = decision.action.label();
    let mut grounds = format!("By {}: {}", decision.method, one_line(&decision.reasoning));
    if decision.method == Method::Judge {
        let sure = decision.confidence * 100.0;
        let cost = dollars(decision.cost);
        grounds += &format!(" ({sure:.0}% sure, {} impact, {cost})", decision.impact);
    }
    for (label, extra) in [("Skill", &decision.skill), ("Adds", &decision.command)] {
        if let Some(extra) = extra {
            grounds += &format!("\n{label}: {}", one_line(extra));
        }
    }
    let grounds = wrap(&grounds, width.saturating_sub(7)).into_iter();
    let heading = format!("{time}  {bold}decided: {action}{bold:#}");
    [heading]
        .into_iter()
        .chain(grounds.map(|line| format!("       {line}")))
        .collect()
}

fn present(project: &ProjectView, width: usize, now: Time) -> Vec<String> {
    if project.hold.is_some() {
        return status::hold(project, usize::MAX, width, now);
    }
    let name = &project.name;
    let reason = &project.reason;
    let mut text = match project.task {
        Some(TaskState::Waiting) => format!("{name} waits in the queue: {}", one_line(reason)),
        _ => format!("{name}: {}", project.outcome()),
    };
    if let Some(next) = project.countdown(width, now) {
        text += &format!("\nNext, {next}");
    }
    for warning in &project.warnings {
        text += &format!("\nWarning: {}", one_line(warning));
    }
    wrap(&text, width)
}
