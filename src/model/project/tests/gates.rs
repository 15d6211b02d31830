//! Evidence counts only for what it was gathered on.

use std::num::NonZeroU32;

use super::*;
use crate::model::project::looping::{Calls, LoopSpec};
use crate::model::proof::CheckOutcome;

fn needing_approval() -> Harness {
    let mut shop = Harness::new(|config| {
        config.phases.push(PhaseConfig {
            requires_manual_approval: true,
            ..phase("api")
        });
    });
    shop.replies();
    shop.edits();
    shop.replies();
    assert_eq!(shop.cause(), Some(&Cause::Approval));
    shop
}

fn answer(shop: &mut Harness, choice: Choice) {
    let question = None;
    shop.order(Command::Answer { choice, question }).unwrap();
}

#[test]
fn a_list_that_lost_its_open_todos_in_a_handover_vouches_for_nothing() {
    for done in [&[true, false][..], &[true]] {
        let mut shop = Harness::plain();
        shop.works(BusyWith::Tool);
        shop.seen.todos = todos(done);
        shop.fails(FailureKind::ContextFull);
        shop.see(Activity::Gone { by_person: false });
        shop.seen.todos.clear();
        shop.edits();
        assert_eq!(shop.purposes(), [Purpose::Handover, Purpose::Confirm]);
    }
}

#[test]
fn deleting_an_open_todo_finishes_nothing_but_doing_it_later_does() {
    for (last_list, is_complete) in [(&[true][..], false), (&[true, true], true)] {
        let mut shop = Harness::plain();
        shop.works(BusyWith::Tool);
        for list in [&[false, false][..], &[false], last_list] {
            shop.seen.todos = todos(list);
            shop.observe();
        }
        shop.edits();
        assert_eq!(shop.state().is_complete(), is_complete);
    }
}

#[test]
fn a_todo_file_that_cannot_be_read_counts_as_it_last_was_even_after_a_restart() {
    let mut shop = Harness::plain();
    shop.seen.checklist = Checklist::Read(todos(&[true, false]));
    shop.works(BusyWith::Tool);
    shop.seen.checklist = Checklist::Unreadable;
    shop.restart(Mode::Live);
    shop.edits();
    assert_eq!(shop.purposes(), [Purpose::NextTodo]);
}

#[test]
fn a_check_that_has_passed_is_not_run_again_on_the_same_content() {
    let mut shop = needing_approval();
    let decisions = shop.decisions;
    shop.commits += 1;
    shop.restart(Mode::Live);
    answer(&mut shop, Choice::Approve);
    assert!(shop.state().is_complete());
    assert_eq!((shop.checks, shop.decisions), (1, decisions));
}

#[test]
fn a_check_that_has_failed_runs_again_after_every_turn() {
    let mut shop = Harness::plain();
    shop.fail_the_check();
    shop.edits();
    shop.check = CheckOutcome::Passed;
    shop.replies();
    assert_eq!(
        (shop.checks, shop.purposes()),
        (2, vec![Purpose::Fix, Purpose::Confirm])
    );
}

#[test]
fn a_pass_counts_neither_for_other_content_nor_for_other_commands() {
    let change_files = |shop: &mut Harness| shop.files += 1;
    let change_commands = |shop: &mut Harness| {
        let config = ProjectConfig {
            verify: Some("stricter".into()),
            ..ProjectConfig::clone(&shop.state().config)
        };
        shop.order(Command::Reload(config.into())).unwrap();
    };
    for change in [change_files, change_commands] {
        let mut shop = needing_approval();
        change(&mut shop);
        shop.fail_the_check();
        answer(&mut shop, Choice::Approve);
        assert_eq!(shop.purposes().last(), Some(&Purpose::Fix));

        // The approval was of the work before the fix.
        shop.check = CheckOutcome::Passed;
        shop.edits();
        shop.replies();
        assert_eq!(shop.cause(), Some(&Cause::Approval));
    }
}

#[test]
fn work_that_a_person_sends_back_is_confirmed_and_approved_anew() {
    let mut shop = needing_approval();
    answer(&mut shop, Choice::Deny(None));
    shop.replies();
    assert_eq!(shop.purposes().last(), Some(&Purpose::Confirm));
    shop.replies();
    assert_eq!(shop.cause(), Some(&Cause::Approval));
}

#[test]
fn a_blocked_reply_confirms_nothing() {
    let mut shop = Harness::plain();
    shop.edits();
    shop.turn(Ending::Replied("BLOCKED: half of it needs a key".into()));
    shop.order(Command::Resume).unwrap();
    assert_eq!(shop.purposes(), [Purpose::Confirm; 2]);
}

#[test]
fn a_file_that_changes_in_every_turn_is_not_confirmed_for_ever() {
    let mut shop = Harness::plain();
    (0..11).for_each(|_| shop.edits());
    assert_eq!(
        (shop.purposes(), shop.cause()),
        (vec![Purpose::Confirm; 10], Some(&Cause::Unconfirmed))
    );
    shop.order(Command::Resume).unwrap();
    shop.replies();
    assert!(shop.state().is_complete());
}

#[test]
fn protected_paths_hold_for_every_kind_of_work() {
    let task = Goal::Plan { task: None };
    let looping = Goal::Loop(LoopSpec {
        prompt: "Improve it.".into(),
        watched_file: None,
        max_iterations: None,
        exit_confirmations: NonZeroU32::new(1),
        verify: None,
        earlier_line: None,
    });
    let web = Lead {
        place: Place::Web { url: "url".into() },
        ..Lead::default()
    };
    let local = terminal("one", LEAD);
    for (goal, lead) in [(&task, &local), (&task, &web), (&looping, &local)] {
        let mut shop = Harness::registered(goal.clone(), |config| {
            config.protected_paths = vec!["tests/**".into()];
        });
        shop.seen.calls = Calls::OnlyRead;
        shop.adopt(lead.clone());
        shop.changed_protected = vec!["tests/cart.rs".into()];
        (0..4).for_each(|_| shop.edits());
        assert!(shop.sent[0].text.contains("tests/cart.rs"));
        assert_eq!(
            (shop.purposes(), shop.cause()),
            (vec![Purpose::Shipping; 3], Some(&Cause::ProtectedPaths))
        );

        shop.changed_protected.clear();
        shop.order(Command::Resume).unwrap();
        shop.replies();
        assert!(shop.state().is_complete());
    }
}

#[test]
fn a_session_adopted_in_mid_turn_has_its_protected_paths_recorded_at_once() {
    let mut shop = Harness::registered(Goal::Plan { task: None }, |config| {
        config.protected_paths = vec!["tests/**".into()];
    });
    shop.seen.activity = Activity::Working {
        on: BusyWith::Tool,
        quiet_since: shop.now,
    };
    shop.adopt(terminal("one", LEAD));
    assert!(
        shop.log
            .iter()
            .any(|event| matches!(event, Event::Shipping(_)))
    );
}

#[test]
fn a_todo_that_came_and_went_between_two_observations_still_counts_as_dropped() {
    let todo = |text: &str, done| Todo {
        text: text.into(),
        done,
    };
    let mut shop = Harness::plain();
    shop.works(BusyWith::Stream);
    shop.seen.todos = vec![todo("Parser", true)];
    shop.seen.dropped_todos = vec![todo("Refunds", false)];
    shop.edits();
    assert_eq!(shop.purposes(), [Purpose::Confirm]);
    assert!(shop.sent[0].text.contains("Refunds"));
}

#[test]
fn a_conversation_that_takes_over_is_told_what_not_to_touch() {
    let mut shop = Harness::new(|config| config.protected_paths = vec!["tests/**".into()]);
    shop.works(BusyWith::Tool);
    shop.fails(FailureKind::ContextFull);
    shop.see(Activity::Gone { by_person: false });
    assert_eq!(shop.purposes(), [Purpose::Handover]);
    assert!(shop.sent[0].text.contains("tests/**"));
}
