//! Notices what the person has done to landed work with git.

use std::collections::BTreeMap;

use crate::model::Env;
use crate::model::queue::{LandedWork, Queue, Sighting};
use crate::workspace::LandingBranch;

/// The landing branch of each of these works, once for each base.
pub fn branches<'a>(
    works: impl IntoIterator<Item = &'a LandedWork>,
    env: &'a Env,
) -> Vec<LandingBranch<'a>> {
    let with_place = |work: &'a LandedWork| ((work.branch(), &work.terms.trunk), work);
    let places = BTreeMap::from_iter(works.into_iter().map(with_place));
    places
        .into_values()
        .map(|work| LandingBranch::of(work, env))
        .collect()
}

/// The work that is not where the queue has it. Of a repository that is out of reach, nothing is said.
pub async fn sightings(queue: &Queue, env: &Env) -> Vec<Sighting> {
    let watched = queue
        .landed
        .iter()
        .filter(|work| !work.is_settled && !work.is_empty());
    let mut all = Vec::new();
    for branch in branches(watched, env) {
        match branch.survey(&queue.landed).await {
            Ok(survey) => all.extend(survey.sightings),
            Err(error) => tracing::debug!("{} cannot be read: {error}", branch.name()),
        }
    }
    all
}
