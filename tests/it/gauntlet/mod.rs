//! Mishaps that befall unattended sessions, played on the real Claude Code.

mod compound;
mod finish;
mod reported;
mod soak;
mod spare;

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Claude, Job, Reply, Sandbox, holds_for, merge, wait_until};

pub const PROJECT: &str = "shop";
pub const TASK: &str = "Create the file named done, then stop";
/// Its complaint is not in its own text, so a model that knows it has seen the output.
pub const CHECK: &str = "test -f done || { echo missing: done | tr a-z A-Z; exit 1; }";
pub const COMPLAINT: &str = "MISSING: DONE";
pub const CLAUDE: &str = "claude --permission-mode manual";
pub const BYPASSING: &str = "claude --dangerously-skip-permissions";
pub const STALL_SECONDS: u32 = 8;
/// Long enough for a stall to be acted on, and for any retry or restart.
pub const GRACE: Duration = Duration::from_secs(STALL_SECONDS as u64 + 4);

/// An adopted session that has been given its task.
pub struct Stage<'a> {
    pub sandbox: &'a Sandbox,
    pub supervisor: Job,
    pub claude: Claude<'a>,
}

impl<'a> Stage<'a> {
    pub fn begin(sandbox: &'a Sandbox, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::begin_with(sandbox, CLAUDE, replies)
    }

    pub fn begin_with(
        sandbox: &'a Sandbox,
        command: &str,
        replies: impl IntoIterator<Item = Reply>,
    ) -> Self {
        Self::begin_configured(sandbox, command, json!({}), replies)
    }

    /// `patch` is laid over the project's config.
    pub fn begin_configured(
        sandbox: &'a Sandbox,
        command: &str,
        patch: Value,
        replies: impl IntoIterator<Item = Reply>,
    ) -> Self {
        sandbox.api.script(replies);
        sandbox.run(&["install"]).success();
        let supervisor = sandbox.start_supervisor();
        let mut config = json!({
            "verify": CHECK,
            "automation": {"stallThreshold": format!("{STALL_SECONDS}s")},
            "recovery": {"retryDelay": "2s"},
        });
        merge(&mut config, patch);
        sandbox.register(PROJECT, config);
        let claude = sandbox.open_claude_with("work", command);
        let pid = claude.pid.to_string();
        sandbox.run(&["adopt", PROJECT, "--pid", &pid]).success();
        claude.say(TASK);
        sandbox.api.wait_for_call(0);
        sandbox.wait_for_event("PersonPrompted");
        Self {
            sandbox,
            supervisor,
            claude,
        }
    }

    #[track_caller]
    pub fn finishes(&self) {
        self.sandbox.wait_for_status(PROJECT, "Complete");
        assert!(self.sandbox.project.join("done").exists());
    }

    /// The model is asked nothing more, although the supervisor runs: a dead one is quiet too.
    ///
    /// `settle` cannot show that it runs, since that waits for an instruction which a dialog may
    /// hold up.
    #[track_caller]
    pub fn stays_quiet(&self) {
        let calls = self.sandbox.api.call_count();
        holds_for(GRACE, "the model is asked nothing more", || {
            self.sandbox.api.call_count() == calls
        });
        let supervisor = self.sandbox.supervisor_pid();
        assert!(supervisor.is_some(), "no supervisor is running");
    }

    #[track_caller]
    pub fn wait_for_hook(&self, event: &str) {
        wait_until(event, || !self.sandbox.hooks(event).is_empty());
    }

    pub fn crash_supervisor(&mut self) {
        self.supervisor.kill();
        assert_eq!(self.sandbox.supervisor_pid(), None);
        self.supervisor = self.sandbox.start_supervisor();
    }
}

/// As far as the session can tell, it then runs in a plain terminal.
pub fn without_tmux(command: &str) -> String {
    format!("env -u TMUX -u TMUX_PANE {command}")
}

/// Where a usage limit opens a menu that blocks the session.
pub fn with_limit_menu() -> Sandbox {
    let mut sandbox = Sandbox::with_claude();
    sandbox.use_subscription();
    sandbox.claude_settings(json!({"autoContinueAtUsageLimit": false}));
    sandbox
}

/// `mishap` several times over, then the work.
pub fn work_after(times: usize, mishap: Reply) -> impl Iterator<Item = Reply> {
    std::iter::repeat_n(mishap, times).chain(last_steps())
}

/// Some work, then `mishap`, then the rest of the work.
pub fn work_with(mishap: Reply) -> [Reply; 4] {
    let [touch, report] = last_steps();
    [Reply::bash("touch draft"), mishap, touch, report]
}

pub fn last_steps() -> [Reply; 2] {
    [
        Reply::bash("touch done"),
        Reply::text("The file is there. Nothing remains."),
    ]
}

pub fn server_error() -> Reply {
    Reply::error(500, "Internal server error")
}

/// An answer that is on the screen but far from over.
pub fn long_thought() -> Reply {
    Reply::text("Weighing the options\n\n").slow(100)
}

/// The baseline that gives the other tests their meaning.
#[test]
#[ignore = "needs Claude Code and tmux"]
fn alone_claude_code_stops_at_the_first_error() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script(work_with(server_error()));
    let claude = sandbox.open_claude("work");
    claude.say(TASK);

    claude.wait_for("API Error: 500");
    assert!(sandbox.project.join("draft").exists());
    holds_for(GRACE, "it stays stopped", || sandbox.api.call_count() == 2);
}
