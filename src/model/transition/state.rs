//! The fold of a run's transition events.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Baseline, Ci, Digests, Feedback, Inspection, PullRequest, RETRY_DELAY, TransitionEvent,
};
use crate::model::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    /// What was uncommitted when the run began: not ours to commit or discard.
    pub(super) earlier_changes: Digests,
    /// The branch that the run began on.
    pub(super) trunk: Option<String>,
    pub(super) past: Vec<PhaseRecord>,
    pub(super) current: Option<PhaseRecord>,
    pub(super) had_ci: bool,
    pub(super) planned: Option<String>,
    pub(super) trouble: Option<Trouble>,
}

/// One phase, from its baseline to its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PhaseRecord {
    pub phase: usize,
    pub baseline: Baseline,
    pub branch: Option<String>,
    pub account: Option<String>,
    /// Dropped whenever the session or a person has had a turn.
    pub inspection: Option<Inspection>,
    pub corrections: u32,
    pub commit_requests: Vec<Time>,
    pub commit: Option<String>,
    pub pushed: Option<String>,
    pub pull_request: Option<PullRequest>,
    pub reading: Option<Reading>,
    pub rounds: u32,
    pub heard: BTreeSet<String>,
    pub merged: bool,
    pub summary: Option<String>,
}

/// The latest feedback in a wait for CI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Reading {
    pub since: Time,
    pub at: Time,
    pub feedback: Feedback,
}

/// Failures since the last success.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Trouble {
    pub failures: u32,
    pub rate_limits: u32,
    pub reason: String,
    pub retry_at: Time,
}

impl Transition {
    /// Whether the phase was proved done once already, so that later turns only commit or mend it.
    pub fn is_closing(&self, phase: usize) -> bool {
        self.record(phase).is_some_and(|it| it.account.is_some())
    }

    pub(super) fn record(&self, phase: usize) -> Option<&PhaseRecord> {
        self.current.as_ref().filter(|it| it.phase == phase)
    }

    pub fn apply(&mut self, at: Time, event: &TransitionEvent) {
        match event {
            TransitionEvent::GitStepPlanned { effect } => self.planned = Some(effect.clone()),
            TransitionEvent::GitStepFailed { reason } => {
                let trouble = self.trouble.get_or_insert_default();
                trouble.failures += 1;
                trouble.reason.clone_from(reason);
                trouble.retry_at = at + RETRY_DELAY;
            }
            TransitionEvent::GitHubRateLimited { until } => {
                let trouble = self.trouble.get_or_insert_default();
                trouble.rate_limits += 1;
                trouble.reason = "GitHub keeps refusing requests for its rate limit.".into();
                trouble.retry_at = *until;
            }
            progress => {
                self.planned = None;
                self.trouble = None;
                self.advance(at, progress);
            }
        }
    }

    fn advance(&mut self, at: Time, event: &TransitionEvent) {
        match event {
            TransitionEvent::RepositorySurveyed { phase, baseline } => self.begin(*phase, baseline),
            TransitionEvent::EarlierChangesDisturbed { paths } => {
                self.earlier_changes.retain(|path, _| !paths.contains(path));
            }
            TransitionEvent::FeedbackRead {
                feedback: Feedback::Open { ci, .. },
            } => self.had_ci |= !matches!(ci, Ci::Absent | Ci::Expected),
            _ => {}
        }
        if let Some(record) = &mut self.current {
            record.apply(at, event);
        }
    }

    fn begin(&mut self, phase: usize, baseline: &Baseline) {
        if let Some(checkout) = &baseline.checkout {
            if self.current.is_none() {
                self.trunk.clone_from(&checkout.branch);
            }
            // What a committed phase leaves behind is someone else's, say from the wait for CI.
            if self.current.as_ref().is_none_or(PhaseRecord::committed_all) {
                self.earlier_changes.clone_from(&checkout.uncommitted);
            }
        }
        self.past
            .extend(self.current.take().map(|previous| PhaseRecord {
                baseline: Baseline::default(),
                ..previous
            }));
        self.current = Some(PhaseRecord {
            phase,
            baseline: baseline.clone(),
            ..PhaseRecord::default()
        });
    }
}

impl PhaseRecord {
    fn apply(&mut self, at: Time, event: &TransitionEvent) {
        use TransitionEvent::*;
        match event {
            BranchCreated { branch } => self.branch = Some(branch.clone()),
            WorkProved { account } => self.account = Some(account.clone()),
            WorkInspected { inspection } => self.inspection = Some(inspection.clone()),
            CorrectionRequested { .. } => {
                self.corrections += 1;
                self.hand_over();
            }
            CommitRequested { .. } => {
                self.commit_requests.push(at);
                self.hand_over();
            }
            CommitConfirmed { commit } => {
                self.commit = Some(commit.clone());
                self.commit_requests.clear();
                self.corrections = 0;
                self.reading = None;
            }
            BranchPushed { commit, .. } => self.pushed = Some(commit.clone()),
            PullRequestOpened { pull_request } | PullRequestUpdated { pull_request } => {
                self.pull_request = Some(pull_request.clone());
            }
            FeedbackRead { feedback } => {
                self.merged = *feedback == Feedback::Merged;
                self.reading = Some(Reading {
                    since: self.reading.as_ref().map_or(at, |earlier| earlier.since),
                    at,
                    feedback: feedback.clone(),
                });
            }
            FeedbackReturned { round, remarks } => {
                self.rounds = *round;
                self.heard.extend(remarks.iter().cloned());
                self.hand_over();
            }
            PullRequestMerged { .. } => self.merged = true,
            TransitionHalted { .. } => {
                self.corrections = 0;
                self.commit_requests.clear();
                self.rounds = 0;
                self.hand_over();
            }
            TransitionFinished { summary } => self.summary = Some(summary.clone()),
            RepositorySurveyed { .. }
            | GitStepPlanned { .. }
            | GitStepFailed { .. }
            | GitHubRateLimited { .. }
            | EarlierChangesDisturbed { .. } => {}
        }
    }

    fn committed_all(&self) -> bool {
        self.inspection.as_ref().is_some_and(|it| it.work.is_some())
    }

    /// Someone else acts next, so what we have seen goes stale.
    fn hand_over(&mut self) {
        self.inspection = None;
        self.reading = None;
    }
}
