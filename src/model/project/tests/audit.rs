//! What the gates do with the findings of an audit or a review.

use super::*;
use crate::model::config::AuditMode;
use crate::model::proof::{
    AuditEvent, CheckOutcome, Finding, FindingKind, FindingLevel, Site, Verdict,
};

fn finding(level: FindingLevel, path: &str) -> Finding {
    Finding::new(level, FindingKind::ReplayFails, "it fails").at(path)
}

fn verdict(shop: &Harness) -> Option<Verdict> {
    shop.state().proof()?.verdict
}

fn approve(shop: &mut Harness) {
    shop.order(Command::Answer {
        choice: Choice::Approve,
        question: None,
    })
    .unwrap();
}

#[test]
fn an_acceptance_holds_for_the_content_that_was_shown_and_no_other() {
    let mut shop = Harness::plain();
    shop.findings = vec![finding(FindingLevel::Blocking, "a")];
    shop.edits();
    shop.replies();
    approve(&mut shop);
    shop.edits();
    assert_eq!(
        (shop.purposes(), shop.cause()),
        (
            vec![Purpose::Findings, Purpose::Confirm],
            Some(&Cause::Finding)
        )
    );
    approve(&mut shop);
    shop.replies();
    assert_eq!(verdict(&shop), Some(Verdict::Accepted));
}

#[test]
fn a_new_shortcut_in_every_turn_does_not_go_back_for_ever() {
    let mut shop = Harness::plain();
    for path in ["a", "b", "c", "d"] {
        shop.findings = vec![finding(FindingLevel::Blocking, path)];
        shop.edits();
    }
    assert_eq!(
        (shop.purposes(), shop.cause()),
        (vec![Purpose::Findings; 3], Some(&Cause::Finding))
    );
}

#[test]
fn a_todo_list_does_not_vouch_for_changed_tests_and_a_later_phase_does_not_hide_them() {
    let mut shop = Harness::new(|config| config.phases = vec![phase("one"), phase("two")]);
    shop.replies();
    shop.works(BusyWith::Tool);
    shop.seen.todos = todos(&[true]);
    shop.findings = vec![finding(FindingLevel::TestsChanged, "a")];
    shop.edits();
    assert_eq!(shop.purposes().last(), Some(&Purpose::Confirm));
    shop.replies();
    shop.findings.clear();
    shop.edits();
    shop.replies();
    assert_eq!(verdict(&shop), Some(Verdict::TestsChanged));
}

#[test]
fn an_adopted_session_has_its_baseline_taken_on_a_copy_and_again_for_a_corrected_check() {
    let mut shop = Harness::plain();
    shop.fail_the_check();
    shop.edits();
    assert_eq!(shop.baselines, [Site::Copy]);
    shop.order(Command::CorrectCheck("better".into())).unwrap();
    shop.edits();
    assert_eq!(
        (shop.baselines.len(), shop.state().checks()),
        (2, vec!["better"])
    );
}

#[test]
fn a_review_goes_back_twice_at_most_and_its_cost_and_what_is_left_are_kept() {
    let mut shop = Harness::new(|config| config.review.enabled = true);
    shop.objections = vec![Finding::note(FindingKind::Review, "a stub")];
    for _ in 0..3 {
        shop.edits();
        shop.replies();
    }
    assert_eq!(
        shop.purposes()
            .iter()
            .filter(|purpose| **purpose == Purpose::Review)
            .count(),
        2
    );
    let proof = shop.state().proof().unwrap();
    assert_eq!(
        (proof.verdict, proof.findings, shop.state().spend),
        (Some(Verdict::Verified), shop.objections.clone(), 1.5)
    );
}

#[test]
fn a_review_that_outlives_its_run_is_paid_for() {
    let mut shop = Harness::new(|config| config.review.enabled = true);
    shop.is_review_slow = true;
    shop.edits();
    shop.replies();
    let [Effect::Review(content)] = shop.asked[..] else {
        panic!("no review was asked for");
    };
    shop.order(Command::Cancel).unwrap();
    assert!(shop.state().is_complete());
    shop.settle(Some(Input::Audit(AuditEvent::Reviewed {
        content,
        objections: Vec::new(),
        failure: None,
        cost: 0.5,
    })));
    assert_eq!(shop.state().spend, 0.5);
}

#[test]
fn the_notice_holds_the_sessions_account_and_not_its_confirmation() {
    let mut shop = Harness::plain();
    shop.files += 1;
    shop.turn(Ending::Replied("I added refunds.".into()));
    shop.turn(Ending::Replied(
        "I changed nothing.\nNOT DONE: nothing".into(),
    ));
    let notice = shop.log.iter().rev().find_map(|event| {
        if let Event::Notified(notice) = event {
            Some(notice)
        } else {
            None
        }
    });
    assert_eq!(
        notice.map(|notice| (&*notice.title, &*notice.body)),
        Some(("done and verified", "I added refunds."))
    );
}

#[test]
fn a_restore_waits_for_an_instruction_that_is_out_and_the_gates_then_start_afresh() {
    let mut shop = Harness::new(|config| {
        config.phases.push(PhaseConfig {
            requires_manual_approval: true,
            ..phase("api")
        })
    });
    shop.replies();
    shop.order(Command::BeginRestore { in_turn: false })
        .unwrap_err();
    shop.edits();
    shop.replies();
    shop.order(Command::BeginRestore { in_turn: false })
        .unwrap();
    shop.files += 1;
    shop.restart(Mode::Live);
    let sent = shop.sent.len();
    shop.order(Command::EndRestore {
        losses: None,
        checkpoint: 1,
        paths: vec!["a".into()],
    })
    .unwrap();
    assert!(
        matches!(&shop.sent[sent..], [only] if only.purpose == Purpose::Confirm && only.text.contains("put files back"))
    );
}

#[test]
fn a_restore_that_never_ends_keeps_the_session_still_until_a_person_resumes() {
    let mut shop = Harness::plain();
    shop.order(Command::BeginRestore { in_turn: false })
        .unwrap();
    shop.restart(Mode::Live);
    shop.edits();
    assert_eq!((shop.checks, shop.cause()), (0, Some(&Cause::Restoring)));
    shop.order(Command::Resume).unwrap();
    assert_eq!(shop.purposes(), [Purpose::Confirm]);
}

#[test]
fn a_correction_replaces_the_command_that_could_not_start() {
    for (broken, corrected) in [
        ("dotenv npm test", ["npm test", "better"]),
        ("npm test", ["better", "dotenv npm test"]),
    ] {
        let mut shop = Harness::new(|config| {
            config.verify = Some("npm test".into());
            config.phases = vec![PhaseConfig {
                verify: Some("dotenv npm test".into()),
                ..phase("api")
            }];
        });
        shop.check = CheckOutcome::CannotStart {
            command: broken.into(),
            reason: "not found".into(),
            lacks_script: false,
        };
        shop.edits();
        shop.edits();
        assert_eq!(shop.cause(), Some(&Cause::CheckCannotStart));
        shop.order(Command::CorrectCheck("better".into())).unwrap();
        assert_eq!(shop.state().checks(), corrected);
    }
}

#[test]
fn an_audit_that_could_not_run_calls_the_person_only_if_it_is_strict() {
    for (mode, expected) in [
        (AuditMode::On, Some(Verdict::Unverified)),
        (AuditMode::Strict, None),
    ] {
        let mut shop = Harness::new(|config| {
            config.verify = Some("make test".into());
            config.audit = mode;
        });
        shop.findings = vec![Finding::note(FindingKind::NotAudited, "the store is full")];
        shop.earned = Verdict::Unverified;
        shop.edits();
        if expected.is_some() {
            shop.replies();
        }
        assert_eq!(verdict(&shop), expected);
        assert_eq!(
            shop.state().is_held_for(&Cause::Finding),
            expected.is_none()
        );
    }
}

#[test]
fn a_run_has_the_weakest_verdict_of_its_phases_and_an_idle_phase_shows_nothing() {
    for (first, expected) in [
        (Verdict::Verified, Verdict::Verified),
        (Verdict::NothingBroke, Verdict::NothingBroke),
        (Verdict::NothingChanged, Verdict::Unverified),
    ] {
        let mut shop = Harness::new(|config| config.phases = vec![phase("api"), phase("ui")]);
        for _ in 0..8 {
            shop.earned = if shop.state().phase_index() == 0 {
                first
            } else {
                Verdict::Verified
            };
            if !shop.state().is_complete() {
                shop.edits();
                shop.replies();
            }
        }
        let proof = shop.state().proof().unwrap();
        assert_eq!(proof.verdict, Some(expected));
        assert_eq!(proof.doubt().is_some(), expected == Verdict::Unverified);
    }
}

#[test]
fn a_run_is_not_verified_if_an_earlier_phase_had_no_check() {
    for (first, expected) in [
        (Some("make api"), Verdict::Verified),
        (None, Verdict::Unverified),
    ] {
        let checked = |name, check: Option<&str>| PhaseConfig {
            verify: check.map(String::from),
            ..phase(name)
        };
        let mut shop = Harness::new(|config| {
            config.verify = None;
            config.phases = vec![checked("api", first), checked("ui", Some("make ui"))];
        });
        for _ in 0..8 {
            if !shop.state().is_complete() {
                shop.edits();
                shop.replies();
            }
        }
        assert_eq!(verdict(&shop), Some(expected));
    }
}
