//! How a phase's pull request rests on those of the earlier phases.

use std::collections::BTreeSet;

use super::close::Closing;
use super::state::PhaseRecord;
use super::{PullRequest, TransitionEvent};
use crate::model::text::quoted_list;

impl Closing<'_> {
    /// The earlier phases that were pushed, latest first, down to the last that was merged.
    fn stack(&self) -> impl Iterator<Item = &PhaseRecord> {
        let past = self.state.past.iter().rev();
        let pushed = past.filter(|it| it.shipment.pushed().is_some());
        pushed.take_while(|it| !it.shipment.is_merged())
    }

    fn stacked_branches(&self) -> impl Iterator<Item = &String> {
        self.stack().filter_map(|it| it.branch.as_ref())
    }

    fn is_stacked(&self, pull: &PullRequest) -> bool {
        self.stacked_branches().any(|branch| *branch == pull.base)
    }

    pub(super) fn bases(&self) -> Vec<String> {
        let config = self.facts.config;
        let trunk = config.branch.as_ref().or(self.state.trunk.as_ref());
        let stack = self
            .stacked_branches()
            .filter(|_| !config.commit_strategy.pr_into_trunk);
        stack.chain(trunk).cloned().collect()
    }

    /// One that goes into the trunk holds the earlier phases' commits too, and would merge them.
    pub(super) fn rests_on_unmerged_phase(&self, pull: &PullRequest) -> bool {
        self.is_stacked(pull)
            || self.facts.config.commit_strategy.pr_into_trunk && self.stack().next().is_some()
    }

    /// What ran on the pull request at the bottom of the stack, and is not in `ran`.
    pub(super) fn missed_by_stacking(
        &self,
        pull: &PullRequest,
        ran: &BTreeSet<String>,
    ) -> Vec<String> {
        let bottom = self.stack().filter_map(|it| it.ran.as_ref()).last();
        let wanted = bottom.filter(|_| self.is_stacked(pull)).into_iter();
        wanted.flat_map(|it| it.difference(ran)).cloned().collect()
    }

    pub(super) fn stack_is_known_to_lack_ci(&self, pull: &PullRequest) -> bool {
        let mut below = self.stack().filter_map(|it| it.ran.as_ref());
        below.any(|ran| !self.missed_by_stacking(pull, ran).is_empty())
    }

    /// Given once for a stack, since each later pull request misses CI for the same reason.
    pub(super) fn stacking_warning(
        &self,
        pull: &PullRequest,
        ran: &BTreeSet<String>,
    ) -> Option<TransitionEvent> {
        let missed = self.missed_by_stacking(pull, ran);
        let warning = format!(
            "{} ran on an earlier phase's pull request, but not on {}. That one goes into {}, and \
             CI is often limited to pull requests into the default branch. Have it run for every \
             base, or set `commitStrategy.prIntoTrunk` in the project's config.",
            quoted_list(&missed),
            pull.url,
            pull.base
        );
        let is_news = !missed.is_empty() && !self.stack_is_known_to_lack_ci(pull);
        is_news.then_some(TransitionEvent::CiIncomplete { warning })
    }
}
