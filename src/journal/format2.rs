//! Reads the events of formats 1 and 2, which told some things only in their words for people.

use crate::model::{CheckStatus, Event, Status};

/// The last format that needs this.
pub const LAST: u8 = 2;

/// Sets the fields that later formats have. The words are those that were released, so they never
/// change here.
pub fn upgrade(mut event: Event) -> Event {
    match &mut event {
        Event::StatusChanged {
            status: Status::Error,
            reason,
            check,
        } if reason.starts_with("the check fails") => {
            *check = Some(CheckStatus::Failed);
        }
        Event::RunCompleted {
            summary, cancelled, ..
        } => *cancelled = summary.starts_with("cancelled"),
        _ => {}
    }
    event
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cancelled_run_and_a_failed_check_are_known_by_their_old_words() {
        let upgraded = |stored| json!(upgrade(serde_json::from_value(stored).unwrap()));
        for (summary, cancelled) in [
            ("cancelled after 2 iterations", json!(true)),
            ("done", json!(null)),
        ] {
            let event = upgraded(json!({"RunCompleted": {"verified": false, "summary": summary}}));
            assert_eq!(event["RunCompleted"]["cancelled"], cancelled);
        }
        for (reason, check) in [
            ("the check fails: make", json!("failed")),
            ("Overloaded", json!(null)),
        ] {
            let event = upgraded(json!({"StatusChanged": {"status": "Error", "reason": reason}}));
            assert_eq!(event["StatusChanged"]["check"], check);
        }
    }
}
