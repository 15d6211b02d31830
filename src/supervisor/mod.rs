//! The daemon: five actors, the socket and the notices. It routes messages and owns timers, and the
//! model decides.

pub mod actors;
mod connection;
mod health;
pub mod heartbeat;
pub mod ipc;
mod notify;
mod open_log;
mod prune;
mod queue;
pub(crate) mod reboot;
mod router;
mod serve;
mod signals;
mod state_file;

pub(crate) use self::notify::{NoticeChannel, reach};
pub(crate) use self::open_log::OpenLog;
pub(crate) use self::prune::{Remnant, find_remnants, purge};
pub(crate) use self::serve::serve;
pub(crate) use self::signals::order_to_stop;
