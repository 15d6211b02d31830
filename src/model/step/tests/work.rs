//! What counts as done, and as progress.

use super::*;
use crate::model::config::PhaseConfig;

#[test]
fn a_session_without_a_task_is_left_alone() {
    let mut stage = Stage::new(|config| {
        config.phases.push(PhaseConfig {
            name: "api".into(),
            ..PhaseConfig::default()
        })
    });
    stage.wait(100_000);
    assert_eq!(
        (stage.purposes(), stage.checks, stage.cause()),
        (vec![], 0, None)
    );
}

#[test]
fn open_todos_are_named_without_a_check_and_a_finished_list_needs_no_confirmation() {
    let mut stage = Stage::plain();
    stage.seen.todos = todos(&[true, false]);
    stage.replies();
    assert!(stage.sent[0].text.contains("todo 2"));
    assert_eq!(stage.checks, 0);
    stage.seen.todos = todos(&[true, true]);
    stage.replies();
    assert_eq!(
        (stage.purposes(), stage.state.standing()),
        (vec![Purpose::NextTodo], Standing::Complete)
    );
}

#[test]
fn a_list_that_was_ticked_beforehand_vouches_for_nothing() {
    let mut stage = Stage::plain();
    stage.seen.todos = todos(&[true]);
    stage.look();
    stage.edits();
    assert_eq!(stage.purposes(), [Purpose::Confirm]);
}

#[test]
fn a_confirmation_counts_only_if_it_changes_nothing() {
    let mut stage = Stage::plain();
    stage.edits();
    stage.edits();
    assert_eq!(stage.state.standing(), Standing::Active);
    stage.replies();
    assert_eq!(
        (stage.purposes(), stage.state.standing()),
        (vec![Purpose::Confirm; 2], Standing::Complete)
    );
}

#[test]
fn flipping_between_two_trees_is_no_progress() {
    let mut stage = Stage::plain();
    stage.fail_the_check();
    for tree in [1, 0, 1, 0] {
        stage.tree = tree;
        stage.replies();
    }
    assert!(stage.sent[0].text.contains("> 3 tests failed"));
    assert_eq!(
        (stage.sent.len(), stage.cause()),
        (3, Some(&Cause::Trouble))
    );
    stage.order(Command::Resume).unwrap();
    assert_eq!((stage.sent.len(), stage.cause()), (4, None));
}

#[test]
fn time_spent_waiting_or_asleep_is_no_work() {
    let mut stage = Stage::new(|config| {
        config.automation.max_run_duration = std::time::Duration::from_secs(100)
    });
    stage.works(Work::Tool);
    stage.now += TimeDelta::days(1);
    stage.order(Command::Woke).unwrap();
    let resets_at = Some(stage.now + TimeDelta::hours(5));
    stage.fails(FailureKind::UsageLimit { resets_at });
    stage.wait(6 * 3600);
    stage.works(Work::Tool);
    stage.wait(99);
    assert_eq!(
        (stage.purposes(), stage.cause()),
        (vec![Purpose::AfterLimit], None)
    );
    stage.wait(1);
    assert_eq!(stage.cause(), Some(&Cause::Trouble));
}

#[test]
fn a_dry_run_records_what_it_would_send() {
    let mut stage = Stage::plain();
    stage.mode = Mode::DryRun;
    stage.seen.todos = todos(&[false]);
    stage.replies();
    stage.wait(600);
    assert!(stage.state.withheld.as_ref().unwrap().contains("todo 1"));
    assert_eq!(stage.sent, []);
}

#[test]
fn past_its_spending_limit_a_session_is_not_sent_on() {
    let mut stage = Stage::new(|config| config.cost_thresholds.session_limit = Some(1.0));
    stage.seen.spend = 1.01;
    stage.edits();
    assert_eq!(
        (stage.sent.len(), stage.cause()),
        (0, Some(&Cause::Spending))
    );
    stage.order(Command::Resume).unwrap();
    assert_eq!((stage.sent.len(), stage.cause()), (1, None));
    stage.asked.clear();
    stage.seen.spend = 2.5;
    stage.works(Work::Tool);
    assert_eq!(stage.asked, [Request::Cut]);
}

#[test]
fn a_turn_that_outlasts_the_time_limit_is_still_cut_at_the_spending_limit() {
    let mut stage = Stage::new(|config| config.cost_thresholds.session_limit = Some(1.0));
    stage.works(Work::Tool);
    stage.wait(8 * 3600);
    assert_eq!(
        (stage.cause(), stage.asked.len()),
        (Some(&Cause::Trouble), 0)
    );
    stage.seen.spend = 1.01;
    stage.look();
    assert_eq!(stage.asked, [Request::Cut]);
}

#[test]
fn a_dry_run_neither_opens_nor_completes_a_phase() {
    let mut stage = Stage::new(|config| config.verify = None);
    stage.state.run.as_mut().unwrap().phase.opened = false;
    stage.mode = Mode::DryRun;
    stage.seen.todos = todos(&[false]);
    stage.works(Work::Tool);
    stage.seen.todos = todos(&[true]);
    stage.edits();
    assert_eq!(stage.state.withheld.as_deref(), Some("complete task"));
    assert!(!stage.state.live_run().unwrap().phase.opened);
}

#[test]
fn a_check_that_the_log_would_garble_is_refused() {
    let config = ProjectConfig {
        verify: Some("DB=postgres://app:hunter2@db make test".into()),
        ..ProjectConfig::default()
    };
    let refusal = Stage::plain()
        .order(Command::Reload(config.into()))
        .unwrap_err();
    assert!(refusal.contains("environment variable") && !refusal.contains("hunter2"));
}

#[test]
fn an_unregistered_projects_spending_is_remembered() {
    let mut state = Stage::plain().state;
    state.spend = 2.5;
    let mut world = World::default();
    world.projects.insert("shop".into(), state.into());
    world.apply(&Record {
        seq: 1,
        at: Time::UNIX_EPOCH,
        project: Some("shop".into()),
        event: Event::Unregistered {
            reason: String::new(),
        },
    });
    assert_eq!(world.past_spend["shop"], 2.5);
}
