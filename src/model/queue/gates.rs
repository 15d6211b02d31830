//! The gates of a task's landing.

use super::{Flaw, Landing, MergeState, TaskEvent, TaskJob, prompts};
use crate::model::gates::{Candidate, GateResult, Ruling, Shortfall};
use crate::model::project::prompts::paragraphs;
use crate::model::text::quoted_list;
use crate::model::{Call, Cause, Effect, Purpose, Request, Status, command_line};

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

/// A queued task's changes are on the landing branch, and have passed there in the clean checkout.
///
/// If the branch has moved on, it is merged in and every gate is asked again. A flaw goes back to
/// the session once, and then to a person.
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
        (Landing::Landed { commit }, Some(own)) if commit == own => return Ruling::Pass.into(),
        (Landing::NotAsked | Landing::Landed { .. }, _) => {
            Ruling::Wait.after(TaskEvent::LandingAsked)
        }
        (Landing::Refused(flaw), _) if entry.has_returned_flaw => {
            return Ruling::AskPerson(call_for(flaw, work)).into();
        }
        (Landing::Refused(flaw), _) => {
            let words = prompts::flaw(&state.name, branch, flaw);
            return Ruling::HandBack(Shortfall::Say(Purpose::Shipping, words))
                .after(TaskEvent::FlawReturned)
                .labelled(Status::InProgress, format!("mending, since {flaw}"));
        }
        (Landing::Granted, Some(commit)) => {
            Ruling::Need(Request::Observe).after(TaskEvent::LandingBegun {
                commit: commit.into(),
            })
        }
        _ => Ruling::Wait.into(),
    };
    result.labelled(Status::PhaseComplete, format!("landing on {branch}"))
}

fn call_for(flaw: &Flaw, work: &Candidate) -> Call {
    let name = &work.state.name;
    let folder = work.lead.folder.display();
    let mend = format!("Mend it in {folder}, or leave it to the session once more, and resume.");
    let (cause, remedy) = match flaw {
        Flaw::Suspect { .. } => (Cause::Suspect, "If that is meant, approve it.".into()),
        Flaw::CheckFails {
            task: Some(other), ..
        } if other != name => {
            let merge = command_line("queue merge", other, work.state.host());
            let way_out = format!("If that check is out of date, run `{merge}` first.");
            (Cause::Merge, format!("{mend} {way_out}"))
        }
        Flaw::UnknownSubmoduleCommits { .. } => {
            let fetch = format!(
                "To keep that commit, run `git fetch {folder}/SUBMODULE HEAD` in your own clone of it, push it, and resume."
            );
            (Cause::Merge, fetch)
        }
        _ => (Cause::Merge, mend),
    };
    let said = format!("Told of this, the session said:\n{}", work.run.reply());
    let parts = [
        flaw.output().map(String::from),
        prompts::ignored_files(flaw),
        Some(said),
        Some(remedy),
    ];
    Call::new(cause, format!("it cannot land: {flaw}"), paragraphs(parts))
}
