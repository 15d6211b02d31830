//! The gates that ask for proof of the work.

use super::{AuditEvent, Finding, ProofJob, Site, prompts};
use crate::model::config::AuditMode;
use crate::model::gates::{Candidate, GateResult, Ruling, Shortfall};
use crate::model::judge::Situation;

use crate::model::{Call, Cause, CheckState, Effect, Event, Purpose, Status, text};

/// Each finding goes back once. A session that finds a new shortcut each time gets this many tries.
const MOST_RETURNS: u32 = 3;
/// A file that changes in every turn looks like progress, so confirmations need their own bound.
const MOST_CONFIRMATIONS: u32 = 10;

/// The check has been run on the files as they were before the work.
///
/// That happens before the first prompt. This gate is for a session that was at work already, and
/// for a check that was corrected since.
pub fn baseline(work: &Candidate) -> GateResult {
    if !work.state.lacks_baseline() {
        return Ruling::Pass.into();
    }
    let commands = work.state.check_line();
    let reason = format!("checking the files as they were: {commands}");
    Ruling::perform(Effect::Proof(ProofJob::Baseline(Site::Copy)))
        .labelled(Status::InProgress, reason)
        .with_effect(format!("run {commands}"))
}

/// The check has passed on this content.
///
/// A pass holds for as long as the content and the commands are the same. A failure holds for one
/// turn only, since its cause may lie outside the folder.
pub fn check(work: &Candidate) -> GateResult {
    let pass = (work.run.passes).find(work.scan.content, work.state.check_digest());
    let run_it = Ruling::perform(Effect::Proof(ProofJob::Check));
    let has_failed = Ruling::HandBack(Shortfall::ForDecision(Situation::CheckFailed));
    let result = match work.check {
        CheckState::Failed { .. } => return has_failed.into(),
        _ if let Some(branch) = work.seen.unpushed_branch.clone() => {
            return has_failed.after(AuditEvent::WorkNotPushed { branch });
        }
        _ if pass.is_some() => return Ruling::Pass.into(),
        CheckState::Passed(_) | CheckState::Proved(_) => run_it.after(Event::CheckVoided),
        CheckState::Open => run_it.into(),
    };
    // With no command there is nothing to show, but the pass still names the content.
    let commands = work.state.check_line();
    if commands.is_empty() {
        return result;
    }
    result
        .labelled(Status::InProgress, format!("checking: {commands}"))
        .with_effect(format!("run {commands}"))
}

/// The audit has no finding that stands, or a person has accepted it on this content.
pub fn audit(work: &Candidate) -> GateResult {
    let audit = &work.run.phase.audit;
    let content = work.scan.content;
    if work.state.config.audit == AuditMode::Off {
        return Ruling::Pass.into();
    }
    if !audit.is_audited(content, work.state.check_digest()) {
        let need = Ruling::perform(Effect::Proof(ProofJob::Audit(content)))
            .labelled(Status::InProgress, "auditing the work");
        // Without a check there is nothing to replay, and the audit only reads.
        return if work.state.checks().is_empty() {
            need
        } else {
            need.with_effect("audit the work")
        };
    }
    let mut findings = work.state.findings();
    findings.retain(|finding| finding.stands() && !audit.is_accepted(content, finding));
    let Some(first) = findings.first() else {
        return Ruling::Pass.into();
    };
    // The session can do nothing about an audit that could not run.
    let is_news = |finding: &Finding| !finding.is_gap() && !audit.was_returned(finding);
    if audit.returns < MOST_RETURNS && findings.iter().any(is_news) {
        let words = prompts::standing_findings(&findings);
        return Ruling::HandBack(Shortfall::Say(Purpose::Findings, words))
            .after(AuditEvent::FindingsReturned { findings });
    }
    let path = first.path.as_ref();
    let place = path.map(|path| format!(": see {}", text::clip(path, 100)));
    let title = format!("the work is not proved{}", place.unwrap_or_default());
    let listed = text::bullets(&findings);
    let lead_in = if audit.was_returned(first) {
        "Told of this, the session"
    } else {
        "The session"
    };
    let detail = format!("{listed}\n{lead_in} said:\n{}", work.run.reply());
    Ruling::AskPerson(Call::new(Cause::Finding, title, detail)).into()
}

/// Something speaks for the work being all that was asked: a todo list that was worked off, or a
/// turn that was asked to compare the two and changed nothing.
pub fn confirmation(work: &Candidate) -> GateResult {
    let phase = &work.run.phase;
    let has_question = work.state.findings().iter().any(Finding::is_changed_test);
    let is_ticked =
        phase.todo_evidence.vouches(work.lead, &work.state.todos) || was_ticked_ahead(work);
    let is_vouched_for = is_ticked && !has_question;
    let is_confirmed = phase.confirmed.is_some() && phase.confirmed == work.run.turn.content_left();
    // A loop's clean turns are its confirmation.
    if is_vouched_for || is_confirmed || work.is_loop() || work.is_closing() {
        Ruling::Pass
    } else if phase.confirmations < MOST_CONFIRMATIONS {
        Ruling::HandBack(Shortfall::ForDecision(Situation::Unconfirmed))
    } else {
        let title = format!("asked {MOST_CONFIRMATIONS} times to confirm the work, and files changed each time");
        let detail = format!(
            "If a file changes in every turn, such as a log, have git ignore it. The last reply:\n{}",
            work.run.reply()
        );
        Ruling::AskPerson(Call::new(Cause::Unconfirmed, title, detail))
    }
    .into()
}

/// If a phase's todos were ticked before it began, its first prompt asks the session to make sure
/// of the work. So a first turn that changes nothing counts as a confirmation.
fn was_ticked_ahead(work: &Candidate) -> bool {
    let phase = &work.run.phase;
    !work.state.plan.todos(phase.index).is_empty()
        && phase.inherited_todos.is_empty()
        && work.run.asked == Some(Purpose::Opening)
        && !phase.has_changed()
}

/// The reviewer, if one was asked for, has had its rounds. What it still objects to is only noted.
pub fn review(work: &Candidate) -> GateResult {
    let settings = &work.state.config.review;
    let review = &work.run.phase.audit.review;
    let content = work.scan.content;
    if !settings.enabled || work.is_closing() {
        return Ruling::Pass.into();
    }
    if review.content != Some(content) {
        return Ruling::perform(Effect::Review(content))
            .labelled(Status::InProgress, "the work is being reviewed")
            .with_effect("have the work reviewed");
    }
    let has_had_its_rounds =
        review.returned.len() >= settings.rounds as usize || review.returned.contains(&content);
    if review.objections.is_empty() || has_had_its_rounds {
        return Ruling::Pass.into();
    }
    let words = prompts::objections(&review.objections);
    Ruling::HandBack(Shortfall::Say(Purpose::Review, words)).after(AuditEvent::ObjectionsReturned)
}
