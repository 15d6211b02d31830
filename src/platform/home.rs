//! The folder that holds our own files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// `$WATCHDOG_HOME`, or `~/.claude-automation`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn from_env() -> io::Result<Self> {
        let path = env::var_os("WATCHDOG_HOME")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
            .or_else(|| env::home_dir().map(|home| home.join(".claude-automation")))
            .ok_or_else(|| io::Error::other("no home folder is known; set WATCHDOG_HOME"))?;
        std::path::absolute(path).map(Self)
    }

    /// Creates the folder, open to its owner only.
    pub fn create(&self) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.0)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }
}
