//! The first commands that a new user runs.

use crate::support::Sandbox;

#[test]
fn init_writes_a_config_that_loads_and_leaves_the_tree_clean() {
    let sandbox = Sandbox::new();
    sandbox.write("go.mod", "module shop\n");
    let before = sandbox.git(&["status", "--porcelain"]);

    sandbox.run(&["init"]).success().says("go test ./...");

    let checked = sandbox.run(&["config", "check", "--json"]).success();
    assert_eq!(checked.stderr, "");
    assert_eq!(checked.json()["verify"], "go test ./...");
    assert_eq!(
        checked.json()["repoPath"],
        *sandbox.project.to_string_lossy()
    );
    assert_eq!(sandbox.git(&["status", "--porcelain"]), before);
}

#[test]
fn init_overwrites_nothing() {
    let sandbox = Sandbox::new();
    let config = sandbox.write(".claude-automation/project-config.json", "mine");
    sandbox.run(&["init"]).exits(2).says("exists already");
    assert_eq!(sandbox.read(config), "mine");
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_flags_but_not_hidden_ones() {
    let sandbox = Sandbox::new();
    let complete = |words: &str| {
        let script = format!(
            r#"eval "$(claude-watchdog completions bash)"
            COMP_WORDS=(claude-watchdog {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            handler=$(complete -p claude-watchdog | sed 's/.*-F \([^ ]*\).*/\1/')
            $handler claude-watchdog "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD-1]}}"
            echo "${{COMPREPLY[*]}}""#
        );
        let outcome = sandbox.finish(sandbox.program("bash").args(["-c", &script]));
        outcome.success().stdout
    };
    assert_eq!(complete("l"), "loop\n");
    assert_eq!(complete("init --ve"), "--verify\n");
}
