//! The person comes first.

use super::*;

fn dialog(instance: &str) -> Activity {
    let id = DialogId {
        instance: instance.into(),
        request: Some("rm".into()),
        wants_words: false,
    };
    Activity::Dialog {
        id,
        title: "the session asks".into(),
        text: "Allow rm?".into(),
    }
}

fn approval(question: Option<u64>) -> Command {
    Command::Answer {
        choice: Choice::Approve,
        question,
    }
}

#[test]
fn esc_holds_until_the_next_prompt_and_pause_until_resume() {
    let mut shop = Harness::plain();
    shop.turn(Ending::Interrupted);
    shop.wait(3600);
    assert_eq!(
        (shop.sent.len(), shop.state().lifecycle()),
        (0, Lifecycle::Paused)
    );
    shop.seen.prompt = Some("first".into());
    shop.works(BusyWith::Tool);
    assert_eq!(shop.cause(), None);

    shop.order(Command::Pause).unwrap();
    shop.seen.prompt = Some("second".into());
    shop.edits();
    assert_eq!((shop.sent.len(), shop.cause()), (0, Some(&Cause::Paused)));
}

#[test]
fn a_session_that_a_person_closed_comes_back_only_on_resume() {
    let mut shop = Harness::plain();
    shop.turn_then(Ending::Cut, Activity::Gone { by_person: true });
    shop.wait(3600);
    assert_eq!(shop.sent, []);
    shop.order(Command::Resume).unwrap();
    assert_eq!(shop.purposes(), [Purpose::AfterCut]);
}

#[test]
fn a_blocked_reply_is_a_question_and_the_answer_goes_back() {
    let mut shop = Harness::plain();
    shop.turn(Ending::Replied("BLOCKED: which database?".into()));
    assert_eq!((shop.checks, shop.cause()), (0, Some(&Cause::Question)));
    shop.say("Staging").unwrap();
    assert_eq!(
        (shop.sent[0].text.as_str(), shop.cause()),
        ("Staging", None)
    );
}

#[test]
fn an_answer_applies_to_one_request_only() {
    let mut shop = Harness::plain();
    shop.see(dialog("first"));
    let first = shop.state().hold().map(|hold| hold.id);
    assert!(shop.order(Command::Resume).is_err());
    shop.seen.prompt = Some("the one that led to it, written late".into());
    shop.observe();
    assert_eq!(shop.state().hold().map(|hold| hold.id), first);

    // The person has answered in the terminal, and the same is being asked again.
    shop.seen.activity = dialog("second");
    shop.order(approval(first)).unwrap();
    assert!(shop.order(approval(first)).is_err());
    assert_eq!(shop.asked, []);

    shop.order(approval(None)).unwrap();
    assert_eq!(shop.asked, [Effect::Answer(Choice::Approve)]);
}

#[test]
fn a_headless_request_outlives_its_session_and_its_approval_passes_once() {
    let mut shop = Harness::headless();
    shop.see(dialog("first"));
    shop.turn_then(
        Ending::Replied("Refused.".into()),
        Activity::Gone { by_person: false },
    );
    shop.order(approval(None)).unwrap();
    assert!(shop.sent[0].text.contains("Allow rm?"));

    shop.works(BusyWith::Tool);
    shop.see(dialog("second"));
    assert_eq!(shop.cause(), None);
    assert_eq!(shop.asked.last(), Some(&Effect::Answer(Choice::Approve)));
    shop.settle(Some(Input::AnswerSent(Ok(()))));
    shop.see(dialog("third"));
    assert_eq!(
        (shop.asked.len(), shop.state().lifecycle()),
        (0, Lifecycle::PausedForHuman)
    );
}

#[test]
fn words_meant_for_one_question_do_not_answer_the_next() {
    let mut shop = Harness::plain();
    shop.see(dialog("first"));
    let question = shop.state().hold().map(|hold| hold.id);
    shop.see(dialog("second"));
    let words = Command::Send {
        text: "2".into(),
        take_over: false,
        question,
    };
    assert!(shop.order(words).is_err());
    assert_eq!(shop.asked, []);
}

#[test]
fn the_end_of_a_pause_answers_no_question() {
    let needs_approval = |config: &mut ProjectConfig| {
        config.human_in_loop.requires_approval_for = vec!["dropping tables".into()];
    };
    for reply in ["BLOCKED: which database?", "May I drop the table?"] {
        for resumes_first in [true, false] {
            let mut shop = Harness::new(needs_approval);
            shop.works(BusyWith::Tool);
            shop.order(Command::Pause).unwrap();
            if resumes_first {
                shop.order(Command::Resume).unwrap();
            }
            shop.turn(Ending::Replied(reply.into()));
            if !resumes_first {
                shop.order(Command::Resume).unwrap();
            }
            assert_eq!(
                (shop.sent.len(), shop.cause()),
                (0, Some(&Cause::Question)),
                "{reply}"
            );
            shop.order(Command::Resume).unwrap();
            assert_eq!((shop.sent.len(), shop.cause()), (1, None), "{reply}");
        }
    }
}

#[test]
fn esc_holds_a_session_that_has_just_entered_a_worktree() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    shop.seen.moved = Some(Move {
        to: Lead {
            folder: "worktree".into(),
            ..shop.state().lead.clone().unwrap()
        },
        reason: "changed folder",
        former: Former::LeftAlone,
    });
    shop.observe();
    shop.turn(Ending::Interrupted);
    assert_eq!((shop.sent.len(), shop.cause()), (0, Some(&Cause::Person)));
}

#[test]
fn a_restart_that_was_due_spares_the_session_that_a_person_has_attached() {
    let mut shop = Harness::new(|config| config.recovery.auto_restart = false);
    shop.edits();
    shop.seen.receipt = Receipt::Queued;
    shop.wait(30);
    shop.observe();
    assert_eq!(shop.cause(), Some(&Cause::Restart));
    shop.seen.receipt = Receipt::Absent;
    let theirs = terminal("one", THEIRS);
    shop.order(Command::Attach(theirs)).unwrap();
    shop.order(Command::Resume).unwrap();
    assert_eq!(shop.asked, [Effect::EndProcess(LEAD)]);
    assert_eq!(shop.sent[1].route, Route::AtRest);
}

#[test]
fn adopting_another_session_ends_our_headless_one() {
    let mut shop = Harness::headless();
    shop.adopt(terminal("two", THEIRS));
    assert_eq!(shop.asked, [Effect::EndProcess(LEAD)]);
}

#[test]
fn a_turn_that_attach_cuts_waits_for_the_person() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    let theirs = terminal("one", THEIRS);
    shop.order(Command::Attach(theirs)).unwrap();
    shop.turn(Ending::Cut);
    assert_eq!((shop.sent.len(), shop.cause()), (0, Some(&Cause::Person)));
}

#[test]
fn the_old_copy_is_ended_even_if_we_crash_first() {
    let by_adopting = |shop: &mut Harness| shop.adopt(terminal("two", THEIRS));
    let by_attaching = |shop: &mut Harness| {
        let attach = Command::Attach(terminal("one", THEIRS));
        shop.order(attach).unwrap();
    };
    let by_resuming = |shop: &mut Harness| {
        shop.seen.moved = Some(Move {
            to: terminal("one", THEIRS),
            reason: "resumed by a person",
            former: Former::Yields(LEAD),
        });
        shop.observe();
    };
    for take_over in [by_adopting, by_attaching, by_resuming] {
        let mut shop = Harness::headless();
        take_over(&mut shop);
        shop.restart(Mode::Live);
        assert_eq!(shop.asked, [Effect::EndProcess(LEAD)]);
        shop.settle(Some(Input::ProcessEnded {
            process: LEAD,
            result: Ok(()),
            last: None,
        }));
        assert_eq!(shop.asked, []);
    }
}

#[test]
fn words_reach_a_paused_session_and_the_pause_stands() {
    let mut shop = Harness::plain();
    shop.order(Command::Pause).unwrap();
    shop.say("How far are you?").unwrap();
    shop.edits();
    assert_eq!(
        (shop.purposes(), shop.cause()),
        (vec![Purpose::Words], Some(&Cause::Paused))
    );
}

#[test]
fn a_pause_keeps_back_words_that_were_queued_before_it() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    shop.say("Then the docs.").unwrap();
    shop.wait(1);
    shop.order(Command::Pause).unwrap();
    shop.edits();
    assert_eq!(shop.sent, []);
}

#[test]
fn a_cleared_conversation_goes_on_only_after_resume() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    shop.turn(Ending::Interrupted);
    shop.seen.turn = None;
    shop.seen.prompt = Some("/clear".into());
    shop.wait(3600);
    assert_eq!((shop.sent.len(), shop.cause()), (0, None));
    shop.order(Command::Resume).unwrap();
    assert_eq!(shop.purposes(), [Purpose::Continue]);
}

#[test]
fn words_sent_during_a_pause_do_not_override_a_later_escape() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    shop.order(Command::Pause).unwrap();
    shop.say("Mind the docs.").unwrap();
    shop.wait(1);
    shop.turn(Ending::Interrupted);
    assert_eq!(
        (shop.purposes(), shop.cause()),
        (vec![], Some(&Cause::Paused))
    );
    shop.order(Command::Resume).unwrap();
    assert_eq!(shop.purposes(), [Purpose::Words]);
}

#[test]
fn a_session_found_under_its_launcher_keeps_its_instruction_and_its_launcher() {
    let mut shop = Harness::plain();
    shop.edits();
    shop.seen.moved = Some(Move {
        to: terminal(&shop.state().lead.clone().unwrap().conversation, THEIRS),
        reason: "found under its launcher",
        former: Former::Launcher,
    });
    shop.observe();
    assert_eq!(shop.state().lead.as_ref().unwrap().process(), Some(THEIRS));
    assert!(shop.state().pending().is_some_and(Pending::is_out));
    assert_eq!((shop.sent.len(), shop.state().leftovers.len()), (1, 0));
}

#[test]
fn a_message_that_the_inbox_dropped_is_sent_once_more_before_a_restart() {
    let mut shop = Harness::plain();
    shop.edits();
    shop.wait(30);
    let lost_in = shop.state().pending().unwrap().lost_in;
    assert_eq!(lost_in, Some(Channel::Inbox));
    shop.wait(2);
    assert_eq!((shop.sent.len(), shop.asked.len()), (2, 0));
    shop.wait(30);
    assert_eq!(shop.asked, [Effect::EndProcess(LEAD)]);
}

#[test]
fn a_run_that_is_cancelled_in_a_dialog_is_scanned_for_losses_before_it_ends() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    let asking = Observation {
        activity: dialog("1"),
        ..Observation::default()
    };
    assert!(!shop.state().wants_scan(&asking));
    shop.order(Command::Cancel).unwrap();
    assert!(shop.state().wants_scan(&asking));
}
