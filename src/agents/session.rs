//! One way to observe, instruct and end a session, whatever its agent and wherever it runs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::sync::oneshot;

use super::{Agent, HookCall, Launch, LeadMemory, claude};
use crate::model::config::GlobalConfig;
use crate::model::{
    Channel, Choice, Env, HookId, Instruction, Lead, LeadKind, Observation, Process, Refusal,
    SendError, State, Time,
};
use crate::platform::{Home, OwnProgram, keeper, process};
use crate::workspace::{Workspace, WorktreeEnv};

const QUICK_READINGS: u32 = 40;
const QUICK_PAUSE: Duration = Duration::from_millis(5);

/// Reads and drives a project's lead. It owns the lead's hooks and pipes.
pub trait Session: Send + Sync {
    /// Observes the session, but not its folder. What cannot be read is `Activity::Unreadable`.
    fn observe<'a>(&'a self, context: &'a LeadContext) -> LocalBoxFuture<'a, Observation>;

    /// Sends by the instruction's route, if a fresh look allows it. A lead that is down is launched.
    fn send<'a>(
        &'a self,
        context: &'a LeadContext,
        instruction: &'a Instruction,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>>;

    /// Answers the dialog that the project is held for, and no other.
    fn answer<'a>(
        &'a self,
        context: &'a LeadContext,
        choice: &'a Choice,
    ) -> LocalBoxFuture<'a, Result<(), SendError>>;

    /// Ends the running turn, where that can be done safely.
    fn cut<'a>(&'a self, context: &'a LeadContext) -> LocalBoxFuture<'a, ()>;

    /// Brings the work to this machine, if it is elsewhere.
    fn work<'a>(
        &'a self,
        context: &'a LeadContext,
    ) -> LocalBoxFuture<'a, Result<WorkFolder, Refusal>>;

    /// How a person's terminal takes the conversation over, and the lead that it will then be.
    fn hand_over<'a>(
        &'a self,
        context: &'a LeadContext,
        terminal: Process,
        env: Env,
    ) -> LocalBoxFuture<'a, Result<(Launch, Lead), Refusal>>;

    /// Takes in a call from the lead's hook. If the hook should wait, gives what it waits on.
    fn hear_hook(&self, call: HookCall, kind: LeadKind) -> Option<oneshot::Receiver<String>>;

    fn hear_news(&self, news: News);

    /// Lets go of every hook and pipe at once, even if work that is under way still holds the session.
    fn clear(&self);
}

/// Reads again while a reading `is_early`, for a fifth of a second at most. An agent's file trails
/// its hooks and pipes by a few milliseconds, and nothing announces its new line.
pub(super) async fn read_until_caught_up<T, F: Future<Output = T>>(
    read: impl Fn() -> F,
    is_early: impl Fn(&T) -> bool,
) -> T {
    let mut pauses = 0..QUICK_READINGS;
    loop {
        let reading = read().await;
        if !is_early(&reading) || pauses.next().is_none() {
            return reading;
        }
        tokio::time::sleep(QUICK_PAUSE).await;
    }
}

/// What the supervisor knows, and a session cannot see for itself.
pub enum News {
    /// The machine has slept until now.
    Woke(Time),
    /// Another process has the lead's conversation open.
    Rival(Process),
    /// The hook at a turn's end has hung up. `was_cut` says that the agent ended it.
    HookLeft {
        of: Process,
        hook: HookId,
        was_cut: bool,
    },
    /// We have nothing to say, so that hook may return, with a line for the person. Without an id,
    /// whichever waits.
    HookReleased {
        hook: Option<HookId>,
        note: Option<String>,
    },
}

/// Where a session's work can be read and checked.
pub struct WorkFolder {
    pub path: PathBuf,
    /// The branch with the work, if the folder lacks it because it is not pushed.
    pub unpushed_branch: Option<String>,
}

/// How an instruction was sent.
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
    pub config: GlobalConfig,
    pub(super) program: OwnProgram,
    pub(super) claude: claude::ClaudeCommons,
}

impl Settings {
    pub fn load(home: Home, config: GlobalConfig) -> anyhow::Result<Self> {
        Ok(Self {
            claude: claude::ClaudeCommons::load(&home, &config)?,
            program: OwnProgram::find()?,
            home,
            config,
        })
    }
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

    pub fn agent(&self) -> &'static dyn Agent {
        super::of(self.lead.agent)
    }

    pub fn session(&self) -> Arc<dyn Session> {
        self.memory.session(self.lead.agent)
    }

    /// The lead's flags as they were given, or else as the log has them.
    pub(super) fn arguments(&self) -> Vec<String> {
        match &self.memory.launch().arguments {
            Some((agent, given)) if *agent == self.lead.agent => given.clone(),
            _ => self.lead.arguments.clone(),
        }
    }

    pub(super) fn own_folder(&self) -> WorkFolder {
        WorkFolder {
            path: self.lead.folder.clone(),
            unpushed_branch: None,
        }
    }

    /// The session's work, wherever that is done.
    pub async fn workspace(&self) -> Result<Workspace, Refusal> {
        Ok(self.workspace_in(self.session().work(self).await?.path))
    }

    pub fn workspace_in(&self, folder: PathBuf) -> Workspace {
        Workspace {
            folder,
            env: self.env(),
            home: self.settings.home.clone(),
            state: self.state.clone(),
            profile: self.agent().profile(),
            scans: self.memory.scans.clone(),
        }
    }

    /// The lead's environment, or ours if that is lost.
    pub fn env(&self) -> Arc<Env> {
        let env = self.own_env();
        self.in_its_folder(env.unwrap_or_else(|| Arc::new(process::own_environment())))
    }

    /// The person's variables, or what a worktree of ours has in their place.
    pub(super) fn in_its_folder(&self, env: Arc<Env>) -> Arc<Env> {
        let Some(slot) = self.lead.slot else {
            return env;
        };
        let worktree = WorktreeEnv::new(&self.state.config.repo_path, &self.lead.folder, &env);
        Arc::new(worktree.variables(slot, self.agent().profile()))
    }

    /// The lead's environment. If we have lost it, it is fetched from the process that keeps it:
    /// a task always has such a keeper, and a headless session has one after an upgrade.
    pub(super) fn own_env(&self) -> Option<Arc<Env>> {
        self.memory.env().or_else(|| {
            let home = &self.settings.home;
            let env = match &self.state.entry {
                Some(entry) => keeper::find(home, &entry.terms.environment),
                None => keeper::holder(home, &self.lead.keeper()).and_then(process::environment),
            }?;
            self.memory.launch().set_env(env, None);
            self.memory.env()
        })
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
