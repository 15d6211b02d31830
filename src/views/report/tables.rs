//! The tables that the report has as text, as Markdown and as a page.

use super::RunStory;
use crate::model::Time;
use crate::model::config::duration::spell;
use crate::model::text::{clip, dollars, span, web_link};
use crate::views::describe::{clock, short};
use crate::views::history::{Episode, PhaseHistory};

const CELL_COLUMNS: usize = 400;

/// A table of a report, in no format yet.
pub(super) struct Table {
    pub title: &'static str,
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
}

/// A table's cell: one clipped line, which may be a link.
#[derive(Default)]
pub(super) struct Cell {
    pub text: String,
    pub link: Option<String>,
}

impl Cell {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self {
            text: clip(text.as_ref(), CELL_COLUMNS),
            link: None,
        }
    }

    pub fn pull_request(address: &str) -> Self {
        let number = address.rsplit('/').next().unwrap_or(address);
        Self {
            link: web_link(address),
            ..Self::new(format!("#{number}"))
        }
    }

    /// Whether it is short enough to be kept on one line.
    pub fn is_brief(&self) -> bool {
        self.text.len() <= 24
    }
}

impl Table {
    /// Leaves out each column that is empty.
    pub fn new<const N: usize>(
        title: &'static str,
        headings: [&'static str; N],
        rows: Vec<[Cell; N]>,
    ) -> Self {
        let used: [bool; N] =
            std::array::from_fn(|at| rows.iter().any(|row| !row[at].text.is_empty()));
        fn keep<T>(all: impl IntoIterator<Item = T>, used: &[bool]) -> Vec<T> {
            let kept = all.into_iter().zip(used).filter(|(_, used)| **used);
            kept.map(|(item, _)| item).collect()
        }
        Self {
            title,
            headings: keep(headings, &used),
            rows: rows.into_iter().map(|row| keep(row, &used)).collect(),
        }
    }
}

impl RunStory {
    pub(super) fn tables(&self) -> Vec<Table> {
        let history = &self.history;
        let episodes = |all: &[Episode]| all.iter().map(|episode| self.episode(episode)).collect();
        let todos = self.state.open_todos().map(|todo| [Cell::new(&todo.text)]);
        let mut tables = vec![
            Table::new(
                "Phases",
                [
                    "Phase", "Took", "Estimate", "Cost", "Commit", "PR", "Summary",
                ],
                history
                    .phases
                    .iter()
                    .map(|phase| self.phase(phase))
                    .collect(),
            ),
            Table::new(
                "Recoveries",
                ["At", "What happened", "Back after", ""],
                episodes(&history.recoveries),
            ),
            Table::new(
                "Questions",
                ["At", "Question", "Waited", "Outcome"],
                episodes(&history.questions),
            ),
            Table::new("Open todos", ["Todo"], todos.collect()),
        ];
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    fn phase(&self, phase: &PhaseHistory) -> [Cell; 7] {
        let mut configs = self.state.config.phases.iter();
        let config = configs.find(|config| config.name == phase.name);
        let estimate = config
            .and_then(|config| config.estimated_duration)
            .map(spell);
        let pull_request = phase.pull_request.as_deref();
        let commits: Vec<_> = phase.commits.iter().map(|commit| short(commit)).collect();
        [
            Cell::new(&phase.name),
            self.length(phase.from, phase.to),
            Cell::new(estimate.unwrap_or_default()),
            Cell::new(dollars(phase.cost)),
            Cell::new(commits.join(" ")),
            pull_request.map(Cell::pull_request).unwrap_or_default(),
            Cell::new(&phase.summary),
        ]
    }

    fn episode(&self, episode: &Episode) -> [Cell; 4] {
        [
            Cell::new(clock(episode.from, self.now)),
            Cell::new(&episode.what),
            self.length(episode.from, episode.to),
            Cell::new(episode.outcome.as_deref().unwrap_or_default()),
        ]
    }

    fn length(&self, from: Time, to: Option<Time>) -> Cell {
        Cell::new(match to.or(self.history.timeline.ended) {
            Some(to) => span(to - from),
            None => format!("{} so far", span(self.now - from)),
        })
    }
}
