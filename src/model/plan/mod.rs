//! A person's plan: as it was pinned at the start, and as its file has changed since.
//!
//! Invariant: a todo that was open leaves the work only by a tick, by a person's edit, or with a
//! finding.

pub(super) mod following;
mod likeness;
pub(super) mod prompts;
mod state;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::following::edits;
pub use self::state::PlanState;

pub const MOST_BOXES: usize = 5000;

/// A plan as it was pinned: what the config's `phases` do not say, with an entry for each of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Plan {
    pub format: Format,
    /// The text that every phase is shown, and none is told to do.
    pub background: String,
    /// The headings of the sections that are never work.
    pub left_out: Vec<String>,
    pub phases: Vec<PlanPhase>,
    pub boxes: Vec<Checkbox>,
    /// Which of Taskmaster's lists it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
}

/// The kind of file that a plan is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    #[default]
    Markdown,
    /// Markdown with its todos in the front matter, as Cursor writes it.
    FrontMatter,
    /// Ralph's `prd.json`.
    Stories,
    /// Taskmaster's `tasks.json`.
    Tasks,
}

/// Where a phase begins in the file, and whether it was finished before the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanPhase {
    pub line: usize,
    pub finished: bool,
}

/// One box of the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkbox {
    pub text: String,
    pub done: bool,
    pub role: Role,
}

/// What a box means for the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Todo {
        phase: usize,
    },
    Optional,
    ForPerson,
    /// For later, for a rollback, out of scope or struck through.
    LeftOut,
    /// No todo by itself, but a todo may come to look like this once it is ticked.
    Remark,
}

/// One box, followed through the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanEntry {
    pub text: String,
    pub role: Role,
    pub mark: Mark,
    pub author: Author,
}

/// What has become of a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    Open,
    Done,
    /// It was taken out by a person, or by the session that had added it.
    Withdrawn,
    /// The session took it out during that phase, while it was open.
    Vanished {
        phase: usize,
    },
}

/// Who wrote a box, or changed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Author {
    Person,
    Session,
}

/// What an observation shows of the plan's file.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum PlanSighting {
    /// It cannot be read, or has not been searched for yet.
    #[default]
    Unknown,
    Found(PlanFile),
    Gone,
}

/// The file as it reads now. The roles of its boxes refer to these phases, not the pinned ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanFile {
    pub moved_to: Option<PathBuf>,
    pub phases: Vec<String>,
    pub boxes: Vec<Checkbox>,
}

/// A change to the plan's file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
pub enum PlanEvent {
    PlanMoved { file: PathBuf },
    PlanEdited { edits: Vec<Edit> },
}

/// The entry at that place from now on. A place past the end adds one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub place: usize,
    pub entry: PlanEntry,
}

/// One item of work, from the session's own list or from a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub done: bool,
}

impl Todo {
    /// Stands for the todo where only its identity matters.
    pub fn digest(&self) -> u32 {
        crc32fast::hash(self.text.as_bytes())
    }
}
