//! The landing branch, once merged into a task, has left no conflict and broken no check.
//!
//! Either goes back to the session once for each merge, and then to a person.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::queue::{Merge, TaskEvent, TaskJob};
use crate::model::text::quoted_list;
use crate::model::{Call, Cause, Effect, Event, Purpose, Request, Status, prompts};

pub fn judge(work: &Candidate) -> Judgement {
    let entry = work.state.entry.as_ref();
    let Some((merge, worktree)) = entry.and_then(|it| it.merge.as_ref().zip(it.worktree())) else {
        return Ruling::Pass.into();
    };
    let branch = &work.state.config.queue.branch;
    let hand_back = |words| {
        Ruling::HandBack(Shortfall::Say(Purpose::Transition, words))
            .after(Event::Task(TaskEvent::MergeReturned))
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
        (Merge::Conflicted(paths), _) => hand_back(prompts::conflicts(branch, paths)),
        (Merge::Resolving(conflicts), _) => {
            let (worktree, conflicts) = (worktree.clone(), conflicts.clone());
            Ruling::Need(Request::Perform(Effect::Task(TaskJob::Conclude {
                worktree,
                conflicts,
            })))
            .into()
        }
        (Merge::Unresolved(paths), _) => ask(
            format!("its conflict with {branch} is not resolved"),
            format!(
                "In conflict: {}. The session said:\n{}",
                quoted_list(paths),
                work.run.reply()
            ),
        ),
        (Merge::Clean, Some((command, output))) => {
            hand_back(prompts::broken_by_merge(branch, work.run, command, output))
        }
        (Merge::Mended, Some((_, output))) => ask(
            format!("the check fails since {branch} was merged in"),
            output.into(),
        ),
        (Merge::Clean | Merge::Mended, None) => Ruling::Pass.into(),
    }
}
