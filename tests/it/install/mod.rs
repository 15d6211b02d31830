//! `install` and `uninstall`, on the person's own files.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Sandbox;

const THEIRS: &str = r#"{
	"model": "opus",
	"hooks": {
		"Stop": [
			{ "hooks": [{ "type": "command", "command": "say done" }] }
		]
	}
}
"#;

fn settings_file(sandbox: &Sandbox) -> PathBuf {
    sandbox.claude_dir.join("settings.json")
}

fn settings(sandbox: &Sandbox) -> Value {
    let text = sandbox.read(settings_file(sandbox));
    text.trim_start_matches('\u{feff}').parse().unwrap()
}

fn names_in(folder: &std::path::Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

#[test]
fn uninstall_gives_back_the_same_bytes_however_they_were_saved() {
    let windows = format!("\u{feff}{}", THEIRS.replace('\n', "\r\n"));
    for theirs in [THEIRS, &windows, r#"{"hooks":{"Stop":[]},"a":1}"#, "{}"] {
        let sandbox = Sandbox::new();
        let file = sandbox.write(settings_file(&sandbox), theirs);
        sandbox.run(&["install"]).success();
        let once = sandbox.read(&file);
        assert_eq!(
            settings(&sandbox)["hooks"]["SessionStart"][0]["hooks"][0]["args"],
            json!(["hook"])
        );

        sandbox.run(&["install"]).success().says("already");
        assert_eq!(sandbox.read(&file), once);

        sandbox.run(&["uninstall"]).success();
        assert_eq!(sandbox.read(&file), theirs);
        assert_eq!(names_in(&sandbox.claude_dir), ["settings.json"]);
    }
}

#[test]
fn a_settings_file_that_install_made_goes_again() {
    let sandbox = Sandbox::new();
    sandbox.run(&["install"]).success();
    assert!(settings(&sandbox)["hooks"]["Stop"].is_array());
    sandbox.run(&["uninstall"]).success();
    sandbox.run(&["uninstall"]).success();
    assert_eq!(names_in(&sandbox.claude_dir), [""; 0]);
}

#[test]
fn changes_made_after_install_survive_uninstall() {
    let sandbox = Sandbox::new();
    let file = sandbox.write(settings_file(&sandbox), THEIRS);
    sandbox.run(&["install"]).success();
    sandbox.write(&file, sandbox.read(&file).replace("opus", "sonnet"));
    let skill = sandbox.write(sandbox.claude_dir.join("skills/mine/SKILL.md"), "Mine");

    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.read(file), THEIRS.replace("opus", "sonnet"));
    assert_eq!(sandbox.read(skill), "Mine");
}

#[test]
fn a_broken_settings_file_is_named_and_left_alone() {
    let sandbox = Sandbox::new();
    let broken = THEIRS.replace("\"opus\",", "\"opus\"");
    let file = sandbox.write(settings_file(&sandbox), &broken);
    sandbox
        .run(&["install"])
        .exits(2)
        .says("settings.json")
        .says("line 2");
    assert_eq!(sandbox.read(file), broken);
    assert_eq!(names_in(&sandbox.claude_dir), ["settings.json"]);
}

#[cfg(unix)]
#[test]
fn a_linked_settings_file_stays_a_link() {
    let sandbox = Sandbox::new();
    let target = sandbox.write(sandbox.home.join("dotfiles/claude.json"), THEIRS);
    std::os::unix::fs::symlink(&target, settings_file(&sandbox)).unwrap();
    sandbox.run(&["install"]).success();
    assert!(settings_file(&sandbox).is_symlink());
    assert!(sandbox.read(target).contains("--rewake"));
}

#[cfg(unix)]
#[test]
fn only_events_that_the_version_knows_are_installed() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    for (version, has_interrupt) in [("2.1.358", true), ("2.1.273", false)] {
        let script = format!("#!/bin/sh\necho '{version} (Claude Code)'\n");
        let claude = sandbox.write(sandbox.bin.join("claude"), script);
        fs::set_permissions(claude, fs::Permissions::from_mode(0o755)).unwrap();
        sandbox.run(&["install"]).success();
        assert_eq!(
            settings(&sandbox)["hooks"]["Interrupt"].is_array(),
            has_interrupt
        );
    }
}

#[test]
fn the_node_plugin_is_noticed_and_not_touched() {
    let sandbox = Sandbox::new();
    let plugins = json!({"watchdog@claude-code-watchdog": true});
    sandbox.claude_settings(json!({"enabledPlugins": plugins}));
    let remedy = "claude plugin disable watchdog@claude-code-watchdog";
    sandbox.run(&["install"]).success().says(remedy);
    assert_eq!(settings(&sandbox)["enabledPlugins"], plugins);
}

#[test]
fn uninstall_stops_the_supervisor_and_keeps_the_data_unless_purged() {
    let sandbox = Sandbox::new();
    let supervisor = sandbox.start_supervisor();
    sandbox.register("shop", json!({}));
    let folder = sandbox.project.join(".claude-automation");

    let listed = sandbox.run(&["uninstall"]).success();
    listed
        .says(sandbox.watchdog_home.to_str().unwrap())
        .says(folder.to_str().unwrap());
    supervisor.wait().success();
    assert!(sandbox.status_of("shop").is_object());

    sandbox.run(&["uninstall", "--purge"]).success();
    assert!(
        !sandbox.watchdog_home.exists(),
        "{:?}",
        names_in(&sandbox.watchdog_home)
    );
    assert!(folder.join("project-config.json").exists());
    assert!(!folder.join("current-state.json").exists());
}

#[test]
fn a_purge_spares_what_is_not_ours() {
    let sandbox = Sandbox::new();
    let skill = sandbox.claude_dir.join("skills/claude-watchdog/SKILL.md");
    sandbox.write(&skill, "mine");
    for name in ["events.xlsx", "registry.json.1.bak", "global-log.2.md"] {
        sandbox.write(sandbox.watchdog_home.join(name), "text");
    }
    sandbox
        .run(&["uninstall", "--purge"])
        .success()
        .says("events.xlsx");
    assert_eq!(sandbox.read(skill), "mine");
    let mut spared = names_in(&sandbox.watchdog_home);
    spared.sort();
    assert_eq!(spared, ["events.xlsx", "registry.json.1.bak"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_accepts_the_plugin() {
    let sandbox = Sandbox::with_claude();
    sandbox.run(&["install"]).success();
    let folder = sandbox.claude_dir.join("skills/claude-watchdog");
    let claude =
        |args: &[&str]| sandbox.finish(sandbox.program(sandbox.bin.join("claude")).args(args));
    claude(&["plugin", "validate", folder.to_str().unwrap()]).success();
    claude(&["plugin", "list"])
        .says("watchdog@skills-dir")
        .says("loaded");
}

#[cfg(unix)]
#[test]
fn a_hard_link_stays_one_file() {
    let sandbox = Sandbox::new();
    let file = sandbox.write(sandbox.claude_dir.join("settings.json"), "{}\n");
    std::fs::hard_link(&file, sandbox.project.join("dotfile")).unwrap();
    sandbox.run(&["install"]).success();
    assert!(sandbox.read("dotfile").contains("hooks"));
    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.read("dotfile"), "{}\n");
}

#[cfg(unix)]
#[test]
fn a_refused_install_leaves_no_backup() {
    let sandbox = Sandbox::new();
    let file = sandbox.claude_dir.join("settings.json");
    let _ = std::fs::remove_file(&file);
    std::os::unix::fs::symlink(sandbox.root.join("unmounted/settings.json"), &file).unwrap();
    sandbox.run(&["install"]).exits(1).says("left as it was");
    assert!(!file.with_added_extension("before-watchdog").exists());
}

#[cfg(unix)]
#[test]
#[ignore = "needs root"]
fn under_sudo_the_files_stay_the_persons() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.claude_dir.join("settings.json"), "{}\n");
    sandbox.sh(r#"chown -R 4242:4242 "$CLAUDE_CONFIG_DIR""#);
    for command in ["install", "uninstall"] {
        sandbox.run(&[command]).success();
        assert_eq!(sandbox.sh(r#"find "$CLAUDE_CONFIG_DIR" ! -user 4242"#), "");
    }
}
