//! One readable line for each event of the queue and of its tasks.

use super::describe::{clock, short};
use crate::model::Time;
use crate::model::queue::{QueueEvent, Size, TaskEvent};
use crate::model::text::{count, dollars, quoted_list};

pub fn queue(event: &QueueEvent, at: Time) -> String {
    match event {
        QueueEvent::ParallelSet { tasks } => format!("the queue runs {tasks} at a time"),
        QueueEvent::QueueBudgetSet { usd: Some(usd) } => {
            format!("the queue may spend {}", dollars(*usd))
        }
        QueueEvent::QueueBudgetSet { usd: None } => "the queue has no budget".into(),
        QueueEvent::LastStartSet { until: Some(until) } => {
            format!("no task starts after {}", clock(*until, at))
        }
        QueueEvent::LastStartSet { until: None } => "tasks may start at any hour".into(),
        QueueEvent::ReserveSet { percent } => {
            format!("the queue leaves {percent}% of the usage window")
        }
        QueueEvent::QueuePaused => "the queue is paused".into(),
        QueueEvent::QueueResumed => "the queue is resumed".into(),
        QueueEvent::EnvironmentLost { .. } => {
            "the environment that tasks were added in is lost".into()
        }
        QueueEvent::EnvironmentReplaced { .. } => "a lost environment is replaced".into(),
        QueueEvent::QueueRested => "the queue is at rest".into(),
    }
}

pub fn task(event: &TaskEvent) -> String {
    match event {
        TaskEvent::TaskQueued { .. } => "added to the queue".into(),
        TaskEvent::TaskAdmitted => "the queue lets it work".into(),
        TaskEvent::TaskWithdrawn => "back in the queue".into(),
        TaskEvent::UsageReported { windows } => {
            let fullest = windows.iter().map(|it| it.used_percent).max();
            format!(
                "{}% of the usage window is used",
                fullest.unwrap_or_default()
            )
        }
        TaskEvent::TaskJobFailed { reason } => reason.clone(),
        TaskEvent::WorktreeReserved { worktree } => format!(
            "its worktree is {}, cut from {}",
            worktree.root.display(),
            short(&worktree.base)
        ),
        TaskEvent::WorktreeReady { .. } => "its worktree is ready".into(),
        TaskEvent::SetUpFailed { .. } => "the worktree's set-up failed".into(),
        TaskEvent::WorktreeRemoved => "its worktree is removed".into(),
        TaskEvent::WorktreeKept { reason } => format!("its worktree is kept: {reason}"),
        TaskEvent::LandingAsked => "ready to land".into(),
        TaskEvent::LandingGranted => "its turn to land".into(),
        TaskEvent::LandingBegun { commit } => format!("landing {}", short(commit)),
        TaskEvent::LandingBlocked { folder } => {
            format!("the landing branch is checked out in {}", folder.display())
        }
        TaskEvent::LandingUnblocked => "the landing branch is free again".into(),
        TaskEvent::TaskFoundBehind { onto } => {
            format!("the landing branch has moved on to {}", short(onto))
        }
        TaskEvent::BaseMoved { .. } => "its work is now compared with the landing branch".into(),
        TaskEvent::LandingBranchMerged { conflicts } if conflicts.is_empty() => {
            "merged the landing branch in".into()
        }
        TaskEvent::LandingBranchMerged { conflicts } => {
            format!("the merge has a conflict in {}", quoted_list(conflicts))
        }
        TaskEvent::MergeReturned => "the merge goes back to the session".into(),
        TaskEvent::ConflictsChecked { left } if left.is_empty() => {
            "the conflict is resolved".into()
        }
        TaskEvent::ConflictsChecked { left } => format!("still in conflict: {}", quoted_list(left)),
        TaskEvent::TaskLanded { size: landed } => format!("landed: {}", size(*landed)),
    }
}

pub fn size(
    Size {
        files,
        insertions,
        deletions,
    }: Size,
) -> String {
    format!("{}, +{insertions} -{deletions}", count(files, "file"))
}
