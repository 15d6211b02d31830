//! Claude Code's sessions: in a terminal, headless, or on the web.

mod account;
mod headless;
mod hooks;
mod launch;
mod lead;
mod observe;
mod terminal;
pub mod web;

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::oneshot;

use self::headless::Pipe;
use self::hooks::HookMemory;
pub use self::lead::{lead_of, planned_lead};
use self::observe::{OpenTranscript, Sources, track};
pub use self::terminal::KeysError;
use super::screen::Wordings;
use super::setup::plugin::PluginTrial;
use super::tracker::{ScreenFacts, Signal, Tracker};
use crate::agents::memory::lock;
use crate::agents::{HookCall, Launch, LeadContext, LeadMemory, News, Sent, Session, WorkFolder};
use crate::model::config::GlobalConfig;
use crate::model::{
    Activity, Choice, DialogId, Env, Instruction, Lead, LeadKind, Observation, Process, Refusal,
    SendError,
};
use crate::platform::Home;

/// Only an observation takes signals, and a project that is set aside makes none, hence a bound.
const MOST_SIGNALS: usize = 256;

/// How a session is reached, which differs for each kind of lead.
trait Transport {
    /// Gathers facts, and draws no conclusion from the time: that is the tracker's job.
    fn read(&self) -> LocalBoxFuture<'_, Sources>;

    fn screen(&self) -> LocalBoxFuture<'_, ScreenFacts> {
        Box::pin(async { ScreenFacts::default() })
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
        sources: &'a Sources,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>>;

    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }

    fn answer(&self, choice: &Choice, sources: &Sources) -> Result<(), SendError>;
}

/// What all of Claude Code's sessions share.
pub struct ClaudeCommons {
    wordings: Wordings,
    browser: web::Browser,
    /// The last trial of our plugin, if it passed.
    pub(super) passed_trial: Mutex<Option<PluginTrial>>,
}

impl ClaudeCommons {
    pub fn load(home: &Home, config: &GlobalConfig) -> anyhow::Result<Self> {
        let wordings = Wordings::load(home)?;
        let browser = web::Browser::new(&config.web, wordings.clone());
        Ok(Self {
            wordings,
            browser,
            passed_trial: Mutex::default(),
        })
    }
}

/// Claude Code as a `Session`. One serves all of a project's leads, from launch to launch.
pub struct ClaudeSession(Arc<SessionMemory>);

impl ClaudeSession {
    pub fn new(lead: Weak<LeadMemory>) -> Self {
        Self(Arc::new(SessionMemory {
            lead,
            ..SessionMemory::default()
        }))
    }

    fn context(&self, outer: &LeadContext) -> ClaudeContext {
        ClaudeContext {
            outer: outer.clone(),
            own: self.0.clone(),
        }
    }
}

impl Session for ClaudeSession {
    fn observe<'a>(&'a self, context: &'a LeadContext) -> LocalBoxFuture<'a, Observation> {
        async { track(&self.context(context)).await.seen }.boxed_local()
    }

    fn send<'a>(
        &'a self,
        context: &'a LeadContext,
        instruction: &'a Instruction,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        Box::pin(async {
            let context = self.context(context);
            if context.lead.is_down() {
                return launch::launch(&context, instruction).await;
            }
            // A page has no process to track, and does its own reading.
            let sources = match context.lead.process() {
                Some(_) => track(&context).await,
                None => Sources::default(),
            };
            context.transport().send(instruction, &sources).await
        })
    }

    fn answer<'a>(
        &'a self,
        context: &'a LeadContext,
        choice: &'a Choice,
    ) -> LocalBoxFuture<'a, Result<(), SendError>> {
        Box::pin(async {
            let context = self.context(context);
            let sources = track(&context).await;
            context.transport().answer(choice, &sources)
        })
    }

    fn cut<'a>(&'a self, context: &'a LeadContext) -> LocalBoxFuture<'a, ()> {
        async { self.context(context).transport().cut().await }.boxed_local()
    }

    fn work<'a>(
        &'a self,
        context: &'a LeadContext,
    ) -> LocalBoxFuture<'a, Result<WorkFolder, Refusal>> {
        Box::pin(async {
            if context.lead.kind() == LeadKind::Web {
                return web::WebTransport(&self.context(context)).work().await;
            }
            Ok(context.own_folder())
        })
    }

    fn hand_over<'a>(
        &'a self,
        context: &'a LeadContext,
        terminal: Process,
        env: Env,
    ) -> LocalBoxFuture<'a, Result<(Launch, Lead), Refusal>> {
        async move { launch::resume_here(&self.context(context), terminal, env).await }
            .boxed_local()
    }

    fn hear_hook(&self, call: HookCall, kind: LeadKind) -> Option<oneshot::Receiver<String>> {
        self.0.hear(call, kind)
    }

    fn hear_news(&self, news: News) {
        match news {
            News::Woke(now) => self.0.tracker().wake(now),
            News::Rival(process) => {
                self.0.lock().rival = Some(process);
                self.0.wake();
            }
            News::HookLeft { of, hook, was_cut } => {
                self.0.signal(of, Signal::HookLeft { hook, was_cut })
            }
            News::HookReleased { hook, note } => self.0.release_stop(hook, note),
        }
    }

    fn clear(&self) {
        *self.0.lock() = QuickMemory::default();
        *self.0.tracker() = Tracker::default();
        if let Ok(mut transcript) = self.0.transcript.try_lock() {
            *transcript = None;
        }
    }
}

/// A lead's context, with what only Claude Code's sessions remember.
#[derive(Clone)]
struct ClaudeContext {
    outer: LeadContext,
    own: Arc<SessionMemory>,
}

impl Deref for ClaudeContext {
    type Target = LeadContext;

    fn deref(&self) -> &LeadContext {
        &self.outer
    }
}

impl ClaudeContext {
    fn transport(&self) -> Box<dyn Transport + '_> {
        match self.lead.kind() {
            LeadKind::Terminal => Box::new(terminal::Terminal(self)),
            LeadKind::Web => Box::new(web::WebTransport(self)),
            LeadKind::Headless => Box::new(headless::Headless(self)),
        }
    }

    fn wordings(&self) -> &Wordings {
        &self.settings.claude.wordings
    }

    /// Tells the tracker of something that we have done to the lead.
    fn signal(&self, signal: Signal) {
        if let Some(process) = self.lead.process() {
            self.own.lock().queue(process, signal);
        }
    }

    /// The open dialog, if an answer may go to it: it is the one shown, or one granted beforehand.
    fn awaited_dialog<'a>(&self, sources: &'a Sources) -> Option<&'a DialogId> {
        let Activity::Dialog { id, .. } = &sources.seen.activity else {
            return None;
        };
        self.state.awaits_answer_to(id).then_some(id)
    }

    /// A hook tells of a change sooner than the transcript does.
    fn permission_mode(&self, sources: &Sources) -> Option<String> {
        let heard = self.own.lock().hooks.permission_mode.clone();
        heard.or_else(|| sources.permission_mode.clone())
    }
}

/// What is known of a project's sessions outside the log. It outlives each launch of the lead.
///
/// Of the locks, `transcript` or `tracker` is taken first, then `contents`, then the lead's own.
#[derive(Default)]
struct SessionMemory {
    /// The memory that owns this one.
    lead: Weak<LeadMemory>,
    contents: Mutex<QuickMemory>,
    /// Locked on a blocking thread for as long as a transcript takes to read.
    transcript: Mutex<OpenTranscript>,
    tracker: Mutex<Tracker>,
}

/// The part of the memory that is never locked for long.
#[derive(Default)]
struct QuickMemory {
    hooks: HookMemory,
    /// For the tracker, at the next observation.
    signals: VecDeque<(Process, Signal)>,
    web: web::PageHistory,
    pipe: Option<Pipe>,
    /// Another process that has the lead's conversation open.
    rival: Option<Process>,
    /// The process that we started, and the session that it started in turn.
    launcher: Option<(Process, Process)>,
}

impl QuickMemory {
    /// The session that a process stands for, which is itself unless it is a launcher.
    fn session_of(&self, process: Process) -> Process {
        let known = self.launcher.filter(|(launcher, _)| *launcher == process);
        known.map_or(process, |(_, session)| session)
    }

    fn queue(&mut self, of: Process, signal: Signal) {
        if self.signals.len() == MOST_SIGNALS {
            self.signals.pop_front();
        }
        self.signals.push_back((of, signal));
    }
}

impl SessionMemory {
    /// Has the project observed again.
    fn wake(&self) {
        if let Some(lead) = self.lead.upgrade() {
            lead.wake();
        }
    }

    fn lock(&self) -> MutexGuard<'_, QuickMemory> {
        lock(&self.contents)
    }

    fn tracker(&self) -> MutexGuard<'_, Tracker> {
        lock(&self.tracker)
    }

    /// Queues a signal for the tracker, and has the project observed.
    fn signal(&self, of: Process, signal: Signal) {
        self.lock().queue(of, signal);
        self.wake();
    }

    /// All that is known of a launcher holds for its session. That includes the environment, since
    /// a restart must go through the launcher again, which may have changed the `PATH`.
    fn pass_on(&self, launcher: Process, session: Process) {
        self.tracker().pass_on(launcher, session);
        let mut contents = self.lock();
        let started = match contents.launcher {
            Some((started, between)) if between == launcher => started,
            _ => launcher,
        };
        contents.launcher = Some((started, session));
        if let Some(lead) = self.lead.upgrade()
            && let Some(owner) = &mut lead.launch().env_of
            && *owner == launcher
        {
            *owner = session;
        }
    }
}
