//! What counts as done, and as progress.

use super::*;

#[test]
fn a_session_without_a_task_is_left_alone() {
    let mut shop = Harness::new(|config| config.phases.push(phase("api")));
    shop.wait(100_000);
    assert_eq!(
        (shop.purposes(), shop.checks, shop.cause()),
        (vec![], 0, None)
    );
}

#[test]
fn open_todos_are_named_without_a_check_and_a_finished_list_needs_no_confirmation() {
    let mut shop = Harness::plain();
    shop.seen.todos = todos(&[true, false]);
    shop.replies();
    assert!(shop.sent[0].text.contains("todo 2"));
    assert_eq!(shop.checks, 0);
    shop.seen.todos = todos(&[true, true]);
    shop.replies();
    assert_eq!(
        (shop.purposes(), shop.state().lifecycle()),
        (vec![Purpose::NextTodo], Lifecycle::Complete)
    );
}

#[test]
fn a_list_that_was_ticked_beforehand_vouches_for_nothing() {
    let mut shop = Harness::plain();
    shop.seen.todos = todos(&[true]);
    shop.observe();
    shop.edits();
    assert_eq!(shop.purposes(), [Purpose::Confirm]);
}

#[test]
fn a_confirmation_counts_only_if_it_changes_nothing() {
    let mut shop = Harness::plain();
    shop.edits();
    shop.edits();
    assert_eq!(shop.state().lifecycle(), Lifecycle::Active);
    shop.replies();
    assert_eq!(
        (shop.purposes(), shop.state().lifecycle()),
        (vec![Purpose::Confirm; 2], Lifecycle::Complete)
    );
}

#[test]
fn flipping_between_two_trees_is_no_progress() {
    let mut shop = Harness::plain();
    shop.fail_the_check();
    for tree in [1, 0, 1, 0] {
        shop.files = tree;
        shop.replies();
    }
    assert!(shop.sent[0].text.contains("> 3 tests failed"));
    assert_eq!(
        (shop.sent.len(), shop.cause()),
        (3, Some(&Cause::NoProgress))
    );
    shop.order(Command::Resume).unwrap();
    assert_eq!((shop.sent.len(), shop.cause()), (4, None));
}

#[test]
fn time_spent_waiting_or_asleep_is_no_work() {
    let mut shop = Harness::new(|config| {
        config.automation.max_run_duration = std::time::Duration::from_secs(100)
    });
    shop.works(BusyWith::Tool);
    shop.now += TimeDelta::days(1);
    shop.order(Command::Woke).unwrap();
    let resets_at = Some(shop.now + TimeDelta::hours(5));
    shop.fails(FailureKind::UsageLimit { resets_at });
    shop.wait(6 * 3600);
    shop.works(BusyWith::Tool);
    shop.wait(99);
    assert_eq!(
        (shop.purposes(), shop.cause()),
        (vec![Purpose::AfterLimit], None)
    );
    shop.wait(1);
    assert_eq!(shop.cause(), Some(&Cause::TimeLimit));
}

#[test]
fn a_dry_run_records_what_it_would_send() {
    let mut shop = Harness::plain();
    shop.restart(Mode::DryRun);
    shop.seen.todos = todos(&[false]);
    shop.replies();
    shop.wait(600);
    assert!(shop.state().withheld.as_ref().unwrap().contains("todo 1"));
    assert_eq!(shop.sent, []);
}

#[test]
fn past_its_spending_limit_a_session_is_not_sent_on() {
    let mut shop = Harness::new(|config| config.cost_thresholds.session_limit = Some(1.0));
    shop.seen.spend = 1.01;
    shop.edits();
    shop.settle(None);
    assert_eq!((shop.sent.len(), shop.cause()), (0, Some(&Cause::Spending)));
    shop.order(Command::Resume).unwrap();
    assert_eq!((shop.sent.len(), shop.cause()), (1, None));
    shop.seen.spend = 2.5;
    shop.works(BusyWith::Tool);
    assert_eq!(shop.asked, [Effect::Cut]);
}

#[test]
fn a_turn_that_outlasts_the_time_limit_is_still_cut_at_the_spending_limit() {
    let mut shop = Harness::new(|config| config.cost_thresholds.session_limit = Some(1.0));
    shop.works(BusyWith::Tool);
    shop.wait(8 * 3600);
    assert_eq!(
        (shop.cause(), shop.asked.len()),
        (Some(&Cause::TimeLimit), 0)
    );
    shop.seen.spend = 1.01;
    shop.observe();
    assert_eq!(shop.asked, [Effect::Cut]);
}

#[test]
fn a_dry_run_neither_opens_nor_completes_a_phase() {
    let mut shop = Harness::registered(Goal::Plan { task: None }, |config| config.verify = None);
    shop.restart(Mode::DryRun);
    shop.adopt(terminal("one", LEAD));
    shop.seen.todos = todos(&[false]);
    shop.works(BusyWith::Tool);
    shop.seen.todos = todos(&[true]);
    shop.edits();
    assert_eq!(shop.state().withheld.as_deref(), Some("complete task"));
    assert_eq!(
        shop.state().live_run().unwrap().phase.stage,
        Stage::Unopened { begun: true }
    );
}

#[test]
fn an_unregistered_projects_spending_is_remembered() {
    let mut shop = Harness::plain();
    shop.seen.spend = 2.5;
    shop.observe();
    shop.order(Command::Unregister).unwrap();
    assert_eq!(shop.world.past_spend[NAME], 2.5);
}

#[test]
fn a_conversation_is_paid_for_once_however_often_it_is_taken_up() {
    let mut shop = Harness::plain();
    for (conversation, cost) in [("one", 2.0), ("two", 0.5), ("one", 2.25)] {
        shop.seen.moved = Some(Move {
            to: terminal(conversation, LEAD),
            reason: "changed conversation",
            former: Former::LeftAlone,
        });
        shop.seen.spend = cost;
        shop.observe();
        shop.observe();
    }
    assert_eq!(shop.state().spend, 2.75);

    shop.order(Command::Unregister).unwrap();
    shop.seen.spend = 3.0;
    let start = Command::Adopt {
        lead: terminal("one", LEAD),
        invite: false,
    };
    let create = Command::Create {
        config: Pinned::default(),
        goal: Goal::Plan { task: None },
        start: start.into(),
    };
    shop.order(create).unwrap();
    assert_eq!(shop.state().spend, 0.75);
}

#[test]
fn the_spending_limit_cuts_a_turn_under_pause_unless_a_person_has_prompted_it() {
    for (prompt, cuts) in [(None, 1), (Some("theirs"), 0)] {
        let mut shop = Harness::new(|config| config.cost_thresholds.session_limit = Some(1.0));
        shop.works(BusyWith::Tool);
        shop.order(Command::Pause).unwrap();
        shop.seen.prompt = prompt.map(String::from);
        shop.seen.spend = 1.01;
        shop.wait(1);
        assert_eq!(shop.asked, vec![Effect::Cut; cuts]);
    }
}

#[test]
fn a_session_that_still_gets_on_is_not_taken_to_have_given_up() {
    let mut shop = Harness::plain();
    for missing in ["three parts", "two parts", "one part"] {
        shop.files += 1;
        shop.turn(Ending::Replied(format!("NOT DONE: {missing}")));
        assert_eq!(shop.cause(), None);
    }
    shop.turn(Ending::Replied("NOT DONE: it needs a key".into()));
    assert_eq!(shop.cause(), Some(&Cause::Obstacle));
}
