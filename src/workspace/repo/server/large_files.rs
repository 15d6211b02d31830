//! The content that Git LFS keeps outside the commits.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::workspace::repo::{Error, Git, Result};

/// One repository's store of LFS objects.
pub struct LfsStore(PathBuf);

impl LfsStore {
    /// `None` if git-lfs is not installed.
    pub fn of(git: Git) -> Option<Self> {
        let told = git.run_blocking(&["lfs", "env"]).ok()?;
        let mut lines = told.lines();
        let folder = lines.find_map(|line| line.strip_prefix("LocalMediaDir="))?;
        Some(Self(git.folder.join(folder)))
    }

    pub fn are_used(git: Git, commit: &str) -> bool {
        let search = ["grep", "-q", "filter=lfs", commit, "--", "*.gitattributes"];
        git.run_blocking(&search).is_ok()
    }

    /// The ids in one commit, or in the changes between two.
    pub fn named_in(git: Git, commits: &[&str]) -> Result<BTreeSet<String>> {
        let listed = git.run_blocking(&[&["lfs", "ls-files", "--long"], commits].concat())?;
        let ids = listed.lines().filter_map(|line| line.split(' ').next());
        Ok(ids.filter(|id| is_id(id)).map(String::from).collect())
    }

    pub fn held(&self) -> BTreeSet<String> {
        let inside = |folder: PathBuf| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.map(|entry| entry.path())
        };
        let files = inside(self.0.clone()).flat_map(inside).flat_map(inside);
        files.filter_map(|file| id_of(&file)).collect()
    }

    pub fn file(&self, id: &str) -> PathBuf {
        self.0.join(&id[..2]).join(&id[2..4]).join(id)
    }

    /// Moves in the objects in `folder`. One that is here already stays as it is.
    pub fn take_from(&self, folder: &Path) -> Result<()> {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let place = id_of(&entry.path()).map(|id| self.file(&id));
            let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            if let Some(place) = place.filter(|place| is_file && !place.exists()) {
                super::parcel::move_file(&entry.path(), &place).map_err(Error::sending(&place))?;
            }
        }
        Ok(())
    }
}

fn id_of(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_str()?;
    is_id(name).then(|| name.into())
}

fn is_id(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
