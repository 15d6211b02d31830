//! Has the system keep a program, and all that it starts, to some paths.
//!
//! It guards against accidents. The network and other programs' sockets stay open.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;

use std::path::{Path, PathBuf};

pub use self::os::{Confinement, mechanism};

/// What a confined program may use. It may read all that is not hidden. Each path is canonical,
/// and stands for all beneath it.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    pub hidden: Vec<PathBuf>,
    /// These and `writable` outrank `hidden`.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl Reach {
    pub fn may_write(&self, path: &Path) -> bool {
        self.writable.iter().any(|top| path.starts_with(top))
    }
}
