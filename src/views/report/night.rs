//! The queue's night on one page: what needs a person first, and the merge last.

use super::sections::{Block, Section};
use super::tables::{Cell, Table};
use super::{Report, Story};
use crate::model::proof::FindingLevel;
use crate::model::queue::{Landing, Outlook, Task};
use crate::model::text::{clip, dollars, last_lines};
use crate::model::{Time, World};
use crate::views::describe::clock;
use crate::views::{Histories, QueueView, TaskState, TaskView, Tone, describe_queue};

const SUMMARY_COLUMNS: usize = 300;
const QUESTION_BYTES: usize = 2000;

pub struct NightReport {
    /// Its stories are in the order of the queue's tasks.
    pub(super) report: Report,
    pub(super) queue: QueueView,
}

impl NightReport {
    pub fn of(world: &World, outlook: &Outlook, histories: &Histories, now: Time) -> Self {
        let story = |task: &Task| {
            let mut story = Story::of(task.state, histories, None, now);
            story.project = story.project.in_queue(TaskView::of(task, now));
            story
        };
        let stories = outlook.of_this_night().map(story).collect();
        Self {
            report: Report { stories, now },
            queue: QueueView::of(world, outlook, now),
        }
    }

    pub(super) const TITLE: &str = "The queue's night";

    pub fn csv(&self) -> csv::Result<Vec<u8>> {
        self.report.csv()
    }

    pub(super) fn headline(&self) -> String {
        let cost = self.report.stories.iter().map(|it| it.project.cost.total());
        format!(
            "{} The night has cost {}.",
            self.queue.headline(self.report.now),
            dollars(cost.fold(0.0, |sum, it| sum + it))
        )
    }

    fn tasks(&self) -> impl Iterator<Item = (&TaskView, &Story)> {
        self.queue.tasks.iter().zip(&self.report.stories)
    }

    /// Those that come before the timeline.
    pub(super) fn sections(&self) -> Vec<Section> {
        let rows = Vec::from_iter(self.tasks().map(|(task, story)| row(task, story)));
        let table = (!rows.is_empty()).then(|| {
            Block::Table(Table::new(
                "",
                ["Task", "Outcome", "Size", "Cost", "Pull request"],
                rows,
            ))
        });
        let sections = [
            ("Waiting for you", self.questions()),
            ("Read before you merge", self.findings()),
            ("Tasks", Vec::from_iter(table)),
            ("What the sessions say", self.summaries()),
        ];
        Section::filled(sections)
    }

    fn questions(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for (task, story) in self.tasks() {
            if let Some(hold) = story
                .project
                .hold
                .as_ref()
                .filter(|_| task.state == TaskState::NeedsPerson)
            {
                let detail = last_lines(&hold.detail, QUESTION_BYTES);
                blocks.push(Block::Line(
                    Tone::Urgent,
                    format!("{}: {}", task.name, task.reason),
                ));
                blocks.extend(Block::quote(detail));
                blocks.push(Block::Commands(hold.commands.clone()));
            }
        }
        let stuck = self
            .queue
            .tasks
            .iter()
            .filter(|it| self.queue.at_rest && it.state == TaskState::Waiting);
        blocks.extend(stuck.map(|it| Block::Line(Tone::Warning, it.line())));
        blocks
    }

    fn findings(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for (task, story) in self
            .tasks()
            .filter(|(task, _)| task.state == TaskState::Landed)
        {
            let findings = story.project.proof.iter().flat_map(|it| &it.findings);
            let grave = findings.filter(|it| it.level > FindingLevel::Note);
            blocks
                .extend(grave.map(|it| Block::Line(Tone::Warning, format!("{}: {it}", task.name))));
            let left = story.project.for_person.iter();
            blocks.extend(
                left.map(|it| {
                    Block::Line(Tone::Plain, format!("{} leaves to you: {it}", task.name))
                }),
            );
        }
        blocks
    }

    fn summaries(&self) -> Vec<Block> {
        let summary = |story: &Story| {
            let words = Block::quote(&clip(
                &story.state.run.latest()?.phase.summary,
                SUMMARY_COLUMNS,
            ))?;
            let task = clip(
                story
                    .state
                    .task()
                    .and_then(|it| it.lines().next())
                    .unwrap_or("a plan"),
                SUMMARY_COLUMNS / 3,
            );
            Some([
                Block::Line(Tone::Plain, format!("{}: {task}", story.name())),
                words,
            ])
        };
        self.report
            .stories
            .iter()
            .filter_map(summary)
            .flatten()
            .collect()
    }

    pub(super) fn started(&self) -> impl Iterator<Item = &Story> {
        self.report
            .stories
            .iter()
            .filter(|it| it.state.run.latest().is_some_and(|run| run.invited))
    }

    /// From the first task's start to the last one's end, or to now.
    pub(super) fn extent(&self) -> Option<(Time, Time)> {
        let extents = self.started().map(|it| it.history.timeline.extent(it.now));
        extents.reduce(|(from, to), (start, end)| (from.min(start), to.max(end)))
    }

    /// The timeline in words, for the formats that draw nothing.
    pub(super) fn timeline(&self) -> Vec<Section> {
        let row = |story: &Story| {
            let timeline = &story.history.timeline;
            let [from, to] = [Some(timeline.extent(story.now).0), timeline.ended]
                .map(|it| it.map(|at| clock(at, story.now)));
            [
                story.name(),
                from.unwrap_or_default(),
                to.unwrap_or_default(),
                story.totals(),
            ]
            .map(Cell::new)
        };
        let rows = Vec::from_iter(self.started().map(row));
        let table = (!rows.is_empty())
            .then(|| Block::Table(Table::new("", ["Task", "From", "To", "Spent"], rows)));
        Section::filled([("Timeline", Vec::from_iter(table))])
    }

    pub(super) fn merge(&self) -> Vec<Section> {
        let commands = Some(self.queue.merge_commands()).filter(|it| !it.is_empty());
        Section::filled([(
            "To merge what has landed",
            Vec::from_iter(commands.map(Block::Commands)),
        )])
    }

    pub(super) fn all_sections(&self) -> impl Iterator<Item = Section> {
        self.sections()
            .into_iter()
            .chain(self.timeline())
            .chain(self.merge())
    }
}

fn row(task: &TaskView, story: &Story) -> [Cell; 5] {
    let size = match story.state.entry.as_ref().map(|it| &it.landing) {
        Some(Landing::Landed { size }) => describe_queue::size(*size),
        _ => String::new(),
    };
    let pull_request = story
        .history
        .phases
        .iter()
        .rev()
        .find_map(|it| it.pull_request.as_deref());
    [
        Cell::new(task.name.as_str()),
        Cell::new(match task.state {
            TaskState::NeedsPerson => task.state.label().0.into(),
            _ => story.project.outcome(),
        }),
        Cell::new(size),
        Cell::new(dollars(story.project.cost.total())),
        pull_request.map(Cell::pull_request).unwrap_or_default(),
    ]
}
