//! A session in a terminal. It is read through its registry entry, its hooks and its transcript, and
//! reached by the Stop hook, a paste, its inbox or a rewake.

mod keys;

use std::time::Duration;

use futures_util::future::LocalBoxFuture;

pub use self::keys::KeysError;
use super::hooks::HookRequest;
use super::observe::{Sources, read_sources};
use super::{ClaudeContext, Transport};
use crate::agents::Sent;
use crate::agents::claude::ConfigDir;
use crate::agents::claude::flags::Flags;
use crate::agents::claude::protocol::hook;
use crate::agents::claude::protocol::inbox::{self, Priority};
use crate::agents::claude::registry::RegistryEntry;
use crate::agents::claude::tracker::{RegistryStatus, ScreenFacts, Signal};
use crate::agents::tmux::Pane;
use crate::model::{Approach, Channel, Choice, HookId, Instruction, Purpose, SendError, StopHook};
use crate::platform;
use crate::platform::spawn_blocking;

/// Claude Code drops the ninth hook answer in a row that leads to no tool call.
const BARE_TURNS: u32 = 8;
/// After this many failed tries, about half a minute, a restart gets past what is in the way.
const TRIES_BEFORE_RESTART: u32 = 5;
const LOOKS_FOR_REST: u32 = 30;
const PAUSE: Duration = Duration::from_millis(100);

/// Reaches a session that runs in a terminal.
pub(super) struct Terminal<'a>(pub &'a ClaudeContext);

impl Transport for Terminal<'_> {
    fn read(&self) -> LocalBoxFuture<'_, Sources> {
        Box::pin(async {
            let mut sources = read_sources(self.0).await;
            sources.seen.has_screen = self.pane().is_some();
            let hooks = &mut self.0.own.lock().hooks;
            hooks.requests.retain(|request| !request.waiter.is_gone());
            if let Some(reading) = &mut sources.reading
                && hooks.of == sources.process
            {
                let open = hooks.requests.last();
                reading.request = open.map(|open| open.query.asked(open.waiter.id.0.to_string()));
            }
            sources
        })
    }

    fn screen(&self) -> LocalBoxFuture<'_, ScreenFacts> {
        Box::pin(async {
            let Some(pane) = self.pane() else {
                return ScreenFacts::default();
            };
            let shown = pane.read(self.0.wordings()).await.map(|shown| ScreenFacts {
                dialog: shown.dialog,
                lacks_limit_menu: !shown.limit_menu,
                warnings: shown.warnings,
            });
            shown.unwrap_or_default()
        })
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
        sources: &'a Sources,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        Box::pin(async {
            self.0.ensure_current()?;
            let approach = instruction.approach(&sources.seen, &self.0.state)?;
            let channel = match (approach, sources.seen.hook) {
                (Approach::Interruption, _) => self.interrupt(sources, instruction).await,
                (Approach::Rest, StopHook::Holds(hook)) => self.answer_stop(hook, instruction),
                (Approach::Rest, StopHook::InTheWay(_)) => Err(SendError::Overtaken),
                (Approach::Rest, StopHook::None) => {
                    self.close_limit_menu(sources).await?;
                    self.send_at_rest(sources, instruction).await
                }
            };
            channel.map(Sent::from)
        })
    }

    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            if let Some((pane, process)) = self.pane().zip(self.0.lead.process())
                && let Err(error) = pane.interrupt(process, self.0.wordings()).await
            {
                tracing::debug!("{}: the turn goes on: {error}", self.0.state.name);
            }
        })
    }

    fn answer(&self, choice: &Choice, sources: &Sources) -> Result<(), SendError> {
        let shown = self.0.awaited_dialog(sources);
        let is_shown = |open: &mut HookRequest| {
            shown.is_some_and(|dialog| dialog.instance == open.waiter.id.0.to_string())
        };
        let failed = |why: &str| SendError::Failed(why.into());
        let open = self.0.own.lock().hooks.requests.pop_if(is_shown);
        let open = open.ok_or_else(|| failed("the dialog is no longer open"))?;
        self.0.signal(Signal::Answered);
        let said = open.waiter.say(hook::answer(&open.query, choice));
        said.then_some(())
            .ok_or_else(|| failed("the session no longer waits for an answer from here"))
    }
}

impl Terminal<'_> {
    fn pane(&self) -> Option<Pane> {
        if self.0.lead.background {
            return None;
        }
        Pane::from_env(&*self.0.memory.env()?)
    }

    /// A hook that cannot carry the instruction is let go, so that another channel can.
    fn answer_stop(&self, hook: HookId, instruction: &Instruction) -> Result<Channel, SendError> {
        let is_answered = {
            let hooks = &mut self.0.own.lock().hooks;
            // The model is told that a hook's words approve nothing, so a person's go another way.
            let stop = hooks.stop.take_if(|stop| stop.id == hook);
            stop.is_some_and(|stop| {
                !instruction.purpose.is_a_persons()
                    && self.count_bare_turn(&mut hooks.bare_turns)
                    && stop.say(hook::carry_on(&instruction.message()))
            })
        };
        let was_cut = false;
        self.0.signal(Signal::HookLeft { hook, was_cut });
        if !is_answered {
            return Err(SendError::Overtaken);
        }
        self.0.signal(Signal::Began);
        Ok(Channel::StopHook)
    }

    /// Counts one more hook answer, and says whether Claude Code will honour it.
    fn count_bare_turn(&self, bare_turns: &mut u32) -> bool {
        let last = self.0.state.live_run().and_then(|run| run.turn.last());
        let used_tools = last.is_some_and(|last| last.end.tools > 0);
        *bare_turns = if used_tools { 1 } else { *bare_turns + 1 };
        *bare_turns <= BARE_TURNS
    }

    async fn interrupt(
        &self,
        sources: &Sources,
        instruction: &Instruction,
    ) -> Result<Channel, SendError> {
        if self.post(sources, instruction, Priority::Now).await.is_ok() {
            return Ok(Channel::Inbox);
        }
        let (Some(pane), Some(process)) = (self.pane(), sources.process) else {
            return Err(SendError::NeedsRestart(
                "it takes no message while it works, and is not in tmux".into(),
            ));
        };
        let cut = async {
            pane.interrupt(process, self.0.wordings())
                .await
                .map_err(|error| SendError::Failed(error.to_string()))?;
            self.await_idle().await?;
            self.send_at_rest(sources, instruction).await
        };
        cut.await
            .map_err(|error| SendError::NeedsRestart(error.to_string()))
    }

    async fn close_limit_menu(&self, sources: &Sources) -> Result<(), SendError> {
        let (Some(RegistryStatus::Waiting { .. }), Some(process)) =
            (status(sources), sources.process)
        else {
            return Ok(());
        };
        let pane = self.pane().ok_or_else(|| {
            SendError::NeedsRestart("without tmux, only a restart gets past the limit menu".into())
        })?;
        let closed = pane.close_limit_menu(process, self.0.wordings()).await;
        closed.map_err(|error| self.blocked(error.to_string()))?;
        self.await_idle().await
    }

    async fn await_idle(&self) -> Result<(), SendError> {
        for _ in 0..LOOKS_FOR_REST {
            tokio::time::sleep(PAUSE).await;
            if status(&read_sources(self.0).await).is_some_and(RegistryStatus::is_at_prompt) {
                return self.0.ensure_current();
            }
        }
        Err(self.blocked("it did not stop after Esc".into()))
    }

    async fn send_at_rest(
        &self,
        sources: &Sources,
        instruction: &Instruction,
    ) -> Result<Channel, SendError> {
        let prefers_inbox = !instruction.purpose.speaks_as_user();
        let post = || self.post(sources, instruction, Priority::Queued);
        if prefers_inbox && post().await.is_ok() {
            return Ok(self.began_turn(Channel::Inbox));
        }
        let Err(obstacle) = self.paste(sources, instruction).await else {
            return Ok(self.began_turn(Channel::Paste));
        };
        // A person who answers from a phone cannot type here, so the paste is tried again.
        if instruction.purpose == Purpose::Answer
            && self.pane().is_some()
            && self.failures() < TRIES_BEFORE_RESTART
        {
            return Err(SendError::Blocked(obstacle.into()));
        }
        if instruction.purpose.is_a_persons() {
            return Err(SendError::NeedsPerson(format!(
                "your words were not sent, because {obstacle}; type them in the session's terminal, or send them with --take-over"
            )));
        }
        self.0.ensure_current()?;
        let Err(closed) = post().await else {
            return Ok(self.began_turn(Channel::Inbox));
        };
        if self.rewake(instruction) {
            return Ok(Channel::Rewake);
        }
        let reason = format!("{closed}, {obstacle}, and no hook can wake it");
        let has_draft = match self.pane() {
            Some(pane) => pane
                .read(self.0.wordings())
                .await
                .is_ok_and(|screen| screen.draft.is_some()),
            // The first failure is only tried again, since a rewake hook may yet call.
            None if self.failures() > 0 => return Err(SendError::NeedsRestart(reason)),
            None => false,
        };
        // A restart would lose a person's draft, so a draft never leads to one.
        Err(if has_draft {
            SendError::Blocked(reason)
        } else {
            self.blocked(reason)
        })
    }

    fn failures(&self) -> u32 {
        self.0.state.pending().map_or(0, |pending| pending.failures)
    }

    /// For an obstacle that may pass, and that a restart would get past.
    fn blocked(&self, reason: String) -> SendError {
        if self.failures() < TRIES_BEFORE_RESTART {
            SendError::Blocked(reason)
        } else {
            SendError::NeedsRestart(reason)
        }
    }

    fn began_turn(&self, channel: Channel) -> Channel {
        self.0.own.lock().hooks.bare_turns = 0;
        channel
    }

    /// Posts to the session's inbox, unless that would be in vain.
    async fn post(
        &self,
        sources: &Sources,
        instruction: &Instruction,
        priority: Priority,
    ) -> Result<(), InboxError> {
        let context = self.0;
        if (context.state.pending()).is_some_and(|pending| pending.lost_in == Some(Channel::Inbox))
        {
            return Err(InboxError::LostOnce);
        }
        let entry = sources.entry.as_ref();
        let place = entry.and_then(|entry| Some((entry.pid, entry.inbox.as_deref()?)));
        let (pid, socket) = place.ok_or(InboxError::Absent)?;
        let lead = context.lead.clone();
        let mode = context.permission_mode(sources);
        let flags = Flags::parse(&context.arguments());
        let auth = spawn_blocking(move || {
            let config = ConfigDir::at(lead.config_dir);
            if flags.shuts_inbox(mode.as_deref(), &config, &lead.folder) {
                return Err(InboxError::Shut);
            }
            match inbox::auth_line(&config, pid) {
                None if cfg!(windows) => Err(InboxError::NoKey),
                auth => Ok(auth),
            }
        });
        let auth = auth.await??;
        let message = inbox::line(&context.lead.conversation, &instruction.message(), priority);
        let lines = Vec::from_iter(auth.into_iter().chain([message]));
        platform::post_line(socket, &lines.join("\n"))
            .await
            .map_err(InboxError::Unreachable)
    }

    /// The error is a clause that says why nothing was submitted.
    async fn paste(
        &self,
        sources: &Sources,
        instruction: &Instruction,
    ) -> Result<(), &'static str> {
        let (Some(pane), Some(process)) = (self.pane(), sources.process) else {
            return Err("it is not in tmux");
        };
        match pane
            .type_if_safe(process, &instruction.message(), self.0.wordings())
            .await
        {
            Ok(()) => Ok(()),
            // What is left in the box is then part of a draft, which only its owner may touch.
            Err(KeysError::Unsafe(obstacle) | KeysError::LeftInBox(obstacle)) => Err(obstacle),
            Err(KeysError::Failed(_)) => Err("its tmux does not answer"),
        }
    }

    fn rewake(&self, instruction: &Instruction) -> bool {
        let hooks = &mut self.0.own.lock().hooks;
        let waiter = (hooks.rewake).take_if(|_| self.count_bare_turn(&mut hooks.bare_turns));
        waiter.is_some_and(|waiter| waiter.say(instruction.message()))
    }
}

fn status(sources: &Sources) -> Option<RegistryStatus> {
    sources.entry.as_ref().map(RegistryEntry::status)
}

/// Why nothing was posted to a session's inbox.
#[derive(Debug, thiserror::Error)]
enum InboxError {
    #[error("it has lost this message once")]
    LostOnce,
    #[error("it takes no messages from other programs")]
    Absent,
    #[error("its mode or its settings keep messages back")]
    Shut,
    #[error("the key to its inbox is missing")]
    NoKey,
    #[error("its inbox cannot be reached ({0})")]
    Unreachable(std::io::Error),
    #[error(transparent)]
    Fault(#[from] tokio::task::JoinError),
}
