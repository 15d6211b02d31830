//! The variables of a check and a set-up.

use serde_json::json;

use super::turn;
use crate::support::Sandbox;

#[test]
fn each_level_of_the_settings_counts_and_the_sign_in_is_left_out() {
    let mut sandbox = Sandbox::with_agent(turn("touch done"));
    sandbox
        .set_env("A", "shell")
        .set_env("B", "shell")
        .set_env("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
    let secret = "correct-horse-battery";
    let users =
        json!({"B": "user", "C": "user", "DB_PASSWORD": secret, "ANTHROPIC_AUTH_TOKEN": "made-up"});
    for (file, env) in [
        ("../.claude/settings.json", users),
        (
            ".claude/settings.json",
            json!({"C": "project", "D": "project"}),
        ),
        (
            ".claude/settings.local.json",
            json!({"D": "local", "E": "local"}),
        ),
        ("../.claude/remote-settings.json", json!({"F": 7})),
    ] {
        sandbox.edit_json(file, json!({"env": env}));
    }
    sandbox.sh("git add .claude/settings.json; git commit -qm Settings; echo settings.local.json >.git/info/exclude");
    let show =
        "echo $A $B $C $D $E $F $ANTHROPIC_API_KEY $ANTHROPIC_AUTH_TOKEN $CLAUDE_CODE_OAUTH_TOKEN";
    sandbox.project_config(
        "shop",
        json!({"worktree": {"setup": format!("{show} >~/set-up")}}),
    );
    let check = format!("{show} >~/check; echo It is $DB_PASSWORD.; test -f done");
    let given = json!({"env": {"E": "flag", "F": "flag"}}).to_string();
    sandbox
        .run(&[
            "queue",
            "add",
            "Work",
            "--verify",
            &check,
            "--",
            "--settings",
            &given,
        ])
        .success();
    sandbox.run(&["queue", "wait"]).success();

    for file in ["../set-up", "../check"] {
        assert_eq!(sandbox.read(file), "shell user project local flag 7\n");
    }
    let log = sandbox.run(&["events", "dump", "--json"]).stdout;
    assert!(log.contains("It is [") && !log.contains(secret), "{log}");
}
