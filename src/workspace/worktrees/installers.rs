//! The table of installers, and the choice among them for one folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;

use crate::config::built_in_table;
use crate::model::{Env, Refusal};

pub static ECOSYSTEMS: LazyLock<Vec<Ecosystem>> =
    LazyLock::new(|| built_in_table(include_str!("installers.jsonc")));

/// An entry of `installers.jsonc`, whose header describes the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ecosystem {
    pub language: String,
    manifests: Vec<Sign>,
    workspaces: Vec<Sign>,
    pub requirements: Vec<String>,
    pub makes: Vec<String>,
    pub variables: Env,
    installers: Vec<Installer>,
}

/// One way to install a language's dependencies.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Installer {
    pub name: String,
    pub program: String,
    locks: Vec<Sign>,
    declared: Vec<Sign>,
    installed: Vec<Sign>,
    locked: String,
    unlocked: Option<String>,
    pub extra: String,
    pub group: String,
    pub runner: String,
}

/// A file, and perhaps what it must hold.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Sign {
    file: String,
    pattern: Option<Regex>,
}

impl TryFrom<String> for Sign {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        let (file, pattern) = match text.split_once(' ') {
            Some((file, pattern)) => (file, Some(Regex::new(pattern)?)),
            None => (text.as_str(), None),
        };
        let file = file.into();
        Ok(Self { file, pattern })
    }
}

impl Sign {
    fn is_in(&self, folder: &Path) -> bool {
        let file = folder.join(&self.file);
        match &self.pattern {
            Some(pattern) => fs::read(file).is_ok_and(|bytes| pattern.is_match(&bytes)),
            None => file.exists(),
        }
    }
}

/// The files that a worktree has, or will have. Its folders are named from the top.
pub struct ProjectFiles {
    pub top: PathBuf,
    /// Those that git keeps. Without git, `None`, and every file counts.
    pub kept: Option<BTreeSet<PathBuf>>,
    /// The top of the person's checkout, which shows what they have installed.
    pub theirs: PathBuf,
}

impl ProjectFiles {
    pub fn has(&self, folder: &Path, name: &str) -> bool {
        let path = folder.join(name);
        self.kept.as_ref().is_none_or(|kept| kept.contains(&path)) && self.top.join(path).exists()
    }

    /// Empty if there is no such file.
    pub fn text(&self, folder: &Path, name: &str) -> String {
        let file = self
            .has(folder, name)
            .then(|| self.top.join(folder).join(name));
        file.and_then(|file| fs::read_to_string(file).ok())
            .unwrap_or_default()
    }

    /// The file of the first sign that holds.
    fn find<'s>(&self, folder: &Path, signs: &'s [Sign]) -> Option<&'s str> {
        let holds =
            |sign: &&Sign| self.has(folder, &sign.file) && sign.is_in(&self.top.join(folder));
        signs.iter().find(holds).map(|sign| sign.file.as_str())
    }
}

impl Ecosystem {
    /// Whether an installer has something to do in this folder.
    pub fn is_project(&self, files: &ProjectFiles, folder: &Path) -> bool {
        files.find(folder, &self.manifests).is_some()
            || self.is_workspace(files, folder)
            || self.requirements.iter().any(|name| files.has(folder, name))
            || !self.lockfiles(files, folder).is_empty()
    }

    fn is_workspace(&self, files: &ProjectFiles, folder: &Path) -> bool {
        files.find(folder, &self.workspaces).is_some()
    }

    /// Where to install for `folder`: in the nearest project around it, or in the workspace above
    /// a project that has no lockfile of its own.
    pub fn home_of<'f>(&self, files: &ProjectFiles, folder: &'f Path) -> Option<&'f Path> {
        let nearest = folder.ancestors().find(|one| self.is_project(files, one))?;
        let workspace = nearest
            .ancestors()
            .find(|one| self.is_workspace(files, one));
        let workspace = workspace.filter(|_| self.lockfiles(files, nearest).is_empty());
        workspace.or(Some(nearest))
    }

    fn lockfiles(&self, files: &ProjectFiles, folder: &Path) -> Vec<(&Installer, &str)> {
        let all = self.installers.iter();
        let mut found =
            Vec::from_iter(all.filter_map(|one| Some((one, files.find(folder, &one.locks)?))));
        found.dedup_by_key(|(_, file)| *file);
        found
    }

    /// The installer of the project in `folder`, and its command.
    pub fn choose(
        &self,
        files: &ProjectFiles,
        folder: &Path,
    ) -> Result<(&Installer, &str), Refusal> {
        let is_declared = |installer: &Installer| files.find(folder, &installer.declared).is_some();
        let is_installed = |installer: &Installer| {
            let theirs = files.theirs.join(folder);
            installer.installed.iter().any(|sign| sign.is_in(&theirs))
        };
        let mut locked = self.lockfiles(files, folder);
        for settles in [&is_declared as &dyn Fn(&Installer) -> bool, &is_installed] {
            if locked.iter().any(|(installer, _)| settles(installer)) {
                locked.retain(|(installer, _)| settles(installer));
            }
        }
        match locked[..] {
            [(installer, _)] => Ok((installer, &installer.locked)),
            [] => {
                let declared = self.installers.iter().find(|one| is_declared(one));
                let installer = declared.or(self.installers.last()).expect("each language has one");
                Ok((installer, installer.unlocked.as_ref().unwrap_or(&installer.locked)))
            }
            [(_, one), (_, other), ..] => Err(Refusal::usage(format!(
                "{} and {other} disagree on how a worktree is to be set up",
                folder.join(one).display()
            ))
            .hint("remove the one that you do not use from git, or set worktree.setup in the config to your command")),
        }
    }
}

/// The names of the folders in which installers put packages.
pub fn package_folders() -> impl Iterator<Item = &'static str> {
    let names = ECOSYSTEMS.iter().flat_map(|ecosystem| &ecosystem.makes);
    names.map(String::as_str)
}
