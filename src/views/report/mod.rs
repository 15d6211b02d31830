//! The story of each project's latest run, as text, Markdown, CSV or one self-contained page.

mod html;
mod markdown;
mod night;
mod review;
mod sections;
mod spreadsheet;
mod tables;
mod text;
mod words;

use chrono::Local;

pub use self::night::NightReport;
use super::ProjectView;
use super::TaskView;
use super::history::{Histories, History};
use super::overview::Cost;
use crate::model::queue::Outlook;
use crate::model::text::{count, dollars, first_lines, one_line, span};
use crate::model::{State, Time};
use crate::proof::audit::Work;

const TASK_BYTES: usize = 2000;

/// The latest runs of some projects, those that need a person first.
pub struct RunReport {
    stories: Vec<RunStory>,
    now: Time,
}

impl RunReport {
    /// `work` reads a run's changes from its checkpoints.
    pub fn of<'a>(
        states: impl IntoIterator<Item = &'a State>,
        histories: &Histories,
        work: impl Fn(&State) -> Option<Work>,
        now: Time,
    ) -> Self {
        let story = |state: &State| RunStory::of(state, histories, work(state), now);
        let mut stories: Vec<_> = states.into_iter().map(story).collect();
        stories.sort_by_key(|story| story.project.rank());
        Self { stories, now }
    }

    /// Adds what has become of each task's work since its run, such as a drop.
    #[must_use]
    pub fn in_queue(mut self, outlook: &Outlook) -> Self {
        for story in &mut self.stories {
            if story.state.is_complete()
                && let Some(task) = outlook.task(&story.state.name)
            {
                story.project = ProjectView {
                    // This report is on runs, so it calls one "done", and not "landed".
                    task: None,
                    ..story.project.clone().in_queue(TaskView::of(task, self.now))
                };
            }
        }
        self
    }

    fn title(&self) -> String {
        match self.stories.as_slice() {
            [story] => format!("Report on {}", story.name()),
            stories => format!("Report on {}", count(stories.len(), "project")),
        }
    }

    fn dateline(&self) -> String {
        let now = self.now.with_timezone(&Local);
        now.format("%A %-d %B %Y, %H:%M (UTC%:z)").to_string()
    }
}

/// One project's part of a report.
struct RunStory {
    state: State,
    project: ProjectView,
    history: History,
    work: Option<Work>,
    now: Time,
}

impl RunStory {
    fn of(state: &State, histories: &Histories, work: Option<Work>, now: Time) -> Self {
        let history = histories.get(&state.name).cloned().unwrap_or_default();
        let mut project = ProjectView::of(state, 0.0);
        project.cost = Cost {
            judge: history.judge_cost,
            session: history.session_cost,
        };
        Self {
            state: state.clone(),
            work,
            project,
            history,
            now,
        }
    }

    fn name(&self) -> String {
        one_line(&self.project.name)
    }

    fn task(&self) -> Option<String> {
        let task = self.state.task()?;
        let shown = first_lines(task, TASK_BYTES).trim_end();
        Some(if shown.len() < task.trim_end().len() {
            format!("{shown}…")
        } else {
            shown.into()
        })
    }

    fn time_spent(&self) -> Option<String> {
        let totals = self.totals();
        (!totals.is_empty()).then(|| format!("Time: {totals}."))
    }

    fn totals(&self) -> String {
        let totals = self.history.timeline.totals(self.now).into_iter();
        let totals: Vec<_> = totals
            .map(|(doing, total)| format!("{} {}", span(total), doing.label()))
            .collect();
        totals.join(", ")
    }

    /// Headline numbers, each with its label.
    fn figures(&self) -> Vec<(&'static str, String)> {
        let history = &self.history;
        let project = &self.project;
        let (from, to) = history.timeline.extent(self.now);
        let todos = match project.phases.total {
            0 | 1 => "Todos",
            _ => "Todos of the latest phase",
        };
        let mut figures = vec![
            ("Elapsed", span(to - from)),
            ("Phases", project.phases.fraction()),
            (todos, project.todos.fraction()),
            ("Turns", history.turns.to_string()),
            ("Recoveries", history.recoveries.len().to_string()),
            ("Decisions", history.decisions.to_string()),
            ("Session cost", dollars(project.cost.session)),
            ("Judge cost", dollars(project.cost.judge)),
        ];
        figures.retain(|(_, figure)| !figure.is_empty());
        figures
    }
}
