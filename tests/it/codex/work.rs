//! Work that goes well, and what a person is asked on the way.

use serde_json::json;

use super::{CONFIG, TASK, finish, run, wait_for_hold, with_codex};
use crate::support::Step;

#[test]
#[ignore = "needs Codex"]
fn work_is_checked_reviewed_and_priced_with_no_claude_code() {
    let plan = |status| {
        Step::call(
            "update_plan",
            json!({"plan": [{"step": "Polish it", "status": status}]}),
        )
    };
    let steps = [
        Step::shell("echo Nearly >draft"),
        Step::shell("git clean -qf draft"),
        Step::say("All done."),
        finish(),
        plan("pending"),
        Step::say("Made."),
        plan("completed"),
        Step::say("Polished."),
        Step::say(r#"{"findings": []}"#),
    ];
    let (sandbox, model) = with_codex(json!({"verify": "sh check.sh"}), steps);
    sandbox.global_config(json!({"api": {"enabled": true, "mode": "always"}}));
    sandbox.write(
        "check.sh",
        "test -f done || { echo 'see `$deploy`'; exit 1; }\n",
    );
    sandbox.write(
        ".agents/skills/deploy/SKILL.md",
        "---\nname: deploy\ndescription: Deploys\n---\nCANARY\n",
    );
    sandbox.sh("git add -A; git commit -qm Check");
    let config = sandbox.read(CONFIG);

    run(&sandbox, &["--review"]).wait().success();
    assert!(model.saw("see `$\u{2060}deploy`") && !model.saw("CANARY"));
    assert!(
        model.prompts()[6].input.matches("Polish it").count() > 1,
        "the todo was not asked for"
    );
    assert_eq!(sandbox.read(CONFIG), config);
    assert_eq!(model.threads(), 2, "the reviewer has a thread of its own");
    let status = sandbox.status_of("job");
    assert_eq!(status["proof"]["verdict"], "verified");
    assert_eq!(status["session"]["agent"], "codex");
    assert_eq!(status["session"]["id"], model.prompts()[0].thread);
    let cents = status["cost"]["session"].as_f64().unwrap() * 100.0;
    assert_eq!(cents.round() as usize, model.prompts().len());
    let holds_draft = |point: u32| {
        sandbox
            .run(&["diff", "job", "--to", &point.to_string()])
            .stdout
            .contains("+Nearly")
    };
    assert!(
        (1..5).any(holds_draft),
        "no checkpoint came before the command"
    );
}

#[test]
#[ignore = "needs Codex"]
fn approvals_and_questions_are_the_persons_even_across_a_crash() {
    let question = json!({"questions": [{"title": "Which port?", "options": ["80", "8080"]}]});
    let steps = [
        Step::escalated("touch ~/denied"),
        Step::call(
            "apply_patch",
            json!("*** Begin Patch\n*** Add File: ../patched\n+Puffins\n*** End Patch"),
        ),
        Step::Tool("request_user_input_async", question),
        Step::say("I wait."),
        Step::escalated("touch ~/approved"),
        Step::escalated("touch ~/approved"),
        finish(),
    ];
    let (sandbox, model) = with_codex(json!({}), steps);
    let supervisor = sandbox.start_supervisor();
    run(&sandbox, &[]).wait().exits(3).says("touch ~/denied");
    sandbox
        .run(&["deny", "job", "--reason", "Leave that alone"])
        .success();
    wait_for_hold(&sandbox, "Puffins");
    sandbox.run(&["approve", "job"]).success();
    wait_for_hold(&sandbox, "Which port?");
    sandbox.run(&["send", "job", "Take 4711"]).success();
    wait_for_hold(&sandbox, "touch ~/approved");
    supervisor.kill();
    sandbox.start_supervisor();
    assert!(!sandbox.home.join("approved").exists());
    sandbox.run(&["approve", "job"]).success();
    sandbox.wait_for_status("job", "Complete");
    assert_eq!(sandbox.read("../patched"), "Puffins\n");
    assert!(model.saw("Leave that alone") && model.saw("Take 4711"));
    assert!(sandbox.home.join("approved").exists() && !sandbox.home.join("denied").exists());
}

#[test]
#[ignore = "needs Codex"]
fn a_budget_ends_a_turn_that_would_not() {
    let steps = (0..200).map(|number| Step::shell(&format!("echo {number}; sleep 0.1")));
    let (sandbox, model) = with_codex(json!({}), steps);
    run(&sandbox, &["--budget", "0.03"]).wait().exits(3);
    sandbox.wait_for_event("TurnEnded");
    assert!(
        (3..12).contains(&model.prompts().len()),
        "{}",
        model.prompts().len()
    );
}

#[test]
#[ignore = "needs Codex"]
fn a_second_codex_and_web_searches_count_once_and_the_persons_own_codex_does_not() {
    let search = || Step::call("web__run", json!({"search_query": [{"q": "puffins"}]}));
    let steps = [
        Step::shell("codex exec Look </dev/null"),
        search(),
        Step::say("Looked."),
        Step::call("web__run", json!({"open": [{"ref_id": "turn0search0"}]})),
        search(),
        Step::say("BLOCKED: which puffin?"),
        Step::say("For the person."),
        finish(),
        Step::say("Made."),
        Step::say("All there."),
        search(),
        Step::Hang,
        Step::say(r#"{"findings": []}"#),
    ];
    let (sandbox, model) = with_codex(json!({}), steps);
    let supervisor = sandbox.start_supervisor();
    let flags = ["--review", "--", "--sandbox", "danger-full-access"];
    run(&sandbox, &flags).wait().exits(3);
    supervisor.kill();
    sandbox.sh("codex exec Mine </dev/null");
    let supervisor = sandbox.start_supervisor();
    sandbox.run(&["send", "job", "The small one"]).success();
    // The review is cut short too.
    model.wait_for_prompt(11);
    crate::support::wait_until("its cost so far is on record", || {
        let record = sandbox.sh(r#"cat "$WATCHDOG_HOME"/projects/job/nested/*"#);
        record.parse().is_ok_and(|usd: f64| usd > 0.015)
    });
    supervisor.kill();
    sandbox.start_supervisor();
    let status = sandbox.wait_for_status("job", "Complete");
    let cents = status["cost"]["session"].as_f64().unwrap() * 100.0;
    assert_eq!(model.prompts().len(), 13);
    assert_eq!(cents.round(), 11.0 + 3.0);
}

#[test]
#[ignore = "needs Codex and tmux"]
fn attach_opens_the_thread_in_codexs_own_terminal() {
    let (sandbox, model) = with_codex(json!({}), [Step::say("BLOCKED: which puffin?"), finish()]);
    let trust = format!(
        "\n[projects.{:?}]\ntrust_level = \"trusted\"\n",
        sandbox.project
    );
    sandbox.write(CONFIG, sandbox.read(CONFIG) + &trust);
    run(&sandbox, &[]).wait().exits(3);
    let pane = sandbox.open_shell("person");
    pane.say("clear; claude-watchdog attach job");
    pane.wait_for("which puffin?");
    assert_eq!(sandbox.status_of("job")["session"]["kind"], "terminal");
    pane.type_text("The small one");
    pane.wait_for("The small one");
    crate::support::wait_until("the prompt is sent", || {
        pane.press(&["Enter"]);
        model.saw("The small one")
    });
    sandbox.wait_for_event("PersonPrompted");
    assert!(model.prompts()[1].input.contains(TASK));
}

#[test]
#[ignore = "needs Codex"]
fn doctor_tries_a_send_and_a_restart() {
    let (sandbox, _model) = with_codex(json!({}), []);
    let outcome = sandbox
        .run(&["doctor", "--live"])
        .says("ok    Codex")
        .says("ok    live restart");
    assert!(
        !outcome.stdout.contains("`claude` is not on PATH"),
        "{outcome}"
    );
}
