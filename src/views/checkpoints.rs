//! The list of `checkpoints`, as a table and as JSON.

use serde_json::{Value, json};

use super::Tone;
use super::describe::{clock, short};
use super::layout::{Column, table, wrap};
use crate::model::Time;
use crate::model::text::count;
use crate::workspace::checkpoints::{Checkpoint, Ledger, Point};

pub fn checkpoints(ledger: &Ledger, width: usize, now: Time) -> Vec<String> {
    let id_of = |point| ledger.find(point).ok().map(|found| found.id);
    let start = id_of(Point::Start);
    let best = id_of(Point::Best);
    let row = |saved: &Checkpoint| {
        let mut notes = Vec::new();
        notes.extend((start == Some(saved.id)).then(|| "start".into()));
        notes.extend((best == Some(saved.id)).then(|| "best".into()));
        notes.extend(saved.holds_lost_work().then(|| "holds lost work".into()));
        notes.extend(saved.is_partial.then(|| "partial".into()));
        notes.extend(saved.is_suspect.then(|| "a finding stands".into()));
        let left_out = || format!("{} left out", count(saved.left_out, "file"));
        notes.extend((saved.left_out > 0).then(left_out));
        let head = saved.head.as_deref().map(short).unwrap_or_default();
        let check = match saved.check {
            Some(check) if check.passed => (check.to_string(), Tone::Good),
            Some(check) => (check.to_string(), Tone::Warning),
            None => (String::new(), Tone::Plain),
        };
        [
            (saved.id.to_string(), Tone::Plain),
            (clock(saved.at, now), Tone::Plain),
            (saved.why.to_string(), Tone::Plain),
            (head, Tone::Quiet),
            check,
            (notes.join(", "), Tone::Plain),
        ]
    };
    let columns = [
        Column::number("ID"),
        Column::words("AT", 12),
        Column::words("WHY", 7),
        Column::words("HEAD", 7),
        Column::words("CHECK", 14),
        Column::words("NOTE", width),
    ];
    let rows = Vec::from_iter(ledger.checkpoints.iter().map(row));
    let mut lines = table(&columns, &rows, width);
    if !ledger.lenders.is_empty() {
        let note = "Committed files are borrowed from the repository, and go if its .git does.";
        lines.extend(wrap(note, width));
    }
    lines
}

pub fn checkpoints_json(ledger: &Ledger) -> Value {
    let entry = |saved: &Checkpoint| {
        let check = saved
            .check
            .map(|check| json!({"passed": check.passed, "failures": check.failures}));
        json!({
            "id": saved.id, "at": saved.at, "why": saved.why,
            "check": check, "head": saved.head, "leftOut": saved.left_out,
        })
    };
    json!({
        "checkpoints": ledger.checkpoints.iter().map(entry).collect::<Value>(),
        "best": ledger.find(Point::Best).ok().map(|best| best.id),
    })
}
