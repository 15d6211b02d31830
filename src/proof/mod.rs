//! Runs the check, audits it, and proves what lands.

pub mod audit;
pub mod check;
pub mod landing;
mod prover;
mod records;

pub use self::audit::review_brief;
pub use self::prover::{Prover, without_workspace};
