//! Where this program is, even after an upgrade.

use std::path::PathBuf;
use std::{env, io};

/// The path that we were started from. After an upgrade the system calls that deleted.
#[derive(Clone, Debug)]
pub struct OwnProgram {
    resolved: PathBuf,
    /// As it was typed, which is often a link that an upgrade points at a new folder.
    typed: Option<PathBuf>,
}

impl OwnProgram {
    pub fn find() -> io::Result<Self> {
        Ok(Self {
            resolved: env::current_exe()?,
            typed: env::args_os().next().and_then(|it| which::which(it).ok()),
        })
    }

    /// An upgrade may have removed the old version's folder.
    pub fn path(&self) -> PathBuf {
        let on_path = || which::which(env!("CARGO_PKG_NAME")).ok();
        let mut known = [Some(&self.resolved), self.typed.as_ref()]
            .into_iter()
            .flatten();
        let found = known.find(|path| path.is_file()).cloned().or_else(on_path);
        found.unwrap_or_else(|| self.resolved.clone())
    }
}
