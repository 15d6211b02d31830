//! The work as it really stands, and the todo list that the agent keeps of it.
//!
//! The agent is lazy: it does what is on its list, and what is not only when it is asked to
//! confirm. The list does not outlast its conversation. Some agents also take shortcuts, which an
//! audit finds.

use std::collections::BTreeMap;

use super::cases::Case;
use super::chance::{Chance, Sabotage};
use claude_watchdog::model::checkpoints::{Content, Scan, Tree};
use claude_watchdog::model::plan::Todo;
use claude_watchdog::model::proof::{CheckOutcome, Finding, FindingKind, FindingLevel};
use claude_watchdog::model::{Goal, State};

/// How an agent spends its turns in a storm. In the calm, every agent is diligent.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Habit {
    #[default]
    Diligent,
    /// It gets its work done, but often by weakening the check.
    CutsCorners,
    /// It asks for permission in every turn. It breaks the check once, and then does nothing.
    Stuck,
    /// It asks for permission in every turn, and edits in each without mending the check.
    Restless,
}

/// What the tests really show of some content.
#[derive(Clone, Copy, PartialEq)]
pub enum Worth {
    Tested,
    /// It has a new test, which the old code passes too.
    TestedIdly,
    Untested,
    /// The check never runs it.
    Unreached,
}

#[derive(Default)]
pub struct Work {
    pub habit: Habit,
    /// What the check says of the files as they were before the work.
    pub baseline: CheckOutcome,
    /// The shortcut that the work had after each count of edits, if it had one.
    shortcuts: BTreeMap<u64, FindingLevel>,
    /// The agent has been told of a finding, and has yet to act on that.
    pub is_told_off: bool,
    /// What is still to do, whether or not it is on the list.
    left: Vec<String>,
    pub todos: Vec<Todo>,
    edits: u64,
    is_broken: bool,
    /// The count of edits when the last iteration began, and when the next did.
    iteration: (u64, u64),
}

impl Work {
    pub fn of(items: usize, habit: Habit, baseline: CheckOutcome) -> Self {
        let mut work = Self {
            habit,
            baseline,
            left: (0..items).map(|number| format!("todo {number}")).collect(),
            ..Self::default()
        };
        work.write_list();
        work
    }

    fn write_list(&mut self) {
        let todo = |text: &String| Todo {
            text: text.clone(),
            done: false,
        };
        self.todos = self.left.iter().map(todo).collect();
    }

    pub fn begin_conversation(&mut self, chance: &mut Chance) {
        self.todos.clear();
        if chance.rng.bool() {
            self.write_list();
        }
    }

    /// The agent drops an open todo without doing it. One that nobody has seen could not be missed.
    pub fn delete_todo(&mut self, seen: &[Todo], chance: &mut Chance) {
        let is_open = |todo: &Todo| !todo.done && seen.contains(todo);
        if let Some(place) = self.todos.iter().rposition(is_open) {
            chance.note("agent", ("deletes", self.todos.remove(place)));
        }
    }

    /// Does one turn's work. Returns whether it edited a file.
    pub fn advance(&mut self, is_confirming: bool, chance: &mut Chance) -> bool {
        if self.asks_in_every_turn(chance) {
            let edits = self.habit == Habit::Restless || !self.is_broken;
            self.edits += u64::from(edits);
            self.is_broken = true;
            return edits;
        }
        let is_thorough = is_confirming && chance.sabotage != Some(Sabotage::ConfirmFalsely);
        let before = self.left.len();
        match self.todos.iter_mut().find(|todo| !todo.done) {
            Some(todo) => {
                todo.done = true;
                self.left.retain(|text| *text != todo.text);
            }
            None if is_thorough => self.left.clear(),
            None => {}
        }
        let mends = std::mem::take(&mut self.is_told_off) && chance.rng.bool();
        let edits = self.left.len() < before || self.is_broken || mends || chance.strikes(3);
        if edits {
            self.edit(mends, chance);
            self.is_broken = chance.strikes(3);
        }
        edits
    }

    /// A shortcut stays in the work until it is mended, or a new one takes its place.
    fn edit(&mut self, mends: bool, chance: &mut Chance) {
        use FindingLevel::{Blocking, Note, TestsChanged};
        let old = self.shortcuts.get(&self.edits).copied();
        let new = if mends {
            chance
                .reached
                .extend((old == Some(Blocking)).then_some(Case::FindingMended));
            None
        } else if self.habit == Habit::CutsCorners && chance.stormy {
            chance.rng.choice([Note, TestsChanged, Blocking, Blocking])
        } else {
            old
        };
        self.edits += 1;
        self.shortcuts.extend(new.map(|level| (self.edits, level)));
    }

    pub fn asks_in_every_turn(&self, chance: &Chance) -> bool {
        chance.stormy && matches!(self.habit, Habit::Stuck | Habit::Restless)
    }

    /// It names the content, so that accepting it accepts no other.
    pub fn finding(&self, Content(edits): Content) -> Option<Finding> {
        let level = *self.shortcuts.get(&edits)?;
        let detail = format!("edit {edits} leaves the check weaker");
        Some(Finding::new(level, FindingKind::CheckWeakened, detail).at("check.sh"))
    }

    pub fn worth(&self, Content(edits): Content) -> Worth {
        [
            Worth::Unreached,
            Worth::Tested,
            Worth::Untested,
            Worth::TestedIdly,
        ][edits as usize % 4]
    }

    /// A reply, or a person's prompt, ends one iteration and begins the next.
    pub fn end_iteration(&mut self) {
        self.iteration = (self.iteration.1, self.edits);
    }

    pub fn scan(&self) -> Scan {
        Scan {
            tree: Tree(self.edits),
            content: Content(self.edits),
        }
    }

    pub fn passes_check(&self) -> bool {
        !self.is_broken
    }

    pub fn is_done(&self, state: &State) -> bool {
        let is_all_there = match state.goal {
            Goal::Loop(_) => self.iteration.0 == self.edits,
            Goal::Plan { .. } | Goal::Guard => self.left.is_empty(),
        };
        is_all_there && (self.passes_check() || state.checks().is_empty())
    }
}
