//! The ways in which a session shows itself: hooks, registry and transcript, each with its own
//! delay.

use std::collections::VecDeque;

use chrono::TimeDelta;

use super::chance::Chance;
use claude_watchdog::agents::claude::tracker::{RegistryStatus, Signal, TurnProgress};
use claude_watchdog::model::plan::Todo;
use claude_watchdog::model::project::looping::Calls;
use claude_watchdog::model::{Marker, Process, Receipt, Time};

/// All that a transcript says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Written {
    pub turn: TurnProgress,
    pub receipts: Vec<(Marker, Receipt)>,
    pub prompt: Option<String>,
    pub calls: Calls,
    pub todos: Vec<Todo>,
}

/// Things on their way to us. They keep their order among themselves, but not with other sources.
pub struct Late<T>(VecDeque<(Time, T)>);

impl<T> Default for Late<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Late<T> {
    /// In a storm, as on a machine under load, it may take seconds.
    pub fn send(&mut self, item: T, chance: &mut Chance) {
        let longest = if chance.strikes(6) { 4000 } else { 300 };
        self.0
            .push_back((chance.now + chance.span(0..longest), item));
    }

    pub fn send_at_once(&mut self, item: T) {
        self.hurry();
        self.0.push_back((Time::UNIX_EPOCH, item));
    }

    pub fn hurry(&mut self) {
        self.hurry_to(Time::UNIX_EPOCH);
    }

    pub fn hurry_to(&mut self, latest: Time) {
        self.0.iter_mut().for_each(|(at, _)| *at = latest.min(*at));
    }

    fn take_due(&mut self, now: Time) -> Vec<T> {
        let due = std::iter::from_fn(|| self.0.pop_front_if(|(at, _)| *at <= now));
        due.map(|(_, item)| item).collect()
    }

    fn next(&self) -> Option<Time> {
        self.0.front().map(|(at, _)| *at)
    }

    fn shift(&mut self, jump: TimeDelta) {
        self.0.iter_mut().for_each(|(at, _)| *at += jump);
    }
}

/// A file that is rewritten late.
#[derive(Default)]
pub struct Trailing<T> {
    pub shown: T,
    /// How often it has changed.
    pub changes: u64,
    latest: T,
    pub on_the_way: Late<T>,
}

impl<T: Clone + PartialEq> Trailing<T> {
    pub fn write(&mut self, value: T, chance: &mut Chance) {
        if value != self.latest {
            self.latest = value.clone();
            self.on_the_way.send(value, chance);
        }
    }

    /// Whether it has changed.
    pub fn catch_up(&mut self, now: Time) -> bool {
        let last = self.on_the_way.take_due(now).pop();
        self.changes += u64::from(last.is_some());
        last.map(|value| self.shown = value).is_some()
    }
}

#[derive(Default)]
pub struct Sources {
    pub hooks: Late<(Process, Signal)>,
    /// The calls that have reached the supervisor, and that no observation has taken yet.
    pub heard: Vec<(Process, Signal)>,
    pub registry: Trailing<RegistryStatus>,
    pub transcript: Trailing<Written>,
}

impl Sources {
    /// Whether anything came that wakes the supervisor. A transcript's new line does not.
    pub fn catch_up(&mut self, now: Time) -> bool {
        let calls = self.hooks.take_due(now);
        let has_calls = !calls.is_empty();
        self.heard.extend(calls);
        self.transcript.catch_up(now);
        self.registry.catch_up(now) || has_calls
    }

    pub fn next_change(&self) -> Option<Time> {
        let files = [
            self.registry.on_the_way.next(),
            self.transcript.on_the_way.next(),
        ];
        files.into_iter().chain([self.hooks.next()]).flatten().min()
    }

    pub fn shift(&mut self, jump: TimeDelta) {
        self.hooks.shift(jump);
        self.registry.on_the_way.shift(jump);
        self.transcript.on_the_way.shift(jump);
    }
}
