//! A web lead, under the same rules as any other.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::history::Fetched;
use super::{Address, Browser, Error, Page, cloud};
use crate::agents::claude::session::{LeadContext, Sent, Session, Sources};
use crate::model::proof::CheckOutcome;
use crate::model::{Activity, Channel, Choice, Instruction, Observation, Purpose, SendError};
use crate::platform;
use crate::workspace::repo;

/// A page has no hooks, so it is asked.
const LOOK_EVERY: Duration = Duration::from_secs(5);
const PUSH_REMINDER: &str = "Commit and push before you stop: only the pushed branch is checked.";

pub struct Web<'a>(pub &'a LeadContext);

impl Session for Web<'_> {
    fn read(&self) -> LocalBoxFuture<'_, Sources> {
        Box::pin(async move {
            self.photograph_pause().await;
            let page = self.page().await;
            self.look_again_later();
            let seen = match page {
                Ok(page) => self
                    .0
                    .memory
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

    fn work_folder(&self) -> LocalBoxFuture<'_, Result<PathBuf, String>> {
        Box::pin(async move {
            let LeadContext { state, memory, .. } = self.0;
            let occasion = (state.epoch, memory.lock().web.turn_id());
            let kept = memory.lock().web.checkout.clone();
            // Fetching again would also reset the folder under a check that runs there.
            if let Some(checkout) = kept.filter(|checkout| checkout.occasion == occasion) {
                return Ok(checkout.folder);
            }
            let (branch, folder) = self.fetch().await?;
            memory.lock().web.checkout = Some(Fetched {
                occasion,
                branch,
                folder: folder.clone(),
            });
            Ok(folder)
        })
    }

    fn missing_work(&self) -> Option<CheckOutcome> {
        let branch = self.0.memory.lock().web.unpushed_branch()?.to_owned();
        Some(CheckOutcome::Failed {
            command: format!("git fetch origin {branch}"),
            output: format!("{branch} is not pushed, so your work cannot be checked. Push it."),
        })
    }

    fn answer(&self, _: &Choice, _: &Sources) -> Result<(), String> {
        Err("a card can only be answered in the browser".into())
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

impl Web<'_> {
    fn browser(&self) -> &Browser {
        &self.0.settings.browser
    }

    /// Parsed anew each time, so that an origin no longer allowed is no longer read.
    fn address(&self) -> Result<Address, Error> {
        let url = self.0.lead.url().unwrap_or_default();
        Address::parse(url, &self.0.settings.config.web)
    }

    async fn page(&self) -> Result<Page, Error> {
        let cached = self.0.memory.lock().web.cached(self.0.now);
        match cached {
            Some(page) => Ok(page),
            None => self.browser().read(&self.address()?, self.0.now).await,
        }
    }

    /// The branch that holds the work, and where it now lies.
    async fn fetch(&self) -> Result<(String, PathBuf), String> {
        let LeadContext {
            state,
            lead,
            memory,
            settings,
            ..
        } = self.0;
        let named = memory.lock().web.branch.clone();
        let folder = lead.folder.clone();
        let own = spawn_blocking(move || repo::branch(&folder)).await;
        let base = state.config.branch.clone().or(own.ok().flatten());
        let worktree = settings
            .home
            .web_checkouts()
            .join(lead.conversation.as_str());
        // Until its own branch is pushed, a session's work is the branch that it began from.
        for branch in named.into_iter().chain(base) {
            let fetched = repo::fetch_branch(&lead.folder, &branch, &worktree, &self.0.env()).await;
            if let Some(folder) = fetched.map_err(|e| format!("cannot fetch {branch}: {e}"))? {
                return Ok((branch, folder));
            }
        }
        Err("its branch is not pushed; set `branch` in the project's config to one that is".into())
    }

    fn look_again_later(&self) {
        let memory = Arc::downgrade(&self.0.memory);
        let timer = tokio::spawn(async move {
            sleep(LOOK_EVERY).await;
            memory.upgrade().inspect(|memory| memory.wake());
        });
        if let Some(earlier) = self.0.memory.lock().web.timer.replace(timer.abort_handle()) {
            earlier.abort();
        }
    }

    async fn deliver(&self, instruction: &Instruction) -> Result<Channel, SendError> {
        let types = self.0.settings.config.web.type_into_page;
        let channel = if types { Channel::Page } else { Channel::Cloud };
        let (address, message) = (self.address()?, message(instruction));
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
            state,
            memory,
            settings,
            ..
        } = self.0;
        let hold = state.hold().map(|hold| hold.id);
        let is_new = std::mem::replace(&mut memory.lock().web.hold, hold) != hold;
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
