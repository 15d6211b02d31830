//! The report as one page that loads nothing and runs nothing.

use askama::Template;
use chrono::{Local, TimeDelta};

use super::review::TaskReview;
use super::sections::Passage;
use super::{NightReport, RunReport, RunStory};
use crate::model::Time;
use crate::model::text::{inert, one_line, span};
use crate::proof::audit::Work;
use crate::views::Tone;
use crate::views::describe::clock;
use crate::views::history::PhaseHistory;
use crate::views::timeline::Doing;

const TICKS: i32 = 6;

#[derive(Template)]
#[template(path = "page.html", config = "src/views/report/askama.toml")]
struct RunPage<'a> {
    title: &'a str,
    report: &'a RunReport,
}

#[derive(Template)]
#[template(path = "night.html", config = "src/views/report/askama.toml")]
struct NightPage<'a> {
    title: &'a str,
    report: &'a RunReport,
    night: &'a NightReport,
}

impl NightReport {
    pub fn html(&self) -> askama::Result<String> {
        NightPage {
            title: Self::TITLE,
            report: &self.report,
            night: self,
        }
        .render()
    }
}

impl RunReport {
    pub fn html(&self) -> askama::Result<String> {
        RunPage {
            title: &self.title(),
            report: self,
        }
        .render()
    }
}

/// A stretch of the timeline. Its place is in percent of the whole.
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

impl RunStory {
    pub(super) fn extent(&self) -> (Time, Time) {
        self.history.timeline.extent(self.now)
    }

    fn bar(
        &self,
        (start, end): (Time, Time),
        from: Time,
        to: Time,
        class: String,
        label: &str,
    ) -> Bar {
        let whole = (end - start).as_seconds_f64().max(f64::EPSILON);
        let percent = |part: TimeDelta| (part.as_seconds_f64() / whole * 100.0).clamp(0.0, 100.0);
        let label = one_line(label);
        let start_time = clock(from, self.now);
        Bar {
            left: percent(from - start),
            width: percent(to - from),
            class,
            tip: format!("{label}: {} from {start_time}", span(to - from)),
            label,
        }
    }

    fn activity_bars(&self, extent: (Time, Time)) -> Vec<Bar> {
        let spans = self.history.timeline.spans(self.now);
        spans
            .map(|span| {
                self.bar(
                    extent,
                    span.from,
                    span.to,
                    class(span.doing),
                    span.doing.label(),
                )
            })
            .collect()
    }

    fn phase_bars(&self) -> Vec<Bar> {
        let extent = self.extent();
        let bar = |phase: &PhaseHistory| {
            let to = phase.to.unwrap_or(extent.1);
            self.bar(extent, phase.from, to, "phase".into(), &phase.name)
        };
        self.history.phases.iter().map(bar).collect()
    }
}

fn ticks((start, end): (Time, Time)) -> Vec<String> {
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
