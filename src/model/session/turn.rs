//! Where the lead is in its turn, how the one before ended, and what that left running.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::checkpoints::{Content, Scan};
use crate::model::project::looping::IterationVerdict;
use crate::model::proof::PassedCheck;
use crate::model::{Time, TurnId, push_bounded};

const REMEMBERED_TASKS: usize = 64;

/// Where the lead is in its turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Turn {
    #[default]
    NotYet,
    Running {
        last: Option<LastTurn>,
        /// A person has been told that a tool or a background task takes long.
        long_work_reported: bool,
    },
    Over {
        last: LastTurn,
        check: CheckState,
    },
    /// The conversation no longer shows the last turn, as after `/clear`.
    Cleared {
        last: LastTurn,
    },
}

/// The last turn that ended, and what has come of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastTurn {
    pub end: TurnEnd,
    /// The folder as the turn left it. A guard reads none.
    pub left: Option<Scan>,
    /// Its own work left the files other than it found them, or we do not know how it found them.
    pub changed_files: bool,
    pub referral: Referral,
    /// How a loop has counted it.
    pub iteration: Option<IterationVerdict>,
}

/// How far the check has got with the turn that is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CheckState {
    Open,
    Failed {
        command: String,
        output: String,
    },
    Passed(PassedCheck),
    /// The gates before a person's approval have all passed, on the content of this pass.
    Proved(PassedCheck),
}

/// What a person has had to do with a turn that is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Referral {
    None,
    /// They said `resume`, but had not been shown the turn as a question.
    Resumed,
    /// It was put to them as a question.
    Asked,
    /// They were asked, and said `resume`: go on without an answer.
    Waived,
}

/// A turn that is over, as its transcript tells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub id: TurnId,
    pub ending: Ending,
    /// Tool calls since the prompt or hook answer that began it.
    pub tools: u32,
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    /// The end of the reply, a few thousand characters at most.
    Replied(String),
    Failed(Failure),
    /// A person pressed Esc, or refused a tool.
    Interrupted,
    /// It stopped midway and left no word of why.
    Cut,
}

/// What a turn's own tool calls have changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OwnWork {
    /// They only read, or ran the check. So whatever changed in the folder is somebody else's doing,
    /// or the check's output.
    None,
    /// Digests of the paths.
    Files(Vec<u32>),
}

/// The API error that ended a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

/// The kind of an API error, which decides the cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// Overload, a server or network fault, a passing 429: time may heal it.
    Passing,
    UsageLimit {
        resets_at: Option<Time>,
    },
    /// Too long even after compaction.
    ContextFull,
    SignedOut,
    NoCredit,
    UnknownModel,
    /// A request that would fail again as it is.
    Rejected,
    /// The API rejects something in the conversation, so only a new one can go on.
    BrokenHistory,
    /// The reply ran to the most tokens that one may have.
    OutputLimit,
    /// Every tool call was refused for the time being, as when a safety check is down.
    ToolsRefused,
    /// The safety check that the permission mode needs does not run for this session at all.
    AutoModeUnavailable,
}

/// The wait for what a session has left running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BackgroundWaits {
    /// When the wait began. A turn that a task starts does not end it, or a task that reports every
    /// minute would be waited for without end.
    pub since: Option<Time>,
    /// The tasks that have had their wait.
    pub named: VecDeque<String>,
}

impl Referral {
    pub fn was_asked(self) -> bool {
        matches!(self, Self::Asked | Self::Waived)
    }

    /// Whether a person's `resume` has yet to lead to an instruction.
    pub fn is_resumed(self) -> bool {
        matches!(self, Self::Resumed | Self::Waived)
    }

    pub(in crate::model) fn resumed(self) -> Self {
        if self.was_asked() {
            Self::Waived
        } else {
            Self::Resumed
        }
    }

    pub(in crate::model) fn without_resume(self) -> Self {
        if self.was_asked() {
            Self::Asked
        } else {
            Self::None
        }
    }
}

impl LastTurn {
    pub(in crate::model) fn new(end: TurnEnd, found: Option<Scan>, left: Option<Scan>) -> Self {
        let content = |scan: Option<Scan>| scan.map(|scan| scan.content);
        Self {
            end,
            left,
            changed_files: content(found) != content(left),
            referral: Referral::None,
            iteration: None,
        }
    }
}

impl Turn {
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Running { .. })
    }

    pub fn last(&self) -> Option<&LastTurn> {
        match self {
            Self::NotYet => None,
            Self::Running { last, .. } => last.as_ref(),
            Self::Over { last, .. } | Self::Cleared { last } => Some(last),
        }
    }

    pub fn check(&self) -> Option<&CheckState> {
        match self {
            Self::Over { check, .. } => Some(check),
            Self::NotYet | Self::Running { .. } | Self::Cleared { .. } => None,
        }
    }

    pub fn referral(&self) -> Referral {
        self.last().map_or(Referral::None, |last| last.referral)
    }

    /// The work as the session last left it.
    pub fn content_left(&self) -> Option<Content> {
        Some(self.last()?.left?.content)
    }

    /// Whether seeing the session at rest after this turn tells us something.
    pub fn is_news(&self, end: &TurnEnd) -> bool {
        !matches!(self, Self::Over { last, .. } if last.end.id == end.id)
    }

    fn last_mut(&mut self) -> Option<&mut LastTurn> {
        match self {
            Self::NotYet => None,
            Self::Running { last, .. } => last.as_mut(),
            Self::Over { last, .. } | Self::Cleared { last } => Some(last),
        }
    }

    pub(in crate::model) fn begin(&mut self) {
        *self = Self::Running {
            last: self.last().cloned(),
            long_work_reported: false,
        };
    }

    /// The session rests or has gone, with no new turn to show.
    pub(in crate::model) fn stop(&mut self) {
        if matches!(self, Self::Over { .. }) {
            return;
        }
        let check = CheckState::Open;
        let last = self.last().cloned();
        *self = last.map_or(Self::NotYet, |last| Self::Over { last, check });
    }

    pub(in crate::model) fn clear(&mut self) {
        *self = (self.last().cloned()).map_or(Self::NotYet, |last| Self::Cleared { last });
    }

    pub(in crate::model) fn note_long_work(&mut self) {
        if let Self::Running {
            long_work_reported, ..
        } = self
        {
            *long_work_reported = true;
        }
    }

    /// Only a turn that is over has a check.
    pub(in crate::model) fn set_check(&mut self, new: CheckState) {
        if let Self::Over { check, .. } = self {
            *check = new;
        }
    }

    pub(in crate::model) fn refer(&mut self, change: fn(Referral) -> Referral) {
        if let Some(last) = self.last_mut() {
            last.referral = change(last.referral);
        }
    }

    pub(in crate::model) fn count_as_iteration(&mut self, verdict: &IterationVerdict) {
        if let Some(last) = self.last_mut() {
            last.iteration = Some(verdict.clone());
        }
    }
}

impl Ending {
    /// How much of a reply's end is kept.
    pub const REPLY_BYTES: usize = 4000;

    pub fn is_limit(&self) -> bool {
        matches!(
            self,
            Self::Failed(Failure {
                kind: FailureKind::UsageLimit { .. },
                ..
            })
        )
    }
}

impl BackgroundWaits {
    pub(in crate::model) fn name(&mut self, ids: &[String]) {
        self.named.retain(|id| !ids.contains(id));
        for id in ids {
            push_bounded(&mut self.named, id.clone(), REMEMBERED_TASKS);
        }
    }
}
