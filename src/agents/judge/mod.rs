//! Puts a question to a small model, through the Messages API or `claude -p`.
//!
//! Each request is made once. The caller retries, since it must pay for every attempt.

mod api;
mod cli;
mod error;
mod question;
mod questions;
mod reader;
mod review;
mod sign_in;
mod skills;

use std::time::Duration;

use secrecy::SecretString;

pub use self::error::Error;
pub use self::question::Question;
pub use self::questions::Inquirer;
pub(super) use self::reader::cost_of_record;
pub use self::review::Reviewer;
pub use self::sign_in::SignInSource;
pub use self::skills::read_skills;
use crate::model::config::{Api, ApiVia};
use crate::platform::keyring::{self, Credential};
use crate::platform::spawn_blocking;

/// An answer is a few hundred bytes.
const LONGEST_ANSWER_BYTES: usize = 1 << 20;
/// The output of a session that reads files holds all that it has read.
const LONGEST_RECORD_BYTES: u64 = 32 << 20;

/// The small model that is asked where rules cannot decide.
pub struct Judge {
    pub api: Api,
    /// Called for each question, so that `key set` needs no restart. It may block.
    pub find_key: fn() -> Option<SecretString>,
    /// How long one request may take.
    pub timeout: Duration,
}

/// How the judge is reached.
pub enum JudgeRoute {
    Api(SecretString),
    /// `claude -p`, signed in as the session is.
    Claude,
}

/// What came of one request.
pub struct Attempt {
    /// JSON text, not yet vetted.
    pub answer: Result<String, Error>,
    /// In US dollars. `None` if it may have been billed, but no bill came back.
    pub cost: Option<f64>,
}

impl Attempt {
    fn unbilled(error: Error) -> Self {
        Self {
            answer: Err(error),
            cost: Some(0.0),
        }
    }

    fn lost(error: Error) -> Self {
        Self {
            answer: Err(error),
            cost: None,
        }
    }
}

impl Judge {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            find_key: || keyring::get(Credential::Api),
            timeout: Duration::from_secs(30),
        }
    }

    pub async fn route(&self) -> Result<JudgeRoute, Error> {
        if self.api.via == Some(ApiVia::Claude) {
            return Ok(JudgeRoute::Claude);
        }
        match spawn_blocking(self.find_key).await.ok().flatten() {
            Some(key) => Ok(JudgeRoute::Api(key)),
            None if self.api.via.is_none() => Ok(JudgeRoute::Claude),
            None => Err(Error::NoKey),
        }
    }

    /// The most that asking once can cost, in US dollars.
    pub fn worst_cost(&self, route: &JudgeRoute, question: &Question) -> f64 {
        match route {
            JudgeRoute::Api(_) => api::worst_cost(&self.api, question),
            JudgeRoute::Claude => cli::worst_cost(&self.api, question),
        }
    }

    pub async fn ask(
        &self,
        route: &JudgeRoute,
        question: &Question,
        origin: SignInSource<'_>,
    ) -> Attempt {
        match route {
            JudgeRoute::Api(key) => {
                let attempt =
                    tokio::time::timeout(self.timeout, api::ask(&self.api, key, question)).await;
                attempt.unwrap_or(Attempt::lost(Error::TimedOut(self.timeout)))
            }
            JudgeRoute::Claude => cli::ask(&self.api, question, origin, self.timeout).await,
        }
    }

    /// Says how the judge is reached, after trying the key and model at no cost.
    pub async fn check(&self) -> Result<String, Error> {
        if !self.api.enabled {
            return Ok("off; rules decide".into());
        }
        let model = &self.api.model;
        let JudgeRoute::Api(key) = self.route().await? else {
            return Ok(format!("{model} through `claude -p`"));
        };
        let checked = tokio::time::timeout(self.timeout, api::check(&self.api, &key)).await;
        checked.map_err(|_| Error::TimedOut(self.timeout))??;
        Ok(format!("{model} through the API, which accepts the key"))
    }
}

pub async fn check(api: &Api) -> Result<String, Error> {
    Judge::new(api.clone()).check().await
}
