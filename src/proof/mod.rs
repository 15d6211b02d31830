//! Runs the check, and audits it.

pub mod audit;
pub mod check;
mod prover;
mod records;

pub use self::audit::review_brief;
pub use self::prover::{Prover, without_workspace};
