//! Checkboxes: how they are typed, whom they are for, and that none is lost.

use proptest::prelude::*;
use proptest::sample::select;

use super::{check, loaded, refusal, warnings};
use crate::model::plan::{MOST_BOXES, Role};

const OPEN: &[&str] = &[
    "- [ ] @",
    "* [] @",
    "+ [ ]@",
    "-[ ] @",
    "[ ] @",
    "1. [ ] @",
    "2) [-] @",
    "1.2 [~] @",
    "- [/] @",
    "- [  ] @",
    "- [\u{a0}] @",
    "• ☐ @",
    "⬜ @",
    "> - [ ] @",
    "\t- [ ] @",
    "      - [ ] @",
    "- \\[ \\] @",
    "- **[ ] @**",
    "- [ ] **@**",
    "| [ ] | @ |",
    "| @ | ☐ |",
    "#### [ ] @",
    "- [ ] [@](http://x)",
    "- [ ] @ <!-- soon -->",
    "\x1b[31m- [ ] @\x1b[0m",
];
const TICKED: &[&str] = &[
    "- [x] @",
    "* [X] @",
    "- [ x] @",
    "- [✓] @",
    "- ☑ @",
    "| @ | [x] |",
    "- [x] ~~@~~",
];

#[test]
fn boxes_count_as_people_type_them() {
    for (forms, done) in [(OPEN, false), (TICKED, true)] {
        for form in forms {
            let plan = loaded(&format!(
                "# Shop\n## Cart\n\n{}\n",
                form.replace('@', "Pay")
            ));
            let boxes = plan
                .value
                .boxes
                .iter()
                .map(|todo| (todo.text.as_str(), todo.done, todo.role));
            assert_eq!(
                Vec::from_iter(boxes),
                [("Pay", done, Role::Todo { phase: 0 })],
                "{form}"
            );
            assert_eq!(plan.warnings, [], "{form}");
        }
    }
}

#[test]
fn links_code_and_examples_are_no_boxes() {
    let text = "- [ ] a\n- [x](link)\n[x]: http://x\n- [P] b\n- `[ ]` c\nlet v = [];\n\
                ```\n- [ ] d\n```\n<!--\n- [ ] e\n-->\n";
    assert_eq!(
        (loaded(text).value.boxes.len(), warnings(text)),
        (1, Vec::new())
    );
    check(&[
        (
            "- [ ] Add the;  `parser`;  - [ ] b",
            "plan: Add the parser b",
        ),
        (
            "## A;```md;```sh;x;```;- [ ] no;```;- [ ] a;## B;- [ ] b",
            "A: a | B: b",
        ),
        ("- [ ] a;````;```;- [ ] no;````;- [ ] b", "plan: a b"),
    ]);
}

#[test]
fn a_box_may_be_optional_or_a_persons() {
    let cases = [
        ("- [ ]* 1.2 Extra", Role::Optional),
        ("- [ ]* Extra\n  - [ ] Under it", Role::Optional),
        ("- [ ] (Optional) Extra", Role::Optional),
        ("## Nice to have\n- [ ] Extra", Role::Optional),
        ("- [ ] T012 [P] Manual test on a phone", Role::ForPerson),
        ("- [ ] **Step 3: Manual verification**", Role::ForPerson),
        ("#### Manual Verification:\n- [ ] Pay", Role::ForPerson),
        ("By hand:\n- [ ] Pay", Role::ForPerson),
        ("## Post-Completion\n- [ ] Deploy", Role::ForPerson),
        ("- [ ] 9.1 ~~Export~~ — deferred", Role::LeftOut),
        ("- [ ] ~~Fax~~ Mail it", Role::Todo { phase: 0 }),
        ("- [ ] Write the manual test guide", Role::Todo { phase: 0 }),
        (
            "- [ ] Add a note (optional) to the form",
            Role::Todo { phase: 0 },
        ),
        (
            "Manual:\n- [ ] Pay\n\nAutomated:\n- [ ] Lint",
            Role::Todo { phase: 0 },
        ),
    ];
    for (text, role) in cases {
        let boxes = loaded(&format!("## Task 1\n- [ ] a\n{text}\n")).value.boxes;
        assert_eq!(boxes.last().unwrap().role, role, "{text}");
    }
}

#[test]
fn a_doubt_names_its_line() {
    let cases = [
        (
            "- [ ] a\n```sh\nx\n- [ ] b\n```js\ny\n```\n",
            "PLAN.md:2: this code fence is never closed",
        ),
        (
            "- [ ] a\n<!-- note\n- [ ] b\n<!-- more -->",
            "PLAN.md:2: this comment is never closed",
        ),
        (
            "Here it is:\n```markdown\n- [ ] a\n```\n",
            "PLAN.md:3: this box is left out, since a code block",
        ),
        (
            "- [ ] a\n- [ ] b [ ] c\nThen: [ ] d\n",
            "PLAN.md:2: the boxes on lines 2, 3 are left out",
        ),
    ];
    for (text, expected) in cases {
        assert!(
            warnings(text)[0].starts_with(expected),
            "{:?}",
            warnings(text)
        );
    }
    check(&[("- [ ] a;```sh;x;- [ ] b;```js;y;```", "plan: a b")]);
    assert!(refusal(&"- [ ] a\n".repeat(MOST_BOXES + 1)).contains("more than 5000 todos"));
}

const OTHER_LINES: &[&str] = &[
    "",
    "",
    "Some words.",
    "---",
    "===",
    "# Shop",
    "# Phase 1",
    "## Phase 2 ✅",
    "## Context",
    "## Rollback",
    "### Future work",
    "### Task 1",
    "### Task 2: Rollback",
    "### Verification",
    "#### Manual checks",
    "## Out of scope",
    "## Optional",
    "## Cart",
    "**Phase 3**",
    "**Later**",
    "**Notes**",
    "Out of scope:",
    "Tests:",
    "Step 4",
    "- a bullet",
    "  indented words",
    "```sh\n# x\n```",
    "<!-- a\nnote -->",
    "|---|---|",
];
const ODD: &[&str] = &[
    "- [ ]* @",
    "- [ ] ~~@~~",
    "- [ ] Manual test of @",
    "Then [ ] @",
    "## [ ] Phase 9 @",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(17),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_box_is_dropped_without_a_warning(
        mut forms in prop::collection::vec(select([OPEN, TICKED, ODD, OTHER_LINES, OTHER_LINES].concat()), 0..30),
        unclosed in prop::option::weighted(0.3, (0..30usize, select(&["```", "```sh", "~~~", "<!--"][..]))),
    ) {
        if let Some((at, mark)) = unclosed {
            forms.insert(at.min(forms.len()), mark);
        }
        let text = forms.join("\n");
        let lines = text.lines().zip(1..).map(|(line, number)| line.replace('@', &format!("box{number}z")));
        let plan = loaded(&Vec::from_iter(lines).join("\n"));
        for (_, number) in text.lines().zip(1..).filter(|(line, _)| line.contains('@')) {
            let name = format!("box{number}z");
            let is_kept = plan.value.boxes.iter().any(|todo| todo.text.contains(&name) && match todo.role {
                Role::Todo { phase } => {
                    let phase = &plan.value.phases[phase];
                    phase.text.contains(&name) && (todo.done || !phase.finished)
                }
                Role::Optional | Role::ForPerson => true,
                Role::LeftOut | Role::Remark => false,
            });
            let is_named = plan.warnings.iter().filter(|warning| warning.message.contains("left out")).any(|warning| {
                let (subject, _) = warning.message.split_once("left out").unwrap_or_default();
                warning.line == Some(number) || subject.split([' ', ',']).any(|word| word == number.to_string())
            });
            prop_assert!(is_kept || is_named, "line {} of\n{}", number, text);
        }
    }
}
