//! What a person does with landed work: drops some of it, and merges the rest.

use anyhow::Result;

use super::{Excuse, Lander};
use crate::model::queue::{Flaw, LandedWork, Span};
use crate::workspace::{BranchSurvey, Change, CleanCheckout, Conflict, LandingBranch};

/// Why the result would not do. Nothing has been changed.
#[derive(Debug, thiserror::Error)]
pub enum Obstruction {
    #[error("{0}")]
    Conflict(Conflict),
    #[error("{0}")]
    Flaw(Flaw),
    #[error("{0} has no commit of its own, since it was joined with others by hand")]
    Joined(String),
}

/// A landing branch's next commit, which has been proved.
pub struct Rebuilt<'a> {
    branch: LandingBranch<'a>,
    old: Option<String>,
    new: String,
    /// The base's commit, if it is built on that anew.
    base: Option<String>,
}

/// The person's branch after a merge.
pub struct Merged {
    pub commit: String,
    /// Why the rest of the landing branch is not built on that, if it is not.
    pub rest_stays: Option<anyhow::Error>,
}

impl Rebuilt<'_> {
    pub async fn install(&self) -> Result<()> {
        let (old, base) = (self.old.as_deref(), self.base.as_deref());
        Ok(self.branch.move_to(&self.new, old, base).await?)
    }
}

impl Lander<'_> {
    /// The branch without these works. What is below the first of them stays as it is.
    pub async fn without<'b>(
        &self,
        checkout: &CleanCheckout,
        branch: LandingBranch<'b>,
        survey: &BranchSurvey<'_>,
        dropped: &[&LandedWork],
    ) -> Result<Rebuilt<'b>> {
        let (gone, mut kept) = parted(survey, dropped)?;
        let first = survey
            .changes
            .iter()
            .position(|change| change.span == gone[0].span);
        let kept = kept.split_off(first.unwrap_or_default());
        let new = built(branch, &gone[0].span.from, &kept).await?;
        let old = survey.tips.branch.clone().unwrap_or_default();
        self.require_proof(
            checkout,
            &new,
            &others(survey, dropped),
            Excuse::AnyCheck(&old),
        )
        .await?;
        // What kept the branch from following its base may have gone.
        checkout.set_unfollowed(None)?;
        Ok(Rebuilt {
            branch,
            old: Some(old),
            new,
            base: None,
        })
    }

    /// Brings these works into the person's checkout. Without any named, the whole branch comes.
    pub async fn merge(
        &self,
        checkout: &CleanCheckout,
        branch: LandingBranch<'_>,
        survey: &BranchSurvey<'_>,
        named: Option<&[&LandedWork]>,
    ) -> Result<Merged> {
        let (taken, rest) = match named {
            Some(works) => parted(survey, works)?,
            None => (survey.changes.clone(), Vec::new()),
        };
        let works = named.unwrap_or(&survey.on_branch);
        let base = &survey.tips.base;
        let span = Span {
            from: base.clone(),
            to: built(branch, base, &taken).await?,
        };
        branch.require_room(&span).await?;
        self.require_proof(checkout, &span.to, works, Excuse::ProjectsCheck(base))
            .await?;
        branch.take(&span).await?;

        let rest_follows = async {
            let old = survey.tips.branch.clone();
            let new = built(branch, &span.to, &rest).await?;
            let [before, after] = branch.trees([old.as_ref().unwrap_or(&new), &new]).await?;
            if before != after && !rest.is_empty() {
                (self.progress)(&format!("Building the rest of {} on that.", branch.name()));
                let excuse = Excuse::ProjectsCheck(&span.to);
                self.require_proof(checkout, &new, &others(survey, works), excuse)
                    .await?;
            }
            let base = Some(span.to.clone());
            Rebuilt {
                branch,
                old,
                new,
                base,
            }
            .install()
            .await
        };
        Ok(Merged {
            rest_stays: rest_follows.await.err(),
            commit: span.to,
        })
    }

    /// The same merge for a checkout on another machine: it is proved, and no branch moves.
    pub async fn offer(
        &self,
        checkout: &CleanCheckout,
        branch: LandingBranch<'_>,
        survey: &BranchSurvey<'_>,
        named: Option<&[&LandedWork]>,
    ) -> Result<Span> {
        let taken = named.map(|works| parted(survey, works)).transpose()?;
        let taken = taken.as_ref().map_or(&survey.changes, |(taken, _)| taken);
        let from = survey.tips.base.clone();
        let to = built(branch, &from, taken).await?;
        let works = named.unwrap_or(&survey.on_branch);
        self.require_proof(checkout, &to, works, Excuse::ProjectsCheck(&from))
            .await?;
        Ok(Span { from, to })
    }

    async fn require_proof(
        &self,
        checkout: &CleanCheckout,
        commit: &str,
        works: &[&LandedWork],
        excuse: Excuse<'_>,
    ) -> Result<()> {
        let flaw = self.prove(checkout, commit, works, excuse).await?;
        flaw.map_or(Ok(()), |flaw| Err(Obstruction::Flaw(flaw).into()))
    }
}

async fn built(branch: LandingBranch<'_>, onto: &str, changes: &[Change<'_>]) -> Result<String> {
    let draft = branch.draft(onto, changes).await?;
    Ok(branch.commit(draft.map_err(Obstruction::Conflict)?).await?)
}

/// The changes that are of these works, and the others.
fn parted<'w>(
    survey: &BranchSurvey<'w>,
    works: &[&LandedWork],
) -> Result<(Vec<Change<'w>>, Vec<Change<'w>>), Obstruction> {
    let is_among = |owner: &&LandedWork| works.iter().any(|work| work.id == owner.id);
    let is_theirs = |change: &Change| !change.works.is_empty() && change.works.iter().all(is_among);
    let (theirs, others): (Vec<_>, _) = survey.changes.iter().cloned().partition(is_theirs);
    match works
        .iter()
        .find(|work| !theirs.iter().any(|change| change.has(work)))
    {
        Some(work) => Err(Obstruction::Joined(work.task.to_string())),
        None => Ok((theirs, others)),
    }
}

fn others<'w>(survey: &BranchSurvey<'w>, works: &[&LandedWork]) -> Vec<&'w LandedWork> {
    let all = survey.on_branch.iter().copied();
    all.filter(|other| works.iter().all(|work| work.id != other.id))
        .collect()
}
