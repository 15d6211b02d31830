//! State and events, put into words, tables and pages.
//!
//! Invariant: text from a session is made inert on its way into any view.

pub mod checkpoints;
mod costs;
mod dashboard;
pub mod describe;
mod history;
mod layout;
pub mod logs;
mod overview;
mod queue;
mod readiness;
mod report;
pub mod status;
mod timeline;
mod tone;
pub mod why;

pub use self::checkpoints::{checkpoints, checkpoints_json};
pub use self::costs::Costs;
pub use self::dashboard::{Dashboard, Intent};
pub use self::describe::{describe, progress_line};
pub use self::history::Histories;
pub use self::overview::{Overview, ProjectView, SupervisorView, is_archived};
pub use self::queue::{QueueView, TaskState, TaskView};
pub use self::readiness::{Evening, Readiness};
pub use self::report::{NightReport, RunReport};
pub use self::status::{status, summary};
pub use self::tone::Tone;
pub use self::why::why;
