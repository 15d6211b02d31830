//! What we say to a session, and the fold of how far it has got.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::{
    Activity, BusyWith, CheckState, ConversationId, Event, FoldContext, Lead, Marker, Observation,
    Process, Referral, Run, State, Time, WorkAccount,
};

/// How every marker begins.
pub const MARKER_PREFIX: &str = "[wd:";
/// The waits after the first failures of a send, in seconds. The last stands for all the rest.
const RESEND_DELAYS: [i64; 6] = [2, 2, 4, 8, 15, 30];

/// One message of ours to a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub marker: Marker,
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

    /// Asked just before it is sent, of a fresh observation: how the session can take it now.
    pub fn approach(&self, seen: &Observation, state: &State) -> Result<Approach, SendError> {
        let interrupts = self.route == Route::Interrupt;
        match seen.activity {
            Activity::Working {
                on: BusyWith::Stream,
                ..
            } if interrupts => Ok(Approach::Interruption),
            // A turn that repeats a quick call is as often in that call as between two.
            Activity::Working {
                on: BusyWith::Tool, ..
            } if interrupts && self.purpose == Purpose::Repeat => Ok(Approach::Interruption),
            Activity::AtRest if !seen.is_news_to(state) => Ok(Approach::Rest),
            _ => Err(SendError::Overtaken),
        }
    }
}

/// How an instruction meets the session: at rest, or by cutting its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approach {
    Rest,
    Interruption,
}

/// Why an instruction is sent.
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
    /// The work goes on in a new conversation, as after a full context or with the standby.
    Handover,
    /// Commit the work, or mend it for CI, a reviewer or a merge.
    #[serde(rename = "Transition")]
    Shipping,
    Loop,
    /// A person's `approve` or `deny`.
    Answer,
    /// A person's own words.
    Words,
    /// The audit's findings that stand.
    Findings,
    /// What the reviewer objects to.
    Review,
    /// Names the background tasks that have had their wait.
    Background,
    /// Names the call that a turn repeats.
    Repeat,
    /// Work that got nowhere goes to a new conversation.
    Attempt,
}

impl Purpose {
    /// Whether it still needs saying after a turn that someone else began.
    pub fn outlives_a_turn(self) -> bool {
        matches!(
            self,
            Self::Opening | Self::Shipping | Self::Answer | Self::Words
        )
    }

    /// Whether it carries what a person said.
    pub fn is_a_persons(self) -> bool {
        matches!(self, Self::Answer | Self::Words)
    }

    /// Whether it takes up a turn that did not reach its end.
    pub fn resumes_a_turn(self) -> bool {
        matches!(
            self,
            Self::Retry
                | Self::AfterLimit
                | Self::AfterCut
                | Self::Unstick
                | Self::Handover
                | Self::Repeat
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
            Self::Fix => "fix the failing check",
            Self::Continue => "go on",
            Self::Retry => "retry",
            Self::AfterLimit => "resume after the limit",
            Self::AfterCut => "resume the unfinished turn",
            Self::Unstick => "wake after the stall",
            Self::Handover => "summary of the work so far",
            Self::Shipping => "commit the work, or correct it",
            Self::Loop => "loop prompt",
            Self::Answer => "answer",
            Self::Words => "message",
            Self::Findings => "findings of the audit",
            Self::Review => "findings of the review",
            Self::Background => "reminder of a background task",
            Self::Attempt => "another attempt",
            Self::Repeat => "warning about a repeated call",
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
    Fresh(ConversationId),
}

impl Route {
    pub fn ends_the_process(&self) -> bool {
        matches!(self, Self::Restart | Self::Fresh(_))
    }
}

/// The way by which an instruction went.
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
    /// How often in a row the session had moved on at the last moment.
    pub deferrals: u32,
    /// The lead's process when the route was chosen.
    pub routed_for: Option<Process>,
    /// The channel that last took it without a complaint, and never delivered it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_in: Option<Channel>,
}

/// How far the sending of an instruction has got.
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

    /// The session gets its whole time to read it, from now.
    pub(in crate::model) fn restart_wait(&mut self, now: Time) {
        if let Delivery::InDoubt { at } | Delivery::Sent { at, .. } = &mut self.delivery {
            *at = now;
        }
    }

    /// The route to a lead that now has this process. A restart is meant for one process, and
    /// spares a later one, which may be a person's.
    pub fn route_to(&self, process: Option<Process>) -> Route {
        match &self.instruction.route {
            Route::Restart if process.is_some() && process != self.routed_for => Route::AtRest,
            route => route.clone(),
        }
    }
}

/// Why an instruction did not go. In every case, nothing was sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    #[error("{0}")]
    Failed(String),
    /// The session is no longer as it was seen. That is no fault.
    #[error("the session had moved on")]
    Overtaken,
    /// Something is in the way that may well pass, such as a draft or an update of the agent.
    #[error("{0}")]
    Blocked(String),
    #[error("{0}")]
    NeedsRestart(String),
    #[error("{0}")]
    NeedsPerson(String),
}

/// How far a marked instruction has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receipt {
    #[default]
    Absent,
    /// Accepted, and waiting for its turn.
    Queued,
    /// In the conversation, but no request has carried it to the model.
    Recorded,
    Received,
}

impl Run {
    pub(in crate::model) fn apply_delivery(
        &mut self,
        at: Time,
        event: &Event,
        context: &FoldContext,
    ) {
        if let Event::InstructionPlanned { instruction } = event {
            return self.plan(instruction, context);
        }
        let Some(pending) = &mut self.pending else {
            return;
        };
        let is_pending = |marker: &Marker| *marker == pending.instruction.marker;
        let interrupts = pending.instruction.route == Route::Interrupt;
        match event {
            Event::InstructionAttempted { marker } if is_pending(marker) => {
                pending.delivery = Delivery::InDoubt { at };
                self.expects_cut |= interrupts;
            }
            Event::InstructionSent { marker, channel } if is_pending(marker) => {
                pending.delivery = Delivery::Sent {
                    at,
                    channel: *channel,
                };
            }
            Event::InstructionFailed { marker, .. } if is_pending(marker) => {
                if let Delivery::Sent { channel, .. } = pending.delivery {
                    pending.lost_in = Some(channel);
                }
                pending.delivery = Delivery::Unsent;
                let step = (pending.failures as usize).min(RESEND_DELAYS.len() - 1);
                pending.instruction.due = at + TimeDelta::seconds(RESEND_DELAYS[step]);
                pending.deferrals = 0;
                pending.failures += 1;
            }
            Event::InstructionDeferred { marker } if is_pending(marker) => {
                pending.delivery = Delivery::Unsent;
                pending.deferrals += 1;
                // No interruption has gone, so whatever cuts this turn is a person's Esc.
                if interrupts && pending.failures == 0 {
                    self.expects_cut = false;
                }
            }
            Event::InstructionRerouted { marker, .. } if is_pending(marker) => {
                pending.instruction.route = Route::Restart;
                pending.routed_for = context.lead.and_then(Lead::process);
                pending.delivery = Delivery::Unsent;
                self.counters.restarts += 1;
            }
            Event::InstructionReceived { marker } if is_pending(marker) => {
                let purpose = pending.instruction.purpose;
                self.receive(purpose);
            }
            Event::InstructionDropped { marker, .. } if is_pending(marker) => self.pending = None,
            _ => {}
        }
    }

    fn plan(&mut self, instruction: &Instruction, context: &FoldContext) {
        let Instruction { purpose, route, .. } = instruction;
        self.instructions += 1;
        self.turn.refer(Referral::without_resume);
        self.turn.set_check(CheckState::Open);
        if purpose.is_a_persons() {
            self.reopen_work();
        }
        let restarts =
            *purpose == Purpose::Handover || *route == Route::Restart && *purpose != Purpose::Words;
        self.counters.restarts += u32::from(restarts);
        let repeats = *purpose == Purpose::Repeat;
        self.counters.stalls += u32::from(*route == Route::Interrupt && !repeats);
        self.counters.repeats += u32::from(repeats);
        self.background.since = None;
        self.cut_ordered_at = None;
        self.pending = Some(Pending {
            instruction: instruction.clone(),
            delivery: Delivery::Unsent,
            failures: 0,
            deferrals: 0,
            routed_for: context.lead.and_then(Lead::process),
            lost_in: None,
        });
    }

    fn receive(&mut self, purpose: Purpose) {
        self.pending = None;
        self.asked = Some(purpose);
        self.has_new_agent = false;
        self.checkpoints.untold = None;
        self.expects_cut = false;
        self.phase.begin();
        match purpose {
            Purpose::Opening => self.phase.brief(),
            Purpose::Confirm => self.phase.confirmations += 1,
            // The old account may tell of files that are gone, so the prompt asks for a whole one.
            Purpose::Attempt => self.phase.account = WorkAccount::default(),
            Purpose::Shipping => self.shipping.note_told(),
            _ if purpose.resumes_a_turn() => self.looping.note_cut(false),
            _ => {}
        }
    }
}
