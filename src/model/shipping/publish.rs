//! Pushes a phase, opens its pull request on top of the earlier phases' stack, and merges it.

use std::collections::BTreeSet;

use super::close::Closing;
use super::shipment::Shipment;
use super::state::PhaseRecord;
use super::{Diff, Feedback, GitJob, GitStep, Proposal, PullRequest, ShippingEvent, wording};
use crate::model::proof::Finding;
use crate::model::proof::Verdict;
use crate::model::text::quoted_list;

impl Closing<'_> {
    pub(super) fn publish(&self, branch: &str, commit: &str, diff: &Diff) -> GitStep {
        if self.record.shipment.pushed() != Some(commit) {
            return self.attempt(GitJob::Push {
                branch: branch.into(),
                commit: commit.into(),
            });
        }
        if !self.facts.config.wants_pull_request() {
            return self.finish(&format!("pushed to {branch}"));
        }
        match &self.record.shipment {
            Shipment::Proposed {
                pull_request,
                progress,
                ..
            } if pull_request.commit == commit => self.follow(pull_request, progress),
            behind => self.attempt(GitJob::Propose(Proposal {
                number: behind.pull_request().map(|pull| pull.number),
                branch: branch.into(),
                commit: commit.into(),
                bases: self.bases(),
                title: wording::title(self.facts, self.proved_work),
                body: wording::description(self, commit, diff),
            })),
        }
    }

    /// The earlier phases that were pushed, latest first, down to the last that was merged.
    fn stack(&self) -> impl Iterator<Item = &PhaseRecord> {
        let past = self.state.past.iter().rev();
        let pushed = past.filter(|record| record.shipment.pushed().is_some());
        pushed.take_while(|record| !record.shipment.is_merged())
    }

    fn stacked_branches(&self) -> impl Iterator<Item = &String> {
        self.stack().filter_map(|record| record.branch.as_ref())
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
        let bottom = self.stack().filter_map(|record| record.ran.as_ref()).last();
        let wanted = bottom.filter(|_| self.is_stacked(pull)).into_iter();
        wanted
            .flat_map(|below| below.difference(ran))
            .cloned()
            .collect()
    }

    pub(super) fn stack_is_known_to_lack_ci(&self, pull: &PullRequest) -> bool {
        let mut below = self.stack().filter_map(|record| record.ran.as_ref());
        below.any(|ran| !self.missed_by_stacking(pull, ran).is_empty())
    }

    /// Given once for a stack, since each later pull request misses CI for the same reason.
    pub(super) fn stacking_warning(
        &self,
        pull: &PullRequest,
        ran: &BTreeSet<String>,
    ) -> Option<ShippingEvent> {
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
        is_news.then_some(ShippingEvent::CiIncomplete { warning })
    }

    pub(super) fn merge_if_wanted(&self, pull: &PullRequest, feedback: &Feedback) -> GitStep {
        if !self.facts.config.commit_strategy.auto_merge {
            return self.conclude(pull, "CI passed");
        }
        match self.objection(pull, feedback) {
            Some(why) => self.leave_unmerged(pull, why),
            None => self.attempt(GitJob::Merge {
                number: pull.number,
                commit: pull.commit.clone(),
            }),
        }
    }

    pub(super) fn leave_unmerged(&self, pull: &PullRequest, why: &str) -> GitStep {
        self.conclude(pull, &format!("CI passed; not merged: {why}"))
    }

    fn objection(&self, pull: &PullRequest, feedback: &Feedback) -> Option<&'static str> {
        let mut findings = self.proved_work.findings.iter();
        match feedback {
            _ if self.proved_work.checks.is_empty() => Some("no `verify` proved it"),
            _ if self.proved_work.verdict == Verdict::Unverified => {
                Some("the work is not verified")
            }
            _ if !self.proved_work.is_approved && findings.any(Finding::is_changed_test) => {
                Some("tests were changed, and no person has approved that")
            }
            _ if self.rests_on_unmerged_phase(pull) => Some("the phase below it is not merged"),
            Feedback::Open { head, .. } if *head != pull.commit => {
                Some("someone has pushed to it since it was verified")
            }
            Feedback::Open {
                changes_requested, ..
            } => changes_requested.then_some("a reviewer has asked for changes"),
            Feedback::Merged | Feedback::Closed => Some("it is no longer open"),
        }
    }
}
