//! Pushes one verified commit to one branch: never by force, never to the base.

use super::git::Git;
use super::remote::Remote;
use super::{Error, Result, leaks};
use crate::model::config::ProjectConfig;

pub async fn push(git: Git<'_>, config: &ProjectConfig, branch: &str, commit: &str) -> Result<()> {
    let remote = Remote::choose(git, config).await?;
    let advertised = remote.advertised(git, Some(branch)).await?;
    if [config.branch.as_deref(), advertised.default_branch()].contains(&Some(branch)) {
        return Err(Error::PushToBase(branch.into()));
    }
    let tracked = format!("--remotes={}", remote.name);
    let mut unpublished = vec![commit, "--not", &tracked];
    unpublished.extend(advertised.commits());
    leaks::refuse_secrets(git, &unpublished).await?;

    let refspec = format!("{commit}:refs/heads/{branch}");
    let only_this = ["--no-follow-tags", "--no-recurse-submodules"];
    let args = [
        &["push", "--porcelain"][..],
        &only_this,
        &[&remote.name, &refspec],
    ]
    .concat();
    let output = git.output(&args).await?;
    if output.status.success() {
        Ok(())
    } else if String::from_utf8_lossy(&output.stdout).contains("\t[rejected]") {
        Err(Error::PushRejected {
            remote: remote.name,
            branch: branch.into(),
        })
    } else {
        Err(git.failure("push", &output))
    }
}
