//! State and events, put into words, tables and pages.
//!
//! Invariant: text from a session is made inert on its way into any view.

mod checkpoints;
mod costs;
mod dashboard;
mod describe;
mod describe_queue;
mod history;
mod layout;
mod overview;
mod queue;
mod report;
mod status;
mod timeline;
mod tone;
mod why;

pub use checkpoints::{checkpoints, checkpoints_json};
pub use costs::Costs;
pub use dashboard::{Dashboard, Intent};
pub use describe::{describe, progress_line};
pub use history::Histories;
pub use overview::{Overview, Project, is_archived};
pub use queue::{QueueView, TaskState, TaskView};
pub use report::{NightReport, Report};
pub use status::{status, summary};
pub use tone::Tone;
pub use why::why;
