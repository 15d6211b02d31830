//! The Supervisor, and the way by which commands and hooks reach it.

mod actor;
mod connection;
mod router;
#[cfg(test)]
mod tests;
mod watcher;

pub use self::actor::Close;
pub use self::connection::listen;
pub use self::router::CommandRouter;
