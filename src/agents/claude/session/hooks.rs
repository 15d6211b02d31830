//! Keeps the hooks that wait for us, and passes on to the tracker what each has told.

use tokio::sync::oneshot;

use super::SessionMemory;
use crate::agents::HookCall;
use crate::agents::claude::protocol::hook::{self, HookEvent, Payload};
use crate::agents::claude::protocol::query::Query;
use crate::agents::claude::tracker::{End, Signal, Stop};
use crate::model::text::clip;
use crate::model::{HookId, LeadKind, MARKER_PREFIX, Process};

/// The hooks of one process that wait for us, and what its hooks have told.
#[derive(Default)]
pub struct HookMemory {
    /// The process that all of this is about.
    pub of: Option<Process>,
    pub stop: Option<Waiter>,
    /// The latest of the session's own and of each subagent's. The last is the one on show.
    pub requests: Vec<HookRequest>,
    /// The last call that auto mode refused since a person's prompt, as a warning.
    pub refusal: Option<String>,
    pub rewake: Option<Waiter>,
    pub permission_mode: Option<String>,
    /// Turns in a row that we began through a hook and that used no tool.
    pub bare_turns: u32,
}

/// A query whose hook waits for the answer.
pub struct HookRequest {
    pub waiter: Waiter,
    pub query: Query,
    subagent: Option<String>,
}

/// A hook that waits for our answer. Dropping it lets the hook go with nothing to say.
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

    /// Hooks call a restarted supervisor again in any order, so the one that started last wins.
    fn yields_to(&self, other: &Self) -> bool {
        self.is_gone() || self.id.0 <= other.id.0
    }
}

impl SessionMemory {
    pub fn hear(&self, call: HookCall, kind: LeadKind) -> Option<oneshot::Receiver<String>> {
        let payload = Payload::parse(call.payload.get().as_bytes()).ok()?;
        let (reply, answer) = oneshot::channel();
        let id = call.id();
        let session = call.session;
        // A headless session is answered on its pipe, which also tells of its turns.
        let waiter = (kind == LeadKind::Terminal).then_some(Waiter { id, reply });
        let mut memory = self.lock();
        let hooks = &mut memory.hooks;
        if hooks.of != Some(session) {
            *hooks = HookMemory {
                of: Some(session),
                ..HookMemory::default()
            };
        }
        if call.rewake {
            let waiter = waiter?;
            hooks.rewake.take_if(|old| old.yields_to(&waiter));
            hooks.rewake.get_or_insert(waiter);
            return Some(answer);
        }
        // A subagent may have a mode of its own, which is not the session's.
        let subagent = payload.agent_id;
        let mode = payload.permission_mode.filter(|_| subagent.is_none());
        hooks.permission_mode = mode.or(hooks.permission_mode.take());
        let (signal, waits) = hooks.hear(payload.event, subagent, waiter);
        drop(memory);
        self.signal(session, signal);
        waits.then_some(answer)
    }

    /// Lets the turn end, with a line for the person. Without an id, whichever hook waits.
    pub fn release_stop(&self, id: Option<HookId>, note: Option<String>) {
        let is_meant = |stop: &mut Waiter| id.is_none_or(|id| id == stop.id);
        let mut memory = self.lock();
        let stop = memory.hooks.stop.take_if(is_meant);
        let hook = id.or(stop.as_ref().map(|stop| stop.id));
        let Some((of, hook)) = memory.hooks.of.zip(hook) else {
            return;
        };
        let was_cut = false;
        memory.queue(of, Signal::HookLeft { hook, was_cut });
        if let Some((stop, note)) = stop.zip(note) {
            stop.say(hook::tell_person(&note));
        }
    }
}

impl HookMemory {
    /// Also says whether the hook is kept waiting.
    fn hear(
        &mut self,
        event: HookEvent,
        subagent: Option<String>,
        waiter: Option<Waiter>,
    ) -> (Signal, bool) {
        match (event, waiter) {
            (
                HookEvent::Stop {
                    background_tasks,
                    session_crons,
                    last_assistant_message: reply,
                },
                waiter,
            ) => {
                let background = hook::background(background_tasks, session_crons);
                let stop = Stop { reply, background };
                let hook = waiter.as_ref().map(|waiter| waiter.id);
                self.stop = waiter;
                (Signal::Stopped { stop, hook }, hook.is_some())
            }
            (HookEvent::PermissionRequest(permission), Some(waiter)) => {
                self.keep(waiter, Query::Permission(permission), subagent)
            }
            (HookEvent::Elicitation(form), Some(waiter)) => {
                self.keep(waiter, Query::Form(form), subagent)
            }
            (HookEvent::PermissionDenied { tool_name, reason }, _) => {
                let refusal = format!("auto mode refused a call of {tool_name}: {reason}");
                self.refusal = Some(clip(&refusal, 300));
                (Signal::Heard, false)
            }
            (HookEvent::UserPromptSubmit { prompt }, Some(_)) => {
                if !prompt.contains(MARKER_PREFIX) {
                    (self.bare_turns, self.refusal) = (0, None);
                }
                (Signal::Prompted, false)
            }
            (HookEvent::Interrupt { source }, Some(_)) if source != "system" => {
                (Signal::Ended(End::Escape), false)
            }
            (HookEvent::StopFailure, Some(_)) => (Signal::Ended(End::Failure), false),
            (HookEvent::SessionEnd { reason }, Some(_)) => {
                let by_person = matches!(&*reason, "prompt_input_exit" | "logout");
                (Signal::Closed { by_person }, false)
            }
            _ => (Signal::Heard, false),
        }
    }

    /// An answer in the terminal leaves the dialog's hook waiting, so an agent's next request
    /// replaces its last.
    fn keep(&mut self, waiter: Waiter, query: Query, subagent: Option<String>) -> (Signal, bool) {
        let requests = &mut self.requests;
        requests.retain(|old| old.subagent != subagent || !old.waiter.yields_to(&waiter));
        if requests.iter().all(|newer| newer.subagent != subagent) {
            requests.push(HookRequest {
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
        let titles = hooks.requests.iter().map(|open| open.query.title());
        assert!(titles.eq(["Write", "Bash"].map(|tool| format!("the session asks to use {tool}"))));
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
