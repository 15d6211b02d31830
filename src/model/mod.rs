//! Events, state and the rules. Nothing here performs I/O or reads a clock.

pub mod budget;
mod command;
pub mod config;
pub mod decision;
mod event;
mod facts;
mod hold;
mod instruction;
mod lead;
pub mod looping;
mod name;
pub mod notice;
mod observation;
mod prompts;
mod run;
pub mod secrets;
pub mod skills;
mod state;
pub mod step;
pub mod text;
pub mod transition;
mod world;

pub use command::*;
pub use event::*;
pub use facts::*;
pub use hold::*;
pub use instruction::*;
pub use lead::*;
pub use name::*;
pub use observation::*;
pub use run::*;
pub use state::*;
pub use world::*;
