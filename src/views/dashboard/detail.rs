//! The selected project: its question or its todos, and its timeline.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::paint::{self, toned};
use super::screen::WIDE;
use crate::model::Time;
use crate::model::plan::Todo;
use crate::model::text::{clip, count, dollars, span};
use crate::views::describe::{clock, kind};
use crate::views::history::{History, Moment};
use crate::views::layout::wrap;
use crate::views::{Project, Tone};

type Lines = Vec<Line<'static>>;

pub(super) fn draw(
    frame: &mut Frame,
    area: Rect,
    project: &Project,
    history: Option<&History>,
    now: Time,
) {
    let name = project.name.as_str();
    let tone = project.label().1;
    if area.width >= WIDE {
        let [left, right] =
            Layout::horizontal([Constraint::Fill(2), Constraint::Fill(3)]).areas(area);
        fill(frame, left, name, tone, |width| {
            let facts = facts(project, width).into_iter().chain([Line::default()]);
            let todos = history
                .map(|it| checklist(&it.todos, width))
                .unwrap_or_default();
            facts
                .chain(present(project, width, now))
                .chain([Line::default()])
                .chain(todos)
                .collect()
        });
        let height = usize::from(right.height.saturating_sub(2));
        fill(frame, right, "Timeline", Tone::Plain, |width| {
            past(history, width, height, now)
        });
    } else {
        fill(frame, area, name, tone, |width| {
            let mut lines = present(project, width, now);
            let height = usize::from(area.height.saturating_sub(2));
            lines.extend((lines.len() + 6 < height).then(Line::default));
            lines.extend(past(
                history,
                width,
                height.saturating_sub(lines.len()),
                now,
            ));
            lines
        });
    }
}

/// A panel that says so when its lines do not all fit.
fn fill(
    frame: &mut Frame,
    area: Rect,
    title: &str,
    tone: Tone,
    lines: impl FnOnce(usize) -> Lines,
) {
    let mut block = paint::panel(title, tone);
    let inner = block.inner(area);
    let lines = lines(inner.width.into());
    let hidden = lines.len().saturating_sub(inner.height.into());
    if hidden > 0 {
        block = block
            .title_bottom(Line::from(format!(" {} ", count(hidden, "more line"))).right_aligned());
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn facts(project: &Project, width: usize) -> Lines {
    let session = project.session.as_ref().map(|session| match session.pid {
        Some(pid) => format!("{}, pid {pid}", kind(session.kind)),
        None => kind(session.kind).into(),
    });
    let phase = project
        .phase
        .as_ref()
        .map(|name| match project.phases.total {
            0 => name.clone(),
            _ => format!("{name}, {} done", project.phases.fraction()),
        });
    let cost = format!(
        "{} session, {} judge",
        dollars(project.cost.session),
        dollars(project.cost.judge)
    );
    let folder = project.folder.display().to_string();
    let saved = project.checkpoints.map(|it| match it.better {
        Some(best) => format!("checkpoint {}; {best} was better", it.latest),
        None => format!("checkpoint {}", it.latest),
    });
    let facts = [
        ("Folder", Some(folder)),
        ("Session", session),
        ("Phase", phase),
        ("Cost", Some(cost)),
        ("Saved", saved),
    ];
    let line = |(label, fact): (&str, Option<String>)| {
        Some(Line::from(vec![
            format!("{label:9}").dim(),
            clip(&fact?, width.saturating_sub(9)).into(),
        ]))
    };
    facts.into_iter().filter_map(line).collect()
}

fn present(project: &Project, width: usize, now: Time) -> Lines {
    let (label, tone) = project.label();
    let heading = match project.hold {
        Some(_) => format!(
            "{label} for {}: {}",
            span(now - project.since),
            project.reason
        ),
        None => project.reason.clone(),
    };
    let mut lines = vec![Line::from(toned(clip(&heading, width), tone).bold())];
    lines.extend(
        project
            .countdown(width, now)
            .map(|next| Line::from(next.cyan())),
    );
    let warnings = project.warnings.iter();
    lines.extend(warnings.map(|it| Line::from(toned(clip(it, width), Tone::Warning))));
    let detail = project
        .hold
        .iter()
        .flat_map(|hold| wrap(&hold.detail, width));
    lines.extend(detail.map(Line::from));
    let unanswerable = project.hold.iter().filter(|hold| !hold.answerable);
    let commands = unanswerable.flat_map(|hold| &hold.commands);
    lines.extend(commands.map(|it| Line::from(clip(it, width).cyan())));
    lines
}

fn checklist(todos: &[Todo], width: usize) -> Lines {
    let line = |todo: &Todo| {
        let text = clip(&todo.text, width.saturating_sub(2));
        Line::from(match todo.done {
            true => vec!["✓ ".green(), text.dim()],
            false => vec!["○ ".dim(), text.into()],
        })
    };
    todos.iter().map(line).collect()
}

/// The strip, its legend and as many of the latest events as fit in `height`.
fn past(history: Option<&History>, width: usize, height: usize, now: Time) -> Lines {
    let Some(history) = history else {
        return Vec::new();
    };
    let total = |(doing, total)| {
        [
            paint::swatch(doing),
            format!(" {} {}  ", span(total), doing.label()).dim(),
        ]
    };
    let legend = history
        .timeline
        .totals(now)
        .into_iter()
        .flat_map(total)
        .collect();
    let mut lines = vec![paint::strip(&history.timeline, width, now), legend];
    lines.extend((height > 12).then(Line::default));
    lines.truncate(height);
    let event = |moment: &Moment| {
        let time = clock(moment.at, now);
        let text = clip(&moment.text, width.saturating_sub(time.len() + 2));
        Line::from(vec![format!("{time}  ").dim(), toned(text, moment.tone)])
    };
    let older = history.moments.len().saturating_sub(height - lines.len());
    lines.extend(history.moments.iter().skip(older).map(event));
    lines
}
