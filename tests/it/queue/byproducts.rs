//! What the set-up, the check or the agent's sandbox wrote in a worktree is no work.

use serde_json::json;

use super::{BRANCH, gate, work};
use crate::support::{Sandbox, reply, shell};

fn with_set_up(command: &str) -> Sandbox {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("printf 'name\\n\\n\\n\\n\\nclock\\n' >lock; printf 'node_modules/\\n.claude-automation\\n' >.gitignore; git add .; git commit -qm Lock");
    sandbox.project_config("shop", json!({"worktree": {"setup": command}}));
    sandbox
}

#[test]
fn a_careless_commit_lands_without_them() {
    let sandbox = with_set_up("ln -s \"$WATCHDOG_CHECKOUT\" node_modules; echo set-up >>lock");
    sandbox.add(
        "a",
        work("touch a; echo mine >coverage"),
        &[
            "--verify",
            "echo $$ >coverage; test -f a && echo $$ >passed",
        ],
    );
    sandbox.queue("wait").success();
    assert_eq!(
        sandbox.git(&["diff", "--name-only", "main", BRANCH]).trim(),
        "a"
    );
    assert_eq!(sandbox.task_worktrees(), 0);
}

#[test]
fn a_report_does_not_land_although_the_session_ran_the_check_and_committed_it() {
    let sandbox = with_set_up("true");
    let check = "test -f a && echo $$ >junit.xml";
    let turn = work(&format!("touch a; {check}"));
    sandbox.add("a", [turn.clone(), turn].concat(), &["--verify", check]);
    sandbox.queue("wait").success();
    assert_eq!(sandbox.git(&["diff", "--name-only", "main", BRANCH]), "a");
    assert_eq!(sandbox.prompts_of("a").len(), 2);
}

#[test]
fn a_new_file_that_the_check_formats_is_work() {
    let sandbox = with_set_up("true");
    let check = "test -f a.json && echo {} >a.json";
    let steps = [work("echo '{ }' >a.json"), work("true")].concat();
    sandbox.add("a", steps, &["--verify", check]);
    sandbox.queue("wait").success();
    assert_eq!(sandbox.git(&["show", &format!("{BRANCH}:a.json")]), "{}");
}

#[test]
fn they_block_no_merge_and_an_edit_on_purpose_lands() {
    let sandbox = with_set_up("sed \"1s/.*/$WATCHDOG_SLOT/\" lock >new; mv new lock");
    sandbox.queue("set --parallel 2").success();
    for (name, edit) in [("a", "echo money >>lock"), ("b", "true")] {
        let check = format!("test -f {name}");
        sandbox.add(
            name,
            work(&format!("{}; touch {name}; {edit}", gate(name))),
            &["--verify", &check],
        );
        sandbox.wait_at_gate(name);
    }
    for name in ["a", "b"] {
        sandbox.open_gate(name);
        sandbox.wait_for_task(name, "Landed");
    }
    assert_eq!(
        sandbox
            .git(&["show", &format!("{BRANCH}:lock")])
            .split_whitespace()
            .collect::<String>(),
        "1clockmoney"
    );
}

#[test]
fn what_the_check_makes_of_the_work_is_work() {
    let sandbox = with_set_up("true");
    let steps = [
        &work("touch a")[..],
        &[reply("All there."), shell("git commit -qam Lock")],
    ]
    .concat();
    sandbox.add("a", steps, &["--verify", "test -f a && echo a >lock"]);
    sandbox.queue("wait").success();
    assert_eq!(
        sandbox.git(&["show", &format!("{BRANCH}:lock")]).trim(),
        "a"
    );
}

#[test]
fn a_sandboxs_placeholders_are_neither_work_nor_in_the_way() {
    let sandbox = Sandbox::for_queue();
    let steps = [
        shell(
            "touch a; git add a; git commit -qm A; mkdir -p .claude; umask 222; touch .bashrc .claude/agents",
        ),
        reply("Done."),
    ];
    sandbox.add("a", steps, &["--verify", "test -f a"]);
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md a");
    assert!(!sandbox.heard_by("a").contains(".bashrc"));
}

#[test]
fn the_set_up_runs_again_when_a_merge_brings_new_dependencies() {
    let sandbox =
        with_set_up("mkdir -p node_modules; cat package.json >node_modules/installed || true");
    sandbox.queue("set --parallel 2").success();
    let is_installed = "test ! -f package.json || cmp package.json node_modules/installed";
    for (name, edit) in [
        ("a", "echo {} | tee package.json >node_modules/installed"),
        ("b", "touch b"),
    ] {
        sandbox.add(
            name,
            work(&format!("{}; {edit}", gate(name))),
            &["--verify", is_installed],
        );
        sandbox.wait_at_gate(name);
    }
    for name in ["a", "b"] {
        sandbox.open_gate(name);
        sandbox.wait_for_task(name, "Landed");
    }
    assert!(!sandbox.heard_by("b").contains("Other work has landed"));
}
