//! macOS's Notification Center, through a program that can be killed.
//!
//! In a program without an app bundle, the library's call can hang, and it reports no failure.

use std::process::Command;
use std::time::Duration;

use super::{Toast, Undelivered};
use crate::model::text::clip;
use crate::platform::ChildJob;

/// The text comes as the last two arguments, so none of it is ever read as AppleScript.
const SCRIPT: [&str; 3] = [
    "on run argv",
    "display notification (item -1 of argv) with title (item -2 of argv)",
    "end run",
];
/// Shorter than the wait for a toast, so that a hang is reported as osascript's.
const TIMEOUT: Duration = Duration::from_secs(8);

#[cfg(target_os = "macos")]
pub(super) fn shower() -> impl FnMut(&Toast) -> Result<(), Undelivered> {
    |toast| run(command(toast))
}

fn command(toast: &Toast) -> Command {
    let mut command = Command::new("/usr/bin/osascript");
    command.args(SCRIPT.iter().flat_map(|line| ["-e", line]));
    command.args(["--", &toast.title, &toast.body]);
    command
}

fn run(command: Command) -> Result<(), Undelivered> {
    let cause = match ChildJob::new(command, TIMEOUT).run_blocking() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => clip(&String::from_utf8_lossy(&output.stderr), 200),
        Err(error) => error.to_string(),
    };
    Err(Undelivered::Refused(format!("osascript failed: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_neither_script_nor_option() {
        let title = "-e";
        let body = "\" & (do shell script \"id\") & \"\nend run";
        let command = command(&Toast {
            title: title.into(),
            body: body.into(),
            #[cfg(not(target_os = "macos"))]
            stays: true,
        });
        assert_eq!(command.get_program(), "/usr/bin/osascript");
        let [first, second, third] = SCRIPT;
        let expected = ["-e", first, "-e", second, "-e", third, "--", title, body];
        assert_eq!(Vec::from_iter(command.get_args()), expected);
    }

    #[test]
    fn a_failure_is_reported_in_the_programs_words() {
        let mut failing = Command::new("/bin/sh");
        failing.args(["-c", "echo no session >&2; exit 1"]);
        let outcome = run(failing);
        let refusal = Undelivered::Refused("osascript failed: no session".into());
        assert_eq!(outcome, Err(refusal));
    }
}
