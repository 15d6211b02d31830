//! Reads only as much of the log as some projects' latest runs take up.

use std::collections::BTreeSet;

use crate::journal;
use crate::model::{Event, State};
use crate::platform::Home;
use crate::views::Histories;

/// The runs that these states are of, as far as the record `last`.
pub fn histories(home: &Home, states: &[&State], last: u64) -> journal::Result<Histories> {
    let runs = states
        .iter()
        .filter(|state| state.run.started_at().is_some());
    let mut sought: BTreeSet<_> = runs.map(|state| state.name.as_str()).collect();
    let mut before = last;
    for record in journal::backwards(home)? {
        if sought.is_empty() {
            break;
        }
        let record = record?;
        before = before.min(record.seq - 1);
        if let (Event::RunStarted { .. }, Some(name), true) =
            (&record.event, &record.project, record.seq <= last)
        {
            sought.remove(name.as_str());
        }
    }
    let mut histories = Histories::after(before);
    catch_up(home, &mut histories, last)?;
    Ok(histories)
}

/// Folds in what was recorded since, as far as the record `last`.
pub fn catch_up(home: &Home, histories: &mut Histories, last: u64) -> journal::Result<()> {
    if histories.seq() < last {
        for record in journal::records(home, histories.seq())? {
            match record? {
                record if record.seq <= last => histories.apply(&record),
                _ => break,
            }
        }
    }
    Ok(())
}
