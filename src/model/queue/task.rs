//! A queued task's own steps: its admission, its worktree, and the jobs of its landing.

use super::{Grant, Landing, QueueEntry, TaskEvent, TaskJob, Terms, Window, WorktreeState};
use crate::model::project::context::{Cx, Flow, GO_ON, STOP};
use crate::model::project::lifecycle;
use crate::model::project::notice::NoticeKind;
use crate::model::session::delivery::READ_WITHIN;
use crate::model::session::fallback;
use crate::model::shipping::{ATTEMPTS, RETRY_DELAY};
use crate::model::{
    Call, Cause, Command, Delivery, Effect, Event, Lead, LeadKind, Refusal, Release, Request, Run,
    State, Status,
};

pub fn enqueue(cx: &mut Cx, lead: Lead, terms: Terms) {
    cx.record(TaskEvent::TaskQueued { terms });
    cx.record(Event::LeadChanged {
        lead,
        reason: "to be launched".into(),
    });
    cx.set_status(Status::WaitingForInput, "queued");
}

pub fn obey(cx: &mut Cx, grant: Grant) {
    let Some(entry) = &cx.state.entry else { return };
    match grant {
        Grant::Work | Grant::FallBack(_) if !entry.is_admitted && cx.state.wants_admission() => {
            if cx.state.live_run().is_none() {
                lifecycle::start_run(cx, true);
            }
            cx.record(TaskEvent::TaskAdmitted);
            if let Grant::FallBack(until) = grant
                && cx.state.would_fall_back(until, cx.now)
                && !cx.is_dry_run()
            {
                fallback::take_over(cx, until);
            }
        }
        Grant::Land if entry.landing == Landing::Asked => cx.record(TaskEvent::LandingGranted),
        Grant::Revoked if entry.is_admitted => {
            cx.record(TaskEvent::TaskWithdrawn);
            if cx.state.live_run().is_some_and(Run::may_be_in_turn) {
                cx.record(Event::CutOrdered);
            }
        }
        Grant::Work | Grant::FallBack(_) | Grant::Land | Grant::Revoked => {}
    }
}

/// Refuses what would take a task out of its worktree, or leave it unclear whether it has landed.
pub fn require_fitting(state: &State, command: &Command) -> Result<(), Refusal> {
    let (Some(entry), name) = (&state.entry, &state.name) else {
        return Ok(());
    };
    let is_advancing = state.is_landing() && matches!(entry.landing, Landing::Advancing { .. });
    let is_being_removed = state.is_complete() && entry.has_spent_worktree();
    match command {
        Command::Run(_) | Command::Adopt { .. } => Err(Refusal::unfit(format!(
            "{name} is a task of the queue, which starts it"
        ))
        .hint("`claude-watchdog queue list` shows what it waits for")),
        Command::Send { .. } if is_advancing || is_being_removed => {
            Err(Refusal::unfit(format!("{name} is landing just now")).hint("try again once it has"))
        }
        Command::Attach(_) if state.is_in_job() => {
            Err(
                Refusal::unfit(format!("{name} has no worktree that is ready to work in")).hint(
                    format!("`{}` shows where it stands", state.command_line("why")),
                ),
            )
        }
        Command::Send { .. } if state.run.latest().is_some_and(|run| !run.has_had_turn()) => Err(
            Refusal::unfit(format!("{name} has not had its first turn")).hint(format!(
                "to add to its task, run `{} \"your words\"`",
                state.command_line("queue retry")
            )),
        ),
        _ => Ok(()),
    }
}

/// A task that waits for a person makes room for another, once its turn is over. The end of a turn
/// that cannot be read would never be seen, so it is not waited for.
pub fn withdraw_if_idle(cx: &mut Cx) {
    let is_admitted = cx.state.entry.is_some() && !cx.state.lacks_admission();
    if !is_admitted || cx.state.wants_admission() {
        return;
    }
    let is_readable = cx.state.unreadable_since.is_none();
    let may_work = is_readable && !cx.state.is_in_dialog() && !cx.state.is_in_job();
    if let Some(run) = cx.state.live_run().filter(|_| may_work) {
        // A held project does not follow up an instruction that may have been lost in a crash.
        match run.pending.as_ref().map(|pending| pending.delivery) {
            _ if run.turn.is_running() => return,
            Some(Delivery::InDoubt { at } | Delivery::Sent { at, .. })
                if cx.now < at + READ_WITHIN =>
            {
                return cx.wake_at(at + READ_WITHIN);
            }
            _ => {}
        }
    }
    cx.record(TaskEvent::TaskWithdrawn);
}

pub fn await_admission(cx: &Cx) -> Flow {
    if cx.state.lacks_admission() {
        STOP
    } else {
        GO_ON
    }
}

/// Stops the step while a job is unfinished.
pub fn carry_on(cx: &mut Cx) -> Flow {
    let Some(entry) = cx.state.entry.clone() else {
        return GO_ON;
    };
    let Some(job) = entry.unfinished_job() else {
        if matches!(entry.landing, Landing::Blocked { .. }) && !cx.is_dry_run() {
            cx.perform(Effect::Task(TaskJob::AwaitBranch));
        }
        return GO_ON;
    };
    lifecycle::finish_cancelling(cx)?;
    // A landing that has begun is finished under a pause too, so that the worktree is whole.
    if cx.state.is_landing() {
        attempt(cx, job)?;
    } else if entry.is_admitted && !cx.is_held() {
        cx.show(Status::InProgress, "setting up its worktree");
        attempt(cx, job)?;
    }
    STOP
}

/// For a task, or a run, whose worktree is gone. It is made again once there is work to do in it.
pub fn remake_worktree(cx: &mut Cx) -> Flow {
    lifecycle::finish_cancelling(cx)?;
    if cx.state.unreadable_since.is_none() {
        cx.record(TaskEvent::WorktreeLost);
        cx.record(Event::ReadingFailed);
    }
    // The session ends with its worktree, so no answer could reach it.
    if cx.state.is_in_dialog() || cx.state.is_held_for(&Cause::Unreadable) {
        cx.release(Release::Itself);
    }
    if cx.state.is_held_back() || cx.state.lacks_admission() {
        return STOP;
    }
    cx.show(Status::InProgress, "making its worktree again");
    attempt(cx, TaskJob::Remake)
}

/// Performs a job, unless earlier failures call for a wait or a person.
pub fn attempt(cx: &mut Cx, job: TaskJob) -> Flow {
    let entry = cx.state.entry.as_ref();
    let failures = entry.map_or(Vec::new(), |entry| entry.failures.clone());
    if let Some((at, reason)) = failures.last() {
        if failures.len() >= ATTEMPTS as usize {
            let detail = format!("{reason} The work is kept.");
            return cx.stop_for_fault(Call::new(
                Cause::Git,
                "git keeps failing on the task's worktree",
                detail,
            ));
        }
        cx.wait_until(*at + RETRY_DELAY)?;
    }
    cx.stop_if_dry("work on the task's worktree")?;
    cx.perform(Effect::Task(job));
    STOP
}

pub fn note(cx: &mut Cx, outcome: TaskEvent) -> Flow {
    cx.record(outcome.clone());
    cx.request(Request::Observe);
    match (outcome, cx.state.lead.clone()) {
        (TaskEvent::WorktreeReserved { worktree }, Some(lead)) => {
            let lead = Lead {
                folder: worktree.folder,
                slot: Some(worktree.slot),
                ..lead
            };
            cx.record(Event::LeadChanged {
                lead,
                reason: "given a worktree".into(),
            });
        }
        (TaskEvent::SlotChanged { slot }, Some(lead)) => cx.record(Event::LeadChanged {
            lead: Lead {
                slot: Some(slot),
                ..lead
            },
            reason: "given its ports anew".into(),
        }),
        (TaskEvent::WorktreeRemade { .. }, Some(lead)) => cx.record(Event::LeadChanged {
            lead,
            reason: "given its worktree again".into(),
        }),
        (TaskEvent::SetUpFailed { output }, _) => {
            give_up(cx, Call::new(Cause::SetUp, "worktree.setup failed", output))?;
        }
        (TaskEvent::WorktreeStuck { reason }, _) if cx.state.is_complete() => {
            cx.record(TaskEvent::TaskJobFailed { reason });
        }
        (TaskEvent::WorktreeStuck { reason }, _) => {
            give_up(cx, Call::new(Cause::Git, "its worktree is stuck", reason))?;
        }
        (TaskEvent::LandingBlocked { folder }, _) => {
            let title = format!(
                "it cannot land while {} is checked out",
                cx.state.config.queue.branch
            );
            let body = format!("Switch to another branch in {}.", folder.display());
            cx.notify(NoticeKind::NeedsPerson, title, body);
        }
        _ => {}
    }
    GO_ON
}

/// Calls a person for a job that has failed. The call takes the place of any pause, since some jobs
/// are performed under a pause too, and would be tried without end.
fn give_up(cx: &mut Cx, call: Call) -> Flow {
    cx.run()?;
    lifecycle::finish_cancelling(cx)?;
    if cx.is_held() {
        cx.release(Release::Itself);
    }
    cx.stop_for_fault(call)
}

pub fn note_usage(cx: &mut Cx, windows: &[Window]) {
    let Some(entry) = &cx.state.entry else { return };
    let is_news = entry.usage.as_ref().is_none_or(|(_, old)| old != windows);
    if is_news && !windows.is_empty() {
        cx.record(TaskEvent::UsageReported {
            windows: windows.into(),
        });
    }
}

/// For a run that is over, and whose own session has ended. Stops the step until that is settled.
pub fn remove_worktree(cx: &mut Cx) -> Flow {
    let is_due = |entry: &QueueEntry| entry.has_landed() && !cx.is_dry_run();
    let Some(entry) = cx.state.entry.clone().filter(is_due) else {
        return GO_ON;
    };
    let WorktreeState::Ready(worktree) = entry.worktree else {
        return GO_ON;
    };
    let is_in_terminal = cx.state.lead_is(LeadKind::Terminal);
    let obstacle = match entry.failures.last() {
        Some((_, reason)) => Some(reason.clone()),
        None => is_in_terminal.then(|| "its session was opened in a terminal".into()),
    };
    if let Some(reason) = obstacle {
        cx.record(TaskEvent::WorktreeKept { reason });
        cx.request(Request::Observe);
        return GO_ON;
    }
    let content = cx.state.run.latest().and_then(|run| run.proved_content());
    cx.perform(Effect::Task(TaskJob::Remove { worktree, content }));
    STOP
}
