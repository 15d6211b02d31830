//! The dashboard's small parts. Shapes differ as well as colours, for a screen without colour.

use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding};

use crate::model::Time;
use crate::model::text::one_line;
use crate::views::Tone;
use crate::views::overview::Tally;
use crate::views::timeline::{Doing, Timeline};

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Quiet => Style::new().dim(),
        Tone::Plain => Style::new(),
        Tone::Good => Style::new().green(),
        Tone::Warning => Style::new().yellow(),
        Tone::Urgent => Style::new().red().bold(),
    }
}

pub(super) fn toned(text: impl Into<String>, tone: Tone) -> Span<'static> {
    Span::styled(text.into(), style(tone))
}

pub(super) fn panel(title: &str, tone: Tone) -> Block<'static> {
    let border = match tone {
        Tone::Urgent => Color::Red,
        _ => Color::DarkGray,
    };
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(border)
        .padding(Padding::horizontal(1))
        .title(format!(" {} ", one_line(title)).fg(Color::Reset).bold())
}

pub(super) fn progress(tally: Tally, width: usize) -> Line<'static> {
    let Some(done) = (width * tally.completed).checked_div(tally.total) else {
        return Line::default();
    };
    Line::from(vec![
        toned("━".repeat(done), Tone::Good),
        toned("─".repeat(width - done), Tone::Quiet),
        format!(" {}", tally.fraction()).into(),
    ])
}

pub(super) fn swatch(doing: Doing) -> Span<'static> {
    match doing {
        Doing::Working => "▆".green(),
        Doing::Recovering => "▄".yellow(),
        Doing::Limited => "▃".blue(),
        Doing::Waiting => "▂".red(),
        Doing::Paused => "▁".dark_gray(),
        Doing::Unwatched => "·".dark_gray(),
    }
}

pub(super) fn strip(timeline: &Timeline, width: usize, now: Time) -> Line<'static> {
    timeline
        .slices(width, now)
        .into_iter()
        .map(swatch)
        .collect()
}

pub(super) fn keys(keys: &[(&'static str, &'static str)]) -> Line<'static> {
    let pair = |&(key, meaning): &(_, _)| {
        [
            format!(" {key} ").cyan().bold(),
            format!("{meaning} ").dim(),
        ]
    };
    keys.iter().flat_map(pair).collect()
}
