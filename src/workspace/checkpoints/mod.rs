//! The scan of a working folder, and the checkpoints that come of it.
//!
//! Invariants:
//! - A scan gives the same `Content` whether or not its files could be stored.
//! - Only `restore` and `branch` write in a person's checkout.

mod belongings;
mod branch;
mod diff;
mod error;
mod filling;
mod history;
mod index;
mod large;
mod later;
mod ledger;
mod linked;
mod losses;
mod modes;
mod objects;
mod patterns;
mod planner;
mod reach;
mod restore;
mod store;
mod take;
mod tidy;

pub use self::diff::{ChangeKind, CheckpointDiff, FileDiff, PathChange};
pub use self::error::Error;
pub use self::ledger::{CheckResult, Checkpoint, Ledger, Point, Why};
pub use self::objects::{EntryKind, Objects, Snapshot, make_way};
pub use self::restore::{LeftAlone, Paths, Restoration, Scope};
pub use self::store::Store;
pub use self::take::{Occasion, Taken};
pub use self::tidy::sweep;

/// The result of any use of a store.
pub type Result<T> = std::result::Result<T, Error>;
