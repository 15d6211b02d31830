//! A scratch copy of a checkpoint, with the checkout's ignored files beside it.
//!
//! Those are copied and not linked, since a check writes to some of them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use ignore::{DirEntry, WalkBuilder};
use tempfile::TempDir;

use super::Workspace;
use super::checkpoints::{Checkpoint, EntryKind, Error, Result, Snapshot, make_way};
use super::repo::{self, Git};
use crate::model::Env;
use crate::model::config::PROJECT_FOLDER;
use crate::platform::{Home, LOW_DISK_BYTES, free_space, make_link};

/// In the watchdog's home.
const FOLDER: &str = "replays";
const MOST_BYTES: u64 = 5_000_000_000;
const TOO_LARGE: &str = "its ignored files are over 5 GB, or more than the disk has room for";
/// Never copied: a stale cache could run in place of a test that was put back, and no runner needs one.
const CACHES: [&str; 6] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    "incremental",
    PROJECT_FOLDER,
];

/// A checkout in the watchdog's home, in which a check can run without touching the person's files.
/// It is deleted when dropped.
pub struct ScratchCopy {
    pub root: PathBuf,
    /// What a check runs in there.
    pub env: Env,
    original: PathBuf,
    scratch: Option<TempDir>,
}

/// What one file of a copy is put back to.
#[derive(Clone, Debug, PartialEq)]
pub enum Reverted {
    /// The file of the first checkpoint.
    Original,
    Absent,
    /// The new file, with some of its original parts.
    Mixed(String),
}

impl Drop for ScratchCopy {
    fn drop(&mut self) {
        // Deleting gigabytes takes long, and the supervisor's thread must not wait for it.
        let scratch = self.scratch.take();
        std::thread::spawn(move || drop(scratch));
    }
}

/// Deletes the copies that a crash left. Call it before any is made.
pub fn remove_leftovers(home: &Home) {
    let entries = fs::read_dir(home.join(FOLDER)).into_iter().flatten();
    let is_copy = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with("copy-");
    for copy in entries.flatten().filter(is_copy) {
        let _ = fs::remove_dir_all(copy.path());
    }
}

impl Workspace {
    /// `files` are those of `checkpoint`, and `env` is the check's in the checkout. It blocks.
    pub fn copy(
        &self,
        checkpoint: &Checkpoint,
        files: &Snapshot,
        env: &Env,
    ) -> Result<ScratchCopy> {
        let parent = self.home.join(FOLDER);
        let original = checkpoint.root.clone();
        let scratch = Home::at(&parent)
            .create()
            .and_then(|()| TempDir::with_prefix_in("copy-", dunce::canonicalize(&parent)?));
        let scratch = scratch.map_err(Error::at(&parent))?;
        let root = scratch
            .path()
            .join(original.file_name().unwrap_or("copy".as_ref()));
        fs::create_dir(&root).map_err(Error::at(&root))?;
        // A check that needs git then fails with either harness, which the audit reports.
        let _ = lend_history(&original, &root, checkpoint.head.as_deref());
        let mut copy = ScratchCopy {
            root,
            env: Env::new(),
            original,
            scratch: Some(scratch),
        };
        copy.add_ignored(&self.home, files)
            .map_err(Error::at(&copy.original))?;
        files.extract(&copy.root)?;
        copy.env = copy.redirect_env(env);
        Ok(copy)
    }
}

impl ScratchCopy {
    fn add_ignored(&self, home: &Home, files: &Snapshot) -> io::Result<()> {
        let is_cache = |name: &OsStr| CACHES.iter().any(|cache| name == *cache);
        let left_out = files.paths_of(EntryKind::LeftOut);
        let mut tops = repo::ignored(&self.original);
        tops.extend(left_out.map(|path| path.to_path_lossy().into()));
        tops.retain(|top| {
            !top.iter().any(is_cache) && !home.path().starts_with(self.original.join(top))
        });
        // Cargo's `target` only saves time, so it goes last, and only if it fits.
        tops.sort_by_key(|top| top.ends_with("target"));
        let mut room = free_space(&self.root)?
            .saturating_sub(LOW_DISK_BYTES)
            .min(MOST_BYTES);
        let own = home.path().to_owned();
        let is_wanted = move |entry: &DirEntry| entry.path() != own && !is_cache(entry.file_name());
        for top in &tops {
            let place = self.original.join(top);
            let entries: Vec<_> = if place.is_symlink() {
                vec![place]
            } else {
                let walk = WalkBuilder::new(&place)
                    .standard_filters(false)
                    .filter_entry(is_wanted.clone())
                    .build();
                walk.flatten().map(DirEntry::into_path).collect()
            };
            let found = entries.iter().flat_map(fs::symlink_metadata);
            match room.checked_sub(found.map(|metadata| metadata.len()).sum()) {
                Some(left) => room = left,
                None if top.ends_with("target") => continue,
                None => return Err(io::Error::other(TOO_LARGE)),
            }
            make_way(&self.root, top)?;
            for entry in &entries {
                match self.add(entry) {
                    Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
                    // The session may be deleting it, and a check that needs it will say so.
                    Ok(()) | Err(_) => {}
                }
            }
        }
        Ok(())
    }

    fn add(&self, from: &Path) -> io::Result<()> {
        let metadata = from.symlink_metadata()?;
        let to = self.in_copy(from);
        if metadata.is_dir() {
            fs::create_dir(to)
        } else if metadata.is_symlink() {
            make_link(&self.in_copy(&fs::read_link(from)?), &to)
        } else if metadata.is_file() {
            fs::copy(from, &to)?;
            // Build tools go by times, and would otherwise build every dependency again.
            fs::File::options()
                .write(true)
                .open(&to)?
                .set_modified(metadata.modified()?)
        } else {
            Ok(())
        }
    }

    fn redirect_env(&self, env: &Env) -> Env {
        let redirect = |(name, value): (&String, &String)| (name.clone(), self.redirect(value));
        let mut env: Env = env.iter().map(redirect).collect();
        // An editable install still imports from the checkout, and would write its bytecode there.
        env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
        // If both built into one folder, the copy's build could later pass for the checkout's.
        env.retain(|name, value| {
            name != "CARGO_TARGET_DIR" || Path::new(value).starts_with(&self.root)
        });
        env
    }

    /// A path outside the checkout stays as it is.
    pub fn in_copy(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.original)
            .map_or_else(|_| path.into(), |inner| self.root.join(inner))
    }

    /// Text that names the checkout, such as a command or a variable, names the copy instead.
    pub fn redirect(&self, text: &str) -> String {
        let pattern = format!(
            r"{}($|[^\w.-])",
            regex::escape(&self.original.to_string_lossy())
        );
        let to_copy = |groups: &regex::Captures| format!("{}{}", self.root.display(), &groups[1]);
        regex::Regex::new(&pattern).map_or_else(
            |_| text.into(),
            |regex| regex.replace_all(text, to_copy).into(),
        )
    }

    /// The same for these scripts, and for each of the checkpoint's links.
    pub fn redirect_files(&self, scripts: &BTreeSet<String>, files: &Snapshot) -> io::Result<()> {
        let scripts = scripts.iter().map(|script| self.root.join(script));
        for script in scripts.filter(|script| !script.is_symlink()) {
            if let Ok(text) = fs::read_to_string(&script) {
                fs::write(&script, self.redirect(&text))?;
            }
        }
        for link in files.paths_of(EntryKind::Link) {
            let link = self.root.join(link.to_path_lossy());
            if let Ok(target) = fs::read_link(&link) {
                fs::remove_file(&link)?;
                make_link(&self.in_copy(&target), &link)?;
            }
        }
        Ok(())
    }

    pub fn revert(&self, name: &[u8], to: &Reverted, start: &Snapshot) -> Result<()> {
        let path = name.to_path_lossy();
        let file = self.root.join(&path);
        make_way(&self.root, &path).map_err(Error::at(&file))?;
        // Removed first, since it may be a link. It may also be gone, or be a folder.
        let _ = fs::remove_file(&file).or_else(|_| fs::remove_dir_all(&file));
        match to {
            Reverted::Original => start.write(name, &self.root),
            Reverted::Absent => Ok(()),
            Reverted::Mixed(text) => fs::write(&file, text).map_err(Error::at(&file)),
        }
    }
}

/// Makes the empty folder `copy` a repository at `head`, which reads the objects of `root` and has
/// no remote to push to.
fn lend_history(root: &Path, copy: &Path, head: Option<&str>) -> repo::Result<()> {
    let git = Git::at_top(copy);
    let clone = [
        "clone",
        "--quiet",
        "--shared",
        "--no-checkout",
        "--origin=origin",
        "--template=",
    ]
    .map(OsStr::new);
    git.bytes_blocking(&[&clone[..], &[root.as_os_str(), ".".as_ref()]].concat())?;
    git.run_blocking(&["config", "remote.origin.url", "nowhere"])?;
    git.run_blocking(&["reset", "--quiet", head.unwrap_or("HEAD")])
        .map(drop)
}
