//! Digests of files and of whole folders. They are stored, so they must not vary between builds.

use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use blake3::Hasher;
use ignore::{DirEntry, WalkBuilder};

use super::status::{self, Status};
use crate::model::Tree;
use crate::model::config::PROJECT_FOLDER;

/// Past these, a fingerprint knows a file by its size and time instead of reading it.
const LARGEST_FILE: u64 = 8 << 20;
const MOST_BYTES: u64 = 64 << 20;
const MOST_WALKED: usize = 50_000;

/// What tools generate. Without a repository there is no .gitignore to say so.
const GENERATED: [&str; 9] = [
    PROJECT_FOLDER,
    ".git",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".venv",
    "__pycache__",
    "node_modules",
    "target",
];

/// HEAD and the content of every change; without a repository, of every file. It blocks.
///
/// Staging a file or switching to a new branch leaves it as it is.
pub fn fingerprint(folder: &Path) -> Tree {
    match status::read(folder) {
        Ok(Some(status)) => of_checkout(&status),
        Ok(None) | Err(_) => combine(folder, None, &walk(folder)),
    }
}

pub fn of_checkout(status: &Status) -> Tree {
    combine(&status.root, status.head.as_deref(), &status.changes)
}

fn combine<'a>(
    root: &Path,
    head: Option<&str>,
    paths: impl IntoIterator<Item = &'a PathBuf>,
) -> Tree {
    let mut hasher = Hasher::new();
    hasher.update(head.unwrap_or_default().as_bytes());
    let mut unread = MOST_BYTES;
    let mut affordable = |size| {
        let fits = size <= LARGEST_FILE.min(unread);
        unread -= if fits { size } else { 0 };
        fits
    };
    for path in paths {
        hasher.update(path.as_os_str().as_encoded_bytes());
        hasher.update(&[0]);
        hasher.update(&digest_if(&root.join(path), &mut affordable).to_le_bytes());
    }
    Tree(shorten(&hasher))
}

/// The whole content of one file, however large. A missing file has a digest too.
pub fn digest(path: &Path) -> u64 {
    digest_if(path, &mut |_| true)
}

fn digest_if(path: &Path, affordable: &mut dyn FnMut(u64) -> bool) -> u64 {
    let Ok(metadata) = path.symlink_metadata() else {
        return 0;
    };
    let mut hasher = Hasher::new();
    if metadata.is_symlink() {
        let target = fs::read_link(path).unwrap_or_default();
        hasher.update(b"link");
        hasher.update(target.as_os_str().as_encoded_bytes());
    } else if metadata.is_dir() {
        // A submodule. Any other folder would lead back to the checkout that we are in.
        if status::root(path).is_some_and(|root| root == path) {
            return fingerprint(path).0;
        }
        hasher.update(b"folder");
    } else {
        // Opening a pipe or a device could block for ever.
        let read = metadata.is_file()
            && affordable(metadata.len())
            && File::open(path).is_ok_and(|file| hasher.update_reader(file).is_ok());
        if !read {
            hasher.update(stamp(&metadata).as_bytes());
        }
    }
    shorten(&hasher)
}

fn stamp(metadata: &Metadata) -> String {
    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    let age = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("{} {}", metadata.len(), age.as_nanos())
}

fn shorten(hasher: &Hasher) -> u64 {
    let mut bytes = [0; 8];
    hasher.finalize_xof().fill(&mut bytes);
    u64::from_le_bytes(bytes)
}

/// The files under `folder`, relative to it: the shallowest, if there are too many.
pub fn walk(folder: &Path) -> Vec<PathBuf> {
    let is_folder = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let is_generated = move |entry: &DirEntry| {
        is_folder(entry) && GENERATED.iter().any(|name| entry.file_name() == *name)
    };
    let mut walker = WalkBuilder::new(folder);
    walker
        .standard_filters(false)
        .filter_entry(move |entry| !is_generated(entry))
        .sort_by_file_name(Ord::cmp)
        .min_depth(Some(1));
    let mut entries: Vec<_> = walker.build().flatten().take(MOST_WALKED + 1).collect();
    if entries.len() > MOST_WALKED {
        // The walk is depth first, so one huge folder would hide all that sorts after it.
        let level = |depth| walker.max_depth(Some(depth)).min_depth(Some(depth)).build();
        let levels = (1..=MOST_WALKED).flat_map(level);
        entries = levels.flatten().take(MOST_WALKED).collect();
    }
    entries.sort_by_key(DirEntry::depth);
    let files = entries.iter().filter(|entry| !is_folder(entry));
    files
        .filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.to_owned()))
        .collect()
}

/// A relative path as git and the events spell it.
pub fn spell(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/")
}
