//! The todo list, rebuilt from the calls that made it.
//!
//! Claude Code's own task files will not do: it deletes them once every task is complete.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use crate::model::Time;
use crate::model::plan::Todo;

const MAX_TODOS: usize = 1000;
/// Enough for each todo to be made, begun and completed.
const MAX_RECENT: usize = 3 * MAX_TODOS;
const MAX_TEXT_CHARS: usize = 300;

/// A session's todo list. Subagents' files are read after its own, so changes are sorted by time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Todos {
    /// The list before the first of `recent`.
    settled: TodoList,
    recent: VecDeque<MadeChange>,
    /// The list after the last of `recent`.
    current: TodoList,
    /// Those that left the list in this turn while they were open.
    pub dropped: Vec<Todo>,
}

#[derive(Clone, Debug, PartialEq)]
struct MadeChange {
    at: Option<Time>,
    change: TodoChange,
    /// The id that a new task was given.
    created: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct TodoList(Vec<(String, Todo)>);

/// What a call will do to the list, once its result shows that it ran.
#[derive(Clone, Debug, PartialEq)]
pub enum TodoChange {
    Create(Todo),
    Update {
        id: String,
        text: Option<String>,
        status: Option<String>,
    },
    Replace(Vec<Todo>),
}

impl TodoChange {
    pub fn of(tool: &str, input: &Value) -> Option<Self> {
        let todo = |text: &Value, status: &Value| {
            let text = short(text)?;
            let done = status == "completed";
            Some(Todo { text, done })
        };
        match tool {
            "TaskCreate" => todo(&input["subject"], &Value::Null).map(Self::Create),
            "TaskUpdate" => Some(Self::Update {
                id: id_of(&input["taskId"]),
                text: short(&input["subject"]),
                status: short(&input["status"]),
            }),
            "TodoWrite" => {
                let items = input["todos"].as_array()?.iter().take(MAX_TODOS);
                let todos = items.filter_map(|item| todo(&item["content"], &item["status"]));
                Some(Self::Replace(todos.collect()))
            }
            _ => None,
        }
    }
}

impl Todos {
    pub fn list(&self) -> Vec<Todo> {
        Vec::from_iter(self.current.0.iter().map(|(_, todo)| todo.clone()))
    }

    pub fn apply(&mut self, change: TodoChange, result: &Value, at: Option<Time>) {
        if result["success"] == false {
            return;
        }
        let may_drop = match &change {
            TodoChange::Update { status, .. } => status.as_deref() == Some("deleted"),
            other => matches!(other, TodoChange::Replace(_)),
        };
        let before = if may_drop { self.list() } else { Vec::new() };
        let is_later = |made: &&MadeChange| at.is_some() && made.at > at;
        let later = self.recent.iter().rev().take_while(is_later).count();
        if matches!(change, TodoChange::Replace(_)) {
            self.recent.drain(..self.recent.len() - later);
        }
        let created = id_of(&result["task"]["id"]);
        let made = MadeChange {
            at,
            change,
            created,
        };
        self.recent.insert(self.recent.len() - later, made.clone());
        if later == 0 {
            self.current.apply(made);
        } else {
            self.current = self.settled.clone();
            for made in &self.recent {
                self.current.apply(made.clone());
            }
        }
        if may_drop {
            let kept: HashSet<_> = self.current.0.iter().map(|(_, todo)| &todo.text).collect();
            self.dropped.extend(
                before
                    .into_iter()
                    .filter(|todo| !todo.done && !kept.contains(&todo.text)),
            );
            self.dropped.truncate(MAX_TODOS);
        }
        let excess = self.recent.len().saturating_sub(MAX_RECENT);
        self.recent
            .drain(..excess)
            .for_each(|made| self.settled.apply(made));
    }
}

impl TodoList {
    fn apply(&mut self, made: MadeChange) {
        match made.change {
            TodoChange::Create(todo) => self.create(made.created, todo),
            TodoChange::Update { id, text, status } => self.update(&id, text, status.as_deref()),
            TodoChange::Replace(todos) => {
                let unnumbered = |todo| (String::new(), todo);
                self.0 = todos.into_iter().map(unnumbered).collect();
            }
        }
    }

    fn create(&mut self, id: String, todo: Todo) {
        // Numbering may start again after the files are deleted. An open task whose number is
        // given out again is one that the model can no longer reach.
        self.0.retain(|(known, old)| *known != id || old.done);
        if self.0.len() >= MAX_TODOS {
            let oldest_done = self.0.iter().position(|(_, todo)| todo.done);
            self.0.remove(oldest_done.unwrap_or(0));
        }
        self.0.push((id, todo));
    }

    fn update(&mut self, id: &str, text: Option<String>, status: Option<&str>) {
        let Some(index) = self.0.iter().rposition(|(known, _)| known == id) else {
            return;
        };
        let todo = &mut self.0[index].1;
        if let Some(text) = text {
            todo.text = text;
        }
        match status {
            Some("deleted") => drop(self.0.remove(index)),
            Some(status) => todo.done = status == "completed",
            None => {}
        }
    }
}

fn short(text: &Value) -> Option<String> {
    Some(text.as_str()?.chars().take(MAX_TEXT_CHARS).collect())
}

fn id_of(id: &Value) -> String {
    short(id).unwrap_or_else(|| id.to_string())
}
