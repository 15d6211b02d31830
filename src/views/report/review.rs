//! What the morning decides on: whether each landing branch merges, and each task's work.

use super::sections::{Passage, ReportSection};
use super::{NightReport, RunStory};
use crate::model::command_line;
use crate::model::text::count;
use crate::proof::audit::FileChange;
use crate::proof::landing::{BranchReview, Fit};
use crate::views::queue::merge_command;
use crate::views::{TaskState, TaskView, Tone};

/// Longer diffs are folded away, so that the page can be read down to its end.
const OPEN_DIFF_LINES: usize = 300;
const LISTED_FILES: usize = 500;

/// One task on the page.
pub(super) struct TaskReview<'a> {
    pub story: &'a RunStory,
    pub outcome: String,
    pub sections: Vec<ReportSection>,
    pub files: &'a [FileChange],
    pub unlisted: usize,
    pub commands: Vec<ReportSection>,
}

impl TaskReview<'_> {
    pub fn is_open(file: &FileChange) -> bool {
        file.insertions + file.deletions <= OPEN_DIFF_LINES
    }
}

impl NightReport {
    pub(super) fn branches(&self) -> Vec<Passage> {
        let passages = |review: &BranchReview| {
            let mut tasks = self.queue.tasks.iter();
            let task = tasks.find(|task| task.repository == review.repository);
            let mut blocks = branch(review, task.and_then(|task| task.host.as_deref()));
            let branches = &self.review.branches;
            if (branches.iter()).any(|other| other.repository != review.repository) {
                let repository = review.repository.display();
                blocks.insert(0, Passage::plain(format!("In {repository}:")));
            }
            blocks
        };
        self.review.branches.iter().flat_map(passages).collect()
    }

    pub(super) fn task_reviews(&self) -> Vec<TaskReview<'_>> {
        let review = |(task, story): (&TaskView, _)| {
            let story: &RunStory = story;
            let files = self
                .review
                .files
                .get(&task.name)
                .map_or(&[][..], Vec::as_slice);
            let (files, unlisted) = files.split_at(files.len().min(LISTED_FILES));
            let commit = task
                .commit
                .as_ref()
                .map(|commit| format!(" Commit {commit:.7}."));
            TaskReview {
                story,
                outcome: format!("{}.{}", task.reason, commit.unwrap_or_default()),
                sections: story.review_sections(),
                files,
                unlisted: unlisted.len(),
                commands: ReportSection::filled([("What you can do", commands(task))]),
            }
        };
        self.tasks().map(review).collect()
    }
}

fn branch(review: &BranchReview, host: Option<&str>) -> Vec<Passage> {
    let BranchReview { name, base, .. } = review;
    // A server knows nothing of the commits that the laptop has made since.
    let base = host.map_or(base.clone(), |host| {
        format!("{base} as it was last sent to {host}")
    });
    let mut command = merge_command(&review.repository, host);
    let verdict = match &review.fit {
        Fit::Forward => Passage::Line(Tone::Good, format!("{name} merges cleanly into {base}.")),
        Fit::Clean => Passage::Line(
            Tone::Good,
            format!(
                "{name} merges cleanly into {base}, which has moved on. This runs the checks on the result first:"
            ),
        ),
        Fit::Conflict(conflict) => {
            if let Some(task) = &conflict.task {
                command = format!("{}\n{command}", command_line("queue retry", task, host));
            }
            Passage::Line(
                Tone::Urgent,
                format!("{name} no longer merges cleanly into {base}: {conflict}."),
            )
        }
        Fit::Unreadable(why) => {
            Passage::Line(Tone::Warning, format!("{name} cannot be read. {why}"))
        }
    };
    let mut blocks = vec![
        verdict,
        Passage::Commands(command.lines().map(String::from).collect()),
    ];
    if !review.others.is_empty() {
        let more = count(review.others.len(), "commit");
        blocks.push(Passage::Line(
            Tone::Warning,
            format!("It also has {more} that this report does not show:"),
        ));
        blocks.push(Passage::Quote(review.others.join("\n")));
    }
    blocks
}

fn commands(task: &TaskView) -> Vec<Passage> {
    let line = |verb| command_line(verb, &task.name, task.host.as_deref());
    let take = ("Take it:", line("queue merge"));
    let drop = ("Drop it:", line("queue drop"));
    let change = ("Have it changed:", line("send") + " \"what to change\"");
    let retry = (
        "Start it anew:",
        line("queue retry") + " \"what to do otherwise\"",
    );
    let offers = match task.state {
        TaskState::Landed if task.awaits_merge() => vec![take, drop, change, retry],
        TaskState::Landed => vec![change],
        TaskState::Cancelled => vec![retry],
        TaskState::NeedsPerson | TaskState::Running | TaskState::Waiting => vec![drop, retry],
    };
    let passages = |(label, command): (&str, String)| {
        [
            Passage::Line(Tone::Quiet, label.into()),
            Passage::Commands(vec![command]),
        ]
    };
    offers.into_iter().flat_map(passages).collect()
}
