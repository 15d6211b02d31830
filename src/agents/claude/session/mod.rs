//! Claude Code's sessions: in a terminal, headless, or on the web.

mod account;
mod headless;
mod hooks;
mod launch;
mod lead;
mod locate;
mod memory;
mod request;
mod sources;
pub mod terminal;
mod tracking;
pub mod web;

use std::ops::Deref;
use std::sync::{Arc, MutexGuard, Weak};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::oneshot;

pub use self::lead::{lead_of, planned_lead};
use self::memory::SessionMemory;
use self::sources::Sources;
use self::tracking::track;
use super::screen::Wordings;
use super::tracker::{Screen, Signal};
use crate::agents::memory::LaunchMemory;
use crate::agents::{HookCall, Launch, LeadContext, LeadMemory, News, Sent, Session, WorkFolder};
use crate::model::config::GlobalConfig;
use crate::model::{
    Choice, Env, Instruction, Lead, LeadKind, Observation, Process, Refusal, SendError,
};
use crate::platform::Home;

/// How a session is reached, which differs for each kind of lead.
trait Transport {
    /// Gathers facts, and draws no conclusion from the time: that is the tracker's job.
    fn read(&self) -> LocalBoxFuture<'_, Sources>;

    fn screen(&self) -> LocalBoxFuture<'_, Screen> {
        Box::pin(async { Screen::default() })
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
        sources: &'a Sources,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>>;

    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }

    fn answer(&self, choice: &Choice, sources: &Sources) -> Result<(), String>;
}

/// What reads screens and pages, for all sessions.
pub struct Readers {
    wordings: Wordings,
    browser: web::Browser,
}

impl Readers {
    pub fn load(home: &Home, config: &GlobalConfig) -> anyhow::Result<Self> {
        let wordings = Wordings::load(home)?;
        let browser = web::Browser::new(&config.web, wordings.clone());
        Ok(Self { wordings, browser })
    }
}

/// One project's leads, from launch to launch.
pub struct ClaudeSession(Arc<SessionMemory>);

impl ClaudeSession {
    pub fn new(lead: Weak<LeadMemory>) -> Self {
        Self(Arc::new(SessionMemory::of(lead)))
    }

    fn context(&self, outer: &LeadContext) -> Context {
        Context {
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
            // A launch and a page are read in the course of sending.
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
            context
                .transport()
                .answer(choice, &sources)
                .map_err(SendError::Failed)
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
                return web::Web(&self.context(context)).work().await;
            }
            Ok(WorkFolder {
                path: context.lead.folder.clone(),
                unpushed_branch: None,
            })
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
            News::Rival(process) => self.0.note_rival(process),
            News::HookLeft { of, hook, was_cut } => {
                self.0.signal(of, Signal::HookLeft { hook, was_cut })
            }
            News::HookReleased { hook, note } => self.0.release_stop(hook, note),
        }
    }

    fn clear(&self) {
        self.0.clear();
    }
}

/// A lead's context, with what only Claude Code's sessions remember.
#[derive(Clone)]
struct Context {
    outer: LeadContext,
    own: Arc<SessionMemory>,
}

impl Deref for Context {
    type Target = LeadContext;

    fn deref(&self) -> &LeadContext {
        &self.outer
    }
}

impl Context {
    fn transport(&self) -> Box<dyn Transport + '_> {
        match self.lead.kind() {
            LeadKind::Terminal => Box::new(terminal::Terminal(self)),
            LeadKind::Web => Box::new(web::Web(self)),
            LeadKind::Headless => Box::new(headless::Headless(self)),
        }
    }

    fn launch(&self) -> MutexGuard<'_, LaunchMemory> {
        self.memory.launch()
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

    /// Its flags as they were given, or else as the log has them.
    fn arguments(&self) -> Vec<String> {
        let given = self.launch().arguments.clone();
        given.unwrap_or_else(|| self.lead.arguments.clone())
    }

    /// A hook tells of a change sooner than the transcript does.
    fn permission_mode(&self, sources: &Sources) -> Option<String> {
        let heard = self.own.lock().hooks.permission_mode.clone();
        heard.or_else(|| sources.permission_mode.clone())
    }
}
