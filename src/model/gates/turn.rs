//! The turn ended with a reply, and the reply asks for no person.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::{Call, Cause, Ending, LastTurn, prompts, text};

pub fn judge(work: &Candidate) -> Judgement {
    match &work.last.end.ending {
        Ending::Replied(_) => open_question(work.last).map_or(Ruling::Pass, Ruling::AskPerson),
        Ending::Failed(_) | Ending::Interrupted | Ending::Cut => {
            Ruling::HandBack(Shortfall::Unfinished)
        }
    }
    .into()
}

/// The reply's `BLOCKED:` line, unless a person has been shown it.
pub fn open_question(last: &LastTurn) -> Option<Call> {
    match &last.end.ending {
        Ending::Replied(reply) if !last.referral.was_asked() => {
            let title = format!("blocked: {}", text::clip(prompts::blocked(reply)?, 200));
            Some(Call::new(Cause::Question, title, reply))
        }
        _ => None,
    }
}
