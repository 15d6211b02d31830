//! The table of `status`.

use super::layout::{Column, quote, table, wrap};
use super::{Overview, ProjectView, Tone};
use crate::model::text::{count, dollars, one_line, span};
use crate::model::{Lifecycle, Time, command_line};

/// How many questions are shown, since more would push the table off the screen.
const QUESTIONS: usize = 3;
const QUESTION_LINES: usize = 12;

pub(super) const FIRST_STEP: &str =
    r#"claude-watchdog run "your task" --verify "your test command""#;

pub fn status(overview: &Overview, width: usize, now: Time) -> Vec<String> {
    let mut lines = match overview.projects.as_slice() {
        [] if overview.archived > 0 => vec!["Nothing is under way.".into()],
        [] => vec![
            "No projects. Start one with:".into(),
            format!("  {FIRST_STEP}"),
        ],
        projects => project_table(projects, width, now),
    };
    let projects = overview.projects.iter();
    let waiting = projects.filter(|project| project.state == Lifecycle::PausedForHuman);
    for project in waiting.take(QUESTIONS) {
        lines.push(String::new());
        lines.extend(hold(project, QUESTION_LINES, width, now));
    }
    let notes = notes(overview, width, now);
    lines.extend((!notes.is_empty()).then(String::new));
    lines.extend(notes);
    lines
}

fn project_table(projects: &[ProjectView], width: usize, now: Time) -> Vec<String> {
    let columns = [
        Column::words("PROJECT", width * 3 / 10),
        Column::words("STATE", 9),
        Column::words("PHASE", width / 7),
        Column::number("TODOS"),
        Column::number("COST"),
        Column::words("NOW", width),
    ];
    let row = |project: &ProjectView| {
        let (label, tone) = project.label();
        [
            (project.name.clone(), Tone::Plain),
            (label.into(), tone),
            (project.phase.clone().unwrap_or_default(), Tone::Plain),
            (project.todos.fraction(), Tone::Plain),
            (dollars(project.cost.total()), Tone::Plain),
            (project.latest(width, now), Tone::Plain),
        ]
    };
    table(&columns, &Vec::from_iter(projects.iter().map(row)), width)
}

/// What a project waits for, in at most `most` lines, and the commands that answer it.
pub(super) fn hold(project: &ProjectView, most: usize, width: usize, now: Time) -> Vec<String> {
    let Some(hold) = &project.hold else {
        return Vec::new();
    };
    let name = one_line(&project.name);
    let waited = span(now - project.since);
    let heading = format!("{name} has waited {waited}: {}", one_line(&project.reason));
    let paint = |line| project.label().1.paint(line);
    let mut lines: Vec<_> = wrap(&heading, width).into_iter().map(paint).collect();
    let detail = quote(&hold.detail, width);
    let hidden = detail.len().saturating_sub(most);
    lines.extend(detail.into_iter().take(most));
    if hidden > 0 {
        let more = count(hidden, "more line");
        let why = command_line("why", &name, project.host.as_deref());
        lines.push(Tone::Warning.paint(format!("  {more}: {}", one_line(&why))));
    }
    lines.extend(
        hold.commands
            .iter()
            .map(|command| format!("  {}", one_line(command))),
    );
    lines
}

fn notes(overview: &Overview, width: usize, now: Time) -> Vec<String> {
    let mut notes = Vec::new();
    if !overview.queue.tasks.is_empty() {
        notes.push((overview.queue.headline(now), Tone::Plain));
    }
    let projects = overview.projects.iter();
    for project in projects.filter(|project| project.state != Lifecycle::Complete) {
        let warning = |warning| (format!("{}: {warning}", project.name), Tone::Warning);
        notes.extend(project.warnings.iter().map(warning));
    }
    if overview.archived > 0 {
        let old = count(overview.archived, "project");
        let note = format!("{old} finished earlier; `status --all` shows every one.");
        notes.push((note, Tone::Quiet));
    }
    if let Some(trouble) = &overview.supervisor.trouble {
        notes.push((format!("All work waits: {trouble}"), Tone::Urgent));
    }
    if overview.guard {
        notes.push(("Guard is on for every local session.".into(), Tone::Quiet));
    }
    let has_work = overview.guard || !overview.projects.is_empty();
    if !overview.supervisor.running && !has_work {
        let down = "The supervisor is not running; `run` starts it.";
        notes.push((down.into(), Tone::Quiet));
    } else if !overview.supervisor.running {
        let down = "The supervisor is not running. Start it with `claude-watchdog start`.";
        notes.push((down.into(), Tone::Warning));
    }
    let lines = |(text, tone): (String, Tone)| {
        let lines = wrap(&one_line(&text), width).into_iter();
        lines.map(move |line| tone.paint(line))
    };
    notes.into_iter().flat_map(lines).collect()
}

/// A line for each project, for a phone.
pub fn summary(projects: &[ProjectView]) -> String {
    let line = |project: &ProjectView| {
        let mut facts = vec![project.outcome()];
        facts.extend(project.phase.iter().map(|name| format!("phase {name}")));
        facts.extend(
            (project.todos.total > 0).then(|| format!("{} todos", project.todos.fraction())),
        );
        facts.push(dollars(project.cost.total()));
        one_line(&format!("{} · {}", project.name, facts.join(" · ")))
    };
    projects.iter().map(line).collect::<Vec<_>>().join("\n")
}
