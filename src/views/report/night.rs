//! The queue's night on one page: what needs a person, then the merge, then each task.

use std::collections::BTreeSet;

use super::sections::{Passage, ReportSection};
use super::tables::Cell;
use super::{RunReport, RunStory};
use crate::model::proof::FindingLevel;
use crate::model::proof::Proof;
use crate::model::queue::{Outlook, Size, Task};
use crate::model::text::{clip, dollars, last_lines};
use crate::model::{Time, World, command_line};
use crate::proof::landing::Review;
use crate::views::describe::{clock, size};
use crate::views::{Histories, QueueView, TaskState, TaskView, Tone};

const TASK_COLUMNS: usize = 100;
const QUESTION_BYTES: usize = 2000;

/// The report on the queue's tasks of one night.
pub struct NightReport {
    /// Its stories are in the order of the queue's tasks.
    pub(super) report: RunReport,
    pub(super) queue: QueueView,
    pub(super) review: Review,
    /// In US dollars, with that of the attempts which `queue retry` has replaced.
    cost: f64,
    /// What each task has landed.
    sizes: Vec<Option<Size>>,
}

impl NightReport {
    /// `review` needs the files of each task that has landed several commits.
    pub fn of(
        world: &World,
        outlook: &Outlook,
        histories: &Histories,
        review: Review,
        now: Time,
    ) -> Self {
        let story = |task: &Task| {
            let mut story = RunStory::of(task.state, histories, None, now);
            // A task's own total includes the cost of its questions, which came before its run.
            story.project.cost.session = task.state.spend;
            story.project = story.project.in_queue(TaskView::of(task, now));
            story
        };
        let stories = outlook.of_this_night().map(story).collect();
        Self {
            report: RunReport { stories, now },
            queue: QueueView::of(world, outlook, now),
            cost: world.queue.night_cost,
            sizes: outlook
                .of_this_night()
                .map(|task| landed_size(task, &review))
                .collect(),
            review,
        }
    }

    pub(super) const TITLE: &str = "The queue's night";

    pub fn csv(&self) -> csv::Result<Vec<u8>> {
        self.report.csv()
    }

    pub(super) fn headline(&self) -> String {
        format!(
            "{} The night has cost {}.",
            self.queue.headline(self.report.now),
            dollars(self.cost)
        )
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = (&TaskView, &RunStory)> {
        self.queue.tasks.iter().zip(&self.report.stories)
    }

    /// The sections that every format begins with.
    pub(super) fn sections(&self) -> Vec<ReportSection> {
        let headings = [
            "Task",
            "Repository",
            "Outcome",
            "Size",
            "Cost",
            "Pull request",
        ];
        let tasks = self.tasks().zip(&self.sizes);
        let repositories = self.queue.tasks.iter().map(|task| &task.repository);
        let has_several = BTreeSet::from_iter(repositories).len() > 1;
        let rows = tasks
            .map(|((task, story), size)| row(task, story, *size, has_several))
            .collect();
        ReportSection::filled([
            (
                super::sections::STRAYS,
                self.report
                    .stories
                    .iter()
                    .flat_map(RunStory::strays)
                    .collect(),
            ),
            ("Waiting for you", self.questions()),
            ("To merge what has landed", self.branches()),
            ("Read before you merge", self.findings()),
            ("Tasks", Passage::table(headings, rows)),
        ])
    }

    fn tasks_in(&self, state: TaskState) -> impl Iterator<Item = (&TaskView, &RunStory)> {
        self.tasks().filter(move |(task, _)| task.state == state)
    }

    fn questions(&self) -> Vec<Passage> {
        let mut blocks = Vec::new();
        for (task, story) in self.tasks_in(TaskState::NeedsPerson) {
            if let Some(hold) = &story.project.hold {
                let title = format!("{}: {}", task.name, task.reason);
                blocks.push(Passage::Line(Tone::Urgent, title));
                blocks.extend(Passage::quote(last_lines(&hold.detail, QUESTION_BYTES)));
                blocks.push(Passage::Commands(hold.commands.clone()));
            }
        }
        if self.queue.at_rest {
            let stuck = self.tasks_in(TaskState::Waiting);
            blocks.extend(stuck.map(|(task, _)| Passage::Line(Tone::Warning, task.line())));
        }
        blocks
    }

    fn findings(&self) -> Vec<Passage> {
        let mut blocks = Vec::new();
        for (TaskView { name, .. }, story) in self
            .tasks_in(TaskState::Landed)
            .filter(|(task, _)| !task.merged || task.commit.is_none())
        {
            let proof = story.project.proof.as_ref();
            if let Some(why) = proof.and_then(Proof::doubt) {
                blocks.push(Passage::Line(
                    Tone::Warning,
                    format!("{name} is not verified: {why}"),
                ));
            }
            let findings = proof.iter().flat_map(|proof| &proof.findings);
            for finding in findings.filter(|finding| finding.level > FindingLevel::Note) {
                blocks.push(Passage::Line(Tone::Warning, format!("{name}: {finding}")));
            }
            for todo in &story.project.for_person {
                blocks.push(Passage::plain(format!("{name} leaves to you: {todo}")));
            }
        }
        blocks
    }

    fn summaries(&self) -> Vec<Passage> {
        let summary = |story: &RunStory| {
            let words = Some(story.accounts(false)).filter(|words| !words.is_empty())?;
            let task = story.state.task().and_then(|task| task.lines().next());
            let task = clip(task.unwrap_or("a plan"), TASK_COLUMNS);
            let proof = story
                .project
                .proof
                .as_ref()
                .filter(|proof| proof.doubt().is_none());
            let shown = proof
                .and_then(Proof::headline)
                .map(|line| Passage::Line(Tone::Good, line));
            let title = Passage::plain(format!("{}: {task}", story.name()));
            let head = [title].into_iter().chain(shown);
            Some(head.chain(words).chain(story.later_words()))
        };
        let stories = self.report.stories.iter();
        stories.filter_map(summary).flatten().collect()
    }

    pub(super) fn started(&self) -> impl Iterator<Item = &RunStory> {
        let stories = self.report.stories.iter();
        stories.filter(|story| story.state.run.latest().is_some_and(|run| run.invited))
    }

    /// From the first task's start to the last one's end, or to now.
    pub(super) fn extent(&self) -> Option<(Time, Time)> {
        let extents = self.started().map(RunStory::extent);
        extents.reduce(|(from, to), (start, end)| (from.min(start), to.max(end)))
    }

    /// The timeline in words, for the formats that draw nothing.
    fn timeline(&self) -> Vec<ReportSection> {
        let row = |story: &RunStory| {
            let timeline = &story.history.timeline;
            let from = clock(timeline.extent(story.now).0, story.now);
            let to = timeline.ended.map(|at| clock(at, story.now));
            [story.name(), from, to.unwrap_or_default(), story.totals()].map(Cell::new)
        };
        let rows = self.started().map(row).collect();
        let table = Passage::table(["Task", "From", "To", "Spent"], rows);
        ReportSection::filled([("Timeline", table)])
    }

    /// For the formats that have no room for the diffs.
    pub(super) fn all_sections(&self) -> impl Iterator<Item = ReportSection> {
        let verbs = ["diff", "queue merge", "queue drop", "queue retry"];
        let host = (self.queue.tasks.iter()).find_map(|task| task.host.as_deref());
        let commands = verbs.map(|verb| command_line(verb, "NAME", host));
        let commands = Passage::Commands(commands.into());
        let has_choice = self.queue.tasks.iter().any(TaskView::awaits_merge);
        let rest = ReportSection::filled([
            ("What the sessions say", self.summaries()),
            (
                "To see, take, drop or redo one task",
                Vec::from_iter(has_choice.then_some(commands)),
            ),
        ]);
        self.sections()
            .into_iter()
            .chain(rest)
            .chain(self.timeline())
    }
}

fn landed_size(task: &Task, review: &Review) -> Option<Size> {
    let sizes = task.landed().into_iter().map(|work| work.size);
    sizes.reduce(|sum, size| {
        // A file that two of its commits have changed is still one file.
        let changes = review.files.get(&task.state.name).into_iter().flatten();
        let paths = BTreeSet::from_iter(changes.map(|change| &change.path));
        Size {
            files: paths.len().max(sum.files).max(size.files),
            insertions: sum.insertions + size.insertions,
            deletions: sum.deletions + size.deletions,
        }
    })
}

fn row(
    task: &TaskView,
    story: &RunStory,
    landed: Option<Size>,
    names_repository: bool,
) -> [Cell; 6] {
    let repository = task.repository.file_name().filter(|_| names_repository);
    let mut phases = story.history.phases.iter().rev();
    let pull_request = phases.find_map(|phase| phase.pull_request.as_deref());
    [
        Cell::new(task.name.as_str()),
        Cell::new(repository.unwrap_or_default().to_string_lossy()),
        Cell::new(match task.state {
            TaskState::NeedsPerson => task.state.label().0.into(),
            TaskState::Landed if task.has_lost_follow_up => task.reason.clone(),
            TaskState::Landed if task.merged && task.commit.is_some() => {
                format!("merged: {}", story.project.reason)
            }
            _ => story.project.outcome(),
        }),
        Cell::new(landed.map(size).unwrap_or_default()),
        Cell::new(dollars(story.project.cost.total())),
        pull_request.map(Cell::pull_request).unwrap_or_default(),
    ]
}
