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
        verdict: Verdict::Approve,
        question,
    }
}

#[test]
fn esc_holds_until_the_next_prompt_and_pause_until_resume() {
    let mut stage = Stage::plain();
    stage.turn(Ending::Interrupted);
    stage.wait(3600);
    assert_eq!(
        (stage.sent.len(), stage.state.standing()),
        (0, Standing::Paused)
    );
    stage.seen.prompt = Some("first".into());
    stage.works(Work::Tool);
    assert_eq!(stage.cause(), None);

    stage.order(Command::Pause).unwrap();
    stage.seen.prompt = Some("second".into());
    stage.edits();
    assert_eq!((stage.sent.len(), stage.cause()), (0, Some(&Cause::Paused)));
}

#[test]
fn a_session_that_a_person_closed_comes_back_only_on_resume() {
    let mut stage = Stage::plain();
    stage.turn_then(Ending::Cut, Activity::Gone { by_person: true });
    stage.wait(3600);
    assert_eq!(stage.sent, []);
    stage.order(Command::Resume).unwrap();
    assert_eq!(stage.purposes(), [Purpose::AfterCut]);
}

#[test]
fn a_blocked_reply_is_a_question_and_the_answer_goes_back() {
    let mut stage = Stage::plain();
    stage.turn(Ending::Replied("BLOCKED: which database?".into()));
    assert_eq!((stage.checks, stage.cause()), (0, Some(&Cause::Question)));
    stage
        .order(Command::Send {
            text: "Staging".into(),
            take_over: false,
            question: None,
        })
        .unwrap();
    assert_eq!(
        (stage.sent[0].text.as_str(), stage.cause()),
        ("Staging", None)
    );
}

#[test]
fn an_answer_applies_to_one_request_only() {
    let mut stage = Stage::plain();
    stage.see(dialog("first"));
    let first = stage.state.hold.as_ref().map(|hold| hold.id);
    assert!(stage.order(Command::Resume).is_err());
    stage.seen.prompt = Some("the one that led to it, written late".into());
    stage.look();
    assert_eq!(stage.state.hold.as_ref().map(|hold| hold.id), first);

    // The person has answered in the terminal, and the same is being asked again.
    stage.seen.activity = dialog("second");
    stage.order(approval(first)).unwrap();
    assert!(stage.order(approval(first)).is_err());
    assert_eq!(stage.asked, []);

    stage.order(approval(None)).unwrap();
    assert_eq!(stage.asked, [Request::Answer(Verdict::Approve)]);
}

#[test]
fn a_headless_request_outlives_its_session_and_its_approval_passes_once() {
    let mut stage = Stage::plain();
    stage.state.lead.as_mut().unwrap().kind = LeadKind::Headless;
    stage.see(dialog("first"));
    stage.turn_then(
        Ending::Replied("Refused.".into()),
        Activity::Gone { by_person: false },
    );
    stage.order(approval(None)).unwrap();
    assert!(stage.sent[0].text.contains("Allow rm?"));

    stage.works(Work::Tool);
    stage.see(dialog("second"));
    assert_eq!(stage.cause(), None);
    stage.feed(Input::AnswerSent(Ok(())));
    stage.see(dialog("third"));
    assert_eq!(
        (stage.asked.len(), stage.state.standing()),
        (1, Standing::PausedForHuman)
    );
}

#[test]
fn a_lead_cannot_change_its_own_project_or_lead_another() {
    let stage = Stage::plain();
    let lead = stage.state.lead.clone().unwrap();
    let world = World {
        projects: [("shop".into(), stage.state.into())].into(),
        ..World::default()
    };
    assert!(world.admits("shop", &approval(None), &[LEAD]).is_err());
    assert!(
        world
            .admits("shop", &approval(None), &[Process { started: 2, ..LEAD }])
            .is_ok()
    );
    assert!(
        world
            .admits(
                "other",
                &Command::Adopt {
                    lead,
                    invite: false
                },
                &[]
            )
            .is_err()
    );
}

#[test]
fn words_meant_for_one_question_do_not_answer_the_next() {
    let mut stage = Stage::plain();
    stage.see(dialog("first"));
    let question = stage.state.hold.as_ref().map(|hold| hold.id);
    stage.see(dialog("second"));
    let words = Command::Send {
        text: "2".into(),
        take_over: false,
        question,
    };
    assert!(stage.order(words).is_err());
    assert_eq!(stage.asked, []);
}

#[test]
fn the_end_of_a_pause_answers_no_question() {
    let needs_approval = |config: &mut ProjectConfig| {
        config.human_in_loop.requires_approval_for = vec!["dropping tables".into()];
    };
    for reply in ["BLOCKED: which database?", "May I drop the table?"] {
        for resumes_first in [true, false] {
            let mut stage = Stage::new(needs_approval);
            stage.works(Work::Tool);
            stage.order(Command::Pause).unwrap();
            if resumes_first {
                stage.order(Command::Resume).unwrap();
            }
            stage.turn(Ending::Replied(reply.into()));
            if !resumes_first {
                stage.order(Command::Resume).unwrap();
            }
            assert_eq!(
                (stage.sent.len(), stage.cause()),
                (0, Some(&Cause::Question)),
                "{reply}"
            );
            stage.order(Command::Resume).unwrap();
            assert_eq!((stage.sent.len(), stage.cause()), (1, None), "{reply}");
        }
    }
}

#[test]
fn esc_holds_a_session_that_has_just_entered_a_worktree() {
    let mut stage = Stage::plain();
    stage.works(Work::Tool);
    stage.seen.moved = Some(Move {
        to: Lead {
            folder: "worktree".into(),
            ..stage.state.lead.clone().unwrap()
        },
        reason: "changed folder",
        leaves: None,
    });
    stage.look();
    stage.seen.moved = None;
    stage.turn(Ending::Interrupted);
    assert_eq!((stage.sent.len(), stage.cause()), (0, Some(&Cause::Person)));
}

#[test]
fn a_restart_that_was_due_spares_the_session_that_a_person_has_attached() {
    let mut stage = Stage::new(|config| config.recovery.auto_restart = false);
    stage.edits();
    stage.wait(30);
    stage.look();
    assert_eq!(stage.cause(), Some(&Cause::Trouble));
    let theirs = Lead {
        process: Some(Process { pid: 8, started: 2 }),
        ..stage.state.lead.clone().unwrap()
    };
    stage.order(Command::Attach(theirs)).unwrap();
    stage.order(Command::Resume).unwrap();
    assert_eq!(stage.asked, [Request::Dismiss(LEAD)]);
    assert_eq!(stage.sent[1].route, Route::AtRest);
}

#[test]
fn adopting_another_session_ends_our_headless_one() {
    let mut stage = Stage::plain();
    stage.state.lead.as_mut().unwrap().kind = LeadKind::Headless;
    let lead = Lead {
        conversation: "two".into(),
        process: Some(Process { pid: 8, started: 2 }),
        ..Lead::default()
    };
    stage
        .order(Command::Adopt {
            lead,
            invite: false,
        })
        .unwrap();
    assert_eq!(stage.asked, [Request::Dismiss(LEAD)]);
}

#[test]
fn a_turn_that_attach_cuts_waits_for_the_person() {
    let mut stage = Stage::plain();
    stage.works(Work::Tool);
    let theirs = Lead {
        process: Some(Process { pid: 8, started: 2 }),
        ..stage.state.lead.clone().unwrap()
    };
    stage.order(Command::Attach(theirs)).unwrap();
    stage.turn(Ending::Cut);
    assert_eq!((stage.sent.len(), stage.cause()), (0, Some(&Cause::Person)));
}
