//! A loop: one prompt, fed again at each stop until a turn changes nothing.
//!
//! Others may share the folder, so only the session's own tool calls show what a turn changed.
//! Doubt counts as a change, so a loop may run one turn too many but never one too few.

mod calls;
mod rules;

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::calls::{CallEffect, Calls, ToolCall};
pub(in crate::model) use self::rules::*;
use super::prompts::UNATTENDED;

/// What the person asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopSpec {
    pub prompt: String,
    /// The file to read the prompt from again at each stop.
    pub watched_file: Option<PathBuf>,
    /// Turns in all.
    pub max_iterations: Option<NonZeroU32>,
    /// Clean turns in a row that end the loop. Without it no turn is classified.
    pub exit_confirmations: Option<NonZeroU32>,
    pub verify: Option<String>,
    /// The transcript line at which the conversation stood when the loop was started.
    pub earlier_line: Option<String>,
}

/// What is recorded of a loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantNames)]
pub enum LoopEvent {
    IterationEnded {
        verdict: IterationVerdict,
    },
    LoopPromptChanged {
        prompt: String,
    },
    /// A turn edited a file, and then stopped short of its reply.
    EditingTurnCut,
}

/// Whether a turn changed a file, and how that is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IterationVerdict {
    NotJudged,
    /// A reply without a look at anything proves nothing.
    NoTools,
    Edited,
    OnlyRead,
    TreeUnchanged,
    ClassifiedChanged,
    ClassifiedUnchanged,
    /// Why the classifier could not be asked. It counts as a change.
    Doubt(String),
    /// A crash or an error cut the iteration in two, and files changed.
    ChangedAcrossCut,
}

/// Whether the iteration under way has been cut. Tool calls are known only of its last part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename = "Cut")]
enum IterationCut {
    #[default]
    No,
    Yes,
    AfterChange,
}

impl IterationVerdict {
    pub fn is_clean(&self) -> bool {
        matches!(
            self,
            Self::OnlyRead | Self::TreeUnchanged | Self::ClassifiedUnchanged
        )
    }
}

/// The fold of a run's `LoopEvent`s.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopState {
    /// Iterations that have ended.
    pub iterations: u32,
    /// Clean ones among the last, in a row.
    pub streak: u32,
    /// Those among the last that used no tool, in a row.
    pub toolless: u32,
    /// The watched file's text, once it has changed.
    edited_prompt: Option<String>,
    cut: IterationCut,
}

impl LoopState {
    pub fn apply(&mut self, event: &LoopEvent) {
        match event {
            LoopEvent::IterationEnded { verdict } => {
                self.iterations += 1;
                self.cut = IterationCut::No;
                self.toolless = if *verdict == IterationVerdict::NoTools {
                    self.toolless + 1
                } else {
                    0
                };
                self.streak = if verdict.is_clean() {
                    self.streak + 1
                } else {
                    0
                };
            }
            LoopEvent::LoopPromptChanged { prompt } => {
                self.edited_prompt = Some(prompt.clone());
                self.streak = 0;
            }
            LoopEvent::EditingTurnCut => self.cut = IterationCut::AfterChange,
        }
    }

    pub(in crate::model) fn note_cut(&mut self, changed_files: bool) {
        let cut = if changed_files {
            IterationCut::AfterChange
        } else {
            IterationCut::Yes
        };
        self.cut = self.cut.max(cut);
    }
}

impl LoopSpec {
    /// The verdict that needs no model, or `None` when only the classifier can tell.
    pub fn verdict(
        &self,
        state: &LoopState,
        calls: &Calls,
        changed_files: bool,
    ) -> Option<IterationVerdict> {
        if self.exit_confirmations.is_none() {
            return Some(IterationVerdict::NotJudged);
        }
        match calls {
            Calls::Edited => Some(IterationVerdict::Edited),
            _ if state.cut == IterationCut::AfterChange
                || state.cut == IterationCut::Yes && changed_files =>
            {
                Some(IterationVerdict::ChangedAcrossCut)
            }
            Calls::None => Some(IterationVerdict::NoTools),
            Calls::OnlyRead => Some(IterationVerdict::OnlyRead),
            Calls::Unclear(_) | Calls::TooMany if !changed_files => {
                Some(IterationVerdict::TreeUnchanged)
            }
            Calls::TooMany => Some(IterationVerdict::Doubt("too many calls to classify".into())),
            Calls::Unclear(_) => None,
        }
    }

    /// Whether enough clean turns have passed. `verify` still has the last word.
    pub fn has_settled(&self, state: &LoopState) -> bool {
        self.exit_confirmations
            .is_some_and(|needed| state.streak >= needed.get())
    }

    pub fn is_capped(&self, state: &LoopState) -> bool {
        self.max_iterations
            .is_some_and(|cap| state.iterations >= cap.get())
    }

    pub fn current_prompt<'a>(&'a self, state: &'a LoopState) -> &'a str {
        state.edited_prompt.as_deref().unwrap_or(&self.prompt)
    }

    /// What the model is told at each stop. It says nothing of how the loop ends, which would
    /// invite the model to end it.
    pub fn instruction(&self, state: &LoopState) -> String {
        format!(
            "{}\n\nUse your tools to see how things really stand; do not answer from memory. \
             If nothing is left to do, confirm that with a tool call and change nothing.\n\n{}",
            self.current_prompt(state),
            self.terms()
        )
    }

    /// What the model must know beside the prompt, from its first turn on.
    pub fn terms(&self) -> String {
        let rule = |line| format!("This check must pass, and you must not weaken it: {line}\n");
        String::from_iter(self.verify.iter().map(rule)) + UNATTENDED
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(exit_confirmations: u32, max_iterations: u32) -> LoopSpec {
        LoopSpec {
            prompt: "fix it".into(),
            watched_file: None,
            max_iterations: NonZeroU32::new(max_iterations),
            exit_confirmations: NonZeroU32::new(exit_confirmations),
            verify: None,
            earlier_line: None,
        }
    }

    #[test]
    fn the_model_is_told_the_check_and_how_to_call_a_person() {
        let verify = Some("make test".into());
        let text = LoopSpec {
            verify,
            ..spec(1, 0)
        }
        .instruction(&LoopState::default());
        assert!(text.contains("make test") && text.contains("BLOCKED:"));
    }

    fn after(verdicts: impl IntoIterator<Item = IterationVerdict>) -> LoopState {
        let mut state = LoopState::default();
        for verdict in verdicts {
            state.apply(&LoopEvent::IterationEnded { verdict });
        }
        state
    }

    #[test]
    fn only_unclear_calls_in_a_changed_tree_need_the_classifier() {
        let unclear = Calls::Unclear(vec![]);
        let whole = LoopState::default();
        let verdict = |calls, unchanged: bool| spec(1, 0).verdict(&whole, calls, !unchanged);
        assert_eq!(verdict(&unclear, false), None);
        assert_eq!(
            verdict(&unclear, true),
            Some(IterationVerdict::TreeUnchanged)
        );
        assert_eq!(
            verdict(&Calls::OnlyRead, false),
            Some(IterationVerdict::OnlyRead)
        );
        assert_eq!(
            verdict(&Calls::Edited, true),
            Some(IterationVerdict::Edited)
        );
        assert_eq!(verdict(&Calls::None, true), Some(IterationVerdict::NoTools));
        assert!(!verdict(&Calls::TooMany, false).unwrap().is_clean());
        assert_eq!(
            spec(0, 0).verdict(&whole, &unclear, false),
            Some(IterationVerdict::NotJudged)
        );
    }

    #[test]
    fn clean_turns_count_only_in_a_row() {
        use IterationVerdict::*;
        let broken = after([OnlyRead, Doubt("throttled".into()), OnlyRead]);
        assert!(!spec(2, 0).has_settled(&broken));
        assert!(spec(2, 0).has_settled(&after([Edited, OnlyRead, TreeUnchanged])));
    }

    #[test]
    fn the_cap_counts_every_turn() {
        let state = after([IterationVerdict::NoTools, IterationVerdict::Edited]);
        assert!(spec(1, 2).is_capped(&state));
        assert!(!spec(1, 3).is_capped(&state));
        assert!(!spec(1, 0).is_capped(&state));
    }

    #[test]
    fn a_new_prompt_must_earn_its_own_clean_turns() {
        let mut state = after([IterationVerdict::OnlyRead]);
        let prompt = "now the docs".into();
        state.apply(&LoopEvent::LoopPromptChanged { prompt });
        assert!(!spec(1, 0).has_settled(&state));
        assert!(spec(1, 0).instruction(&state).starts_with("now the docs\n"));
    }
}
