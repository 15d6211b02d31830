//! Finds a tool call that goes round, with the same result each time.

use std::collections::VecDeque;

use chrono::TimeDelta;
use serde_json::Value;

use crate::model::Time;
use crate::model::text::clip;

/// A round of up to this many different calls is a repeat too.
const LONGEST_ROUND: usize = 4;
const MOST_REPEATS: u32 = 30;
/// A call that follows the last one this closely counts for three. Slower ones may be polling.
const QUICK: TimeDelta = TimeDelta::seconds(20);
const QUICK_WEIGHT: u32 = 3;

/// What tells one tool call from another, and how a person is shown it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallName {
    digest: u32,
    label: String,
}

impl CallName {
    /// A shell call is its command: the model words its description anew each time.
    pub fn of(tool: &str, input: &Value) -> Self {
        let command = input["command"].as_str();
        let text = format!(
            "{tool} {}",
            command.map_or_else(|| input.to_string(), String::from)
        );
        Self {
            digest: crc32fast::hash(text.as_bytes()),
            label: clip(&text[..text.floor_char_boundary(1000)], 300),
        }
    }
}

/// How far one turn's latest calls repeat each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repeats {
    /// The last few calls that differed, each with a digest of its result.
    recent: VecDeque<(u32, u32)>,
    /// The weight of the calls in a row that were among those.
    weight: u32,
    last: Option<(String, Option<Time>)>,
}

impl Repeats {
    pub fn note(&mut self, call: CallName, result: &str, at: Option<Time>) {
        let pair = (call.digest, crc32fast::hash(result.as_bytes()));
        let before = self.last.as_ref().and_then(|(_, at)| *at);
        if self.recent.contains(&pair) {
            let is_slow = at
                .zip(before)
                .is_some_and(|(at, before)| at - before > QUICK);
            self.weight += if is_slow { 1 } else { QUICK_WEIGHT };
        } else {
            self.weight = 0;
            self.recent.push_front(pair);
            self.recent.truncate(LONGEST_ROUND);
        }
        self.last = Some((call.label, at));
    }

    pub fn repeated_call(&self) -> Option<&str> {
        let (label, _) = self.last.as_ref()?;
        (self.weight >= MOST_REPEATS).then_some(label)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each call is `command=result`, and they come that many seconds apart.
    fn after(calls: &[String], seconds: i64) -> Repeats {
        let mut repeats = Repeats::default();
        for (call, number) in calls.iter().zip(0..) {
            let (command, result) = call.split_once('=').unwrap();
            let name = CallName::of("Bash", &json!({"command": command, "description": number}));
            let at = Time::UNIX_EPOCH + TimeDelta::seconds(seconds * number);
            repeats.note(name, result, Some(at));
        }
        repeats
    }

    fn rounds(count: usize, round: impl Fn(usize) -> Vec<String>) -> Vec<String> {
        (0..count).flat_map(round).collect()
    }

    #[test]
    fn a_call_or_a_short_round_that_brings_nothing_new_is_a_repeat() {
        let same = |count| rounds(count, |_| vec!["ls=none".into()]);
        assert_eq!(after(&same(10), 1).repeated_call(), None);
        assert_eq!(after(&same(11), 1).repeated_call(), Some("Bash ls"));
        assert_eq!(after(&same(30), 60).repeated_call(), None);
        assert!(after(&same(31), 60).repeated_call().is_some());
        let pair = rounds(6, |_| vec!["ls=none".into(), "pwd=/".into()]);
        assert!(after(&pair, 1).repeated_call().is_some());
        for work in [
            rounds(50, |round| {
                vec![format!("edit{round}=ok"), "test=fails".into()]
            }),
            rounds(50, |round| vec![format!("tail={round}")]),
        ] {
            assert_eq!(after(&work, 1).repeated_call(), None);
        }
    }
}
