//! Folds what checks and audits have found.

use super::{CheckState, Commands, PhaseProof, Run};
use crate::model::audit::{AuditEvent, CheckSummary};
use crate::model::{CheckOutcome, Scan};

impl Run {
    pub(super) fn apply_audit(&mut self, event: &AuditEvent) {
        if let AuditEvent::BaselineTaken { outcome, .. } = event {
            self.note_if_broken(outcome);
        }
        match event {
            AuditEvent::BaselineTaken {
                scan: Some(scan), ..
            } if !self.phase.has_begun() => self.phase.see_untouched(*scan),
            AuditEvent::VerdictReached { verdict, findings } => self.proofs.push(PhaseProof {
                phase: self.phase.index,
                verdict: *verdict,
                findings: findings.clone(),
            }),
            _ => {}
        }
        self.phase.audit.apply(event);
    }

    pub(super) fn note_if_broken(&mut self, outcome: &CheckOutcome) {
        if let CheckOutcome::CannotStart { command, .. } = outcome {
            self.broken_check = Some(command.clone());
        }
    }

    pub(super) fn note_check(
        &mut self,
        outcome: &CheckOutcome,
        summary: &CheckSummary,
        scan: Scan,
        commands: Commands,
    ) {
        self.note_if_broken(outcome);
        self.phase.see(scan);
        if self.phase.audit.has_fewer_failures(summary) {
            self.counters.idle_turns = 0;
        }
        self.phase.circles.note_check(outcome, summary);
        self.phase.audit.note_check(outcome, summary, scan.content);
        self.turn.set_check(match outcome {
            CheckOutcome::Passed => CheckState::Passed(self.passes.add(scan, commands)),
            CheckOutcome::Failed { command, output } => CheckState::Failed {
                command: command.clone(),
                output: output.clone(),
            },
            CheckOutcome::CannotStart { .. } => CheckState::Open,
        });
    }
}
