//! Claude Code: its formats, its sessions, and the `Agent` that hides them.
//!
//! Few of them are stable interfaces, so every reader here ignores what it does not know.

mod agent;
pub mod caller;
pub mod commands;
mod config_dir;
pub mod flags;
mod form;
mod history;
pub mod hook;
pub mod inbox;
mod interactive;
pub(super) mod lenient;
pub mod limit;
mod permission;
pub mod plugin;
pub mod price;
pub(super) mod profile;
mod program;
mod query;
pub mod registered;
pub mod registry;
pub mod screen;
pub mod session;
pub mod settings;
mod setup;
mod shim;
pub mod stream;
pub mod tools;
pub mod tracker;
pub mod transcript;
mod zone;

pub use self::agent::ClaudeCode;
pub use self::config_dir::ConfigDir;
pub use self::form::Form;
pub use self::permission::Permission;
pub use self::program::{Version, command, launch_env, program, takes_argument};
pub use self::query::{Query, Ruling};
pub use self::zone::Zone;
use crate::model::text::lists;

/// A capture from the real Claude Code.
#[cfg(test)]
fn fixture(name: &str) -> String {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(root.join("fixtures/claude").join(name)).unwrap()
}
