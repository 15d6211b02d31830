//! Keeps the hooks that wait for us, and passes on to the tracker what each has told.

use tokio::sync::oneshot;

use super::LeadMemory;
use crate::claude::Permission;
use crate::claude::hook::{self, Event};
use crate::ipc::protocol::HookCall;
use crate::model::tracker::{End, HookId, Signal, Stop};
use crate::model::{LeadKind, MARKER_PREFIX, Process};

#[derive(Default)]
pub struct Hooks {
    /// The process that all of this is about.
    pub of: Option<Process>,
    pub stop: Option<Waiter>,
    pub request: Option<(Waiter, Permission)>,
    pub rewake: Option<Waiter>,
    pub permission_mode: Option<String>,
    /// Turns in a row that we began through a hook and that used no tool.
    pub bare_turns: u32,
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

impl LeadMemory {
    /// Takes in a call from the lead's hook. If the hook should wait, gives what it waits on.
    pub fn hear(&self, call: HookCall, kind: LeadKind) -> Option<oneshot::Receiver<String>> {
        let (reply, answer) = oneshot::channel();
        let (id, session) = (call.id(), call.session);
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
            let mode = call.payload.permission_mode;
            hooks.permission_mode = mode.or(hooks.permission_mode.take());
            hooks.hear(call.payload.event, waiter)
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
    fn hear(&mut self, event: Event, waiter: Option<Waiter>) -> (Signal, bool) {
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
                let (stop, hook) = (Stop { reply, background }, waiter.as_ref().map(|it| it.id));
                self.stop = waiter;
                (Signal::Stopped { stop, hook }, hook.is_some())
            }
            (Event::PermissionRequest(permission), Some(waiter)) => {
                self.request.take_if(|(old, _)| old.yields_to(&waiter));
                self.request.get_or_insert((waiter, permission));
                (Signal::Heard, true)
            }
            (Event::UserPromptSubmit { prompt }, Some(_)) => {
                if !prompt.contains(MARKER_PREFIX) {
                    self.bare_turns = 0;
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
}
