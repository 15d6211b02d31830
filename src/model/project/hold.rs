//! Why a project waits for a person, and how that ends.

use serde::{Deserialize, Serialize};

use crate::model::session::{prompts, questions};
use crate::model::{Goal, Pending, Purpose, State, Time};

/// Whether a project waits for a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum HoldState {
    #[default]
    Free,
    Held(Hold),
    /// A dialog holds the project until it is seen to close. Any other answer ends its hold at
    /// once.
    Answered(AnsweredDialog),
}

/// A dialog's hold with its answer. Only a dialog that takes an answer from us becomes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnsweredDialog {
    hold: Hold,
    answer: Answer,
    /// The answer is our own refusal, and no person's.
    #[serde(default)]
    is_declined: bool,
}

/// The answer to a dialog, a person's or our own refusal, on its way to the session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Given(Choice),
    Sent,
}

/// What a person is to be called for.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub cause: Cause,
    pub title: String,
    pub detail: String,
}

impl Call {
    pub fn new(cause: Cause, title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            cause,
            title: title.into(),
            detail: detail.into(),
        }
    }
}

/// A pause, during which the session gets no instruction but a person's own words.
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

/// Why a project is held.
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
    /// Only in events of format 1, which had this one cause for all those below.
    #[serde(rename = "Trouble")]
    Unspecified,
    /// Past `maxRunDuration`.
    TimeLimit,
    /// Turn after turn brings nothing new.
    NoProgress,
    /// Every request to confirm the work has led to more changes.
    Unconfirmed,
    CheckCannotStart,
    /// The session keeps a protected path changed.
    ProtectedPaths,
    /// Git or GitHub fails, or the session does not do its part there.
    Git,
    /// An API error that no retry can cure.
    Api,
    /// The session needs a restart, and none is left or allowed.
    Restart,
    /// An instruction cannot be delivered, or a process cannot be ended.
    Unreachable,
    /// Both copies of the log have lost events of the project.
    EventsLost,
    /// The project's actor keeps failing.
    SetAside,
    /// A person's `restore` is writing files.
    Restoring,
    /// A finding of the audit still stands after the session was told of it.
    Finding,
    /// The session repeats one call, though it was told of that.
    Repeating,
    /// A turn stopped with no word of why. A later turn ends this hold.
    Unexplained,
    /// By the `cancel` command, until the running turn has ended.
    Cancelling,
    /// A task's `worktree.setup` has failed.
    SetUp,
    /// The session has not mended a task's merge with the landing branch, or what fails there.
    Merge,
    /// A task's commit seems to hold a secret, or to undo another's work.
    Suspect,
    /// A task that has not begun leaves open a choice that would change its work.
    Unclear,
    /// The session says that it cannot do the work, and why.
    Obstacle,
}

/// Names a dialog, so that an answer cannot reach another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DialogId {
    /// Tells this dialog from a later one that asks the same.
    pub instance: String,
    /// A digest of what it asks. `None` if only its own terminal can answer it.
    pub request: Option<String>,
    /// Yes is no answer to it: it is a question, or the person cannot be shown all of it.
    pub wants_words: bool,
}

/// A person's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Choice {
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
    /// Nobody answered, and the session has had our refusal.
    Unanswered,
}

impl Release {
    /// Whether a person has seen the run. Only that renews its time and its patience.
    pub fn is_by_person(self) -> bool {
        match self {
            Self::Resume | Self::Prompt | Self::Answer | Self::Terminal => true,
            Self::Itself | Self::Unanswered => false,
        }
    }
}

impl HoldState {
    pub fn hold(&self) -> Option<&Hold> {
        match self {
            Self::Free => None,
            Self::Held(hold) | Self::Answered(AnsweredDialog { hold, .. }) => Some(hold),
        }
    }

    pub fn given_answer(&self) -> Option<&Answer> {
        match self {
            Self::Free | Self::Held(_) => None,
            Self::Answered(dialog) => Some(&dialog.answer),
        }
    }

    pub(in crate::model) fn answer(&mut self, choice: &Choice) {
        self.give(choice.clone(), false);
    }

    pub(super) fn decline(&mut self) {
        self.give(Choice::Deny(Some(prompts::UNANSWERED.into())), true);
    }

    fn give(&mut self, choice: Choice, is_declined: bool) {
        if let Self::Held(hold) = self
            && hold.is_request()
        {
            *self = Self::Answered(AnsweredDialog {
                hold: hold.clone(),
                answer: Answer::Given(choice),
                is_declined,
            });
        }
    }

    pub(in crate::model) fn is_declined(&self) -> bool {
        matches!(self, Self::Answered(dialog) if dialog.is_declined)
    }

    /// How the hold ends once the session has the answer.
    pub(in crate::model) fn release_by_answer(&self) -> Release {
        if self.is_declined() {
            Release::Unanswered
        } else {
            Release::Answer
        }
    }

    pub(in crate::model) fn note_answer_sent(&mut self) {
        if let Self::Answered(dialog) = self {
            dialog.answer = Answer::Sent;
        }
    }
}

impl Hold {
    /// An id that no hold has, since every id is at least 1.
    pub const NO_QUESTION: u64 = 0;

    pub fn needs_person(&self) -> bool {
        !matches!(
            self.cause,
            Cause::Paused | Cause::Person | Cause::Restoring | Cause::Cancelling
        )
    }

    /// Whether `approve` and `deny` apply.
    pub fn is_answerable(&self) -> bool {
        match &self.cause {
            Cause::Dialog(dialog) => dialog.request.is_some(),
            other => matches!(
                other,
                Cause::Question | Cause::Approval | Cause::Finding | Cause::Suspect
            ),
        }
    }

    /// Whether a plain yes would answer it.
    pub fn offers_approval(&self) -> bool {
        let is_open = self.cause == Cause::Question && !questions::takes_a_yes(&self.detail);
        self.is_answerable() && !self.wants_words() && !is_open
    }

    /// The commands that end it.
    pub fn remedy(&self, project: &State) -> String {
        let command = |verb| project.command_line(verb);
        let approve = command("approve");
        let deny = command("deny");
        let send = command("send");
        match &self.cause {
            Cause::Question if self.offers_approval() => {
                format!("{approve}\n{deny}\n{send} \"your answer\"")
            }
            _ if self.offers_approval() => format!("{approve}\n{deny} --reason \"why\""),
            _ if self.is_answerable() || self.wants_words() => {
                format!("{send} \"your answer\"\n{deny}")
            }
            Cause::Obstacle => format!("{send} \"what to do\"\n{}", command("resume")),
            Cause::Unclear => format!("{send} \"your answers\"\n{}", command("resume")),
            Cause::Dialog(_) => command("attach"),
            _ => command("resume"),
        }
    }

    /// Whether it is a dialog that takes an answer from us.
    pub fn is_request(&self) -> bool {
        self.dialog().is_some_and(|dialog| dialog.request.is_some())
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

impl State {
    /// Whether a hold keeps the pending instruction back. Words that a person sends during their
    /// own `pause` do go, and the pause stands.
    pub(in crate::model) fn is_held_back(&self) -> bool {
        self.hold().is_some_and(|hold| {
            let came_since = |pending: &Pending| {
                pending.instruction.purpose == Purpose::Words
                    && pending.instruction.due >= hold.since
            };
            hold.cause != Cause::Paused || !self.pending().is_some_and(came_since)
        })
    }

    pub(in crate::model) fn is_in_dialog(&self) -> bool {
        self.hold().and_then(Hold::dialog).is_some()
    }

    /// Whether we drive its session, so that a question must come through us to reach anybody.
    pub fn is_unattended(&self) -> bool {
        self.driven_lead().is_some()
            && self.goal != Goal::Guard
            && self.hold().is_none_or(Hold::needs_person)
    }

    /// Whether `denyAfter` will end this hold, should no person.
    pub fn will_decline(&self, hold: &Hold) -> bool {
        self.config.automation.deny_after.is_some() && hold.is_request()
    }
}
