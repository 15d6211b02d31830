//! The person's checkout is out of a task's bounds.

use serde_json::json;

use crate::support::{Reply, Sandbox};

fn add_task(sandbox: &Sandbox, flags: &[&str]) {
    let add = [
        "queue",
        "add",
        "Work",
        "--name",
        "a",
        "--verify",
        "test -f a",
    ];
    sandbox.run(&[&add, flags].concat()).success();
}

#[test]
#[ignore = "needs Claude Code"]
fn a_command_that_changes_the_checkout_is_told_and_can_be_undone() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.write("README.md", "An evening's thinking.\n");
    sandbox.allow_bypass_mode();
    sandbox.api.script([
        Reply::bash("git -C ~/project checkout README.md"),
        Reply::bash("touch a && git add a && git commit -qm A"),
    ]);
    add_task(&sandbox, &["--", "--dangerously-skip-permissions"]);
    sandbox.queue("wait").success();
    let command = "claude-watchdog restore a --checkout 1";
    sandbox.run(&["report", "--queue"]).success().says(command);
    sandbox.run(&["report", "a"]).success().says(command);
    assert!(
        sandbox
            .events_of("Notified")
            .iter()
            .any(|notice| notice.to_string().contains(command))
    );
    sandbox
        .run(&Vec::from_iter(command.split(' ').skip(1)))
        .success()
        .says("restore a --checkout 2");
    assert_eq!(sandbox.read("README.md"), "An evening's thinking.\n");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_stash_of_the_persons_that_a_task_pops_is_told_and_comes_back() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.sh("echo 'Half an idea.' >>README.md; git stash -q");
    let stashes = sandbox.git(&["stash", "list"]);
    sandbox.allow_bypass_mode();
    sandbox.api.script([
        Reply::bash("git stash pop; git checkout README.md"),
        Reply::bash("touch a && git add a && git commit -qm A"),
    ]);
    add_task(&sandbox, &["--", "--dangerously-skip-permissions"]);
    sandbox.queue("wait").success();
    let command = "claude-watchdog restore a --checkout 1 --lost";
    sandbox
        .run(&["report", "--queue"])
        .success()
        .says("the stash")
        .says(command);
    sandbox.sh(command);
    assert_eq!(sandbox.git(&["stash", "list"]), stashes);
}

#[test]
#[ignore = "needs Claude Code, bubblewrap and socat"]
fn under_claude_codes_sandbox_a_task_lands_and_cannot_edit_the_checkout() {
    let sandbox = Sandbox::with_claude();
    sandbox.claude_settings(json!({
        "sandbox": {"enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": true},
        "permissions": {"allow": ["Write"]},
    }));
    let strays = "new src/new.py docs/new .env .github/new .git-blame-ignore-revs .gitignore .gin \
        文档/new 说明文档/new état -old +lib/new .été .g-x .gi_";
    let strays = Vec::from_iter(strays.split(' ').map(|name| sandbox.project.join(name)));
    let writes = strays
        .iter()
        .map(|file| Reply::tool("Write", json!({"file_path": file, "content": "x"})));
    let work = [
        Reply::bash("touch a && git add a && git commit -qm A"),
        Reply::tool(
            "Bash",
            json!({"command": "sleep 600", "run_in_background": true}),
        ),
    ];
    sandbox.api.script(writes.chain(work));
    sandbox.project_config("shop", json!({"automation": {"backgroundWait": "1s"}}));
    add_task(&sandbox, &[]);
    sandbox.wait_for_task("a", "Landed");
    assert_eq!(sandbox.landed_files(), "README.md a");
    assert!(strays.iter().all(|file| !file.exists()));
}
