//! The list of `checkpoints`, as a table and as JSON.

use serde_json::{Value, json};

use super::Tone;
use super::describe::{clock, short};
use super::layout::{Column, table, wrap};
use crate::model::Time;
use crate::model::text::count;
use crate::workspace::checkpoints::{Checkpoint, Ledger, Point};

pub fn checkpoints(ledger: &Ledger, width: usize, now: Time) -> Vec<String> {
    let id_of = |point| ledger.find(point).ok().map(|it| it.id);
    let named = [(id_of(Point::Start), "start"), (id_of(Point::Best), "best")];
    let row = |it: &Checkpoint| {
        let mut notes: Vec<_> = named
            .iter()
            .filter(|(id, _)| *id == Some(it.id))
            .map(|(_, name)| name.to_string())
            .collect();
        notes.extend(it.is_suspect.then(|| "a finding stands".into()));
        notes.extend((it.left_out > 0).then(|| format!("{} left out", count(it.left_out, "file"))));
        let tone = if it.check.is_some_and(|check| check.passed) {
            Tone::Good
        } else {
            Tone::Warning
        };
        [
            (it.id.to_string(), Tone::Plain),
            (clock(it.at, now), Tone::Plain),
            (it.why.to_string(), Tone::Plain),
            (
                it.head.as_deref().map(short).unwrap_or_default(),
                Tone::Quiet,
            ),
            (
                it.check.map(|check| check.to_string()).unwrap_or_default(),
                tone,
            ),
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
    let mut lines = table(
        columns,
        &ledger.checkpoints.iter().map(row).collect::<Vec<_>>(),
        width,
    );
    if !ledger.lenders.is_empty() {
        lines.extend(wrap(
            "Committed files are borrowed from the repository, and go if its .git does.",
            width,
        ));
    }
    lines
}

pub fn checkpoints_json(ledger: &Ledger) -> Value {
    let entry = |it: &Checkpoint| {
        let check = it
            .check
            .map(|check| json!({"passed": check.passed, "failures": check.failures}));
        json!({"id": it.id, "at": it.at, "why": it.why, "check": check, "head": it.head, "leftOut": it.left_out})
    };
    json!({
        "checkpoints": ledger.checkpoints.iter().map(entry).collect::<Value>(),
        "best": ledger.find(Point::Best).ok().map(|it| it.id),
    })
}
