//! The five actors. They route messages and own timers; the model decides.

pub mod decider;
mod detector;
mod executor;
mod health;
mod open_log;
mod outbox;
mod project;
mod proving;
mod serve;
mod shared;
mod state_file;
mod stopping;
mod supervisor;
mod task_jobs;
mod tracking;

pub use open_log::OpenLog;
pub use serve::serve;
pub use stopping::order_to_stop;
