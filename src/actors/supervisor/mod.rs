//! The Supervisor, and the way by which commands and hooks reach it.

mod actor;
mod connection;
mod queue;
mod router;
#[cfg(test)]
mod tests;
mod watcher;

pub use self::actor::Close;
pub use self::connection::{Successor, listen};
pub use self::queue::{note_lost_environments, run_queue};
pub use self::router::CommandRouter;
