//! The fold of the whole log.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::{Event, Goal, Lead, Record, State};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct World {
    pub projects: BTreeMap<String, Arc<State>>,
    pub budget: Budget,
    pub guard: bool,
    /// What the sessions of unregistered projects cost, by name. A guard only looked on.
    #[serde(default)]
    pub past_spend: BTreeMap<String, f64>,
}

impl World {
    /// Replay calls this too, so it reads no clock and no config.
    pub fn apply(&mut self, record: &Record) {
        match (&record.event, &record.project) {
            (Event::GuardSet { on }, _) => self.guard = *on,
            (Event::Budget(event), project) => {
                self.budget.apply(project.as_deref(), record.at, event)
            }
            (Event::Unregistered { .. }, Some(name)) => {
                if let Some(state) = self.projects.remove(name)
                    && state.spend > 0.0
                    && state.goal != Goal::Guard
                {
                    *self.past_spend.entry(name.clone()).or_default() += state.spend;
                }
            }
            (Event::Registered { .. }, Some(name)) => {
                let mut state = State::named(name);
                state.apply(record.at, &record.event);
                self.projects.insert(name.clone(), Arc::new(state));
            }
            (event, Some(name)) => {
                if let Some(state) = self.projects.get_mut(name) {
                    Arc::make_mut(state).apply(record.at, event);
                }
            }
            (_, None) => {}
        }
    }

    /// The unfinished project whose lead matches.
    pub fn led_by(&self, matches: impl Fn(&Lead) -> bool) -> Option<&Arc<State>> {
        let mut projects = self.projects.values();
        projects.find(|state| state.driven_lead().is_some_and(&matches))
    }

    /// The names of the guards that are left over once the guard is off.
    pub fn unwanted_guards(&self) -> Vec<String> {
        let projects = self.projects.values();
        let guards = projects.filter(|state| !self.guard && state.goal == Goal::Guard);
        guards.map(|state| state.name.clone()).collect()
    }

    /// `stem-1`, or the next number that no project has.
    pub fn numbered_name(&self, stem: &str) -> String {
        let prefix = format!("{stem}-");
        let numbers = self
            .projects
            .keys()
            .filter_map(|name| name.strip_prefix(&prefix)?.parse::<u32>().ok());
        format!("{prefix}{}", u64::from(numbers.max().unwrap_or(0)) + 1)
    }
}
