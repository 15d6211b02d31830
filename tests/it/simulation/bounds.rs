//! What a session has done since a person's last word, measured beside the model's own clock and
//! counters so that a fault in those shows.

use chrono::TimeDelta;

use super::chance::Outcome;
use claude_watchdog::model::Purpose;
use claude_watchdog::model::config::Automation;

/// A turn that ignores our keys is ended after 20 s. The rest is for late sources and a full disk.
const TIME_TO_STOP: TimeDelta = TimeDelta::seconds(45);

#[derive(Default)]
pub struct Effort {
    worked: TimeDelta,
    /// The part of `worked` that came after the last event.
    unrecorded: TimeDelta,
    pub idle_turns: u32,
}

impl Effort {
    pub fn note_work(&mut self, span: TimeDelta) {
        self.worked += span;
        self.unrecorded += span;
    }

    pub fn note_event(&mut self) {
        self.unrecorded = TimeDelta::zero();
    }

    /// After a crash or a sleep, nothing tells the supervisor how long it ran past its last event.
    /// And a clock that is set back puts its deadlines off by as much.
    pub fn excuse(&mut self, set_back: TimeDelta) {
        self.worked -= std::mem::take(&mut self.unrecorded) + set_back;
    }

    /// Only a turn that was asked to work, and reached its reply, can be idle.
    pub fn note_turn(&mut self, asked: Option<Purpose>, has_replied: bool, has_progressed: bool) {
        use Purpose::{Continue, Fix, Loop, NextTodo};
        if has_progressed {
            self.idle_turns = 0;
        } else if has_replied && matches!(asked, Some(Continue | Fix | Loop | NextTodo)) {
            self.idle_turns += 1;
        }
    }

    /// A turn under way gets a tenth more time, and a loop gets one more turn in which to settle.
    pub fn check(&self, limits: &Automation, is_loop: bool) -> Outcome {
        let longest = TimeDelta::from_std(limits.max_run_duration).unwrap();
        if self.worked > longest + longest / 10 + TIME_TO_STOP {
            Err("it works on past maxRunDuration")
        } else if self.idle_turns > limits.max_turns_without_progress + u32::from(is_loop) {
            Err("it has more turns without progress than are allowed")
        } else {
            Ok(())
        }
    }
}
