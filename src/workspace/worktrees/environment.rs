//! The variables and commands of a worktree, made from those of the person's checkout.
//!
//! Invariant: to apply it twice changes nothing more, since a session's variables are kept for its restart.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use super::{cargo, virtualenv};
use crate::model::{Env, Profile};
use crate::platform::process::WORKTREE_VARIABLE;
use crate::workspace::Workspace;
use crate::workspace::relocation::kinds::{
    CARGO_FOLDERS, UV_ENVIRONMENT, is_cargo_target, virtualenv_around,
};
use crate::workspace::relocation::redirection::{Redirection, Spellings, rebase};
use crate::workspace::repo::{is_top, slot_variables};

/// Holds the Python from which the person's virtualenv was made.
pub const PYTHON_VARIABLE: &str = "WATCHDOG_PYTHON";
/// These would have an installer take another environment for the project's.
const DROPPED: [&str; 7] = [
    virtualenv::ACTIVE,
    "VIRTUAL_ENV_PROMPT",
    "PIPENV_ACTIVE",
    "POETRY_ACTIVE",
    "UV_ACTIVE",
    "UV_SYSTEM_PYTHON",
    UV_ENVIRONMENT,
];
/// With these the virtualenv lies in the worktree and goes with it. They outrank config files.
const SWITCHED_ON: [&str; 2] = ["POETRY_VIRTUALENVS_CREATE", "POETRY_VIRTUALENVS_IN_PROJECT"];

/// A worktree beside the checkout that it stands in for.
pub struct WorktreeEnv<'a> {
    /// The top of the person's checkout, and the project's folder in it.
    top: PathBuf,
    project: PathBuf,
    /// The same two in the worktree, which need not exist yet.
    root: &'a Path,
    folder: &'a Path,
    env: &'a Env,
}

impl<'a> WorktreeEnv<'a> {
    /// `folder` is what corresponds to the person's folder `project`.
    pub fn new(project: &Path, folder: &'a Path, env: &'a Env) -> Self {
        let project = dunce::canonicalize(project).unwrap_or_else(|_| project.into());
        let depth = project.ancestors().position(is_top).unwrap_or(0);
        Self {
            top: project.ancestors().nth(depth).unwrap_or(&project).into(),
            root: folder.ancestors().nth(depth).unwrap_or(folder),
            project,
            folder,
            env,
        }
    }

    /// For the set-up, the session, the check and git's hooks.
    pub fn variables(&self, slot: u32, agent: &Profile) -> Env {
        let redirection = self.redirection("");
        let mut env = Env::new();
        for (name, value) in self.env {
            let value = if is_about_the_person(name, agent) {
                Some(value.clone())
            } else {
                let kept = self.without_their_virtualenv(value);
                kept.map(|value| self.redirect_by(&redirection, &value))
            };
            env.extend(value.map(|value| (name.clone(), value)));
        }
        env.retain(|name, _| !DROPPED.contains(&name.as_str()));
        env.extend(SWITCHED_ON.map(|name| (name.into(), "true".into())));
        if cargo::may_build_outside(self.folder, self.root, &env) {
            let target = cargo::own_target(self.folder, self.root);
            env.extend(CARGO_FOLDERS.map(|name| (name.into(), text(&target))));
        }
        self.activate(&mut env);
        env.insert(WORKTREE_VARIABLE.into(), text(self.root));
        env.extend(slot_variables(slot));
        env
    }

    /// A command that names the person's checkout, virtualenv or Cargo folder names the worktree's.
    pub fn command(&self, command: &str) -> String {
        self.redirect_by(&self.redirection(command), command)
    }

    /// It covers the checkout, and the environments outside it that `text` names.
    pub fn redirection(&self, text: &str) -> Redirection {
        let home = self.env.get("HOME").or(self.env.get("USERPROFILE"));
        // A checkout of dotfiles holds all of the person's tools and settings, which no worktree has.
        let holds_home = home.is_some_and(|home| Path::new(home).starts_with(&self.top));
        let top = if holds_home { self.root } else { &self.top };
        let mut redirection = Redirection::new(top, self.root, &self.project, self.env);
        redirection.add(self.root, self.root);
        // A task that is taken up again has the variables of its last worktree.
        if let Some(earlier) = self.env.get(WORKTREE_VARIABLE) {
            redirection.add(earlier.as_ref(), self.root);
        }
        for path in redirection.paths_in(text) {
            if let Some(theirs) = self.their_virtualenv_around(&path) {
                redirection.add(theirs, &self.own_virtualenv());
            } else if redirection.path(&path).is_none()
                && let Some(theirs) = path.ancestors().find(|above| is_cargo_target(above))
            {
                redirection.add(theirs, &cargo::own_target(self.folder, self.root));
            }
        }
        redirection
    }

    /// The worktree may lie within the checkout, so what names it already is passed over.
    fn redirect_by(&self, redirection: &Redirection, line: &str) -> String {
        if !self.root.starts_with(&self.top) {
            return redirection.text(line, Spellings::Any);
        }
        let root = text(self.root);
        let parts = line.split(&root);
        Vec::from_iter(parts.map(|part| redirection.text(part, Spellings::Any))).join(&root)
    }

    /// The one that is active, or else the one in the checkout.
    pub fn their_virtualenv(&self) -> Option<PathBuf> {
        let active = self.active().filter(|path| !path.starts_with(self.root));
        let active = active.map(Path::to_owned);
        active.or_else(|| virtualenv::near(&self.project, &self.top))
    }

    fn active(&self) -> Option<&Path> {
        self.env.get(virtualenv::ACTIVE).map(Path::new)
    }

    /// Any virtualenv may hold the checkout, so each counts, but for one that only supplies an installer.
    fn their_virtualenv_around<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        if !path.is_absolute() || path.starts_with(self.root) {
            return None;
        }
        virtualenv_around(path).filter(|found| {
            self.active() == Some(found)
                || found.starts_with(&self.top)
                || !virtualenv::holds_installer(found)
        })
    }

    /// A variable's value less the paths into their virtualenv. `None` if it had no others.
    fn without_their_virtualenv(&self, value: &str) -> Option<String> {
        let (theirs, others): (Vec<_>, Vec<_>) =
            split_paths(value).partition(|path| self.their_virtualenv_around(path).is_some());
        if theirs.is_empty() {
            return Some(value.into());
        }
        let joined = join_paths(others).ok().filter(|rest| !rest.is_empty());
        joined.map(|rest| rest.to_string_lossy().into())
    }

    /// The worktree's virtualenv, or where a set-up is likely to make it.
    fn own_virtualenv(&self) -> PathBuf {
        let like_theirs = || {
            let theirs = virtualenv::near(&self.project, &self.top)?;
            Some(rebase(&theirs, &self.top, self.root))
        };
        let own = virtualenv::near(self.folder, self.root).or_else(like_theirs);
        own.unwrap_or_else(|| self.folder.join(virtualenv::USUAL_NAME))
    }

    /// It leads the `PATH` even before it exists, since the set-up or the session may make it.
    fn activate(&self, env: &mut Env) {
        let own = self.own_virtualenv();
        let programs = own.join(virtualenv::PROGRAMS);
        if programs.is_dir() {
            env.insert(virtualenv::ACTIVE.into(), text(&own));
        }
        if let Some(python) = self
            .their_virtualenv()
            .and_then(|one| virtualenv::interpreter(&one))
        {
            env.entry(PYTHON_VARIABLE.into()).or_insert(text(&python));
        }
        for (_, path) in env.iter_mut().filter(|(name, _)| is_search_path(name)) {
            let others = split_paths(path).filter(|entry| *entry != programs);
            if let Ok(joined) = join_paths([programs.clone()].into_iter().chain(others)) {
                *path = joined.to_string_lossy().into();
            }
        }
    }
}

impl Workspace {
    /// The check's commands, as they run in this folder.
    pub fn checks(&self) -> Vec<String> {
        let lead = self
            .state
            .lead
            .as_ref()
            .filter(|lead| lead.has_own_worktree());
        let project = &self.state.config.repo_path;
        let worktree = lead.map(|lead| WorktreeEnv::new(project, &lead.folder, &self.env));
        let own = |command: &str| match &worktree {
            Some(worktree) => worktree.command(command),
            None => command.into(),
        };
        self.state.checks().into_iter().map(own).collect()
    }
}

/// Whether a variable says who the person is and where their settings are. Those hold in any folder.
fn is_about_the_person(name: &str, agent: &Profile) -> bool {
    let starts = ["WATCHDOG_", "GIT_CONFIG", "GIT_SSH"];
    starts.iter().any(|start| name.starts_with(start))
        || name == agent.folder_variable
        || (agent.tells_accounts_apart)(name)
}

/// Windows spells it `Path`.
fn is_search_path(name: &str) -> bool {
    name == "PATH" || cfg!(windows) && name.eq_ignore_ascii_case("PATH")
}

/// Whether a shell with these variables would find the program.
pub fn find_program(name: &str, env: &Env) -> Option<PathBuf> {
    let (_, path) = env.iter().find(|(name, _)| is_search_path(name))?;
    which::which_in(name, Some(path), ".").ok()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}
