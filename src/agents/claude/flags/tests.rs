use std::fs;

use super::*;

fn flags(line: &str) -> Flags {
    Flags::from_argv(&shell_words::split(line).unwrap())
}

#[test]
fn a_restart_keeps_restrictions_and_drops_what_would_mislead_it() {
    for (original, replayed) in [
        ("claude 'fix it' --effort high", "--effort high"),
        ("claude -c --model opus -- --old-prompt", "--model opus"),
        ("claude --session-id 1 -w --verbose go", "--verbose"),
        ("claude -r abc --fork-session -w tree --tmux=classic", ""),
        ("claude -cp --output-format=json hello", ""),
        (
            "claude -p --permission-prompt-tool stdio --max-turns 3",
            "--max-turns 3",
        ),
        (
            "claude --disallowed-tools 'Bash(rm *)' Edit -c",
            "--disallowedTools 'Bash(rm *)' Edit",
        ),
        ("claude --tools '' --settings s.json", "--tools ''"),
        (
            "claude --append-system-prompt -c -nwork",
            "--append-system-prompt -c --name=work",
        ),
        ("claude --add-dir=../lib prompt", "--add-dir=../lib"),
        ("claude --novel value --switch", "--novel value --switch"),
        (
            "claude --prefill 'a draft' --rc --remote x",
            "--remote-control",
        ),
        (
            "claude --managed-settings '{\"a\": 1}' --channels one two",
            "--managed-settings '{\"a\": 1}' --channels one two",
        ),
        ("node --no-warnings /lib/cli.js --ide", "--ide"),
        ("claude --model", "--model"),
    ] {
        let replayed = shell_words::split(replayed).unwrap();
        assert_eq!(flags(original).for_restart(), replayed, "{original}");
    }
}

#[test]
fn a_restart_does_not_undo_a_change_of_mode() {
    let bypass = || flags("claude --dangerously-skip-permissions");
    assert_eq!(
        bypass().in_mode("plan").for_restart(),
        ["--permission-mode", "plan"]
    );
    assert_eq!(bypass().in_mode("bypassPermissions"), bypass());
}

#[test]
fn the_persons_settings_are_merged_with_ours() {
    let folder = tempfile::tempdir().unwrap();
    let theirs = json!({
        "permissions": {"deny": ["Bash"]},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say"}]}]},
    });
    fs::write(folder.path().join("s.json"), theirs.to_string()).unwrap();
    let hooks = HookSettings::new(Path::new("/bin/wd"), None);
    let merge = |given: &str| {
        flags(&format!("claude --settings old.json --settings '{given}'")).settings(
            folder.path(),
            &hooks,
            None,
            Env::new(),
        )
    };

    let text = merge("s.json").unwrap();
    let merged: Value = text.parse().unwrap();
    assert_eq!(merged["permissions"], theirs["permissions"]);
    assert_eq!(merged["hooks"]["Stop"][0], theirs["hooks"]["Stop"][0]);
    assert_eq!(merged["hooks"]["Stop"][1]["hooks"][0]["command"], "/bin/wd");
    assert_eq!(merged["env"]["CLAUDE_CODE_ENABLE_TODO_TOOLS"], "1");
    assert_eq!(merge(&text).unwrap(), text, "a second restart adds nothing");
    assert!(
        merge("gone.json")
            .unwrap_err()
            .to_string()
            .contains("gone.json")
    );
}

#[test]
fn the_nearest_source_names_the_permission_mode() {
    let folder = tempfile::tempdir().unwrap();
    let config = ConfigDir::at(folder.path());
    let mode = |line| flags(line).permission_mode(&config, folder.path());
    let write = |file: &Path, mode| {
        fs::write(
            file,
            json!({"permissions": {"defaultMode": mode}}).to_string(),
        )
        .unwrap();
    };
    assert_eq!(mode("claude"), None);

    fs::create_dir(folder.path().join(".claude")).unwrap();
    write(&config.settings_file(), "auto");
    write(&folder.path().join(".claude/settings.json"), "plan");
    assert_eq!(mode("claude").unwrap(), "plan");
    assert_eq!(mode("claude --setting-sources user").unwrap(), "auto");
    assert_eq!(mode("claude --permission-mode manual").unwrap(), "default");
    assert_eq!(
        mode("claude --dangerously-skip-permissions").unwrap(),
        "bypassPermissions"
    );
}

#[test]
fn a_flag_that_is_new_to_us_keeps_the_value_that_run_was_given() {
    let given = ["--novel", "two words"].map(String::from);
    assert_eq!(Flags::parse(&given).for_launch(), given);
}

#[test]
fn words_after_a_flag_that_is_new_to_us_are_in_doubt() {
    let replayed = |line| flags(line).for_restart();
    let doubtful = replayed("claude --novel 'two words' --model opus");
    assert_eq!(in_doubt(&doubtful), Some("--novel"));
    assert_eq!(in_doubt(&replayed("claude --ide 'two words'")), None);
}

#[test]
fn a_mode_or_a_setting_can_shut_the_inbox() {
    let folder = tempfile::tempdir().unwrap();
    let config = ConfigDir::at(folder.path());
    let is_shut = |line, mode| flags(line).shuts_inbox(Some(mode), &config, folder.path());
    assert!(is_shut("claude", "bypassPermissions") && !is_shut("claude", "plan"));
    assert!(is_shut(
        "claude --allow-dangerously-skip-permissions",
        "plan"
    ));
    for (inbound, shuts) in [("accept", false), ("hold", true), ("refuse", true)] {
        let settings = json!({"crossSessionInbound": inbound});
        fs::write(config.settings_file(), settings.to_string()).unwrap();
        assert_eq!(is_shut("claude", "default"), shuts, "{inbound}");
    }
}

#[test]
fn what_the_rules_allow_is_not_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let config = ConfigDir::at(folder.path());
    for (settings, mode, expected) in [
        (json!({}), "default", Some("most commands")),
        (json!({}), "auto", None),
        (
            json!({"permissions": {"allow": ["Bash(ls:*)"]}}),
            "acceptEdits",
            Some("most commands"),
        ),
        (
            json!({"permissions": {"allow": ["Bash"]}}),
            "acceptEdits",
            None,
        ),
        (
            json!({"permissions": {"allow": ["Bash"]}}),
            "default",
            Some("each edit"),
        ),
        (
            json!({"permissions": {"allow": ["Bash(*)", "Edit"]}}),
            "default",
            None,
        ),
        (json!({"sandbox": {"enabled": true}}), "acceptEdits", None),
    ] {
        fs::write(config.settings_file(), settings.to_string()).unwrap();
        let asked = flags("claude").asks_before(mode, &config, folder.path());
        assert_eq!(asked, expected, "{settings} in {mode}");
    }
    let given = flags("claude --allowed-tools Bash,Edit");
    assert_eq!(given.asks_before("default", &config, folder.path()), None);
}
