//! Lists the files of a folder, those of nested repositories too: the work, which git does not
//! ignore, and those ignored files that no tool makes again.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::thread;
use std::time::SystemTime;

use bstr::{BString, ByteSlice, ByteVec};
use ignore::{DirEntry, WalkBuilder};

use super::finder::{Finder, Found, find_all};
use super::git::Git;
use super::{Error, Layout, Result, spelling, status};
use crate::model::config::PROJECT_FOLDER;
use crate::platform::FileStat;
use crate::workspace::ignored::is_made_again;

/// A folder without git may be a whole disk.
const MOST_WALKED: usize = 200_000;
const MOST_NESTED: usize = 8;
/// A smaller folder is read anew each time, which is quick and trusts no folder's stamp.
const LARGE_FOLDER: usize = 10_000;

/// What tools generate. Without a repository there may be no .gitignore to say so.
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

/// A file or a link.
#[derive(Clone)]
pub struct Listed {
    /// From the root, with `/` between its parts.
    pub path: BString,
    pub stat: FileStat,
    pub is_ignored: bool,
}

/// A folder to list, with the files to add or leave out beyond its ignore rules.
pub struct Listing<'a> {
    pub root: &'a Path,
    /// Ignored files to list all the same, as lines of a .gitignore.
    pub include: &'a [String],
    /// Files for `read_all` to list as ignored, wherever they are.
    pub also: &'a [BString],
    /// The last listing, sorted, with whether each file was ignored. Without git it is all that
    /// tells which files were tracked.
    pub earlier: Vec<(&'a BString, bool)>,
    /// A file of ignore rules, for use without git.
    pub excludes: Option<PathBuf>,
    /// Never listed, should it lie under the root.
    pub own_folder: Option<&'a Path>,
    pub own_files: &'a [PathBuf],
}

impl<'a> Listing<'a> {
    pub fn of(root: &'a Path) -> Self {
        Self {
            root,
            include: &[],
            also: &[],
            earlier: Vec::new(),
            excludes: None,
            own_folder: None,
            own_files: &[],
        }
    }

    /// The work, sorted by path. It blocks.
    pub fn read(&self) -> Result<Vec<Listed>> {
        self.require_readable()?;
        // Most files are those of the last listing, so they are looked at while git lists.
        let (listed, known) = thread::scope(|scope| {
            let listed = scope.spawn(|| self.by_git(self.root));
            let known = find_all(self.root, &self.earlier);
            (joined(listed), known)
        });
        let is_ours = self.ours();
        let mut paths = listed.unwrap_or_else(|| {
            let earlier = self.earlier.iter().filter(|(_, is_ignored)| !is_ignored);
            let earlier = earlier.map(|&(path, _)| path.clone());
            self.by_walk(self.root).into_iter().chain(earlier).collect()
        });
        let mut known = Some(known);
        let mut files = Vec::new();
        let ignores_case = spelling::ignores_case(self.root);
        for _ in 0..MOST_NESTED {
            if ignores_case {
                spelling::respell(self.root, &mut paths);
            }
            paths.retain(|path| !is_ours(path));
            paths.sort();
            paths.dedup();
            let (found, folders) = self.look_at(paths, known.take().unwrap_or_default());
            if files.is_empty() {
                files = found;
            } else {
                files.extend(found);
            }
            paths = folders
                .iter()
                .flat_map(|folder| self.inside(folder, &files))
                .collect();
        }
        sort(&mut files);
        Ok(files)
    }

    /// The same with the ignored files. `layout` is that of the last listing, and becomes that of
    /// this one. Git is asked only if it shows that a file may have come or gone.
    pub fn read_all(&self, layout: &mut Layout) -> Result<Vec<Listed>> {
        self.require_readable()?;
        let began = SystemTime::now();
        let goes_on = self.earlier.len() >= LARGE_FOLDER && layout.rules_hold(self.root);
        let changed = if goes_on {
            layout.changed_folders(self.root)
        } else {
            *layout = Layout::default();
            vec![BString::default()]
        };
        let is_ours = self.ours();
        let mut others = Vec::new();
        let mut files = if changed.is_empty() && !layout.is_cut_short {
            let found = find_all(self.root, &self.earlier).into_iter();
            let mut files = Vec::with_capacity(self.earlier.len() + self.also.len());
            for (&(path, is_ignored), found) in self.earlier.iter().zip(found) {
                files.extend(found.at(path, is_ignored));
            }
            files
        } else {
            others = layout.walk(self.root, changed, began, &is_ours);
            let ignored = self
                .earlier
                .iter()
                .filter(|(_, is_ignored)| goes_on && *is_ignored);
            others.extend(ignored.map(|&(path, _)| path.clone()));
            self.read()?
        };
        let is_unlisted =
            |path: &BString| files.binary_search_by(|file| file.path.cmp(path)).is_err();
        others.retain(|path| {
            is_unlisted(path) && !is_ours(path) && !is_made_again(&path.to_path_lossy(), false)
        });
        others.extend(self.also.iter().filter(|path| is_unlisted(path)).cloned());
        let mut finder = Finder::new(self.root);
        let ignored = others
            .iter()
            .filter_map(|path| finder.find(path).at(path, true));
        let ignored = Vec::from_iter(ignored);
        if !ignored.is_empty() {
            files.reserve_exact(ignored.len());
            files.extend(ignored);
            sort(&mut files);
        }
        Ok(files)
    }

    fn require_readable(&self) -> Result<()> {
        let unreadable = |error| Error::Unreadable(format!("{}: {error}", self.root.display()));
        self.root.read_dir().map(drop).map_err(unreadable)
    }

    /// Tells whether a path is the watchdog's own.
    fn ours(&self) -> impl Fn(&[u8]) -> bool {
        let own = self
            .own_files
            .iter()
            .map(PathBuf::as_path)
            .chain(self.own_folder);
        let own = own.filter_map(|path| path.strip_prefix(self.root).ok());
        let own = Vec::from_iter(own.map(path_bytes));
        let project_folder = bstr::Finder::new(PROJECT_FOLDER);
        move |path| {
            let is_project_folder = |part| part == PROJECT_FOLDER.as_bytes();
            project_folder.find(path).is_some() && path.split_str("/").any(is_project_folder)
                || own.iter().any(|own| is_under(path, own))
        }
    }

    /// Git names a nested repository or a submodule as one path, and lists nothing in it.
    fn inside(&self, folder: &BString, files: &[Listed]) -> Vec<BString> {
        let prefix = [folder.trim_end_with(|c| c == '/'), b"/"].concat();
        let place = self.root.join(folder.to_path_lossy());
        let paths = match self.by_git(&place) {
            Some(paths) => paths,
            // A tracked file has given way to a folder, whose files git has listed.
            None if files.iter().any(|file| file.path.starts_with(&prefix)) => Vec::new(),
            None => self.by_walk(&place),
        };
        paths
            .iter()
            .map(|path| [&prefix, path.as_slice()].concat().into())
            .collect()
    }

    /// `None` if the folder is not the top of a checkout that git will read.
    fn by_git(&self, folder: &Path) -> Option<Vec<BString>> {
        if !status::is_top(folder) {
            return None;
        }
        let git = Git::at_top(folder);
        let mut paths = git
            .paths_blocking(&["ls-files", "-z", "-co", "--exclude-standard"])
            .ok()?;
        if folder == self.root && !self.include.is_empty() {
            let patterns: Vec<_> = self
                .include
                .iter()
                .map(|glob| format!("--exclude={}", super::as_ignore_line(glob)))
                .collect();
            let mut args = vec!["ls-files", "-z", "--others", "--ignored"];
            args.extend(patterns.iter().map(String::as_str));
            paths.extend(git.paths_blocking(&args).ok()?);
        }
        Some(paths)
    }

    fn by_walk(&self, folder: &Path) -> Vec<BString> {
        let is_folder = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_generated = move |entry: &DirEntry| {
            entry.file_name() == ".git"
                || is_folder(entry) && GENERATED.iter().any(|name| entry.file_name() == *name)
        };
        let mut walker = WalkBuilder::new(folder);
        walker
            .standard_filters(false)
            .git_ignore(true)
            .require_git(false)
            .current_dir(self.root);
        walker
            .filter_entry(move |entry| !is_generated(entry))
            .sort_by_file_name(Ord::cmp);
        if let Some(excludes) = &self.excludes {
            walker.add_ignore(excludes);
        }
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
        let files = entries
            .iter()
            .filter(|entry| !is_folder(entry))
            .map(|entry| entry.path().to_owned());
        let named = self
            .include
            .iter()
            .map(|name| folder.join(name.trim_start_matches("./").trim_matches('/')));
        let spell = |path: PathBuf| path.strip_prefix(folder).ok().map(path_bytes);
        let is_plain =
            |path: &PathBuf| folder == self.root && !path.iter().any(|part| part == "..");
        files
            .chain(named.filter(is_plain))
            .filter_map(spell)
            .collect()
    }

    /// The files among these sorted paths, and the folders. `known` is what was found at `earlier`.
    fn look_at(&self, paths: Vec<BString>, known: Vec<Found>) -> (Vec<Listed>, Vec<BString>) {
        let mut known = self.earlier.iter().zip(known).peekable();
        let mut finder = Finder::new(self.root);
        let mut files = Vec::with_capacity(paths.len());
        let mut folders = Vec::new();
        for path in paths {
            while known.next_if(|((old, _), _)| **old < path).is_some() {}
            let found = known.next_if(|((old, _), _)| **old == path);
            match found.map_or_else(|| finder.find(&path), |(_, found)| found) {
                Found::File(stat) => files.push(Listed {
                    path,
                    stat,
                    is_ignored: false,
                }),
                Found::Folder => folders.push(path),
                Found::Nothing => {}
            }
        }
        (files, folders)
    }
}

fn sort(files: &mut Vec<Listed>) {
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
}

fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Whether a path, as git spells it, is the folder or lies in it.
pub fn is_under(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
}

/// Each `..` takes away the name before it. The disk is not asked, so no link is followed.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}

/// A relative path as git spells it.
pub fn path_bytes(path: &Path) -> BString {
    bstr::join("/", path.iter().map(Vec::from_os_str_lossy)).into()
}

/// The ignored files under `root`, those of nested repositories too. A folder that is ignored whole
/// is one path.
pub fn ignored(root: &Path) -> Vec<PathBuf> {
    let mut paths = ignored_by_git(root, MOST_NESTED).unwrap_or_else(|| ignored_by_walk(root));
    // Git names both a folder that ignores all its own files, as a virtualenv does, and those files.
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// `None` if the folder is not the top of a checkout that git will read.
fn ignored_by_git(root: &Path, levels: usize) -> Option<Vec<PathBuf>> {
    let list = |options: &[&str]| {
        let others = ["ls-files", "-z", "--others", "--exclude-standard"];
        Git::at_top(root)
            .paths_blocking(&[&others, options].concat())
            .ok()
    };
    let as_path = |path: &[u8]| path.to_path_lossy().components().collect::<PathBuf>();
    let own = list(&["--ignored", "--directory"])?;
    let mut paths: Vec<_> = own.iter().map(|path| as_path(path)).collect();
    for line in list(&["--stage"])? {
        // A submodule has this mode, and an untracked repository is named as a folder.
        let nested = match line.split_once_str("\t") {
            Some((entry, path)) if entry.starts_with(b"160000 ") => as_path(path),
            _ if line.ends_with(b"/") => as_path(&line),
            _ => continue,
        };
        let top = root.join(&nested);
        if levels > 1 && !top.is_symlink() && status::is_top(&top) {
            let inner = ignored_by_git(&top, levels - 1).unwrap_or_else(|| ignored_by_walk(&top));
            paths.extend(inner.iter().map(|path| nested.join(path)));
        }
    }
    Some(paths)
}

/// All that a listing without git passes over.
fn ignored_by_walk(root: &Path) -> Vec<PathBuf> {
    let files = Listing::of(root).by_walk(root);
    let files: HashSet<_> = files.iter().map(|file| file.to_path_lossy()).collect();
    let above = files.iter().flat_map(|file| file.ancestors().skip(1));
    let folders: HashSet<_> = above.chain([Path::new("")]).collect();
    let children = |folder: &&Path| -> Vec<_> {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        entries
            .map(|entry| folder.join(entry.file_name()))
            .collect()
    };
    let is_listed = |path: &Path| files.contains(path) || folders.contains(path);
    folders
        .iter()
        .flat_map(children)
        .filter(|path| !is_listed(path) && !path.ends_with(".git"))
        .collect()
}

/// Whether git tracks a file below `folder` whose name ends in one of these. `None` if git cannot
/// tell. It blocks.
pub fn tracks_any<'a>(folder: &Path, names: impl Iterator<Item = &'a str>) -> Option<bool> {
    let list = ["ls-files", "--recurse-submodules", "--"].map(String::from);
    let list = Vec::from_iter(list.into_iter().chain(names.map(|name| format!("*{name}"))));
    Some(!Git::local(folder).bytes_blocking(&list).ok()?.is_empty())
}
