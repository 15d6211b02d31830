//! Passed checks and worked-off todos, each with what it was gathered on.
//!
//! Invariant: a piece of evidence stops counting when the content, the commands or the conversation
//! are no longer those that it names.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::checkpoints::{Content, Scan};
use crate::model::plan::Todo;
use crate::model::{ConversationId, Lead, push_bounded};

const REMEMBERED_PASSES: usize = 16;
const REMEMBERED_TODOS: usize = 256;

/// A digest of the commands of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckDigest(u32);

impl CheckDigest {
    pub fn of(commands: &[&str]) -> Self {
        Self(crc32fast::hash(commands.join("\0").as_bytes()))
    }
}

/// A check that passed. Only `Passes::add` makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Pass")]
pub struct PassedCheck {
    scan: Scan,
    commands: CheckDigest,
}

impl PassedCheck {
    pub fn scan(self) -> Scan {
        self.scan
    }
}

/// The run's latest passes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Passes(VecDeque<PassedCheck>);

impl Passes {
    pub(in crate::model) fn add(&mut self, scan: Scan, commands: CheckDigest) -> PassedCheck {
        let pass = PassedCheck { scan, commands };
        push_bounded(&mut self.0, pass, REMEMBERED_PASSES);
        pass
    }

    pub fn find(&self, content: Content, commands: CheckDigest) -> Option<PassedCheck> {
        let is_wanted =
            |pass: &&PassedCheck| pass.scan.content == content && pass.commands == commands;
        self.0.iter().rfind(is_wanted).copied()
    }
}

/// What the todo list has shown of a phase's work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TodoEvidence {
    /// The conversation in which a todo was last ticked.
    ticked_in: Option<ConversationId>,
    /// Digests of the todos that left the list while they were open, and have not come back.
    abandoned: VecDeque<u32>,
}

impl TodoEvidence {
    pub(in crate::model) fn note_tick(&mut self, lead: Option<&Lead>) {
        self.ticked_in = lead.map(|lead| lead.conversation.clone());
    }

    pub(in crate::model) fn forget_ticks(&mut self) {
        self.ticked_in = None;
    }

    pub(in crate::model) fn note_removals(&mut self, old: &[Todo], new: &[Todo]) {
        let listed: Vec<_> = new.iter().map(Todo::digest).collect();
        self.abandoned.retain(|digest| !listed.contains(digest));
        let open = old.iter().filter(|todo| !todo.done).map(Todo::digest);
        for digest in open.filter(|digest| !listed.contains(digest)) {
            push_bounded(&mut self.abandoned, digest, REMEMBERED_TODOS);
        }
    }

    pub fn is_abandoned(&self, todo: &Todo) -> bool {
        self.abandoned.contains(&todo.digest())
    }

    /// Whether a list with nothing open shows the work to be done. It does not if open todos were
    /// deleted, or were left behind in another conversation.
    pub fn vouches(&self, lead: &Lead, todos: &[Todo]) -> bool {
        let is_this_list = |conversation: &ConversationId| {
            *conversation == lead.conversation || todos.iter().any(|todo| todo.done)
        };
        self.abandoned.is_empty() && self.ticked_in.as_ref().is_some_and(is_this_list)
    }
}
