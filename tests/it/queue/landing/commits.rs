//! The one commit that a task lands as.

use serde_json::json;

use super::race;
use crate::queue::{BRANCH, work};
use crate::support::{Sandbox, reply, shell};

#[test]
fn a_task_lands_as_one_commit_with_its_sessions_words() {
    let sandbox = Sandbox::for_queue();
    let commits = "touch a; git add .; git commit -qm 'feat: a cart' -m 'It has wheels.'
        touch b; git add .; git commit -qm 'fix: its axle'";
    sandbox.add("cart", [shell(commits), reply("Finished.")], &[]);
    sandbox.queue("wait").success();

    assert_eq!(sandbox.owners(), "cart");
    let message = sandbox.git(&["log", "-1", "--format=%B", BRANCH]);
    let words = "feat: a cart\n\nIt has wheels.\n\nfix: its axle\n\nWatchdog-Task: cart\n";
    assert!(message.starts_with(words), "{message}");
    let task = sandbox.task("cart");
    assert_eq!(task["commit"], sandbox.git(&["rev-parse", BRANCH]));
    assert_eq!(task["merged"], false);
}

#[test]
fn a_follow_up_joins_its_tasks_commit() {
    let sandbox = Sandbox::for_queue();
    let steps = [
        &work("touch cart")[..],
        &[reply("It is all there.")],
        &work("touch paint"),
    ];
    sandbox.add("cart", steps.concat(), &[]);
    sandbox.add_plain("till", &[]);
    sandbox.queue("wait").success();
    sandbox.run(&["send", "cart", "Paint it"]).success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.owners(), "cart till");
    assert_eq!(sandbox.landed_files(), "README.md cart paint till");

    for view in [["queue", "list"], ["report", "--queue"], ["report", "cart"]] {
        sandbox.run(&view).says(", as to its follow-up");
    }

    let changed = || sandbox.run(&["diff", "cart", "--stat"]).success().stdout;
    let both = "added    cart (+0 -0)\nadded    paint (+0 -0)\n2 files changed, +0 -0\n";
    assert_eq!(changed(), both);

    sandbox.queue("drop cart").success();
    assert_eq!(sandbox.landed_files(), "README.md till");
    assert_eq!(changed(), both);
}

#[test]
fn commits_are_signed_if_the_person_signs() {
    let sandbox = Sandbox::for_queue();
    let signer =
        "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho signed\n";
    sandbox.write("../signer", signer);
    sandbox.sh(
        "chmod +x ../signer; git config gpg.program $PWD/../signer; git config commit.gpgSign true",
    );
    race(&sandbox, "touch a", "touch b", &[], &[]);
    sandbox.queue("wait").success();
    sandbox.queue("drop first").success();
    assert!(
        sandbox
            .git(&["cat-file", "commit", BRANCH])
            .contains("gpgsig signed")
    );
}

#[test]
fn an_uncommitted_plan_stays_off_the_branch_of_the_config() {
    let mut sandbox = Sandbox::for_queue();
    sandbox.project_config("shop", json!({"queue": {"branch": "night"}}));
    let plan = "## Cart\n- [ ] Add a cart\n\n## Till\n- [ ] Add a till\n";
    sandbox.write("PLAN.md", plan);
    let phase = |name: &str, ticks| {
        let tick =
            json!({"write": {"path": "PLAN.md", "text": plan.replacen("[ ]", "[x]", ticks)}});
        [&[tick][..], &work(&format!("touch {name}"))].concat()
    };
    sandbox.script_agent([phase("cart", 1), phase("till", 2)].concat().into());
    sandbox.queue("add --plan PLAN.md").success();
    sandbox.queue("wait").success();

    sandbox.git(&["merge", "-q", "night"]);
    assert_eq!(sandbox.files_of_main(), "README.md cart till");
    assert_eq!(sandbox.git(&["rev-list", "--count", "main@{1}..main"]), "1");
    assert_eq!(sandbox.read("PLAN.md"), plan);
}
