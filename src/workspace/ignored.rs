//! What the files that git ignores are, and what has happened to them, by their names and times alone.
//!
//! A change to them only shows that a replay is worth its cost. The replay shows whether they matter.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::ops::Range;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use ignore::WalkBuilder;

use super::relocation::kinds::{is_virtualenv, name_of};
use super::{Workspace, repo};
use crate::model::Time;
use crate::model::proof::assessment::IgnoredChanges;
use crate::model::proof::paths;
use crate::model::text::lists;

const MOST_WALKED: usize = 500_000;
const MOST_LOOSE: usize = 20_000;
const MOST_NAMED: usize = 100;
const INSTALL_TIME: TimeDelta = TimeDelta::seconds(5);

/// Tools keep these up to date by themselves, or no check reads them.
const PASSED_OVER: &str = ".DS_Store .cache .claude .claude-automation .git .gradle .hypothesis .idea \
    .mypy_cache .nyc_output .pytest_cache .ruff_cache .turbo .vite .vite-temp .vitest __pycache__ \
    coverage htmlcov target";
/// Of those, the ones that hold a person's settings.
const SETTINGS_FOLDERS: &str = ".claude .idea";
/// A folder with one of these is a cache, a conda environment or a CMake build, whatever its name.
const SIGNS_OF_A_TOOL: [&str; 3] = ["CACHEDIR.TAG", "conda-meta", "CMakeCache.txt"];
const PACKAGE_FOLDERS: &str = ".bundle .nox .tox .yarn Pods deps node_modules site-packages vendor";
const OUTPUT_FOLDERS: &str =
    ".build .next .nuxt .output .svelte-kit _build build dist gen generated obj out";
const OUTPUT_ENDINGS: &str = "a class dll dylib exe jar lock map node o pyd so tsbuildinfo wasm";
const PASSING_ENDINGS: &str = "coverage lcov log pid sock swp tmp";
const PASSING_SUFFIXES: [&str; 4] = ["-journal", "-shm", "-wal", "junit.xml"];
const SOURCE_ENDINGS: &str = "go py rb rs";
/// A package manager writes one of these whenever it installs.
const INSTALL_RECORDS: &str = ".modules.yaml .package-lock.json .yarn-integrity .yarn-state.yml \
    INSTALLER Manifest.lock RECORD hex_metadata.config install-state.gz installed.json modules.txt package.json";

/// What an ignored file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Installed,
    Built,
    /// Anything else: settings, data, or code that is ignored by mistake.
    Loose,
}

struct IgnoredFile {
    /// From the top of the checkout, or whole if it lies outside.
    path: String,
    origin: Origin,
    metadata: Metadata,
}

impl IgnoredFile {
    fn written(&self) -> Option<Time> {
        let times = [self.metadata.modified(), self.metadata.created()];
        times.into_iter().flatten().max().map(Time::from)
    }

    fn is_install_record(&self) -> bool {
        let name = paths::name(&self.path);
        self.origin == Origin::Installed
            && (lists(INSTALL_RECORDS, name) || name.ends_with(".gemspec"))
    }

    /// Tools such as Prisma generate code in hidden folders of `node_modules`.
    fn is_package_code(&self) -> bool {
        self.origin == Origin::Installed
            && paths::is_code(&self.path)
            && !self.path.contains("node_modules/.")
    }

    /// Nothing is compiled to these languages, and only setuptools copies them to its output. So such a
    /// file is source in a folder with an unlucky name.
    fn is_source_among_output(&self) -> bool {
        let ending = self.path.rsplit('.').next().unwrap_or_default();
        lists(SOURCE_ENDINGS, ending) && !self.path.contains("build/lib")
    }
}

impl Workspace {
    /// The loose ignored files that were there at a time. `None` if they are too many. It blocks.
    pub fn loose_ignored(&self, root: &Path, at: Time) -> Option<BTreeSet<String>> {
        let was_there = |file: &IgnoredFile| {
            file.origin == Origin::Loose
                && !file
                    .metadata
                    .created()
                    .is_ok_and(|born| Time::from(born) > at)
        };
        let files = self
            .ignored_files(root, repo::ignored(root), true)
            .filter(was_there);
        let paths = BTreeSet::from_iter(files.map(|file| file.path).take(MOST_LOOSE));
        (paths.len() < MOST_LOOSE).then_some(paths)
    }

    /// What was written `during` the work, of the files that `matters` accepts. Only a file not among
    /// the `known` ones is new. It blocks.
    pub fn ignored_changes(
        &self,
        root: &Path,
        known: Option<&BTreeSet<String>>,
        during: Range<Time>,
        matters: impl Fn(&str) -> bool,
        is_generated: impl Fn(&str) -> bool,
    ) -> IgnoredChanges {
        let mut tops = repo::ignored(root);
        let virtualenv = self.env.get("VIRTUAL_ENV").map(PathBuf::from);
        tops.extend(virtualenv.filter(|folder| folder.is_absolute() && !folder.starts_with(root)));
        let is_new = |file: &IgnoredFile| {
            let is_born = file
                .metadata
                .created()
                .is_ok_and(|at| Time::from(at) > during.start);
            match file.origin {
                Origin::Loose => known.is_some_and(|known| !known.contains(&file.path)),
                Origin::Built => is_born && file.is_source_among_output(),
                Origin::Installed => false,
            }
        };
        let is_sessions = |file: &IgnoredFile| {
            let is_in_time = |at| at < during.end && (at > during.start || is_new(file));
            file.written().is_some_and(is_in_time) && matters(&file.path)
        };
        let files = Vec::from_iter(self.ignored_files(root, tops, false).filter(is_sessions));
        let installs = files.iter().filter(|file| file.is_install_record());
        let installed_at = installs.filter_map(IgnoredFile::written).max();
        // An installer may write its record a moment before a package's last file.
        let settled = installed_at.map(|at| at + INSTALL_TIME);
        let patched = files
            .iter()
            .filter(|file| file.is_package_code() && file.written() > settled);
        let mut changes = IgnoredChanges {
            was_installed: installed_at.is_some(),
            patched: patched
                .take(MOST_NAMED)
                .map(|file| file.path.clone())
                .collect(),
            ..IgnoredChanges::default()
        };
        for file in files {
            let (list, most) = match file.origin {
                Origin::Installed => (&mut changes.changed, MOST_NAMED),
                Origin::Built if !is_new(&file) => (&mut changes.built, MOST_NAMED),
                _ if is_generated(&file.path) => (&mut changes.built, MOST_NAMED),
                _ if is_new(&file) => (&mut changes.new, MOST_LOOSE),
                _ => (&mut changes.changed, MOST_NAMED),
            };
            if list.len() < most {
                list.push(file.path);
            }
        }
        for list in [&mut changes.new, &mut changes.changed] {
            list.sort_by_cached_key(|path| (!paths::is_code(path), path.clone()));
        }
        changes
    }

    fn ignored_files(
        &self,
        root: &Path,
        tops: Vec<PathBuf>,
        is_loose_only: bool,
    ) -> impl Iterator<Item = IgnoredFile> {
        let walk = move |top: PathBuf| {
            let top = root.join(top);
            let mut above = top.ancestors().take_while(|folder| *folder != root);
            let is_installed = above.any(is_virtualenv);
            let base = if top.starts_with(root) {
                root.to_owned()
            } else {
                top.clone()
            };
            let home = self.home.path().to_owned();
            let origin = move |path: &Path| {
                let origin = origin_of(path.strip_prefix(&base).ok()?)?;
                let origin = if is_installed {
                    Origin::Installed
                } else {
                    origin
                };
                let is_wanted =
                    !path.starts_with(&home) && (origin == Origin::Loose || !is_loose_only);
                is_wanted.then_some(origin)
            };
            let is_entered = origin.clone();
            let mut walker = WalkBuilder::new(&top);
            walker
                .standard_filters(false)
                .filter_entry(move |entry| is_entered(entry.path()).is_some());
            let entries = (!top.is_symlink()).then(|| walker.build());
            entries
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(move |entry| {
                    let origin = origin(entry.path())?;
                    let metadata = entry
                        .metadata()
                        .ok()
                        .filter(|metadata| !metadata.is_dir())?;
                    let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
                    let path = path.to_string_lossy().replace('\\', "/");
                    Some(IgnoredFile {
                        path,
                        origin,
                        metadata,
                    })
                })
        };
        tops.into_iter().flat_map(walk).take(MOST_WALKED)
    }
}

/// Whether a tool makes an ignored file or folder again, so that no checkpoint need hold it. That
/// goes for a worktree in the checkout too, whose commits are in the repository.
pub(super) fn is_made_again(path: &Path, is_folder: bool) -> bool {
    let name = name_of(path);
    if is_folder {
        let is_named = [PASSED_OVER, PACKAGE_FOLDERS, OUTPUT_FOLDERS]
            .iter()
            .any(|names| lists(names, name));
        is_named && !lists(SETTINGS_FOLDERS, name)
            || name.ends_with(".egg-info")
            || path.ends_with(".claude/worktrees")
            || is_virtualenv(path)
            || SIGNS_OF_A_TOOL.iter().any(|sign| path.join(sign).exists())
    } else {
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        lists(OUTPUT_ENDINGS, ending) || lists("DS_Store eslintcache pyc", ending)
    }
}

/// Whether programs write and remove such an ignored file as they run, so that nobody misses it.
pub(super) fn is_passing(path: &Path) -> bool {
    let name = name_of(path);
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| lists(PASSING_ENDINGS, ending))
        || PASSING_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// `None` for what is passed over.
fn origin_of(path: &Path) -> Option<Origin> {
    let has_part = |names| {
        path.iter()
            .any(|part| lists(names, &part.to_string_lossy()))
    };
    let has_ending = |endings| {
        let mut parts = path.iter().filter_map(|part| Path::new(part).extension());
        parts.any(|ending| lists(endings, &ending.to_string_lossy()))
    };
    if has_part(PASSED_OVER) {
        None
    } else if has_part(PACKAGE_FOLDERS) || has_ending("egg-info") || has_part(".pnp.cjs") {
        Some(Origin::Installed)
    } else if has_part(OUTPUT_FOLDERS) || has_ending(OUTPUT_ENDINGS) {
        Some(Origin::Built)
    } else {
        Some(Origin::Loose)
    }
}
