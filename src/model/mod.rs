//! Events, state and the rules. Nothing here performs I/O or reads a clock.

pub mod budget;
pub mod config;
pub mod secrets;
pub mod skills;
