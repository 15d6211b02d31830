//! The report as one page that loads nothing and runs nothing.

use askama::Template;
use chrono::{Local, TimeDelta};

use super::sections::Block;
use super::{Report, Story};
use crate::audit::Work;
use crate::model::Time;
use crate::model::text::{inert, one_line, span};
use crate::views::Tone;
use crate::views::describe::clock;

const TICKS: i32 = 6;

#[derive(Template)]
#[template(path = "page.html", config = "src/views/report/askama.toml")]
struct Page<'a> {
    report: &'a Report,
}

impl Report {
    pub fn html(&self) -> askama::Result<String> {
        Page { report: self }.render()
    }
}

/// A stretch of the timeline. Its place is in percent of the run.
struct Bar {
    left: f64,
    width: f64,
    class: String,
    label: String,
    tip: String,
}

fn class(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// Each line with its class.
fn diff_lines(hunks: &str) -> Vec<(String, String)> {
    inert(hunks)
        .lines()
        .map(|line| (class(Tone::of_diff_line(line)), line.into()))
        .collect()
}

fn diff_limit() -> String {
    format!("{} MB", Work::MOST_BYTES / 1_000_000)
}

impl Story {
    fn bar(&self, from: Time, to: Time, class: String, label: &str) -> Bar {
        let (start, end) = self.history.timeline.extent(self.now);
        let whole = (end - start).as_seconds_f64().max(f64::EPSILON);
        let percent = |part: TimeDelta| (part.as_seconds_f64() / whole * 100.0).clamp(0.0, 100.0);
        let label = one_line(label);
        Bar {
            left: percent(from - start),
            width: percent(to - from),
            class,
            tip: format!(
                "{label}: {} from {}",
                span(to - from),
                clock(from, self.now)
            ),
            label,
        }
    }

    fn activity_bars(&self) -> Vec<Bar> {
        let spans = self.history.timeline.spans(self.now);
        spans
            .map(|it| self.bar(it.from, it.to, class(it.doing), it.doing.label()))
            .collect()
    }

    fn phase_bars(&self) -> Vec<Bar> {
        let end = self.history.timeline.extent(self.now).1;
        let phases = self.history.phases.iter();
        phases
            .map(|it| self.bar(it.from, it.to.unwrap_or(end), "phase".into(), &it.name))
            .collect()
    }

    fn ticks(&self) -> Vec<String> {
        let (start, end) = self.history.timeline.extent(self.now);
        let format = match (end - start).num_minutes() {
            ..10 => "%H:%M:%S",
            10..1440 => "%H:%M",
            _ => "%b %-d %H:%M",
        };
        let tick = |index| (start + (end - start) * index / TICKS).with_timezone(&Local);
        (0..=TICKS)
            .map(|index| tick(index).format(format).to_string())
            .collect()
    }
}
