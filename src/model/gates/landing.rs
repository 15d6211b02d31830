//! A queued task's commit is on the landing branch.
//!
//! This gate only begins the landing, and holds the work until then. If the branch has moved on,
//! it is merged in and every gate is asked again; once it has taken the commit, the run is complete.

use super::ruling::{Candidate, Judgement, Ruling};
use crate::model::queue::{Landing, TaskEvent};
use crate::model::{Call, Cause, Event, Request, Status};

pub fn judge(work: &Candidate) -> Judgement {
    let Candidate { state, run, .. } = work;
    let (Some(entry), None) = (&state.entry, state.next_phase(run.phase.index + 1)) else {
        return Ruling::Pass.into();
    };
    let branch = &state.config.queue.branch;
    let judgement = match (&entry.landing, run.transition.commit_of(work.scan.tree)) {
        (_, None) => {
            let detail =
                "Its worktree is no git checkout any more. Its checkpoints still hold the files.";
            return Ruling::AskPerson(Call::new(Cause::Git, "there is no commit to land", detail))
                .into();
        }
        (Landing::NotAsked, _) => Ruling::Wait.after(Event::Task(TaskEvent::LandingAsked)),
        (Landing::Granted, Some(commit)) => {
            Ruling::Need(Request::Observe).after(Event::Task(TaskEvent::LandingBegun {
                commit: commit.into(),
            }))
        }
        _ => Ruling::Wait.into(),
    };
    judgement.labelled(Status::PhaseComplete, format!("landing on {branch}"))
}
