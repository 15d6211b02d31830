//! The rules, or the judge where the case turns on prose, accept the work.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::decision::Situation;
use crate::model::{CheckState, Event};

pub fn judge(work: &Candidate) -> Judgement {
    let (tree, content) = (work.scan.tree, work.scan.content);
    match work.check {
        CheckState::Proved(pass) if pass.scan().content == content => Ruling::Pass.into(),
        _ if work.is_loop() => Ruling::Pass.into(),
        _ if work.is_closing() => Ruling::Pass.after(Event::PhaseProved {
            tree,
            content: Some(content),
        }),
        _ => Ruling::HandBack(Shortfall::ForDecision(Situation::Complete(work.scan))).into(),
    }
}
