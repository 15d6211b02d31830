//! How often the judge may be asked, and what it may cost.
//!
//! Invariant: a request's greatest possible cost is recorded before the request is made,
//! and stays there unless it is settled. A crash can overstate spending, but never hide any.

mod limits;

use std::collections::{BTreeMap, VecDeque};

use chrono::{Days, NaiveDate, TimeDelta};
use serde::{Deserialize, Serialize};

pub use self::limits::{Alert, CostLimits, Period};
use crate::model::Time;

const PROJECT_INTERVAL: TimeDelta = TimeDelta::minutes(1);
const REQUESTS_PER_HOUR: usize = 200;
const DAYS_KEPT: Days = Days::new(92);
const PROJECTS_KEPT: usize = 1000;
/// Amounts are kept in whole billionths, so that settling leaves no rounding behind.
const NANOS_PER_USD: f64 = 1e9;

/// What is recorded of the judge's cost, in US dollars.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
pub enum BudgetEvent {
    CostReserved {
        usd: f64,
    },
    CostSettled {
        reserved_at: Time,
        reserved: f64,
        usd: f64,
    },
    /// About the record's project or, without one, about all together.
    CostAlerted {
        alert: Alert,
    },
}

/// What the judge has cost, and when it was asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    overall: Spending,
    projects: BTreeMap<String, Spending>,
    /// When the latest requests were made, oldest first.
    requests: VecDeque<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Spending {
    total: u64,
    /// By UTC day.
    days: BTreeMap<NaiveDate, u64>,
    last_request: Option<Time>,
    /// The latest alert of each kind.
    alerts: Vec<(Alert, NaiveDate)>,
}

impl Budget {
    pub fn apply(&mut self, project: Option<&str>, at: Time, event: &BudgetEvent) {
        if let Some(name) = project {
            let spending = self.projects.entry(name.to_owned()).or_default();
            spending.apply(at, event);
        }
        if project.is_none() || !matches!(event, BudgetEvent::CostAlerted { .. }) {
            self.overall.apply(at, event);
        }
        if let BudgetEvent::CostReserved { .. } = event {
            self.requests.push_back(at);
        }
        self.forget_the_oldest();
    }

    /// What the judge has cost one project, or all of them, in US dollars.
    pub fn spent(&self, project: Option<&str>) -> f64 {
        self.spending(project).map_or(0.0, |found| usd(found.total))
    }

    /// Each project's cost on each UTC day of the last three months.
    pub fn by_day(&self) -> impl Iterator<Item = (&str, NaiveDate, f64)> {
        self.projects.iter().flat_map(|(name, spending)| {
            let days = spending.days.iter();
            days.map(move |(day, nanos)| (name.as_str(), *day, usd(*nanos)))
        })
    }

    /// Which rate limit forbids a request now. A retry belongs to its call's minute.
    pub fn throttle(&self, project: &str, is_retry: bool, now: Time) -> Option<String> {
        // By distance, so that a clock set back silences the judge for no longer.
        let within = |span, then: &Time| (now - *then).abs() < span;
        let last = self
            .spending(Some(project))
            .and_then(|own| own.last_request);
        if !is_retry && last.is_some_and(|then| within(PROJECT_INTERVAL, &then)) {
            return Some("one call a minute for each project".into());
        }
        let this_hour = |then: &&Time| within(TimeDelta::hours(1), then);
        (self.requests.iter().filter(this_hour).count() >= REQUESTS_PER_HOUR)
            .then(|| format!("{REQUESTS_PER_HOUR} calls an hour in all"))
    }

    fn spending(&self, project: Option<&str>) -> Option<&Spending> {
        project.map_or(Some(&self.overall), |name| self.projects.get(name))
    }

    fn forget_the_oldest(&mut self) {
        if self.requests.len() > REQUESTS_PER_HOUR {
            self.requests.pop_front();
        }
        if self.projects.len() > PROJECTS_KEPT
            && let Some((name, _)) = self.projects.iter().min_by_key(|(_, own)| own.last_request)
        {
            self.projects.remove(&name.clone());
        }
    }
}

impl Spending {
    fn apply(&mut self, at: Time, event: &BudgetEvent) {
        match event {
            BudgetEvent::CostReserved { usd } => {
                self.last_request = Some(at);
                self.charge(at.date_naive(), 0, nanos(*usd));
            }
            BudgetEvent::CostSettled {
                reserved_at,
                reserved,
                usd,
            } => self.charge(reserved_at.date_naive(), nanos(*reserved), nanos(*usd)),
            BudgetEvent::CostAlerted { alert } => {
                self.alerts.retain(|(earlier, _)| !earlier.is_like(alert));
                self.alerts.push((alert.clone(), at.date_naive()));
            }
        }
    }

    fn charge(&mut self, day: NaiveDate, released: u64, charged: u64) {
        for sum in [&mut self.total, self.days.entry(day).or_default()] {
            *sum = sum.saturating_sub(released).saturating_add(charged);
        }
        let oldest = day.checked_sub_days(DAYS_KEPT).unwrap_or(day);
        self.days.retain(|day, _| *day >= oldest);
    }

    fn spent_since(&self, day: NaiveDate) -> u64 {
        let days = self.days.range(day..).map(|(_, nanos)| *nanos);
        days.fold(0, u64::saturating_add)
    }
}

fn nanos(usd: f64) -> u64 {
    (usd * NANOS_PER_USD).round() as u64
}

fn usd(nanos: u64) -> f64 {
    nanos as f64 / NANOS_PER_USD
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESERVED: BudgetEvent = BudgetEvent::CostReserved { usd: 0.3 };

    fn at(second: i64) -> Time {
        Time::UNIX_EPOCH + TimeDelta::seconds(second)
    }

    #[test]
    fn a_reservation_counts_until_it_is_settled_on_its_own_day() {
        let mut budget = Budget::default();
        budget.apply(Some("shop"), at(86_399), &RESERVED);
        assert_eq!(budget.spent(Some("shop")), 0.3);
        let settled = BudgetEvent::CostSettled {
            reserved_at: at(86_399),
            reserved: 0.3,
            usd: 0.1,
        };
        budget.apply(Some("shop"), at(86_401), &settled);
        assert_eq!(budget.spent(None), 0.1);
        let days: Vec<_> = budget.by_day().collect();
        assert_eq!(days, [("shop", at(0).date_naive(), 0.1)]);
    }

    #[test]
    fn a_project_gets_one_call_a_minute_and_its_retries() {
        let mut budget = Budget::default();
        budget.apply(Some("shop"), at(0), &RESERVED);
        assert!(budget.throttle("shop", false, at(59)).is_some());
        assert!(budget.throttle("shop", true, at(5)).is_none());
        assert!(budget.throttle("blog", false, at(1)).is_none());
        assert!(budget.throttle("shop", false, at(60)).is_none());
        assert!(budget.throttle("shop", false, at(-3600)).is_none());
    }

    #[test]
    fn all_together_get_200_an_hour() {
        let mut budget = Budget::default();
        for n in 0..200 {
            assert!(budget.throttle("new", false, at(n)).is_none());
            budget.apply(Some(&format!("p{n}")), at(n), &RESERVED);
        }
        assert!(budget.throttle("new", true, at(3599)).is_some());
        assert!(budget.throttle("new", false, at(3600)).is_none());
    }

    #[test]
    fn the_budget_stays_small_and_the_total_stays_whole() {
        let mut budget = Budget::default();
        for n in 0..2000 {
            budget.apply(Some(&format!("p{n}")), at(n * 86_400), &RESERVED);
        }
        assert_eq!(budget.projects.len(), PROJECTS_KEPT);
        assert_eq!(budget.requests.len(), REQUESTS_PER_HOUR);
        assert_eq!(budget.overall.days.len(), 93);
        assert_eq!(budget.spent(Some("p1999")), 0.3);
        assert_eq!(budget.spent(None), 600.0);
    }
}
