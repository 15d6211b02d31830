//! Keeps the hooks that wait for us, and passes on to the tracker what each has told.

use tokio::sync::oneshot;

use super::SessionMemory;
use crate::agents::HookCall;
use crate::agents::claude::Query;
use crate::agents::claude::hook::{self, Event, Payload};
use crate::agents::claude::tracker::{End, Signal, Stop};
use crate::model::text::clip;
use crate::model::{HookId, LeadKind, MARKER_PREFIX, Process};

#[derive(Default)]
pub struct Hooks {
    /// The process that all of this is about.
    pub of: Option<Process>,
    pub stop: Option<Waiter>,
    /// The latest of the session's own and of each subagent's. The last is the one on show.
    pub requests: Vec<Request>,
    /// The last call that auto mode refused since a person's prompt, as a warning.
    pub refusal: Option<String>,
    pub rewake: Option<Waiter>,
    pub permission_mode: Option<String>,
    /// Turns in a row that we began through a hook and that used no tool.
    pub bare_turns: u32,
}

pub struct Request {
    pub waiter: Waiter,
    pub query: Query,
    subagent: Option<String>,
}

/// Dropping it lets the hook go with nothing to say.
pub struct Waiter {
    /// It rises with the time at which the hook was started.
    pub id: HookId,
    reply: oneshot::Sender<String>,
}

impl Waiter {
    /// Whether the hook was still there.
    pub fn say(self, text: String) -> bool {
        self.reply.send(text).is_ok()
    }

    pub fn is_gone(&self) -> bool {
        self.reply.is_closed()
    }

    /// Old hooks call a restarted supervisor again, in any order.
    fn yields_to(&self, other: &Self) -> bool {
        self.is_gone() || self.id.0 <= other.id.0
    }
}

impl SessionMemory {
    /// Takes in a call from the lead's hook. If the hook should wait, gives what it waits on.
    pub fn hear(&self, call: HookCall, kind: LeadKind) -> Option<oneshot::Receiver<String>> {
        let payload = Payload::parse(call.payload.get().as_bytes()).ok()?;
        let (reply, answer) = oneshot::channel();
        let id = call.id();
        let session = call.session;
        // A headless session is answered on its pipe, which also tells of its turns.
        let waiter = (kind == LeadKind::Terminal).then_some(Waiter { id, reply });
        let (signal, waits) = {
            let hooks = &mut self.lock().hooks;
            if hooks.of != Some(session) {
                *hooks = Hooks {
                    of: Some(session),
                    ..Hooks::default()
                };
            }
            if call.rewake {
                let waiter = waiter?;
                hooks.rewake.take_if(|old| old.yields_to(&waiter));
                hooks.rewake.get_or_insert(waiter);
                return Some(answer);
            }
            // A subagent may have a mode of its own.
            let subagent = payload.agent_id;
            let mode = payload.permission_mode.filter(|_| subagent.is_none());
            hooks.permission_mode = mode.or(hooks.permission_mode.take());
            hooks.hear(payload.event, subagent, waiter)
        };
        self.signal(session, signal);
        waits.then_some(answer)
    }

    /// Lets the turn end, with a line for the person. Without an id, whichever hook waits.
    pub fn release_stop(&self, id: Option<HookId>, note: Option<String>) {
        let is_meant = |stop: &mut Waiter| id.is_none_or(|id| id == stop.id);
        let (stop, of) = {
            let hooks = &mut self.lock().hooks;
            (hooks.stop.take_if(is_meant), hooks.of)
        };
        let (Some(of), Some(hook)) = (of, id.or(stop.as_ref().map(|it| it.id))) else {
            return;
        };
        let was_cut = false;
        self.lock().queue(of, Signal::HookLeft { hook, was_cut });
        if let Some((stop, note)) = stop.zip(note) {
            stop.say(hook::tell_person(&note));
        }
    }
}

impl Hooks {
    /// Also says whether the hook is kept waiting.
    fn hear(
        &mut self,
        event: Event,
        subagent: Option<String>,
        waiter: Option<Waiter>,
    ) -> (Signal, bool) {
        match (event, waiter) {
            (
                Event::Stop {
                    background_tasks,
                    session_crons,
                    last_assistant_message: reply,
                },
                waiter,
            ) => {
                let background = hook::background(background_tasks, session_crons);
                let stop = Stop { reply, background };
                let hook = waiter.as_ref().map(|it| it.id);
                self.stop = waiter;
                (Signal::Stopped { stop, hook }, hook.is_some())
            }
            (Event::PermissionRequest(permission), Some(waiter)) => {
                self.keep(waiter, Query::Permission(permission), subagent)
            }
            (Event::Elicitation(form), Some(waiter)) => {
                self.keep(waiter, Query::Form(form), subagent)
            }
            (Event::PermissionDenied { tool_name, reason }, _) => {
                let refusal = format!("auto mode refused a call of {tool_name}: {reason}");
                self.refusal = Some(clip(&refusal, 300));
                (Signal::Heard, false)
            }
            (Event::UserPromptSubmit { prompt }, Some(_)) => {
                if !prompt.contains(MARKER_PREFIX) {
                    (self.bare_turns, self.refusal) = (0, None);
                }
                (Signal::Prompted, false)
            }
            (Event::Interrupt { source }, Some(_)) if source != "system" => {
                (Signal::Ended(End::Escape), false)
            }
            (Event::StopFailure, Some(_)) => (Signal::Ended(End::Failure), false),
            (Event::SessionEnd { reason }, Some(_)) => {
                let by_person = matches!(&*reason, "prompt_input_exit" | "logout");
                (Signal::Closed { by_person }, false)
            }
            _ => (Signal::Heard, false),
        }
    }

    /// A dialog that was answered in the terminal leaves its hook waiting, until its asker's next.
    fn keep(&mut self, waiter: Waiter, query: Query, subagent: Option<String>) -> (Signal, bool) {
        let requests = &mut self.requests;
        requests.retain(|old| old.subagent != subagent || !old.waiter.yields_to(&waiter));
        if requests.iter().all(|newer| newer.subagent != subagent) {
            requests.push(Request {
                waiter,
                query,
                subagent,
            });
            requests.sort_by_key(|request| request.waiter.id.0);
        }
        (Signal::Heard, true)
    }
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;
    use serde_json::{Value, json};

    use super::*;

    fn hear(memory: &SessionMemory, second: i64, mut payload: Value) -> Option<impl Sized + use<>> {
        payload["session_id"] = "s".into();
        let call = HookCall {
            payload: serde_json::value::to_raw_value(&payload).unwrap(),
            session: Process { pid: 7, started: 1 },
            rewake: false,
            since: DateTime::from_timestamp_secs(second).unwrap(),
        };
        memory.hear(call, LeadKind::Terminal)
    }

    #[test]
    fn a_subagents_request_displaces_neither_the_sessions_nor_its_mode() {
        let memory = SessionMemory::default();
        let asks = |second, tool: &str, agent: Option<&str>, mode: &str| {
            let payload = json!({
                "hook_event_name": "PermissionRequest", "tool_name": tool,
                "agent_id": agent, "permission_mode": mode,
            });
            hear(&memory, second, payload)
        };
        let _waiting = [
            asks(1, "Read", None, "default"),
            asks(2, "Write", None, "default"),
            asks(3, "Bash", Some("helper"), "acceptEdits"),
        ];
        let hooks = &memory.lock().hooks;
        let titles = hooks.requests.iter().map(|it| it.query.title());
        assert!(titles.eq(["Write", "Bash"].map(|it| format!("the session asks to use {it}"))));
        assert_eq!(hooks.permission_mode.as_deref(), Some("default"));
    }

    #[test]
    fn a_refusal_by_auto_mode_is_kept_until_a_person_prompts() {
        let memory = SessionMemory::default();
        let denied =
            json!({"hook_event_name": "PermissionDenied", "tool_name": "Bash", "reason": "Risky"});
        hear(&memory, 1, denied);
        let refusal = memory.lock().hooks.refusal.clone();
        assert_eq!(refusal.unwrap(), "auto mode refused a call of Bash: Risky");
        hear(&memory, 2, json!({"hook_event_name": "UserPromptSubmit"}));
        assert_eq!(memory.lock().hooks.refusal, None);
    }
}
