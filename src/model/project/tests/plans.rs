//! A pinned plan, and a person who edits it during the run.

use super::*;
use crate::model::config::AuditMode;
use crate::model::plan::{Checkbox, Plan, PlanFile, PlanPhase, PlanSighting, Role};
use crate::model::proof::FindingLevel;

const NAMES: [&str; 2] = ["Cart", "Till"];

fn boxes(todos: &[(usize, &str, bool)]) -> Vec<Checkbox> {
    let checkbox = |&(phase, text, done): &(usize, &str, bool)| Checkbox {
        text: text.into(),
        done,
        role: Role::Todo { phase },
    };
    todos.iter().map(checkbox).collect()
}

fn file(todos: &[(usize, &str, bool)]) -> Checklist {
    Checklist::Plan(PlanSighting::Found(PlanFile {
        moved_to: None,
        phases: NAMES.map(String::from).into(),
        boxes: boxes(todos),
    }))
}

/// The first phase has had its prompt.
fn under_way(audit: AuditMode) -> Harness {
    let todos = [(0, "cart", false), (1, "till", false)];
    let mut harness = Harness::registered(Goal::Plan { task: None }, |config| {
        let briefed = |name: &str| PhaseConfig {
            entry_command: Some(name.into()),
            ..phase(name)
        };
        config.audit = audit;
        config.todo_file = Some("PLAN.md".into());
        config.phases = NAMES.map(briefed).into();
        config.plan = Some(Plan {
            phases: vec![
                PlanPhase {
                    line: 1,
                    finished: false
                };
                2
            ],
            boxes: boxes(&todos),
            ..Plan::default()
        });
    });
    harness.seen.checklist = file(&todos);
    let lead = terminal("one", LEAD);
    harness
        .order(Command::Adopt { lead, invite: true })
        .unwrap();
    assert_eq!(harness.purposes(), [Purpose::Opening]);
    harness
}

#[test]
fn a_phase_that_a_person_takes_out_between_turns_is_skipped_with_no_finding() {
    let mut harness = under_way(AuditMode::On);
    harness.replies();
    harness.seen.checklist = file(&[(0, "cart", false)]);
    harness.observe();
    harness.seen.checklist = file(&[(0, "cart", true)]);
    harness.edits();
    assert!(harness.state().is_complete());
    assert_eq!(harness.state().findings(), []);
}

#[test]
fn a_plan_that_goes_missing_between_turns_keeps_its_todos() {
    let mut harness = under_way(AuditMode::On);
    harness.replies();
    harness.seen.checklist = Checklist::Plan(PlanSighting::Gone);
    harness.observe();
    assert_eq!(harness.state().open_todos().count(), 1);
}

#[test]
fn a_todo_that_vanishes_from_a_later_phase_is_never_passed_over_in_silence() {
    for (audit, level) in [
        (AuditMode::On, FindingLevel::Blocking),
        (AuditMode::Off, FindingLevel::Note),
    ] {
        let mut harness = under_way(audit);
        harness.seen.checklist = file(&[(0, "cart", true)]);
        harness.edits();
        harness.restart(Mode::Live);
        assert_eq!(harness.state().findings()[0].level, level);
        assert_eq!(harness.state().is_complete(), audit == AuditMode::Off);
    }
}

#[test]
fn a_todo_that_is_unticked_in_a_finished_phase_holds_up_the_next() {
    let mut harness = under_way(AuditMode::On);
    harness.seen.checklist = file(&[(0, "cart", true), (1, "till", false)]);
    harness.edits();
    harness.seen.checklist = file(&[(0, "cart", false), (1, "till", true)]);
    harness.edits();
    assert_eq!(harness.state().phase_index(), 1);
    assert!(
        harness
            .sent
            .last()
            .unwrap()
            .text
            .contains("when it is: cart")
    );
}
