//! Types into the page.
//!
//! Invariant: Enter is pressed only while the reply field holds our text and nothing else, and
//! a message that shows in the conversation is never typed again.

use std::time::Duration;

use tokio::time::sleep;

use super::{Browser, Error, FieldInput, SessionUrl, WebPage};
use crate::model::Time;
use crate::model::text::inert;

const PAUSE: Duration = Duration::from_millis(250);
const LOOKS: usize = 20;

impl WebPage {
    /// Whether the reply field holds `message`, as an attempt that was cut short leaves it.
    fn holds(&self, message: &str) -> bool {
        let bare = |text: &str| -> String { inert(text).split_whitespace().collect() };
        self.draft
            .as_deref()
            .is_some_and(|draft| bare(draft) == bare(message))
    }

    pub(super) fn check_free_for(&self, message: &str) -> Result<(), Error> {
        if self.card.is_some() {
            Err(Error::NotFree("a card is open"))
        } else if self.draft.is_some() && !self.holds(message) {
            Err(Error::NotFree("the reply field holds a draft"))
        } else {
            Ok(())
        }
    }
}

impl Browser {
    /// `page` is a reading just made, which showed the page free.
    pub(super) async fn type_in(
        &self,
        address: &SessionUrl,
        mut page: WebPage,
        message: &str,
    ) -> Result<(), Error> {
        if !page.holds(message) {
            self.input(address, &page, FieldInput::Text(inert(message)))
                .await?;
            page = self
                .look_until(address, |page| page.draft.is_some())
                .await?;
        }
        page.check_free_for(message)?;
        if !page.holds(message) {
            return Err(Error::NotSent("the reply field did not take it".into()));
        }
        // From here it may have gone, so only the text still standing in the field is a failure.
        if let Err(error) = self.input(address, &page, FieldInput::Enter).await {
            tracing::warn!("Enter may not have reached the page: {error}");
        }
        match self.look_until(address, |page| !page.holds(message)).await {
            Ok(page) if page.holds(message) => Err(Error::NotSent("the page ignored Enter".into())),
            _ => Ok(()),
        }
    }

    async fn input(
        &self,
        address: &SessionUrl,
        page: &WebPage,
        input: FieldInput,
    ) -> Result<(), Error> {
        self.driver()?
            .input(address, page.composer.clone(), input)
            .await
    }

    /// The first reading that `shows` accepts, or else the last.
    async fn look_until(
        &self,
        address: &SessionUrl,
        shows: impl Fn(&WebPage) -> bool,
    ) -> Result<WebPage, Error> {
        let mut page = self.read(address, Time::default()).await?;
        for _ in 1..LOOKS {
            if shows(&page) {
                break;
            }
            sleep(PAUSE).await;
            page = self.read(address, Time::default()).await?;
        }
        Ok(page)
    }
}
