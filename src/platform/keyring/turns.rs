//! Calls that may hang and cannot be cancelled.
//!
//! Invariant: one runs at a time, so a keyring that waits for a password holds one thread and shows
//! one dialog, however often it is asked.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// A gate that lets one blocking call run, and gives up on it at a deadline.
pub struct OneAtATime {
    /// The deadline of the call that is running.
    running: Mutex<Option<Instant>>,
    ended: Condvar,
}

impl OneAtATime {
    pub const fn new() -> Self {
        Self {
            running: Mutex::new(None),
            ended: Condvar::new(),
        }
    }

    /// The answer of `call`, unless that takes longer than `limit`, or an earlier call is overdue.
    pub fn within<T: Send + 'static>(
        &'static self,
        limit: Duration,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let deadline = Instant::now() + limit;
        let turn = self.take_turn(deadline)?;
        let (reply, answer) = mpsc::channel();
        let run = move || {
            let _turn = turn;
            let _ = reply.send(call());
        };
        thread::Builder::new().spawn(run).ok()?;
        let left = deadline.saturating_duration_since(Instant::now());
        answer.recv_timeout(left).ok()
    }

    fn take_turn(&'static self, deadline: Instant) -> Option<RunningCall> {
        let mut running = self.lock();
        while let Some(due) = *running {
            let left = due.min(deadline).checked_duration_since(Instant::now())?;
            let waited = self.ended.wait_timeout(running, left);
            running = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        *running = Some(deadline);
        Some(RunningCall(self))
    }

    fn lock(&self) -> MutexGuard<'_, Option<Instant>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct RunningCall(&'static OneAtATime);

impl Drop for RunningCall {
    fn drop(&mut self) {
        *self.0.lock() = None;
        self.0.ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_mins(1);

    #[test]
    fn nothing_more_is_asked_until_a_call_that_hangs_has_ended() {
        static TURNS: OneAtATime = OneAtATime::new();
        let (unlock, locked) = mpsc::channel::<()>();
        assert_eq!(TURNS.within(Duration::ZERO, move || locked.recv()), None);
        for _ in 0..20 {
            assert_eq!(TURNS.within(LONG, || "asked"), None);
        }

        drop(unlock);

        drop(
            TURNS
                .ended
                .wait_while(TURNS.lock(), |running| running.is_some()),
        );
        assert_eq!(TURNS.within(LONG, || "asked"), Some("asked"));
    }

    #[test]
    fn callers_at_the_same_moment_each_get_their_answer() {
        static TURNS: OneAtATime = OneAtATime::new();
        let ask = |number| thread::spawn(move || TURNS.within(LONG, move || number));
        let answers = [1, 2, 3, 4].map(ask).map(|caller| caller.join().unwrap());
        assert_eq!(answers, [1, 2, 3, 4].map(Some));
    }
}
