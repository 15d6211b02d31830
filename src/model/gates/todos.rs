//! No todo is open.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::decision::Situation;
use crate::model::{Goal, Run, State, Todo};

pub fn judge(work: &Candidate) -> Judgement {
    match blocking_todos(work.state, work.run).next() {
        Some(_) => Ruling::HandBack(Shortfall::ForDecision(Situation::OpenTodos)),
        None => Ruling::Pass,
    }
    .into()
}

/// A loop starts in the middle of a conversation, and does not answer for the todos that it found.
pub fn blocking_todos<'a>(state: &'a State, run: &'a Run) -> impl Iterator<Item = &'a Todo> {
    let is_loop = matches!(state.goal, Goal::Loop(_));
    let is_inherited = |todo: &Todo| run.phase.inherited_todos.contains(&todo.digest());
    state
        .open_todos()
        .filter(move |todo| !(is_loop && is_inherited(todo)))
}
