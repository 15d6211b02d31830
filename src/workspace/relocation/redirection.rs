//! Makes paths that lead to the person's folders lead to their copies.
//!
//! A path is known by where it leads, so a spelling through a symbolic link is redirected too.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

use crate::model::Env;

/// A path with no spaces, which may begin with `~`, a variable or `..`.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:~|\$\w+|\$\{\w+\}|\$\(\w+\)|\.\.)?(?:/[\w.@+~-]+)+").expect("it is valid")
});

/// Which spellings of a path count in a text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spellings {
    /// For commands, variables and settings, in which what looks like a path is one.
    Any,
    /// Only full paths of two names or more. In source code, `/app` or `~/shop` may be mere text.
    Full,
}

/// One of the person's folders, by its real path, and its copy.
#[derive(Clone)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// The folders that have a stand-in, of which the checkout is the first.
pub struct Redirection {
    moves: Vec<Move>,
    /// Each folder as texts write it, the longest first. These may have spaces and backslashes.
    literals: Vec<(String, String)>,
    /// The check's folder and variables, from which a path may begin.
    folder: PathBuf,
    env: Env,
    real_paths: Mutex<HashMap<PathBuf, Option<PathBuf>>>,
}

impl Redirection {
    pub fn new(checkout: &Path, root: &Path, folder: &Path, env: &Env) -> Self {
        let mut redirection = Self {
            moves: Vec::new(),
            literals: Vec::new(),
            folder: folder.into(),
            env: env.clone(),
            real_paths: Mutex::default(),
        };
        redirection.add(checkout, root);
        // A shell keeps the spelling by which it came, and that may have spaces.
        let spelled = env.get("PWD").map(Path::new).into_iter().chain([folder]);
        for alias in spelled.flat_map(Path::ancestors) {
            if redirection.real(alias).as_deref() == Some(checkout) {
                redirection.add_literals(alias, root);
            }
        }
        redirection
    }

    pub fn add(&mut self, from: &Path, to: &Path) {
        let real = self.real(from).unwrap_or_else(|| from.into());
        self.add_literals(&real, to);
        if from.is_absolute() {
            self.add_literals(from, to);
        }
        self.moves.push(Move {
            from: real,
            to: to.into(),
        });
    }

    fn add_literals(&mut self, from: &Path, to: &Path) {
        for (from, to) in written_forms(from).into_iter().zip(written_forms(to)) {
            if self.literals.iter().all(|(known, _)| *known != from) {
                self.literals.push((from, to));
            }
        }
        self.literals
            .sort_by_key(|(from, _)| usize::MAX - from.len());
    }

    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// Where a full path is in the copy. `None` if it leads to nothing that was copied.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        self.find(path).map(|(_, moved)| moved)
    }

    /// The same, after the start of `path` that decided it.
    fn find(&self, path: &Path) -> Option<(PathBuf, PathBuf)> {
        let mut start = PathBuf::new();
        let mut found = None;
        for part in path.components() {
            start.push(part);
            if !matches!(part, Component::Normal(_) | Component::ParentDir) {
                continue;
            }
            let Some(real) = self.real(&start) else { break };
            let holders = self.moves.iter().filter(|one| real.starts_with(&one.from));
            let holder = holders.max_by_key(|one| one.from.as_os_str().len());
            let is_top = holder.is_some_and(|one| one.from == real);
            if found.is_none() || is_top || part == Component::ParentDir {
                found = holder.map(|one| (start.clone(), rebase(&real, &one.from, &one.to)));
            }
        }
        let (start, moved) = found?;
        let moved = rebase(path, &start, &moved);
        Some((start, moved))
    }

    fn real(&self, path: &Path) -> Option<PathBuf> {
        // The links in these differ for each process.
        if path == Path::new("/proc") || path == Path::new("/dev") {
            return None;
        }
        let mut known = self
            .real_paths
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let real = known.entry(path.into());
        real.or_insert_with(|| dunce::canonicalize(path).ok())
            .clone()
    }

    /// The target for the copy of the link at `link`, which lies in the copied folder `top`.
    pub fn link_target(&self, top: &Path, link: &Path, target: &Path) -> PathBuf {
        let folder = link.parent().unwrap_or(top);
        let depth = folder
            .strip_prefix(top)
            .map_or(0, |inner| inner.iter().count());
        let step = |depth: usize, part| match part {
            Component::Normal(_) => Some(depth + 1),
            Component::CurDir => Some(depth),
            Component::ParentDir => depth.checked_sub(1),
            Component::Prefix(_) | Component::RootDir => None,
        };
        if target.components().try_fold(depth, step).is_some() {
            return target.into();
        }
        let full = folder.join(target);
        self.path(&full).unwrap_or(full)
    }

    pub fn text(&self, text: &str, spellings: Spellings) -> String {
        let counts = |start: &Path| spellings == Spellings::Any || start.iter().count() > 2;
        let mut text = text.to_owned();
        for (from, to) in self
            .literals
            .iter()
            .filter(|(from, _)| counts(from.as_ref()))
        {
            let found = text.match_indices(from.as_str()).map(|(at, _)| at);
            let whole =
                found.filter(|&at| begins_path(&text[..at]) && ends_name(&text[at + from.len()..]));
            text = replace(&text, whole.map(|at| (at, from.len(), to.clone())));
        }
        let redirect = |(at, word): (usize, &str)| {
            let (start, moved) = self.find(&self.expand(word, spellings)?)?;
            // `..` is relative to a folder that we can only guess, and inside the copy it needs no help.
            let is_inner = word.starts_with("..") && moved.starts_with(&self.moves[0].to);
            (counts(&start) && !is_inner).then(|| (at, word.len(), moved.to_string_lossy().into()))
        };
        replace(&text, words(&text).filter_map(redirect))
    }

    /// The full paths that a command, a variable or a setting may name.
    pub fn paths_in(&self, text: &str) -> Vec<PathBuf> {
        let plain = words(text).filter_map(|(_, word)| self.expand(word, Spellings::Any));
        let quoted = shell_words::split(text).unwrap_or_default();
        let whole = quoted
            .into_iter()
            .map(PathBuf::from)
            .chain(std::env::split_paths(text));
        plain
            .chain(whole.filter(|path| path.is_absolute()))
            .collect()
    }

    fn expand(&self, word: &str, spellings: Spellings) -> Option<PathBuf> {
        let (start, rest) = word.split_once('/')?;
        let name = match start {
            "" => return Some(word.into()),
            _ if spellings == Spellings::Full => return None,
            ".." => return Some(self.folder.join(word)),
            "~" => "HOME",
            variable => variable.trim_matches(['$', '{', '}', '(', ')']),
        };
        let value = Path::new(self.env.get(name)?);
        // A variable that is itself redirected, or that the shell sets, is right as it stands.
        let stays = value.is_absolute() && !name.ends_with("PWD") && self.path(value).is_none();
        stays.then(|| value.join(rest))
    }
}

/// `path`, with `to` in place of its start `from`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> PathBuf {
    let inner = path.strip_prefix(from).unwrap_or(path);
    to.components().chain(inner.components()).collect()
}

/// A path as it is, in a string of JSON or Python, with forward slashes, in a shell, and in a URL.
fn written_forms(path: &Path) -> [String; 5] {
    let plain = path.to_string_lossy();
    let url = url::Url::from_file_path(path);
    [
        plain.to_string(),
        plain.replace('\\', r"\\"),
        plain.replace('\\', "/"),
        plain.replace(' ', r"\ "),
        url.map_or_else(|()| plain.to_string(), |url| url.path().into()),
    ]
}

/// Each path in the text, with its offset.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let found = PATH
        .find_iter(text)
        .map(|word| (word.start(), word.as_str()));
    found.filter(|(at, _)| begins_path(&text[..*at]))
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_.@+~-".contains(c)
}

/// Whether a path that follows this text is no tail of a longer one. It may follow a flag such as
/// `-I`, or the slashes of `file://`.
fn begins_path(before: &str) -> bool {
    let rest = before.trim_end_matches(is_in_name);
    match &before[rest.len()..] {
        "" => before.ends_with("//") || !before.ends_with(['/', '}', ')', '*']),
        word => word.starts_with('-') && !rest.ends_with(['/', '}', ')', '*']),
    }
}

/// Whether a folder's name ends before this text, and the path does not leave that folder at once.
fn ends_name(after: &str) -> bool {
    !after.starts_with(is_in_name) && !after.starts_with("/..")
}

/// Each change is an offset, a length and the new text. They are in order.
fn replace(text: &str, changes: impl Iterator<Item = (usize, usize, String)>) -> String {
    let mut changed = String::with_capacity(text.len());
    let mut done = 0;
    for (at, length, new) in changes {
        changed.extend([&text[done..at], &new]);
        done = at + length;
    }
    changed + &text[done..]
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_redirected_by_where_it_leads() {
        let scratch = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(scratch.path()).unwrap();
        let shop = home.join("shop");
        let spaced = home.join("my env");
        for folder in [&shop, &spaced, &home.join("env")] {
            std::fs::create_dir(folder).unwrap();
        }
        std::os::unix::fs::symlink("shop", home.join("alias")).unwrap();
        let env = Env::from([("HOME".into(), home.to_string_lossy().into())]);
        let mut redirection = Redirection::new(&shop, "/c/shop".as_ref(), &shop, &env);
        redirection.add(&spaced, "/c/my env".as_ref());
        redirection.add(&home.join("env"), "/c/env".as_ref());
        let redirect = |text: &str| {
            let home = home.to_str().unwrap();
            let redirected =
                redirection.text(&text.replace('%', home).replace('^', "%"), Spellings::Any);
            redirected.replace('%', "^").replace(home, "%")
        };
        for (text, expected) in [
            ("A=%/shop:%/alias/new/", "A=/c/shop:/c/shop/new/"),
            (
                "cc -I%/shop/h ${A:-%/alias}",
                "cc -I/c/shop/h ${A:-/c/shop}",
            ),
            ("sqlite:///%/alias/db", "sqlite:////c/shop/db"),
            (
                "'%/my env/bin' file://%/my^20env",
                "'/c/my env/bin' file:///c/my^20env",
            ),
            ("~/shop ${HOME}/env ../env/bin", "/c/shop /c/env /c/env/bin"),
        ] {
            assert_eq!(redirect(text), expected);
        }
        let others = "%/shop2 %/shop.old /backup%/shop $(pwd)%/shop %/shop/../other ../shop/a";
        assert_eq!(redirect(others), others);
    }

    #[test]
    fn a_short_path_in_source_code_is_mere_text() {
        let app = Path::new("/app");
        let redirection = Redirection::new(app, "/c/app".as_ref(), app, &Env::new());
        let text = "'/app/cart' http://app/";
        assert_eq!(redirection.text(text, Spellings::Full), text);
        assert_eq!(
            redirection.text(text, Spellings::Any),
            "'/c/app/cart' http://app/"
        );
    }
}
