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
        static COMMITS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\bgit(\s+-\S+(\s+[^-\s]\S*)?)*\s+commit(\s|$)"));
        if COMMITS.is_match(command) {
            self.call = id.into();
        }
    }

    pub fn note_result(&mut self, id: &str, output: &str, is_error: bool) {
        if id == self.call {
            self.refusal = is_error.then(|| last_lines(output.trim(), OUTPUT_BYTES).into());
        }
    }
}
