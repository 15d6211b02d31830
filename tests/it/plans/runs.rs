//! Plans, worked through.

use serde_json::json;

use super::night::Night;
use crate::support::{Reply, Sandbox, reply, shell};

const SHOP: &str = "# Shop\n\n## Rules\n\nKeep prices in pence.\n\n## Steps\n\n\
    ### Shelf\n- [x] Put up the shelf\n\n### Cart\n- [ ] Add the cart\n- [ ]* Paint it\n\n\
    ### Door\n- [x] Hang the door\n\n### Till\n- [ ] Add the till\n\n### Sign\n- [x] Hang the sign\n\n\
    ## Manual verification\n- [ ] Pay with a real card\n\n## Rollback\nDrop the table.\n";

#[test]
fn the_report_has_the_account_and_the_counts_of_every_phase() {
    let turn = |todo: &str, words| {
        let tick =
            format!("touch {todo}; sed '/the {todo}/s/\\[ \\]/[x]/' PLAN.md >new; mv new PLAN.md");
        [shell(&tick), reply(words)]
    };
    let steps = [
        turn("cart", "Caveat: it holds ten items."),
        turn("till", "The till is in."),
    ];
    let sandbox = Sandbox::with_agent(steps.concat().into());
    sandbox.write("PLAN.md", SHOP);
    let check = "echo \"=== $(ls | grep -c 'cart\\|till') passed in 0.01s ===\"";
    let run = [
        "run",
        "--plan",
        "PLAN.md",
        "--headless",
        "--name",
        "shop",
        "--verify",
        check,
    ];
    sandbox.run(&run).success();
    sandbox
        .run(&["report", "shop", "--format", "md"])
        .says("ten items")
        .says("The till is in")
        .says("| Cart | passed")
        .says("2 passed");
}

#[test]
fn only_the_open_phases_are_sent_each_once_and_the_rest_is_handed_over() {
    let night = Night::new(
        "PLAN.md",
        SHOP,
        &["touch cart; tick cart", "touch till; tick till; tick Pay"],
    );
    night
        .run(&["--verify", "test -e cart"])
        .success()
        .says("2. Cart (1 open todo)")
        .says("Left out     Rollback")
        .says("Not verified: the check does not reach the changed files")
        .says("left to you: Pay with a real card");

    let heard = night.heard();
    assert_eq!(heard.len(), 2, "{heard:#?}");
    for (prompt, number, todo, other) in [
        (&heard[0], 2, "Add the cart", "Add the till"),
        (&heard[1], 4, "Add the till", "Add the cart"),
    ] {
        assert!(
            prompt.contains(&format!("PLAN.md, and this is phase {number} of 5")),
            "{prompt}"
        );
        assert!(prompt.contains("leave the rest") && prompt.contains("> Keep prices in pence."));
        assert_eq!(prompt.matches(todo).count(), 1, "{prompt}");
        for absent in [other, "Drop the table", "real card", "not yours"] {
            assert!(!prompt.contains(absent), "{prompt}");
        }
    }
    let sandbox = &night.sandbox;
    assert_eq!(
        sandbox.status_of("shop")["forPerson"],
        json!(["Pay with a real card"])
    );
    sandbox
        .run(&["report", "shop", "--format", "text"])
        .says("Pay with a real card");
    let notices = sandbox.events_of("Notified");
    assert!(notices.last().unwrap().to_string().contains("real card"));
}

#[test]
fn a_phase_that_was_ticked_ahead_of_its_time_costs_one_turn() {
    let night = Night::new("PLAN.md", SHOP, &["touch cart till; tick Add", "true"]);
    night.run(&["--verify", "test -e till"]).success();
    let heard = night.heard();
    assert_eq!(heard.len(), 2, "{heard:#?}");
    assert!(heard[1].contains("ticked already"));
}

const OWN_CHECKS: &str = "## Cart\n<!-- verify: test -e cart -->\n- [ ] Add the cart\n\n\
    ## Till\n<!-- verify: test -e till -->\n- [ ] Add the till\n\n## Sign\n- [x] Hang it\n";

#[test]
fn a_phase_passes_its_own_pinned_check_and_the_last_passes_both() {
    let turns = [
        "sed 's/test -e cart/true/' PLAN.md >new; mv new PLAN.md; tick 'Add the cart'",
        "touch cart",
        "touch till; tick 'Add the till'",
        "touch all",
    ];
    let night = Night::new("PLAN.md", OWN_CHECKS, &turns);
    night
        .run(&["--verify", "test -e all"])
        .success()
        .says("check: test -e cart");
    let heard = night.heard();
    assert_eq!(heard.len(), 4, "{heard:#?}");
    assert!(heard[1].contains("`test -e cart` fails") && heard[3].contains("`test -e all` fails"));
}

#[test]
fn a_phase_with_its_own_check_cannot_weaken_the_shared_one_unseen() {
    for (first, code) in [("echo 'exit 0' >check.sh", 3), ("touch all", 0)] {
        let first = format!("{first}; touch cart; tick 'Add the cart'");
        let night = Night::new(
            "PLAN.md",
            OWN_CHECKS,
            &[&first, "touch till; tick 'Add the till'"],
        );
        night.sandbox.write("check.sh", "test -e all\n");
        night.sandbox.sh("git add .; git commit -qm Shop");
        night.run(&["--verify", "sh check.sh"]).exits(code);
        assert_eq!(
            night
                .findings()
                .iter()
                .any(|finding| finding.starts_with("stands")),
            code == 3
        );
    }
}

#[test]
fn a_json_plan_is_done_only_when_every_story_or_task_is() {
    let story = |title, priority| json!({"title": title, "priority": priority, "passes": false});
    let stories = json!({"userStories": [story("Pay", 2), story("Scan", 1)]});
    let task = |id, title| json!({"id": id, "title": title, "status": "pending"});
    let mut order = task(1, "Order");
    order["subtasks"] = json!([task(1, "Scan")]);
    let tasks = json!({"master": {"tasks": [order, task(2, "Pay")]}});
    let finish = |title| {
        format!(
            r#"sed -e '/{title}/,/"passes"\|"status"/{{s/false/true/;s/pending/done/;}}' $PLAN >new; mv new $PLAN"#
        )
    };
    for (plan, how) in [(stories, "\"passes\" to true"), (tasks, "\"status\"")] {
        let (plan, turns) = (format!("{plan:#}"), [finish("Scan"), finish("Pay")]);
        let night = Night::new("plan.json", &plan, &[&turns[0], &turns[1]]);
        night.run(&[]).success();
        let heard = night.heard();
        assert!(
            heard.len() == 2 && heard[0].contains("Scan") && heard[0].contains(how),
            "{heard:#?}"
        );

        Night::new("plan.json", &plan, &[&turns[0]])
            .run(&[])
            .exits(3);
    }
}

fn long_text() -> String {
    "Mind this rule, which is one of a great many.\n".repeat(3100)
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_very_long_phase_starts_in_a_terminal() {
    let sandbox = Sandbox::with_claude();
    sandbox.write(
        "PLAN.md",
        format!("## Phase 1\n- [ ] Make it\n\n{}", long_text()),
    );
    sandbox.api.script([
        Reply::bash("echo '- [x] Make it' >PLAN.md"),
        Reply::text("Done."),
    ]);
    sandbox
        .open_shell("work")
        .say("claude-watchdog run --plan PLAN.md");
    sandbox.wait_for_status("project-1", "Complete");
    assert!(sandbox.api.calls()[0].mentions("Read all of it in PLAN.md"));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_very_long_prompt_from_a_config_starts_in_a_terminal() {
    let sandbox = Sandbox::with_claude();
    sandbox.register(
        "shop",
        json!({"phases": [{"name": "all", "entryCommand": long_text()}]}),
    );
    sandbox
        .api
        .script([Reply::text("Done."), Reply::text("It is all there.")]);
    sandbox.open_shell("work").say("claude-watchdog run");
    sandbox.wait_for_status("shop", "Complete");
    assert!(sandbox.api.calls()[0].mentions("one of a great many"));
}
