//! One question's way to an answer: wait for a permit, pay, ask, and perhaps try again.

use std::cell::Cell;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::billing::{Billing, Payer};
use crate::agents::judge::{Error, Judge, JudgeRoute, Question, SignInSource};
use crate::journal::Journal;
use crate::model::judge::NoJudge;
use crate::model::judge::budget::Alert;

const RETRIES: u32 = 2;
const RETRY_DELAY: Duration = Duration::from_secs(5);
/// A session is waiting meanwhile, so past this the rules decide.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const LONGEST_SILENCE: Duration = Duration::from_hours(1);
const API_CALLS: usize = 64;
/// Each `claude` takes some 150 MB.
const CLAUDE_CALLS: usize = 2;

/// The judge, with the budget and the bounds on how many ask it at once.
pub(super) struct JudgeCaller {
    pub judge: Judge,
    billing: Billing,
    api_permits: Semaphore,
    claude_permits: Semaphore,
    /// The end of a `retry-after` that was too long to wait for.
    silent_until: Cell<Instant>,
}

impl JudgeCaller {
    pub fn new(journal: Journal, judge: Judge) -> Self {
        Self {
            billing: Billing::new(journal, &judge.api),
            api_permits: Semaphore::new(API_CALLS),
            claude_permits: Semaphore::new(CLAUDE_CALLS),
            silent_until: Cell::new(Instant::now()),
            judge,
        }
    }

    pub async fn ask(
        &self,
        payer: &mut Payer<'_>,
        route: &JudgeRoute,
        question: &Question,
        origin: SignInSource<'_>,
    ) -> Result<String, NoJudge> {
        let worst = self.judge.worst_cost(route, question);
        // Asked before queueing too, so that a refusal comes at once.
        self.billing.admit(payer, worst).await?;
        let permit = timeout(LONGEST_WAIT, self.permits(route)?.acquire()).await;
        let _permit =
            permit.map_err(|_| NoJudge::Throttled("it is busy with other projects".into()))?;
        loop {
            let reservation = self.billing.reserve(payer, worst).await?;
            let attempt = self.judge.ask(route, question, origin).await;
            self.billing.settle(payer, reservation, attempt.cost).await;
            let error = match attempt.answer {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            if let Error::AccountCapped = error {
                self.billing.announce(Alert::AccountCapped).await;
            }
            match self.delay_after(&error) {
                Some(delay) if payer.requests <= RETRIES => sleep(delay).await,
                _ => return Err(error.into()),
            }
        }
    }

    fn permits(&self, route: &JudgeRoute) -> Result<&Semaphore, NoJudge> {
        match route {
            JudgeRoute::Api(_) if Instant::now() < self.silent_until.get() => {
                Err(NoJudge::Throttled("the API asked us to wait".into()))
            }
            JudgeRoute::Api(_) => Ok(&self.api_permits),
            JudgeRoute::Claude => Ok(&self.claude_permits),
        }
    }

    fn delay_after(&self, error: &Error) -> Option<Duration> {
        let delay = error.retry_after().unwrap_or(RETRY_DELAY);
        if delay > LONGEST_WAIT {
            let until = Instant::now() + delay.min(LONGEST_SILENCE);
            self.silent_until.set(until);
            return None;
        }
        error.may_pass().then_some(delay)
    }
}
