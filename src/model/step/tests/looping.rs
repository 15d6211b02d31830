use std::num::NonZeroU32;

use super::*;
use crate::model::looping::{Calls, LoopSpec};

fn looping(exit_confirmations: u32, calls: Calls) -> Stage {
    let spec = LoopSpec {
        prompt: "Improve it.".into(),
        watched_file: None,
        max_iterations: None,
        exit_confirmations: NonZeroU32::new(exit_confirmations),
        verify: None,
        earlier_line: Some("earlier".into()),
    };
    let mut stage = Stage::toward(Goal::Loop(spec), |_| {});
    stage.seen.calls = calls;
    stage
}

#[test]
fn the_turn_before_the_loop_neither_ends_nor_holds_it() {
    for ending in [Ending::Replied("Done.".into()), Ending::Interrupted] {
        let mut stage = looping(1, Calls::OnlyRead);
        let id = "earlier".into();
        stage.seen.turn = Some(TurnEnd {
            id,
            ending,
            tools: 1,
        });
        stage.look();
        assert_eq!(stage.state.standing(), Standing::Active);
        stage.replies();
        assert_eq!(stage.state.standing(), Standing::Complete);
    }
}

#[test]
fn confirmations_do_not_trip_the_breaker() {
    let mut stage = looping(5, Calls::OnlyRead);
    (0..5).for_each(|_| stage.replies());
    assert_eq!(stage.purposes(), [Purpose::Loop; 4]);
    assert!(stage.state.is_complete());
}

#[test]
fn a_check_that_keeps_failing_trips_the_breaker() {
    let mut stage = looping(1, Calls::OnlyRead);
    stage.fail_the_check();
    (0..3).for_each(|_| stage.replies());
    assert!(stage.sent[0].text.contains("3 tests failed"));
    assert_eq!(stage.cause(), Some(&Cause::Trouble));
}

#[test]
fn another_sessions_edits_do_not_keep_mere_talk_going() {
    let mut stage = looping(1, Calls::None);
    for sent in [2, 5] {
        (0..3).for_each(|_| stage.edits());
        assert_eq!(
            (stage.cause(), stage.sent.len()),
            (Some(&Cause::Trouble), sent)
        );
        stage.order(Command::Resume).unwrap();
    }
}
