//! How far each of our latest instructions has got, by its marker.

use std::collections::VecDeque;

use crate::model::{MARKER_PREFIX, Receipt};

const MAX_MARKER_BYTES: usize = 64;
const KEPT: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Receipts(VecDeque<Tracked>);

#[derive(Clone, Debug, PartialEq)]
struct Tracked {
    marker: String,
    receipt: Receipt,
    held: bool,
}

impl Receipts {
    pub fn of(&self, marker: &str) -> Receipt {
        self.find(marker)
            .map_or(Receipt::Absent, |found| found.receipt)
    }

    pub fn is_held(&self, marker: &str) -> bool {
        self.find(marker)
            .is_some_and(|found| found.held && found.receipt == Receipt::Queued)
    }

    fn find(&self, marker: &str) -> Option<&Tracked> {
        self.0.iter().find(|tracked| tracked.marker == marker)
    }

    /// Moves each marker in `text` forward to `receipt`; never back.
    pub fn note(&mut self, text: &str, receipt: Receipt) {
        for marker in markers(text) {
            self.advance(marker, receipt, false);
        }
    }

    pub fn note_held(&mut self, text: &str) {
        for marker in markers(text) {
            self.advance(marker, Receipt::Queued, true);
        }
    }

    fn advance(&mut self, marker: &str, receipt: Receipt, held: bool) {
        if let Some(known) = self.0.iter_mut().find(|tracked| tracked.marker == marker) {
            known.receipt = known.receipt.max(receipt);
            known.held = held;
            return;
        }
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        let marker = marker.into();
        self.0.push_back(Tracked {
            marker,
            receipt,
            held,
        });
    }

    /// A request has carried the whole conversation to the model.
    pub fn note_request(&mut self) {
        let recorded = self.0.iter_mut().filter(|t| t.receipt == Receipt::Recorded);
        recorded.for_each(|tracked| tracked.receipt = Receipt::Received);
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
pub fn is_ours(prompt: &str) -> bool {
    let prompt = prompt.trim_start();
    let pasted = prompt
        .strip_prefix("<pasted_content")
        .and_then(|tag| tag.split_once('>'));
    pasted
        .map_or(prompt, |(_, inside)| inside.trim_start())
        .starts_with(MARKER_PREFIX)
}
