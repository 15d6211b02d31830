//! The report as CSV: one row for each run, phase, commit, stretch of time, recovery or question.

use chrono::SecondsFormat;

use super::{RunReport, RunStory};
use crate::model::Time;
use crate::model::text::one_line;
use crate::views::history::Episode;

const HEADINGS: [&str; 9] = [
    "project", "kind", "name", "start", "end", "seconds", "usd", "detail", "link",
];

#[derive(Default)]
struct CsvRow<'a> {
    kind: &'a str,
    name: &'a str,
    from: Option<Time>,
    to: Option<Time>,
    usd: Option<f64>,
    detail: Option<&'a str>,
    link: Option<&'a str>,
}

impl RunReport {
    pub fn csv(&self) -> csv::Result<Vec<u8>> {
        let mut sheet = csv::Writer::from_writer(Vec::new());
        sheet.write_record(HEADINGS)?;
        for story in &self.stories {
            for row in rows(story) {
                sheet.write_record(row.cells(&story.project.name))?;
            }
        }
        sheet
            .into_inner()
            .map_err(|error| error.into_error().into())
    }
}

fn rows(story: &RunStory) -> Vec<CsvRow<'_>> {
    let project = &story.project;
    let history = &story.history;
    let mut rows = vec![
        CsvRow {
            kind: "run",
            name: project.label().0,
            from: story.state.run.started_at(),
            to: history.timeline.ended,
            usd: Some(project.cost.session),
            detail: Some(&project.reason),
            link: None,
        },
        CsvRow {
            kind: "judge",
            usd: Some(project.cost.judge),
            ..CsvRow::default()
        },
    ];
    for phase in &history.phases {
        rows.push(CsvRow {
            usd: Some(phase.cost),
            detail: Some(&phase.summary),
            link: phase.pull_request.as_deref(),
            ..CsvRow::lasting("phase", &phase.name, phase.from, phase.to)
        });
        let commits = phase.commits.iter();
        rows.extend(commits.map(|commit| CsvRow {
            kind: "commit",
            name: commit,
            detail: Some(&phase.name),
            ..CsvRow::default()
        }));
    }
    let spans = history.timeline.spans(story.now);
    rows.extend(
        spans.map(|span| CsvRow::lasting("time", span.doing.label(), span.from, Some(span.to))),
    );
    for episode in &history.recoveries {
        rows.push(CsvRow::episode("recovery", episode));
    }
    for episode in &history.questions {
        rows.push(CsvRow::episode("question", episode));
    }
    rows
}

impl<'a> CsvRow<'a> {
    fn lasting(kind: &'a str, name: &'a str, from: Time, to: Option<Time>) -> Self {
        Self {
            kind,
            name,
            from: Some(from),
            to,
            ..Self::default()
        }
    }

    fn episode(kind: &'a str, episode: &'a Episode) -> Self {
        Self {
            detail: episode.outcome.as_deref(),
            ..Self::lasting(kind, &episode.what, episode.from, episode.to)
        }
    }

    fn cells(&self, project: &str) -> [String; 9] {
        let stamp = |time: Time| time.to_rfc3339_opts(SecondsFormat::Secs, true);
        let length = self.to.zip(self.from).map(|(to, from)| to - from);
        [
            Some(words(project)),
            Some(self.kind.into()),
            Some(words(self.name)),
            self.from.map(stamp),
            self.to.map(stamp),
            length.map(|length| length.num_seconds().max(0).to_string()),
            self.usd.map(|usd| format!("{:.6}", usd.abs())),
            self.detail.map(words),
            self.link.map(words),
        ]
        .map(Option::unwrap_or_default)
    }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn words(text: &str) -> String {
    let line = one_line(text);
    if line.starts_with(['=', '+', '-', '@']) {
        format!("'{line}")
    } else {
        line
    }
}
