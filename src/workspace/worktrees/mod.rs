//! Makes a worktree fit to work in: its own environment, and its dependencies.
//!
//! Invariant: what runs in a worktree runs that worktree's code, and writes nothing of the person's.

mod cargo;
mod environment;
mod installers;
mod preview;
mod python;
mod setup;
mod virtualenv;

pub use self::environment::{WorktreeEnv, find_program};
pub use self::installers::package_folders;
pub use self::preview::Preview;
pub use self::setup::{SetUp, set_up, set_up_unnoted};
