//! The session does not say itself that something is missing.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::decision::Situation;
use crate::model::prompts;

pub fn judge(work: &Candidate) -> Judgement {
    match prompts::not_done(work.run.reply()) {
        Some(_) => Ruling::HandBack(Shortfall::ForDecision(Situation::Admitted)),
        None => Ruling::Pass,
    }
    .into()
}
