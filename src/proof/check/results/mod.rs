//! Reads names and counts from a check's output, by the patterns in `formats.jsonc`.
//!
//! Invariant: nothing here decides whether a check passed. Its exit status does.

mod junit;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::LazyLock;

use jsonc_parser::cst::CstRootNode;
use regex::{Regex, RegexSet};
use serde::Deserialize;

pub use self::junit::read_junit;
use crate::model::proof::{Counts, TestOutcome, TestResults};

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Regex::new(&pattern).map(Self)
    }
}

#[derive(Deserialize)]
struct RunnerFormat {
    #[serde(default)]
    tests: Vec<(TestOutcome, Pattern)>,
    summary: Option<Pattern>,
    #[serde(default)]
    counts: HashMap<String, Pattern>,
    empty: Option<Pattern>,
    silent: Option<Pattern>,
}

static FORMATS: LazyLock<Vec<RunnerFormat>> = LazyLock::new(|| {
    let text = CstRootNode::parse(include_str!("formats.jsonc"), &Default::default());
    let json = text
        .ok()
        .and_then(|root| root.to_serde_value())
        .unwrap_or_default();
    serde_json::from_value(json).expect("the formats are valid")
});

/// Most lines match nothing, and this finds that out in one pass.
static ANY_LINE: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = FORMATS.iter().flat_map(|format| {
        let lines = [&format.summary, &format.empty, &format.silent]
            .into_iter()
            .flatten();
        lines.chain(format.tests.iter().map(|(_, pattern)| pattern))
    });
    RegexSet::new(patterns.map(|pattern| pattern.0.as_str())).expect("each pattern is valid")
});

/// `lines` are as a terminal would show them.
pub fn read(lines: impl Iterator<Item = String>) -> TestResults {
    let lines: Vec<_> = lines
        .filter(|line| !line.is_empty() && ANY_LINE.is_match(line))
        .collect();
    let mut results = TestResults::default();
    for format in FORMATS.iter() {
        results.add(format.read(&lines));
    }
    results
}

impl RunnerFormat {
    fn read(&self, lines: &[String]) -> TestResults {
        let mut results = TestResults::default();
        for line in lines {
            let mut matches = self
                .tests
                .iter()
                .filter_map(|(outcome, pattern)| Some((*outcome, pattern.0.captures(line)?)));
            if let Some((outcome, groups)) = matches.next()
                && let Some(name) = groups.name("name")
            {
                results.name(name.as_str().into(), outcome);
            }
        }
        let matching = |pattern: &Option<Pattern>| -> Vec<&String> {
            let is_match = |line: &&String| {
                pattern
                    .as_ref()
                    .is_some_and(|pattern| pattern.0.is_match(line))
            };
            lines.iter().filter(is_match).collect()
        };
        let summaries = matching(&self.summary);
        let by_name = results.count_names();
        results.counts = if !summaries.is_empty() {
            Some(self.add_up(&summaries))
        } else if by_name.passed == Some(0) && !matching(&self.silent).is_empty() {
            Some(Counts {
                passed: None,
                ..by_name
            })
        } else {
            (!results.tests.is_empty() || !matching(&self.empty).is_empty()).then_some(by_name)
        };
        results
    }

    fn add_up(&self, summaries: &[&String]) -> Counts {
        let sum = |what: &str| {
            let pattern = &self.counts.get(what)?.0;
            let numbers = summaries
                .iter()
                .flat_map(|line| pattern.captures_iter(line));
            Some(
                numbers
                    .filter_map(|groups| groups[1].parse().ok())
                    .fold(0, u32::saturating_add),
            )
        };
        let failed = sum("failed").unwrap_or(0);
        let skipped = sum("skipped").unwrap_or(0);
        let rest = |total: u32| total.saturating_sub(failed).saturating_sub(skipped);
        Counts {
            passed: sum("passed").or(sum("total").map(rest)),
            failed,
            skipped,
        }
    }
}
