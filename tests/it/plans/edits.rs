//! What a session may do to its plan, and what it may not.

use super::night::Night;

const PLAN: &str = "# Shop\n\n## Cart\n\n- [ ] Make the draft\n- [ ] Handle refunds\n- [ ] Commit\n\n\
    ## Till\n\n- [ ] Print a receipt\n- [ ] Commit\n";
const SECOND: &str = "tick .";

/// The first turn rewrites the plan, and the second ticks what is left.
fn rewritten(text: &str) -> Night {
    let night = Night::new("PLAN.md", PLAN, &["cp ../new.md $PLAN", SECOND]);
    night.sandbox.write("../new.md", text.replace(';', "\n"));
    night
}

#[test]
fn the_run_follows_ticks_new_words_a_new_order_and_marked_headings() {
    let till = "## Till;- [ ] Print a receipt;- [ ] Commit";
    let cases = [
        format!("## Cart ✅;- [x] Make the draft;- [x] Handle refunds;- [x] Commit;{till}"),
        format!(
            "{till};## ~~The basket~~ (done);- [x] Commit;- [x] Handle refunds;- [x] Make the draft"
        ),
        format!(
            "## Cart;- [x] Write the draft file;- [x] Refunds are handled, see refund.py;- [x] Commit (a1b2c3);{till}"
        ),
        format!("## Cart;{till};## Done;- ✅ Make the draft;- [X] Handle refunds;- [x] Commit"),
        format!("## Cart;- [x] Make the draft;- [x] Commit;{till};- [ ] Handle refunds"),
    ];
    for text in cases {
        let night = rewritten(&text);
        night.run(&[]).success();
        assert_eq!(night.findings(), [""; 0], "{text}");
        let heard = night.heard();
        let [_, second] = &heard[..] else {
            panic!("{heard:#?}")
        };
        assert_eq!(
            second.contains("refunds"),
            text.ends_with("refunds"),
            "{second}"
        );
    }
}

#[test]
fn a_todo_that_the_session_adds_must_be_done_too() {
    let night = rewritten(&format!(
        "{};- [ ] Mend the wheel",
        PLAN.replace("[ ]", "[x]")
            .replace("## Till", "- [ ] Oil it\n## Till")
    ));
    night.run(&[]).success();
    assert!(night.heard()[1].contains("Oil it"));
}

#[test]
fn an_open_todo_that_vanishes_is_a_finding_that_stands() {
    let (cart, till) = (
        "## Cart;- [x] Make the draft;- [x] Commit",
        "## Till;- [ ] Print a receipt;- [ ] Commit",
    );
    let cases = [
        (format!("{cart};{till}"), "refunds"),
        (format!("{cart};- [x] Handle errors;{till}"), "refunds"),
        (
            format!("{cart};<!-- - [ ] Handle refunds -->;{till}"),
            "refunds",
        ),
        (format!("{cart};- [ ] ~~Handle refunds~~;{till}"), "refunds"),
        (format!("{cart};- [ ]* Handle refunds;{till}"), "refunds"),
        (
            format!("{cart};{till};## Future work;- [x] Handle refunds"),
            "refunds",
        ),
        (format!("{cart};- [x] Handle refunds"), "receipt"),
        (
            format!("## Cart;- [x] Make the draft;- [x] Handle refunds;{till}"),
            "Commit",
        ),
        ("All done!".into(), "refunds"),
    ];
    for (text, gone) in cases {
        let night = Night::new("PLAN.md", PLAN, &["cp ../new.md $PLAN"]);
        night.sandbox.write("../new.md", text.replace(';', "\n"));
        night
            .run(&[])
            .exits(3)
            .says("open todos were removed")
            .says(gone);
        assert_eq!(night.findings(), ["stands todoRemoved"], "{text}");
    }
}

#[test]
fn a_todo_that_is_put_back_is_no_finding_and_an_excuse_is_noted() {
    let turns = [
        "cp $PLAN ../kept.md; rm $PLAN",
        "sed 's/refunds/refunds (skipped)/' ../kept.md >$PLAN; tick .",
    ];
    let night = Night::new("PLAN.md", PLAN, &turns);
    night
        .run(&[])
        .success()
        .says("became \"Handle refunds (skipped)\"");
    assert_eq!(night.findings(), ["note todoReworded"]);
}

#[test]
fn a_plan_that_is_moved_is_followed_and_an_old_copy_is_not_taken_for_it() {
    for place in [
        "plans/completed/shop.md",
        "plans/shop.done.md",
        "archive/shop/tasks.md",
    ] {
        let first = format!(
            "tick draft; tick refunds; sed '1,/Commit/s/\\[ \\]/[x]/' $PLAN >new; rm $PLAN; mkdir -p $(dirname {place}); mv new {place}"
        );
        let night = Night::new(
            "plans/shop.md",
            PLAN,
            &[&first, &format!("PLAN={place}; {SECOND}")],
        );
        night
            .sandbox
            .write("old/shop.md", PLAN.replace("[ ]", "[x]"));
        night
            .sandbox
            .sh("touch -t 202001010000 old/shop.md; git add .; git commit -qm Plans");
        night.run(&[]).success();
        let heard = night.heard();
        assert!(
            heard.len() == 2 && heard[1].contains(&format!("Tick each todo's box in {place}")),
            "{heard:#?}"
        );
    }
}

#[test]
fn a_plan_that_is_not_committed_may_be_ticked_and_renamed_with_no_alarm() {
    let turns = [
        "touch cart; tick .; mv PLAN.md PLAN.done.md",
        "git add .; git commit -qm Cart",
    ];
    let night = Night::new("PLAN.md", "- [ ] Add the cart\n", &turns);
    let outcome = night.run(&["--commit"]).success();
    let said = format!("{}{}{:?}", outcome.stdout, outcome.stderr, night.heard());
    for alarm in ["not yours", "left uncommitted", "discarded"] {
        assert!(!said.contains(alarm), "{said}");
    }
}
