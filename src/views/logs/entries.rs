//! What each text log says of an event.

use chrono::TimeDelta;

use super::text_log::timestamp;
use crate::model::judge::Decision;
use crate::model::text::{dollars, escape_markdown, inert, one_line, span};
use crate::model::{Event, Record, State, Status};
use crate::views::{Tone, describe};

/// `global-log.md`: every project's story, less the bookkeeping.
pub fn global(record: &Record) -> Option<String> {
    (Tone::of(&record.event) != Tone::Quiet).then(|| {
        let time = timestamp(record.at);
        let what = markdown(&describe(record));
        match &record.project {
            Some(project) => format!("- {time} **{}** {what}\n", markdown(project)),
            None => format!("- {time} {what}\n"),
        }
    })
}

/// `notifications.log`: every notice, whether or not a channel carries it.
pub fn notification(record: &Record) -> Option<String> {
    let Event::Notified(notice) = &record.event else {
        return None;
    };
    let time = timestamp(record.at);
    let kind = notice.kind;
    let project = record.project.as_deref().unwrap_or("watchdog");
    let headline = one_line(&format!("{project}: {}", notice.title));
    let body = indented(&notice.body) + &indented(notice.link.as_deref().unwrap_or_default());
    Some(format!("{time} {kind:?} {headline}\n{body}"))
}

/// `watchdog-activity.log`: every event, with its number in the event log.
pub fn activity(record: &Record) -> String {
    let time = timestamp(record.at);
    format!("{time} #{} {}\n", record.seq, describe(record))
}

/// `decision-log.md`: each decision, then the words that were sent and what came of them.
pub fn decision(record: &Record, state: &State) -> Option<String> {
    let time = timestamp(record.at);
    let what = || markdown(&describe(record));
    match &record.event {
        Event::RunStarted { .. } | Event::PhaseStarted { .. } => {
            Some(format!("\n## {time} {}\n\n", what()))
        }
        Event::Decided {
            status,
            idle_seconds,
            decision,
        } => {
            let facts = circumstances(state, *status, *idle_seconds).into_iter();
            let facts = facts.chain(grounds(decision));
            let list = facts.map(|(name, value)| format!("- **{name}:** {}\n", markdown(&value)));
            let action = decision.action;
            let list = list.collect::<String>();
            Some(format!("\n## {time} `{action}`\n\n{list}"))
        }
        Event::InstructionPlanned { instruction } => {
            // Two levels: one to stay in the list item, one to make a code block.
            let text = indented(&indented(&instruction.message()));
            Some(format!("- **Text:** {}\n\n{text}\n", what()))
        }
        event => is_result(event).then(|| format!("- **Result** at {time}: {}\n", what())),
    }
}

fn circumstances(state: &State, status: Status, idle_seconds: u64) -> [(&'static str, String); 4] {
    let phase = state.phase_config().map_or("none", |phase| &phase.name);
    let total = state.todos.len();
    let done = total - state.open_todos().count();
    let idle = TimeDelta::seconds(u32::try_from(idle_seconds).unwrap_or(u32::MAX).into());
    [
        ("Status", status.to_string()),
        ("Phase", phase.to_owned()),
        ("Todos", format!("{done} of {total} done")),
        ("Idle", span(idle)),
    ]
}

fn grounds(decision: &Decision) -> [(&'static str, String); 6] {
    let skill = decision.skill.as_deref().unwrap_or("none");
    [
        ("Action", decision.action.to_string()),
        ("Method", decision.method.to_string()),
        ("Reasoning", decision.reasoning.clone()),
        ("Confidence", format!("{:.0}%", decision.confidence * 100.0)),
        ("Skill", skill.to_owned()),
        ("Cost", dollars(decision.cost)),
    ]
}

fn is_result(event: &Event) -> bool {
    matches!(
        event,
        Event::InstructionSent { .. }
            | Event::InstructionFailed { .. }
            | Event::InstructionRerouted { .. }
            | Event::InstructionReceived { .. }
            | Event::InstructionDropped { .. }
            | Event::TurnEnded { .. }
            | Event::Checked { .. }
            | Event::Held { .. }
            | Event::Answered { .. }
            | Event::Declined
            | Event::Released { .. }
            | Event::PhaseCompleted { .. }
            | Event::RunCompleted { .. }
            | Event::Withheld { .. }
    )
}

fn markdown(text: &str) -> String {
    escape_markdown(&one_line(text))
}

/// An entry begins at the margin, so quoted text is indented and cannot pass for one.
fn indented(text: &str) -> String {
    let text = inert(text);
    text.lines().map(|line| format!("    {line}\n")).collect()
}
