//! The inside of the `claude-watchdog` program. Its commands are the interface; this is not.

#[doc(hidden)]
pub mod agents;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod journal;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod proof;
#[doc(hidden)]
pub mod supervisor;
#[doc(hidden)]
pub mod views;
#[doc(hidden)]
pub mod workspace;
