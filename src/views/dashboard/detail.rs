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
use crate::views::history::{EventLine, History};
use crate::views::layout::wrap;
use crate::views::{ProjectView, Tone};

pub(super) fn draw(
    frame: &mut Frame,
    area: Rect,
    project: &ProjectView,
    history: Option<&History>,
    now: Time,
) {
    let name = project.name.as_str();
    let tone = project.label().1;
    if area.width >= WIDE {
        let [left, right] =
            Layout::horizontal([Constraint::Fill(2), Constraint::Fill(3)]).areas(area);
        fill(frame, left, name, tone, |width| {
            let mut lines = facts(project, width);
            lines.push(Line::default());
            lines.extend(present(project, width, now));
            lines.push(Line::default());
            lines.extend(history.iter().flat_map(|run| checklist(&run.todos, width)));
            lines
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
            let room = height.saturating_sub(lines.len());
            lines.extend(past(history, width, room, now));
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
    lines: impl FnOnce(usize) -> Vec<Line<'static>>,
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

fn facts(project: &ProjectView, width: usize) -> Vec<Line<'static>> {
    let session = project.session.as_ref().map(|session| match session.pid {
        Some(pid) => format!("{}, pid {pid}", kind(session.kind)),
        None => kind(session.kind).into(),
    });
    let phase = project.phase.clone();
    let phase = phase.map(|name| match project.phases.total {
        0 => name,
        _ => format!("{name}, {} done", project.phases.fraction()),
    });
    let cost = format!(
        "{} session, {} judge",
        dollars(project.cost.session),
        dollars(project.cost.judge)
    );
    let folder = project.folder.display().to_string();
    let saved = project.checkpoints.map(|summary| match summary.better {
        Some(best) => format!("checkpoint {}; {best} was better", summary.latest),
        None => format!("checkpoint {}", summary.latest),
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

fn present(project: &ProjectView, width: usize, now: Time) -> Vec<Line<'static>> {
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
    let countdown = project.countdown(width, now);
    lines.extend(countdown.map(|next| Line::from(next.cyan())));
    for warning in &project.warnings {
        lines.push(toned(clip(warning, width), Tone::Warning).into());
    }
    if let Some(hold) = &project.hold {
        lines.extend(wrap(&hold.detail, width).into_iter().map(Line::from));
        let commands = hold.commands.iter().filter(|_| !hold.answerable);
        lines.extend(commands.map(|command| Line::from(clip(command, width).cyan())));
    }
    lines
}

fn checklist(todos: &[Todo], width: usize) -> Vec<Line<'static>> {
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
fn past(history: Option<&History>, width: usize, height: usize, now: Time) -> Vec<Line<'static>> {
    let Some(history) = history else {
        return Vec::new();
    };
    let total = |(doing, total)| {
        [
            paint::swatch(doing),
            format!(" {} {}  ", span(total), doing.label()).dim(),
        ]
    };
    let totals = history.timeline.totals(now);
    let legend = totals.into_iter().flat_map(total).collect();
    let mut lines = vec![paint::strip(&history.timeline, width, now), legend];
    lines.extend((height > 12).then(Line::default));
    lines.truncate(height);
    let event = |moment: &EventLine| {
        let time = clock(moment.at, now);
        let text = clip(&moment.text, width.saturating_sub(time.len() + 2));
        Line::from(vec![format!("{time}  ").dim(), toned(text, moment.tone)])
    };
    let older = history.moments.len().saturating_sub(height - lines.len());
    lines.extend(history.moments.iter().skip(older).map(event));
    lines
}
