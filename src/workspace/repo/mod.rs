//! Git and GitHub.
//!
//! Whatever writes goes through the git program, since only that honours the person's hooks, filters
//! and credentials. Nothing here forces or discards in a person's checkout. Only `Store::branch`,
//! `landing` and `Byproducts::uncommit` make commits.

mod byproducts;
mod commit_folders;
mod disused;
mod error;
mod finder;
pub(super) mod furnishing;
mod git;
mod github;
mod half_entry;
mod inspect;
mod landing;
mod layout;
mod listing;
mod locks;
mod only_copies;
mod protected;
mod push;
mod remote;
mod server;
mod slots;
mod spelling;
mod status;
mod wholeness;
mod worktree;
mod worktree_folder;

use std::path::Path;

pub use self::byproducts::{Byproducts, Writer};
pub use self::commit_folders::commit_folders;
pub use self::disused::{Disused, our_branches};
pub use self::error::Error;
pub(super) use self::git::Git;
use self::github::{CiFiles, GitHubClient};
pub use self::github::{IssueText, Issues, Vouching};
pub use self::landing::{
    BranchSurvey, Change, CleanCheckout, Conflict, FilePatch, LandingBranch, branch_at_work,
    share_branches,
};
pub use self::layout::Layout;
pub use self::listing::{Listed, Listing, ignored, is_under, path_bytes, tracks_any, without_dots};
pub use self::locks::clear_stale_locks;
pub use self::only_copies::note_as_furnished;
pub use self::protected::{digest, unmatched_globs};
use self::remote::Remote;
pub use self::server::{Holdings, Mirror, Original, Parcel};
pub use self::slots::{announce_making, is_making, reclaim_slot, slot_variables, worktree_around};
pub use self::spelling::folded;
pub use self::status::{branch, git_path, head, is_top, root, share_checkout, uncommitted};
pub use self::wholeness::{Unfinished, git_dir, is_whole, set_remains_aside};
pub use self::worktree::{
    begin_checkout, check_out, fetch_branch, remove_worktree, reserve_worktree,
};
pub use self::worktree_folder::make_worktree_folder;
use crate::model::Env;
use crate::model::config::ProjectConfig;
use crate::model::shipping::{self, GitJob, ShippingEvent};
use crate::model::text::secrets::Secrets;
use crate::platform::spawn_blocking;

pub(super) type Result<T> = std::result::Result<T, Error>;

/// Finds now what would otherwise stop the first phase at its end, hours later.
pub async fn preflight(config: &ProjectConfig, env: &Env) -> Result<()> {
    if !shipping::needs_commit(config) {
        return Ok(());
    }
    let folder = config.repo_path.clone();
    let Some(status) = blocking(move || status::read(&folder)).await? else {
        return Ok(());
    };
    status.require_settled()?;
    if !shipping::pushes(config) {
        return Ok(());
    }
    let git = Git::new(&status.root, env);
    let remote = Remote::choose(git, config).await?;
    let base = config.branch.as_deref().or(status.branch.as_deref());
    let advertised = remote.advertised(git, base).await?;
    if config.wants_pull_request() {
        if status.head.is_none() {
            return Err(Error::NoCommit(status.root));
        }
        let has_default = config.branch.is_none() && advertised.has("HEAD");
        if !has_default && !base.is_some_and(|base| advertised.has(base)) {
            return Err(Error::NoBase(base.map(String::from)));
        }
        let github = GitHubClient::connect(git, config).await?;
        github.require_access(advertised.commits().next()).await?;
    }
    Ok(())
}

/// Performs a job. A failure is an outcome like any other.
pub async fn perform(
    job: GitJob,
    folder: &Path,
    config: &ProjectConfig,
    env: &Env,
) -> ShippingEvent {
    let git = Git::new(folder, env);
    match attempt(job, git, config).await {
        Ok(outcome) => outcome,
        Err(Error::RateLimited { until }) => ShippingEvent::GitHubRateLimited { until },
        Err(error) => ShippingEvent::GitStepFailed {
            reason: secrets(git).redact(&error.to_string()).into_owned(),
        },
    }
}

async fn attempt(job: GitJob, git: Git<'_>, config: &ProjectConfig) -> Result<ShippingEvent> {
    let github = GitHubClient::connect(git, config);
    Ok(match job {
        GitJob::Survey { phase, branch } => {
            let baseline = inspect::survey(git, config, &branch).await?;
            ShippingEvent::RepositorySurveyed { phase, baseline }
        }
        GitJob::Branch { name } => {
            git.switch_to(&name).await?;
            ShippingEvent::BranchCreated { branch: name }
        }
        GitJob::Inspect(against) => {
            let inspection = inspect::compare(git, config, against).await?;
            ShippingEvent::WorkInspected { inspection }
        }
        GitJob::Push { branch, commit } => {
            push::push(git, config, &branch, &commit).await?;
            ShippingEvent::BranchPushed { branch, commit }
        }
        GitJob::Propose(mut proposal) => {
            let secrets = secrets(git);
            for text in [&mut proposal.title, &mut proposal.body] {
                *text = secrets.redact(text).into_owned();
            }
            let any_base = config.branch.is_none();
            let pull_request = github.await?.propose(&proposal, any_base).await?;
            match proposal.number {
                None => ShippingEvent::PullRequestOpened { pull_request },
                Some(_) => ShippingEvent::PullRequestUpdated { pull_request },
            }
        }
        GitJob::ReadFeedback {
            number,
            commit,
            heard,
            had_ci,
        } => {
            let files = CiFiles::of(git, &commit).await?;
            let github = github.await?;
            let feedback = github
                .feedback(number, &commit, &heard, &files, had_ci)
                .await?;
            ShippingEvent::FeedbackRead { feedback }
        }
        GitJob::Merge { number, commit } => github.await?.merge(number, &commit).await?,
    })
}

/// People write `./check.sh` for a file at the top, which a .gitignore spells `/check.sh`.
fn as_ignore_line(glob: &str) -> &str {
    glob.strip_prefix('.')
        .filter(|rest| rest.starts_with('/'))
        .unwrap_or(glob)
}

fn secrets(git: Git) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.learn_env(git.env);
    secrets
        .sparing(&[&git.folder.to_string_lossy()])
        .into_owned()
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let finished = spawn_blocking(work).await;
    finished.map_err(|error| Error::Unreadable(error.to_string()))?
}
