//! Errors, limits, crashes, stalls, and messages that go astray.

use super::*;

fn seconds_until_due(stage: &Stage) -> i64 {
    (stage.state.next_action().unwrap().0 - stage.now).num_seconds()
}

#[test]
fn retries_double_up_to_ten_minutes() {
    let mut stage = Stage::plain();
    for full in [5, 10, 20, 40, 80, 160, 320, 600, 600] {
        stage.fails(FailureKind::Passing);
        let wait = seconds_until_due(&stage);
        assert!(
            (full * 4 / 5 - 1..=full).contains(&wait),
            "{wait} s for {full} s"
        );
        stage.wait(full);
    }
    assert_eq!(stage.purposes(), [Purpose::Retry; 9]);
}

#[test]
fn what_cannot_heal_is_retried_only_on_a_persons_word() {
    for kind in [
        FailureKind::SignedOut,
        FailureKind::NoCredit,
        FailureKind::UnknownModel,
        FailureKind::Rejected,
    ] {
        let mut stage = Stage::plain();
        stage.fails(kind);
        stage.wait(86_400);
        assert_eq!(
            (stage.sent.len(), stage.state.standing()),
            (0, Standing::PausedForHuman)
        );
        stage.order(Command::Resume).unwrap();
        assert_eq!(stage.purposes(), [Purpose::Retry]);
    }
}

#[test]
fn a_limit_is_waited_out_and_claude_codes_own_continuation_goes_first() {
    for (reset, auto_continue, wait) in [
        (Some(1000), false, 1030),
        (Some(1000), true, 1150),
        (None, false, 900),
    ] {
        let mut stage = Stage::plain();
        stage.seen.auto_continue = auto_continue;
        stage.fails(FailureKind::UsageLimit {
            resets_at: reset.map(|seconds| stage.now + TimeDelta::seconds(seconds)),
        });
        assert_eq!(seconds_until_due(&stage), wait);
        stage.wait(wait - 1);
        stage.works(Work::Tool);
        stage.wait(1);
        assert_eq!((stage.sent.len(), stage.state.pending()), (0, None));
        stage.now -= TimeDelta::seconds(1);
        stage.edits();
        assert_eq!(stage.purposes(), [Purpose::Confirm]);
    }
}

#[test]
fn another_sessions_limit_holds_our_nudge() {
    let mut stage = Stage::plain();
    stage.works(Work::Tool);
    stage
        .order(Command::Limit {
            until: stage.now + TimeDelta::seconds(60),
        })
        .unwrap();
    stage.edits();
    assert_eq!(
        (stage.sent.len(), stage.state.status),
        (0, Status::RateLimited)
    );
    stage.wait(60);
    assert_eq!(stage.purposes(), [Purpose::Confirm]);
}

#[test]
fn only_a_reply_proves_a_shared_limit_over() {
    let mut stage = Stage::plain();
    stage
        .order(Command::Limit {
            until: stage.now + TimeDelta::seconds(600),
        })
        .unwrap();
    stage.fails(FailureKind::Passing);
    assert_eq!(seconds_until_due(&stage), 600);
    stage.edits();
    assert_eq!(stage.purposes(), [Purpose::Confirm]);
}

#[test]
fn a_full_context_goes_on_in_a_new_conversation_that_knows_the_task() {
    let mut stage = Stage::plain();
    (stage.seen.prompt, stage.seen.task) = (Some("p".into()), Some("Build the shop".into()));
    stage.fails(FailureKind::ContextFull);
    assert_eq!(stage.asked, [Request::Dismiss(LEAD)]);
    stage.see(Activity::Gone { by_person: false });
    assert!(stage.sent[0].text.contains("Build the shop"));
    assert_ne!(stage.state.lead.unwrap().conversation, "one");
}

#[test]
fn restarts_end_at_their_cap_unless_they_bring_progress() {
    for (progress, restarts) in [(0, 3), (1, 6)] {
        let mut stage = Stage::plain();
        for _ in 0..6 {
            stage.tree += progress;
            stage.crashes();
            stage.wait(5);
        }
        assert_eq!(stage.purposes(), vec![Purpose::AfterCut; restarts]);
    }
}

#[test]
fn a_stall_is_interrupted_first_and_restarted_second() {
    let mut stage = Stage::plain();
    stage.works(Work::Stream);
    stage.wait(599);
    assert_eq!(stage.sent, []);
    stage.wait(1);
    assert_eq!(stage.sent[0].route, Route::Interrupt);
    stage.works(Work::Stream);
    stage.wait(600);
    assert_eq!(
        (stage.sent.len(), &stage.asked[..]),
        (1, &[Request::Dismiss(LEAD)][..])
    );
}

#[test]
fn a_long_tool_is_reported_once_and_left_running() {
    let mut stage = Stage::plain();
    stage.works(Work::Tool);
    stage.wait(1799);
    assert_eq!(stage.state.problems.len(), 0);
    stage.wait(1);
    stage.wait(3600);
    assert_eq!(
        (
            stage.state.problems.len(),
            stage.sent.len(),
            stage.asked.len()
        ),
        (1, 0, 0)
    );
}

#[test]
fn a_queued_message_is_never_repeated_to_the_same_process() {
    let mut stage = Stage::plain();
    stage.edits();
    stage.wait(29);
    stage.wait(1);
    assert_eq!(
        (stage.sent.len(), &stage.asked[..]),
        (1, &[Request::Dismiss(LEAD)][..])
    );
}

#[test]
fn an_instruction_that_no_turn_followed_gets_a_wake_not_a_repeat() {
    let mut stage = Stage::plain();
    stage.edits();
    stage.seen.receipt = Receipt::Recorded;
    stage.wait(30);
    assert_ne!(stage.sent[0].marker, stage.sent[1].marker);
    assert!(stage.sent[1].text.starts_with("Act now"));
}

#[test]
fn a_new_lead_that_cannot_be_read_at_first_calls_nobody() {
    let mut stage = Stage::plain();
    (stage.state.status, stage.seen.activity) =
        (Status::Unknown, Activity::Unreadable("no".into()));
    stage.now += TimeDelta::days(1);
    let lead = stage.state.lead.clone().unwrap();
    stage
        .order(Command::Adopt {
            lead,
            invite: false,
        })
        .unwrap();
    assert_eq!(stage.cause(), None);
    stage.wait(15);
    assert_eq!(stage.cause(), Some(&Cause::Unreadable));
}
