//! The simulation's clock, its random numbers and its trace.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::ops::Range;

use chrono::TimeDelta;
use fastrand::Rng;

use super::cases::Case;
use claude_watchdog::model::{Time, text};

const TRACE_COLUMNS: usize = 170;

/// A fault that no supervisor could survive, to show that the promises can be broken.
#[derive(Clone, Copy, PartialEq)]
pub enum Sabotage {
    HideMarkers,
    ConfirmFalsely,
    HideMerges,
    HideFindings,
    TrustCopies,
}

/// The error is the promise that was broken.
pub type Outcome<T = ()> = Result<T, &'static str>;

/// Time and chance, which the session, the supervisor and the person all draw on.
pub struct Chance {
    pub now: Time,
    pub rng: Rng,
    pub stormy: bool,
    pub sabotage: Option<Sabotage>,
    pub trace: Option<Vec<String>>,
    pub reached: BTreeSet<Case>,
}

impl Chance {
    pub fn of(seed: u64) -> Self {
        Self {
            now: Time::UNIX_EPOCH + TimeDelta::days(20_000),
            rng: Rng::with_seed(seed),
            stormy: true,
            sabotage: None,
            trace: None,
            reached: BTreeSet::new(),
        }
    }

    /// Whether a fault strikes, with these odds in a storm and never in the calm.
    pub fn strikes(&mut self, one_in: u32) -> bool {
        self.stormy && self.rng.u32(..one_in) == 0
    }

    pub fn span(&mut self, milliseconds: Range<i64>) -> TimeDelta {
        TimeDelta::milliseconds(self.rng.i64(milliseconds))
    }

    pub fn pass(&mut self, milliseconds: Range<i64>) {
        let span = self.span(milliseconds);
        self.now += span;
    }

    pub fn note(&mut self, who: &str, what: impl Debug) {
        if let Some(trace) = &mut self.trace {
            let line = format!("{} {who:<9}{what:?}", self.now.format("%T%.3f"));
            trace.push(text::clip(&line, TRACE_COLUMNS));
        }
    }
}
