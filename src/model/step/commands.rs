//! A person's commands. Each is obeyed whole, or refused with the remedy.

use std::borrow::Cow;

use super::{Cx, Request, looping, phase};
use crate::model::secrets::{SECRET_IN_CHECK, Secrets};
use crate::model::{
    Cause, Command, Event, Exit, Goal, Lead, LeadKind, Pinned, Purpose, Release, Route, Severity,
    State, Status, Time, Verdict, prompts,
};

/// The error is a refusal, with its remedy.
pub type Obeyed = Result<(), String>;

pub fn obey(cx: &mut Cx, command: Command) -> Obeyed {
    let name = cx.state.name.clone();
    match (command, cx.state.registered_at) {
        (
            Command::Register {
                config,
                source,
                goal,
            },
            None,
        ) => {
            refuse_secret_in_check(&config, &goal)?;
            cx.record(Event::Registered {
                config,
                source,
                goal,
            });
        }
        (Command::Register { .. }, Some(_)) => {
            return Err(format!(
                "{name} is registered already; to read its config again, run `claude-watchdog reload {name}`"
            ));
        }
        (_, None) => return Err(State::unknown(&name)),
        (
            Command::Import {
                phase,
                paused,
                complete,
            },
            _,
        ) => import(cx, phase, paused, complete)?,
        (Command::Unregister, _) => phase::retire(cx, "unregistered by a person"),
        (Command::Reload(config), _) => reload(cx, config)?,
        (Command::Run(lead), _) => run(cx, lead)?,
        (Command::Adopt { lead, invite }, _) => adopt(cx, lead, invite),
        (Command::Attach(lead), _) => attach(cx, lead),
        (Command::Pause, _) => pause(cx)?,
        (Command::Resume, _) => resume(cx)?,
        (Command::Answer { verdict, question }, _) => answer(cx, verdict, question)?,
        (
            Command::Send {
                text,
                take_over,
                question,
            },
            _,
        ) => send(cx, text, take_over, question)?,
        (Command::StopLoop, _) => looping::stop(cx)?,
        (Command::Limit { until }, _) => share_limit(cx, until),
        (Command::Woke, _) => {
            if cx.state.live_run().is_some_and(|run| run.clock_runs()) {
                cx.record(Event::Woke);
            }
        }
        (Command::SetAside { reason }, _) => {
            cx.problem(Severity::Critical, &reason);
            cx.hold(
                Cause::Trouble,
                "set aside after repeated faults of the watchdog's own",
                reason,
            );
            return Ok(());
        }
    }
    cx.request(Request::Observe);
    Ok(())
}

/// The log would keep the command without its secret, and the wrong command would be run.
fn refuse_secret_in_check(config: &Pinned, goal: &Goal) -> Obeyed {
    let of_loop = match goal {
        Goal::Loop(spec) => &spec.verify,
        Goal::Plan { .. } | Goal::Guard => &None,
    };
    let of_phases = config.phases.iter().map(|phase| &phase.verify);
    for check in of_phases.chain([&config.verify, of_loop]).flatten() {
        if let Cow::Owned(shown) = Secrets::default().redact(check) {
            return Err(format!("{shown}: {SECRET_IN_CHECK}"));
        }
    }
    Ok(())
}

fn import(cx: &mut Cx, phase: usize, paused: bool, complete: bool) -> Obeyed {
    cx.record(Event::Imported { phase });
    if complete {
        phase::start_run(cx, false);
        cx.record(Event::RunCompleted {
            verified: false,
            summary: "completed under the PowerShell watchdog".into(),
        });
    } else if paused {
        pause(cx)?;
    }
    Ok(())
}

fn share_limit(cx: &mut Cx, until: Time) {
    let run = cx.state.live_run();
    if run.is_some_and(|run| run.limited_until.is_none_or(|own| own < cx.now)) {
        cx.record(Event::Limited { until });
    }
}

fn reload(cx: &mut Cx, config: Pinned) -> Obeyed {
    refuse_secret_in_check(&config, &cx.state.goal)?;
    let index = cx.state.phase_index();
    let name_at = |config: &Pinned| config.phases.get(index).map(|phase| phase.name.clone());
    if let Some(current) = name_at(&cx.state.config).filter(|_| cx.state.live_run().is_some())
        && name_at(&config).as_ref() != Some(&current)
    {
        return Err(format!(
            "phase {} is under way as \"{current}\", and the new config has another in its place; put it back, or unregister the project to start over",
            index + 1
        ));
    }
    cx.record(Event::Reloaded { config });
    Ok(())
}

fn run(cx: &mut Cx, lead: Lead) -> Obeyed {
    let goes_on = cx.state.live_run().is_some();
    let has_begun = cx.state.has_begun();
    if !has_begun && cx.state.config.phases.is_empty() && prompts::task(&cx.state).is_none() {
        return Err(format!(
            "{} has no phases; give a task, as in `claude-watchdog run \"fix the tests\"`",
            cx.state.name
        ));
    }
    match cx.state.lead.clone().filter(|_| goes_on) {
        Some(old) if !old.is_down() => {}
        Some(old) if has_begun => {
            let arguments = if lead.arguments.is_empty() {
                old.arguments
            } else {
                lead.arguments
            };
            let lead = Lead {
                conversation: old.conversation,
                folder: old.folder,
                arguments,
                ..lead
            };
            cx.record(Event::LeadChanged {
                lead,
                reason: "to be resumed".into(),
            });
        }
        _ => cx.record(Event::LeadChanged {
            lead,
            reason: "to be launched".into(),
        }),
    }
    if !goes_on {
        phase::start_run(cx, true);
    } else if !cx.run().invited {
        cx.record(Event::Invited);
    }
    // A question stays open; `run` shows it again.
    if cx
        .state
        .hold
        .as_ref()
        .is_some_and(|hold| !hold.is_answerable())
    {
        resume(cx)?;
    }
    Ok(())
}

fn adopt(cx: &mut Cx, lead: Lead, invite: bool) {
    if cx
        .state
        .lead
        .as_ref()
        .is_some_and(|old| !old.is_same_session(&lead))
    {
        cx.drop_pending("it was meant for the lead before");
        // Nobody else would ever end it.
        if let Some(process) = phase::own_headless(&cx.state) {
            cx.request(Request::Dismiss(process));
        }
    }
    cx.record(Event::LeadChanged {
        lead,
        reason: "adopted".into(),
    });
    if cx.state.live_run().is_none() {
        phase::start_run(cx, invite);
    }
    cx.release_unless_paused(Release::Answer);
}

fn attach(cx: &mut Cx, lead: Lead) {
    if let Some(old) = cx.state.lead.as_ref().and_then(|old| old.process) {
        // A turn that is cut for a person waits for them, as after their Esc.
        if cx.state.live_run().is_some_and(|run| run.working) {
            let detail = "Their next prompt ends the pause too.";
            cx.hold(Cause::Person, "taken over by a person", detail);
        }
        cx.record(Event::LeadExited { exit: Exit::ByUs });
        cx.request(Request::Dismiss(old));
    }
    cx.record(Event::LeadChanged {
        lead,
        reason: "attached to a terminal".into(),
    });
}

fn pause(cx: &mut Cx) -> Obeyed {
    match &cx.state.hold {
        _ if cx.state.is_complete() => {
            return Err(format!(
                "{} is complete, so there is nothing to pause",
                cx.state.name
            ));
        }
        Some(hold) if hold.cause == Cause::Paused => return Ok(()),
        Some(hold) if hold.is_answerable() => {
            return Err(format!(
                "it is paused already, for a question: {}\n{}",
                hold.title,
                hold.remedy(&cx.state.name)
            ));
        }
        Some(_) => cx.record(Event::Released {
            by: Release::Itself,
        }),
        None => {}
    }
    cx.hold(Cause::Paused, "paused by a person", "");
    Ok(())
}

fn resume(cx: &mut Cx) -> Obeyed {
    let name = &cx.state.name;
    match &cx.state.hold {
        None if cx.state.is_complete() => Err(format!(
            "{name} is complete; start new work with `claude-watchdog run`"
        )),
        // The person may know that the limit is over: a new plan, another account.
        None if cx.state.status == Status::RateLimited && cx.state.live_run().is_some() => {
            cx.record(Event::Limited { until: cx.now });
            Ok(())
        }
        None if cx.state.status == Status::WaitingForInput && cx.state.live_run().is_some() => {
            cx.record(Event::Released {
                by: Release::Resume,
            });
            Ok(())
        }
        None => Ok(()),
        Some(hold) if matches!(hold.cause, Cause::Dialog(_) | Cause::Approval) => Err(format!(
            "{name} waits for an answer: {}\n{}",
            hold.title,
            hold.remedy(name)
        )),
        Some(_) => {
            cx.record(Event::Released {
                by: Release::Resume,
            });
            Ok(())
        }
    }
}

fn answer(cx: &mut Cx, verdict: Verdict, question: Option<u64>) -> Obeyed {
    let name = &cx.state.name;
    let Some(hold) = cx.state.hold.clone() else {
        return Err(format!(
            "{name} is not waiting for an answer; `claude-watchdog why {name}` shows what it is doing"
        ));
    };
    if question.is_some_and(|id| id != hold.id) || cx.state.answer.is_some() {
        return Err("that question has been answered already; `claude-watchdog status` shows what is open now".into());
    }
    if !hold.is_answerable() {
        return Err(format!(
            "this cannot be answered from here: {}\n{}",
            hold.title,
            hold.remedy(name)
        ));
    }
    if hold.wants_words() && verdict == Verdict::Approve {
        return Err(format!(
            "it asks a question, which takes words:\n{}\n\n{}",
            hold.detail,
            hold.remedy(name)
        ));
    }
    cx.record(Event::Answered {
        question: hold.id,
        verdict: verdict.clone(),
    });
    if hold.dialog().is_some() {
        return Ok(());
    }
    cx.record(Event::Released {
        by: Release::Answer,
    });
    if hold.cause == Cause::Approval && verdict == Verdict::Approve {
        cx.record(Event::PhaseApproved);
    } else {
        cx.plan(
            Purpose::Answer,
            Route::AtRest,
            cx.now,
            &prompts::answer(&verdict, &hold.cause),
        );
    }
    Ok(())
}

fn send(cx: &mut Cx, text: String, take_over: bool, question: Option<u64>) -> Obeyed {
    let name = cx.state.name.clone();
    let Some(kind) = cx.state.driven_lead().map(|lead| lead.kind) else {
        return Err(format!(
            "{name} has no session at work; start one with `claude-watchdog run`"
        ));
    };
    if text.trim().is_empty() {
        return Err("the message is empty; give the text to send".into());
    }
    if cx
        .state
        .hold
        .as_ref()
        .is_some_and(|hold| hold.dialog().is_some())
    {
        return answer(cx, Verdict::Say(text), question);
    }
    if cx
        .state
        .pending()
        .is_some_and(|pending| pending.is_out() || pending.instruction.purpose.outlives_a_turn())
    {
        return Err(format!(
            "another message is on its way to {name}; try again in a moment"
        ));
    }
    if cx.is_held() {
        cx.record(Event::Released {
            by: Release::Answer,
        });
    }
    let route = if take_over && kind == LeadKind::Terminal {
        Route::Restart
    } else {
        Route::AtRest
    };
    cx.plan(Purpose::Words, route, cx.now, &text);
    Ok(())
}
