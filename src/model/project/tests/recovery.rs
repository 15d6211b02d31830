//! Errors, limits, crashes, stalls, and messages that go astray.

use super::*;
use crate::agents;

fn seconds_until_due(shop: &Harness) -> i64 {
    (shop.state().next_action().unwrap().0 - shop.now).num_seconds()
}

#[test]
fn retries_double_up_to_ten_minutes() {
    let mut shop = Harness::plain();
    for full in [5, 10, 20, 40, 80, 160, 320, 600, 600] {
        shop.fails(FailureKind::Passing);
        let wait = seconds_until_due(&shop);
        assert!(
            (full * 4 / 5 - 1..=full).contains(&wait),
            "{wait} s for {full} s"
        );
        shop.wait(full);
    }
    assert_eq!(shop.purposes(), [Purpose::Retry; 9]);
}

#[test]
fn what_cannot_heal_is_retried_only_on_a_persons_word() {
    for kind in [
        FailureKind::SignedOut,
        FailureKind::NoCredit,
        FailureKind::UnknownModel,
        FailureKind::Rejected,
    ] {
        let mut shop = Harness::plain();
        shop.fails(kind);
        shop.wait(86_400);
        assert_eq!(
            (shop.sent.len(), shop.state().lifecycle()),
            (0, Lifecycle::PausedForHuman)
        );
        shop.order(Command::Resume).unwrap();
        assert_eq!(shop.purposes(), [Purpose::Retry]);
    }
}

#[test]
fn a_limit_is_waited_out_and_claude_codes_own_continuation_goes_first() {
    for (reset, auto_continue, wait) in [
        (Some(1000), false, 1030),
        (Some(1000), true, 1150),
        (None, false, 900),
    ] {
        let mut shop = Harness::plain();
        shop.seen.auto_continue = auto_continue;
        shop.fails(FailureKind::UsageLimit {
            resets_at: reset.map(|seconds| shop.now + TimeDelta::seconds(seconds)),
        });
        assert_eq!(seconds_until_due(&shop), wait);
        shop.wait(wait - 1);
        shop.works(BusyWith::Tool);
        shop.wait(1);
        assert_eq!((shop.sent.len(), shop.state().pending()), (0, None));
        shop.now -= TimeDelta::seconds(1);
        shop.edits();
        assert_eq!(shop.purposes(), [Purpose::Confirm]);
    }
}

#[test]
fn another_sessions_limit_holds_our_nudge() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    shop.order(Command::Limit {
        agent: AgentKind::Claude,
        until: shop.now + TimeDelta::seconds(60),
    })
    .unwrap();
    shop.edits();
    assert_eq!(
        (shop.sent.len(), shop.state().status),
        (0, Status::RateLimited)
    );
    shop.wait(60);
    assert_eq!(shop.purposes(), [Purpose::Confirm]);
}

#[test]
fn only_a_reply_proves_a_shared_limit_over() {
    let mut shop = Harness::plain();
    shop.order(Command::Limit {
        agent: AgentKind::Claude,
        until: shop.now + TimeDelta::seconds(600),
    })
    .unwrap();
    shop.fails(FailureKind::Passing);
    assert_eq!(seconds_until_due(&shop), 600);
    shop.edits();
    assert_eq!(shop.purposes(), [Purpose::Confirm]);
}

#[test]
fn a_full_context_goes_on_in_a_new_conversation_that_knows_the_task() {
    let mut shop = Harness::plain();
    shop.seen.prompt = Some("p".into());
    shop.seen.task = Some("Build the shop".into());
    shop.fails(FailureKind::ContextFull);
    assert_eq!(shop.asked, [Effect::EndProcess(LEAD)]);
    shop.see(Activity::Gone { by_person: false });
    assert!(shop.sent[0].text.contains("Build the shop"));
    assert_ne!(shop.state().lead.as_ref().unwrap().conversation, "one");
}

#[test]
fn restarts_end_at_their_cap_unless_they_bring_progress() {
    for (progress, restarts) in [(0, 3), (1, 6)] {
        let mut shop = Harness::plain();
        for _ in 0..6 {
            shop.files += progress;
            shop.crashes();
            shop.wait(5);
        }
        assert_eq!(shop.purposes(), vec![Purpose::AfterCut; restarts]);
    }
}

#[test]
fn a_stall_is_interrupted_first_and_restarted_second() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Stream);
    shop.wait(599);
    assert_eq!(shop.sent, []);
    shop.wait(1);
    assert_eq!(shop.sent[0].route, Route::Interrupt);
    shop.works(BusyWith::Stream);
    shop.wait(600);
    assert_eq!(
        (shop.sent.len(), &shop.asked[..]),
        (1, &[Effect::EndProcess(LEAD)][..])
    );
}

#[test]
fn a_long_tool_is_reported_once_and_left_running() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    shop.wait(1799);
    assert_eq!(shop.state().problems.len(), 0);
    shop.wait(1);
    shop.wait(3600);
    assert_eq!(
        (
            shop.state().problems.len(),
            shop.sent.len(),
            shop.asked.len()
        ),
        (1, 0, 0)
    );
}

#[test]
fn a_queued_message_is_never_repeated_to_the_same_process() {
    let mut shop = Harness::plain();
    shop.edits();
    shop.seen.receipt = Receipt::Queued;
    shop.wait(29);
    shop.wait(1);
    assert_eq!(
        (shop.sent.len(), &shop.asked[..]),
        (1, &[Effect::EndProcess(LEAD)][..])
    );
}

fn trust_dialog() -> DialogId {
    DialogId {
        instance: "trust".into(),
        request: None,
        wants_words: false,
    }
}

#[test]
fn a_dialog_that_asks_for_no_tool_is_never_taken_for_granted() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Stream);
    assert!(!shop.state().awaits_answer_to(&trust_dialog()));
}

#[test]
fn a_guard_is_held_only_by_a_dialog_that_delays_its_message() {
    let dialog = || Activity::Dialog {
        id: trust_dialog(),
        title: "Trust this folder?".into(),
        text: String::new(),
    };
    let mut shop = Harness::toward(Goal::Guard, |_| {});
    shop.see(dialog());
    assert_eq!(shop.cause(), None);
    shop.fails(FailureKind::Passing);
    shop.wait(5);
    assert_eq!(shop.purposes(), [Purpose::Retry]);
    shop.seen.receipt = Receipt::Queued;
    shop.see(dialog());
    shop.wait(35);
    shop.see(Activity::AtRest);
    shop.wait(29);
    assert_eq!((shop.cause(), &shop.asked[..]), (None, &[][..]));
    assert!(shop.state().pending().is_some_and(Pending::is_out));
}

#[test]
fn time_in_a_dialog_or_a_pause_is_no_delay_of_a_message() {
    for is_dialog in [true, false] {
        let mut shop = Harness::plain();
        shop.edits();
        shop.seen.receipt = Receipt::Queued;
        if is_dialog {
            let id = trust_dialog();
            let (title, text) = ("Trust this folder?".into(), String::new());
            shop.see(Activity::Dialog { id, title, text });
            shop.wait(35);
            shop.see(Activity::AtRest);
        } else {
            shop.order(Command::Pause).unwrap();
            shop.wait(35);
            shop.order(Command::Resume).unwrap();
        }
        shop.wait(29);
        assert_eq!((shop.cause(), &shop.asked[..]), (None, &[][..]));
        shop.wait(1);
        assert_eq!(shop.asked, [Effect::EndProcess(LEAD)]);
    }
}

#[test]
fn an_instruction_that_no_turn_followed_gets_a_wake_not_a_repeat() {
    let mut shop = Harness::plain();
    shop.edits();
    shop.seen.receipt = Receipt::Recorded;
    shop.wait(30);
    assert_ne!(shop.sent[0].marker, shop.sent[1].marker);
    assert!(shop.sent[1].text.starts_with("Act now"));
}

#[test]
fn a_new_lead_that_cannot_be_read_at_first_calls_nobody() {
    let mut shop = Harness::plain();
    shop.see(Activity::Unreadable("no".into()));
    shop.now += TimeDelta::days(1);
    let lead = shop.state().lead.clone().unwrap();
    shop.adopt(lead);
    assert_eq!(shop.cause(), None);
    shop.wait(15);
    assert_eq!(shop.cause(), Some(&Cause::Unreadable));
}

#[test]
fn one_models_limit_is_waited_out_alone() {
    for (message, holds_tasks) in [
        ("You've hit your weekly limit · resets Jan 3", true),
        ("You've hit your Opus limit · resets Jan 3", false),
    ] {
        let mut shop = Harness::plain();
        let reset = shop.now + TimeDelta::days(3);
        shop.turn(Ending::Failed(Failure {
            kind: FailureKind::UsageLimit {
                resets_at: Some(reset),
            },
            message: message.into(),
        }));
        assert_eq!(shop.state().status, Status::RateLimited);
        let queued = Event::Task(queue::TaskEvent::TaskQueued {
            terms: queue::Terms::default(),
        });
        let is_setup =
            |event: &&Event| matches!(event, Event::Registered { .. } | Event::LeadChanged { .. });
        let mut world = shop.world.clone();
        for event in shop.log.iter().filter(is_setup).cloned().chain([queued]) {
            world.apply(&Record {
                seq: 0,
                at: shop.now,
                project: Some("task".into()),
                event,
            });
        }
        let outlook = queue::Outlook::of(&world, shop.now, agents::profile);
        let is_held = outlook.task("task").unwrap().position != queue::QueuePosition::Ready;
        assert_eq!(is_held, holds_tasks, "{message}");
    }
}
