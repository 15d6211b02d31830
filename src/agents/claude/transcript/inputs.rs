//! What becomes of a session's inputs: which wait in its queue, and how far each of ours has got.

use std::collections::VecDeque;

use crate::model::{MARKER_PREFIX, Receipt};

const MAX_MARKER_BYTES: usize = 64;
const KEPT: usize = 64;
const MAX_QUEUED: usize = 256;

/// How far each of our latest instructions has got, by its marker.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Receipts(VecDeque<(String, Receipt)>);

impl Receipts {
    pub fn of(&self, marker: &str) -> Receipt {
        let found = self.0.iter().find(|(known, _)| known == marker);
        found.map_or(Receipt::Absent, |(_, receipt)| *receipt)
    }

    /// Moves each marker in `text` forward to `receipt`; never back.
    pub fn note(&mut self, text: &str, receipt: Receipt) {
        for marker in markers(text) {
            match self.0.iter_mut().find(|(known, _)| known == marker) {
                Some((_, so_far)) => *so_far = receipt.max(*so_far),
                None => self.0.push_back((marker.into(), receipt)),
            }
            if self.0.len() > KEPT {
                self.0.pop_front();
            }
        }
    }

    /// A request has carried the whole conversation to the model.
    pub fn note_request(&mut self) {
        for (_, receipt) in &mut self.0 {
            if *receipt == Receipt::Recorded {
                *receipt = Receipt::Received;
            }
        }
    }
}

fn markers(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(MARKER_PREFIX).filter_map(|(start, _)| {
        let mut bytes = text[start..].bytes().take(MAX_MARKER_BYTES);
        text.get(start..=start + bytes.position(|byte| byte == b']')?)
    })
}

pub fn has_marker(text: &str) -> bool {
    markers(text).next().is_some()
}

/// Whether we typed this prompt. Claude Code wraps a long paste in a tag.
pub fn is_instruction(prompt: &str) -> bool {
    let prompt = prompt.trim_start();
    let pasted = prompt
        .strip_prefix("<pasted_content")
        .and_then(|tag| tag.split_once('>'));
    pasted
        .map_or(prompt, |(_, inside)| inside.trim_start())
        .starts_with(MARKER_PREFIX)
}

/// The inputs that wait for the turn to end: for each, whether it is a slash command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InputQueue(VecDeque<bool>);

impl InputQueue {
    pub fn holds_command(&self) -> bool {
        self.0.contains(&true)
    }

    /// Only `dequeue` does not say which input it means.
    pub fn apply(&mut self, operation: &str, input: &str) {
        let is_command = input.starts_with('/');
        let leaving = match operation {
            "enqueue" => {
                self.0.push_back(is_command);
                (self.0.len() > MAX_QUEUED).then_some(0)
            }
            "dequeue" => Some(0),
            _ => self.0.iter().position(|&queued| queued == is_command),
        };
        if let Some(index) = leaving {
            self.0.remove(index);
        }
    }
}
