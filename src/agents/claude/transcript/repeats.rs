//! What the results of a turn's tool calls show: a call that goes round, or tools that are all out.

use std::collections::VecDeque;
use std::sync::LazyLock;

use chrono::TimeDelta;
use regex::Regex;
use serde_json::Value;

use crate::agents::claude::tools;
use crate::model::Time;
use crate::model::project::looping::CallEffect;
use crate::model::text::{clip, pattern};

/// A round of up to this many different calls is a repeat too.
const LONGEST_ROUND: usize = 4;
const MOST_REPEATS: u32 = 30;
/// A call that follows the last one this closely counts for three. Slower ones may be polling.
const QUICK: TimeDelta = TimeDelta::seconds(20);
const QUICK_WEIGHT: u32 = 3;

/// A refusal by a hook or a safety check that says that it will pass.
static PASSING_REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)temporar|unavailable|overloaded|try again|rate.?limit|\bwait\b|hook .*(timed out|crashed)",
    )
});

/// How Claude Code refuses a call in auto mode where its check is out of reach for good, as behind a
/// gateway. The transcript has no other mark of that.
const LASTING_REFUSAL: &str = "its safety check does not run for this session";

/// How a headless session refuses some shell commands when auto mode's check gives no answer. It
/// does not say whether that will pass, and no hook tells of it.
const UNCHECKED_COMMAND: &str = "This app must approve shell commands";
/// What that refusal means. Its own words blame the command.
pub const UNCHECKED: &str =
    "auto mode refused a shell command, since its safety check gave no answer";

pub fn is_unchecked(result: &str, is_error: bool) -> bool {
    is_error && result.starts_with(UNCHECKED_COMMAND)
}

/// What tells one tool call from another, and how a person is shown it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallName {
    digest: u32,
    pub label: String,
    only_reads: bool,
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
            only_reads: tools::effect(tool, input) == CallEffect::Reads,
        }
    }
}

/// What the results of one turn's tool calls have shown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResults {
    /// The last few calls that differed, each with a digest of its result.
    recent: VecDeque<(u32, u32)>,
    /// The weight of the calls in a row that were among those.
    repeats: u32,
    last: Option<(String, Option<Time>)>,
    outage: Outage,
    lasting_refusal: Option<String>,
    has_unchecked_command: bool,
    /// A call that may have changed something has run.
    has_acted: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Outage {
    #[default]
    NoCalls,
    AllRefused(String),
    SomeRan,
}

impl ToolResults {
    pub fn note(&mut self, call: CallName, result: &str, is_error: bool, at: Option<Time>) {
        let pair = (call.digest, crc32fast::hash(result.as_bytes()));
        let before = self.last.as_ref().and_then(|(_, at)| *at);
        if self.recent.contains(&pair) {
            let is_slow = at
                .zip(before)
                .is_some_and(|(at, before)| at - before > QUICK);
            self.repeats += if is_slow { 1 } else { QUICK_WEIGHT };
        } else {
            self.repeats = 0;
            self.recent.push_front(pair);
            self.recent.truncate(LONGEST_ROUND);
        }
        self.has_acted |= !is_error && !call.only_reads;
        self.last = Some((call.label, at));
        if is_error && !result.starts_with("Exit code") && result.contains(LASTING_REFUSAL) {
            self.lasting_refusal = Some(clip(result, 300));
        }
        // A command that ran and failed begins with its exit code.
        let is_refusal =
            is_error && !result.starts_with("Exit code") && PASSING_REFUSAL.is_match(result);
        let is_unchecked = is_unchecked(result, is_error);
        self.has_unchecked_command |= is_unchecked;
        self.outage = match self.outage {
            Outage::NoCalls | Outage::AllRefused(_) if is_unchecked => {
                Outage::AllRefused(UNCHECKED.into())
            }
            Outage::NoCalls | Outage::AllRefused(_) if is_refusal && !is_persons(result) => {
                Outage::AllRefused(clip(result, 300))
            }
            _ => Outage::SomeRan,
        };
    }

    pub fn repeated_call(&self) -> Option<&str> {
        let (label, _) = self.last.as_ref()?;
        (self.repeats >= MOST_REPEATS).then_some(label)
    }

    /// A refusal that will not pass. A turn that got work done in spite of it is judged by that work.
    /// `lacks_check` is whether the session has said that auto mode's check is out of its reach.
    pub fn lasting_refusal(&self, lacks_check: bool) -> Option<&str> {
        let unchecked = (self.has_unchecked_command && lacks_check).then_some(UNCHECKED);
        let refusal = self.lasting_refusal.as_deref().or(unchecked);
        refusal.filter(|_| !self.has_acted)
    }

    /// The last refusal, if every call so far was refused for the time being.
    pub fn refusal(&self) -> Option<&str> {
        match &self.outage {
            Outage::AllRefused(refusal) => Some(refusal),
            Outage::NoCalls | Outage::SomeRan => None,
        }
    }
}

/// When a person refuses a call, Claude Code tells the model to wait, which reads like an outage.
fn is_persons(refusal: &str) -> bool {
    refusal.starts_with("The user ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each call is `command=result`, and they come that many seconds apart.
    fn after(calls: &[String], seconds: i64) -> ToolResults {
        let mut results = ToolResults::default();
        for (call, number) in calls.iter().zip(0..) {
            let (command, result) = call.split_once('=').unwrap();
            let name = CallName::of("Bash", &json!({"command": command, "description": number}));
            let at = Time::UNIX_EPOCH + TimeDelta::seconds(seconds * number);
            results.note(name, result, result.contains(' '), Some(at));
        }
        results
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

    #[test]
    fn a_lasting_refusal_counts_unless_the_turn_got_work_done() {
        let refused = format!("make=Auto mode is unavailable: {LASTING_REFUSAL}");
        let lasts = |other: &str| {
            let results = after(&[other.into(), refused.clone()], 1);
            results.lasting_refusal(false).is_some()
        };
        assert!(lasts("ls=src") && !lasts("touch done=ok"));
    }

    #[test]
    fn an_unchecked_command_may_pass_unless_the_check_is_out_of_reach() {
        let results = after(&[format!("make={UNCHECKED_COMMAND} that use $")], 1);
        assert_eq!(results.refusal(), Some(UNCHECKED));
        assert_eq!(results.lasting_refusal(false), None);
        assert_eq!(results.lasting_refusal(true), Some(UNCHECKED));
    }

    #[test]
    fn tools_are_out_only_if_every_call_is_refused_for_the_time_being() {
        let is_out = |calls: &[&str]| {
            let calls = Vec::from_iter(calls.iter().map(ToString::to_string));
            after(&calls, 1).refusal().is_some()
        };
        let refused = "a=The classifier is temporarily unavailable";
        assert!(is_out(&[refused, refused]));
        assert!(!is_out(&[refused, "b=ok"]) && !is_out(&["b=ok", refused]) && !is_out(&[]));
        assert!(!is_out(&["a=Exit code 1: try again"]) && !is_out(&["a=Never touch that"]));
        assert!(!is_out(&[
            "a=The user doesn't want to proceed. STOP and wait"
        ]));
    }
}
