//! What a person says to a run: pause, resume, an answer, or their own words.

use super::context::Cx;
use super::{lifecycle, prompts};
use crate::model::proof::AuditEvent;
use crate::model::queue::TaskEvent;
use crate::model::{
    Call, Cause, Choice, Event, Hold, LeadKind, Pending, Purpose, Refusal, Release, Route, Run,
    State, Turn, program,
};

/// Holds the project for a person who has taken its session into their own hands.
pub fn leave_to_person(cx: &mut Cx, title: &str) {
    // Words sent during a `pause` go in spite of it, but must not override a later Esc. Only words
    // that are newer than the pause go, so beginning it anew keeps these back until `resume`.
    if cx.state.pending().is_some() && cx.state.is_held_for(&Cause::Paused) {
        cx.release(Release::Itself);
        return cx.hold(Call::new(Cause::Paused, "paused by a person", ""));
    }
    let detail = "Your next prompt in the session also ends the pause.";
    cx.hold(Call::new(Cause::Person, title, detail));
}

pub fn pause(cx: &mut Cx) -> Result<(), Refusal> {
    let name = &cx.state.name;
    match cx.state.hold() {
        _ if cx.state.is_complete() => {
            return Err(Refusal::unfit(format!(
                "{name} is complete, so there is nothing to pause"
            )));
        }
        Some(hold) if hold.cause == Cause::Paused => return Ok(()),
        Some(hold) if hold.is_answerable() => {
            return Err(Refusal::unfit(format!(
                "it is paused already, for a question: {}",
                hold.title
            ))
            .commands(hold.remedy(&cx.state)));
        }
        Some(_) => cx.release(Release::Itself),
        None => {}
    }
    cx.hold(Call::new(Cause::Paused, "paused by a person", ""));
    Ok(())
}

pub fn pause_now(cx: &mut Cx) -> Result<(), Refusal> {
    pause(cx)?;
    if cx.state.driven_lead().is_some() {
        cx.record(Event::CutOrdered);
    }
    Ok(())
}

pub fn cancel(cx: &mut Cx) -> Result<(), Refusal> {
    // Only a run can be ended, and a task that waits has none yet.
    if cx.state.entry.is_some() && cx.state.run.latest().is_none() {
        lifecycle::start_run(cx, false);
    }
    let Some(run) = cx.state.live_run() else {
        return Err(Refusal::unfit(format!(
            "{} has no run under way, so there is nothing to cancel",
            cx.state.name
        )));
    };
    let may_be_in_turn = run.may_be_in_turn();
    if cx.is_held() {
        cx.release(Release::Itself);
    }
    cx.drop_pending("the run is cancelled");
    cx.hold(Call::new(Cause::Cancelling, "being cancelled", ""));
    if !may_be_in_turn || cx.state.lead_process().is_none() {
        let _ = lifecycle::finish_cancelling(cx);
    }
    Ok(())
}

pub fn resume(cx: &mut Cx) -> Result<(), Refusal> {
    // A task cannot tell whether another has met extra usage, so any that waits takes the word.
    let may_wait = cx.state.lacks_admission() || cx.state.extra_usage.under_way(cx.now).is_some();
    if may_wait && !cx.is_held() && !cx.state.is_complete() {
        cx.record(Event::ExtraUsageAllowed);
    }
    let name = &cx.state.name;
    let by = Release::Resume;
    let is_cleared = |run: &Run| matches!(run.turn, Turn::Cleared { .. });
    match (cx.state.hold(), cx.state.live_run()) {
        (Some(hold), _) if matches!(hold.cause, Cause::Dialog(_) | Cause::Approval) => {
            return Err(
                Refusal::unfit(format!("{name} waits for an answer: {}", hold.title))
                    .commands(hold.remedy(&cx.state)),
            );
        }
        (Some(_), _) => cx.release(by),
        (None, _) if cx.state.is_complete() => {
            return Err(Refusal::unfit(format!("{name} has ended"))
                .hint("start new work with `claude-watchdog run`"));
        }
        // The person may know that the limit is over: a new plan, another account.
        (None, Some(run)) if run.waits_for_limit(cx.now) => {
            cx.record(Event::Limited { until: cx.now });
        }
        (None, Some(run)) if is_cleared(run) => cx.release(by),
        (None, _) => {}
    }
    Ok(())
}

pub fn answer(cx: &mut Cx, choice: Choice, question: Option<u64>) -> Result<(), Refusal> {
    let name = &cx.state.name;
    let Some(hold) = cx.state.hold().cloned() else {
        return Err(
            Refusal::unfit(format!("{name} is not waiting for an answer")).hint(format!(
                "`{}` shows what it is doing",
                cx.state.command_line("why")
            )),
        );
    };
    if question.is_some_and(|id| id != hold.id) || cx.state.hold.given_answer().is_some() {
        return Err(
            Refusal::unfit("that question has been answered already").hint(format!(
                "`{} status` shows what is open now",
                program(cx.state.host())
            )),
        );
    }
    require_fitting(&hold, &choice, &cx.state)?;
    cx.record(Event::Answered {
        question: hold.id,
        choice: choice.clone(),
    });
    if let Choice::Say(text) | Choice::Deny(Some(text)) = &choice {
        cx.record(Event::WordsSent { text: text.clone() });
    }
    if hold.dialog().is_some() {
        return Ok(());
    }
    cx.release(Release::Answer);
    if hold.cause == Cause::Approval && choice == Choice::Approve {
        cx.record(Event::PhaseApproved);
    } else if hold.cause == Cause::Finding && choice == Choice::Approve {
        cx.record(AuditEvent::FindingsAccepted);
    } else if hold.cause == Cause::Suspect && choice == Choice::Approve {
        cx.record(TaskEvent::FlawAccepted);
    } else {
        let text = match choice {
            Choice::Approve if !hold.offers_approval() => prompts::YES_TO_OPEN_QUESTION.into(),
            _ => prompts::answer(&choice, &hold.cause),
        };
        cx.plan(Purpose::Answer, Route::AtRest, cx.now, &text);
    }
    Ok(())
}

fn require_fitting(hold: &Hold, choice: &Choice, state: &State) -> Result<(), Refusal> {
    let title = &hold.title;
    let detail = &hold.detail;
    let remedy = hold.remedy(state);
    if !hold.is_answerable() {
        Err(Refusal::unfit(format!("this cannot be answered from here: {title}")).commands(remedy))
    } else if hold.wants_words() && *choice == Choice::Approve {
        Err(Refusal::unfit(format!(
            "this takes words or a refusal, and no approval:\n{detail}\n"
        ))
        .commands(remedy))
    } else {
        Ok(())
    }
}

pub fn send(
    cx: &mut Cx,
    text: String,
    take_over: bool,
    question: Option<u64>,
) -> Result<(), Refusal> {
    if cx.state.is_complete() && cx.state.lead.is_some() {
        cx.record(Event::RunReopened);
    }
    let name = &cx.state.name;
    if cx.state.driven_lead().is_none() {
        return Err(Refusal::unfit(format!("{name} has no session at work"))
            .hint("start one with `claude-watchdog run`"));
    }
    if text.trim().is_empty() {
        return Err(Refusal::unfit("the message is empty").hint("give the text to send"));
    }
    if cx.state.is_in_dialog() {
        return answer(cx, Choice::Say(text), question);
    }
    let must_go_first =
        |pending: &Pending| pending.is_out() || pending.instruction.purpose.outlives_a_turn();
    if cx.state.pending().is_some_and(must_go_first) {
        return Err(
            Refusal::unfit(format!("another message is on its way to {name}"))
                .hint("try again in a moment"),
        );
    }
    cx.release_unless_paused(Release::Answer);
    let route = if take_over && cx.state.lead_is(LeadKind::Terminal) {
        Route::Restart
    } else {
        Route::AtRest
    };
    cx.plan(Purpose::Words, route, cx.now, &text);
    cx.record(Event::WordsSent { text });
    Ok(())
}
