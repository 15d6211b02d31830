//! The ceilings on the judge's cost, and what a person is told about them.

use std::fmt;
use std::mem::discriminant;

use chrono::{Datelike, NaiveDate, Weekday};
use serde::{Deserialize, Serialize};

use super::{Budget, nanos, usd};
use crate::model::Time;
use crate::model::config::{Api, CostThresholds};
use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::text::dollars;

const WARN_AT_SHARE: f64 = 0.8;

/// A calendar period in UTC. Weeks begin on Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Period {
    #[strum(to_string = "today")]
    Day,
    #[strum(to_string = "this week")]
    Week,
    #[strum(to_string = "this month")]
    Month,
}

impl Period {
    fn start(self, now: Time) -> NaiveDate {
        let today = now.date_naive();
        match self {
            Self::Day => today,
            Self::Week => today.week(Weekday::Mon).first_day(),
            Self::Month => today.with_day(1).unwrap_or(today),
        }
    }
}

/// A word to a person about the judge's cost, in US dollars. Each is said once a period.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Alert {
    Warning {
        period: Period,
        spent: f64,
    },
    Exhausted {
        period: Period,
        limit: f64,
    },
    /// The API's own cap on the account: its tier's for the month, or its contract's.
    AccountCapped,
}

impl Alert {
    pub fn notice(&self) -> Notice {
        let (title, sequel) = match self {
            Self::Warning { .. } => ("The judge's cost is rising", "Nothing has stopped"),
            Self::Exhausted { .. } | Self::AccountCapped => {
                ("The judge is out of budget", "Rules decide meanwhile")
            }
        };
        let body = format!("{sequel}: {self}. See `claude-watchdog costs`.");
        Notice::new(NoticeKind::CostThreshold, title, body)
    }

    fn period(&self) -> Period {
        match self {
            Self::Warning { period, .. } | Self::Exhausted { period, .. } => *period,
            Self::AccountCapped => Period::Month,
        }
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other) && self.period() == other.period()
    }
}

impl fmt::Display for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Warning { period, spent } => write!(f, "{} spent {period}", dollars(*spent)),
            Self::Exhausted { period, limit } => {
                let limit = dollars(*limit);
                write!(f, "another call could pass the limit of {limit} {period}")
            }
            Self::AccountCapped => f.write_str("the API account is at its spend limit"),
        }
    }
}

/// The limits of one project, or of all together.
#[derive(Clone, Copy, Debug)]
pub struct CostLimits<'a> {
    pub project: Option<&'a str>,
    daily_warning: Option<f64>,
    pub ceilings: [(Period, Option<f64>); 3],
}

impl<'a> CostLimits<'a> {
    pub fn of_project(name: &'a str, thresholds: &CostThresholds) -> Self {
        Self {
            project: Some(name),
            daily_warning: thresholds.daily_warning,
            ceilings: [
                (Period::Day, thresholds.daily_limit),
                (Period::Week, thresholds.weekly_limit),
                (Period::Month, thresholds.monthly_limit),
            ],
        }
    }

    pub fn overall(api: &Api) -> Self {
        Self {
            project: None,
            daily_warning: None,
            ceilings: [
                (Period::Day, Some(api.daily_cost_limit)),
                (Period::Week, Some(api.weekly_cost_limit)),
                (Period::Month, api.monthly_cost_limit),
            ],
        }
    }
}

impl Budget {
    /// The limit that spending `more` dollars would pass.
    pub fn overrun(&self, limits: &CostLimits, more: f64, now: Time) -> Option<Alert> {
        limits.ceilings.into_iter().find_map(|(period, limit)| {
            let spent = self.spent_in(limits.project, period, now);
            let limit = limit.filter(|limit| spent.saturating_add(nanos(more)) > nanos(*limit))?;
            Some(Alert::Exhausted { period, limit })
        })
    }

    /// The warnings that spending so far calls for, whether or not they were given.
    pub fn warnings(&self, limits: &CostLimits, now: Time) -> Vec<Alert> {
        let warning = |(period, limit): (Period, Option<f64>)| {
            let chosen = limits.daily_warning.filter(|_| period == Period::Day);
            let threshold = chosen.or(limit.map(|limit| limit * WARN_AT_SHARE))?;
            let spent = self.spent_in(limits.project, period, now);
            (spent > 0 && spent >= nanos(threshold)).then(|| Alert::Warning {
                period,
                spent: usd(spent),
            })
        };
        limits.ceilings.into_iter().filter_map(warning).collect()
    }

    /// Whether nothing like `alert` has been said in its period.
    pub fn is_news(&self, project: Option<&str>, alert: &Alert, now: Time) -> bool {
        let start = alert.period().start(now);
        let spending = self.spending(project).into_iter();
        let mut said = spending.flat_map(|spending| &spending.alerts);
        !said.any(|(earlier, day)| earlier.is_like(alert) && *day >= start)
    }

    /// US dollars in the period that holds `now`.
    pub fn spent_during(&self, project: Option<&str>, period: Period, now: Time) -> f64 {
        usd(self.spent_in(project, period, now))
    }

    fn spent_in(&self, project: Option<&str>, period: Period, now: Time) -> u64 {
        let spending = self.spending(project);
        spending.map_or(0, |spending| spending.spent_since(period.start(now)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::judge::budget::BudgetEvent;

    /// A day of June 2026, which begins on a Monday. Day 31 is the first of July.
    fn june(day: i64) -> Time {
        "2026-05-31T12:00:00Z".parse::<Time>().unwrap() + chrono::TimeDelta::days(day)
    }

    fn after_spending(days: &[(i64, f64)]) -> Budget {
        let mut budget = Budget::default();
        for &(day, usd) in days {
            budget.apply(Some("shop"), june(day), &BudgetEvent::CostReserved { usd });
        }
        budget
    }

    fn limits(daily_warning: Option<f64>) -> CostLimits<'static> {
        let thresholds = CostThresholds {
            daily_warning,
            daily_limit: Some(10.0),
            weekly_limit: Some(15.0),
            monthly_limit: Some(20.0),
            session_limit: None,
        };
        CostLimits::of_project("shop", &thresholds)
    }

    #[test]
    fn each_limit_holds_until_its_period_ends() {
        let passed = |days: &[(i64, f64)], day| {
            let overrun = after_spending(days).overrun(&limits(None), 1.0, june(day));
            overrun.map(|alert| alert.period())
        };
        assert_eq!(passed(&[(1, 9.0)], 1), None);
        assert_eq!(passed(&[(1, 9.5)], 1), Some(Period::Day));
        assert_eq!(passed(&[(1, 9.5)], 2), None);
        assert_eq!(passed(&[(1, 9.5), (2, 5.0)], 7), Some(Period::Week));
        assert_eq!(passed(&[(1, 9.5), (2, 5.0)], 8), None);
        assert_eq!(passed(&[(1, 10.0), (8, 9.5)], 30), Some(Period::Month));
        assert_eq!(passed(&[(1, 10.0), (8, 9.5)], 31), None);
    }

    #[test]
    fn the_overall_limit_counts_every_project() {
        let mut budget = after_spending(&[(1, 6.0)]);
        budget.apply(
            Some("blog"),
            june(1),
            &BudgetEvent::CostReserved { usd: 4.0 },
        );
        let overall = CostLimits::overall(&Api::default());
        assert!(budget.overrun(&limits(None), 0.01, june(1)).is_none());
        assert!(budget.overrun(&overall, 0.01, june(1)).is_some());
    }

    #[test]
    fn the_warning_comes_at_the_chosen_sum_or_at_80_percent() {
        let warnings = |spent, chosen| {
            let budget = after_spending(&[(1, spent)]);
            budget.warnings(&limits(chosen), june(1)).len()
        };
        assert_eq!((warnings(7.9, None), warnings(8.0, None)), (0, 1));
        assert_eq!((warnings(1.9, Some(2.0)), warnings(2.0, Some(2.0))), (0, 1));
    }

    #[test]
    fn an_alert_is_news_once_a_period() {
        let period = Period::Day;
        let warning = |spent| Alert::Warning { period, spent };
        let mut budget = Budget::default();
        let alert = warning(8.0);
        budget.apply(Some("shop"), june(1), &BudgetEvent::CostAlerted { alert });
        assert!(!budget.is_news(Some("shop"), &warning(9.0), june(1)));
        assert!(budget.is_news(Some("shop"), &warning(9.0), june(2)));
        assert!(budget.is_news(None, &warning(9.0), june(1)));
    }
}
