//! The inside of the `claude-watchdog` program. Its commands are the interface; this is not.

#[doc(hidden)]
pub mod actors;
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod checkpoints;
#[doc(hidden)]
pub mod claude;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod demo;
#[doc(hidden)]
pub mod ipc;
#[doc(hidden)]
pub mod journal;
#[doc(hidden)]
pub mod judge;
#[doc(hidden)]
pub mod logs;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod notify;
#[doc(hidden)]
pub mod platform;
mod prune;
#[doc(hidden)]
pub mod repo;
#[doc(hidden)]
pub mod sessions;
#[cfg(test)]
mod simulation;
#[doc(hidden)]
pub mod verify;
#[doc(hidden)]
pub mod views;
