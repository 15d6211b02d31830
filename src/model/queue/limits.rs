//! What a person allows the queue, and when the config's limits for each night apply anew.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{NIGHT_GAP, Queue, QueueEvent};
use crate::model::Time;

/// A person who adds tasks all day begins no new night, and still wants each night's limits.
const LONGEST_NIGHT: TimeDelta = TimeDelta::hours(20);

/// The limits in force.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Limits")]
pub struct QueueLimits {
    pub parallel: u32,
    pub budget: Option<f64>,
    pub until: Option<Time>,
    /// The percentage of each usage window that is left unused.
    pub reserve: u32,
}

/// One of the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Limit {
    Parallel,
    Budget,
    Until,
    Reserve,
}

/// When a limit was last set, and whether by `queue set` or from the config.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Origin {
    pub at: Time,
    pub is_persons: bool,
}

impl Default for QueueLimits {
    fn default() -> Self {
        Self {
            parallel: 1,
            budget: None,
            until: None,
            reserve: 0,
        }
    }
}

impl QueueLimits {
    /// These, but with one limit as `other` has it.
    fn with(mut self, limit: Limit, other: Self) -> Self {
        match limit {
            Limit::Parallel => self.parallel = other.parallel,
            Limit::Budget => self.budget = other.budget,
            Limit::Until => self.until = other.until,
            Limit::Reserve => self.reserve = other.reserve,
        }
        self
    }
}

impl Queue {
    pub(super) fn set(&mut self, limit: Limit, wanted: QueueLimits, origin: Origin) {
        self.limits = self.limits.with(limit, wanted);
        self.origins.insert(limit, origin);
        if limit == Limit::Budget {
            self.spent = 0.0;
        }
    }

    /// What must be recorded before a task is added. `nightly` has the config's value for each of
    /// the `configured` limits, and the default for the others.
    pub fn renewal(
        &self,
        nightly: QueueLimits,
        configured: &[Limit],
        now: Time,
    ) -> Option<QueueEvent> {
        let begins_night = now - self.last_added > NIGHT_GAP;
        let lifetime = if begins_night {
            NIGHT_GAP
        } else {
            LONGEST_NIGHT
        };
        let is_due = |limit: &Limit| {
            let origin = self.origins.get(limit);
            let is_stale = origin.is_none_or(|origin| now - origin.at > lifetime);
            let has_changed = self.limits.with(*limit, nightly) != self.limits;
            is_stale && configured.contains(limit)
                || has_changed && origin.is_some_and(|origin| !origin.is_persons)
        };
        let all = [Limit::Parallel, Limit::Budget, Limit::Until, Limit::Reserve];
        let which = Vec::from_iter(all.into_iter().filter(is_due));
        (!which.is_empty()).then_some(QueueEvent::LimitsRenewed {
            which,
            limits: nightly,
        })
    }

    /// In US dollars. `None` without a budget.
    pub fn budget_left(&self) -> Option<f64> {
        self.limits
            .budget
            .map(|budget| (budget - self.spent).max(0.0))
    }

    pub fn is_over_budget(&self) -> bool {
        self.budget_left() == Some(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What happens to the queue at some hour.
    enum Step {
        /// With this budget in the config.
        Add(Option<f64>),
        Set(f64),
        Spend(f64),
    }
    use Step::*;

    #[track_caller]
    fn check(steps: &[(i64, Step)], left: Option<f64>) {
        let mut queue = Queue::default();
        for (hour, step) in steps {
            let now = Time::UNIX_EPOCH + TimeDelta::hours(100 + hour);
            match *step {
                Add(budget) => {
                    let nightly = QueueLimits {
                        budget,
                        ..QueueLimits::default()
                    };
                    let configured = Vec::from_iter(budget.map(|_| Limit::Budget));
                    if let Some(event) = queue.renewal(nightly, &configured, now) {
                        queue.apply_own(now, &event);
                    }
                    queue.last_added = now;
                }
                Set(usd) => queue.apply_own(now, &QueueEvent::QueueBudgetSet { usd: Some(usd) }),
                Spend(usd) => queue.spent += usd,
            }
        }
        assert_eq!(queue.budget_left(), left);
    }

    #[test]
    fn the_configs_budget_is_given_once_a_night() {
        let add = |hour| (hour, Add(Some(20.0)));
        check(&[add(0), (1, Spend(15.0)), add(3)], Some(5.0));
        check(&[add(0), (1, Spend(15.0)), add(13)], Some(20.0));
        check(&[add(0), (1, Spend(15.0)), add(11), add(19)], Some(5.0));
        check(&[add(0), (1, Spend(15.0)), add(11), add(22)], Some(20.0));
    }

    #[test]
    fn what_the_person_sets_stands_for_its_night_or_without_a_config_for_good() {
        let add = |hour| (hour, Add(Some(20.0)));
        check(&[(0, Set(5.0)), add(1), add(2)], Some(5.0));
        check(&[add(0), (1, Set(5.0)), add(2)], Some(5.0));
        check(&[(0, Set(5.0)), add(1), add(24)], Some(20.0));
        check(&[(0, Set(5.0)), (1, Add(None)), (48, Add(None))], Some(5.0));
    }

    #[test]
    fn a_change_to_the_config_applies_to_the_next_task() {
        check(&[(0, Add(None)), (1, Add(Some(20.0)))], Some(20.0));
        check(&[(0, Add(Some(20.0))), (1, Add(Some(30.0)))], Some(30.0));
        check(&[(0, Add(Some(20.0))), (1, Add(None))], None);
    }
}
