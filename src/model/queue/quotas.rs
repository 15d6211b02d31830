//! What the projects have learnt of their accounts' usage, and which tasks it concerns.

use std::collections::BTreeMap;

use super::Window;
use crate::model::session::account::Account;
use crate::model::session::extra_usage::PaidPeriod;
use crate::model::{Ending, Profile, Profiles, Run, State, Time, World};

/// The usage limits and windows that are known at one moment.
pub(super) struct Quotas<'a> {
    now: Time,
    profiles: Profiles,
    limits: Vec<AwaitedLimit<'a>>,
    /// The accounts whose agents have given their work up, and the ends of their limits.
    relieved: Vec<(Account<'a>, Time)>,
    extra_usage: Vec<(Account<'a>, PaidPeriod)>,
    /// Each account's latest report.
    usage: BTreeMap<Account<'a>, &'a (Time, Vec<Window>)>,
}

/// A usage limit that a project waits out, whether or not it is a task.
struct AwaitedLimit<'a> {
    of: &'a State,
    account: Account<'a>,
    until: Time,
    covers_every_model: bool,
}

impl<'a> Quotas<'a> {
    pub fn of(world: &'a World, now: Time, profiles: Profiles) -> Self {
        let mut limits = Vec::new();
        let mut extra_usage = Vec::new();
        let mut usage = BTreeMap::new();
        for state in world.projects.values() {
            let Some(run) = state.run.latest() else {
                continue;
            };
            let profile = profiles(state.agent());
            let Some(account) = Account::of(state, profile) else {
                continue;
            };
            let period = state.extra_usage.under_way(now);
            extra_usage.extend(period.map(|period| (account.clone(), period)));
            let is_waiting = !state.is_complete() && run.waits_for_limit(now);
            if let Some(until) = run.limit.until().filter(|_| is_waiting) {
                limits.push(AwaitedLimit {
                    of: state,
                    account: account.clone(),
                    until,
                    covers_every_model: covers_every_model(run, profile),
                });
            }
            if let Some(report) = state.entry.as_ref().and_then(|entry| entry.usage.as_ref()) {
                let latest = usage.entry(account).or_insert(report);
                if report.0 >= latest.0 {
                    *latest = report;
                }
            }
        }
        let relieved = world.projects.values().filter_map(|state| {
            let standby = state.lead.as_ref()?.standby.as_deref()?;
            let until = standby.limited_until.filter(|until| *until > now)?;
            Some((
                Account::of_standby(state, standby, profiles(standby.agent)),
                until,
            ))
        });
        Self {
            relieved: relieved.collect(),
            now,
            profiles,
            limits,
            extra_usage,
            usage,
        }
    }

    /// Another task's narrower limit counts too if both ask for the same model. Otherwise each
    /// task in turn would start only to meet it.
    pub fn limited_until(&self, task: &State) -> Option<Time> {
        let profile = (self.profiles)(task.agent());
        let account = Account::of(task, profile)?;
        let holds = |limit: &&AwaitedLimit| {
            let is_alike =
                || limit.of.entry.is_some() && Account::is_same_model(limit.of, task, profile);
            limit.account.matches(&account) && (limit.covers_every_model || is_alike())
        };
        let holding = self.limits.iter().filter(holds);
        holding.map(|limit| limit.until).max()
    }

    /// The end of a limit for which another project has left the task's account.
    pub fn given_up_until(&self, task: &State) -> Option<Time> {
        let account = Account::of(task, (self.profiles)(task.agent()))?;
        let alike = (self.relieved.iter()).filter(|(other, _)| other.matches(&account));
        alike.map(|(_, until)| *until).max()
    }

    /// The reset that a task waits for, since it may not pay for its account's extra usage.
    pub fn unpaid_until(&self, task: &State) -> Option<Time> {
        let account = Account::of(task, (self.profiles)(task.agent()))?;
        let of_account = (self.extra_usage.iter()).filter(|(other, _)| other.matches(&account));
        let periods = of_account.map(|(_, period)| *period);
        let first = periods.min_by_key(|period| period.since)?;
        (!task.may_pay_in(first)).then_some(first.until)
    }

    /// Those of the task's account that have not been reset since they were reported.
    pub fn windows_of(&self, task: &State) -> impl Iterator<Item = &'a Window> {
        let account = Account::of(task, (self.profiles)(task.agent()));
        let is_its = |other: &Account| account.as_ref().is_some_and(|own| own.matches(other));
        let reports = self.usage.iter().filter(|(other, _)| is_its(other));
        let latest = reports.map(|(_, report)| *report).max_by_key(|(at, _)| *at);
        self.open_windows(latest.into_iter())
    }

    /// The same of every account.
    pub fn windows(&self) -> impl Iterator<Item = &'a Window> {
        self.open_windows(self.usage.values().copied())
    }

    fn open_windows(
        &self,
        reports: impl Iterator<Item = &'a (Time, Vec<Window>)>,
    ) -> impl Iterator<Item = &'a Window> {
        let windows = reports.flat_map(|(_, windows)| windows);
        windows.filter(|window| window.resets_at > self.now)
    }
}

/// Only limits on every model are shared, so one that the run did not meet itself is of that kind.
fn covers_every_model(run: &Run, profile: &Profile) -> bool {
    match run.turn.last().map(|last| &last.end.ending) {
        Some(ending @ Ending::Failed(failure)) if ending.is_limit() => {
            (profile.limits_every_model)(&failure.message)
        }
        _ => true,
    }
}
