//! Whether a pull request whose CI has passed may be merged.

use super::close::Closing;
use super::{Feedback, GitStep, Job, PullRequest};
use crate::model::audit::Level;

impl Closing<'_> {
    pub(super) fn merge_if_wanted(&self, pull: &PullRequest, feedback: &Feedback) -> GitStep {
        if !self.facts.config.commit_strategy.auto_merge {
            return self.conclude(pull, "CI passed");
        }
        match self.objection(pull, feedback) {
            Some(why) => self.leave_unmerged(pull, why),
            None => self.attempt(Job::Merge {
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
            _ if !self.proved_work.is_approved
                && findings.any(|it| it.level == Level::TestsChanged) =>
            {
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
