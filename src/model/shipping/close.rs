//! From proved work to a confirmed commit.

use chrono::TimeDelta;

use super::state::PhaseRecord;
use super::{
    ATTEMPTS, Changes, GitJob, GitStep, Next, PhaseFacts, ProvedWork, Shipping, ShippingEvent,
    attempt, commits, inspect, needs_commit, pushes, wording,
};
use crate::model::text::quoted_list;

/// How long after the first request the session may still be asked again to commit.
const COMMIT_PATIENCE: TimeDelta = TimeDelta::seconds(300);

/// A proved phase on its way into git, with all that its next step depends on.
pub(super) struct Closing<'a> {
    pub state: &'a Shipping,
    pub record: &'a PhaseRecord,
    pub facts: PhaseFacts<'a>,
    pub proved_work: ProvedWork<'a>,
}

/// What comes next, for a phase that is proved done.
pub fn close(state: &Shipping, facts: PhaseFacts, proved_work: ProvedWork) -> GitStep {
    let Some(record) = state.record(facts.phase) else {
        return attempt(state, facts, facts.survey());
    };
    let closing = Closing {
        state,
        record,
        facts,
        proved_work,
    };
    // A task's files may change while it waits to land.
    let is_current = (record.inspection.as_ref()).is_none_or(|seen| seen.tree == proved_work.tree);
    if let Some(summary) = record.summary.as_ref().filter(|_| is_current) {
        return GitStep::quiet(Next::Finished {
            summary: summary.clone(),
        });
    }
    let proved = record.report.is_none().then(|| {
        let report = wording::report(proved_work.summary);
        ShippingEvent::WorkProved { report }
    });
    closing.inspect().preceded_by(proved)
}

impl Closing<'_> {
    fn inspect(&self) -> GitStep {
        if !needs_commit(self.facts.config) {
            return self.finish("");
        }
        match inspect::current(self.state, self.facts, self.proved_work.tree) {
            Err(step) => *step,
            Ok((_, inspection)) => match &inspection.work {
                Some(work) => self.commit(work),
                None => self.finish("not committed: this is no git repository"),
            },
        }
    }

    fn commit(&self, work: &Changes) -> GitStep {
        if let Some(ours) = &self.record.branch
            && work.branch.as_ref() != Some(ours)
        {
            return inspect::correct(
                self.record,
                format!("The checkout is no longer on this phase's branch, {ours}."),
                wording::RETURN_TO_BRANCH,
            );
        }
        if !work.disturbed.is_empty() {
            let paths = work.disturbed.clone();
            // In a task's worktree they are only what the set-up left, and no person's.
            let step = match self.proved_work.terms {
                Some(_) => GitStep::quiet(Next::WaitUntil(self.facts.now)),
                None => GitStep::halt(wording::disturbed(&paths)),
            };
            return step.preceded_by(Some(ShippingEvent::EarlierChangesDisturbed { paths }));
        }
        if !work.uncommitted.is_empty() {
            return self.request_commit(work);
        }
        let changed = work.committed.files > 0 || self.record.shipment.pushed().is_some();
        let (Some(commit), true) = (&work.head, changed) else {
            return self.finish("nothing changed");
        };
        if self.record.shipment.commit() != Some(commit) {
            return self.confirm(commit, work);
        }
        match (&self.record.branch, pushes(self.facts.config)) {
            (Some(branch), true) => self.publish(branch, commit, &work.committed),
            (None, true) if self.record.shipment.pushed().is_none() => {
                self.finish("committed; not pushed: the phase began without a branch")
            }
            _ => self.finish(&format!("committed as {commit:.7}")),
        }
    }

    /// Records the commit, and goes on from the state that this leads to.
    fn confirm(&self, commit: &str, work: &Changes) -> GitStep {
        let commit = commit.to_owned();
        let confirmed = ShippingEvent::CommitConfirmed { commit };
        let mut state = self.state.clone();
        state.apply(self.facts.now, &confirmed);
        let closing = Closing {
            state: &state,
            record: state.current.as_ref().unwrap_or(self.record),
            ..*self
        };
        closing.commit(work).preceded_by(Some(confirmed))
    }

    fn request_commit(&self, work: &Changes) -> GitStep {
        let paths = &work.uncommitted;
        let listed = quoted_list(paths);
        if !commits(self.facts.config) {
            return GitStep::halt(format!(
                "The phase is done and is to be pushed, but autoCommit is off. Commit {listed}."
            ));
        }
        let requests = &self.record.commit_requests;
        let overdue = |first: &_| self.facts.now - *first >= COMMIT_PATIENCE;
        if requests.len() >= ATTEMPTS as usize || requests.first().is_some_and(overdue) {
            return GitStep::halt(wording::not_committed(work, self.proved_work));
        }
        let message = wording::commit_message(self.facts, self.proved_work.into());
        let message = message.unwrap_or_default();
        let text = wording::commit_request(self, paths);
        GitStep::after(ShippingEvent::CommitRequested { message }, Next::Tell(text))
    }

    pub(super) fn attempt(&self, job: GitJob) -> GitStep {
        attempt(self.state, self.facts, job)
    }

    pub(super) fn finish(&self, summary: &str) -> GitStep {
        let summary = summary.to_owned();
        let next = Next::Finished {
            summary: summary.clone(),
        };
        GitStep::after(ShippingEvent::TransitionFinished { summary }, next)
    }
}
