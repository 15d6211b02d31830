//! What a project's core is told, and what it has done in answer.
//!
//! `R` is whatever its driver needs in order to reply to a command.

use std::sync::Arc;

use super::tickets::Ticket;
use crate::model::{Command, Event, HookId, Input, Refusal, Request, State, Time};

/// A command is obeyed, perhaps with a warning for the person, or it is refused.
pub type Response = Result<Option<String>, Refusal>;

pub enum Message<R> {
    Command(Command, Option<R>),
    /// Asks for a reply once a new observation has been acted on, and nothing more is under way.
    Settle(R),
    /// Something about the session may have changed.
    Wake,
    /// The time of the last `SetAlarm` has come.
    Alarm,
    /// The machine has slept since the last message.
    Slept,
    /// A request is over. One with nothing to report has no input.
    Returned(Ticket, Option<Input>),
    /// The project's state in the log after an `Append`, or why nothing was written.
    Appended(Result<Option<Arc<State>>, String>),
}

#[derive(Debug)]
pub enum Action<R> {
    /// Record these as one batch, and answer with `Appended`.
    Append {
        at: Time,
        events: Vec<Event>,
    },
    /// Carry this out on `Core::state`, and answer with `Returned`.
    Start(Ticket, Request),
    /// Its result is no longer wanted.
    Abandon(Ticket),
    /// This replaces any earlier alarm.
    SetAlarm(Time),
    Reply(R, Response),
    /// Have the other sessions of the lead's account wait until then.
    ShareLimit(Time),
    /// We have nothing to say to the session, so its Stop hook may return.
    ReleaseHook {
        /// `None` for whichever waits, since no observation will follow.
        hook: Option<HookId>,
        /// For the person who sits at the session.
        note: Option<String>,
    },
    /// The project is not, or no longer, registered.
    Retired,
}
