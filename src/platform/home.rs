//! The folder that holds our own files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const DEFAULT_NAME: &str = ".claude-automation";
const MAX_OUTPUT_BYTES: u64 = 10 << 20;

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
            .or_else(|| env::home_dir().map(|home| home.join(DEFAULT_NAME)))
            .ok_or_else(|| io::Error::other("no home folder is known; set WATCHDOG_HOME"))?;
        std::path::absolute(path).map(Self)
    }

    /// Creates the folder, open to its owner only.
    pub fn create(&self) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.0)?;
        #[cfg(unix)]
        if self.is_ours_alone() {
            use std::os::unix::fs::PermissionsExt;
            // Some file systems have no modes; `doctor` reports a folder that stays open.
            let _ = fs::set_permissions(&self.0, fs::Permissions::from_mode(0o700));
        }
        Ok(())
    }

    /// `WATCHDOG_HOME` may name a folder with other uses, whose mode is not ours to change.
    #[cfg(unix)]
    fn is_ours_alone(&self) -> bool {
        self.0.ends_with(DEFAULT_NAME)
            || self.0.read_dir().is_ok_and(|mut all| all.next().is_none())
    }

    /// Whether other users may look inside. On Windows it inherits the profile's protection.
    pub fn is_open_to_others(&self) -> bool {
        #[cfg(unix)]
        return self
            .0
            .metadata()
            .is_ok_and(|folder| std::os::unix::fs::MetadataExt::mode(&folder) & 0o077 != 0);
        #[cfg(windows)]
        false
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Tells this home from any other, by whichever path it was reached.
    pub fn digest(&self) -> blake3::Hash {
        let path = dunce::canonicalize(&self.0).unwrap_or_else(|_| self.0.clone());
        blake3::hash(path.as_os_str().as_encoded_bytes())
    }

    /// Where new worktrees go. Web servers refuse a file under a folder whose name begins with a dot.
    /// So a home with such a name in its path has them beside that folder, under a name made of
    /// the rest of its path, such as `~/claude-automation-worktrees`. Unless that rest is one
    /// name after one dot, its digest is added, since `.a/b` and `.a-b` have the same words.
    pub fn worktrees(&self) -> PathBuf {
        let real = dunce::canonicalize(&self.0).unwrap_or_else(|_| self.0.clone());
        let names = Vec::from_iter(real.iter().map(|name| name.to_string_lossy()));
        let plain = names
            .iter()
            .take_while(|name| !name.starts_with('.'))
            .count();
        let parent = PathBuf::from_iter(real.iter().take(plain));
        if plain == names.len() || !is_own_folder(&parent) {
            return self.inner_worktrees();
        }
        let rest = names[plain..].join("/");
        let words = names[plain..]
            .iter()
            .map(|name| name.trim_start_matches('.'));
        let mut name = Vec::from_iter(words).join("-");
        if rest != format!(".{name}") {
            name = format!(
                "{name}-{:.8}",
                blake3::hash(rest.as_bytes()).to_hex().as_str()
            );
        }
        parent.join(name + "-worktrees")
    }

    /// The folder for worktrees within the home. It may hold older ones when new ones go elsewhere.
    pub fn inner_worktrees(&self) -> PathBuf {
        self.join("worktrees")
    }

    /// Each folder that may hold worktrees.
    pub fn worktree_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.inner_worktrees(), self.worktrees()];
        folders.dedup();
        folders
    }

    /// Where a server keeps the repositories that laptops send. It is beside the worktrees, since an
    /// agent commits into them.
    pub fn mirrors(&self) -> PathBuf {
        let worktrees = self.worktrees();
        let name = worktrees.file_name().unwrap_or_default().to_string_lossy();
        worktrees.with_file_name(format!("{}mirrors", name.trim_end_matches("worktrees")))
    }

    /// Where the branches of web sessions are checked out.
    pub fn web_checkouts(&self) -> PathBuf {
        self.join("web")
    }

    /// Where a supervisor in the background sends what it would have printed.
    pub fn output(&self) -> PathBuf {
        self.join("supervisor.out")
    }

    /// Moves a large [`Self::output`] aside. It is copied, since its writers keep it open.
    pub fn trim_output(&self) -> io::Result<()> {
        let output = self.output();
        if output
            .metadata()
            .is_ok_and(|file| file.len() > MAX_OUTPUT_BYTES)
        {
            fs::copy(&output, output.with_extension("out.1"))?;
            fs::File::options().write(true).open(output)?.set_len(0)?;
        }
        Ok(())
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }
}

/// Whether we may make a folder in it, and no other user could have made that first.
fn is_own_folder(folder: &Path) -> bool {
    #[cfg(unix)]
    let is_own =
        |found: fs::Metadata| std::os::unix::fs::MetadataExt::uid(&found) == super::user::id();
    #[cfg(windows)]
    let is_own = |found: fs::Metadata| found.is_dir();
    folder.metadata().is_ok_and(is_own) && !super::copying::is_shared_folder(folder)
}
