//! Plans under the real supervisor, with the scripted agent as the session.

use serde_json::{Value, json};

use super::ci::starter_workflow;
use super::driver::assert_says;
use super::github::{GitHub, TOKEN, add_remote};
use super::tripwire::write_script;
use crate::support::{Sandbox, merge};

const PLAN: &str = "# Shop\n\n## Cart\n- [ ] Add a cart\n\n## Till\n- [ ] Add a till\n";

fn write(path: &str, text: &str) -> Value {
    json!({"write": {"path": path, "text": text}})
}

fn reply() -> Value {
    json!({"reply": "Done."})
}

/// One turn for each phase of [`PLAN`], and if `committing`, one more for its commit.
fn work_through_plan(sandbox: &mut Sandbox, committing: bool) {
    let mut steps = Vec::new();
    for (index, name) in ["cart", "till"].into_iter().enumerate() {
        let ticked = PLAN.replacen("[ ]", "[x]", index + 1);
        steps.extend([write(name, ""), write("PLAN.md", &ticked), reply()]);
        if committing {
            steps.extend([json!({"commit": name}), reply()]);
        }
    }
    sandbox.script_agent(steps.into());
}

fn subjects(sandbox: &Sandbox) -> String {
    sandbox.git(&["log", "--format=%s"])
}

#[test]
fn a_plan_ends_as_a_commit_for_each_heading() {
    let mut sandbox = Sandbox::new();
    sandbox.write("PLAN.md", PLAN);
    work_through_plan(&mut sandbox, true);
    sandbox
        .run(&[
            "run",
            "--plan",
            "PLAN.md",
            "--commit",
            "--verify",
            "test -e cart",
        ])
        .success();
    assert_eq!(subjects(&sandbox), "till\ncart\nStart");
    let heard = sandbox.agent_heard();
    assert_eq!(heard.len(), 4, "{heard:#?}");
    assert_says(&heard[1], r#"Commit your changes now: "cart""#);
    assert_says(&heard[3], r#"Commit your changes now: "PLAN.md", "till""#);
}

#[test]
fn only_a_template_dictates_the_message() {
    for (template, message) in [
        (json!(null), ""),
        (json!("feat: {summary}"), "feat: Add a file"),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.script_agent(json!([write("a", ""), reply(), reply(), {"commit": "a"}, reply()]));
        sandbox.project_config(
            "shop",
            json!({"commitStrategy": {"commitMessageTemplate": template}}),
        );
        sandbox
            .run(&["run", "Add a file\n\nCall it a.", "--commit"])
            .success();
        let request = sandbox.wait_for_event("CommitRequested");
        assert_eq!(request["data"]["message"], message);
        let first = &sandbox.agent_heard()[0];
        assert_eq!(
            first.contains("message:\n> feat: Add a file"),
            !message.is_empty(),
            "{first}"
        );
    }
}

#[cfg(unix)]
#[test]
fn committed_work_is_checked_once_after_the_baseline() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([write("a", ""), reply(), reply(), {"commit": "A"}, reply()]));
    sandbox
        .run(&[
            "run",
            "Add a",
            "--commit",
            "--verify",
            "echo ran >> ../checks",
        ])
        .success();
    assert_eq!(sandbox.read("../checks"), "ran\nran\n");
}

#[test]
fn a_person_is_told_at_once_of_a_secret_in_their_task() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([reply(), reply()]));
    sandbox.set_env("DEPLOY_TOKEN", "blue4horse");
    sandbox
        .run(&[
            "run",
            "Deploy with blue4horse to postgres://app:app@localhost",
        ])
        .success()
        .says("warning: the value of DEPLOY_TOKEN was taken out");
    assert!(sandbox.agent_heard()[0].contains("[redacted] to postgres://app:app@localhost"));
}

#[test]
fn a_plan_in_a_plain_folder_ends_without_commits() {
    let mut sandbox = Sandbox::new();
    std::fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    sandbox.write("PLAN.md", PLAN);
    work_through_plan(&mut sandbox, false);
    sandbox
        .run(&["run", "--plan", "PLAN.md", "--commit"])
        .success()
        .says("no git repository");
    assert_eq!(sandbox.events_of("PhaseCompleted").len(), 2);
    assert!(!sandbox.project.join(".git").exists());
}

#[test]
fn nothing_starts_without_a_remote_or_a_token() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([]));
    write_script(&sandbox, &sandbox.bin.join("gh"), "#!/bin/sh\nexit 1\n");
    let refused = |why| {
        assert_ne!(
            sandbox.run(&["run", "Work", "--pr"]).says(why).code,
            Some(0)
        )
    };
    refused("git remote add");
    add_remote(&sandbox);
    refused("GITHUB_TOKEN");
    assert_eq!(sandbox.agent_heard(), [""; 0]);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_plan_ends_as_pull_requests_with_the_token_from_gh() {
    let mut sandbox = Sandbox::new();
    let github = GitHub::start(&mut sandbox);
    sandbox.remove_env("GITHUB_TOKEN");
    write_script(
        &sandbox,
        &sandbox.bin.join("gh"),
        &format!("#!/bin/sh\necho {TOKEN}\n"),
    );
    sandbox.project_config("shop", json!({"github": github.config()["github"]}));
    sandbox.write("PLAN.md", PLAN);
    work_through_plan(&mut sandbox, true);
    sandbox
        .run(&["run", "--plan", "PLAN.md", "--pr"])
        .success()
        .says("acme/shop/pull/2");
    let pulls = github.state().pulls.clone();
    assert_eq!([&*pulls[0].base, &pulls[1].base], ["main", &pulls[0].head]);
    assert_says(&pulls[1].body, "**Todos done:** 1\n- [x] `Add a till`");
    assert!(!json!(sandbox.events()).to_string().contains(TOKEN));
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_person_is_notified_of_a_stacked_pull_request_that_gets_no_ci() {
    let mut sandbox = Sandbox::new();
    let github = GitHub::start(&mut sandbox);
    github.state().ci = Box::new(|_| [starter_workflow()].into());
    let mut settings = github.config()["github"].take();
    settings["ciTimeout"] = json!("1s");
    sandbox.project_config("shop", json!({"github": settings}));
    sandbox.write("PLAN.md", PLAN);
    work_through_plan(&mut sandbox, true);
    sandbox.run(&["run", "--plan", "PLAN.md", "--pr"]).success();
    let notices = sandbox.watchdog_home.join("notifications.log");
    crate::support::wait_until("the notice", || {
        sandbox.read(&notices).contains("prIntoTrunk")
    });
    assert_eq!(sandbox.events_of("CiIncomplete").len(), 1);
}

#[test]
#[ignore = "needs ssh"]
fn a_remote_under_an_ssh_alias_is_known_as_github_without_any_config() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([]));
    let bare = add_remote(&sandbox);
    let url = "git@work:acme/shop.git";
    sandbox.git(&["config", &format!("url.{}.insteadOf", bare.display()), url]);
    sandbox.git(&["remote", "set-url", "origin", url]);
    let hosts = sandbox.write("../ssh-config", "Host work\nHostName github.com\n");
    sandbox.set_env("GIT_SSH_COMMAND", format!("ssh -F '{}'", hosts.display()));
    // It gives no token, so the run stops short of GitHub itself.
    let gh = "#!/bin/sh\necho \"$@\" >~/asked; exit 1\n";
    write_script(&sandbox, &sandbox.bin.join("gh"), gh);
    sandbox.run(&["run", "Work", "--pr"]).says("GITHUB_TOKEN");
    assert_says(&sandbox.read("../asked"), "--hostname github.com");
}

#[test]
fn a_checkout_of_another_owner_is_refused_with_gits_remedy() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([]));
    // Git's own switch for testing this, since only root could give the folder away.
    sandbox.set_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    for command in [
        ["run", "Work", "--pr"],
        ["run", "Work", "--commit"],
        ["run", "Work", "--worktree"],
        ["queue", "add", "Work"],
    ] {
        let refused = sandbox.run(&command).says("--add safe.directory");
        assert_ne!(refused.code, Some(0));
    }
    assert_eq!(sandbox.agent_heard(), [""; 0]);
}

/// Registers a project that commits its one phase, which the agent's first turn does.
fn one_phase(sandbox: &mut Sandbox, patch: Value, then: &[Value]) {
    let first = [
        json!({"todos": ["Work"]}),
        write("a", ""),
        json!({"tick": 1}),
        reply(),
    ];
    sandbox.script_agent([&first, then].concat().into());
    let mut config = json!({"automation": {"autoCommit": true}, "phases": [{"name": "one"}]});
    merge(&mut config, patch);
    sandbox.register("shop", config);
}

#[test]
fn nothing_is_committed_until_the_person_approves() {
    let mut sandbox = Sandbox::new();
    let phases = json!([{"name": "one", "requiresManualApproval": true}]);
    let then = [
        write("b", ""),
        reply(),
        reply(),
        json!({"commit": "one"}),
        reply(),
    ];
    one_phase(&mut sandbox, json!({"phases": phases}), &then);
    sandbox.run(&["run"]).exits(3).says("approve");
    sandbox
        .run(&["deny", "shop", "--reason", "Add b too"])
        .success();
    crate::support::wait_until("it asks again", || sandbox.events_of("Held").len() == 2);
    assert_says(&sandbox.agent_heard()[1], "Add b too");
    assert_eq!(sandbox.events_of("CommitRequested").len(), 0);
    sandbox.run(&["approve", "shop"]).success();
    sandbox.wait_for_status("shop", "Complete");
    assert_eq!(subjects(&sandbox), "one\nStart");
}

#[test]
fn a_failing_commit_hook_pauses_the_run_until_it_is_mended() {
    let mut sandbox = Sandbox::new();
    let hook = sandbox.project.join(".git/hooks/pre-commit");
    write_script(&sandbox, &hook, "#!/bin/sh\nexit 1\n");
    let attempt = [json!({"commit": "one"}), reply()];
    one_phase(&mut sandbox, json!({}), &[&attempt[..]; 4].concat());
    sandbox.run(&["run"]).exits(3).says("commit hook");
    assert_eq!(subjects(&sandbox), "Start");
    assert_says(
        &sandbox.read(sandbox.watchdog_home.join("notifications.log")),
        "commit hook",
    );
    std::fs::remove_file(hook).unwrap();
    sandbox.run(&["resume", "shop"]).success();
    sandbox.wait_for_status("shop", "Complete");
    assert_eq!(subjects(&sandbox), "one\nStart");
}

#[test]
fn a_commit_that_breaks_the_check_is_not_pushed() {
    let mut sandbox = Sandbox::new();
    add_remote(&sandbox);
    let strategy = json!({"autoPush": true, "branchNaming": "work"});
    let then = [
        write("broken", ""),
        json!({"commit": "one"}),
        reply(),
        json!({"run": ["git", "rm", "broken"]}),
        reply(),
        json!({"commit": "mend"}),
        reply(),
    ];
    one_phase(
        &mut sandbox,
        json!({"verify": "test ! -e broken", "commitStrategy": strategy}),
        &then,
    );
    sandbox.run(&["run"]).success();
    assert_eq!(sandbox.events_of("BranchPushed").len(), 1);
    assert_eq!(
        sandbox.git(&["log", "--format=%s", "origin/work"]),
        "mend\none\nStart"
    );
}

#[test]
fn a_fresh_context_is_a_new_conversation_with_an_account_of_the_last() {
    let mut sandbox = Sandbox::new();
    let second = json!({"name": "two", "description": "Add b", "exitCriteria": ["b is tidy"], "freshContext": true});
    let patch = json!({"automation": {"autoCommit": false}, "phases": [{"name": "one"}, second]});
    one_phase(&mut sandbox, patch, &[write("b", ""), reply()]);
    sandbox.run(&["run"]).success();
    for part in ["Add b", "b is tidy", r#"one, which ended with: "Done.""#] {
        assert_says(&sandbox.agent_heard()[1], part);
    }
    let projects = std::fs::read_dir(sandbox.claude_dir.join("projects")).unwrap();
    let transcripts = projects.flat_map(|project| project.unwrap().path().read_dir().unwrap());
    assert_eq!(transcripts.count(), 2);
}
