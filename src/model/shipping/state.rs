//! The fold of a run's `ShippingEvent`s.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::shipment::Shipment;
use super::{Ci, Digests, Feedback, Inspection, Protected, RETRY_DELAY, ShippingEvent, Survey};
use crate::model::Time;
use crate::model::checkpoints::Tree;

/// What is known of a run's way through git and GitHub.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shipping {
    /// What was uncommitted when the run began: not ours to commit or discard.
    pub(super) earlier_changes: Digests,
    /// It may be among them, but it is the session's to tick.
    pub(super) plan: Option<String>,
    /// The branch that the run began on.
    pub(super) trunk: Option<String>,
    pub(super) past: Vec<PhaseRecord>,
    pub(super) current: Option<PhaseRecord>,
    pub(super) had_ci: bool,
    pub(super) planned: Option<String>,
    pub(super) setbacks: Option<Setbacks>,
}

/// One phase, from its baseline to its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PhaseRecord {
    pub phase: usize,
    pub baseline: Survey,
    pub branch: Option<String>,
    /// The session's own word on the work, from when it was accepted.
    pub report: Option<String>,
    /// Dropped whenever the session or a person has had a turn.
    pub inspection: Option<Inspection>,
    pub corrections: u32,
    pub commit_requests: Vec<Time>,
    pub shipment: Shipment,
    /// The workflows and other checks on its pull request, when that was last seen open.
    #[serde(default)]
    pub ran: Option<BTreeSet<String>>,
    pub rounds: u32,
    /// The remarks in the instruction that is on its way to the session.
    pub telling: Vec<String>,
    /// The remarks that the model has been seen to get.
    pub heard: BTreeSet<String>,
    pub summary: Option<String>,
}

/// Failures since the last success.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Setbacks {
    pub failures: u32,
    pub rate_limits: u32,
    pub reason: String,
    pub retry_at: Time,
}

impl Shipping {
    pub(super) fn record(&self, phase: usize) -> Option<&PhaseRecord> {
        self.current.as_ref().filter(|record| record.phase == phase)
    }

    /// What git came to in a phase that is through it, and the address of its pull request.
    pub fn result(&self, phase: usize) -> Option<(&str, Option<&str>)> {
        let record = self.record(phase)?;
        let pull_request = record.shipment.pull_request().map(|pull| pull.url.as_str());
        Some((record.summary.as_deref()?, pull_request))
    }

    /// The commit that holds this tree, in a phase that is through git.
    pub fn commit_of(&self, tree: Tree) -> Option<&str> {
        let record = self.current.as_ref()?;
        let inspection = record.inspection.as_ref()?;
        let head = inspection.work.as_ref()?.head.as_deref();
        head.filter(|_| record.summary.is_some() && inspection.tree == tree)
    }

    /// A task's worktree has a new start. What is committed from here on holds other tasks' work,
    /// so it goes on no branch that is pushed.
    pub fn move_base(&mut self, protected: &Protected, trunk: Option<String>) {
        self.trunk = trunk;
        if let Some(record) = &mut self.current {
            record.baseline.protected.clone_from(protected);
            (record.branch, record.inspection, record.summary) = (None, None, None);
        }
    }

    /// A protected file may be one that git ignores, whose change no tree would show. So an
    /// inspection does not outlast anyone's turn, except in a phase that is over.
    pub fn forget_inspection(&mut self) {
        if let Some(record) = &mut self.current
            && record.summary.is_none()
        {
            record.inspection = None;
        }
    }

    /// The phase's work is no longer done, so its way into git begins again.
    pub fn reopen(&mut self) {
        if let Some(record) = &mut self.current {
            record.report = None;
            record.summary = None;
            record.commit_requests.clear();
            record.hand_over(&[]);
        }
    }

    /// The model has got what `Next::Tell` last had to say.
    pub fn note_told(&mut self) {
        if let Some(record) = &mut self.current {
            record.heard.extend(record.telling.drain(..));
        }
    }

    pub fn apply(&mut self, at: Time, event: &ShippingEvent) {
        match event {
            ShippingEvent::GitStepPlanned { effect } => self.planned = Some(effect.clone()),
            ShippingEvent::GitStepFailed { reason } => {
                let setbacks = self.setbacks.get_or_insert_default();
                setbacks.failures += 1;
                setbacks.reason.clone_from(reason);
                setbacks.retry_at = at + RETRY_DELAY;
            }
            ShippingEvent::GitHubRateLimited { until } => {
                let setbacks = self.setbacks.get_or_insert_default();
                setbacks.rate_limits += 1;
                setbacks.reason = "GitHub keeps refusing requests for its rate limit.".into();
                setbacks.retry_at = *until;
            }
            progress => {
                self.planned = None;
                self.setbacks = None;
                self.advance(at, progress);
            }
        }
    }

    fn advance(&mut self, at: Time, event: &ShippingEvent) {
        match event {
            ShippingEvent::RepositorySurveyed { phase, baseline } => self.begin(*phase, baseline),
            ShippingEvent::EarlierChangesDisturbed { paths } => {
                self.earlier_changes.retain(|path, _| !paths.contains(path));
            }
            ShippingEvent::FeedbackRead {
                feedback: Feedback::Open { ci, .. },
            } => self.had_ci |= !matches!(ci, Ci::Absent | Ci::Expected),
            _ => {}
        }
        if let Some(record) = &mut self.current {
            record.apply(at, event);
        }
    }

    fn begin(&mut self, phase: usize, baseline: &Survey) {
        if let Some(checkout) = &baseline.checkout {
            self.plan.clone_from(&checkout.plan);
            if self.current.is_none() && self.trunk.is_none() {
                self.trunk.clone_from(&checkout.branch);
            }
            // What a committed phase leaves behind is someone else's, say from the wait for CI.
            if self.current.as_ref().is_none_or(PhaseRecord::committed_all) {
                self.earlier_changes.clone_from(&checkout.uncommitted);
            }
        }
        self.past
            .extend(self.current.take().map(|previous| PhaseRecord {
                baseline: Survey::default(),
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
    fn apply(&mut self, at: Time, event: &ShippingEvent) {
        use ShippingEvent::*;
        self.shipment.apply(at, event);
        match event {
            BranchCreated { branch } => self.branch = Some(branch.clone()),
            WorkProved { report } => self.report = Some(report.clone()),
            WorkInspected { inspection } => {
                (self.inspection, self.summary) = (Some(inspection.clone()), None)
            }
            EarlierChangesDisturbed { .. } => self.inspection = None,
            CorrectionRequested { .. } => {
                self.corrections += 1;
                self.hand_over(&[]);
            }
            CommitRequested { .. } => {
                self.commit_requests.push(at);
                self.hand_over(&[]);
            }
            CommitConfirmed { .. } => {
                self.commit_requests.clear();
                self.corrections = 0;
            }
            FeedbackRead {
                feedback: Feedback::Open { ran, .. },
            } => self.ran = Some(ran.clone()),
            FeedbackReturned { round, remarks } => {
                self.rounds = *round;
                self.hand_over(remarks);
            }
            TransitionHalted { .. } => {
                self.corrections = 0;
                self.commit_requests.clear();
                self.rounds = 0;
                self.hand_over(&[]);
            }
            TransitionFinished { summary } => self.summary = Some(summary.clone()),
            RepositorySurveyed { .. }
            | GitStepPlanned { .. }
            | GitStepFailed { .. }
            | GitHubRateLimited { .. }
            | BranchPushed { .. }
            | PullRequestOpened { .. }
            | PullRequestUpdated { .. }
            | FeedbackRead { .. }
            | PullRequestMerged { .. }
            | CiIncomplete { .. }
            | MergeQueued { .. }
            | MergeRefused { .. } => {}
        }
    }

    fn committed_all(&self) -> bool {
        self.inspection
            .as_ref()
            .is_some_and(|seen| seen.work.is_some())
    }

    /// The session or a person acts next, so what we have seen goes stale.
    fn hand_over(&mut self, remarks: &[String]) {
        self.inspection = None;
        self.shipment.forget_reading();
        self.telling = remarks.to_vec();
    }
}
