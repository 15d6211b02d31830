//! From a confirmed commit to a pull request.

use super::close::Closing;
use super::shipment::Shipment;
use super::{Diff, GitStep, Job, Proposal, wording};

impl Closing<'_> {
    pub(super) fn publish(&self, branch: &str, commit: &str, diff: &Diff) -> GitStep {
        if self.record.shipment.pushed() != Some(commit) {
            return self.attempt(Job::Push {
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
            behind => self.attempt(Job::Propose(Proposal {
                number: behind.pull_request().map(|pull| pull.number),
                branch: branch.into(),
                commit: commit.into(),
                bases: self.bases(),
                title: wording::title(self.facts, self.proved_work),
                body: wording::description(self, commit, diff),
            })),
        }
    }
}
