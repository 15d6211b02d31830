//! Finds out, before a worktree is made, how it will be set up and what it will lack.

use std::path::Path;

use super::setup::checks;
use super::{SetUp, WorktreeEnv};
use crate::model::config::ProjectConfig;
use crate::model::{Env, Profile, Refusal};
use crate::platform::Home;
use crate::workspace::relocation::redirection::rebase;
use crate::workspace::repo::{self, furnishing};

/// What a person should hear when they ask for work in a worktree.
pub struct Preview {
    pub set_up: Option<String>,
    pub warnings: Vec<String>,
}

impl Preview {
    /// It refuses if no set-up can be chosen or run. It runs nothing of the project's, and blocks.
    pub fn of(
        config: &ProjectConfig,
        home: &Home,
        env: &Env,
        agent: &Profile,
    ) -> Result<Self, Refusal> {
        let project = &config.repo_path;
        let top = repo::root(project).ok_or_else(|| repo::Error::NoCommit(project.clone()))?;
        // No worktree has a name with a dot.
        let root = home.worktrees().join("not.made");
        let folder = rebase(project, &top, &root);
        let worktree = WorktreeEnv::new(project, &folder, env);
        let own = worktree.variables(0, agent);
        let set_up = SetUp::command_for(config, project, &own)?;
        let mut warnings = furnishing::shortcomings(&top, project, &root, &own, agent);
        let checks = checks(config);
        if let Some(check) = checks
            .iter()
            .find(|check| worktree.command(check) != **check)
        {
            warnings.push(format!(
                "`{check}` names a folder of yours. The check runs with the worktree's in its place, \
                 but the session is shown it as it stands; give it relative paths"
            ));
        }
        let uses_python = checks
            .iter()
            .any(|check| check.contains("python") || check.contains("pytest"));
        if let Some(theirs) = worktree.their_virtualenv()
            && uses_python
            && set_up.is_none()
            && config.worktree.setup.is_none()
        {
            warnings.push(no_virtualenv(&theirs));
        }
        Ok(Self { set_up, warnings })
    }
}

fn no_virtualenv(theirs: &Path) -> String {
    format!(
        "a worktree cannot use your virtualenv {}, and no committed file says what to install; \
         commit a requirements.txt, or set worktree.setup to a command that makes .venv",
        theirs.display()
    )
}
