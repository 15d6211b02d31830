//! The check has passed on this content.
//!
//! A pass holds for as long as the content and the commands are the same. A failure holds for one
//! turn only, since its cause may lie outside the folder.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::decision::Situation;
use crate::model::{CheckState, Effect, Event, Request, Status};

pub fn judge(work: &Candidate) -> Judgement {
    let pass = (work.run.passes).find(work.scan.content, work.state.commands());
    let run_it = Ruling::Need(Request::Perform(Effect::Check));
    let judgement = match work.check {
        CheckState::Failed { .. } => {
            return Ruling::HandBack(Shortfall::ForDecision(Situation::CheckFailed)).into();
        }
        _ if pass.is_some() => return Ruling::Pass.into(),
        CheckState::Passed(_) | CheckState::Proved(_) => run_it.after(Event::CheckVoided),
        CheckState::Open => run_it.into(),
    };
    // Even with no command, the check makes sure that a web session has pushed its work.
    let commands = work.state.check_line();
    if commands.is_empty() {
        return judgement;
    }
    judgement
        .labelled(Status::InProgress, format!("checking: {commands}"))
        .with_effect(format!("run {commands}"))
}
