//! Finds out whether a check passes because of the work, or because the work changed the check.
//!
//! Invariant: nothing here writes in the person's checkout. Checks run on a scratch copy.

mod comparison;
mod conclusions;
mod copy;
mod doctests;
mod examine;
mod inventory;
mod means;
mod notes;
mod records;
mod replay;
mod tokens;
mod work;

pub use self::copy::{FOLDER, remove_leftovers};
pub use self::examine::Auditor;
pub use self::means::{is_plugin, is_test};
pub use self::records::{Record, Slot};
pub use self::replay::Runner;
pub use self::work::{FileChange, Work};
