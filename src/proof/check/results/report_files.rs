//! Finds the JUnit files that hold a check's results.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::Regex;

use crate::model::text;
use crate::workspace::{CLOCK_TICK, tracks_any};

const LARGEST_FILE: u64 = 32 << 20;
/// Where runners write them when the command names none.
const USUAL_PLACES: [&str; 5] = [
    "junit.xml",
    "report.xml",
    "test-results",
    "reports",
    "target/nextest/ci",
];
/// In each module.
const MAVEN_PLACES: [&str; 2] = ["target/surefire-reports", "target/failsafe-reports"];
/// In each module, with a folder for each task.
const GRADLE_PLACE: &str = "build/test-results";

const BUILD_FILES: &str =
    "pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts";
const FOLDERS_WITHOUT_MODULES: &str = "node_modules target build vendor venv";
/// How far below the check's folder, or below another module, a module may lie.
const DEEPEST_MODULE: usize = 3;
const MOST_FOLDERS: usize = 5_000;
/// The search follows every check, so it ends here if nothing has pointed to Maven or Gradle, and git
/// tracks no build file. Git's index tells that sooner than the folders do.
const MOST_ENTRIES_WITHOUT_SIGN: usize = 1_000;

static SIGN_OF_A_BUILD: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?-u)mvn|[Mm]aven|[Gg]radle|Tests run:|BUILD [SF]"));
static UP_TO_DATE_TASK: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?m)^> Task :(\S+) (?:UP-TO-DATE|FROM-CACHE)$"));

/// The files that a check wrote, and those that Gradle says still hold.
#[derive(Default)]
pub struct ReportFiles {
    pub paths: BTreeSet<PathBuf>,
    /// A Gradle module has old results that the output does not account for. Its tests may have
    /// been up to date, so `paths` may hold only some of the check's tests.
    pub may_be_partial: bool,
}

impl ReportFiles {
    pub fn find(command: &str, output: &str, folder: &Path, began: SystemTime) -> Self {
        let words = command.split(|c: char| c.is_whitespace() || "='\";&".contains(c));
        let named = words.filter(|word| word.ends_with(".xml"));
        let mut places = Vec::from_iter(named.chain(USUAL_PLACES).map(|place| folder.join(place)));
        let mut tasks = Vec::new();
        let has_sign = [command, output]
            .iter()
            .any(|text| SIGN_OF_A_BUILD.is_match(text));
        let modules = modules(folder, has_sign);
        for module in &modules {
            places.extend(MAVEN_PLACES.map(|place| module.join(place)));
            tasks.extend(entries(&module.join(GRADLE_PLACE)));
        }
        let mut found = Self::default();
        for place in &places {
            found.paths.extend(files_at(place, began));
        }
        if !tasks.is_empty() {
            let root = modules.iter().find(|module| is_gradle_root(module));
            let up_to_date = up_to_date_tasks(output, root.map_or(folder, |root| root));
            found.add_gradle_tasks(&tasks, &up_to_date, began);
        }
        found
    }

    fn add_gradle_tasks(&mut self, tasks: &[PathBuf], up_to_date: &[PathBuf], began: SystemTime) {
        let mut read = BTreeSet::new();
        let mut unread = BTreeSet::new();
        for task in tasks {
            let since = if up_to_date.contains(task) {
                SystemTime::UNIX_EPOCH
            } else {
                began
            };
            let files = files_at(task, since);
            if !files.is_empty() {
                read.insert(task.file_name());
            } else if !files_at(task, SystemTime::UNIX_EPOCH).is_empty() {
                unread.insert(task.file_name());
            }
            self.paths.extend(files);
        }
        self.may_be_partial = !read.is_disjoint(&unread);
    }
}

fn is_gradle_root(folder: &Path) -> bool {
    let mut files = BUILD_FILES
        .split(' ')
        .filter(|name| name.contains(".gradle"));
    files.any(|name| folder.join(name).is_file())
}

/// Where the results lie of the tasks that Gradle did not run, since their inputs were unchanged.
fn up_to_date_tasks(output: &str, root: &Path) -> Vec<PathBuf> {
    let place = |path: &str| {
        let (project, task) = path.rsplit_once(':').unwrap_or(("", path));
        root.join(project.replace(':', "/"))
            .join(GRADLE_PLACE)
            .join(task)
    };
    let tasks = UP_TO_DATE_TASK.captures_iter(output);
    tasks.map(|groups| place(&groups[1])).collect()
}

/// The folders that may be modules of a Maven or Gradle build, the nearest first.
fn modules(root: &Path, mut has_sign: bool) -> Vec<PathBuf> {
    let mut searched = 0;
    let mut found = Vec::new();
    let mut waiting = VecDeque::from([(root.to_owned(), 0)]);
    while let Some((folder, depth)) = waiting.pop_front()
        && found.len() < MOST_FOLDERS
    {
        if !has_sign && searched >= MOST_ENTRIES_WITHOUT_SIGN {
            if tracks_any(root, BUILD_FILES.split(' ')) == Some(false) {
                break;
            }
            has_sign = true;
        }
        let mut is_module = false;
        let mut inner = Vec::new();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            searched += 1;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            is_module |= text::lists(BUILD_FILES, &name);
            let is_left_out = name.starts_with('.') || text::lists(FOLDERS_WITHOUT_MODULES, &name);
            if !is_left_out && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                inner.push(entry.path());
            }
        }
        has_sign |= is_module;
        let depth = if is_module { 0 } else { depth };
        if depth < DEEPEST_MODULE {
            inner.sort();
            waiting.extend(inner.into_iter().map(|inner| (inner, depth + 1)));
        }
        found.push(folder);
    }
    found
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

/// The XML files written since `since` in the folder `place`, or `place` itself if it is one.
fn files_at(place: &Path, since: SystemTime) -> Vec<PathBuf> {
    let is_readable = |metadata: std::fs::Metadata| {
        metadata.is_file()
            && metadata.len() <= LARGEST_FILE
            && metadata
                .modified()
                .is_ok_and(|at| at + 2 * CLOCK_TICK >= since)
    };
    let mut files = entries(place);
    files.push(place.into());
    files.retain(|file| {
        file.extension().is_some_and(|ending| ending == "xml")
            && file.metadata().is_ok_and(is_readable)
    });
    files
}
