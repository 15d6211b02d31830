//! What the tests share: a sandbox to run the product in, and doubles for hosted services.
//!
//! Invariant: nothing started from here can reach the developer's own sessions, files or
//! accounts. Every process gets a scratch home and an environment built from empty.

mod agent;
mod api;
mod claude;
mod codex;
pub mod http;
mod installers;
mod job;
mod responses;
mod sandbox;
mod server;
mod supervisor;
mod tmux;
mod wait;

pub use agent::{reply, shell};
pub use api::{Api, Call, Reply};
pub use claude::Claude;
#[cfg(unix)]
pub use job::signal;
pub use job::{Job, Outcome, kill};
pub use responses::{Responses, Step};
pub use sandbox::Sandbox;
pub use server::Server;
pub use tmux::Pane;
pub use wait::{holds_for, poll, wait_for, wait_until, wait_up_to};

use serde_json::Value;

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    claude_watchdog::platform::block_on(work).unwrap()
}

/// The complete lines of a JSON Lines text that another process may still be appending to.
pub fn json_lines(text: &str) -> Vec<Value> {
    text.split_inclusive('\n')
        .filter(|line| line.ends_with('\n') && !line.trim().is_empty())
        .map(|line| serde_json::from_str(line).unwrap_or_else(|e| panic!("{e}: {line}")))
        .collect()
}

/// Lays `patch` over `base`, object by object. A null removes its key.
pub fn merge(base: &mut Value, patch: Value) {
    match (base, patch) {
        (Value::Object(base), Value::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    base.shift_remove(&key);
                } else {
                    merge(base.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (base, patch) => *base = patch,
    }
}
