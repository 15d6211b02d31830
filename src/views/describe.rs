//! One readable line for each event.

use chrono::{Local, TimeDelta};

use super::Tone;
use crate::model::checkpoints::CheckpointEvent;
use crate::model::judge::budget::BudgetEvent;
use crate::model::plan::{PlanEvent, Todo};
use crate::model::project::looping::{self, LoopEvent};
use crate::model::proof::{AuditEvent, CheckOutcome, CheckSummary, without_exit_status};
use crate::model::queue::{QueueEvent, Sighting, Size, Standing, TaskEvent};
use crate::model::shipping::{Ci, Feedback, ShippingEvent};
use crate::model::text::{clip, count, dollars, one_line, quoted_list, span};
use crate::model::{
    AgentKind, Channel, Choice, Ending, Event, Exit, Goal, Instruction, Lead, LeadKind, Record,
    Release, Route, Time,
};

const LINE_COLUMNS: usize = 240;

/// What happened, as one inert line with neither the time nor the project.
pub fn describe(record: &Record) -> String {
    clip(&sentence(&record.event, record.at), LINE_COLUMNS)
}

/// The same with its whole text, for a view that has room.
pub(super) fn describe_in_full(record: &Record) -> String {
    one_line(&sentence(&record.event, record.at))
}

/// The time and the event in colour, for someone who is watching. Bookkeeping has no line.
pub fn progress_line(record: &Record) -> Option<String> {
    let tone = Tone::of(&record.event);
    let time = Tone::Quiet.paint(record.at.with_timezone(&Local).format("%H:%M:%S"));
    (tone != Tone::Quiet).then(|| format!("{time}  {}", tone.paint(describe(record))))
}

/// A local time, with its date if that differs from `now`'s.
pub(super) fn clock(time: Time, now: Time) -> String {
    let [time, now] = [time, now].map(|time| time.with_timezone(&Local));
    let is_today = time.date_naive() == now.date_naive();
    let format = if is_today { "%H:%M" } else { "%b %-d %H:%M" };
    time.format(format).to_string()
}

fn sentence(event: &Event, at: Time) -> String {
    match event {
        Event::SupervisorStarted {
            version,
            pid,
            dry_run,
            ..
        } => {
            let mode = if *dry_run { ", dry run" } else { "" };
            format!("supervisor {version} started (pid {pid}{mode})")
        }
        Event::SupervisorStopped => "supervisor stopped".into(),
        Event::GuardSet { on } => format!("guard switched {}", if *on { "on" } else { "off" }),
        Event::EventsLost { first, last } => format!("events {first} to {last} were lost"),
        Event::Registered { config, goal, .. } => {
            format!("watching {}{}", config.repo_path.display(), aim(goal))
        }
        Event::Reloaded { .. } => "config reloaded".into(),
        Event::Unregistered { reason } => format!("no longer watched: {reason}"),
        Event::Imported { phase } => format!("imported at phase {}", phase + 1),
        Event::RunStarted { invited: true, .. } => "run started".into(),
        Event::RunStarted { .. } => "run started; waiting for a task".into(),
        Event::PhaseStarted { name, .. } if name.to_lowercase().starts_with("phase") => {
            format!("started {name}")
        }
        Event::PhaseStarted { index, name } => format!("phase {} started: {name}", index + 1),
        Event::PhaseOpened { .. } => "phase opened".into(),
        Event::PhaseProved { .. } => "the phase's work is done".into(),
        Event::PhaseApproved => "phase approved".into(),
        Event::PhaseCompleted {
            name, pull_request, ..
        } => match pull_request {
            Some(link) => format!("phase complete: {name} ({link})"),
            None => format!("phase complete: {name}"),
        },
        Event::RunCompleted {
            verified, summary, ..
        } => completion(*verified, summary).into(),
        Event::Invited => "asked to begin".into(),
        Event::CheckVoided => "the files changed after the check".into(),
        Event::LongWorkSeen => "a tool or background task is taking very long".into(),
        Event::InstructionDeferred { marker } => {
            format!("held {marker} back: the session moved on")
        }
        Event::Granted { .. } => "the approved request may pass once".into(),
        Event::Woke => "awake again".into(),
        Event::LeadChanged { lead, reason } => format!("{}: {reason}", session(lead)),
        Event::LeadExited { exit } => departure(*exit).into(),
        Event::LeftoverNoted { process } => format!("ending the old copy (pid {})", process.pid),
        Event::LeftoverCleared { process } => {
            format!("done with the old copy (pid {})", process.pid)
        }
        Event::ReadingFailed => "the session cannot be read".into(),
        Event::ReadingResumed => "the session can be read again".into(),
        Event::TurnCleared => "the conversation was cleared".into(),
        Event::StatusChanged {
            status,
            reason,
            check,
        } => {
            format!("{}: {reason}", status.for_person(*check).label())
        }
        Event::TodosChanged { todos, .. } => checklist(todos),
        Event::PersonPrompted {
            task: Some(task), ..
        } => format!("a person asked: {task}"),
        Event::PersonPrompted { .. } => "a person typed a prompt".into(),
        Event::TurnBegan => "turn began".into(),
        Event::TurnEnded { turn, .. } => ending(&turn.ending),
        Event::TreeFirstSeen { .. } => "noted the working tree".into(),
        Event::Checked {
            outcome, summary, ..
        } => check(outcome, summary.as_ref()),
        Event::Decided { decision, .. } => {
            let action = decision.action.label();
            format!("{action}, by {}: {}", decision.method, decision.reasoning)
        }
        Event::Spent { more, .. } => format!("the session spent {}", dollars(*more)),
        Event::NestedSessionSeen { conversation, cost } => {
            format!(
                "its nested session {conversation} has cost {}",
                dollars(*cost)
            )
        }
        Event::NestedSessionUncounted => "the cost of a nested session is not counted".into(),
        Event::ExtraUsageBegan { until } => {
            format!(
                "the subscription pays for extra usage until {}",
                clock(*until, at)
            )
        }
        Event::ExtraUsageAllowed => {
            "resumed by a person, which allows any extra usage that has begun".into()
        }
        Event::Limited { until } => format!("usage limit: waiting until {}", clock(*until, at)),
        Event::InstructionPlanned { instruction } => plan(instruction, at),
        Event::InstructionAttempted { marker } => format!("sending {marker}"),
        Event::InstructionSent { marker, channel } => format!("sent {marker} {}", way(*channel)),
        Event::InstructionFailed { reason, .. } => {
            format!("could not send the instruction: {reason}")
        }
        Event::InstructionRerouted { reason, .. } => {
            format!("restarting the session to reach it: {reason}")
        }
        Event::InstructionReceived { marker } => format!("the model got {marker}"),
        Event::InstructionDropped { reason, .. } => format!("dropped the instruction: {reason}"),
        Event::Held { hold } if hold.needs_person() => format!("needs you: {}", hold.title),
        Event::Held { hold } => format!("paused: {}", hold.title),
        Event::Answered { choice, .. } => answer(choice),
        Event::Declined => "declined, as nobody answered".into(),
        Event::AnswerSent => "passed the answer to the session".into(),
        Event::Released { by } => release(*by).into(),
        Event::ProblemFound { message, .. } => message.clone(),
        Event::WarningsChanged { warnings } if warnings.is_empty() => "warnings cleared".into(),
        Event::WarningsChanged { warnings } => format!("warning: {}", warnings.join("; ")),
        Event::Notified(notice) => format!("notice: {}", notice.title),
        Event::Withheld { effect } => format!("dry run, withheld: {effect}"),
        Event::Audit(event) => audit(event),
        Event::AttemptGivenUp { reason, back_to } => {
            let from = back_to.map(|checkpoint| format!(", from checkpoint {checkpoint}"));
            format!(
                "{reason}; making another attempt{}",
                from.unwrap_or_default()
            )
        }
        Event::Rewound { failure: None } => "the files are back at that checkpoint".into(),
        Event::Rewound { failure: Some(why) } => format!("the files could not be put back: {why}"),
        Event::WordsSent { text } => format!("a person sent: {text}"),
        Event::RunReopened => "reopened by a person".into(),
        Event::Checkpoint(event) => checkpoint(event),
        Event::BackgroundAwaited => "waiting for what runs in the background".into(),
        Event::BackgroundNamed { ids } => format!(
            "no longer waiting for {}",
            count(ids.len(), "background task")
        ),
        Event::CutOrdered => "ending the turn".into(),
        Event::Queue(event) => queue(event, at),
        Event::Task(event) => task(event),
        Event::Plan(PlanEvent::PlanMoved { file }) => {
            format!("the plan has moved to {}", file.display())
        }
        Event::Plan(PlanEvent::PlanEdited { edits }) => {
            format!("the plan changed in {}", count(edits.len(), "todo"))
        }
        Event::Budget(event) => budget(event),
        Event::Shipping(event) => shipping(event, at),
        Event::Loop(LoopEvent::IterationEnded { verdict }) => iteration(verdict),
        Event::Loop(LoopEvent::EditingTurnCut) => "the unfinished turn had edited files".into(),
        Event::Loop(LoopEvent::LoopPromptChanged { prompt }) => {
            format!("new loop prompt: {prompt}")
        }
    }
}

fn aim(goal: &Goal) -> String {
    match goal {
        Goal::Plan { task: Some(task) } => format!(": {task}"),
        Goal::Plan { task: None } => String::new(),
        Goal::Loop(spec) => format!(" in a loop: {}", spec.prompt),
        Goal::Guard => " for errors and limits only".into(),
    }
}

/// How a run ended. A verified run's stored summary varies with its goal and with the log's
/// format, so it is replaced by one wording.
pub(super) fn completion(verified: bool, summary: &str) -> &str {
    if verified {
        "done and verified"
    } else {
        summary
    }
}

pub(super) fn kind(kind: LeadKind) -> &'static str {
    match kind {
        LeadKind::Terminal => "terminal",
        LeadKind::Headless => "headless",
        LeadKind::Web => "web",
    }
}

fn session(lead: &Lead) -> String {
    let mut words = kind(lead.kind()).to_string();
    if lead.agent != AgentKind::default() || lead.standby.is_some() {
        words += &format!(" {}", crate::agents::profile(lead.agent).name);
    }
    match lead.process() {
        Some(process) => format!("{words} session, pid {}", process.pid),
        None => format!("{words} session"),
    }
}

fn departure(exit: Exit) -> &'static str {
    match exit {
        Exit::ByPerson => "a person closed the session",
        Exit::ByUs => "ended the session",
        Exit::AtRest => "the session exited between turns",
        Exit::Crashed => "the session crashed",
    }
}

fn checklist(todos: &[Todo]) -> String {
    let done = todos.iter().filter(|todo| todo.done).count();
    let tally = format!("{done} of {} done", count(todos.len(), "todo"));
    match todos.iter().find(|todo| !todo.done) {
        Some(next) => format!("{tally}; next: {}", next.text),
        None if todos.is_empty() => "no todos".into(),
        None => tally,
    }
}

fn ending(ending: &Ending) -> String {
    match ending {
        Ending::Replied(reply) => format!("replied: {reply}"),
        Ending::Failed(failure) => format!("turn failed: {}", failure.message),
        Ending::Interrupted => "turn interrupted".into(),
        Ending::Cut => "turn cut short".into(),
    }
}

fn check(outcome: &CheckOutcome, summary: Option<&CheckSummary>) -> String {
    let counts = summary.and_then(|summary| summary.counts);
    match outcome {
        CheckOutcome::Passed if let Some(counts) = counts => format!("check passed: {counts}"),
        CheckOutcome::Passed => "check passed".into(),
        CheckOutcome::Failed { command, .. }
            if let Some(counts) = counts.filter(|counts| counts.failed > 0) =>
        {
            format!("check failed: {counts}: {command}")
        }
        CheckOutcome::Failed { command, output } => {
            let last = without_exit_status(output)
                .lines()
                .rfind(|line| !line.trim().is_empty());
            format!("check failed: {command}: {}", last.unwrap_or("no output"))
        }
        CheckOutcome::CannotStart {
            command, reason, ..
        } => {
            format!("check cannot start: {command}: {reason}")
        }
    }
}

fn plan(instruction: &Instruction, at: Time) -> String {
    let first = match instruction.route {
        Route::AtRest => "",
        Route::Interrupt => "interrupt, then ",
        Route::Restart => "restart, then ",
        Route::Fresh(_) => "new conversation, then ",
    };
    let wait = instruction.due - at + TimeDelta::milliseconds(500);
    let when = match wait.num_seconds() {
        ..1 => String::new(),
        _ => format!(" in {}", span(wait)),
    };
    format!("→ {first}{}{when}", instruction.purpose.label())
}

fn way(channel: Channel) -> &'static str {
    match channel {
        Channel::StopHook => "through the Stop hook",
        Channel::Inbox => "to the inbox",
        Channel::Paste => "by tmux paste",
        Channel::Rewake => "through the rewake hook",
        Channel::Stdin => "on stdin",
        Channel::Launch => "at launch",
        Channel::Cloud => "with claude --cloud",
        Channel::Page => "by typing into the page",
    }
}

fn answer(choice: &Choice) -> String {
    match choice {
        Choice::Approve => "approved".into(),
        Choice::Deny(None) => "denied".into(),
        Choice::Deny(Some(reason)) => format!("denied: {reason}"),
        Choice::Say(words) => format!("answered: {words}"),
    }
}

fn release(by: Release) -> &'static str {
    match by {
        Release::Resume => "resumed",
        Release::Prompt => "resumed by a prompt",
        Release::Answer => "resumed with the answer",
        Release::Terminal => "answered in the terminal",
        Release::Itself => "resumed, as the cause went away",
        Release::Unanswered => "resumed with no answer",
    }
}

fn audit(event: &AuditEvent) -> String {
    match event {
        AuditEvent::BaselineTaken {
            outcome, summary, ..
        } => format!("before the work, {}", check(outcome, Some(summary))),
        AuditEvent::WorkNotPushed { branch } => {
            format!("{branch} is not pushed, so the work cannot be checked")
        }
        AuditEvent::BaselinePutOff => {
            "the first check is slow, so it runs on a copy while the work begins".into()
        }
        AuditEvent::Audited { findings, .. } => {
            match findings
                .first()
                .filter(|first| first.is_grave() || first.casts_doubt())
            {
                Some(first) => format!("audit, {}: {first}", first.level.label()),
                None => "the audit found no fault".into(),
            }
        }
        AuditEvent::TodosRemoved { planned, own } => format!(
            "open todos were removed: {}",
            [&planned[..], own].concat().join(", ")
        ),
        AuditEvent::FindingsReturned { findings } => {
            format!("handed {} back", count(findings.len(), "finding"))
        }
        AuditEvent::FindingsAccepted => "a person accepted the findings".into(),
        AuditEvent::Reviewed {
            failure: Some(why), ..
        } => format!("there was no review: {why}"),
        AuditEvent::Reviewed { objections, .. } => {
            format!("the review has {}", count(objections.len(), "finding"))
        }
        AuditEvent::ObjectionsReturned => "handed the review back".into(),
        AuditEvent::VerdictReached { verdict, .. } => format!("verdict: {verdict}"),
    }
}

fn checkpoint(event: &CheckpointEvent) -> String {
    match event {
        CheckpointEvent::CheckpointsChanged { summary } => format!("checkpoint {}", summary.latest),
        CheckpointEvent::DiscardsChanged { paths } if paths.is_empty() => {
            "your uncommitted work is back".into()
        }
        CheckpointEvent::DiscardsChanged { paths } => format!(
            "your uncommitted work was discarded in {}",
            paths.join(", ")
        ),
        CheckpointEvent::LossesChanged { losses } if losses.is_empty() => {
            "your work is back".into()
        }
        CheckpointEvent::LossesChanged { losses } => {
            format!("work of yours was discarded: {}", losses.amount())
        }
        CheckpointEvent::CheckpointWarned { warning } => warning.clone(),
        CheckpointEvent::CheckoutChanged { stray } => stray.title(),
        CheckpointEvent::Restored { checkpoint, paths } => format!(
            "restored from checkpoint {checkpoint}: {}",
            paths.join(", ")
        ),
    }
}

fn budget(event: &BudgetEvent) -> String {
    match event {
        BudgetEvent::CostReserved { usd } => format!("set aside {} for the judge", dollars(*usd)),
        BudgetEvent::CostSettled { usd, .. } => format!("the judge cost {}", dollars(*usd)),
        BudgetEvent::CostAlerted { alert } => format!("judge's budget: {alert}"),
    }
}

pub(super) fn short(commit: &str) -> String {
    commit.chars().take(7).collect()
}

fn shipping(event: &ShippingEvent, at: Time) -> String {
    use ShippingEvent::*;
    match event {
        RepositorySurveyed { phase, .. } => {
            format!("noted the repository before phase {}", phase + 1)
        }
        GitStepPlanned { effect } => format!("about to {effect}"),
        GitStepFailed { reason } => format!("git step failed: {reason}"),
        GitHubRateLimited { until } => {
            format!("GitHub's rate limit: waiting until {}", clock(*until, at))
        }
        BranchCreated { branch } => format!("created branch {branch}"),
        WorkProved { report } => format!("closing the phase: {report}"),
        WorkInspected { .. } => "inspected the phase's changes".into(),
        CorrectionRequested { problem } => format!("asked for a correction: {problem}"),
        EarlierChangesDisturbed { paths } => {
            format!("earlier changes were touched: {}", paths.join(", "))
        }
        CommitRequested { message } if message.is_empty() => "asked for a commit".into(),
        CommitRequested { message } => format!("asked for a commit: {message}"),
        CommitConfirmed { commit } => format!("committed {}", short(commit)),
        BranchPushed { branch, commit } => format!("pushed {branch} at {}", short(commit)),
        PullRequestOpened { pull_request } => format!("opened {}", pull_request.url),
        PullRequestUpdated { pull_request } => format!("updated {}", pull_request.url),
        FeedbackRead { feedback } => review(feedback),
        FeedbackReturned { round, .. } => {
            format!("handed CI and review feedback back (round {round})")
        }
        PullRequestMerged { number } => format!("merged pull request #{number}"),
        CiIncomplete { warning } => warning.clone(),
        MergeQueued { number } => format!("added pull request #{number} to the merge queue"),
        MergeRefused { number, reason } => {
            format!("pull request #{number} cannot be merged: {reason}")
        }
        TransitionHalted { reason } => format!("stopped closing the phase: {reason}"),
        TransitionFinished { summary } => format!("closed the phase: {summary}"),
    }
}

fn review(feedback: &Feedback) -> String {
    match feedback {
        Feedback::Merged => "the pull request is merged".into(),
        Feedback::Closed => "the pull request is closed".into(),
        Feedback::Open { ci, remarks, .. } => {
            let ci = match ci {
                Ci::Absent => "no CI",
                Ci::Expected => "CI has not begun",
                Ci::Running { .. } => "CI is running",
                Ci::Red { .. } => "CI failed",
                Ci::Green => "every check so far has passed",
                Ci::Blocked { .. } => "CI cannot finish",
            };
            format!("{ci}, {}", count(remarks.len(), "new remark"))
        }
    }
}

fn iteration(verdict: &looping::IterationVerdict) -> String {
    use looping::IterationVerdict::*;
    match verdict {
        NotJudged => "iteration ended".into(),
        NoTools => "iteration used no tool, so it proves nothing".into(),
        Edited | ChangedAcrossCut => "iteration changed files".into(),
        ClassifiedChanged => "iteration counts as a change: the classifier did not clear it".into(),
        OnlyRead | TreeUnchanged | ClassifiedUnchanged => "iteration changed nothing".into(),
        Doubt(why) => format!("iteration may have changed files: {why}"),
    }
}

fn queue(event: &QueueEvent, at: Time) -> String {
    match event {
        QueueEvent::ParallelSet { tasks } => format!("the queue runs {tasks} at a time"),
        QueueEvent::QueueBudgetSet { usd: Some(usd) } => {
            format!("the queue may spend {}", dollars(*usd))
        }
        QueueEvent::QueueBudgetSet { usd: None } => "the queue has no budget".into(),
        QueueEvent::LastStartSet { until: Some(until) } => {
            format!("no task starts after {}", clock(*until, at))
        }
        QueueEvent::LastStartSet { until: None } => "tasks may start at any hour".into(),
        QueueEvent::ReserveSet { percent } => {
            format!("the queue leaves {percent}% of the usage window")
        }
        QueueEvent::LimitsRenewed { .. } => "the config's limits for the night apply anew".into(),
        QueueEvent::QueuePaused => "the queue is paused".into(),
        QueueEvent::QueueResumed => "the queue is resumed".into(),
        QueueEvent::EnvironmentLost { .. } => {
            "the environment that tasks were added in is lost".into()
        }
        QueueEvent::EnvironmentReplaced { .. } => "a lost environment is replaced".into(),
        QueueEvent::QueueRested => "the queue is at rest".into(),
        QueueEvent::WorkSighted { sightings } => {
            Vec::from_iter(sightings.iter().map(sighting)).join(", ")
        }
    }
}

fn sighting(
    Sighting {
        task,
        span,
        standing,
        ..
    }: &Sighting,
) -> String {
    match standing {
        Standing::Unlanded => format!("{task} has not landed"),
        Standing::OnBranch => format!("{task} is on its landing branch as {}", short(&span.to)),
        Standing::Merged { .. } => format!("{task} is merged"),
        Standing::Dropped => format!("{task} is dropped"),
        Standing::TakenOff => format!("{task} was taken off its landing branch"),
    }
}

fn task(event: &TaskEvent) -> String {
    match event {
        TaskEvent::TaskQueued { .. } => "added to the queue".into(),
        TaskEvent::TaskAmended { words } => format!("a person adds to its task: {words}"),
        TaskEvent::TaskAdmitted => "the queue lets it work".into(),
        TaskEvent::TaskWithdrawn => "back in the queue".into(),
        TaskEvent::UsageReported { windows } => {
            let fullest = windows.iter().map(|window| window.used_percent).max();
            format!("{}% of the usage window is used", fullest.unwrap_or(0))
        }
        TaskEvent::TaskJobFailed { reason } | TaskEvent::WorktreeStuck { reason } => reason.clone(),
        TaskEvent::WorktreeReserved { worktree } => format!(
            "its worktree is {}, cut from {}",
            worktree.root.display(),
            short(&worktree.base)
        ),
        TaskEvent::WorktreeReady { .. } => "its worktree is ready".into(),
        TaskEvent::SetUpFailed { .. } => "the worktree's set-up failed".into(),
        TaskEvent::WorktreeLost => "its worktree is gone".into(),
        TaskEvent::SlotChanged { slot } => format!("its worktree now has slot {slot}"),
        TaskEvent::WorktreeRemade {
            checkpoint,
            remains,
        } => {
            let source = checkpoint.map(|id| format!(", from checkpoint {id}"));
            let remains = remains
                .as_ref()
                .map(|folder| format!("; what was left of it is in {}", folder.display()));
            format!(
                "its worktree is back{}{}",
                source.unwrap_or_default(),
                remains.unwrap_or_default()
            )
        }
        TaskEvent::WorktreeProcessesEnded => "what ran in its worktree is ended".into(),
        TaskEvent::WorktreeRemoved => "its worktree is removed".into(),
        TaskEvent::WorktreeKept { reason } => format!("its worktree is kept: {reason}"),
        TaskEvent::LandingAsked => "ready to land".into(),
        TaskEvent::LandingGranted => "its turn to land".into(),
        TaskEvent::LandingBegun { commit } => format!("landing {}", short(commit)),
        TaskEvent::LandingBlocked { folder } => {
            format!("the landing branch is checked out in {}", folder.display())
        }
        TaskEvent::LandingUnblocked => "the landing branch is free again".into(),
        TaskEvent::TaskFoundBehind { onto } => {
            format!("the landing branch has moved on to {}", short(onto))
        }
        TaskEvent::BaseMoved { .. } => "its work is now compared with the landing branch".into(),
        TaskEvent::LandingBranchMerged { conflicts } if conflicts.is_empty() => {
            "merged the landing branch in".into()
        }
        TaskEvent::LandingBranchMerged { conflicts } => {
            format!("the merge has a conflict in {}", quoted_list(conflicts))
        }
        TaskEvent::MergeReturned => "the merge goes back to the session".into(),
        TaskEvent::ConflictsChecked { left } if left.is_empty() => {
            "the conflict is resolved".into()
        }
        TaskEvent::ConflictsChecked { left } => format!("still in conflict: {}", quoted_list(left)),
        TaskEvent::LandingRefused { flaw } => format!("it cannot land: {flaw}"),
        TaskEvent::FlawReturned => "what keeps it from landing goes back to the session".into(),
        TaskEvent::FlawAccepted => "a person lets it land as it is".into(),
        TaskEvent::TaskLanded { size: landed, .. } => format!("landed: {}", size(*landed)),
    }
}

pub(super) fn size(size: Size) -> String {
    let files = count(size.files, "file");
    format!("{files}, +{} -{}", size.insertions, size.deletions)
}
