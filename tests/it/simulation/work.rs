//! The work as it really stands, and the todo list that the model keeps of it.
//!
//! The model is lazy but honest: it does what is on its list, and what is not only when it is asked
//! to confirm. The list, like Claude Code's, does not outlast its conversation.

use super::chance::{Chance, Sabotage};
use claude_watchdog::model::checkpoints::{Content, Scan, Tree};
use claude_watchdog::model::plan::Todo;
use claude_watchdog::model::{Goal, State};

#[derive(Default)]
pub struct Work {
    /// What is still to do, whether or not it is on the list.
    left: Vec<String>,
    pub todos: Vec<Todo>,
    edits: u64,
    is_broken: bool,
    /// The count of edits when the last iteration began, and when the next did.
    iteration: (u64, u64),
}

impl Work {
    pub fn of(items: usize) -> Self {
        let mut work = Self {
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

    /// The model drops an open todo without doing it. One that nobody has seen could not be missed.
    pub fn delete_todo(&mut self, seen: &[Todo], chance: &mut Chance) {
        let is_open = |todo: &Todo| !todo.done && seen.contains(todo);
        if let Some(place) = self.todos.iter().rposition(is_open) {
            chance.note("model", ("deletes", self.todos.remove(place)));
        }
    }

    /// Does one turn's work. Returns whether it edited a file.
    pub fn advance(&mut self, is_confirming: bool, chance: &mut Chance) -> bool {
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
        let edits = self.left.len() < before || self.is_broken || chance.strikes(3);
        if edits {
            self.edits += 1;
            self.is_broken = chance.strikes(3);
        }
        edits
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
