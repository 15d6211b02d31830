//! Events, state and the rules. Nothing here performs I/O or reads a clock.
//!
//! Each subject holds its own events, state, rules and prompts. The names of `project` and
//! `session` are used everywhere, so they are also given here.

pub mod checkpoints;
pub mod config;
mod diagnosis;
mod gates;
pub mod judge;
pub mod losses;
pub mod plan;
pub mod project;
pub mod proof;
pub mod queue;
pub mod session;
pub mod shipping;
pub mod text;

use std::collections::{BTreeMap, VecDeque};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub(crate) use self::diagnosis::Diagnosis;
use self::project::FoldContext;
pub use self::project::{
    Answer, AnsweredDialog, CANCELLED, Call, Cause, CheckStatus, Choice, Circles, Command,
    ConversationId, Counters, DialogId, Effect, Ended, Event, Exit, Goal, Hint, Hold, HoldState,
    Input, Lifecycle, Marker, Naming, Order, Phase, Pinned, ProjectName, Record, Refusal,
    RefusalKind, Release, Request, Run, RunState, Severity, Stage, State, Status, Surroundings,
    TurnId, UsageLimit, WorkAccount, World, check_name, check_namesakes, command_line,
    no_such_project, program, project_stem,
};
pub use self::session::{
    Activity, AgentKind, Approach, BackgroundTask, BusyWith, Channel, CheckState, Checklist,
    Delivery, Ending, Failure, FailureKind, Former, HookId, Instruction, LastTurn, Lead, LeadKind,
    Life, MARKER_PREFIX, Mention, Move, Observation, OwnWork, Pending, Place, Profile, Profiles,
    Purpose, Receipt, Referral, Route, SendError, Standby, StopHook, Turn, TurnEnd,
};

/// A moment, in UTC.
pub type Time = DateTime<Utc>;

/// A process's variables. They hold secrets, so they never go into an event.
pub type Env = BTreeMap<String, String>;

/// One process. A pid alone would not do, since the OS gives it out again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// The start time, in the OS's own unit.
    pub started: u64,
}

pub fn push_bounded<T>(recent: &mut VecDeque<T>, item: T, bound: usize) {
    if recent.len() >= bound {
        recent.pop_front();
    }
    recent.push_back(item);
}
