//! Changes a landing branch, or the person's own, only to a commit that has been proved.
//!
//! Invariant: every move to new files follows a pass, in the clean checkout, of each check that the
//! commit owes. The checkout is held from before the branch is read until it has moved.

mod arrival;
mod clean_proof;
mod morning;
mod rehearsal;
mod review;
mod sightings;

use std::path::Path;

use anyhow::Result;

pub use self::arrival::Arrival;
use self::clean_proof::Excuse;
pub use self::morning::Obstruction;
pub use self::rehearsal::{CheckStart, Rehearsal};
pub use self::review::{BranchReview, Fit, Review};
pub use self::sightings::{branches, sightings};
use super::check::Pool;
use crate::model::queue::LandedWork;
use crate::model::{Env, Profiles};
use crate::platform::Home;
use crate::workspace::{CleanCheckout, LandingBranch};

/// Builds and proves landing branches.
pub struct Lander<'a> {
    pub home: &'a Home,
    pub pool: &'a Pool,
    pub profiles: Profiles,
    /// The variables that a work's commands would get in the person's checkout. It may block.
    pub variables: &'a dyn Fn(&LandedWork) -> Env,
    /// Is told of each step that may take long.
    pub progress: &'a dyn Fn(&str),
}

impl Lander<'_> {
    pub async fn clean_checkout(&self, repository: &Path) -> Result<CleanCheckout> {
        let on_wait = || (self.progress)("Waiting for another landing to end.");
        Ok(CleanCheckout::acquire(self.home, repository, on_wait).await?)
    }

    /// Builds the branch on its base's latest commit, if that applies and passes, and gives its tip.
    async fn follow_base(&self, branch: LandingBranch<'_>, works: &[LandedWork]) -> Result<String> {
        let mut checkout = None;
        loop {
            let survey = branch.survey(works).await?;
            let (old, base) = (survey.tips.branch.as_deref(), &survey.tips.base);
            // The person's own commits there are not ours to rewrite, and HEAD may be anywhere.
            let is_movable = survey.changes.is_empty()
                || survey.tips.has_base_branch && !survey.has_others_commits();
            if let Some(old) = old
                && (survey.is_on_base() || !is_movable || branch.holder().await?.is_some())
            {
                return Ok(old.into());
            }
            let Some(old) = old.filter(|_| !survey.changes.is_empty()) else {
                branch.move_to(base, old, Some(base)).await?;
                return Ok(base.clone());
            };
            let Some(checkout) = &checkout else {
                checkout = Some(self.clean_checkout(branch.repository()).await?);
                continue;
            };
            if checkout.unfollowed().as_ref() == Some(base) {
                return Ok(old.into());
            }
            if let Ok(draft) = branch.draft(base, &survey.changes).await? {
                let new = branch.commit(draft).await?;
                let excuse = Excuse::ProjectsCheck(old);
                if self
                    .prove(checkout, &new, &survey.on_branch, excuse)
                    .await?
                    .is_none()
                {
                    branch.move_to(&new, Some(old), Some(base)).await?;
                    return Ok(new);
                }
            }
            checkout.set_unfollowed(Some(base))?;
            return Ok(old.into());
        }
    }
}
