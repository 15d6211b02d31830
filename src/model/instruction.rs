//! What we say to a session, and how far it has got.

use serde::{Deserialize, Serialize};

use super::Time;

/// How every marker begins.
pub const MARKER_PREFIX: &str = "[wd:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    /// Such as `[wd:3fa9-2]`. The transcript is searched for it.
    pub marker: String,
    pub purpose: Purpose,
    pub route: Route,
    pub due: Time,
    pub text: String,
}

impl Instruction {
    /// The marker goes first, so the message never starts with `!` or `/`.
    pub fn message(&self) -> String {
        format!("{} {}", self.marker, self.text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Opening,
    NextTodo,
    Confirm,
    Fix,
    /// Go on, for any other reason.
    Continue,
    Retry,
    AfterLimit,
    AfterCut,
    Unstick,
    /// A full context goes on in a new conversation.
    Handover,
    Transition,
    Loop,
    /// A person's `approve` or `deny`.
    Answer,
    /// A person's own words.
    Words,
}

impl Purpose {
    /// Whether it still needs saying after a turn that someone else began.
    pub fn outlives_a_turn(self) -> bool {
        matches!(
            self,
            Self::Opening | Self::Transition | Self::Answer | Self::Words
        )
    }

    /// Whether it should reach the model as the user, where that is possible.
    pub fn speaks_as_user(self) -> bool {
        matches!(self, Self::Opening | Self::Answer | Self::Words)
    }

    /// What a countdown leads to.
    pub fn label(self) -> &'static str {
        match self {
            Self::Opening => "opening prompt",
            Self::NextTodo => "next todo",
            Self::Confirm => "confirmation",
            Self::Fix => "failing check",
            Self::Continue => "nudge",
            Self::Retry => "retry",
            Self::AfterLimit => "resume after the limit",
            Self::AfterCut => "resume after the cut",
            Self::Unstick => "wake after the stall",
            Self::Handover => "handover",
            Self::Transition => "git step",
            Self::Loop => "loop prompt",
            Self::Answer => "answer",
            Self::Words => "message",
        }
    }
}

/// What must happen to the session for it to take an instruction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// Wait until it rests. If it is down, launch it.
    AtRest,
    /// Cut the request in flight.
    Interrupt,
    /// End its process, then launch it again.
    Restart,
    /// End its process, then launch this new conversation.
    Fresh(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Channel {
    StopHook,
    Inbox,
    Paste,
    Rewake,
    Stdin,
    Launch,
    Cloud,
    Page,
}

impl Channel {
    /// Whether a message could still come out of it later, which rules out a second copy.
    pub fn queues(self) -> bool {
        matches!(
            self,
            Self::Inbox | Self::Stdin | Self::Launch | Self::Cloud | Self::Page
        )
    }
}

/// The one instruction that the model has not been seen to get.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub instruction: Instruction,
    pub delivery: Delivery,
    pub failures: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    /// Certainly not sent.
    Unsent,
    /// Being sent, or we crashed before recording the outcome.
    InDoubt {
        at: Time,
    },
    Sent {
        at: Time,
        channel: Channel,
    },
}

impl Pending {
    pub fn is_out(&self) -> bool {
        self.delivery != Delivery::Unsent
    }
}
