//! What the scripted agent does, and how far it has got.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Deserialize;
use serde_json::json;

use crate::model::plan::Todo;

/// A turn plays steps up to and including the first that ends it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ScriptStep {
    /// Writes a file, and its folders.
    Write { path: PathBuf, text: String },
    /// Replaces a text in a file.
    Replace {
        path: PathBuf,
        old: String,
        new: String,
    },
    /// Replaces the todo list.
    Todos(Vec<String>),
    /// Completes a todo, counted from 1.
    Tick(usize),
    /// Commits everything, with this message.
    Commit(String),
    /// Runs a program with its arguments.
    Run(Vec<String>),
    /// Asks permission for a command, and waits for the answer. It runs nothing.
    Ask(String),
    /// Stays busy until this file exists.
    Await(PathBuf),
    /// Charges the next message this many output tokens.
    Tokens(u64),
    /// Ends the turn with these words.
    Reply(String),
    /// Ends the turn with this HTTP status from the API.
    Fail(u16),
    /// Ends the turn at a usage limit that resets in this many seconds.
    Limit(u32),
    /// Falls silent until interrupted.
    Hang,
    /// Dies without cleaning up.
    Crash,
}

/// A JSON array of steps. The position is kept beside it, so a restart carries on.
pub struct Script {
    path: PathBuf,
    steps: Vec<ScriptStep>,
    played: usize,
}

impl Script {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let cannot = || format!("cannot read the script {}", path.display());
        let text = fs::read_to_string(path).with_context(cannot)?;
        let position = fs::metadata(path.with_added_extension("played"));
        Ok(Self {
            path: path.to_owned(),
            steps: serde_json::from_str(&text).with_context(cannot)?,
            played: position.map_or(Ok(0), |file| file.len().try_into())?,
        })
    }

    /// Past the end, the agent claims to be done.
    pub fn advance(&mut self) -> io::Result<ScriptStep> {
        let Some(step) = self.steps.get(self.played) else {
            return Ok(ScriptStep::Reply("Done.".into()));
        };
        // A tally, because no kill can leave one byte half written.
        self.append("played", ".")?;
        self.played += 1;
        Ok(step.clone())
    }

    /// The list as the steps so far have left it.
    pub fn todos(&self) -> Vec<Todo> {
        let mut todos = Vec::new();
        for step in self.steps.iter().take(self.played) {
            if let ScriptStep::Todos(texts) = step {
                let open = |text| Todo { text, done: false };
                todos = texts.iter().cloned().map(open).collect();
            } else if let ScriptStep::Tick(number) = step
                && let Some(todo) = todos.get_mut(number.wrapping_sub(1))
            {
                todo.done = true;
            }
        }
        todos
    }

    /// Keeps what the agent was told, one JSON string a line.
    pub fn note_heard(&self, text: &str) -> io::Result<()> {
        self.append("heard", &format!("{}\n", json!(text)))
    }

    fn append(&self, extension: &str, text: &str) -> io::Result<()> {
        let path = self.path.with_added_extension(extension);
        let mut file = OpenOptions::new().append(true).create(true).open(path)?;
        file.write_all(text.as_bytes())
    }
}
