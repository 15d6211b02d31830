//! The sandbox's own tmux server, found through `TMUX_TMPDIR`.

use std::fs;

use super::{Sandbox, wait_until};

/// A terminal that a test types into and reads, as a person would.
pub struct Pane<'a> {
    sandbox: &'a Sandbox,
    target: String,
}

impl Sandbox {
    /// Runs a tmux command, and returns its output.
    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        let mut tmux = self.program("tmux");
        let outcome = self.finish(tmux.args(["-f", "/dev/null"]).args(args));
        outcome.success().stdout
    }

    /// Opens a tmux session with a shell in the project, whose prompt is `shell>`.
    #[track_caller]
    pub fn open_shell(&self, session: &str) -> Pane<'_> {
        let size = ["-x", "120", "-y", "40"];
        let open = ["new-session", "-dP", "-F", "#{pane_id}", "-s", session];
        let shell = ["env", "PS1=shell> ", "bash", "--norc"];
        let id = self.tmux(&[&open[..], &size, &shell].concat());
        let pane = self.pane(id.trim());
        pane.wait_for("shell>");
        pane
    }

    /// A pane that exists already, by any tmux target.
    pub fn pane(&self, target: &str) -> Pane<'_> {
        Pane {
            sandbox: self,
            target: target.to_owned(),
        }
    }

    /// Empty if no server was ever started here.
    fn ask_tmux(&self, args: &[&str]) -> String {
        let mut entries = fs::read_dir(&self.root).into_iter().flatten().flatten();
        if entries.any(|entry| entry.file_name().to_string_lossy().starts_with("tmux-")) {
            self.attempt(self.program("tmux").args(args))
        } else {
            String::new()
        }
    }

    pub(super) fn tmux_server(&self) -> Option<u32> {
        let pid = self.ask_tmux(&["display-message", "-p", "#{pid}"]);
        pid.trim().parse().ok()
    }

    pub(super) fn all_screens(&self) -> String {
        let describe = |pane| {
            let screen = self.ask_tmux(&["capture-pane", "-p", "-t", pane]);
            format!("--- pane {pane}\n{}\n", screen.trim_end())
        };
        let panes = self.ask_tmux(&["list-panes", "-a", "-F", "#{pane_id}"]);
        panes.lines().map(describe).collect()
    }
}

impl Pane<'_> {
    pub fn target(&self) -> &str {
        &self.target
    }

    pub fn screen(&self) -> String {
        self.sandbox
            .tmux(&["capture-pane", "-p", "-t", &self.target])
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        wait_until(&format!("{text:?} on the screen"), || {
            self.screen().contains(text)
        });
    }

    /// Presses keys by their tmux names, such as `Escape`.
    pub fn press(&self, keys: &[&str]) {
        self.sandbox
            .tmux(&[&["send-keys", "-t", &self.target], keys].concat());
    }

    /// Types without submitting.
    pub fn type_text(&self, text: &str) {
        self.press(&["-l", "--", text]);
    }

    /// Pastes and submits.
    pub fn say(&self, text: &str) {
        let file = self.sandbox.write(self.sandbox.root.join("paste"), text);
        self.sandbox.tmux(&["load-buffer", file.to_str().unwrap()]);
        self.sandbox
            .tmux(&["paste-buffer", "-p", "-d", "-t", &self.target]);
        self.press(&["Enter"]);
    }
}
