//! Files of tasks, as people type them.

use super::*;

fn parsed(text: &str) -> Result<Loaded<Vec<ListedTask>>, Problem> {
    parse(Path::new("night.md"), text, |name| name == "Lamp 2")
}

/// Each task as `name<after [verify] text`.
#[track_caller]
fn check(text: &str, expected: &[&str]) {
    let line = |task: ListedTask| {
        let after = String::from_iter(task.after.iter().map(|(name, _)| format!("<{name}")));
        format!(
            "{}{after} [{}] {}",
            task.name,
            task.verify.unwrap_or_default(),
            task.text
        )
    };
    assert_eq!(
        Vec::from_iter(parsed(text).unwrap().value.into_iter().map(line)),
        expected
    );
}

#[test]
fn each_section_is_a_task_and_comes_after_what_it_names() {
    check(
        "# Tonight\n\n## The `till`\n\nTake cards.\n<!-- verify: test -f till -->\n<!-- AFTER: A Cart!, Lamp 2, shelf -->\n\n\
         ---\n\n## A cart!\n\n### Wheels\n\n- [ ] four\n<!-- a remark -->\n```sh\n## no task\n```\n\n## [x] Shelf\n\n## ~~Sign~~\n",
        &[
            "a-cart [] A cart!\n\n### Wheels\n\n- [ ] four\n```sh\n## no task\n```",
            "the-till<a-cart<Lamp 2 [test -f till] The `till`\n\nTake cards.",
        ],
    );
    check(
        "Größe\n-----\nx\n\n##Till\n",
        &["größe [] Größe\n\nx", "till [] Till"],
    );
}

#[test]
fn no_box_stays_in_a_task_and_no_break_spaces_do_not_break_its_check() {
    for typed in ["[\u{a0}]", "[]", "[  ]", "\\[ \\]", "☐"] {
        let item = format!("- {typed} Add a `cart` <!-- verify: test\u{a0}-f\u{a0}cart -->\n");
        check(&item, &["add-a-cart [test -f cart] Add a `cart`"]);
    }
}

#[test]
fn without_sections_each_open_item_is_a_task() {
    check(
        "# Tonight\n\n- [x] Shelf\n- [ ] Add a cart <!-- verify: a --> <!-- verify: b -->\n  - with wheels\n\
         * [ ] Add a till\nthat takes cards\n<!-- after: Add a cart -->\n",
        &[
            "add-a-cart [(a) && (b)] Add a cart\n  - with wheels",
            "add-a-till<add-a-cart [] Add a till\nthat takes cards",
        ],
    );
    let long = "Make the report of the night say how long";
    check(
        &format!("1. {long} it took\n2) {long} it waited\n"),
        &[
            &format!("make-the-report-of-the-night-say-how [] {long} it took"),
            &format!("make-the-report-of-the-night-say-how-2 [] {long} it waited"),
        ],
    );
}

#[test]
fn what_is_in_no_task_reaches_every_task() {
    let text = "# Tonight\n\nUse tabs.\n\n## Cart\n\n# Also\n\n- no new packages\n";
    check(
        text,
        &[&format!(
            "cart [] Cart\n\n{NOTES}\nUse tabs.\n\n\n- no new packages"
        )],
    );
    assert_eq!(parsed(text).unwrap().warnings[0].line, Some(9));
}

#[test]
fn a_fault_is_refused_with_its_line() {
    let many = String::from_iter((0..=MOST_TASKS).map(|number| format!("- Task {number}\n")));
    for (text, line, cause) in [
        ("", 1, "no task"),
        ("Just words.\n", 1, "no task"),
        ("\n- [x] Cart\n", 2, "ticked"),
        ("## Cart\n## Till\n## cart!\n", 3, "line 1 is named cart"),
        (
            "## Cart\n## Till\n<!-- after: crat -->\n",
            3,
            "nearest name here is cart",
        ),
        ("## Cart\n<!-- after: cart -->\n", 2, "circular"),
        (
            "## A\n<!-- after: b -->\n## B\n<!-- after: c -->\n## C\n<!-- after: b -->\n",
            4,
            "circular",
        ),
        ("<!-- verify: make -->\n## Cart\n", 1, "in no task"),
        ("## Cart\n<!-- verify: -->\n", 2, "one line"),
        ("## Cart\n<!-- verify: make\n## Till\n", 2, "never closed"),
        ("## 🛒\n", 1, "no letter"),
        ("## Cart\n<!-- verfy: make -->\n", 2, "`verify:`"),
        ("## Cart\n<!-- verify make a:b -->\n", 2, "`verify:`"),
        (&many, 1001, "1,000"),
    ] {
        let problem = parsed(text).unwrap_err();
        assert!(
            problem.line == Some(line) && problem.message.contains(cause),
            "{text:?}: {problem}"
        );
    }
}

#[test]
fn what_may_be_meant_otherwise_draws_a_warning() {
    check("## A\n##3. B\n", &["a [] A", "3-b [] 3. B"]);
    for (text, line) in [
        ("## Cart\n## Notes\nUse pnpm.\n", 2),
        ("## Shop\n- [ ] Cart\n- [ ] Till\n", 1),
        ("### Cart\n- four wheels\n", 1),
        ("## Cart\nverify: make\n", 2),
    ] {
        let lines = parsed(text)
            .unwrap()
            .warnings
            .into_iter()
            .map(|warning| warning.line);
        assert!(lines.eq([Some(line)]), "{text:?}");
    }
}
