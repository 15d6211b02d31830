//! The phase under way: its stage, its progress, and what speaks for its work.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::attempts::Attempts;
use super::run::FoldContext;
use crate::model::checkpoints::{Content, Scan, Tree};
use crate::model::plan::Todo;
use crate::model::proof::{AuditState, TodoEvidence};
use crate::model::{Circles, OwnWork, Purpose, WorkAccount, push_bounded};

const REMEMBERED: usize = 256;

/// The phase under way. Nothing of it is carried into the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub index: usize,
    pub name: String,
    pub stage: Stage,

    /// The last reading of the folder.
    pub latest: Option<Scan>,
    /// The folder before the work, and after a first check that wrote in it.
    untouched: Vec<Tree>,
    /// The trees that the folder has been, so that going back to one is no progress.
    trees: VecDeque<Tree>,
    /// Digests of the completed todos, so that ticking one twice is no progress.
    completed: VecDeque<u32>,
    /// How many were completed since the last turn ended.
    newly_completed: u32,
    /// Digests of the todos that were open before its first turn.
    pub inherited_todos: Vec<u32>,

    pub circles: Circles,
    pub todo_evidence: TodoEvidence,
    /// What the session left unchanged when it was asked to confirm the work.
    pub confirmed: Option<Content>,
    /// How often it has been asked, since a todo was completed or a person spoke.
    pub confirmations: u32,
    /// What a person approved, as the session had left it.
    pub approved: Option<Content>,
    pub audit: AuditState,
    #[serde(flatten)]
    pub account: WorkAccount,
    #[serde(default)]
    pub attempts: Attempts,
}

/// How far a phase has got. An adopted session may be at work before the phase is opened or
/// briefed, so the first two stages say whether a turn has run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// Git has yet to take its baseline and make its branch.
    Unopened { begun: bool },
    /// `note` is what git has to add to the first prompt.
    Opened { note: Option<String>, begun: bool },
    /// The model has had the first prompt.
    Briefed,
    /// The work was accepted. Later turns only commit it, or mend it for CI and reviewers.
    Closing,
}

impl Default for Stage {
    fn default() -> Self {
        Self::Unopened { begun: false }
    }
}

impl Phase {
    pub(in crate::model) fn new(index: usize, name: &str) -> Self {
        Self {
            index,
            name: name.into(),
            ..Self::default()
        }
    }

    /// Whether a turn has run in it.
    pub fn has_begun(&self) -> bool {
        match self.stage {
            Stage::Unopened { begun } | Stage::Opened { begun, .. } => begun,
            Stage::Briefed | Stage::Closing => true,
        }
    }

    pub(in crate::model) fn open(&mut self, note: Option<String>) {
        if let Stage::Unopened { begun } = self.stage {
            self.stage = Stage::Opened { note, begun };
        }
    }

    pub(in crate::model) fn begin(&mut self) {
        if let Stage::Unopened { begun } | Stage::Opened { begun, .. } = &mut self.stage {
            *begun = true;
        }
    }

    pub(in crate::model) fn brief(&mut self) {
        if self.stage != Stage::Closing {
            self.stage = Stage::Briefed;
        }
    }

    pub(in crate::model) fn reopen(&mut self) {
        self.circles.count = 0;
        self.todo_evidence.forget_ticks();
        self.confirmed = None;
        self.confirmations = 0;
        self.approved = None;
    }

    pub fn has_changed(&self) -> bool {
        self.latest
            .is_none_or(|scan| !self.untouched.contains(&scan.tree))
    }

    pub(in crate::model) fn see_untouched(&mut self, scan: Scan) {
        self.untouched.push(scan.tree);
        self.see(scan);
    }

    /// What a merge brings is no work of the phase. So a folder that was untouched is seen anew, and
    /// stays so.
    pub(in crate::model) fn note_merge(&mut self) {
        if !self.has_changed() {
            self.latest = None;
        }
    }

    pub(super) fn hear_reply(&mut self, reply: &str, asked: Option<Purpose>, changed_files: bool) {
        let has_work = self.has_changed();
        self.account.hear(reply, asked, changed_files, has_work);
    }

    pub(in crate::model) fn see(&mut self, scan: Scan) {
        self.latest = Some(scan);
        self.trees.retain(|tree| *tree != scan.tree);
        push_bounded(&mut self.trees, scan.tree, REMEMBERED);
    }

    /// Returns whether the turn made progress: a completed todo, or a new tree of its own making.
    pub(super) fn end_turn(&mut self, left: Option<Scan>, work: Option<&OwnWork>) -> bool {
        self.begin();
        let completed = std::mem::take(&mut self.newly_completed);
        let is_new = left.is_some_and(|scan| !self.trees.contains(&scan.tree));
        if let Some(scan) = left {
            self.see(scan);
        }
        self.circles.end_turn(work, completed > 0);
        completed > 0 || is_new && work != Some(&OwnWork::None)
    }

    /// Returns whether a todo was completed for the first time.
    pub(super) fn change_todos(&mut self, context: &FoldContext, new: &[Todo]) -> bool {
        let old = context.todos;
        let begun = self.has_begun();
        if begun {
            self.todo_evidence
                .note_removals(context.unplanned_todos, new);
        } else {
            let open = new.iter().filter(|todo| !todo.done);
            self.inherited_todos = open.map(Todo::digest).collect();
        }
        let is_newly_done = |todo: &&Todo| {
            let is_same = |known: &&Todo| known.text == todo.text;
            let mut earlier = old.iter().filter(is_same).peekable();
            // A todo that was done before the phase began says nothing of the phase's work.
            let came_done = begun && earlier.peek().is_none();
            todo.done && (came_done || earlier.any(|known| !known.done))
        };
        let before = self.newly_completed;
        for todo in new.iter().filter(is_newly_done) {
            self.todo_evidence.note_tick(context.lead);
            if !self.completed.contains(&todo.digest()) {
                push_bounded(&mut self.completed, todo.digest(), REMEMBERED);
                self.newly_completed += 1;
                self.confirmations = 0;
            }
        }
        self.newly_completed > before
    }
}
