//! What a person, or the supervisor, can ask of a project.

use std::path::PathBuf;

use super::{Goal, Lead, Pinned, Time, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Register {
        config: Pinned,
        source: Option<PathBuf>,
        goal: Goal,
    },
    Import {
        phase: usize,
        paused: bool,
    },
    Unregister,
    Reload(Pinned),
    /// Begin or continue the work, launching this lead if none is alive.
    Run(Lead),
    Adopt(Lead),
    /// This process is about to resume the conversation in a person's terminal.
    Attach(Lead),
    Pause,
    Resume,
    /// `question` guards against answering a later one than was shown.
    Answer {
        verdict: Verdict,
        question: Option<u64>,
    },
    Send {
        text: String,
        take_over: bool,
    },
    StopLoop,
    /// Another session of the same account has hit its usage limit.
    Limit {
        until: Time,
    },
    Woke,
    /// The project's actor keeps failing.
    SetAside {
        reason: String,
    },
}
