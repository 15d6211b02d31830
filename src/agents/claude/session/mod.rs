//! One way to observe, instruct and end a session, whatever its kind.

mod account;
mod headless;
mod hooks;
mod launch;
mod lead;
mod locate;
mod memory;
mod request;
mod sources;
mod terminal;
pub mod tmux;
pub mod tracking;
pub mod web;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;

pub use self::launch::{resume_here, tmux_command};
pub use self::lead::{lead_of, planned_lead};
pub use self::memory::{LeadMemory, Offer};
pub use self::sources::Sources;
use super::screen::Wordings;
use super::tracker::{Screen, Signal};
use crate::model::config::GlobalConfig;
use crate::model::proof::CheckOutcome;
use crate::model::{Channel, Choice, Env, Instruction, Lead, LeadKind, SendError, State, Time};
use crate::platform::{Home, OwnProgram, keeper, process};
use crate::workspace::repo;

pub trait Session {
    /// Gathers facts, and draws no conclusion from the time: that is the tracker's job.
    fn read(&self) -> LocalBoxFuture<'_, Sources>;

    fn screen(&self) -> LocalBoxFuture<'_, Screen> {
        Box::pin(async { Screen::default() })
    }

    /// Sends by the instruction's route, if a reading just made allows it. A lead that is down is launched.
    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
        sources: &'a Sources,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>>;

    /// Ends the running turn, if this kind of session allows that.
    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }

    /// Where the work can be read and checked.
    fn work_folder(&self) -> LocalBoxFuture<'_, Result<PathBuf, String>>;

    /// Why the last `work_folder` lacks the session's work, as a check that failed.
    fn missing_work(&self) -> Option<CheckOutcome> {
        None
    }

    /// Answers the dialog that the project is held for, and no other.
    fn answer(&self, choice: &Choice, sources: &Sources) -> Result<(), String>;
}

pub struct Sent {
    pub channel: Channel,
    /// The new process, if it took a launch.
    pub lead: Option<Lead>,
}

impl From<Channel> for Sent {
    fn from(channel: Channel) -> Self {
        Self {
            channel,
            lead: None,
        }
    }
}

/// What all sessions share.
pub struct Settings {
    pub home: Home,
    pub program: OwnProgram,
    pub config: GlobalConfig,
    pub wordings: Wordings,
    pub browser: web::Browser,
}

/// A project's lead, as of one state and time.
#[derive(Clone)]
pub struct LeadContext {
    pub state: Arc<State>,
    pub lead: Lead,
    pub memory: Arc<LeadMemory>,
    pub settings: Arc<Settings>,
    pub now: Time,
}

impl LeadContext {
    /// `None` for a project that has had no lead yet.
    pub fn of(
        state: &Arc<State>,
        memory: &Arc<LeadMemory>,
        settings: &Arc<Settings>,
        now: Time,
    ) -> Option<Self> {
        Some(Self {
            lead: state.lead.clone()?,
            state: state.clone(),
            memory: memory.clone(),
            settings: settings.clone(),
            now,
        })
    }

    pub fn session(&self) -> Box<dyn Session + '_> {
        match self.lead.kind() {
            LeadKind::Terminal => Box::new(terminal::Terminal(self)),
            LeadKind::Web => Box::new(web::Web(self)),
            LeadKind::Headless => Box::new(headless::Headless(self)),
        }
    }

    /// Tells the tracker of something that we have done to the lead.
    fn signal(&self, signal: Signal) {
        if let Some(process) = self.lead.process() {
            self.memory.lock().queue(process, signal);
        }
    }

    /// The lead's environment, or ours if that is lost.
    pub fn env(&self) -> Arc<Env> {
        let mut env = self
            .own_env()
            .unwrap_or_else(|| Arc::new(process::own_environment()));
        if let Some(slot) = self.lead.slot {
            Arc::make_mut(&mut env).extend(repo::slot_variables(slot));
        }
        env
    }

    /// A task's has a keeper, from which it is fetched again after a crash of ours. After an
    /// upgrade, so has a headless session's.
    fn own_env(&self) -> Option<Arc<Env>> {
        self.memory.env().or_else(|| {
            let home = &self.settings.home;
            let env = match &self.state.entry {
                Some(entry) => keeper::find(home, &entry.terms.environment),
                None => keeper::holder(home, &self.lead.keeper()).and_then(process::environment),
            }?;
            self.memory.lock().set_env(env, None);
            self.memory.env()
        })
    }

    /// Its flags as they were given, or else as the log has them.
    fn arguments(&self) -> Vec<String> {
        let given = self.memory.lock().arguments.clone();
        given.unwrap_or_else(|| self.lead.arguments.clone())
    }

    /// A hook tells of a change sooner than the transcript does.
    fn permission_mode(&self, sources: &Sources) -> Option<String> {
        let heard = self.memory.lock().hooks.permission_mode.clone();
        heard.or_else(|| sources.permission_mode.clone())
    }

    /// Asked just before a send: whether the project has moved on since this state.
    pub fn ensure_current(&self) -> Result<(), SendError> {
        if self.memory.epoch() == self.state.epoch {
            Ok(())
        } else {
            Err(SendError::Overtaken)
        }
    }
}
