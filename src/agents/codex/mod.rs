//! Codex, driven headless through `codex app-server`.
//!
//! Its rollout, the file in which it keeps a thread, is the authority on turns, receipts and cost,
//! since that outlives a crash. The pipe adds what only a live process knows. Both are read as
//! loose JSON, and whatever is new to us is ignored.

mod agent;
mod flags;
mod launch;
mod link;
mod marked;
mod price;
mod profile;
mod reader;
mod request;
mod rollout;
mod server;
mod session;
mod settings;

use serde_json::Value;

pub(super) use self::agent::Codex;
pub(super) use self::flags::own_flag_among;
pub(super) use self::marked::{MARK_VARIABLE, MarkedThreads};
pub(super) use self::reader::read;

/// A string's text, and nothing for any other value.
fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array's items, and none for any other value.
fn items_of(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
