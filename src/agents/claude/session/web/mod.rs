//! Claude Code in the browser, read through a page's accessibility tree.
//!
//! Invariant: only a page of an allowed origin that shows the session's own id is read, and
//! every key follows a fresh reading of it.

mod address;
mod cdp;
mod cloud;
mod history;
mod page;
mod session;
mod tree;
mod typing;
#[cfg(windows)]
mod uia;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use self::address::SessionUrl;
pub(super) use self::history::PageHistory;
use self::page::WebPage;
pub(super) use self::session::WebTransport;
use self::tree::{Handle, PageTree};
use crate::agents::claude::Zone;
use crate::agents::claude::screen::Wordings;
use crate::model::{Lead, Place, Time, config};
use crate::platform::spawn_blocking;

/// A tab may be frozen, so nothing is awaited for longer.
const PATIENCE: Duration = Duration::from_secs(10);
/// In place of a config folder: a browser's sessions share one account, and so one usage limit.
const ACCOUNT: &str = "web";

/// Why a web session could not be read or reached.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not the address of a session, such as https://claude.ai/code/session_01Ab")]
    NoAddress(String),
    #[error("{0} is not among the pages that may be read; add it to web.origins")]
    ForeignOrigin(String),
    #[error(
        "no browser is set; start Chrome with --remote-debugging-port=9222 and a \
         --user-data-dir of its own, and set web.cdpUrl to http://127.0.0.1:9222"
    )]
    NoBrowser,
    #[error("cannot reach the browser: {0}; check that it runs, and web.cdpUrl")]
    Unreachable(String),
    #[error("no tab shows the session; open {0} and sign in if it asks")]
    NoTab(String),
    #[error("the tab gave no answer within {PATIENCE:?}; reload it")]
    Frozen,
    #[error("the browser refused: {0}; reload the tab")]
    Refused(String),
    #[error("the page shows a bot check; pass it in the browser")]
    BotCheck,
    #[error("the page asks for a sign-in; sign in in the browser")]
    SignIn,
    #[error("the session has expired or is archived; reopen it in the browser")]
    Expired,
    #[error("the page is not recognised; reload it, or describe its new form in wordings.json")]
    Unrecognised,
    /// Nothing was sent.
    #[error("the page is not free: {0}")]
    NotFree(&'static str),
    #[error("the message was not sent: {0}")]
    NotSent(String),
}

/// What is done to the reply field.
#[derive(Clone, Debug)]
enum FieldInput {
    Text(String),
    Enter,
}

/// A way into the browser. Each call finds the tab anew, since tabs move and reload.
trait Driver: Send + Sync {
    fn tree<'a>(&'a self, address: &'a SessionUrl) -> BoxFuture<'a, Result<PageTree, Error>>;

    fn input<'a>(
        &'a self,
        address: &'a SessionUrl,
        field: Handle,
        input: FieldInput,
    ) -> BoxFuture<'a, Result<(), Error>>;

    /// A PNG.
    fn screenshot<'a>(&'a self, address: &'a SessionUrl) -> BoxFuture<'a, Result<Vec<u8>, Error>>;
}

/// The person's browser, shared by every web session. It connects when first used.
#[derive(Clone)]
pub struct Browser {
    driver: Option<Arc<dyn Driver>>,
    wordings: Wordings,
}

impl Browser {
    pub fn new(config: &config::Web, wordings: Wordings) -> Self {
        let driver: Option<Arc<dyn Driver>> = match &config.cdp_url {
            Some(url) => Some(Arc::new(cdp::Cdp::new(url))),
            #[cfg(windows)]
            None => Some(Arc::new(uia::Uia::default())),
            #[cfg(not(windows))]
            None => None,
        };
        Self { driver, wordings }
    }

    async fn read(&self, address: &SessionUrl, now: Time) -> Result<WebPage, Error> {
        let tree = self.driver()?.tree(address).await?;
        // The tab may have gone elsewhere since it was found.
        if !address.is_shown_at(&tree.url) {
            return Err(Error::NoTab(address.url()));
        }
        let wordings = self.wordings.clone();
        blocking(move || WebPage::read(&tree, &wordings, now, &Zone::local())).await
    }

    fn driver(&self) -> Result<&dyn Driver, Error> {
        self.driver.as_deref().ok_or(Error::NoBrowser)
    }
}

/// The session at `url`, as the lead of a project in `folder`.
pub fn lead_at(url: &str, folder: &Path, config: &config::Web) -> Result<Lead, Error> {
    let address = SessionUrl::parse(url, config)?;
    Browser::new(config, Wordings::default()).driver()?;
    Ok(Lead {
        place: Place::Web { url: address.url() },
        conversation: address.id().into(),
        folder: folder.into(),
        config_dir: ACCOUNT.into(),
        ..Lead::default()
    })
}

/// A long conversation's tree takes too long to go through on the actors' thread.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let outcome = spawn_blocking(work).await;
    outcome.unwrap_or(Err(Error::Unrecognised))
}
