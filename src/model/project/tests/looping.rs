use std::num::NonZeroU32;

use super::*;
use crate::model::project::looping::{Calls, IterationVerdict, LoopSpec, ToolCall};

fn looping(exit_confirmations: u32, calls: Calls) -> Harness {
    let spec = LoopSpec {
        prompt: "Improve it.".into(),
        watched_file: None,
        max_iterations: None,
        exit_confirmations: NonZeroU32::new(exit_confirmations),
        verify: None,
        earlier_line: Some("earlier".into()),
    };
    let mut shop = Harness::toward(Goal::Loop(spec), |_| {});
    shop.seen.calls = calls;
    shop
}

#[test]
fn the_turn_before_the_loop_neither_ends_nor_holds_it() {
    for ending in [Ending::Replied("Done.".into()), Ending::Interrupted] {
        let mut shop = looping(1, Calls::OnlyRead);
        let id = "earlier".into();
        shop.seen.turn = Some(TurnEnd {
            id,
            ending,
            tools: 1,
        });
        shop.observe();
        assert_eq!(shop.state().lifecycle(), Lifecycle::Active);
        shop.replies();
        assert_eq!(shop.state().lifecycle(), Lifecycle::Complete);
    }
}

#[test]
fn confirmations_do_not_trip_the_breaker() {
    let mut shop = looping(5, Calls::OnlyRead);
    (0..5).for_each(|_| shop.replies());
    assert_eq!(shop.purposes(), [Purpose::Loop; 4]);
    assert!(shop.state().is_complete());
}

#[test]
fn a_check_that_keeps_failing_trips_the_breaker() {
    let mut shop = looping(1, Calls::OnlyRead);
    shop.fail_the_check();
    (0..3).for_each(|_| shop.replies());
    assert!(shop.sent[0].text.contains("3 tests failed"));
    assert_eq!(shop.cause(), Some(&Cause::NoProgress));
}

#[test]
fn another_sessions_edits_do_not_keep_mere_talk_going() {
    let mut shop = looping(1, Calls::None);
    for sent in [2, 5] {
        (0..3).for_each(|_| shop.edits());
        assert_eq!(
            (shop.cause(), shop.sent.len()),
            (Some(&Cause::NoProgress), sent)
        );
        shop.order(Command::Resume).unwrap();
    }
}

#[test]
fn an_iteration_that_was_cut_after_a_change_is_not_clean() {
    let by_error = |shop: &mut Harness| shop.fails(FailureKind::Passing);
    let by_stall = |shop: &mut Harness| {
        shop.works(BusyWith::Stream);
        shop.wait(600);
    };
    for cut in [Harness::crashes, by_error, by_stall] {
        for (change, standing) in [(1, Lifecycle::Active), (0, Lifecycle::Complete)] {
            let mut shop = looping(1, Calls::OnlyRead);
            shop.files += change;
            cut(&mut shop);
            shop.wait(5);
            shop.replies();
            assert_eq!(shop.state().lifecycle(), standing);
        }
    }
}

#[test]
fn an_edit_before_a_cut_counts_though_no_scan_shows_it() {
    let mut shop = looping(1, Calls::Edited);
    shop.fails(FailureKind::Passing);
    shop.wait(5);
    shop.seen.calls = Calls::OnlyRead;
    shop.replies();
    assert_eq!(shop.purposes(), [Purpose::Retry, Purpose::Loop]);
    shop.replies();
    assert!(shop.state().is_complete());
}

#[test]
fn a_loop_answers_for_its_own_todos_only() {
    let mut shop = looping(1, Calls::OnlyRead);
    shop.seen.todos = todos(&[false]);
    shop.observe();
    shop.works(BusyWith::Tool);
    shop.seen.todos = todos(&[false, false]);
    shop.replies();
    assert!(shop.sent[0].text.ends_with("delete it:\n- todo 2"));
    shop.seen.todos = todos(&[false, true]);
    shop.replies();
    assert!(shop.state().is_complete());
}

#[test]
fn a_stopped_loop_leaves_no_instruction_in_the_way_of_a_later_message() {
    let mut shop = looping(1, Calls::Edited);
    shop.fails(FailureKind::ContextFull);
    assert!(shop.state().pending().is_some());
    shop.order(Command::StopLoop).unwrap();
    assert_eq!(shop.state().run.latest().unwrap().pending, None);
}

#[test]
fn a_classifier_that_gives_no_answer_leaves_its_reason() {
    let (tool, input) = ("Bash".into(), "{}".into());
    let mut shop = looping(1, Calls::Unclear(vec![ToolCall { tool, input }]));
    shop.observe();
    shop.edits();
    assert_eq!(shop.purposes(), [Purpose::Loop]);
    let last = shop.state().live_run().unwrap().turn.last().unwrap();
    assert_eq!(
        last.iteration,
        Some(IterationVerdict::Doubt("the judge is off".into()))
    );
}
