//! Records what an observation shows, and hands it to the rules that it concerns.

use chrono::TimeDelta;

use super::{delivery, dialog, extra_usage, interruption, recovery};
use crate::model::plan::{Author, Todo, following};
use crate::model::project::context::{Cx, Flow, GO_ON, STOP};
use crate::model::project::looping::{Calls, LoopEvent};
use crate::model::project::notice::NoticeKind;
use crate::model::project::{attempts, bounds, lifecycle, people, prompts};
use crate::model::proof::checking;
use crate::model::queue::task;
use crate::model::{
    Activity, BusyWith, Call, Cause, Channel, Checklist, Delivery, Ending, Event, Exit, Former,
    Goal, Lead, LeadKind, Move, Observation, Pending, Purpose, Receipt, Release, Run, State,
    Status, Time, Turn, checkpoints, gates, text,
};

const SETTLE: TimeDelta = TimeDelta::milliseconds(300);
const SECOND_OBSERVATION: TimeDelta = TimeDelta::seconds(2);
const UNREADABLE_FOR: TimeDelta = TimeDelta::seconds(15);
/// Within a turn, spending is recorded in steps of this many dollars.
const SPEND_STEP: f64 = 0.25;
/// The queue holds its tasks to its budget by what they have recorded.
const TASK_SPEND_STEP: f64 = 0.01;
const TASK_COLUMNS: usize = 8000;

pub fn react(cx: &mut Cx, seen: &Observation) -> Flow {
    if let Some(moved) = &seen.moved {
        follow_lead(cx, moved, seen.receipt);
    }
    if !cx.is_dry_run() {
        lifecycle::end_leftover(cx);
    }
    if let (Some(pending), Receipt::Received) = (cx.state.pending(), seen.receipt) {
        let marker = pending.instruction.marker.clone();
        cx.record(Event::InstructionReceived { marker });
    }
    note_prompt(cx, seen)?;
    if seen.is_provisional {
        cx.wake_in(SECOND_OBSERVATION);
    }
    note_work(cx, seen)?;
    checkpoints::note(cx, &seen.saved);
    if !seen.activity.is_under_way() {
        lifecycle::finish_cancelling(cx)?;
    }
    dialog::deny_if_unanswered(cx);
    dialog::end_stale_hold(cx, &seen.activity);
    match &seen.activity {
        Activity::Settling => cx.wake_in(SETTLE),
        Activity::Unreadable(why) => note_unreadable(cx, why),
        Activity::Dialog { id, title, text } => dialog::attend(cx, id, title, text)?,
        Activity::Working { on, quiet_since } => mind_turn(cx, seen, *on, *quiet_since)?,
        Activity::AtRest => go_on_from_rest(cx, seen)?,
        Activity::Gone { by_person } => {
            if let Some(exit) = exit(&cx.state, seen, *by_person) {
                recovery::note_exit(cx, exit)?;
            }
            go_on_from_rest(cx, seen)?;
        }
    }
    GO_ON
}

fn follow_lead(cx: &mut Cx, moved: &Move, receipt: Receipt) {
    let Some(old) = &cx.state.lead else { return };
    let standby = old.standby.clone();
    // A launch may pick its own conversation, and takes its prompt there.
    let delivery = cx.state.pending().map(|pending| pending.delivery);
    let was_launched =
        matches!(delivery, Some(Delivery::Sent { channel, .. }) if channel == Channel::Launch);
    let went_along = receipt != Receipt::Absent || was_launched;
    let is_another = old.process().is_some() && old.process() != moved.to.process();
    if is_another && moved.former != Former::Launcher {
        cx.record(Event::LeadExited { exit: Exit::AtRest });
    } else if old.conversation != moved.to.conversation && !went_along {
        cx.drop_pending("it was meant for the conversation before");
    }
    cx.record(Event::LeadChanged {
        lead: Lead {
            standby,
            ..moved.to.clone()
        },
        reason: moved.reason.into(),
    });
    if let Former::Yields(process) = moved.former
        && !cx.is_dry_run()
    {
        cx.record(Event::LeftoverNoted { process });
    }
}

fn note_prompt(cx: &mut Cx, seen: &Observation) -> Flow {
    let run = cx.run()?;
    let id = match &seen.prompt {
        Some(id) if run.last_prompt.as_ref() != Some(id) => id.clone(),
        _ => return GO_ON,
    };
    if cx.state.goal == Goal::Guard && run.turn.last().is_some() {
        return lifecycle::retire(cx, "a person took over");
    }
    let task = match (&run.first_prompt, &seen.task) {
        (None, Some(task)) => Some(text::clip(task, TASK_COLUMNS)),
        _ => None,
    };
    cx.record(Event::PersonPrompted { id, task });
    drop_superseded(cx, "a person's prompt came first");
    // The transcript trails the session, so this may be the very prompt that led to an open dialog.
    // A dialog's hold therefore ends only when the dialog is seen to close.
    if !cx.state.is_in_dialog() {
        cx.release_unless_paused(Release::Prompt);
    }
    GO_ON
}

fn note_work(cx: &mut Cx, seen: &Observation) -> Flow {
    if let (Some(scan), None) = (seen.scan, cx.run()?.phase.latest) {
        cx.record(Event::TreeFirstSeen {
            tree: scan.tree,
            content: Some(scan.content),
        });
    }
    extra_usage::note(cx, seen.extra_usage_until);
    if matches!(seen.activity, Activity::Settling | Activity::Unreadable(_)) {
        return GO_ON;
    }
    if cx.state.unreadable_since.is_some() {
        cx.record(Event::ReadingResumed);
    }
    note_unseen_todos(cx, seen)?;
    let editor = editor(cx.run()?, seen);
    if let Checklist::Plan(sighting) = &seen.checklist {
        following::follow(cx, sighting, editor);
    }
    let checklist = checklist(&cx.state, seen);
    let listed = checklist.as_ref().map(Vec::len);
    let own = seen.todos.iter().cloned();
    let todos: Vec<_> = own.chain(checklist.into_iter().flatten()).collect();
    if todos != cx.state.todos {
        if editor == Author::Session {
            checking::note_removed_todos(cx, &todos)?;
        }
        cx.record(Event::TodosChanged { todos, listed });
    }
    if seen.warnings != cx.state.warnings {
        let warnings = seen.warnings.clone();
        cx.record(Event::WarningsChanged { warnings });
    }
    task::note_usage(cx, &seen.usage);
    note_nested_spend(cx, seen);
    note_spend(cx, seen)
}

/// A todo may be made and deleted between two observations. It goes on record first, so that its
/// removal counts like any other.
fn note_unseen_todos(cx: &mut Cx, seen: &Observation) -> Flow {
    let run = cx.run()?;
    let is_unseen = |todo: &&Todo| {
        !run.phase.todo_evidence.is_abandoned(todo)
            && cx.state.todos.iter().all(|known| known.text != todo.text)
    };
    let mut todos = Vec::from_iter(seen.dropped_todos.iter().filter(is_unseen).cloned());
    if has_just_ended(run, seen) && run.phase.has_begun() && !todos.is_empty() {
        todos.extend_from_slice(&cx.state.todos);
        cx.record(Event::TodosChanged {
            todos,
            listed: cx.state.listed_todos,
        });
    }
    GO_ON
}

fn has_just_ended(run: &Run, seen: &Observation) -> bool {
    seen.turn.as_ref().is_some_and(|end| run.turn.is_news(end))
}

/// Who has made the changes that this observation shows. Between turns only a person can have.
fn editor(run: &Run, seen: &Observation) -> Author {
    let is_working = matches!(seen.activity, Activity::Working { .. });
    if run.turn.is_running() || is_working || has_just_ended(run, seen) {
        Author::Session
    } else {
        Author::Person
    }
}

/// The todos of the `todoFile`. Deleting the file does not finish them, so one that cannot be read
/// counts as it last was.
fn checklist(state: &State, seen: &Observation) -> Option<Vec<Todo>> {
    let known = &state.todos;
    match (&seen.checklist, state.listed_todos) {
        (Checklist::None, _) => None,
        (Checklist::Plan(_), _) => Some(state.plan.todos(state.phase_index())),
        (Checklist::Read(todos), _) => Some(todos.clone()),
        (Checklist::Unreadable, Some(listed)) => {
            Some(known[known.len().saturating_sub(listed)..].to_vec())
        }
        (Checklist::Unreadable, None) => {
            let is_own = |todo: &Todo| seen.todos.iter().any(|own| own.text == todo.text);
            Some(known.iter().filter(|todo| !is_own(todo)).cloned().collect())
        }
    }
}

/// All that is counted is looked up first, since a new session may push an old one off the record.
pub fn note_nested_spend(cx: &mut Cx, seen: &Observation) {
    let counted = cx.state.nested_sessions.clone();
    for (conversation, cost) in seen.nested_sessions.iter().cloned() {
        let known = counted.iter().find(|(id, _)| *id == conversation);
        let more = cost - known.map_or(0.0, |(_, counted)| *counted);
        if known.is_none() || more > 1e-9 {
            cx.record(Event::NestedSessionSeen { conversation, cost });
        }
        if more > 1e-9 {
            cx.spend_aside(more);
        }
    }
    if seen.has_uncounted_session && !cx.state.has_uncounted_session {
        cx.record(Event::NestedSessionUncounted);
        cx.notify(
            NoticeKind::CostThreshold,
            "the cost of a session that it started is not counted",
            "That session left no transcript, so no budget holds for it.",
        );
    }
}

fn note_spend(cx: &mut Cx, seen: &Observation) -> Flow {
    let more = seen.spend - cx.state.conversation_spend;
    // What is counted already of a conversation that the lead has moved to is known only to the
    // world's fold, which this step's events have yet to reach.
    if seen.moved.is_some() {
        cx.wake_in(SETTLE);
        return GO_ON;
    }
    let is_working = matches!(seen.activity, Activity::Working { .. });
    let step = if cx.state.entry.is_some() {
        TASK_SPEND_STEP
    } else {
        SPEND_STEP
    };
    let is_due = !is_working || more >= step || bounds::overspends(&cx.state, cx.run()?, more);
    if more > 1e-9 && is_due {
        let conversation = seen.spend;
        cx.record(Event::Spent { conversation, more });
    }
    GO_ON
}

/// Drops an unsent instruction that answered a turn which is no longer the last.
pub fn drop_superseded(cx: &mut Cx, reason: &str) {
    let is_superseded =
        |pending: &Pending| !pending.is_out() && !pending.instruction.purpose.outlives_a_turn();
    if cx.state.pending().is_some_and(is_superseded) {
        cx.drop_pending(reason);
    }
}

fn note_unreadable(cx: &mut Cx, why: &str) {
    cx.show(Status::Unknown, why);
    match cx.state.unreadable_since {
        None => cx.record(Event::ReadingFailed),
        Some(since) if cx.now - since >= UNREADABLE_FOR => {
            cx.call_person(Call::new(
                Cause::Unreadable,
                "the session cannot be read",
                why,
            ));
        }
        Some(_) => {}
    }
    cx.wake_in(if cx.is_held() {
        UNREADABLE_FOR * 2
    } else {
        UNREADABLE_FOR / 3
    });
}

fn mind_turn(cx: &mut Cx, seen: &Observation, on: BusyWith, quiet_since: Time) -> Flow {
    if !cx.run()?.turn.is_running() {
        cx.record(Event::TurnBegan);
        end_unexplained_hold(cx);
        drop_superseded(cx, "the session went on by itself");
    }
    // Neither ends the step, since a turn goes on whether or not the project is held.
    if !cx.is_held() {
        let _ = lifecycle::survey_early(cx);
        let _ = checking::take_baseline_aside(cx);
        let _ = bounds::enforce_time_and_money(cx);
    }
    if !cx.is_held() {
        interruption::treat_repeats(cx, seen)?;
    }
    if !cx.is_held() {
        interruption::treat_stall(cx, seen.receipt, on, quiet_since)?;
    }
    extra_usage::watch_screen(cx, seen);
    interruption::cut_turn_if_due(cx)?;
    let reason = match on {
        BusyWith::Background => "working in the background",
        BusyWith::Stream | BusyWith::Tool | BusyWith::Nothing => "working",
    };
    cx.show(Status::InProgress, reason);
    GO_ON
}

/// Why the lead's process is gone, unless that is on record already.
fn exit(state: &State, seen: &Observation, by_person: bool) -> Option<Exit> {
    if state.lead.as_ref()?.is_down() {
        return None;
    }
    let was_cut = (seen.turn.as_ref()).is_some_and(|turn| turn.ending == Ending::Cut);
    Some(if by_person {
        Exit::ByPerson
    } else if state.live_run()?.cut_ordered_at.is_some() {
        Exit::ByUs
    } else if state.pending().is_some_and(Pending::is_out) {
        Exit::Crashed
    } else if state.awaits_restart() {
        Exit::ByUs
    } else if was_cut {
        Exit::Crashed
    } else {
        Exit::AtRest
    })
}

fn go_on_from_rest(cx: &mut Cx, seen: &Observation) -> Flow {
    note_turn_end(cx, seen)?;
    if cx.state.is_held_back() {
        show_held(cx);
        return STOP;
    }
    task::await_admission(cx)?;
    delivery::pursue(cx, seen.receipt)?;
    attempts::prepare_next(cx)?;
    lifecycle::open_phase(cx, seen)?;
    if seen.turn.is_some() {
        return gates::pass_gates(cx, seen);
    }
    let turn = &cx.run()?.turn;
    // After `/clear` or a move to the background, only a person's `resume` says to go on.
    if turn.referral().is_resumed() {
        return delivery::say(cx, Purpose::Continue, &prompts::handover(&cx.state));
    }
    if turn.last().is_some() && !matches!(turn, Turn::Cleared { .. }) {
        cx.record(Event::TurnCleared);
    }
    if matches!(seen.activity, Activity::Gone { .. }) {
        cx.show(Status::Exited, "the session ended before it had a task");
    } else {
        cx.show(Status::WaitingForInput, "waiting to be given a task");
    }
    GO_ON
}

/// Records the end of a turn, and reacts to it once, whatever happens after.
fn note_turn_end(cx: &mut Cx, seen: &Observation) -> Flow {
    let run = cx.run()?;
    let is_guard = cx.state.goal == Goal::Guard;
    let turn = match &seen.turn {
        Some(turn) if run.turn.is_news(turn) && (seen.scan.is_some() || is_guard) => turn,
        _ => return GO_ON,
    };
    let is_known = run.turn.last().is_some_and(|last| last.end.id == turn.id);
    // A hold goes on as it is. Without one, as for extra usage, our Esc must not read as a person's.
    let is_our_cut = run.cut_ordered_at.is_some() && !cx.is_held();
    cx.record(Event::TurnEnded {
        turn: turn.clone(),
        tree: seen.scan.map(|scan| scan.tree),
        content: seen.scan.map(|scan| scan.content),
        own_work: seen.own_work.clone(),
    });
    if is_known {
        return GO_ON;
    }
    end_unexplained_hold(cx);
    let has_replied = matches!(turn.ending, Ending::Replied(_));
    if matches!(cx.state.goal, Goal::Loop(_)) && !has_replied && seen.calls == Calls::Edited {
        cx.record(LoopEvent::EditingTurnCut);
    }
    match &turn.ending {
        Ending::Replied(_) if is_guard => lifecycle::retire(cx, "the session has recovered")?,
        Ending::Replied(_) => drop_superseded(cx, "the session went on by itself"),
        Ending::Failed(failure) => {
            drop_superseded(cx, "the session went on by itself");
            recovery::note_failure(cx, failure, seen.auto_continue)?;
        }
        Ending::Interrupted | Ending::Cut if is_our_cut || !may_be_a_persons_cut(cx, cx.run()?) => {
        }
        Ending::Cut if !seen.may_be_escape && !is_guard => {
            drop_superseded(cx, "a turn was cut short")
        }
        Ending::Interrupted | Ending::Cut if is_guard => {
            lifecycle::retire(cx, "a person took over")?;
        }
        Ending::Cut => {
            drop_superseded(cx, "a turn was cut short");
            let title = "the turn stopped before the model's first word";
            cx.call_person(Call::new(
                Cause::Unexplained,
                title,
                "If you pressed Esc, all is well.",
            ));
        }
        Ending::Interrupted => {
            drop_superseded(cx, "a person interrupted");
            people::leave_to_person(cx, "interrupted by a person");
        }
    }
    GO_ON
}

/// A turn has shown itself after all, so the one that seemed to stop was only slow.
fn end_unexplained_hold(cx: &mut Cx) {
    if cx.state.is_held_for(&Cause::Unexplained) {
        cx.release(Release::Itself);
    }
}

fn may_be_a_persons_cut(cx: &Cx, run: &Run) -> bool {
    // A session that we end while it is held in our hook reads, for a moment, as interrupted.
    let is_due = |pending: &Pending| run.due(&pending.instruction) <= cx.now;
    let is_being_replaced = run.pending.as_ref().is_some_and(is_due) && cx.state.awaits_restart();
    // Nobody can press Esc in a headless session: it was its pipe that closed.
    !run.expects_cut && !is_being_replaced && !cx.state.lead_is(LeadKind::Headless)
}

fn show_held(cx: &mut Cx) {
    let Some(title) = cx.state.hold().map(|hold| hold.title.clone()) else {
        return;
    };
    let status = match &cx.state.lead {
        Some(lead) if lead.is_down() => Status::Exited,
        _ if cx.state.open_todos().next().is_some() => Status::HasTodos,
        _ => Status::WaitingForInput,
    };
    cx.show(status, &title);
}
