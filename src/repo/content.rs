//! Digests of files and of whole folders. They are stored, so they must not vary between builds.

use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use blake3::Hasher;
use git2::{ObjectType, Oid};
use ignore::{DirEntry, WalkBuilder};

use super::Result;
use super::status::{self, Status};
use crate::model::config::PROJECT_FOLDER;
use crate::model::{Content, Scan, Tree};
use crate::platform::is_executable;

/// Past these, a scan knows a file by its size and time instead of reading it.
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

/// Reads the folder. It blocks.
///
/// The tree is HEAD and the content of every change, and the content is that of every file that
/// git does not ignore. Staging a file or switching to a new branch changes neither. Without a
/// repository, both are of every file.
pub fn scan(folder: &Path) -> Result<Scan> {
    let Some(status) = status::read(folder)? else {
        let tree = of_plain_folder(folder);
        let content = Content(tree.0);
        return Ok(Scan { tree, content });
    };
    Ok(Scan {
        tree: of_checkout(&status),
        content: content(&status)?,
    })
}

pub fn of_plain_folder(folder: &Path) -> Tree {
    combine(folder, None, &walk(folder))
}

/// The index already has an id for each unchanged file, so only the changes are hashed, in the way
/// that git will hash them. Where that differs, as under a filter, a commit costs one more check.
fn content(status: &Status) -> Result<Content> {
    let mut files = status::index(&status.root)?;
    let mut budget = Budget::default();
    for change in &status.changes {
        let path = status.root.join(change);
        match path.symlink_metadata() {
            // A file has given way to a folder, whose files are changes of their own.
            Ok(metadata) if metadata.is_dir() && !path.join(".git").exists() => {
                files.remove(&spell(change));
            }
            Ok(metadata) => {
                let id = blob(&path, &metadata, &mut budget)
                    .unwrap_or_else(|| digest_if(&path, &mut |size| budget.take(size)).to_string());
                files.insert(spell(change), (is_executable(&metadata), id));
            }
            Err(_) => _ = files.remove(&spell(change)),
        }
    }
    let mut hasher = Hasher::new();
    for (path, (is_executable, id)) in files {
        hasher.update(format!("{path}\0{is_executable} {id}\0").as_bytes());
    }
    Ok(Content(shorten(&hasher)))
}

/// The id that git gives a plain file or a link.
fn blob(path: &Path, metadata: &Metadata, budget: &mut Budget) -> Option<String> {
    let id = if metadata.is_symlink() {
        let target = fs::read_link(path).ok()?;
        Oid::hash_object(ObjectType::Blob, target.as_os_str().as_encoded_bytes())
    } else if metadata.is_file() && budget.take(metadata.len()) {
        Oid::hash_file(ObjectType::Blob, path)
    } else {
        return None;
    };
    Some(id.ok()?.to_string())
}

/// How many bytes one reading may still read.
struct Budget(u64);

impl Default for Budget {
    fn default() -> Self {
        Self(MOST_BYTES)
    }
}

impl Budget {
    fn take(&mut self, size: u64) -> bool {
        let fits = size <= LARGEST_FILE.min(self.0);
        self.0 -= if fits { size } else { 0 };
        fits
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
    let mut budget = Budget::default();
    let mut affordable = |size| budget.take(size);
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
            let tree = status::read(path).ok().flatten().map(|it| of_checkout(&it));
            return tree.unwrap_or_else(|| of_plain_folder(path)).0;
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
        .sort_by_file_name(Ord::cmp);
    let mut entries: Vec<_> = walker.build().flatten().take(MOST_WALKED + 1).collect();
    if entries.len() > MOST_WALKED {
        // The walk is depth first, so one huge folder would hide all that sorts after it.
        let level = |depth| {
            let down_to_it = walker.max_depth(Some(depth)).build().flatten();
            down_to_it.filter(move |entry| entry.depth() == depth)
        };
        entries = (1..=MOST_WALKED)
            .flat_map(level)
            .take(MOST_WALKED)
            .collect();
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
