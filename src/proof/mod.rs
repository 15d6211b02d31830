//! Runs the check, and audits it.

pub mod audit;
pub mod check;
pub mod prover;
