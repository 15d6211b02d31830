//! Picks the channel to a terminal session: the Stop hook, a paste, the inbox or a rewake.

use std::time::Duration;

use super::Terminal;
use super::keys::KeysError;
use crate::agents::Sent;
use crate::agents::claude::hook;
use crate::agents::claude::inbox::Priority;
use crate::agents::claude::registry::Entry;
use crate::agents::claude::session::launch;
use crate::agents::claude::session::sources::{Sources, read_sources};
use crate::agents::claude::tracker::{Registry, Signal};
use crate::agents::tmux::TmuxError;
use crate::model::{Approach, Channel, HookId, Instruction, Purpose, SendError, StopHook};

/// Claude Code drops the ninth hook answer in a row that leads to no tool call.
const BARE_TURNS: u32 = 8;
/// After this many failed tries, about half a minute, a restart gets past what is in the way.
const TRIES_BEFORE_RESTART: u32 = 5;
const LOOKS_FOR_REST: u32 = 30;
const PAUSE: Duration = Duration::from_millis(100);

impl Terminal<'_> {
    pub(super) async fn send(
        &self,
        instruction: &Instruction,
        sources: &Sources,
    ) -> Result<Sent, SendError> {
        if self.0.lead.is_down() {
            return launch::launch(self.0, instruction).await;
        }
        self.0.ensure_current()?;
        let channel = match (
            instruction.approach(&sources.seen, &self.0.state)?,
            sources.seen.hook,
        ) {
            (Approach::Interruption, _) => self.interrupt(sources, instruction).await,
            (Approach::Rest, StopHook::Holds(hook)) => self.answer_stop(hook, instruction),
            (Approach::Rest, StopHook::InTheWay(_)) => Err(SendError::Overtaken),
            (Approach::Rest, StopHook::None) => {
                self.close_limit_menu(sources).await?;
                self.send_at_rest(sources, instruction).await
            }
        };
        channel.map(Sent::from)
    }

    /// A hook that cannot carry the instruction is let go, so that another channel can.
    fn answer_stop(&self, hook: HookId, instruction: &Instruction) -> Result<Channel, SendError> {
        let is_answered = {
            let hooks = &mut self.0.own.lock().hooks;
            // The model is told that a hook's words approve nothing.
            hooks
                .stop
                .take_if(|stop| stop.id == hook)
                .is_some_and(|stop| {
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
        let last = self
            .0
            .state
            .live_run()
            .and_then(|run| run.turn.last().map(|last| &last.end));
        *bare_turns = if last.is_some_and(|turn| turn.tools > 0) {
            1
        } else {
            *bare_turns + 1
        };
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
        let (Some(Registry::Waiting { .. }), Some(process)) = (status(sources), sources.process)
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
            if status(&read_sources(self.0).await).is_some_and(Registry::is_at_prompt) {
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
        if prefers_inbox
            && self
                .post(sources, instruction, Priority::Queued)
                .await
                .is_ok()
        {
            return Ok(self.began_turn(Channel::Inbox));
        }
        let Err(obstacle) = self.paste(sources, instruction).await else {
            return Ok(self.began_turn(Channel::Paste));
        };
        // An answer may come from a phone, and whatever is in the way of a paste may pass.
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
        let Err(closed) = self.post(sources, instruction, Priority::Queued).await else {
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
                .is_ok_and(|it| it.draft.is_some()),
            // A rewake hook may yet call back.
            None if self.failures() > 0 => return Err(SendError::NeedsRestart(reason)),
            None => false,
        };
        // A restart would cost the draft.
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

    /// The error says why nothing was submitted.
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
            Err(
                KeysError::Unsafe(obstacle) | KeysError::Failed(TmuxError::LeftInBox(obstacle)),
            ) => Err(obstacle),
            Err(KeysError::Failed(_)) => Err("its tmux does not answer"),
        }
    }

    fn rewake(&self, instruction: &Instruction) -> bool {
        let hooks = &mut self.0.own.lock().hooks;
        hooks.rewake.is_some()
            && self.count_bare_turn(&mut hooks.bare_turns)
            && hooks
                .rewake
                .take()
                .is_some_and(|waiter| waiter.say(instruction.message()))
    }
}

fn status(sources: &Sources) -> Option<Registry> {
    sources.entry.as_ref().map(Entry::status)
}
