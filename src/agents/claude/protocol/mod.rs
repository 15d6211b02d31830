//! The messages that pass between Claude Code and us: by hooks, by an inbox, and on pipes.

pub mod hook;
pub mod inbox;
pub mod query;
pub mod stream;
