//! What a person, or the supervisor, can ask of a project.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Goal, Lead, Pinned, Process, Time, Verdict, World};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Register {
        config: Pinned,
        source: Option<PathBuf>,
        goal: Goal,
    },
    Import {
        phase: usize,
        paused: bool,
        complete: bool,
    },
    Unregister,
    Reload(Pinned),
    /// Begin or continue the work, launching this lead if none is alive.
    Run(Lead),
    /// With `invite`, the first prompt is ours to give.
    Adopt {
        lead: Lead,
        invite: bool,
    },
    /// This process is about to resume the conversation in a person's terminal.
    Attach(Lead),
    Pause,
    Resume,
    /// `question` guards against answering a later one than was shown.
    Answer {
        verdict: Verdict,
        question: Option<u64>,
    },
    Send {
        text: String,
        take_over: bool,
        /// As for `Answer`, since words answer a dialog that is open.
        #[serde(default)]
        question: Option<u64>,
    },
    StopLoop,
    /// Another session of the same account has hit its usage limit.
    Limit {
        until: Time,
    },
    Woke,
    /// The project's actor keeps failing.
    SetAside {
        reason: String,
    },
}

impl World {
    /// The rules that span projects. `callers` is the asking process and its ancestors.
    pub fn admits(&self, name: &str, command: &Command, callers: &[Process]) -> Result<(), String> {
        let own_lead = self
            .projects
            .get(name)
            .and_then(|state| state.driven_lead());
        // A person stops a loop with a slash command, whose hook is the lead's child.
        if own_lead.is_some_and(|lead| lead.is_among(callers)) && *command != Command::StopLoop {
            return Err(format!(
                "a session cannot change or answer the project that it works for; run this in another terminal, outside {name}'s session"
            ));
        }
        let mut others = self
            .projects
            .values()
            .filter(|state| state.name != name && state.goal != Goal::Guard);

        match command {
            Command::Adopt { lead, .. } => match others.find(|state| {
                state
                    .driven_lead()
                    .is_some_and(|other| other.is_same_session(lead))
            }) {
                Some(other) => Err(format!(
                    "that session already leads {0}; free it with `claude-watchdog unregister {0}`",
                    other.name
                )),
                None => Ok(()),
            },
            Command::Run(lead) => {
                match others.find(|state| state.is_at_work() && state.folder() == lead.folder) {
                    Some(other) => Err(other.is_in_the_way()),
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}
