//! Counts turns that change files and get nowhere: the same files again, and the same failure.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::audit::CheckSummary;
use crate::model::bounded::push_bounded;
use crate::model::{CheckOutcome, OwnWork};

const REMEMBERED_TURNS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Circles {
    /// How many such turns have come in a row.
    pub count: u32,
    /// Digests of the paths that each of the last turns changed.
    files: VecDeque<Vec<u32>>,
    /// A digest of how the last check failed.
    failure: Option<u32>,
    /// The last turn brought nothing new, and the check has yet to run after it.
    awaits_check: bool,
}

impl Circles {
    pub const STEP_BACK_AT: u32 = 5;
    pub const PAUSE_AT: u32 = 10;

    pub(super) fn end_turn(&mut self, work: Option<&OwnWork>, completed_todo: bool) {
        let is_known = |file: &u32| self.files.iter().any(|turn| turn.contains(file));
        self.awaits_check = !completed_todo
            && match work {
                Some(OwnWork::None) => true,
                Some(OwnWork::Files(files)) => files.iter().all(is_known),
                None => false,
            };
        if !self.awaits_check {
            self.count = 0;
        }
        if let Some(OwnWork::Files(files)) = work {
            push_bounded(&mut self.files, files.clone(), REMEMBERED_TURNS);
        }
    }

    pub(super) fn note_check(&mut self, outcome: &CheckOutcome, summary: &CheckSummary) {
        let failure = match outcome {
            CheckOutcome::Failed { output, .. } => Some(signature(output, summary)),
            CheckOutcome::Passed | CheckOutcome::CannotStart { .. } => None,
        };
        let is_same = std::mem::replace(&mut self.failure, failure) == failure && failure.is_some();
        let goes_round = std::mem::take(&mut self.awaits_check);
        self.count = if is_same {
            self.count + u32::from(goes_round)
        } else {
            0
        };
    }
}

/// The failing tests, or else the output less its numbers, which hold times and addresses.
fn signature(output: &str, summary: &CheckSummary) -> u32 {
    let text = match summary.counts.filter(|counts| counts.failed > 0) {
        Some(counts) => {
            let mut names = summary.failing.clone();
            names.sort();
            format!("{} {names:?}", counts.failed)
        }
        None => {
            let words = output.split_whitespace();
            let steady = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
            steady.collect()
        }
    };
    crc32fast::hash(text.as_bytes())
}
