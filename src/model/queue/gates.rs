//! The gates of a task's landing.

use super::{Landing, MergeState, TaskEvent, TaskJob, prompts};
use crate::model::gates::{Candidate, GateResult, Ruling, Shortfall};
use crate::model::text::quoted_list;
use crate::model::{Call, Cause, Effect, Purpose, Request, Status};

/// The landing branch, once merged into a task, has left no conflict and broken no check.
///
/// Either goes back to the session once for each merge, and then to a person.
pub fn merge(work: &Candidate) -> GateResult {
    let entry = work.state.entry.as_ref();
    let Some((merge, worktree)) =
        entry.and_then(|entry| entry.merge.as_ref().zip(entry.worktree()))
    else {
        return Ruling::Pass.into();
    };
    let branch = &work.state.config.queue.branch;
    let hand_back = |words| {
        Ruling::HandBack(Shortfall::Say(Purpose::Shipping, words))
            .after(TaskEvent::MergeReturned)
            .labelled(
                Status::InProgress,
                format!("mending its merge with {branch}"),
            )
    };
    let ask = |title: String, detail: String| {
        let detail = format!(
            "{detail}\n\nIt is in {}. Mend it there, or leave it to the session once more, and resume.",
            worktree.root.display()
        );
        Ruling::AskPerson(Call::new(Cause::Merge, title, detail)).into()
    };
    match (merge, work.run.failure()) {
        (MergeState::Conflicted(paths), _) => hand_back(prompts::conflicts(branch, paths)),
        (MergeState::Resolving(conflicts), _) => {
            let job = TaskJob::Conclude {
                worktree: worktree.clone(),
                conflicts: conflicts.clone(),
            };
            Ruling::perform(Effect::Task(job)).into()
        }
        (MergeState::Unresolved(paths), _) => ask(
            format!("its conflict with {branch} is not resolved"),
            format!(
                "In conflict: {}. The session said:\n{}",
                quoted_list(paths),
                work.run.reply()
            ),
        ),
        (MergeState::Clean, Some((command, output))) => {
            hand_back(prompts::broken_by_merge(branch, work.run, command, output))
        }
        (MergeState::Mended, Some((_, output))) => ask(
            format!("the check fails since {branch} was merged in"),
            output.into(),
        ),
        (MergeState::Clean | MergeState::Mended, None) => Ruling::Pass.into(),
    }
}

/// A queued task's commit is on the landing branch.
///
/// This gate only begins the landing, and holds the work until then. If the branch has moved on, it
/// is merged in and every gate is asked again; once it has taken the commit, the run is complete.
pub fn landing(work: &Candidate) -> GateResult {
    let Candidate { state, run, .. } = work;
    let (Some(entry), None) = (&state.entry, state.next_phase(run.phase.index + 1)) else {
        return Ruling::Pass.into();
    };
    let branch = &state.config.queue.branch;
    let result = match (&entry.landing, run.shipping.commit_of(work.scan.tree)) {
        (_, None) => {
            let detail =
                "Its worktree is no git checkout any more. Its checkpoints still hold the files.";
            return Ruling::AskPerson(Call::new(Cause::Git, "there is no commit to land", detail))
                .into();
        }
        (Landing::NotAsked, _) => Ruling::Wait.after(TaskEvent::LandingAsked),
        (Landing::Granted, Some(commit)) => {
            Ruling::Need(Request::Observe).after(TaskEvent::LandingBegun {
                commit: commit.into(),
            })
        }
        _ => Ruling::Wait.into(),
    };
    result.labelled(Status::PhaseComplete, format!("landing on {branch}"))
}
