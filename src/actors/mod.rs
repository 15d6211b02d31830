//! The five actors.

pub mod decider;
