//! From a confirmed commit to a pull request that has been through CI.

use crate::model::audit::Level;
use chrono::TimeDelta;

use super::close::Closing;
use super::shipment::{Progress, Reading, Shipment};
use super::{
    Ci, Diff, FailedCheck, Feedback, GitStep, Job, Next, Proposal, PullRequest, Remark,
    TransitionEvent, wording,
};

const ROUNDS: u32 = 3;
/// A workflow may not apply to this pull request at all, so its first check is awaited only so long.
const CI_START_PATIENCE: TimeDelta = TimeDelta::minutes(3);
const SHORTEST_POLL: TimeDelta = TimeDelta::seconds(2);
const LONGEST_POLL: TimeDelta = TimeDelta::minutes(1);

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

    /// The earlier phases' pushed branches, latest first, down to the last that was merged.
    fn stack(&self) -> impl Iterator<Item = &String> {
        let pushed = self
            .state
            .past
            .iter()
            .filter(|it| it.shipment.pushed().is_some());
        let unmerged = pushed.rev().take_while(|it| !it.shipment.is_merged());
        unmerged.filter_map(|it| it.branch.as_ref())
    }

    fn bases(&self) -> Vec<String> {
        let configured = self.facts.config.branch.as_ref();
        let trunk = configured.or(self.state.trunk.as_ref());
        self.stack().chain(trunk).cloned().collect()
    }

    fn follow(&self, pull: &PullRequest, progress: &Progress) -> GitStep {
        let reading = match progress {
            Progress::Merged => return self.conclude(pull, "merged"),
            Progress::Unread => return self.read(pull),
            Progress::Read(reading) => reading,
        };
        let Feedback::Open { ci, remarks, .. } = &reading.feedback else {
            return self.conclude(pull, "closed on GitHub");
        };
        let patience = self.patience(ci);
        let waited = reading.at - reading.since;
        if waited < patience {
            let pause = (waited / 4).clamp(SHORTEST_POLL, LONGEST_POLL);
            let due = reading.at + pause.min(patience - waited);
            return if self.facts.now < due {
                GitStep::quiet(Next::WaitUntil(due))
            } else {
                self.read(pull)
            };
        }
        match ci {
            Ci::Red { failed } => self.hand_back(pull, failed, remarks),
            Ci::Running { failed } if !failed.is_empty() => self.hand_back(pull, failed, remarks),
            _ if !remarks.is_empty() => self.hand_back(pull, &[], remarks),
            Ci::Green => self.merge_if_wanted(pull, reading),
            Ci::Running { .. } => self.leave_open(pull, "CI did not finish in time"),
            Ci::Absent | Ci::Expected => self.leave_open(pull, "no CI ran"),
        }
    }

    fn patience(&self, ci: &Ci) -> TimeDelta {
        let timeout = self.facts.config.github.ci_timeout;
        let timeout = TimeDelta::from_std(timeout).unwrap_or(TimeDelta::MAX);
        match ci {
            Ci::Running { .. } => timeout,
            Ci::Expected => timeout.min(CI_START_PATIENCE),
            Ci::Absent | Ci::Red { .. } | Ci::Green => TimeDelta::MIN,
        }
    }

    fn read(&self, pull: &PullRequest) -> GitStep {
        self.attempt(Job::ReadFeedback {
            number: pull.number,
            commit: pull.commit.clone(),
            heard: self.record.heard.clone(),
            had_ci: self.state.had_ci,
        })
    }

    fn hand_back(&self, pull: &PullRequest, failed: &[FailedCheck], remarks: &[Remark]) -> GitStep {
        if self.record.rounds >= ROUNDS {
            return GitStep::halt(format!(
                "{} still has failed checks or new reviews after {ROUNDS} rounds of fixes. \
                 Resume for {ROUNDS} more, or first merge or close it to move on.",
                pull.url
            ));
        }
        let returned = TransitionEvent::FeedbackReturned {
            round: self.record.rounds + 1,
            remarks: remarks.iter().map(|remark| remark.id.clone()).collect(),
        };
        let text = wording::feedback(pull.number, failed, remarks);
        GitStep::after(returned, Next::Tell(text))
    }

    fn merge_if_wanted(&self, pull: &PullRequest, reading: &Reading) -> GitStep {
        if !self.facts.config.commit_strategy.auto_merge {
            return self.conclude(pull, "CI passed");
        }
        match self.objection(pull, &reading.feedback) {
            Some(why) => self.conclude(pull, &format!("CI passed; not merged: {why}")),
            None => self.attempt(Job::Merge {
                number: pull.number,
                commit: pull.commit.clone(),
            }),
        }
    }

    fn objection(&self, pull: &PullRequest, feedback: &Feedback) -> Option<&'static str> {
        match feedback {
            _ if self.proved_work.checks.is_empty() => Some("no `verify` proved it"),
            _ if !self.proved_work.is_approved
                && self
                    .proved_work
                    .findings
                    .iter()
                    .any(|it| it.level == Level::TestsChanged) =>
            {
                Some("tests were changed, and no person has approved that")
            }
            _ if self.stack().any(|branch| *branch == pull.base) => {
                Some("the phase below it is not merged")
            }
            Feedback::Open { head, .. } if *head != pull.commit => {
                Some("someone has pushed to it since it was verified")
            }
            Feedback::Open {
                changes_requested, ..
            } => changes_requested.then_some("a reviewer has asked for changes"),
            Feedback::Merged | Feedback::Closed => Some("it is no longer open"),
        }
    }

    fn leave_open(&self, pull: &PullRequest, why: &str) -> GitStep {
        if self.facts.config.commit_strategy.auto_merge {
            self.conclude(pull, &format!("not merged: {why}"))
        } else {
            self.conclude(pull, why)
        }
    }

    fn conclude(&self, pull: &PullRequest, how: &str) -> GitStep {
        self.finish(&format!("pull request #{}, {how}", pull.number))
    }
}
