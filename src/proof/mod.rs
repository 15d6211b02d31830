//! Runs the check, and audits it.

pub mod audit;
pub mod check;
mod prover;
mod review;

pub use self::prover::{Prover, without_workspace};
pub use self::review::review_brief;
