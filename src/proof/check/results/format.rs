//! One runner's way of reporting, and how its summaries and names add up to a count of tests.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde::Deserialize;

use super::names::{self, Meaning};
use crate::config::built_in_table;
use crate::model::proof::{Counts, TestOutcome, TestResults};
use crate::model::text;

static FORMATS: LazyLock<Vec<RunnerFormat>> =
    LazyLock::new(|| built_in_table(include_str!("formats.jsonc")));

/// One pattern for each format, so that one pass finds the few that an output needs.
static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let signs = FORMATS.iter().map(|format| format.signs.join("|"));
    RegexSet::new(signs.map(|signs| format!("(?m){signs}"))).expect("the signs are valid")
});

/// A regular expression in which `^` and `$` match at each line. It is compiled when it is used,
/// since a project uses few of the formats.
#[derive(Deserialize)]
struct Pattern(String);

impl Pattern {
    fn compile(&self) -> Regex {
        text::pattern(&format!("(?m){}", self.0))
    }
}

/// Where in a summary each count stands.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct CountPatterns {
    total: Option<Pattern>,
    passed: Option<Pattern>,
    failed: Option<Pattern>,
    skipped: Option<Pattern>,
}

/// What a runner's summaries add up to. They may count failures that are no tests.
#[derive(Clone, Copy)]
struct Reported {
    ran: u32,
    failed: u32,
    skipped: u32,
}

/// An entry of `formats.jsonc`, whose header describes the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RunnerFormat {
    #[serde(rename = "runner")]
    _runner: String,
    signs: Vec<String>,
    ignore: Option<(Pattern, Pattern)>,
    names: Vec<(Meaning, Pattern)>,
    unloaded: Vec<Pattern>,
    summary: Option<Pattern>,
    counts: CountPatterns,
    surplus: Option<Pattern>,
    counts_unloaded: bool,
    failure: Option<Pattern>,
    silent: Option<Pattern>,
    complete: Option<Pattern>,
    empty: Option<Pattern>,
    lacks_runner: bool,
}

impl RunnerFormat {
    /// The formats of which `output` shows a sign.
    pub fn all_in(output: &str) -> impl Iterator<Item = &'static Self> {
        SIGNS.matches(output).into_iter().map(|at| &FORMATS[at])
    }

    pub fn read(&self, output: &str) -> TestResults {
        let mut results = TestResults {
            unloaded: self.unloaded_in(output),
            lacks_runner: self.lacks_runner,
            ..TestResults::default()
        };
        let output = &*self.without_ignored(output);
        let reported = self.reported_in(output);
        // A passing test may print anything, so the runner's word that none failed outranks a name.
        let has_failed = match &self.failure {
            Some(failure) => failure.compile().is_match(output),
            None => reported.is_none_or(|reported| reported.failed > 0),
        };
        let rules = self.names.iter();
        let rules = rules.map(|(meaning, pattern)| (*meaning, pattern.compile()));
        let mut outermost = TestResults::default();
        for test in names::read(rules, output) {
            let is_stray = test.outcome == TestOutcome::Failed && !has_failed;
            if is_stray || results.unloaded.contains(&test.name) {
                continue;
            }
            if !test.is_subtest {
                outermost.name(test.name.clone(), test.outcome);
            }
            results.name(test.name, test.outcome);
        }
        let named = outermost.count_names();
        let surplus = self.surplus_in(output, &results.unloaded);
        results.counts = self.count(output, reported, named, surplus);
        results
    }

    fn unloaded_in(&self, output: &str) -> BTreeSet<String> {
        let mut unloaded = BTreeSet::new();
        for pattern in self.unloaded.iter().map(Pattern::compile) {
            unloaded.extend(pattern.captures_iter(output).map(|at| names::name_in(&at)));
        }
        unloaded
    }

    fn without_ignored<'a>(&self, output: &'a str) -> Cow<'a, str> {
        let Some((Pattern(from), Pattern(until))) = &self.ignore else {
            return output.into();
        };
        let between = Pattern(format!(r"((?:{from}).*\n)(?s:.*?)({until}|\z)"));
        between.compile().replace_all(output, "$1$2")
    }

    fn reported_in(&self, output: &str) -> Option<Reported> {
        let summary = self.summary.as_ref()?.compile();
        let summaries = Vec::from_iter(summary.find_iter(output).map(|line| line.as_str()));
        let sum = |pattern: &Option<Pattern>| {
            let pattern = pattern.as_ref()?.compile();
            let found = summaries
                .iter()
                .flat_map(|line| pattern.captures_iter(line));
            let numbers = found.filter_map(|groups| groups[1].parse().ok());
            Some(numbers.fold(0, u32::saturating_add))
        };
        let failed = sum(&self.counts.failed).unwrap_or(0);
        let skipped = sum(&self.counts.skipped).unwrap_or(0);
        let ran = match sum(&self.counts.passed) {
            Some(passed) => passed.saturating_add(failed),
            None => sum(&self.counts.total)?.saturating_sub(skipped),
        };
        (!summaries.is_empty()).then_some(Reported {
            ran,
            failed,
            skipped,
        })
    }

    /// How many of the failures that the summaries count are no tests.
    fn surplus_in(&self, output: &str, unloaded: &BTreeSet<String>) -> u32 {
        let pattern = self.surplus.as_ref().map(Pattern::compile);
        let failures = pattern.map_or(0, |pattern| pattern.find_iter(output).count());
        let files = if self.counts_unloaded {
            unloaded.len()
        } else {
            0
        };
        (failures + files) as u32
    }

    fn count(
        &self,
        output: &str,
        reported: Option<Reported>,
        named: Counts,
        surplus: u32,
    ) -> Option<Counts> {
        let shows = |pattern: &Option<Pattern>| {
            let pattern = pattern.as_ref().map(Pattern::compile);
            pattern.is_some_and(|pattern| pattern.is_match(output))
        };
        let is_silent = shows(&self.silent);
        let names_passes = named.passed > Some(0) || shows(&self.complete);
        match reported {
            Some(reported) if !is_silent => {
                let failed = named.failed.max(reported.failed.saturating_sub(surplus));
                Some(Counts {
                    passed: Some(reported.ran.saturating_sub(surplus).saturating_sub(failed)),
                    failed,
                    skipped: reported.skipped,
                })
            }
            _ if names_passes => Some(named),
            _ if is_silent || named.failed > 0 => Some(Counts {
                passed: None,
                failed: named.failed,
                skipped: reported.map_or(named.skipped, |reported| reported.skipped),
            }),
            _ => shows(&self.empty).then_some(named),
        }
    }
}
