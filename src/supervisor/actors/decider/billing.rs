//! Pays for requests, by writing the budget's events.
//!
//! Invariant: the limits are read and the reservation is flushed under one lock, so no two
//! projects can both be given the last cent.

use chrono::Utc;
use tokio::sync::Mutex;

use crate::journal::{self, Journal};
use crate::model::config::{Api, ProjectConfig};
use crate::model::judge::NoJudge;
use crate::model::judge::budget::{Alert, BudgetEvent, CostLimits};
use crate::model::{Event, Time};

/// The project that a question is charged to, and what it has cost so far.
pub(super) struct Payer<'a> {
    pub name: &'a str,
    limits: CostLimits<'a>,
    pub requests: u32,
    pub paid: f64,
}

impl<'a> Payer<'a> {
    pub fn new(name: &'a str, config: &ProjectConfig) -> Self {
        Self {
            name,
            limits: CostLimits::of_project(name, &config.cost_thresholds),
            requests: 0,
            paid: 0.0,
        }
    }
}

/// The worst cost of one request, recorded before it is sent, so that a crash cannot hide it.
pub(super) struct Reservation {
    at: Time,
    usd: f64,
}

/// The judge's budget, as all projects draw on it.
pub(super) struct Billing {
    journal: Journal,
    overall: CostLimits<'static>,
    lock: Mutex<()>,
}

impl Billing {
    pub fn new(journal: Journal, api: &Api) -> Self {
        Self {
            journal,
            overall: CostLimits::overall(api),
            lock: Mutex::default(),
        }
    }

    /// Whether `usd` could be reserved now.
    pub async fn admit(&self, payer: &Payer<'_>, usd: f64) -> Result<(), NoJudge> {
        let _locked = self.lock.lock().await;
        self.check(payer, usd, Utc::now()).await
    }

    pub async fn reserve(&self, payer: &mut Payer<'_>, usd: f64) -> Result<Reservation, NoJudge> {
        let _locked = self.lock.lock().await;
        let at = Utc::now();
        self.check(payer, usd, at).await?;
        let reserved = Event::Budget(BudgetEvent::CostReserved { usd });
        let recorded = self.record(Some(payer.name), at, vec![reserved]).await;
        recorded.map_err(|error| NoJudge::Unusable(error.to_string()))?;
        payer.requests += 1;
        Ok(Reservation { at, usd })
    }

    /// Without a bill, the whole reservation counts as spent.
    pub async fn settle(&self, payer: &mut Payer<'_>, reserved: Reservation, bill: Option<f64>) {
        let usd = bill.unwrap_or(reserved.usd).max(0.0);
        payer.paid += usd;
        let settled = Event::Budget(BudgetEvent::CostSettled {
            reserved_at: reserved.at,
            reserved: reserved.usd,
            usd,
        });
        let _locked = self.lock.lock().await;
        let now = Utc::now();
        self.try_to_record(Some(payer.name), now, vec![settled])
            .await;
        for limits in [&payer.limits, &self.overall] {
            let warnings = self.journal.world().budget.warnings(limits, now);
            for warning in warnings {
                self.alert(limits.project, warning, now).await;
            }
        }
    }

    /// Tells the person something that concerns every project.
    pub async fn announce(&self, alert: Alert) {
        let _locked = self.lock.lock().await;
        self.alert(None, alert, Utc::now()).await;
    }

    async fn check(&self, payer: &Payer<'_>, usd: f64, now: Time) -> Result<(), NoJudge> {
        let is_retry = payer.requests > 0;
        if let Some(rule) = self
            .journal
            .world()
            .budget
            .throttle(payer.name, is_retry, now)
        {
            return Err(NoJudge::Throttled(rule));
        }
        for limits in [&payer.limits, &self.overall] {
            let overrun = self.journal.world().budget.overrun(limits, usd, now);
            if let Some(alert) = overrun {
                let why = NoJudge::OverBudget(alert.to_string());
                self.alert(limits.project, alert, now).await;
                return Err(why);
            }
        }
        Ok(())
    }

    async fn alert(&self, project: Option<&str>, alert: Alert, now: Time) {
        if self.journal.world().budget.is_news(project, &alert, now) {
            let notified = Event::Notified(alert.notice());
            let alerted = Event::Budget(BudgetEvent::CostAlerted { alert });
            self.try_to_record(project, now, vec![alerted, notified])
                .await;
        }
    }

    /// A failure is only logged. An unsettled reservation counts as spent, and an unrecorded alert
    /// is raised again, so no limit is passed by it.
    async fn try_to_record(&self, project: Option<&str>, at: Time, events: Vec<Event>) {
        if let Err(error) = self.record(project, at, events).await {
            tracing::warn!("the judge's spending could not be updated: {error}");
        }
    }

    async fn record(
        &self,
        project: Option<&str>,
        at: Time,
        events: Vec<Event>,
    ) -> journal::Result<()> {
        let project = project.map(Into::into);
        self.journal.append(project, at, events).await.map(drop)
    }
}
