//! Follows a pull request through CI and reviews.
//!
//! Invariant: CI has passed only once two readings, `CI_SETTLING` apart, find the same green.

use chrono::TimeDelta;

use super::close::Closing;
use super::shipment::{CiReading, PullProgress};
use super::{
    Ci, FailedCheck, Feedback, GitJob, GitStep, Next, PullRequest, Remark, ShippingEvent, wording,
};
use crate::model::Time;
use crate::model::text::quoted_list;

const ROUNDS: u32 = 3;
/// A workflow may not apply to this pull request at all, so its first check is awaited only so
/// long.
const CI_START_PATIENCE: TimeDelta = TimeDelta::minutes(3);
/// GitHub knows nothing of a check until it starts, which may be only after another has passed.
const CI_SETTLING: TimeDelta = TimeDelta::seconds(30);
const SHORTEST_POLL: TimeDelta = TimeDelta::seconds(2);
const LONGEST_POLL: TimeDelta = TimeDelta::minutes(1);
const UNFINISHED: &str = "CI did not finish in time";

impl Closing<'_> {
    pub(super) fn follow(&self, pull: &PullRequest, progress: &PullProgress) -> GitStep {
        match progress {
            PullProgress::Unread => self.read(pull),
            PullProgress::Read(reading) => self
                .await_ci(pull, reading)
                .unwrap_or_else(|| self.act_on(pull, reading)),
            PullProgress::Queued { since, at } => self
                .poll(pull, *since, *at, self.ci_timeout())
                .unwrap_or_else(|| {
                    self.leave_unmerged(pull, "the merge queue did not merge it in time")
                }),
            PullProgress::Refused(reason) => self.leave_unmerged(pull, reason),
            PullProgress::Merged => self.conclude(pull, "merged"),
        }
    }

    /// The step toward the next reading, unless this one is the last.
    fn await_ci(&self, pull: &PullRequest, reading: &CiReading) -> Option<GitStep> {
        let Feedback::Open { ci, .. } = &reading.feedback else {
            return None;
        };
        let timeout = self.ci_timeout();
        let patience = match ci {
            Ci::Running { .. } => timeout,
            Ci::Expected if self.stack_is_known_to_lack_ci(pull) => self.settling(),
            Ci::Expected => timeout.min(CI_START_PATIENCE),
            Ci::Green if !self.is_settled(reading) => {
                let is_in_time = reading.steady_since - reading.since <= timeout;
                let due = reading.steady_since + self.settling();
                return is_in_time.then(|| self.read_at(pull, due));
            }
            Ci::Absent | Ci::Blocked { .. } | Ci::Red { .. } | Ci::Green => return None,
        };
        self.poll(pull, reading.since, reading.at, patience)
    }

    fn act_on(&self, pull: &PullRequest, reading: &CiReading) -> GitStep {
        let Feedback::Open {
            ci, remarks, ran, ..
        } = &reading.feedback
        else {
            return self.conclude(pull, "closed on GitHub");
        };
        match ci {
            Ci::Red { failed } => self.hand_back(pull, failed, remarks),
            Ci::Running { failed } if !failed.is_empty() => self.hand_back(pull, failed, remarks),
            _ if !remarks.is_empty() => self.hand_back(pull, &[], remarks),
            Ci::Running { .. } => self.leave_open(pull, UNFINISHED),
            Ci::Blocked { reason } => {
                let warning = format!("CI cannot finish on {}: {reason}.", pull.url);
                self.leave_open(pull, &format!("CI cannot finish: {reason}"))
                    .preceded_by(Some(ShippingEvent::CiIncomplete { warning }))
            }
            Ci::Green if !self.is_settled(reading) => self.leave_open(pull, UNFINISHED),
            Ci::Green if self.missed_by_stacking(pull, ran).is_empty() => {
                self.merge_if_wanted(pull, &reading.feedback)
            }
            Ci::Green | Ci::Absent | Ci::Expected => {
                let why = match Vec::from_iter(ran.iter().cloned()).as_slice() {
                    [] => "no CI ran".into(),
                    names => format!("no CI ran except {}", quoted_list(names)),
                };
                self.leave_open(pull, &why)
                    .preceded_by(self.stacking_warning(pull, ran))
            }
        }
    }

    fn ci_timeout(&self) -> TimeDelta {
        TimeDelta::from_std(self.facts.config.github.ci_timeout).unwrap_or(TimeDelta::MAX)
    }

    fn settling(&self) -> TimeDelta {
        self.ci_timeout().min(CI_SETTLING)
    }

    fn is_settled(&self, reading: &CiReading) -> bool {
        reading.at - reading.steady_since >= self.settling()
    }

    /// Reads ever less often, in a wait that began at `since` and was last read `at`.
    fn poll(
        &self,
        pull: &PullRequest,
        since: Time,
        at: Time,
        patience: TimeDelta,
    ) -> Option<GitStep> {
        let waited = at - since;
        let pause = (waited / 4).clamp(SHORTEST_POLL, LONGEST_POLL);
        (waited < patience).then(|| self.read_at(pull, at + pause.min(patience - waited)))
    }

    fn read_at(&self, pull: &PullRequest, due: Time) -> GitStep {
        if self.facts.now < due {
            GitStep::quiet(Next::WaitUntil(due))
        } else {
            self.read(pull)
        }
    }

    fn read(&self, pull: &PullRequest) -> GitStep {
        self.attempt(GitJob::ReadFeedback {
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
        let returned = ShippingEvent::FeedbackReturned {
            round: self.record.rounds + 1,
            remarks: remarks.iter().map(|remark| remark.id.clone()).collect(),
        };
        let text = wording::feedback(pull.number, failed, remarks);
        GitStep::after(returned, Next::Tell(text))
    }

    fn leave_open(&self, pull: &PullRequest, why: &str) -> GitStep {
        if self.facts.config.commit_strategy.auto_merge {
            self.conclude(pull, &format!("not merged: {why}"))
        } else {
            self.conclude(pull, why)
        }
    }

    pub(super) fn conclude(&self, pull: &PullRequest, how: &str) -> GitStep {
        self.finish(&format!("pull request #{}, {how}", pull.number))
    }
}
