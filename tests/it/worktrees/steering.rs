//! What git ignores, and yet steers the work.

use serde_json::json;

use super::{add, landed, script};
use crate::support::Sandbox;

#[test]
fn settings_instructions_hooks_and_keys_are_brought() {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.repository("code/shop");
    sandbox.sh(
        r#"mkdir -p .claude/agents .claude/worktrees/other .husky/_ docs .git/git-crypt/keys
        printf '.claude/\nCLAUDE.local.md\n' >.gitignore; echo '*' >.husky/_/.gitignore; touch docs/a
        touch .claude/agents/a.md .claude/worktrees/other/a docs/CLAUDE.local.md .git/git-crypt/keys/default
        echo Wombats >../CLAUDE.md; echo '*.vault filter=git-crypt' >.gitattributes; echo recipe >a.vault
        for way in clean smudge; do git config filter.git-crypt.$way \
            'test -f "$(git rev-parse --git-dir)/git-crypt/keys/default" && tr a-z n-za-m | tr n-za-m a-z'; done
        git config filter.git-crypt.required true; git add .; git commit -qm Extras
        printf '#!/bin/sh\ntouch ~/hooked\n' >.husky/_/pre-commit; chmod +x .husky/_/pre-commit
        git config core.hooksPath .husky/_"#,
    );
    let work = "test -f .claude/agents/a.md -a -f docs/CLAUDE.local.md -a ! -e .claude/worktrees \
        && grep -r Wombats .claude/rules && touch done";
    add(
        &mut sandbox,
        "a",
        work,
        "test -f done && grep recipe a.vault",
    )
    .success();
    assert_eq!(landed(&sandbox), "done");
    assert!(sandbox.home.join("hooked").exists());
}

#[test]
fn a_secret_is_not_brought_where_it_would_be_committed() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("echo key | tee .gitignore .worktreeinclude >key");
    add(&mut sandbox, "a", "touch done", "test -f done")
        .success()
        .says(".gitignore");
    assert_eq!(landed(&sandbox), "done");
}

#[test]
fn what_cannot_be_brought_is_named() {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.repository("code/shop");
    sandbox.sh(
        "echo '*.md filter=strip' >.gitattributes; echo .env >.gitignore; touch .env; git add .; git commit -qm Filter
        git config filter.strip.smudge tools/strip; git config filter.unused.smudge absent
        git config core.hooksPath ../hooks; echo 'See @style.md' >../CLAUDE.md; touch ../style.md",
    );
    sandbox.run(&["queue", "pause"]).success();
    let told = add(&mut sandbox, "a", "true", "true").success();
    for lacking in [
        "filter strip cannot run",
        "hooks will not run",
        "code/style.md",
        "lack .env",
    ] {
        assert!(told.stderr.contains(lacking), "{}", told.stderr);
    }
    assert!(!told.stderr.contains("unused"));
}

#[test]
fn a_task_keeps_the_tag_of_its_large_plan() {
    let mut sandbox = Sandbox::new();
    let list = |title: &str, details: String| json!({"tasks": [{"id": 1, "title": title, "details": details}]});
    let plan = json!({"master": list("Paint", "x".repeat(3 << 19)), "cart": list("Wheels", "Four".into())});
    let file = ".taskmaster/tasks/tasks.json";
    sandbox.write(file, format!("{plan:#}"));
    let state = ".taskmaster/state.json";
    sandbox.edit_json(state, json!({"currentTag": "master"}));
    sandbox.sh("git add .; git commit -qm Plan");
    sandbox.edit_json(state, json!({"currentTag": "cart"}));
    sandbox.run(&["queue", "pause"]).success();
    let tick =
        format!(r#"sed 's/"Four"/"Four", "status": "done"/' {file} >ticked; mv ticked {file}"#);
    script(&mut sandbox, &format!("grep cart {state} >tag; {tick}"));
    sandbox
        .run(&["queue", "add", "--plan", file, "--verify", "grep cart tag"])
        .success();
    sandbox.git(&["checkout", state]);
    sandbox.run(&["queue", "resume"]).success();
    assert_eq!(landed(&sandbox), format!("{file} tag"));
    assert!(!format!("{:?}", sandbox.agent_heard()).contains("Paint"));
}
