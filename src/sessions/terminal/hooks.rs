//! The hooks of a terminal session that are waiting for us, and what the others have told.

use chrono::Utc;
use tokio::sync::oneshot;

use crate::claude::Permission;
use crate::claude::hook::{self, Event};
use crate::ipc::protocol::HookCall;
use crate::model::{MARKER_PREFIX, Process, Time, TurnId};
use crate::sessions::LeadMemory;

#[derive(Default)]
pub struct Hooks {
    /// The process that all of this is about.
    pub of: Option<Process>,
    pub stop: Option<Stop>,
    pub request: Option<OpenPermission>,
    pub rewake: Option<Waiter>,
    pub permission_mode: Option<String>,
    /// A prompt was submitted then, and its turn has not ended.
    pub prompted_at: Option<Time>,
    /// A turn ended then, by itself or in an error.
    pub ended_at: Option<Time>,
    /// A person's slash command was waiting then for a turn that had just ended.
    pub command_due_at: Option<Time>,
    pub answered_at: Option<Time>,
    pub escape: Escape,
    pub closed_by_person: bool,
    /// Turns in a row that we began through a hook and that used no tool.
    pub bare_turns: u32,
}

/// Dropping it lets the hook go with nothing to say.
pub struct Waiter {
    pub since: Time,
    reply: oneshot::Sender<String>,
}

pub struct Stop {
    pub waiter: Waiter,
    /// An observation has found the session at rest in it.
    pub seen: bool,
}

pub struct OpenPermission {
    pub waiter: Waiter,
    pub permission: Permission,
    /// The registry has shown its dialog.
    pub seen: bool,
}

/// Esc in a Stop hook leaves no trace in the transcript.
#[derive(Default, PartialEq)]
pub enum Escape {
    #[default]
    NotPressed,
    Pressed,
    AfterTurn(TurnId),
}

impl Waiter {
    /// Whether the hook was still there.
    pub fn say(self, text: String) -> bool {
        self.reply.send(text).is_ok()
    }

    pub fn is_gone(&self) -> bool {
        self.reply.is_closed()
    }

    fn is_older_than(&self, other: &Self) -> bool {
        self.is_gone() || self.since <= other.since
    }
}

impl LeadMemory {
    /// Takes in a call from the lead's hook. If the hook should wait, gives what it waits on.
    pub fn hear(&self, call: HookCall) -> Option<oneshot::Receiver<String>> {
        let (reply, answer) = oneshot::channel();
        let waiter = Waiter {
            since: call.since,
            reply,
        };
        let hooks = &mut self.lock().hooks;
        if hooks.of != Some(call.session) {
            *hooks = Hooks {
                of: Some(call.session),
                ..Hooks::default()
            };
        }
        if call.rewake {
            hooks.rewake.take_if(|old| old.is_older_than(&waiter));
            hooks.rewake.get_or_insert(waiter);
            return Some(answer);
        }
        self.wake();
        hooks.permission_mode = call
            .payload
            .permission_mode
            .or(hooks.permission_mode.take());
        hooks.hear(call.payload.event, waiter).then_some(answer)
    }

    /// Claude Code ended a Stop hook that was waiting for us, which takes a person's Esc.
    pub fn stop_was_cut(&self, since: Time) {
        let hooks = &mut self.lock().hooks;
        if hooks
            .stop
            .take_if(|stop| stop.waiter.since == since)
            .is_some()
        {
            hooks.escape = Escape::Pressed;
            self.wake();
        }
    }

    /// Lets the turn end, with a line for the person. A hook that no observation has seen stays.
    pub fn release_stop(&self, even_unseen: bool, note: Option<String>) {
        let stop = self
            .lock()
            .hooks
            .stop
            .take_if(|stop| stop.seen || even_unseen);
        if let Some(stop) = stop
            && let Some(note) = note
        {
            stop.waiter.say(hook::tell_person(&note));
        }
    }
}

impl Hooks {
    /// Whether the hook is kept waiting.
    fn hear(&mut self, event: Event, waiter: Waiter) -> bool {
        match event {
            Event::Stop {
                background_tasks, ..
            } => {
                self.prompted_at = None;
                self.ended_at = Some(waiter.since);

                // A background task's end starts another turn, which a waiting hook would block.
                let rests = background_tasks.iter().all(|task| task.status != "running");
                self.stop = rests.then_some(Stop {
                    waiter,
                    seen: false,
                });
                return rests;
            }
            Event::PermissionRequest(permission) => {
                self.request
                    .take_if(|old| old.waiter.is_older_than(&waiter));
                self.request.get_or_insert(OpenPermission {
                    waiter,
                    permission,
                    seen: false,
                });
                return true;
            }
            Event::UserPromptSubmit { prompt } => {
                // A prompt typed during the check waits behind the hook.
                self.prompted_at = Some(Utc::now());
                self.ended_at = None;
                self.stop = None;
                self.bare_turns *= u32::from(prompt.contains(MARKER_PREFIX));
            }
            Event::Interrupt => {
                self.prompted_at = None;
                self.ended_at = None;
                if self.stop.take().is_some() {
                    self.escape = Escape::Pressed;
                }
            }
            Event::StopFailure => {
                self.prompted_at = None;
                self.ended_at = Some(waiter.since);
            }
            Event::SessionEnd { reason } => {
                self.closed_by_person = matches!(&*reason, "prompt_input_exit" | "logout")
            }
            Event::SessionStart
            | Event::PreToolUse { .. }
            | Event::UserPromptExpansion { .. }
            | Event::Other => {}
        }
        false
    }
}
