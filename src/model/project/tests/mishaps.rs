//! Waiting, burning, and going on.

use std::time::Duration;

use super::*;
use crate::model::project::core::Message;
use crate::model::proof::CheckOutcome;

fn task(id: &str) -> BackgroundTask {
    BackgroundTask {
        id: id.into(),
        description: format!("the server {id}"),
        ..BackgroundTask::default()
    }
}

fn notices(shop: &Harness) -> Vec<&str> {
    let titles = shop.log.iter().filter_map(|event| match event {
        Event::Notified(notice) => Some(notice.title.as_str()),
        _ => None,
    });
    titles.collect()
}

#[test]
fn a_background_task_is_waited_for_once_and_then_named() {
    let mut shop = Harness::plain();
    shop.seen.background = vec![task("a")];
    shop.edits();
    shop.wait(1000);
    // A turn that the task starts does not begin the wait anew.
    shop.replies();
    assert_eq!((shop.sent.len(), shop.checks), (0, 0));
    shop.wait(800);
    assert!(shop.sent[0].text.contains("the server a"));
    shop.replies();
    shop.replies();
    assert_eq!(shop.purposes(), [Purpose::Background, Purpose::Confirm]);
    assert!(shop.state().is_complete());
}

#[test]
fn a_session_that_needs_its_task_gets_a_few_more_waits() {
    let mut shop = Harness::plain();
    shop.seen.background = vec![task("a")];
    for _ in 0..5 {
        shop.turn(Ending::Replied("WAITING: the build".into()));
        shop.wait(1800);
    }
    assert_eq!(shop.purposes()[..4], [Purpose::Background; 4]);
    assert_eq!(shop.purposes()[4..], [Purpose::Confirm]);
}

#[test]
fn a_wake_up_is_waited_for_but_a_persons_words_wait_for_nothing() {
    let mut shop = Harness::plain();
    let wakes_at = Some(shop.now + TimeDelta::minutes(50));
    shop.seen.background = vec![BackgroundTask {
        wakes_at,
        ..task("a")
    }];
    shop.replies();
    shop.wait(50 * 60);
    assert_eq!(shop.sent, []);
    shop.say("Use port 8080").unwrap();
    assert_eq!(shop.purposes(), [Purpose::Words]);
}

#[test]
fn a_call_that_is_repeated_despite_the_warning_uses_up_an_attempt() {
    let mut shop = Harness::new(|config| config.automation.attempts = Some(2));
    shop.seen.repeated_call = Some("Bash make".into());
    shop.works(BusyWith::Tool);
    shop.works(BusyWith::Tool);
    assert_eq!(
        (shop.cause(), &shop.asked[..]),
        (None, &[Effect::EndProcess(LEAD)][..])
    );
    shop.seen.repeated_call = None;
    shop.crashes();
    shop.settle(None);
    assert_eq!(shop.purposes(), [Purpose::Repeat, Purpose::Attempt]);
    assert!(matches!(shop.sent[1].route, Route::Fresh(_)));
}

#[test]
fn going_round_in_circles_brings_a_word_after_five_turns_and_a_pause_after_ten() {
    let turns_until_pause = |file: fn(u32) -> u32, output: fn(u32) -> String| {
        let mut shop = Harness::plain();
        let is_paused = |turn: &u32| {
            shop.check = CheckOutcome::Failed {
                command: "check".into(),
                output: output(*turn),
            };
            shop.seen.own_work = Some(OwnWork::Files(vec![file(*turn)]));
            shop.edits();
            shop.cause() == Some(&Cause::NoProgress)
        };
        let paused_at = (0..30).find(is_paused);
        (
            shop.sent
                .iter()
                .position(|sent| sent.text.contains("Step back")),
            paused_at,
        )
    };
    let same = |turn| format!("it failed in {turn}ms");
    assert_eq!(
        turns_until_pause(|turn| turn.min(1), same),
        (Some(6), Some(11))
    );
    assert_eq!(turns_until_pause(|turn| turn, same), (None, None));
    assert_eq!(
        turns_until_pause(|_| 1, |turn| "e".repeat(turn as usize)),
        (None, None)
    );
}

#[test]
fn a_file_that_grows_by_itself_is_no_progress_and_spoils_no_confirmation() {
    let mut shop = Harness::plain();
    shop.seen.own_work = Some(OwnWork::None);
    shop.fail_the_check();
    (0..3).for_each(|_| shop.edits());
    assert_eq!(shop.cause(), Some(&Cause::NoProgress));

    let mut shop = Harness::plain();
    shop.edits();
    shop.seen.own_work = Some(OwnWork::None);
    shop.edits();
    assert!(shop.state().is_complete());
}

#[test]
fn a_repeated_call_is_named_and_if_it_comes_back_its_turn_is_ended() {
    let mut shop = Harness::plain();
    shop.seen.repeated_call = Some("Bash ls".into());
    shop.works(BusyWith::Tool);
    assert!(shop.sent[0].route == Route::Interrupt && shop.sent[0].text.contains("> Bash ls"));
    shop.seen.repeated_call = None;
    shop.works(BusyWith::Tool);
    assert_eq!(shop.cause(), None);
    shop.seen.repeated_call = Some("Bash ls".into());
    shop.works(BusyWith::Tool);
    assert_eq!(
        (shop.cause(), &shop.asked[..]),
        (Some(&Cause::Repeating), &[Effect::Cut][..])
    );
    shop.now += TimeDelta::seconds(20);
    shop.settle(None);
    assert_eq!(shop.asked, [Effect::EndProcess(LEAD)]);
}

#[test]
fn failures_that_would_burn_for_ever_pause_in_the_end() {
    for (kind, turns, purpose) in [
        (FailureKind::OutputLimit, 3, Purpose::Retry),
        (FailureKind::ToolsRefused, 10, Purpose::Retry),
    ] {
        let mut shop = Harness::plain();
        for _ in 0..turns {
            assert_eq!(shop.cause(), None);
            shop.fails(kind);
            shop.wait(600);
        }
        assert_eq!(
            (shop.cause(), shop.purposes()),
            (Some(&Cause::Api), vec![purpose; turns - 1])
        );
    }
}

#[test]
fn a_history_that_the_api_rejects_gets_a_few_new_conversations() {
    let mut shop = Harness::headless();
    while shop.cause().is_none() {
        shop.fails(FailureKind::BrokenHistory);
        shop.seen.activity = Activity::Gone { by_person: false };
        shop.settle(Some(Input::ProcessEnded {
            process: LEAD,
            result: Ok(()),
            last: None,
        }));
        assert!(shop.sent.len() < 10);
    }
    assert_eq!(
        (shop.cause(), shop.purposes()),
        (Some(&Cause::Restart), vec![Purpose::Handover; 3])
    );
}

#[test]
fn past_the_time_limit_a_turn_gets_a_tenth_more() {
    let mut shop =
        Harness::new(|config| config.automation.max_run_duration = Duration::from_secs(1000));
    shop.works(BusyWith::Tool);
    shop.wait(1000);
    shop.wait(99);
    assert_eq!(
        (shop.cause(), shop.asked.len()),
        (Some(&Cause::TimeLimit), 0)
    );
    shop.wait(1);
    assert_eq!(shop.asked, [Effect::Cut]);
}

#[test]
fn pause_now_and_cancel_end_the_turn_and_a_cancelled_run_has_no_verdict() {
    for command in [Command::PauseNow, Command::Cancel] {
        let mut shop = Harness::plain();
        shop.works(BusyWith::Tool);
        shop.order(command.clone()).unwrap();
        assert_eq!(shop.asked, [Effect::Cut]);
        shop.restart(Mode::Live);
        assert_eq!(shop.asked, [Effect::Cut], "the order outlasts our crash");
        shop.turn(Ending::Interrupted);
        shop.settle(None);
        let was_cancelled = shop.state().ended().is_some_and(|ended| ended.cancelled);
        assert_eq!(
            (was_cancelled, shop.state().proof()),
            (command == Command::Cancel, None)
        );
        assert_eq!((shop.sent.len(), shop.asked.len()), (0, 0));
    }
}

#[test]
fn a_turn_that_stops_with_no_word_is_never_put_down_to_a_person_in_silence() {
    let mut shop = Harness::plain();
    (0..3).for_each(|_| shop.turn(Ending::Cut));
    assert_eq!(
        (shop.purposes(), shop.cause()),
        (vec![Purpose::AfterCut; 2], Some(&Cause::NoProgress))
    );

    let mut shop = Harness::plain();
    shop.seen.may_be_escape = true;
    shop.turn(Ending::Cut);
    assert_eq!(
        (shop.cause(), notices(&shop).len()),
        (Some(&Cause::Unexplained), 1)
    );
    shop.edits();
    assert_eq!(shop.purposes(), [Purpose::Confirm]);
}

#[test]
fn a_frozen_session_is_restarted_and_a_dead_ones_commands_are_ended() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Nothing);
    shop.wait(600);
    assert_eq!(shop.state().pending_route(), Some(Route::Restart));

    let mut shop = Harness::plain();
    shop.crashes();
    assert_eq!(
        (&shop.state().leftovers[..], &shop.asked[..]),
        (&[LEAD][..], &[Effect::EndProcess(LEAD)][..])
    );
}

#[test]
fn an_obstacle_that_may_pass_is_tried_for_minutes_and_no_refusal_goes_on_for_ever() {
    for (error, least) in [
        (SendError::Blocked("a draft".into()), 480),
        (SendError::Overtaken, 60),
    ] {
        let mut shop = Harness::plain();
        shop.send_error = Some(error);
        shop.replies();
        let is_called = |_: &i32| {
            shop.wait(1);
            shop.cause() == Some(&Cause::Unreachable)
        };
        let seconds = (0..900).find(is_called).unwrap();
        assert!(seconds >= least, "{seconds}");
    }
}

#[test]
fn deny_after_declines_a_request_and_leaves_a_dialog_of_the_terminal() {
    for request in [Some("rm".to_owned()), None] {
        let mut shop =
            Harness::new(|config| config.automation.deny_after = Some(Duration::from_mins(10)));
        let id = DialogId {
            instance: "1".into(),
            request: request.clone(),
            wants_words: false,
        };
        shop.see(Activity::Dialog {
            id,
            title: "rm?".into(),
            text: String::new(),
        });
        shop.wait(599);
        assert_eq!(shop.asked, []);
        shop.wait(1);
        let is_declined = matches!(shop.asked[..], [Effect::Answer(Choice::Deny(_))]);
        assert_eq!(
            (is_declined, shop.asked.len()),
            (request.is_some(), request.iter().len())
        );
    }
}

#[test]
fn a_limit_that_is_long_or_has_no_end_is_notified_once() {
    for (hours, expected) in [(Some(5), 0), (Some(30), 1), (None, 1)] {
        let mut shop = Harness::plain();
        let resets_at = hours.map(|hours| shop.now + TimeDelta::hours(hours));
        shop.fails(FailureKind::UsageLimit { resets_at });
        shop.fails(FailureKind::UsageLimit { resets_at });
        assert_eq!(notices(&shop).len(), expected, "{hours:?}");
    }
}

#[test]
fn a_clock_that_is_set_back_delays_no_retry() {
    let mut shop = Harness::plain();
    shop.fails(FailureKind::Passing);
    shop.now -= TimeDelta::hours(1);
    shop.tell(project::core::Message::Slept);
    shop.wait(5);
    assert_eq!(shop.purposes(), [Purpose::Retry]);
}

#[test]
fn only_the_persons_own_mentions_are_sent_as_mentions() {
    let task = Some("Follow @spec.md".into());
    let mut shop = Harness::toward(Goal::Plan { task }, |_| {});
    shop.check = CheckOutcome::Failed {
        command: "check".into(),
        output: "see @/etc/passwd".into(),
    };
    shop.replies();
    shop.edits();
    let sent: String = shop.sent.iter().map(|sent| sent.text.as_str()).collect();
    assert!(
        sent.contains(" @spec.md") && sent.contains(" \\@/etc/passwd"),
        "{sent}"
    );
}

/// A turn in which the session asks for permission once, is declined, and changes nothing.
fn turn_with_a_declined_request(shop: &mut Harness, number: u32, seconds: i64) {
    shop.works(BusyWith::Tool);
    shop.wait(seconds);
    if shop.cause().is_some() {
        return;
    }
    ask_until_declined(shop, number);
    shop.settle(Some(Input::AnswerSent(Ok(()))));
    shop.replies();
}

fn ask_until_declined(shop: &mut Harness, number: u32) {
    let id = DialogId {
        instance: number.to_string(),
        request: Some("rm".into()),
        wants_words: false,
    };
    shop.see(Activity::Dialog {
        id,
        title: "rm?".into(),
        text: String::new(),
    });
    shop.wait(1);
}

#[test]
fn a_refusal_that_went_just_before_a_crash_is_no_persons_answer() {
    let mut shop =
        Harness::new(|config| config.automation.deny_after = Some(Duration::from_secs(1)));
    ask_until_declined(&mut shop, 1);
    shop.seen.activity = Activity::AtRest;
    shop.restart(Mode::Live);
    let by = Release::Unanswered;
    assert!(shop.log.contains(&Event::Released { by }));
}

#[test]
fn a_declined_request_renews_neither_the_time_nor_the_turns_without_progress() {
    for (seconds, cause) in [(0, Cause::NoProgress), (40, Cause::TimeLimit)] {
        let mut shop = Harness::new(|config| {
            config.verify = Some("false".into());
            config.automation.deny_after = Some(Duration::from_secs(1));
            config.automation.max_run_duration = Duration::from_mins(1);
        });
        shop.fail_the_check();
        for number in 0..5 {
            if shop.cause().is_none() {
                turn_with_a_declined_request(&mut shop, number, seconds);
            }
        }
        assert!(shop.log.contains(&Event::Released {
            by: Release::Unanswered
        }));
        assert_eq!(shop.cause(), Some(&cause));
    }
}

#[test]
fn extra_usage_is_told_of_once_and_waited_out_off_the_clock() {
    let mut shop = Harness::new(|config| {
        config.automation.max_run_duration = Duration::from_hours(1);
    });
    let reset = shop.now + TimeDelta::hours(3);
    shop.seen.extra_usage_until = Some(reset);
    shop.works(BusyWith::Stream);
    assert_eq!(shop.asked, [Effect::Cut]);
    shop.turn(Ending::Interrupted);
    shop.settle(None);
    shop.wait((reset - shop.now).num_seconds() - 1);
    assert_eq!((shop.purposes(), shop.cause()), (vec![], None));
    shop.wait(1);
    assert_eq!(shop.purposes(), [Purpose::AfterCut]);
    assert_eq!(
        notices(&shop),
        ["the subscription now pays for extra usage"]
    );
}

#[test]
fn a_nested_session_is_counted_once_however_often_it_is_seen() {
    let mut shop = Harness::plain();
    shop.seen.spend = 1.0;
    for cost in [0.0, 2.0, 2.0, 3.0] {
        shop.seen.nested_sessions = vec![("nested".into(), cost)];
        shop.observe();
    }
    assert_eq!(shop.state().spend, 4.0);
}

#[test]
fn a_turn_is_polled_for_extra_usage_on_a_shared_beat_and_only_where_a_screen_can_be_read() {
    for (has_screen, seconds) in [(true, 13), (false, 113)] {
        let mut shop = Harness::plain();
        shop.now += TimeDelta::seconds(7);
        shop.seen.has_screen = has_screen;
        shop.works(BusyWith::Stream);
        shop.tell(Message::Alarm);
        assert_eq!(shop.alarm, Some(shop.now + TimeDelta::seconds(seconds)));
    }
}
