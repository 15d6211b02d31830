//! A web lead, under the same rules as any other.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::time::sleep;

use super::history::Fetched;
use super::{Browser, Error, SessionUrl, WebPage, cloud};
use crate::agents::claude::session::{ClaudeContext, Sources, Transport};
use crate::agents::{LeadContext, Sent, WorkFolder};
use crate::model::{
    Activity, Channel, Choice, Instruction, Observation, Purpose, Refusal, SendError,
};
use crate::platform::spawn_blocking;
use crate::{platform, workspace};

/// A page has no hooks, so it is asked.
const LOOK_EVERY: Duration = Duration::from_secs(5);
const PUSH_REMINDER: &str = "Commit and push before you stop: only the pushed branch is checked.";

/// Reaches a session through its page in the browser.
pub struct WebTransport<'a>(pub(in crate::agents::claude::session) &'a ClaudeContext);

impl Transport for WebTransport<'_> {
    fn read(&self) -> LocalBoxFuture<'_, Sources> {
        Box::pin(async move {
            self.photograph_pause().await;
            let page = self.page().await;
            self.look_again_later();
            let seen = match page {
                Ok(page) => self
                    .0
                    .own
                    .lock()
                    .web
                    .observe(page, &self.0.state, self.0.now),
                Err(error) => Observation {
                    activity: Activity::Unreadable(error.to_string()),
                    ..Observation::default()
                },
            };
            Sources {
                seen,
                ..Sources::default()
            }
        })
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
        _: &'a Sources,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        Box::pin(async move {
            if instruction.route.ends_the_process() {
                let why = "it needs a restart, which a web session cannot have; \
                           prompt it in the browser, or adopt a new one";
                return Err(SendError::NeedsPerson(why.into()));
            }
            Ok(self.deliver(instruction).await?.into())
        })
    }

    fn answer(&self, _: &Choice, _: &Sources) -> Result<(), SendError> {
        Err(SendError::Failed(
            "a card can only be answered in the browser".into(),
        ))
    }
}

impl From<Error> for SendError {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFree(_) => Self::Overtaken,
            other => Self::Failed(other.to_string()),
        }
    }
}

impl WebTransport<'_> {
    /// Fetches the session's branch, once for each turn. Another fetch would reset the folder under a
    /// check that runs there.
    pub async fn work(&self) -> Result<WorkFolder, Refusal> {
        let memory = &self.0.own;
        let occasion = (self.0.state.epoch, memory.lock().web.turn_id());
        let kept = memory.lock().web.checkout.clone();
        let path = match kept.filter(|checkout| checkout.occasion == occasion) {
            Some(checkout) => checkout.folder,
            None => {
                let (branch, folder) = self.fetch().await?;
                memory.lock().web.checkout = Some(Fetched {
                    occasion,
                    branch,
                    folder: folder.clone(),
                });
                folder
            }
        };
        let unpushed_branch = memory.lock().web.unpushed_branch().map(String::from);
        Ok(WorkFolder {
            path,
            unpushed_branch,
        })
    }

    fn browser(&self) -> &Browser {
        &self.0.settings.claude.browser
    }

    /// Parsed anew each time, so that an origin no longer allowed is no longer read.
    fn address(&self) -> Result<SessionUrl, Error> {
        let url = self.0.lead.url().unwrap_or_default();
        SessionUrl::parse(url, &self.0.settings.config.web)
    }

    async fn page(&self) -> Result<WebPage, Error> {
        let cached = self.0.own.lock().web.cached(self.0.now);
        match cached {
            Some(page) => Ok(page),
            None => self.browser().read(&self.address()?, self.0.now).await,
        }
    }

    /// The branch that holds the work, and where it now lies.
    async fn fetch(&self) -> Result<(String, PathBuf), Refusal> {
        let LeadContext {
            state,
            lead,
            settings,
            ..
        } = &self.0.outer;
        let named = self.0.own.lock().web.branch.clone();
        let folder = lead.folder.clone();
        let own = spawn_blocking(move || workspace::branch(&folder)).await;
        let base = state.config.branch.clone().or(own.ok().flatten());
        let worktree = settings
            .home
            .web_checkouts()
            .join(lead.conversation.as_str());
        // Until its own branch is pushed, a session's work is the branch that it began from.
        for branch in named.into_iter().chain(base) {
            let fetched =
                workspace::fetch_branch(&lead.folder, &branch, &worktree, &self.0.env()).await;
            if let Some(folder) = fetched
                .map_err(|error| Refusal::unavailable(format!("cannot fetch {branch}: {error}")))?
            {
                return Ok((branch, folder));
            }
        }
        Err(Refusal::unavailable("its branch is not pushed")
            .hint("set `branch` in the project's config to one that is"))
    }

    fn look_again_later(&self) {
        let memory = Arc::downgrade(&self.0.own);
        let timer = tokio::spawn(async move {
            sleep(LOOK_EVERY).await;
            memory.upgrade().inspect(|memory| memory.wake());
        });
        if let Some(earlier) = self.0.own.lock().web.timer.replace(timer.abort_handle()) {
            earlier.abort();
        }
    }

    async fn deliver(&self, instruction: &Instruction) -> Result<Channel, SendError> {
        let types = self.0.settings.config.web.type_into_page;
        let channel = if types { Channel::Page } else { Channel::Cloud };
        let address = self.address()?;
        let message = message(instruction);
        let page = self.browser().read(&address, self.0.now).await?;
        if page.shows(&instruction.marker) {
            return Ok(channel);
        }
        page.check_free_for(&message)?;
        if page.busy {
            return Err(SendError::Overtaken);
        }
        self.0.ensure_current()?;
        if types {
            self.browser().type_in(&address, page, &message).await?;
        } else {
            cloud::send(&address, &message, &self.0.lead.folder, &self.0.env()).await?;
        }
        Ok(channel)
    }

    /// Once for each pause, in place of the picture of the last.
    async fn photograph_pause(&self) {
        let LeadContext {
            state, settings, ..
        } = &self.0.outer;
        let hold = state.hold().map(|hold| hold.id);
        let is_new = std::mem::replace(&mut self.0.own.lock().web.hold, hold) != hold;
        if !(settings.config.web.screenshot_on_pause && hold.is_some() && is_new) {
            return;
        }
        let folder = settings.home.join("screenshots");
        let file = folder.join(format!("{}.png", state.name));
        let save = async {
            let png = self
                .browser()
                .driver()?
                .screenshot(&self.address()?)
                .await?;
            tokio::fs::create_dir_all(folder).await?;
            anyhow::Ok(spawn_blocking(move || platform::write_private(&file, png)).await??)
        };
        if let Err(error) = save.await {
            tracing::warn!("no screenshot of {}: {error}", state.name);
        }
    }
}

pub(super) fn message(instruction: &Instruction) -> String {
    match instruction.purpose {
        Purpose::Words | Purpose::Answer => instruction.message(),
        _ => format!("{}\n\n{PUSH_REMINDER}", instruction.message()),
    }
}
