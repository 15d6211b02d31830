//! Claude Code's own formats.

pub mod limit;
pub mod screen;
