//! State and events, put into words, tables and pages.
//!
//! Invariant: text from a session is made inert on its way into any view.

mod describe;
mod overview;
mod tone;

pub use describe::{describe, progress_line};
pub use overview::{Overview, Project};
pub use tone::Tone;
