//! The console, the text logs and the state files, for people and their scripts.
//!
//! Invariant: all of these are views of the event log. Nothing is read back from them, a failure
//! to write one stops no work, and [`rewrite`] makes them anew.

pub mod console;
mod entries;
mod files;
mod follower;
mod state_files;
mod text_log;

use std::path::PathBuf;

pub use self::console::console;
pub use self::files::{ACTIVITY, rewrite};
pub use self::follower::LogFollower;
pub use super::history::{catch_up, histories};
use crate::model::State;
use crate::model::config::PROJECT_FOLDER;
use crate::platform::Home;

/// Where a project's own files go: in its repository if a person registered it, else in the home.
pub fn folder(home: &Home, state: &State) -> PathBuf {
    if state.source.is_some() {
        state.config.repo_path.join(PROJECT_FOLDER)
    } else {
        home.join("projects").join(state.name.as_str())
    }
}
