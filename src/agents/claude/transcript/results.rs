//! What the results of a turn's tool calls show of the tools: that they are out, for now or for good.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::{clip, pattern};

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

/// What the results of one turn's tool calls have shown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResults {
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
    pub fn note(&mut self, only_reads: bool, result: &str, is_error: bool) {
        self.has_acted |= !is_error && !only_reads;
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
    use super::*;

    /// Each call is `command=result`, and only `ls` changes nothing.
    fn after(calls: &[String]) -> ToolResults {
        let mut results = ToolResults::default();
        for call in calls {
            let (command, result) = call.split_once('=').unwrap();
            results.note(command == "ls", result, result.contains(' '));
        }
        results
    }

    #[test]
    fn a_lasting_refusal_counts_unless_the_turn_got_work_done() {
        let refused = format!("make=Auto mode is unavailable: {LASTING_REFUSAL}");
        let lasts = |other: &str| {
            let results = after(&[other.into(), refused.clone()]);
            results.lasting_refusal(false).is_some()
        };
        assert!(lasts("ls=src") && !lasts("touch done=ok"));
    }

    #[test]
    fn an_unchecked_command_may_pass_unless_the_check_is_out_of_reach() {
        let results = after(&[format!("make={UNCHECKED_COMMAND} that use $")]);
        assert_eq!(results.refusal(), Some(UNCHECKED));
        assert_eq!(results.lasting_refusal(false), None);
        assert_eq!(results.lasting_refusal(true), Some(UNCHECKED));
    }

    #[test]
    fn tools_are_out_only_if_every_call_is_refused_for_the_time_being() {
        let is_out = |calls: &[&str]| {
            let calls = Vec::from_iter(calls.iter().map(ToString::to_string));
            after(&calls).refusal().is_some()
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
