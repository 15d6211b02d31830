//! Waiting on conditions.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Generous, since only a failing test waits this long and build machines are busy.
pub const PATIENCE: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

/// Asks `probe` ever less often until it yields or `limit` passes.
pub fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + limit;
    let mut pause = Duration::from_millis(2);
    loop {
        let found = probe();
        if found.is_some() || Instant::now() >= deadline {
            return found;
        }
        sleep(pause);
        pause = (pause * 3 / 2).min(LONGEST_PAUSE);
    }
}

#[track_caller]
pub fn wait_up_to<T>(limit: Duration, what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(found) = poll(limit, probe) else {
        panic!("waited {limit:?} in vain for: {what}");
    };
    found
}

#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    wait_up_to(PATIENCE, what, probe)
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// For claims that something does not happen, which no event can confirm.
#[track_caller]
pub fn holds_for(span: Duration, what: &str, mut holds: impl FnMut() -> bool) {
    let broken = poll(span, || (!holds()).then_some(()));
    assert!(broken.is_none(), "stopped being true: {what}");
}
