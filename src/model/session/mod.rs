//! The session that a project drives: what it shows, what we tell it, and its mishaps.

pub mod account;
pub(super) mod delivery;
pub(super) mod dialog;
pub mod extra_usage;
pub(super) mod gates;
mod instruction;
mod interruption;
mod lead;
pub mod mentions;
mod observation;
pub(super) mod observe;
mod profile;
pub mod prompts;
pub(super) mod questions;
pub(super) mod recovery;
pub mod replies;
mod turn;

pub use self::instruction::*;
pub use self::lead::*;
pub use self::observation::*;
pub use self::profile::*;
pub use self::turn::*;
