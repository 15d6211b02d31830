//! Which sections of a Markdown plan are its phases, and what each is given.

use super::{check, loaded, refusal, warnings};
use crate::model::plan::{Format, Role};

#[test]
fn phases_are_the_sections_that_hold_work_at_any_depth() {
    check(&[
        (
            "# Shop;## Why;Old.;## Work;### Cart;- [ ] a;### Till;- [ ] b",
            "Cart: a | Till: b",
        ),
        (
            "# Phase 2 of the shop;### Task 1;- [ ] a;### Task 2;- [ ] b",
            "Task 1: a | Task 2: b",
        ),
        (
            "## Phase 1;### Task 1.1;- [ ] a;### Task 1.2;- [ ] b;## Phase 2;Go.",
            "Phase 1: a b | Phase 2",
        ),
        (
            "# Bugs;## Login;It hangs.;### Tasks;- [ ] a;### Acceptance criteria;- [ ] b",
            "Login: a b",
        ),
        (
            "# Bugs;## Login;### Steps;- [ ] a;## Logout;### Steps;- [ ] b",
            "Login: a | Logout: b",
        ),
        (
            "- [ ] a;;# Cart;- [ ] b;# Cart;- [ ] c",
            "plan: a | Cart: b | Cart (2): c",
        ),
        (
            "# Shop;**Cart**;- [ ] a;;**Till:**;- [ ] b",
            "Cart: a | Till: b",
        ),
        (
            "Phase 1: Cart;- [ ] a;;Phase 2: Till;- [ ] b",
            "Phase 1: Cart: a | Phase 2: Till: b",
        ),
        (
            "#Phase 1;- [ ] a;#Phase 2;- [ ] b;#todo",
            "Phase 1: a | Phase 2: b",
        ),
        (
            "Cart;----;- [ ] a;;Till;----;- [ ] b;;That is all.;---;- [ ] c",
            "Cart: a | Till: b c",
        ),
        (
            "# Shop;## [ ] Cart;Add it.;## [x] Till",
            "Cart: Cart | ✓Till",
        ),
        (
            "---;title: x;---;# Shop;```sh;# Phase 1;```;- [ ] a",
            "Shop: a",
        ),
        (
            "# Shop;### Task 1;**Step 1: Test**;;**Step 2: Code**;### Task 2;Go.",
            "Task 1 | Task 2",
        ),
    ]);
}

#[test]
fn a_phase_that_is_only_mentioned_is_no_phase() {
    check(&[
        (
            "# S;## Phase 1;- [ ] a;## Strategy;### Phase 1 first;Why.",
            "Phase 1: a",
        ),
        (
            "# S;## Timeline;### Phase 1;May.;## Step 1;Go.;## Step 2;Go.",
            "Step 1 | Step 2",
        ),
        ("# S;## Changes;Go.;## Verification;### Step 1;Look.", "S"),
        (
            "# S;## Steps;Go.;## Task dependencies;None.;## Context;Old.",
            "S",
        ),
    ]);
}

#[test]
fn prose_is_one_phase_and_a_row_of_instructions_is_several() {
    check(&[
        ("Round the total once.", "plan"),
        (
            "# Shop;## Context;Old.;## Changes;Go.;## Verification;- [ ] a",
            "Shop: a",
        ),
        (
            "# Shop;## API;Add it.;### Notes;Plain.;## UI;Draw it.;## Rollback;Drop it.",
            "API | UI",
        ),
        ("API;===;UI;===", "API | UI"),
        ("### Prepare;## API", "Prepare | API"),
        (
            "# S;## Success criteria;- [ ] a;## Prerequisites;- [ ] b;## Step 1;Go.",
            "Prerequisites: b | Step 1 | Success criteria: a",
        ),
    ]);
}

#[test]
fn finished_phases_are_known_by_their_boxes_or_else_by_their_marks() {
    check(&[
        (
            "## Step 1 ✅;Go.;## Step 2 (done);Go.;## Step 3: Mark it complete;Go.",
            "✓Step 1 ✅ | ✓Step 2 (done) | Step 3: Mark it complete",
        ),
        (
            "## Step 1;**Status:** Complete;## Step 2;Status: not done",
            "✓Step 1 | Step 2",
        ),
        (
            "## Progress;- [x] Step 1;- [ ] Step 2;## Step 1;Go.;## Step 2;Go.",
            "✓Step 1 | Step 2: Step 2",
        ),
        ("## Step 1;Go.;- ✅ It is fast", "Step 1"),
        ("## Step 1 ✅;- [ ] a", "Step 1 ✅: a"),
    ]);
    assert!(warnings("## Step 1 ✅\n- [ ] a")[0].starts_with("PLAN.md:1: this is marked as done"));
}

#[test]
fn later_rollback_and_out_of_scope_are_never_work() {
    let never = [
        "Rollback",
        "7. Rollback plan",
        "Risks and roll-back",
        "If something goes wrong",
        "How to revert",
        "Phase 2: Rollback (if needed)",
        "🔮 Future enhancements",
        "Later, by hand",
        "Backlog",
        "Phase 2 (deferred)",
        "Phase 2: Export (Do Not Implement)",
        "Out of scope",
        "Non-goals",
        "What we're NOT doing",
        "Follow-ups",
    ];
    for title in never {
        let text = format!("# Shop\n## Phase 1\n- [ ] a\n## {title}\nDrop it.\n- [ ] b\n");
        let plan = loaded(&text);
        assert_eq!(plan.value.phases.len(), 1, "{title}");
        assert_eq!(plan.value.phases[0].text, "## Phase 1\n- [ ] a");
        assert_eq!(plan.value.left_out, [title]);
        assert_eq!(plan.warnings[0].line, Some(6), "{title}");
    }
    let work = [
        "Add a rollback command",
        "Rollback support",
        "Future-proof the schema",
        "Deferred loading",
        "Backlog page",
        "Manual entry form",
        "Optional fields",
    ];
    for title in work {
        let text = format!("# Shop\n## Cart\n- [ ] a\n## {title}\n- [ ] b\n");
        assert_eq!(super::outline(&text), format!("Cart: a | {title}: b"));
    }
    assert_eq!(
        warnings("## Step 1\nGo.\n## Step 2: Rollback\nDrop it.").len(),
        1
    );
}

#[test]
fn each_line_goes_to_its_phase_or_the_background_and_a_rollback_to_neither() {
    let plan = loaded(
        "# Shop\nUse Rust.\n## Task 1\n- [ ] a\n\n**Rollback:**\nDrop it.\n\nThen test.\n\
         ### Manual checks\n- [ ] Pay\n  by card\n## Out of scope\nEuros.\n## Notes\nBe brief.\n",
    )
    .value;
    assert_eq!(
        plan.phases[0].text,
        "## Task 1\n- [ ] a\n\nThen test.\n### Manual checks"
    );
    assert_eq!(
        plan.background,
        "# Shop\nUse Rust.\n## Out of scope\nEuros.\n## Notes\nBe brief."
    );
    assert_eq!(plan.left_out, ["Rollback", "Out of scope"]);
    assert_eq!(plan.background_headings, ["Notes"]);

    let prose = "# Shop\n## Context\nOld.\n## Changes\nGo.";
    assert_eq!(loaded(prose).value.phases[0].text, prose);
}

#[test]
fn a_phase_may_have_checks_of_its_own() {
    let text = "# S\n<!-- verify: a -->\n## Step 1 <!-- Verify: test `pwd` -->\n## Step 2\n<!--verify: b || c-->\n\
                <!-- verify: d -->\n## Step 3\n`<!-- verify: e -->`\n```\n<!-- verify: f -->\n```\n";
    let checks = Vec::from_iter(
        loaded(text)
            .value
            .phases
            .into_iter()
            .map(|phase| phase.verify),
    );
    assert_eq!(
        checks,
        [
            Some("test `pwd`".into()),
            Some("(b || c) && (d)".into()),
            None
        ]
    );
    assert!(warnings(text)[0].starts_with("PLAN.md:2: this check is in no phase"));
    assert!(refusal("## Step 1\n<!-- verify: -->").starts_with("PLAN.md:2: expected one line"));
}

#[test]
fn a_plan_with_nothing_for_the_session_has_no_phase() {
    check(&[
        (" ", ""),
        ("# Shop;## Later;- [ ] a", ""),
        ("# Shop;## Manual checks;- [ ] a", ""),
    ]);
}

#[test]
fn a_numbered_phase_is_work_unless_it_bears_a_mark() {
    let plan = |title| format!("# Shop\n## Phase 1\nGo.\n## Phase 2: {title}\nGo.\n");
    for title in [
        "Test the rollback",
        "Rollback of failed payments",
        "Undo button",
        "Parked cars list",
        "Deferred tasks",
        "Later deliveries",
        "Out of scope errors",
        "Manual",
        "Manual review queue",
        "Optional features toggle",
        "Mark tickets as COMPLETE",
        "Orders (completed orders only)",
        "Images (deferred loading)",
        "Add a ✅ icon",
    ] {
        let expected = format!("Phase 1 | Phase 2: {title}");
        assert_eq!(super::outline(&plan(title)), expected);
        assert!(warnings(&plan(title)).is_empty(), "{title}");
    }
    for title in [
        "Export (deferred to v2)",
        "Export [on hold]",
        "Export - postponed",
        "Future enhancements",
    ] {
        assert_eq!(super::outline(&plan(title)), "Phase 1", "{title}");
        assert_eq!(warnings(&plan(title)).len(), 1, "{title}");
    }
    for title in ["Cart — DONE", "Cart (completed 2026-03-01)", "Cart ✅ Done"] {
        assert!(loaded(&plan(title)).value.phases[1].finished, "{title}");
    }
}

#[test]
fn beside_numbered_phases_the_boxes_of_an_unknown_section_are_the_persons() {
    for (phases, aside) in [
        ("## Phase 1: Warenkorb;- [ ] a", "Rückabwicklung"),
        ("## 阶段一：购物车;- [ ] a", "回滚方案"),
        ("## Etappe 1: Korb;- [ ] a", "Rückbau;### Steps"),
        ("## 1. Koszyk;- [ ] a;## 2. Kasa;- [ ] b", "Wycofanie"),
        ("## 1. Plan;### Fase 1;- [ ] a", "2. Fuera de alcance"),
    ] {
        let text = format!("# Shop;{phases};## {aside};- [ ] DROP").replace(';', "\n");
        let plan = loaded(&text);
        let theirs = Vec::from_iter(plan.value.with_role(Role::ForPerson));
        assert!(
            matches!(theirs[..], [only] if only.text == "DROP"),
            "{text}"
        );
        assert!(plan.warnings[0].message.contains("left to you"), "{text}");
        let sent = plan.value.phases.iter().map(|phase| &phase.text);
        assert!(
            !sent
                .chain([&plan.value.background])
                .any(|text| text.contains("DROP"))
        );
    }
    check(&[
        (
            "# S;## Setup;- [ ] a;## Phase 1;- [ ] b;## Testing;- [ ] c",
            "Setup: a | Phase 1: b | Testing: c",
        ),
        (
            "# S;## Cart;- [ ] a;## OAuth 2 login;- [ ] b",
            "Cart: a | OAuth 2 login: b",
        ),
    ]);
}

#[test]
fn each_entry_of_an_index_belongs_to_the_phase_that_it_names() {
    check(&[
        (
            "# S;- [ ] Phase 1;  - [ ] a;- [x] Phase 2;## Phase 1;Go.;## Phase 2;- [ ] b",
            "Phase 1: Phase 1 a | Phase 2: b",
        ),
        (
            "# S;## Progress;- [ ] Step 1;- [ ] Step 2;## Step 1;Go.;## Step 2 (later);Go.",
            "Step 1: Step 1",
        ),
        ("# S;- [ ] Step 1;- [ ] Step 2", "S: Step 1 Step 2"),
    ]);
}

#[test]
fn todos_in_front_matter_are_those_of_the_whole_text() {
    let text = "---\nname: Shop\ntodos:\n- id: a\n  content: \"Add: a cart\"\n  dependencies:\n    - b\n\
                - content: >-\n    Add a till,\n    note: coins\n  status: in_progress\n\
                - content: Fax\n  status: cancelled\n- content: Shelf\n  status: completed\n\
                isProject: false\n---\n# Shop\n## Step 1\nGo.\n## Step 2\nGo on.";
    assert_eq!(
        super::outline(text),
        "Shop: Add: a cart Add a till, note: coins"
    );
    let plan = loaded(text);
    assert_eq!(plan.value.format, Format::FrontMatter);
    assert!(plan.value.phases[0].text.ends_with("Go on."));
    assert_eq!(plan.warnings[0].line, Some(12));
}

#[test]
fn tests_that_were_requested_are_not_optional() {
    check(&[(
        "# S;## Phase 3;### Tests for User Story 1 (OPTIONAL - only if tests requested) ⚠️;- [ ] a",
        "Phase 3: a",
    )]);
}
