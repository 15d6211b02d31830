//! Names a web session, and knows it again in a tab's address.

use url::{Origin, Url};

use super::Error;
use crate::model::config::Web;

/// The address of a web session, on an origin that may be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionUrl {
    /// Without a query, which may hold a token.
    page: Url,
    /// What follows `session_` or `cse_`, which name the same session.
    tail: String,
}

impl SessionUrl {
    /// Takes a session's URL, or its id alone for a session of the first allowed origin.
    pub fn parse(text: &str, config: &Web) -> Result<Self, Error> {
        let text = text.trim();
        let url = match (tail_of(text), config.origins.first()) {
            (Some(_), Some(origin)) => format!("{}/code/{text}", origin.trim_end_matches('/')),
            _ => text.to_owned(),
        };
        let address = Self::at(&url).ok_or_else(|| Error::NoAddress(text.to_owned()))?;
        let origin = address.origin();
        let mut allowed = config.origins.iter().flat_map(|origin| Url::parse(origin));
        if allowed.any(|url| url.origin() == origin) {
            Ok(address)
        } else {
            Err(Error::ForeignOrigin(origin.ascii_serialization()))
        }
    }

    fn at(url: &str) -> Option<Self> {
        // An address bar hides the scheme.
        let scheme = if url.contains("://") { "" } else { "https://" };
        let mut page = Url::parse(&format!("{scheme}{url}")).ok()?;
        page.set_query(None);
        page.set_fragment(None);
        let tail = page.path_segments()?.find_map(tail_of)?.to_owned();
        Some(Self { page, tail })
    }

    pub fn id(&self) -> String {
        format!("session_{}", self.tail)
    }

    pub fn url(&self) -> String {
        self.page.to_string()
    }

    pub(super) fn is_shown_at(&self, url: &str) -> bool {
        Self::at(url).is_some_and(|tab| tab.tail == self.tail && tab.origin() == self.origin())
    }

    fn origin(&self) -> Origin {
        self.page.origin()
    }
}

fn tail_of(id: &str) -> Option<&str> {
    let tail = id.strip_prefix("session_").or(id.strip_prefix("cse_"))?;
    (!tail.is_empty() && tail.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(tail)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<SessionUrl, Error> {
        SessionUrl::parse(text, &Web::default())
    }

    #[test]
    fn every_spelling_names_the_same_session() {
        for text in [
            "https://claude.ai/code/session_01Ab?from=app#end",
            " claude.ai/code/cse_01Ab/ ",
            "session_01Ab",
        ] {
            let address = parse(text).unwrap();
            assert_eq!(address.id(), "session_01Ab");
            assert!(address.is_shown_at("https://claude.ai/code/session_01Ab?x=1"));
        }
    }

    #[test]
    fn a_lookalike_is_not_the_session() {
        let address = parse("session_01Ab").unwrap();
        for url in [
            "https://claude.ai/code/session_01ab",
            "https://claude.ai/code/session_01Abc",
            "https://claude.ai/login?returnTo=/code/session_01Ab",
            "https://claude.ai.example.com/code/session_01Ab",
            "http://claude.ai/code/session_01Ab",
        ] {
            assert!(!address.is_shown_at(url), "{url}");
        }
        let foreign = parse("https://example.com/code/session_01Ab");
        assert!(matches!(foreign, Err(Error::ForeignOrigin(_))));
        let no_id = parse("https://claude.ai/code");
        assert!(matches!(no_id, Err(Error::NoAddress(_))));
    }
}
