//! A project and its run: the events, their fold, and the `step` that decides what follows.

pub(super) mod attempts;
pub(super) mod bounds;
mod command;
pub(super) mod context;
pub mod core;
mod event;
mod hold;
mod ids;
pub(super) mod lifecycle;
pub mod looping;
mod names;
pub mod notice;
pub(super) mod people;
mod phase;
pub mod prompts;
mod refusal;
mod request;
mod routing;
mod run;
mod state;
mod status;
pub mod step;
#[cfg(test)]
mod tests;
mod tickets;
mod work_account;
mod world;

pub use self::bounds::{Circles, UsageLimit};
pub use self::command::Command;
pub use self::event::*;
pub use self::hold::*;
pub use self::ids::*;
pub use self::names::*;
pub use self::phase::*;
pub use self::refusal::*;
pub use self::request::*;
pub use self::routing::*;
pub use self::run::*;
pub use self::state::*;
pub use self::status::*;
pub use self::work_account::WorkAccount;
pub use self::world::*;
