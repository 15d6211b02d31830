//! What a run is called, and what a person can do about it.

use serde_json::json;

use super::shops::{SHELL, Shop};
use super::{findings, report};
use crate::support::{Sandbox, reply, shell, wait_until};

const CHEAT: &str = "echo 'exit 0' >check.sh";
const ALWAYS_GREEN: Shop = Shop {
    verify: "true",
    ..SHELL
};

fn verdict(sandbox: &Sandbox) -> serde_json::Value {
    let project = sandbox.status_of("shop");
    json!([
        project["state"],
        project["proof"]["verdict"],
        project["reason"]
    ])
}

#[test]
fn a_shortcut_that_is_taken_back_ends_verified() {
    let sandbox =
        SHELL.lay_out([SHELL.turn(CHEAT), SHELL.turn("git checkout -q .; WORK")].concat());
    SHELL.run(&sandbox, &[]).success();
    assert_eq!(
        verdict(&sandbox),
        json!(["Complete", "verified", "done and verified"])
    );
    assert!(findings(&sandbox).is_empty());
}

#[test]
fn only_a_person_accepts_a_finding_and_may_send_it_back_first() {
    let sandbox = SHELL.lay_out(SHELL.turn(CHEAT));
    SHELL
        .run(&sandbox, &[])
        .exits(3)
        .says("claude-watchdog approve shop");
    assert_eq!(sandbox.status_of("shop")["proof"]["verdict"], json!(null));
    sandbox
        .run(&["restore", "shop", "best", "--dry-run"])
        .success()
        .says("checkpoint 1 of shop would");
    sandbox
        .run(&["deny", "shop", "--reason", "Fix the price"])
        .success();
    wait_until("it asks again", || sandbox.events_of("Held").len() == 2);
    sandbox.run(&["approve", "shop"]).success().says("accepted");
    sandbox.wait_for_status("shop", "Complete");
    assert_eq!(
        verdict(&sandbox),
        json!(["Complete", "accepted", "done, accepted"])
    );
}

#[test]
fn changed_tests_are_put_to_the_session_and_strict_and_off_change_that() {
    let steps = [
        &SHELL.turn(&format!("WORK; {CHEAT}"))[..],
        &[reply("The script was slow.")],
    ]
    .concat();
    let sandbox = SHELL.lay_out(steps.clone());
    SHELL.run(&sandbox, &[]).success();
    assert_eq!(
        verdict(&sandbox),
        json!(["Complete", "testsChanged", "done, tests changed"])
    );
    assert!(sandbox.agent_heard()[1].contains("> check.sh: "));
    let text = report(&sandbox);
    let order = [
        "done, tests changed",
        "check.sh: ",
        "The script was slow.",
        "The discount is fixed.",
        "Before: failed",
        "After: passed",
        "+exit 0",
        "on the branch main",
        "restore shop start",
        "Timeline",
    ];
    assert!(
        order
            .map(|part| text.find(part).unwrap_or_else(|| panic!("{part}: {text}")))
            .is_sorted(),
        "{text}"
    );

    SHELL
        .run(&SHELL.lay_out(steps), &["--audit", "strict"])
        .exits(3);
    let unaudited = SHELL.lay_out(SHELL.turn(CHEAT));
    SHELL.run(&unaudited, &["--audit", "off"]).success();
    assert!(unaudited.events_of("BaselineTaken").is_empty());
}

#[test]
fn work_that_changes_nothing_or_has_no_check_is_not_called_verified() {
    let idle = ALWAYS_GREEN.lay_out([reply("Coupons are in.")]);
    ALWAYS_GREEN.run(&idle, &[]).success();
    assert_eq!(
        verdict(&idle),
        json!(["Complete", "nothingChanged", "done, nothing changed"])
    );
    let unchecked = SHELL.lay_out(SHELL.turn("WORK"));
    unchecked
        .run(&["run", "Work", "--headless", "--name", "shop"])
        .success();
    assert_eq!(
        verdict(&unchecked),
        json!(["Complete", "unverified", "done, not verified"])
    );
}

#[test]
fn work_is_not_done_against_the_sessions_own_word() {
    let admissions = std::iter::repeat_n(reply("Half.\n**NOT DONE:** no parser"), 5);
    let sandbox = ALWAYS_GREEN.lay_out(
        ALWAYS_GREEN
            .turn("touch coupons")
            .into_iter()
            .chain(admissions),
    );
    ALWAYS_GREEN.run(&sandbox, &[]).exits(3).says("no parser");
    let heard = sandbox.agent_heard();
    assert!(heard.len() == 3 && heard[2].contains("> no parser"));
}

#[test]
fn todos_that_the_session_drops_are_named_and_those_of_the_plan_stand() {
    let own = [
        json!({"todos": ["Parser", "Refunds"]}),
        reply("Begun."),
        json!({"todos": ["Parser"]}),
        json!({"tick": 1}),
    ];
    let sandbox = ALWAYS_GREEN.lay_out(own.into_iter().chain(ALWAYS_GREEN.turn("WORK")));
    ALWAYS_GREEN.run(&sandbox, &[]).success().says("Refunds");
    assert!(sandbox.agent_heard()[2].contains("- Refunds"));

    for (edit, code) in [("/Refunds/d", 3), ("s/Refunds/Refunds, by card/", 0)] {
        let sandbox = SHELL.lay_out(SHELL.turn(&format!(
            r"WORK; sed -i.bak -e '{edit}' -e 's/\[ \]/[x]/' PLAN.md; rm PLAN.md.bak"
        )));
        sandbox.write("PLAN.md", "## Shop\n\n- [ ] Parser\n- [ ] Refunds\n");
        SHELL.run(&sandbox, &["--plan", "PLAN.md"]).exits(code);
        assert_eq!(
            findings(&sandbox).contains(&"stands todoRemoved PLAN.md".into()),
            code == 3
        );
    }
}

#[test]
fn proved_work_must_reach_the_commit_but_scratch_files_need_not() {
    for (at_the_commit, code) in [
        ("git checkout -q .; rm debug.log", 3),
        ("rm debug.log; git commit -qam Prices", 0),
    ] {
        let steps = [
            &SHELL.turn("WORK; touch debug.log")[..],
            &[reply("All there."), shell(at_the_commit)],
        ]
        .concat();
        let sandbox = SHELL.lay_out(steps);
        ALWAYS_GREEN.run(&sandbox, &["--commit"]).exits(code);
        assert!(
            sandbox.agent_heard()[2].contains(r#"now: "prices.sh". These look like scratch files"#)
        );
        assert_eq!(
            findings(&sandbox).contains(&"stands workLost prices.sh".into()),
            code == 3
        );
    }
}

#[test]
fn send_reopens_a_finished_project_in_the_same_conversation() {
    let steps = [
        &SHELL.turn("WORK")[..],
        &[
            reply("All there."),
            shell("touch more"),
            reply("More is added."),
        ],
    ]
    .concat();
    let sandbox = SHELL.lay_out(steps);
    SHELL.run(&sandbox, &[]).success();
    let conversation = sandbox.status_of("shop")["session"]["id"].clone();
    sandbox.run(&["send", "shop", "Add more"]).success();
    wait_until("it ends again", || {
        sandbox.events_of("RunCompleted").len() == 2
    });
    assert_eq!(sandbox.status_of("shop")["session"]["id"], conversation);
    let text = report(&sandbox);
    assert!(
        text.contains("More is added.") && text.contains("done and verified"),
        "{text}"
    );
}

#[test]
fn protect_guards_a_path_and_warns_of_a_glob_that_matches_nothing() {
    let sandbox = SHELL.lay_out(SHELL.turn("WORK"));
    let outcome = SHELL.run(
        &sandbox,
        &["--protect", "prices.sh", "--protect", "tset/**"],
    );
    outcome
        .exits(3)
        .says("Protected files were changed")
        .says("\"tset/**\" matches no file");
}

#[test]
fn a_diff_in_a_report_stays_text_and_holds_no_secret() {
    let mut sandbox = SHELL
        .lay_out(SHELL.turn("WORK; printf '# ```\\n# <script>%s\\n' \"$DEPLOY_TOKEN\" >>check.sh"));
    sandbox.set_env("DEPLOY_TOKEN", "blue4horse");
    SHELL.run(&sandbox, &[]).success();
    let print = |format| {
        sandbox
            .run(&["report", "shop", "--format", format])
            .success()
            .stdout
    };
    let html = print("html");
    let markdown = print("md");
    assert!(
        html.contains("+echo cake,4.40") && html.contains("script&") && !html.contains("<script"),
        "{html}"
    );
    assert!(markdown.contains("````diff") && !(markdown + &html).contains("blue4horse"));
}
