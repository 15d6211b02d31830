//! The audit has no finding that stands, or a person has accepted it on this content.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::audit::{AuditEvent, Level};
use crate::model::config::AuditMode;
use crate::model::{Call, Cause, Effect, Event, Purpose, Request, Status, prompts, text};

/// Each finding goes back once. A session that finds a new shortcut each time gets this many tries.
const MOST_RETURNS: u32 = 3;

pub fn judge(work: &Candidate) -> Judgement {
    let (audit, content) = (&work.run.phase.audit, work.scan.content);
    if work.state.config.audit == AuditMode::Off {
        return Ruling::Pass.into();
    }
    if !audit.is_audited(content, work.state.commands()) {
        let need = Judgement::from(Ruling::Need(Request::Perform(Effect::Audit(content))))
            .labelled(Status::InProgress, "auditing the work");
        // Without a check there is nothing to replay, and the audit only reads.
        return if work.state.checks().is_empty() {
            need
        } else {
            need.with_effect("audit the work")
        };
    }
    let mut findings = work.state.findings();
    findings.retain(|it| it.level == Level::Stands && !audit.is_accepted(content, it));
    let Some(first) = findings.first() else {
        return Ruling::Pass.into();
    };
    if audit.returns < MOST_RETURNS && !findings.iter().all(|it| audit.was_returned(it)) {
        let words = prompts::standing_findings(&findings);
        return Ruling::HandBack(Shortfall::Say(Purpose::Findings, words))
            .after(Event::Audit(AuditEvent::FindingsReturned { findings }));
    }
    let place = first
        .path
        .as_ref()
        .map(|path| format!(": see {}", text::clip(path, 100)));
    let title = format!("the work is not proved{}", place.unwrap_or_default());
    let listed: String = findings.iter().map(|it| format!("- {it}\n")).collect();
    let detail = format!(
        "{listed}\nTold of this, the session said:\n{}",
        work.run.reply()
    );
    Ruling::AskPerson(Call::new(Cause::Finding, title, detail)).into()
}
