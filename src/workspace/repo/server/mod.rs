//! A server's mirror of a laptop's checkout, and what travels between the two.
//!
//! Invariant: the laptop has the last word on the person's branches, and the server on the landing
//! branches. Each step can be taken again, so a dropped connection loses nothing and doubles nothing.

mod large_files;
mod mirror;
mod original;
mod parcel;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::mirror::Mirror;
pub use self::original::Original;
pub use self::parcel::Parcel;

/// In a mirror: the commit that was last pushed, and the merge that was last proved.
const INCOMING: &str = "refs/watchdog/incoming";
const OFFER: &str = "refs/watchdog/offer";
/// Beside a mirror, the folder of the files that came from outside the checkout.
const BESIDE: &str = ".outside";

/// What a mirror has already.
#[derive(Serialize, Deserialize)]
pub struct Holdings {
    pub has_commit: bool,
    /// The ids of its LFS objects.
    large_files: BTreeSet<String>,
}

/// What a mirror is to look like.
#[derive(Default, Serialize, Deserialize)]
pub struct MirrorState {
    commit: String,
    branch: Option<String>,
    /// All of the person's.
    branches: Vec<String>,
    /// Keys of git's config.
    settings: BTreeMap<String, String>,
    uses_lfs: bool,
    /// The ignored files in the parcel, if they take the place of those that were sent before.
    included: Option<Vec<String>>,
}
