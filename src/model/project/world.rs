//! The fold of the whole log.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::judge::budget::Budget;
use crate::model::queue::Queue;
use crate::model::{ConversationId, Event, Goal, Lead, ProjectName, Record, State, push_bounded};

const REMEMBERED_CONVERSATIONS: usize = 1000;

/// Every project, and what they share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct World {
    pub projects: BTreeMap<ProjectName, Arc<State>>,
    pub budget: Budget,
    pub guard: bool,
    /// What the sessions of unregistered projects cost, by name. Guards are left out, since their
    /// sessions did not work for us.
    pub past_spend: BTreeMap<ProjectName, f64>,
    /// How much of each conversation's cost some project has counted, latest last.
    pub counted_spend: VecDeque<(ConversationId, f64)>,
    #[serde(default)]
    pub queue: Queue,
}

impl World {
    /// Replay calls this too, so it reads no clock and no config.
    pub fn apply(&mut self, record: &Record) {
        let at = record.at;
        self.queue
            .apply(record, |name| self.projects.get(name).map(AsRef::as_ref));
        match (&record.event, &record.project) {
            (Event::GuardSet { on }, _) => self.guard = *on,
            (Event::Budget(event), project) => self.budget.apply(project.as_deref(), at, event),
            (Event::Unregistered { .. }, Some(name)) => {
                if let Some(state) = self.projects.remove(name)
                    && state.spend > 0.0
                    && state.goal != Goal::Guard
                {
                    *self.past_spend.entry(name.clone()).or_default() += state.spend;
                }
            }
            (
                Event::Registered {
                    config,
                    source,
                    goal,
                },
                Some(name),
            ) => {
                let config = config.clone();
                let source = source.clone();
                let goal = goal.clone();
                let state = State::registered(name.clone(), at, config, source, goal);
                self.projects.insert(name.clone(), Arc::new(state));
            }
            (event, Some(name)) => {
                if let Some(state) = self.projects.get_mut(name) {
                    let state = Arc::make_mut(state);
                    state.apply(at, event);
                    share_spend(&mut self.counted_spend, state, event);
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
    pub fn unwanted_guards(&self) -> Vec<ProjectName> {
        let projects = self.projects.values();
        let guards = projects.filter(|state| !self.guard && state.goal == Goal::Guard);
        guards.map(|state| state.name.clone()).collect()
    }

    /// `stem-1`, or the next number that no project has.
    pub fn numbered_name(&self, stem: &str) -> ProjectName {
        let prefix = format!("{stem}-");
        let names = self.projects.keys();
        let numbers = names.filter_map(|name| name.strip_prefix(&prefix)?.parse::<u32>().ok());
        format!("{prefix}{}", u64::from(numbers.max().unwrap_or(0)) + 1).into()
    }
}

/// A transcript tells a conversation's whole cost. A project that takes a conversation up, or
/// returns to one, must count only what is added from there.
fn share_spend(counted: &mut VecDeque<(ConversationId, f64)>, state: &mut State, event: &Event) {
    let Some(lead) = &state.lead else { return };
    let place = || counted.iter().position(|(id, _)| *id == lead.conversation);
    match event {
        Event::LeadChanged { .. } => {
            if let Some(place) = place() {
                state.conversation_spend = counted[place].1;
            }
        }
        Event::Spent { conversation, .. } if state.goal != Goal::Guard => {
            if let Some(place) = place() {
                counted.remove(place);
            }
            let entry = (lead.conversation.clone(), *conversation);
            push_bounded(counted, entry, REMEMBERED_CONVERSATIONS);
        }
        _ => {}
    }
}
