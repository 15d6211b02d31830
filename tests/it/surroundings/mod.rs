//! What stands around a session on people's machines, with the real Claude Code.

mod launchers;
mod prompts;
mod settings;
