//! Has the check run before the work, and records what the audit needs: the results of checks,
//! audits and reviews, and the todos that a session removes.

use super::{AuditEvent, Baseline, CheckOutcome, CheckSummary, ProofJob, Site};
use crate::model::checkpoints::Scan;
use crate::model::plan::Todo;
use crate::model::project::context::{Cx, Flow, GO_ON, STOP};

use crate::model::{
    Call, Cause, CheckStatus, Effect, Event, LeadKind, Request, Severity, Stage, State, Status,
};

/// A new todo that is this much like one that went is the same one, reworded.
const SAME_TODO: f64 = 0.7;

/// Stops the step, and so the first prompt, until the check has run in the folder.
pub fn await_baseline(cx: &mut Cx) -> Flow {
    let is_put_off = cx.run()?.phase.audit.baseline == Baseline::PutOff;
    if !cx.state.lacks_baseline() || cx.is_dry_run() {
        return GO_ON;
    }
    if is_put_off || cx.run()?.phase.has_begun() {
        return take_baseline_aside(cx);
    }
    let opens_a_terminal =
        cx.state.lead_is(LeadKind::Terminal) && cx.state.lead_process().is_none();
    let can_copy = cx.run()?.checkpoints.summary.is_some();
    let site = if cx.state.audited_since() != cx.state.phase_index() {
        Site::Copy
    } else if opens_a_terminal && can_copy {
        Site::FolderIfQuick
    } else {
        Site::Folder
    };
    let reason = format!("checking before the work: {}", cx.state.check_line());
    cx.show_with(Status::InProgress, &reason, Some(CheckStatus::Baseline));
    cx.perform(Effect::Proof(ProofJob::Baseline(site)));
    STOP
}

/// For a session that is at work, or may be at any moment.
pub fn take_baseline_aside(cx: &mut Cx) -> Flow {
    if cx.state.lacks_baseline() && !cx.is_dry_run() && cx.run()?.phase.latest.is_some() {
        cx.perform(Effect::Proof(ProofJob::Baseline(Site::Copy)));
    }
    GO_ON
}

/// A review is paid for even if its run has ended meanwhile.
pub fn note_cost(cx: &mut Cx, event: &AuditEvent) {
    if let AuditEvent::Reviewed { cost, .. } = *event
        && cost > 0.0
    {
        cx.spend_aside(cost);
    }
}

pub fn note(cx: &mut Cx, event: AuditEvent) -> Flow {
    cx.request(Request::Observe);
    if let AuditEvent::BaselineTaken {
        phase, commands, ..
    } = &event
        && (*phase != cx.run()?.phase.index || *commands != cx.state.check_digest())
    {
        return STOP;
    }
    let was_put_off = cx.run()?.phase.audit.baseline == Baseline::PutOff;
    let warn = |cx: &mut Cx, message: String| {
        cx.problem(Severity::Warning, &message);
        // The session has opened meanwhile, and covers all that `run` could print.
        if was_put_off {
            cx.perform(Effect::Announce(message));
        }
    };
    cx.record(event.clone());
    match event {
        AuditEvent::BaselineTaken {
            outcome: CheckOutcome::Passed,
            summary,
            ..
        } if summary.counts_failures() => {
            warn(cx, "the check exits 0 although tests fail, as it does in a pipe; the work is not done while any fails".into());
            GO_ON
        }
        AuditEvent::BaselineTaken { outcome, scan, .. } => {
            if let Some(message) = baseline_warning(cx, outcome, scan.is_some())? {
                warn(cx, message);
            }
            GO_ON
        }
        _ => GO_ON,
    }
}

/// Calls a person instead, for a check that cannot start in the folder.
fn baseline_warning(
    cx: &mut Cx,
    outcome: CheckOutcome,
    ran_in_folder: bool,
) -> Flow<Option<String>> {
    let run = cx.run()?;
    Flow::Continue(match outcome {
        CheckOutcome::Passed if run.finished.is_empty() && run.phase.stage != Stage::Closing => {
            Some(
                "the check passes already, so only a new test can show that the task is done"
                    .into(),
            )
        }
        CheckOutcome::Passed | CheckOutcome::Failed { .. } => None,
        CheckOutcome::CannotStart {
            command,
            reason,
            lacks_script,
        } => {
            let call = cannot_start(&cx.state, &command, &reason);
            let warning = format!(
                "the check could not be run before the work: {}",
                call.detail
            );
            if ran_in_folder && !lacks_script {
                cx.stop_for_fault(call)?;
            }
            Some(warning)
        }
    })
}

pub fn cannot_start(state: &State, command: &str, reason: &str) -> Call {
    let detail = format!(
        "{reason}\nTo correct it: {} --verify CMD",
        state.command_line("resume")
    );
    Call::new(
        Cause::CheckCannotStart,
        format!("the check cannot start: {command}"),
        detail,
    )
}

/// Call it before the new list is recorded. A pinned plan's todos are followed in `plan`.
pub fn note_removed_todos(cx: &mut Cx, new: &[Todo]) -> Flow {
    let run = cx.run()?;
    let all = &cx.state.todos;
    let first_listed = all.len().saturating_sub(cx.state.listed_todos.unwrap_or(0));
    let old = &all[..cx.state.unplanned_todos()];
    if !run.phase.has_begun() {
        return GO_ON;
    }
    let is_kept = |todo: &Todo| {
        let is_new = |other: &Todo| old.iter().all(|known| known.text != other.text);
        let is_like = |other: &Todo| {
            other.text.contains(&todo.text)
                || strsim::normalized_levenshtein(&other.text, &todo.text) >= SAME_TODO
        };
        new.iter()
            .any(|other| other.text == todo.text || is_new(other) && is_like(other))
    };

    let mut planned = Vec::new();
    let mut own = Vec::new();
    let is_removed = |(_, todo): &(usize, &Todo)| !todo.done && !is_kept(todo);
    for (place, todo) in old.iter().enumerate().filter(is_removed) {
        if place >= first_listed && run.phase.inherited_todos.contains(&todo.digest()) {
            planned.push(todo.text.clone());
        } else {
            own.push(todo.text.clone());
        }
    }
    if !planned.is_empty() || !own.is_empty() {
        cx.record(AuditEvent::TodosRemoved { planned, own });
    }
    GO_ON
}

pub fn note_check(
    cx: &mut Cx,
    outcome: CheckOutcome,
    summary: CheckSummary,
    scan: Option<Scan>,
) -> Flow {
    cx.record(Event::Checked {
        outcome: outcome.clone(),
        tree: scan.map(|scan| scan.tree),
        content: scan.map(|scan| scan.content),
        summary: Some(summary),
    });
    cx.request(Request::Observe);
    if let CheckOutcome::CannotStart {
        command, reason, ..
    } = outcome
    {
        cx.stop_for_fault(cannot_start(&cx.state, &command, &reason))?;
    }
    GO_ON
}
