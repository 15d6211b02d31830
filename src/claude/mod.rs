//! Claude Code's own formats.
//!
//! Few of them are stable interfaces, so every reader here ignores what it does not know.

pub mod caller;
pub mod commands;
mod config_dir;
pub mod flags;
mod history;
pub mod hook;
pub mod inbox;
mod lenient;
pub mod limit;
mod permission;
pub mod plugin;
mod program;
pub mod registry;
pub mod screen;
pub mod settings;
pub mod stream;
pub mod tools;
pub mod transcript;

pub use config_dir::ConfigDir;
pub use permission::{Permission, Ruling};
pub use program::{NotFound, SCRIPTED_AGENT, Version, command, launch_env, program};

fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

/// A capture from the real Claude Code.
#[cfg(test)]
fn fixture(name: &str) -> String {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(root.join("fixtures/claude").join(name)).unwrap()
}
