//! The real Claude Code, signed in to the sandbox's scripted API.

use std::ops::Deref;
use std::path::Path;
use std::{env, fs};

use claude_watchdog::platform::process;
use serde_json::{Value, json};

use super::{Api, Pane, Sandbox, json_lines, wait_for};

const ALLOWED_PROGRAMS: [&str; 5] = ["touch", "ls", "sleep", "echo", "git"];
const RECORDED_HOOKS: [&str; 6] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PermissionRequest",
    "Stop",
    "StopFailure",
];

/// A Claude Code at work in a [`Pane`].
pub struct Claude<'a> {
    pub pid: u32,
    pub session_id: String,
    pane: Pane<'a>,
}

impl<'a> Deref for Claude<'a> {
    type Target = Pane<'a>;

    fn deref(&self) -> &Pane<'a> {
        &self.pane
    }
}

impl Sandbox {
    /// A sandbox whose `claude` is the program in `WATCHDOG_TEST_CLAUDE`. It trusts the project,
    /// may run [`ALLOWED_PROGRAMS`] unasked, has its todo tools, and does not retry by itself.
    pub fn with_claude() -> Self {
        let program = env::var_os("WATCHDOG_TEST_CLAUDE")
            .and_then(|path| dunce::canonicalize(path).ok())
            .expect("set WATCHDOG_TEST_CLAUDE to the path of a `claude` program");
        let mut sandbox = Self::new();
        sandbox.link("claude", program);
        sandbox
            .set_env("DISABLE_AUTOUPDATER", "1")
            .set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .set_env("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false")
            .set_env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1")
            .set_env("CLAUDE_CODE_MAX_RETRIES", "0");
        sandbox.claude_state(json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [Api::KEY], "rejected": []},
        }));
        sandbox.trust(&sandbox.project);
        let allowed = ALLOWED_PROGRAMS.map(|program| format!("Bash({program}:*)"));
        sandbox.claude_settings(json!({"permissions": {"allow": allowed}}));
        sandbox.record_hooks();
        sandbox
    }

    fn claude_state(&self, patch: Value) {
        self.edit_json(self.claude_dir.join(".claude.json"), patch);
    }

    pub fn claude_settings(&self, patch: Value) {
        self.edit_json(self.claude_dir.join("settings.json"), patch);
    }

    pub fn trust(&self, folder: &Path) {
        let folder = folder.to_str().unwrap();
        self.claude_state(json!({"projects": {folder: {"hasTrustDialogAccepted": true}}}));
    }

    /// Usage limits exist only for subscriptions.
    pub fn use_subscription(&mut self) {
        self.remove_env("ANTHROPIC_API_KEY")
            .set_env("CLAUDE_CODE_OAUTH_TOKEN", Api::KEY);
    }

    /// Lets `--dangerously-skip-permissions` start with no dialog, even as root.
    pub fn allow_bypass_mode(&mut self) {
        self.set_env("IS_SANDBOX", "1");
        self.claude_settings(json!({"skipDangerousModePermissionPrompt": true}));
    }

    fn record_hooks(&self) {
        let append = json!([{"hooks": [{
            "type": "command",
            "command": "sh",
            "args": ["-c", r#"printf '%s\n' "$(cat)" >>"$0""#, self.root.join("hooks.jsonl")],
        }]}]);
        for event in RECORDED_HOOKS {
            self.claude_settings(json!({"hooks": {event: append}}));
        }
    }

    /// The payloads so far of one of the [`RECORDED_HOOKS`].
    pub fn hooks(&self, event: &str) -> Vec<Value> {
        assert!(RECORDED_HOOKS.contains(&event), "{event} is not recorded");
        let mut payloads = json_lines(&self.read(self.root.join("hooks.jsonl")));
        payloads.retain(|payload| payload["hook_event_name"] == event);
        payloads
    }

    /// Claude Code's session registry, which keeps the entries of killed processes.
    pub fn sessions(&self) -> Vec<Value> {
        let files = fs::read_dir(self.claude_dir.join("sessions"));
        let files = files.into_iter().flatten().flatten();
        files
            .map(|file| file.path())
            .filter(|path| path.extension().is_some_and(|kind| kind == "json"))
            .flat_map(|path| serde_json::from_str(&self.read(path)))
            .collect()
    }

    /// Finds sessions that outlived a killed supervisor. A test may have written any pid into the
    /// registry, so one counts only if its home is in the sandbox.
    pub(super) fn live_sessions(&self) -> Vec<u32> {
        let lives_here = |pid: &u32| {
            let env = process::identify(*pid).and_then(process::environment);
            let home = env.and_then(|mut env| env.remove("HOME"));
            home.is_some_and(|home| Path::new(&home).starts_with(&self.root))
        };
        let sessions = self.sessions();
        sessions
            .iter()
            .flat_map(pid_of)
            .filter(lives_here)
            .collect()
    }

    /// Opens Claude Code in a new tmux session, in the mode that asks before each tool.
    #[track_caller]
    pub fn open_claude(&self, session: &str) -> Claude<'_> {
        self.open_claude_with(session, "claude --permission-mode manual")
    }

    /// Types `line` into a new shell, and returns when a new Claude Code is at its prompt.
    #[track_caller]
    pub fn open_claude_with(&self, session: &str, line: &str) -> Claude<'_> {
        let known: Vec<_> = self.sessions().iter().map(pid_of).collect();
        let pane = self.open_shell(session);
        pane.say(line);
        let entry = wait_for("Claude Code registers itself", || {
            let mut sessions = self.sessions().into_iter();
            sessions.find(|entry| !known.contains(&pid_of(entry)) && entry["status"].is_string())
        });
        pane.wait_for("❯");
        Claude {
            pid: pid_of(&entry).unwrap(),
            session_id: entry["sessionId"].as_str().unwrap().to_owned(),
            pane,
        }
    }
}

fn pid_of(entry: &Value) -> Option<u32> {
    entry["pid"].as_u64()?.try_into().ok()
}
