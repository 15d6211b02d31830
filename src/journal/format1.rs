//! Reads the frames of format 1, in which bincode held every field of an event by its position.
//!
//! `format1.json` is the shape that each stored type had in that format, and never changes. A
//! frame is turned into JSON by those shapes, and is then read by name like any later event.

use serde_reflection::json_converter::{DeserializationContext, EmptyEnvironment};
use serde_reflection::{Format, Registry};

thread_local! {
    /// Each thread has its own, because a `Registry` cannot be shared.
    pub static SHAPES: Registry =
        serde_json::from_str(include_str!("format1.json")).expect("the shapes are valid");
}

/// A `LogEntry` as JSON.
pub fn entry(bytes: &[u8]) -> Option<Vec<u8>> {
    let decoded = SHAPES.with(|registry| {
        let shape = DeserializationContext {
            format: Format::TypeName("Entry".into()),
            registry,
            environment: &EmptyEnvironment,
        };
        bincode::serde::seed_decode_from_slice(shape, bytes, bincode::config::standard())
    });
    serde_json::to_vec(&decoded.ok()?.0).ok()
}
