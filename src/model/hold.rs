//! Why a project waits for a person, and how that ends.

use serde::{Deserialize, Serialize};

use super::{Time, command_line};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    /// Names this one question. It never comes again.
    pub id: u64,
    pub since: Time,
    pub cause: Cause,
    /// One line.
    pub title: String,
    /// The question or the evidence, in full.
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// By the `pause` command. Only `resume` ends it.
    Paused,
    /// The person pressed Esc or closed the session.
    Person,
    Dialog(DialogId),
    /// The session asked something in its reply.
    Question,
    /// A phase with `requiresManualApproval` is done.
    Approval,
    /// It ends by itself once the session can be read again.
    Unreadable,
    /// Past `sessionLimit`.
    Spending,
    /// Anything else that we cannot cure.
    Trouble,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DialogId {
    /// Tells this dialog from a later one that asks the same.
    pub instance: String,
    /// A digest of what it asks. `None` if only its own terminal can answer it.
    pub request: Option<String>,
    /// It is a question, to which yes is no answer.
    pub wants_words: bool,
}

/// A person's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Approve,
    Deny(Option<String>),
    /// Words that answer a dialog's question.
    Say(String),
}

/// What ended a hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Release {
    Resume,
    Prompt,
    /// An answer given through us. A dialog has been seen to close.
    Answer,
    /// The dialog was answered in its terminal first, so any answer through us is void.
    Terminal,
    /// Its cause went away.
    Itself,
}

impl Hold {
    pub fn needs_person(&self) -> bool {
        !matches!(self.cause, Cause::Paused | Cause::Person)
    }

    /// Whether `approve` and `deny` apply.
    pub fn is_answerable(&self) -> bool {
        match &self.cause {
            Cause::Dialog(dialog) => dialog.request.is_some(),
            Cause::Question | Cause::Approval => true,
            Cause::Paused
            | Cause::Person
            | Cause::Unreadable
            | Cause::Spending
            | Cause::Trouble => false,
        }
    }

    /// The commands that end it.
    pub fn remedy(&self, project: &str) -> String {
        let command = |verb| command_line(verb, project);
        let (approve, deny) = (command("approve"), command("deny"));
        match &self.cause {
            Cause::Question => format!("{approve}\n{deny}\n{} \"your answer\"", command("send")),
            _ if self.wants_words() => format!("{} \"your answer\"\n{deny}", command("send")),
            _ if self.is_answerable() => format!("{approve}\n{deny} --reason \"why\""),
            Cause::Dialog(_) => command("attach"),
            _ => command("resume"),
        }
    }

    pub fn wants_words(&self) -> bool {
        self.dialog().is_some_and(|dialog| dialog.wants_words)
    }

    pub fn dialog(&self) -> Option<&DialogId> {
        match &self.cause {
            Cause::Dialog(dialog) => Some(dialog),
            _ => None,
        }
    }
}
