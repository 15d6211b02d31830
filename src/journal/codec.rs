//! The two encodings of an entry: a bincode frame for sled, and a JSON line for the mirror.
//!
//! Invariant: each carries its own checksum and can be found amid garbage, so damage costs only
//! the entries that it touches. One that is intact but unreadable comes from a newer version.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::naming::describe;
use super::version::VERSION;
use super::{format1, format2};
use crate::model::{Event, ProjectName, Record, Time};

/// No UTF-8 holds `0xFF`, so no text inside an event can pass for a frame.
const MAGIC: &[u8; 4] = b"\xFFWDL";
const LINE_START: &[u8] = br#"{"seq":"#;
const SEAL_START: &[u8] = br#","crc":""#;
const SEAL_LENGTH: usize = SEAL_START.len() + r#"01234567"}"#.len();

/// A record, and what recovery needs to know about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    pub record: Record,
    /// The same project's record before this one, or 0. It tells whose events a gap held.
    pub prior: u64,
    /// Its batch goes on after it.
    pub more: bool,
}

/// An entry whose checksum holds, but which this version cannot read.
#[derive(Debug, PartialEq)]
pub struct Newer;

/// An entry as bincode holds it. The event is JSON, so that its types can gain fields.
#[derive(Serialize, Deserialize)]
pub struct Envelope {
    at: Time,
    project: Option<ProjectName>,
    event: String,
    prior: u64,
    more: bool,
}

pub fn frame(entry: &LogEntry) -> Result<Vec<u8>> {
    let envelope = Envelope {
        at: entry.record.at,
        project: entry.record.project.clone(),
        event: serde_json::to_string(&entry.record.event).map_err(Error::unstorable)?,
        prior: entry.prior,
        more: entry.more,
    };
    let encoded = bincode::serde::encode_to_vec(envelope, bincode::config::standard());
    enframe(
        VERSION,
        entry.record.seq,
        &encoded.map_err(Error::unstorable)?,
    )
}

/// `MAGIC`, the checksum of the body, the body's length, then the body: version, seq, entry.
pub fn enframe(version: u8, seq: u64, entry: &[u8]) -> Result<Vec<u8>> {
    let body = [&[version][..], &seq.to_le_bytes(), entry].concat();
    let length = u32::try_from(body.len()).map_err(Error::unstorable)?;
    let checksum = crc32fast::hash(&body);
    Ok([
        &MAGIC[..],
        &checksum.to_le_bytes(),
        &length.to_le_bytes(),
        &body,
    ]
    .concat())
}

impl LogEntry {
    fn upgraded_from(mut self, version: u8) -> Self {
        if version <= format2::LAST {
            self.record.event = format2::upgrade(self.record.event);
        }
        self
    }
}

/// An intact frame, not yet decoded.
pub struct Frame<'a> {
    pub seq: u64,
    version: u8,
    entry: &'a [u8],
}

impl<'a> Frame<'a> {
    /// The frame that `bytes` starts with.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (checksum, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let body = rest.get(..usize::try_from(u32::from_le_bytes(*length)).ok()?)?;
        let (&version, rest) = body.split_first()?;
        let (seq, entry) = rest.split_first_chunk()?;
        let seq = u64::from_le_bytes(*seq);
        (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then_some(Self {
            seq,
            version,
            entry,
        })
    }

    pub fn all_in(bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        positions(bytes, MAGIC).filter_map(|start| Self::parse(&bytes[start..]))
    }

    /// The entry, in today's format. Its JSON is always read from bytes, since serde would compile
    /// the reader of every event type once more for each other kind of source.
    pub fn decode(&self) -> Result<LogEntry, Newer> {
        let entry = match self.version {
            1 => format1::entry(self.entry).and_then(|json| serde_json::from_slice(&json).ok()),
            2..=VERSION => self.open_envelope(),
            _ => None,
        };
        entry
            .map(|entry| entry.upgraded_from(self.version))
            .ok_or(Newer)
    }

    fn open_envelope(&self) -> Option<LogEntry> {
        let decoded = bincode::serde::decode_from_slice(self.entry, bincode::config::standard());
        let (envelope, _): (Envelope, _) = decoded.ok()?;
        Some(LogEntry {
            record: Record {
                seq: self.seq,
                at: envelope.at,
                project: envelope.project,
                event: serde_json::from_slice(envelope.event.as_bytes()).ok()?,
            },
            prior: envelope.prior,
            more: envelope.more,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct MirrorLine<'a> {
    seq: u64,
    at: Time,
    project: Option<ProjectName>,
    #[serde(rename = "type", skip_deserializing)]
    kind: String,
    event: Cow<'a, Event>,
    prior: u64,
    more: bool,
    version: u8,
}

pub fn line(
    LogEntry {
        record,
        prior,
        more,
    }: &LogEntry,
) -> Result<Vec<u8>> {
    seal(&MirrorLine {
        seq: record.seq,
        at: record.at,
        project: record.project.clone(),
        kind: describe(&record.event)?.0,
        event: Cow::Borrowed(&record.event),
        prior: *prior,
        more: *more,
        version: VERSION,
    })
}

/// Decodes a line that `is_sealed`.
pub fn decode_line(sealed: &[u8]) -> Result<LogEntry, Newer> {
    let line: MirrorLine = serde_json::from_slice(sealed).map_err(|_| Newer)?;
    let record = Record {
        seq: line.seq,
        at: line.at,
        project: line.project,
        event: line.event.into_owned(),
    };
    let entry = LogEntry {
        record,
        prior: line.prior,
        more: line.more,
    };
    (line.version <= VERSION)
        .then(|| entry.upgraded_from(line.version))
        .ok_or(Newer)
}

/// The intact lines inside a damaged one: an overwritten newline joins two good lines.
pub fn lines_within(damaged: &[u8]) -> impl Iterator<Item = &[u8]> {
    positions(damaged, LINE_START).filter_map(|start| {
        let rest = &damaged[start..];
        let candidate = rest.get(..positions(rest, SEAL_START).next()? + SEAL_LENGTH)?;
        is_sealed(candidate).then_some(candidate)
    })
}

/// A JSON object on one line, whose last member is the checksum of all that comes before it.
pub fn seal(object: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(object).map_err(Error::unstorable)?;
    line.pop();
    line.extend(seal_of(&line));
    line.push(b'\n');
    Ok(line)
}

/// The object on the first line, if that is intact and has the expected shape.
pub fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let line = bytes.split(|byte| *byte == b'\n').next()?;
    is_sealed(line).then(|| serde_json::from_slice(line).ok())?
}

pub fn is_sealed(line: &[u8]) -> bool {
    line.split_last_chunk::<SEAL_LENGTH>()
        .is_some_and(|(body, seal)| seal_of(body) == seal)
}

fn seal_of(body: &[u8]) -> Vec<u8> {
    [
        SEAL_START,
        format!("{:08x}\"}}", crc32fast::hash(body)).as_bytes(),
    ]
    .concat()
}

fn positions(bytes: &[u8], marker: &[u8]) -> impl Iterator<Item = usize> {
    let windows = bytes.windows(marker.len()).enumerate();
    windows
        .filter_map(move |(at, window)| (window[0] == marker[0] && window == marker).then_some(at))
}
