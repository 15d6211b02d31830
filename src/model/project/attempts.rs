//! Gives a phase that gets nowhere another attempt, in a new conversation, before a person is called.
//!
//! Invariant: files are put back only in a worktree of ours, and never in a person's checkout.

use serde::{Deserialize, Serialize};

use super::context::{Cx, Flow, GO_ON, STOP};
use super::prompts;
use crate::model::gates::{Candidate, GateResult, Ruling};
use crate::model::proof::ProofJob;
use crate::model::session::delivery;
use crate::model::{
    Call, Cause, Effect, Event, Goal, LeadKind, Purpose, Request, Run, Stage, State, Status,
};

/// A phase's attempts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempts {
    pub given_up: u32,
    /// Why the last was given up.
    pub reason: String,
    /// Whether the files were then put back, and no person has looked since.
    pub has_rewound: bool,
    /// What is left to do before the next attempt begins.
    next: Option<Preparation>,
}

/// The steps from one attempt to the next, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Preparation {
    Rewind {
        checkpoint: u32,
    },
    /// The last failure was of other files, so it would mislead the new conversation.
    Check,
    Brief,
}

impl Attempts {
    pub(super) fn apply(&mut self, event: &Event) {
        match (event, self.next) {
            (Event::AttemptGivenUp { reason, back_to }, _) => {
                let rewind = back_to.map(|checkpoint| Preparation::Rewind { checkpoint });
                *self = Self {
                    given_up: self.given_up + 1,
                    reason: reason.clone(),
                    has_rewound: false,
                    next: rewind.or(Some(Preparation::Brief)),
                };
            }
            (Event::Rewound { failure }, Some(Preparation::Rewind { .. })) => {
                self.has_rewound = failure.is_none();
                self.next = Some(Preparation::Check);
            }
            (Event::Checked { tree: Some(_), .. }, Some(Preparation::Check)) => {
                self.next = Some(Preparation::Brief);
            }
            (Event::Released { by }, None) if by.is_by_person() => self.has_rewound = false,
            // A person who speaks first keeps the conversation that they know.
            (Event::InstructionPlanned { .. } | Event::PersonPrompted { .. }, _) => {
                self.next = None
            }
            _ => {}
        }
    }
}

impl State {
    /// How many attempts each phase gets.
    pub fn attempts(&self) -> u32 {
        let usual = if self.entry.is_some() { 2 } else { 1 };
        self.config.automation.attempts.unwrap_or(usual)
    }
}

/// Work that was accepted once is not begun anew, and a web session has no other conversation.
fn has_another(state: &State, run: &Run) -> bool {
    matches!(state.goal, Goal::Plan { .. })
        && !state.lead_is(LeadKind::Web)
        && run.phase.stage != Stage::Closing
        && run.phase.attempts.given_up + 1 < state.attempts()
}

/// Files that were not checked may be better than any that were, so they stay.
fn better_checkpoint(state: &State, run: &Run) -> Option<u32> {
    let better = run.checkpoints.summary?.better;
    better.filter(|_| state.has_own_worktree() && run.failure().is_some())
}

/// For work that gets nowhere: begins the next attempt, or else makes the call.
pub fn give_up(cx: &mut Cx, mut call: Call) -> Flow {
    let run = cx.run()?;
    if cx.is_dry_run() || !has_another(&cx.state, run) {
        if run.phase.attempts.given_up > 0 {
            call.title += &format!(", in attempt {}", run.phase.attempts.given_up + 1);
        }
        return cx.stop_for(call);
    }
    cx.record(Event::AttemptGivenUp {
        reason: call.title,
        back_to: better_checkpoint(&cx.state, run),
    });
    prepare_next(cx)
}

/// Stops the step while an attempt has been given up and the next has not begun.
pub fn prepare_next(cx: &mut Cx) -> Flow {
    let attempts = &cx.run()?.phase.attempts;
    let Some(next) = attempts.next else {
        return GO_ON;
    };
    let label = format!("beginning attempt {}", attempts.given_up + 1);
    cx.stop_if_dry("begin another attempt")?;
    cx.show(Status::InProgress, &label);
    match next {
        Preparation::Rewind { checkpoint } => cx.perform(Effect::Rewind(checkpoint)),
        Preparation::Check => cx.perform(Effect::Proof(ProofJob::Check)),
        Preparation::Brief => {
            let text = prompts::next_attempt(&cx.state, cx.run()?);
            cx.plan(Purpose::Attempt, cx.fresh_route(), cx.now, &text);
            delivery::send(cx)?;
        }
    }
    STOP
}

/// An attempt that began from an earlier checkpoint has changed something. That checkpoint may be
/// the start, where the check passes only because none of the work is there.
pub fn not_undone(work: &Candidate) -> GateResult {
    let phase = &work.run.phase;
    if !phase.attempts.has_rewound || phase.has_changed() {
        return Ruling::Pass.into();
    }
    let title = "one attempt broke the check, and the next has changed nothing";
    let detail = format!(
        "The first one's files are in the checkpoints. The session said:\n{}",
        work.run.reply()
    );
    Ruling::AskPerson(Call::new(Cause::NoProgress, title, detail)).into()
}

/// The next attempt begins whether or not the files could be put back.
pub fn note_rewind(cx: &mut Cx, result: Result<(), String>) -> Flow {
    cx.record(Event::Rewound {
        failure: result.err(),
    });
    cx.request(Request::Observe);
    GO_ON
}
