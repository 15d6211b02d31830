//! Claude Code: its formats, its sessions, and the `Agent` that hides them.
//!
//! Few of the formats are stable, so every reader here ignores what it does not know.

mod agent;
pub(super) mod flags;
mod interactive;
pub(super) mod lenient;
mod limit;
pub(super) mod price;
pub(super) mod profile;
mod program;
mod protocol;
mod registry;
pub mod screen;
mod session;
pub(super) mod settings;
mod setup;
mod tools;
pub mod tracker;
mod transcript;

pub(super) use self::agent::ClaudeCode;
pub use self::limit::zone::Zone;
pub(super) use self::program::config_dir::ConfigDir;
use self::program::{command, takes_argument};
pub(super) use self::program::{launch_env, program};
pub use self::registry::registered;
pub(super) use self::session::ClaudeCommons;
pub use self::session::KeysError;
pub(super) use self::setup::plugin::offer_hook;
pub(super) use self::transcript::{TranscriptReader, cost_of_stream, status_may_pass};

/// A capture from the real Claude Code.
#[cfg(test)]
fn fixture(name: &str) -> String {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(root.join("fixtures/claude").join(name)).unwrap()
}
