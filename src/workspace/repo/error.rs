//! What can go wrong, each with its remedy.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::text::quoted_list;
use crate::model::{Refusal, Time};
use crate::platform::ChildError;

/// Why git or GitHub did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot run git ({0}). See that git is on PATH and that the folder still exists.")]
    NoGit(ChildError),
    #[error("`git {command}` failed: {said}")]
    Git { command: String, said: String },
    #[error(
        "`git {command}` did not end within {limit:?}. Run it yourself to see what it waits for."
    )]
    GitTimedOut { command: String, limit: Duration },
    #[error("Git is locked by {0}. If no git is running, delete that file.")]
    Locked(String),
    #[error(
        "The worktree could not be checked out, so none of it is kept. Mend the filter or the \
         post-checkout hook that failed, or make room on the disk. Git said: {0}"
    )]
    CheckoutFailed(String),
    #[error(
        "The worktree was not checked out within {0:?}, so none of it is kept. Run `git worktree \
         add` yourself to see which filter or post-checkout hook it waits for."
    )]
    CheckoutTimedOut(Duration),
    #[error("Cannot read the checkout ({0}). Run `git status` there to see why.")]
    Unreadable(String),
    #[error("{} is no git repository with a commit. Make a first commit there.", .0.display())]
    NoCommit(PathBuf),
    #[error("{} is no git repository. Restore the files instead, or run `git init` there first.", .0.display())]
    NoRepository(PathBuf),
    #[error("The branch {0:?} cannot be made: {1}. Choose another name.")]
    BranchUnusable(String, &'static str),
    #[error("Git is in the middle of {0}. Finish or abort it.")]
    Unsettled(&'static str),
    #[error("The working tree changed after it was checked. Stop whatever else is writing to it.")]
    TreeMoved,
    #[error(
        "The commit had files that the set-up or the check wrote, and another has taken them out."
    )]
    ByproductsLeftOut,
    #[error("Over {0} files are uncommitted already. Commit, stash or ignore them.")]
    TooManyChanges(usize),
    #[error("protectedPaths cannot be used: {0}. Correct it, then `reload`.")]
    Protected(String),
    #[error("{0:?} is no valid branch name. Correct `branchNaming`, then `reload`.")]
    BadBranch(String),
    #[error("{0:?} is no valid branch name. Correct `queue.branch`.")]
    BadLandingBranch(String),
    #[error(
        "Git cannot have the landing branch {wanted} beside your branch {existing}. Rename yours \
         with `git branch -m {existing} NAME`, or set `queue.branch` to another name."
    )]
    BranchInTheWay { wanted: String, existing: String },
    #[error(
        "{0:?} is no valid branch name. Check the one on the page, and `branch` in the config."
    )]
    UnfetchableBranch(String),
    #[error("Cannot make a temporary folder ({0}). Check TMPDIR, and the room on the disk.")]
    NoScratch(io::Error),
    #[error("{0} was moved meanwhile. Stop whatever else is moving it.")]
    BranchMoved(String),
    #[error("{} is checked out in {}. Switch to another branch there.", .0, .1.display())]
    BranchCheckedOut(String, PathBuf),
    #[error("You have uncommitted changes in {}. Commit them, or set them aside with `git stash -u`.", quoted_list(.0))]
    InTheWay(Vec<String>),
    #[error("Cannot use a file of the worktree: {}: {cause}. Check that file, and the room on the disk.", path.display())]
    Worktree { path: PathBuf, cause: io::Error },
    #[error("Cannot write {}: {cause}. See to its permissions, and that the disk has room.", path.display())]
    Sending { path: PathBuf, cause: io::Error },
    #[error(
        "The files did not arrive whole ({0}), so none was used. See that the disk has room, and try again."
    )]
    ParcelCutShort(io::Error),
    #[error("The repository uses Git LFS, which the server lacks. Install git-lfs there.")]
    NoLfs,
    #[error("Issue {0} cannot be taken: {1}.")]
    UnfitIssue(u64, &'static str),
    #[error("There is no remote to push to. Add one with `git remote add origin URL`.")]
    NoRemote,
    #[error(
        "The remote {name} is {found}, but repoUrl allows only {wanted}. Correct one of the two."
    )]
    WrongRemote {
        name: String,
        found: String,
        wanted: String,
    },
    #[error("Cannot reach the remote. Check the network and your git credentials. Git said: {0}")]
    RemoteUnreachable(String),
    #[error(
        "The remote has no {} for pull requests to go into. Push a first commit there, or set `branch`.",
        .0.as_ref().map_or("branch".into(), |name| format!("branch {name}"))
    )]
    NoBase(Option<String>),
    #[error("{0} is the base branch, which is never pushed to. Change `branchNaming`.")]
    PushToBase(String),
    #[error(
        "The remote's {branch} has commits that ours lacks, and we never force. Merge them into the \
         checkout with `git pull --no-rebase {remote} {branch}`."
    )]
    PushRejected { remote: String, branch: String },
    #[error(
        "Nothing was pushed: commit {commit:.7} holds {kind} in {place}. Take it out of the \
         branch's history; or, if it is no secret, push the branch yourself."
    )]
    Secret {
        commit: String,
        kind: &'static str,
        place: String,
    },
    #[error(
        "{0} is not known to be a GitHub repository. Set `repoUrl` to it, or `github.apiUrl` to its API."
    )]
    NotGitHub(String),
    #[error(
        "Pull requests need a GitHub token. Set GITHUB_TOKEN, store one with \
         `claude-watchdog key set github`, or run `gh auth login`."
    )]
    NoToken,
    #[error("The GitHub token may not write to {0}. Use one that may.")]
    ReadOnly(String),
    #[error(
        "The GitHub token may read neither checks nor workflow runs, so it cannot follow CI. Give \
         it read access to Actions and to commit statuses."
    )]
    CiUnreadable,
    #[error("Cannot reach GitHub ({0}). Check the network and `github.apiUrl`.")]
    GitHubUnreachable(String),
    #[error("GitHub answered {status} to {request}: {said}.{}", remedy(*.status))]
    GitHub {
        request: String,
        status: u16,
        said: String,
        /// The fields of the request that GitHub refused as invalid.
        invalid_fields: Vec<String>,
    },
    #[error("GitHub's rate limit is reached. Try again after {until}.")]
    RateLimited { until: Time },
}

impl Error {
    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.into();
        |cause| Self::Worktree { path, cause }
    }

    pub(super) fn sending(path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let path = path.into();
        |cause| Self::Sending { path, cause }
    }
}

fn remedy(status: u16) -> &'static str {
    match status {
        401 => " The token is wrong or has expired; replace it.",
        403 | 404 => " Check the repository's name, and the token's access to it.",
        405 | 409 => " Merge or close the pull request yourself.",
        _ => "",
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::unavailable(error)
    }
}
