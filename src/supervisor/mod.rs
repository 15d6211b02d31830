//! The daemon: five actors, the socket and the notices. It routes messages and owns timers, and the
//! model decides.

pub mod actors;
mod connection;
mod health;
pub mod ipc;
pub mod notify;
mod open_log;
pub mod prune;
mod queue;
mod router;
pub mod serve;
mod state_file;
mod stopping;

pub use self::actors::supervisor::Close;
pub use self::connection::{Successor, listen};
pub use self::open_log::OpenLog;
pub use self::queue::{note_lost_environments, run_queue};
pub use self::router::CommandRouter;
pub use self::serve::serve;
pub use self::stopping::order_to_stop;
