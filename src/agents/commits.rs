//! What git, or a hook of git's, last said against a commit of the session's.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::{last_lines, pattern};

const OUTPUT_BYTES: usize = 2000;

/// The session's last `git commit`. It is read from the transcript, since to run the hooks again
/// would run the session's code outside any confinement.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LastCommit {
    /// The id of its call.
    call: String,
    /// The end of its output, if it failed.
    pub refusal: Option<String>,
}

impl LastCommit {
    pub fn note_call(&mut self, id: &str, command: &str) {
        if is_commit(command) {
            self.call = id.into();
        }
    }

    pub fn note_result(&mut self, id: &str, output: &str, is_error: bool) {
        if id == self.call {
            self.refusal = refusal(output, is_error);
        }
    }
}

/// The command may be a shell's argument, in quotes.
pub fn is_commit(command: &str) -> bool {
    static COMMITS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\bgit(\s+-\S+(\s+[^-\s]\S*)?)*\s+commit([\s;&|)'"]|$)"#));
    COMMITS.is_match(command)
}

/// The end of a commit's output, if it failed.
pub fn refusal(output: &str, has_failed: bool) -> Option<String> {
    has_failed.then(|| last_lines(output.trim(), OUTPUT_BYTES).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_is_known_behind_gits_own_flags_and_in_a_shell() {
        for command in ["git -C x commit -m A", "bash -lc 'git -c a=b commit'"] {
            assert!(is_commit(command), "{command}");
        }
        assert!(!is_commit("git commit-tree HEAD") && !is_commit("git log --grep commit"));
    }
}
