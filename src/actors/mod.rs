//! The five actors.

pub mod decider;
pub mod health;
mod note;
pub mod outbox;
