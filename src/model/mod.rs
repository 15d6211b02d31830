//! Events, state and the rules. Nothing here performs I/O or reads a clock.

pub mod budget;
pub mod config;
pub mod decision;
mod facts;
pub mod looping;
pub mod notice;
pub mod secrets;
pub mod skills;
pub mod text;
pub mod transition;

pub use facts::*;
