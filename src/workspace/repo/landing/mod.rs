//! The landing branch: what is on it, and how it is built and moved.
//!
//! Invariant: the branch is moved only from a known commit, and only while no checkout has it.

mod building;
mod clean_checkout;
mod flaws;
mod merging;
mod message;
mod squashes;
mod survey;
mod taking;

use std::fs;
use std::path::{Path, PathBuf};

pub use self::building::Conflict;
pub use self::clean_checkout::CleanCheckout;
pub use self::survey::{BranchSurvey, Change};
pub use self::taking::FilePatch;
use super::git::Git;
use super::{Error, Result, status, wholeness};
use crate::model::Env;
use crate::model::config::ProjectConfig;
use crate::model::queue::{LandedWork, Terms};

/// In the branch's reflog, before the commit of the base that we have built it on.
const BUILT_ON: &str = "claude-watchdog: on ";
/// In a checkout's git folder, these name the branch that it will return to.
const RETURNS_TO: [&str; 3] = [
    "rebase-merge/head-name",
    "rebase-apply/head-name",
    "BISECT_START",
];

/// The branch on which the tasks of one base land.
#[derive(Clone, Copy)]
pub struct LandingBranch<'a> {
    config: &'a ProjectConfig,
    terms: &'a Terms,
    /// In the person's checkout.
    git: Git<'a>,
}

/// Where the landing branch and its base are.
pub struct Tips {
    pub branch: Option<String>,
    /// The base branch's commit or, if there is no such branch, the person's HEAD.
    pub base: String,
    pub has_base_branch: bool,
}

impl<'a> LandingBranch<'a> {
    pub fn new(config: &'a ProjectConfig, terms: &'a Terms, env: &'a Env) -> Self {
        Self {
            config,
            terms,
            git: Git::new(&terms.repository, env),
        }
    }

    pub fn of(work: &'a LandedWork, env: &'a Env) -> Self {
        Self::new(&work.config, &work.terms, env)
    }

    pub fn name(&self) -> &'a str {
        &self.config.queue.branch
    }

    pub fn repository(&self) -> &'a Path {
        &self.terms.repository
    }

    pub fn base_name(&self) -> Option<&'a str> {
        self.terms.trunk.as_deref()
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name())
    }

    /// Refuses a branch that cannot serve, and gives what else would stop or surprise a task.
    pub async fn preflight(&self, works: &[LandedWork]) -> Result<Vec<String>> {
        let (git, name) = (self.git, self.name());
        let is_valid = git
            .succeeds(&["check-ref-format", &self.reference()])
            .await?;
        if name.starts_with('-') || !is_valid {
            return Err(Error::BadLandingBranch(name.into()));
        }
        let survey = self.survey(works).await?;
        if let Some(existing) = git.branch_in_the_way(name).await? {
            let wanted = name.into();
            return Err(Error::BranchInTheWay { wanted, existing });
        }
        let mut warnings = Vec::new();
        if !git.succeeds(&["var", "GIT_AUTHOR_IDENT"]).await?
            || !git.succeeds(&["var", "GIT_COMMITTER_IDENT"]).await?
        {
            warnings.push("git has no identity, so the task cannot commit; set it with `git config --global user.name` and `user.email`".into());
        }
        let apart = |why: &str| {
            format!(
                "{name} lacks your latest commits, and {why}; tasks begin from it until you merge, drop or delete what it holds"
            )
        };
        if let Some(folder) = self.holder().await? {
            warnings.push(format!(
                "{name} is checked out in {}, so nothing lands until you switch to another branch",
                folder.display()
            ));
        } else if !survey.is_on_base() && survey.has_others_commits() {
            warnings.push(apart("has commits that are no task's"));
        } else if let Err(conflict) = self.draft(&survey.tips.base, &survey.changes).await? {
            warnings.push(apart(&conflict.to_string()));
        }
        Ok(warnings)
    }

    pub async fn tips(&self) -> Result<Tips> {
        let base = self.base_name().map(|name| format!("refs/heads/{name}"));
        let branch = self.reference();
        let mut list = vec!["for-each-ref", "--format=%(refname) %(objectname)", &branch];
        list.extend(base.as_deref());
        let listed = self.git.run(&list).await?;
        let commit_of = |wanted: &str| {
            let mut all = listed.lines().filter_map(|line| line.split_once(' '));
            all.find_map(|(name, commit)| (name == wanted).then(|| commit.to_owned()))
        };
        let base = base.as_deref().and_then(commit_of);
        Ok(Tips {
            branch: commit_of(&branch),
            has_base_branch: base.is_some(),
            base: match base {
                Some(commit) => commit,
                None => (self.git.commit("HEAD").await?)
                    .ok_or_else(|| Error::NoCommit(self.git.folder.into()))?,
            },
        })
    }

    /// Moves it from `old`, or makes it. `base` is the base's commit, if it is built on that anew.
    pub async fn move_to(&self, new: &str, old: Option<&str>, base: Option<&str>) -> Result<()> {
        self.require_free().await?;
        let reason = base.map_or("claude-watchdog".into(), |base| format!("{BUILT_ON}{base}"));
        let reference = self.reference();
        let from = old.unwrap_or_default();
        let update = [
            "update-ref",
            "--create-reflog",
            "-m",
            &reason,
            &reference,
            new,
            from,
        ];
        let Err(error) = self.git.run(&update).await else {
            return Ok(());
        };
        match self.git.commit(&reference).await?.as_deref() {
            // Two tasks that start at once both bring it up to date.
            Some(now) if now == new => Ok(()),
            now if now == old => Err(error),
            _ => Err(Error::BranchMoved(self.name().into())),
        }
    }

    /// Whether all of its commits are the base's.
    pub async fn is_in_base(&self, tips: &Tips) -> Result<bool> {
        match &tips.branch {
            Some(tip) if *tip != tips.base => self.git.contains(&tips.base, tip).await,
            tip => Ok(tip.is_some()),
        }
    }

    pub async fn require_free(&self) -> Result<()> {
        let holder = self.holder().await?;
        holder.map_or(Ok(()), |folder| {
            Err(Error::BranchCheckedOut(self.name().into(), folder))
        })
    }

    /// The checkout that has it, or is rebasing or bisecting it.
    pub async fn holder(&self) -> Result<Option<PathBuf>> {
        let listed = self.git.run(&["worktree", "list", "--porcelain"]).await?;
        let has_it = format!("branch {}", self.reference());
        let holding = |entry: &str| {
            let root = PathBuf::from(entry.lines().next()?.strip_prefix("worktree ")?);
            let is_holder = entry.lines().any(|line| {
                line == has_it
                    || line == "detached"
                        && branch_to_return_to(&root).as_deref() == Some(self.name())
            });
            is_holder.then_some(root)
        };
        Ok(listed.split("\n\n").find_map(holding))
    }
}

/// The branch that the checkout at `root` has, or is rebasing or bisecting.
pub fn branch_at_work(root: &Path) -> Option<String> {
    status::branch(root).or_else(|| branch_to_return_to(root))
}

/// Whether two checkouts have the same branches.
pub fn share_branches(one: &Path, other: &Path) -> bool {
    let refs = |root| dunce::canonicalize(status::git_path(root, "refs")?).ok();
    one == other || refs(one).is_some_and(|own| Some(own) == refs(other))
}

fn branch_to_return_to(root: &Path) -> Option<String> {
    let git_dir = wholeness::git_dir(root).unwrap_or(root.join(".git"));
    let mut files = RETURNS_TO.iter();
    let name = files.find_map(|file| fs::read_to_string(git_dir.join(file)).ok())?;
    Some(name.trim().trim_start_matches("refs/heads/").into())
}
