//! Picks the channel to a terminal session: the Stop hook, a paste, the inbox or a rewake.

use std::time::Duration;

use chrono::Utc;

use super::Terminal;
use crate::claude::inbox::{self, Priority};
use crate::claude::{hook, registry};
use crate::model::SendError;
use crate::model::{Activity, BusyWith, Channel, Instruction, Purpose, Route};
use crate::platform;
use crate::sessions::sources::{Sources, read_sources};
use crate::sessions::tmux::{KeysError, TmuxError};
use crate::sessions::{Sent, launch};

/// Claude Code drops the ninth hook answer in a row that leads to no tool call.
const BARE_TURNS: u32 = 8;
const LOOKS_FOR_REST: u32 = 30;
const PAUSE: Duration = Duration::from_millis(100);

impl Terminal<'_> {
    pub(super) async fn send(&self, instruction: &Instruction) -> Result<Sent, SendError> {
        if self.0.lead.is_down() {
            return launch::launch(self.0, instruction).await;
        }
        self.0.ensure_current()?;
        if let Some(answered) = self.answer_stop(instruction) {
            return answered.map(Sent::from);
        }
        let (sources, activity) = self.read().await;
        self.0.ensure_current()?;
        let channel = match (&instruction.route, activity) {
            (
                Route::Interrupt,
                Activity::Working {
                    on: BusyWith::Stream,
                    ..
                },
            ) => self.interrupt(&sources, instruction).await,
            (_, Activity::AtRest)
                if sources.agrees_with(self.0) && self.0.memory.lock().hooks.stop.is_none() =>
            {
                self.close_limit_menu(&sources).await?;
                self.send_at_rest(&sources, instruction).await
            }
            _ => Err(SendError::Overtaken),
        };
        channel.map(Sent::from)
    }

    /// A session that is held in our hook cannot have moved, so it needs no second look.
    fn answer_stop(&self, instruction: &Instruction) -> Option<Result<Channel, SendError>> {
        let hooks = &mut self.0.memory.lock().hooks;
        let stop = hooks.stop.take_if(|stop| stop.seen)?;
        hooks.answered_at = Some(Utc::now());
        let is_answered = instruction.purpose != Purpose::Words
            && self.count_bare_turn(&mut hooks.bare_turns)
            && stop.waiter.say(hook::carry_on(&instruction.message()));
        Some(if is_answered {
            Ok(Channel::StopHook)
        } else {
            Err(SendError::Overtaken)
        })
    }

    /// Whether Claude Code will honour one more hook answer.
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
                "neither the inbox nor tmux can interrupt it".into(),
            ));
        };
        let cut = async {
            pane.interrupt(process, &self.0.settings.wordings)
                .await
                .map_err(|error| SendError::Failed(error.to_string()))?;
            self.await_idle().await?;
            self.send_at_rest(sources, instruction).await
        };
        cut.await
            .map_err(|error| SendError::NeedsRestart(error.to_string()))
    }

    async fn close_limit_menu(&self, sources: &Sources) -> Result<(), SendError> {
        let (Some(registry::Activity::Waiting(_)), Some(process)) =
            (sources.status(), sources.process)
        else {
            return Ok(());
        };
        let pane = self.pane().ok_or_else(|| {
            SendError::NeedsRestart("without tmux, only a restart gets past the limit menu".into())
        })?;
        let closed = pane
            .close_limit_menu(process, &self.0.settings.wordings)
            .await;
        closed.map_err(|error| SendError::Failed(error.to_string()))?;
        self.await_idle().await
    }

    async fn await_idle(&self) -> Result<(), SendError> {
        for _ in 0..LOOKS_FOR_REST {
            tokio::time::sleep(PAUSE).await;
            if read_sources(self.0).await.status() == Some(registry::Activity::Idle) {
                return self.0.ensure_current();
            }
        }
        Err(SendError::Failed(
            "it did not come to rest after Esc".into(),
        ))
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
        let Err(obstacle) = self.paste(sources, instruction).await? else {
            return Ok(self.began_turn(Channel::Paste));
        };
        if instruction.purpose == Purpose::Words {
            return Err(SendError::NeedsPerson(format!(
                "your words were not sent, because {obstacle}; type them in the session's terminal, or add --take-over"
            )));
        }
        self.0.ensure_current()?;
        let Err(closed) = self.post(sources, instruction, Priority::Queued).await else {
            return Ok(self.began_turn(Channel::Inbox));
        };
        if self.rewake(instruction) {
            return Ok(Channel::Rewake);
        }
        let reason = format!("{closed}, {obstacle}, and no rewake hook waits");
        // A restart would cost a draft, and a rewake hook may yet call back.
        let has_failed = self
            .0
            .state
            .pending()
            .is_some_and(|pending| pending.failures > 0);
        Err(if has_failed && self.pane().is_none() {
            SendError::NeedsRestart(reason)
        } else {
            SendError::Failed(reason)
        })
    }

    fn began_turn(&self, channel: Channel) -> Channel {
        self.0.memory.lock().hooks.bare_turns = 0;
        channel
    }

    async fn post(
        &self,
        sources: &Sources,
        instruction: &Instruction,
        priority: Priority,
    ) -> Result<(), String> {
        let mode = self
            .0
            .memory
            .lock()
            .hooks
            .permission_mode
            .clone()
            .or_else(|| sources.permission_mode.clone());
        if mode.as_deref() == Some("bypassPermissions") {
            return Err("the inbox holds messages back in bypass mode".into());
        }
        let socket = sources
            .entry
            .as_ref()
            .and_then(|entry| entry.inbox.as_deref())
            .ok_or("it has no inbox")?;
        let line = inbox::line(&self.0.lead.conversation, &instruction.message(), priority);
        platform::post_line(socket, &line)
            .await
            .map_err(|error| format!("its inbox cannot be reached ({error})"))
    }

    /// The inner error says why nothing was typed.
    async fn paste(
        &self,
        sources: &Sources,
        instruction: &Instruction,
    ) -> Result<Result<(), &'static str>, SendError> {
        let (Some(pane), Some(process)) = (self.pane(), sources.process) else {
            return Ok(Err("it is not in tmux"));
        };
        match pane
            .type_if_safe(process, &instruction.message(), &self.0.settings.wordings)
            .await
        {
            Ok(()) => Ok(Ok(())),
            Err(KeysError::Unsafe(obstacle)) => Ok(Err(obstacle)),
            Err(KeysError::Failed(error @ TmuxError::LeftInBox(_))) => {
                Err(SendError::NeedsPerson(error.to_string()))
            }
            Err(KeysError::Failed(_)) => Ok(Err("its tmux does not answer")),
        }
    }

    fn rewake(&self, instruction: &Instruction) -> bool {
        let hooks = &mut self.0.memory.lock().hooks;
        hooks.rewake.is_some()
            && self.count_bare_turn(&mut hooks.bare_turns)
            && hooks
                .rewake
                .take()
                .is_some_and(|waiter| waiter.say(instruction.message()))
    }
}
