//! Keeps a check's full results beside the checkpoints. An event holds only their summary.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::model::checkpoints::Content;
use crate::model::proof::CheckDigest;
use crate::platform::write_private;
use crate::proof::check::Results;
use crate::workspace::checkpoints::Store;

#[derive(Clone, Copy)]
pub enum Slot {
    Baseline,
    Latest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// When its run began.
    pub run: Time,
    pub commands: CheckDigest,
    pub content: Content,
    pub passed: bool,
    pub results: Results,
}

impl Slot {
    fn file(self, store: &Store) -> PathBuf {
        store.path().join(match self {
            Self::Baseline => "baseline.json",
            Self::Latest => "latest.json",
        })
    }

    pub fn load(self, store: &Store, run: Time, commands: CheckDigest) -> Option<Record> {
        let record: Record = serde_json::from_slice(&fs::read(self.file(store)).ok()?).ok()?;
        (record.run == run && record.commands == commands).then_some(record)
    }

    /// Without its record, the audit has the names and counts of the event.
    pub fn save(self, store: &Store, record: &Record) {
        let json = serde_json::to_vec(record).map_err(std::io::Error::from);
        if let Err(error) = json.and_then(|json| write_private(&self.file(store), json)) {
            tracing::debug!("a check's results were not kept: {error}");
        }
    }
}
