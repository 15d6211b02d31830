//! The product, tested through its command line. One binary keeps the build short.

// A helper that cannot do its part should fail its test on the spot.
#![allow(clippy::unwrap_used)]
// Other systems leave some tests out, and with them the only uses of some helpers.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

#[cfg(unix)]
mod audit;
#[cfg(unix)]
mod checkpoints;
#[cfg(unix)]
mod clean_up;
#[cfg(unix)]
mod codex;
mod commands;
mod config;
#[cfg(unix)]
mod confinement;
mod crash;
mod demo;
mod gauntlet;
mod install;
mod judge;
mod layering;
#[cfg(unix)]
mod leaks;
mod looping;
mod manual;
mod notify;
mod phases;
mod plans;
mod platform;
#[cfg(unix)]
mod queue;
mod reading;
mod runs;
#[cfg(unix)]
mod server;
mod simulation;
#[cfg(unix)]
mod snapshots;
mod support;
#[cfg(unix)]
mod surroundings;
mod views;
mod web;
#[cfg(unix)]
mod worktrees;
