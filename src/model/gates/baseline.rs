//! The check has been run on the files as they were before the work.
//!
//! That happens before the first prompt. This gate is for a session that was at work already, and
//! for a check that was corrected since.

use super::ruling::{Candidate, Judgement, Ruling};
use crate::model::audit::Site;
use crate::model::{Effect, Request, Status};

pub fn judge(work: &Candidate) -> Judgement {
    if !work.state.lacks_baseline() {
        return Ruling::Pass.into();
    }
    let commands = work.state.check_line();
    Judgement::from(Ruling::Need(Request::Perform(Effect::Baseline(Site::Copy))))
        .labelled(
            Status::InProgress,
            format!("checking the files as they were: {commands}"),
        )
        .with_effect(format!("run {commands}"))
}
