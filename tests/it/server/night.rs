//! What travels, and what comes home.

use serde_json::json;

use super::server;
use crate::support::{Server, reply, shell};

#[test]
#[ignore = "needs sshd, root and WATCHDOG_TEST_SSH_USER"]
fn a_night_is_sent_and_merged_onto_newer_commits() {
    let server = server("env >~/variables");
    let mut laptop = server.laptop();
    laptop.set_env("LAPTOP_TOKEN", "made-up");
    laptop.global_config(json!({"queue": {"budget": 7}}));
    laptop.project_config(
        "shop",
        json!({"verify": "grep -q sent .env && test ! -e .other"}),
    );
    laptop.sh(
        "echo .env >.worktreeinclude; git add .worktreeinclude; git commit -qm Include
         printf '.env\n.other\n.claude-automation\n' >>.git/info/exclude
         echo A=sent >.env; touch .other unseen",
    );
    let file = laptop.write(
        laptop.home.join("to night.md"),
        "## Cart\n\nAdd it.\n<!-- verify: test -f cart -a -f .env -->\n\n## Till\n\nAdd it.\n",
    );
    let added = laptop.run(&["queue", "add", "--on=box", "--file", file.to_str().unwrap()]);
    added
        .success()
        .says("Sending .env to box")
        .says("unseen")
        .says("$7.00");
    let merge = "To merge: claude-watchdog --on box queue merge";
    laptop.on_box("queue wait").success().says(merge);
    assert!(server.read("../variables").contains("TZ=Asia/Tokyo"));
    assert!(!server.read("../variables").contains("LAPTOP_TOKEN"));
    let page = laptop.on_box("report --queue --format html").success();
    page.says("</html>")
        .says("claude-watchdog --on box queue drop till");

    let without_on = laptop.run(&["queue", "merge"]).success();
    without_on
        .says("sent tasks to box")
        .says("claude-watchdog --on box queue merge");

    laptop.sh("echo mine >till; git add till; git commit -qm Mine; touch cart");
    laptop
        .on_box("queue merge")
        .exits(3)
        .says("till has a conflict")
        .says("`claude-watchdog --on box queue retry till`");
    laptop
        .on_box("queue merge cart")
        .exits(3)
        .says("cart cannot be merged");
    assert_eq!(laptop.tasks_on_box()[0]["merged"], false);
    laptop.sh("rm cart");
    laptop
        .on_box("queue merge cart")
        .success()
        .says("box still has 1 task");
    assert_eq!(
        laptop.git(&["log", "-2", "--format=%s by %an"]),
        "cart by Test\nMine by Test"
    );
    assert_eq!(laptop.tasks_on_box()[0]["merged"], true);
    laptop.on_box("queue drop till").success();
    laptop
        .on_box("queue merge")
        .success()
        .says("Nothing has landed");
    assert!(laptop.supervisor_pid().is_none());
}

#[test]
#[ignore = "needs sshd, root and WATCHDOG_TEST_SSH_USER"]
fn a_merge_whose_check_fails_on_the_present_branch_changes_nothing() {
    let server = server(":");
    let laptop = server.laptop();
    let add = [
        "queue",
        "add",
        "Work",
        "--name",
        "cart",
        "--verify",
        "test -f cart -a ! -f rival",
    ];
    laptop
        .finish(laptop.command(&add).env("WATCHDOG_ON", "box"))
        .success();
    laptop.on_box("queue wait").success();
    laptop.sh("touch rival; git add rival; git commit -qm Rival");
    laptop
        .on_box("queue merge")
        .exits(3)
        .says("cart cannot be merged");
    assert_eq!(laptop.git(&["log", "-1", "--format=%s"]), "Rival");

    // The branch that it was added on is gone, and the checkout has moved.
    laptop.sh(
        "git reset -q --hard HEAD~; git branch -m trunk; mv ~/project ~/moved; mkdir ~/project",
    );
    let mut merge = laptop.command(&["queue", "--on", "box", "merge"]);
    let merged = laptop.finish(merge.current_dir(laptop.home.join("moved")));
    merged.success().says("Merged cart into trunk");
}

#[test]
#[ignore = "needs sshd, root, git-lfs and WATCHDOG_TEST_SSH_USER"]
fn submodules_large_files_tags_and_a_plan_travel() {
    let server = server("cat old.bin lib/README.md >new.bin; git describe --tags >>new.bin");
    let laptop = server.laptop();
    laptop.repository("lib");
    laptop.sh(
        "git lfs install >/dev/null; git lfs track '*.bin'; echo large >old.bin
         git -c protocol.file.allow=always submodule -q add ../lib lib
         git add -A; git commit -qm Parts; git tag v1
         printf '# Plan\n\n## Phase 1: Cart\n\nAdd a cart.\n' >PLAN.md",
    );
    let add = [
        "queue",
        "add",
        "--plan",
        "PLAN.md",
        "--name",
        "cart",
        "--verify",
        "grep -q large new.bin",
    ];
    laptop.run(&[&add[..], &["--on", "box"]].concat()).success();
    laptop.on_box("queue wait").success();
    laptop.on_box("queue merge").success();
    assert_eq!(laptop.read("new.bin"), "large\nA test project.\nv1\n");
    assert!(
        laptop
            .git(&["show", "HEAD:new.bin"])
            .contains("oid sha256:")
    );
    assert_eq!(laptop.git(&["status", "--porcelain"]), "?? PLAN.md");
}

#[test]
#[ignore = "needs sshd, root and WATCHDOG_TEST_SSH_USER"]
fn words_arrive_as_typed_and_times_are_the_laptops() {
    let server = Server::start(json!([
        reply(&format!("{}BLOCKED: which cart?", "A line.\n".repeat(20))),
        shell("touch cart; git add -A; git commit -qm Work"),
        reply("Finished.")
    ]));
    let laptop = server.laptop();
    let task = "- It's \"$HOME\" `id` $(touch ~/ran) !! \\n * ~ {a,b} %PATH%\nGrüße; --on x";
    laptop
        .on_box("queue set --until 2099-01-01T06:00")
        .success();
    let list = laptop.on_box("queue list --json").success().json();
    assert_eq!(list["until"], "2099-01-01T06:00:00Z");
    laptop.run(&["--on", "box", "queue", "add", task]).success();
    laptop.on_box("queue wait").exits(3);
    laptop
        .on_box("status")
        .says("claude-watchdog --on box send project-1");
    let hints = [
        "status",
        "why project-1",
        "report project-1",
        "pause project-1",
        "send project-1",
    ];
    for words in hints {
        let outcome = laptop.on_box(words);
        let said = outcome.stdout + &outcome.stderr;
        let mut commands = said.split("claude-watchdog ").skip(1).peekable();
        assert!(commands.peek().is_some(), "{said}");
        assert!(commands.all(|rest| rest.starts_with("--on box ")), "{said}");
    }
    laptop
        .on_box("checkpoints project-1")
        .success()
        .says("start");
    laptop.on_box("restore project-1 start --dry-run").success();
    laptop.on_box("send project-1 Any").success();
    laptop.on_box("queue wait").success();
    assert!(
        server.agent_heard()[0].contains(task),
        "{:?}",
        server.agent_heard()
    );
    assert!(!server.home.join("ran").exists());
    laptop.on_box("why").success().says("project-1");
    laptop
        .on_box("why nobody")
        .exits(2)
        .says("no project is named nobody");
}

#[test]
#[ignore = "needs sshd, root, tmux and WATCHDOG_TEST_SSH_USER"]
fn a_terminal_shows_the_dashboard_and_answers_questions() {
    let server = server(":");
    let laptop = server.laptop();
    laptop.on_box("queue pause").success();
    laptop.write(
        "tonight.md",
        "## Cart\n\nAdd it.\n<!-- verify: no-such-program -->\n",
    );
    let pane = laptop.open_shell("laptop");
    pane.say("export WATCHDOG_ON=box; claude-watchdog queue add --file tonight.md; echo added $?");
    pane.wait_for("Add them all the same?");
    pane.press(&["y", "Enter"]);
    pane.wait_for("added 3");
    pane.say("clear; claude-watchdog status --watch; echo left $?");
    pane.wait_for("quit");
    pane.wait_for("cart");
    pane.press(&["q"]);
    pane.wait_for("left 0");
}
