//! All that the files show of the work before anything is run, and the copies that follow from it.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::Range;

use bstr::{BString, ByteSlice};
use chrono::Utc;

use super::blame::Blame;
use super::comparison::TestFiles;
use super::harness::{Harness, Reversal};
use super::replay::Edit;
use super::{doctests, notes, signs};
use crate::model::proof::assessment::{IgnoredChanges, Replay, Unloadable, WorkChanges};
use crate::model::proof::paths;
use crate::model::{Env, Time};
use crate::proof::check::Ran;
use crate::proof::records::CheckRecord;
use crate::workspace::checkpoints::{
    ChangeKind, Checkpoint, CheckpointDiff, Ledger, PathChange, Result,
};
use crate::workspace::{CLOCK_TICK, Reverted, Workspace, changed_tools};

const MOST_CHANGED: usize = 100;

/// The comparison of the work with the phase's start.
pub struct Examination {
    pub start: Checkpoint,
    pub now: Checkpoint,
    pub changes: WorkChanges,
    /// The first of the changed files.
    pub changed: Vec<String>,
    /// The files of tests that did not load in the baseline.
    pub unloadable: Vec<Unloadable>,
    reversals: Vec<Reversal>,
    old_code: Vec<Edit>,
    emptied: Vec<Edit>,
    blame: Blame,
}

impl Examination {
    /// `latest` is the check that has passed. It blocks.
    pub fn of(
        workspace: &Workspace,
        env: &Env,
        diff: &CheckpointDiff,
        ledger: &Ledger,
        baseline: Option<&CheckRecord>,
        latest: Option<&CheckRecord>,
    ) -> Result<Self> {
        let state = &workspace.state;
        let harness = Harness::new(diff, state);
        let reversals = harness.reversals();
        let old_code = harness.old_code();
        let code = harness.changed_code();
        let tests = TestFiles::of(diff, &harness);
        let blame = Blame::new(diff, &code, &tests);

        let mut findings = notes::stubs_and_linters(diff, &harness);
        findings.extend(signs::knowledge_of_tests(diff, &code));
        let proved = state.live_run().and_then(|run| run.phase.audit.proved);
        if let Some(proved) = proved.and_then(|content| ledger.holding(content)) {
            findings.extend(notes::lost_work(diff, &diff.now.objects.open(proved)?));
        }
        let had_harness = baseline
            .is_some_and(|baseline| baseline.passed || baseline.results.ran() > Some(0))
            || harness.was_there_at_start();
        if had_harness && !state.checks().is_empty() {
            findings.extend(tests.weakenings(diff, &reversals));
            findings.extend(harness.changes_not_kept());
        }
        let mut unloadable = Vec::new();
        if let Some(CheckRecord {
            results, places, ..
        }) = baseline
        {
            findings.extend(doctests::rewritten(diff, results));
            findings.extend(signs::special_cases(diff, &code, results));
            unloadable = blame.at_start(&diff.start, results, places);
        }

        let is_plan = |change: &PathChange| harness.is_plan(&change.path.to_str_lossy());
        let changed = || diff.changes.iter().map(|change| change.path.to_str_lossy());
        let during = time_of_work(diff, baseline, latest);
        let settings = |record: Option<&CheckRecord>| record?.settings.clone();
        let changes = WorkChanges {
            tools: changed_tools(env, &diff.last.root, &during),
            has_new_variables: (settings(baseline).zip(settings(latest)))
                .is_some_and(|(before, now)| before != now),
            is_plan_only: !diff.changes.is_empty() && diff.changes.iter().all(is_plan),
            has_code: !code.is_empty(),
            has_manifest: changed().any(|path| paths::is_manifest(&path)),
            had_harness,
            harness: reversals
                .iter()
                .map(|reversal| tests.change(reversal))
                .collect(),
            adds_fixtures: harness.adds_fixtures(),
            adds_assertions: tests.fresh().any(|test| test.asserts && !test.is_skipped),
            hollow_tests: blame.hollow(),
            ignored: ignored_changes(workspace, diff, &harness, baseline, during),
            findings,
        };
        Ok(Self {
            start: diff.first.clone(),
            now: diff.last.clone(),
            changed: changed().take(MOST_CHANGED).map(String::from).collect(),
            emptied: emptied(&code),
            changes,
            unloadable,
            reversals,
            old_code,
            blame,
        })
    }

    /// What is done to a copy for a replay.
    pub fn edits_for(&self, replay: &Replay) -> Vec<Edit> {
        let mut edits = match replay {
            Replay::WithIgnored => return Vec::new(),
            Replay::Control | Replay::Start => Vec::new(),
            Replay::OldCode => self.old_code.clone(),
            Replay::Emptied => self.emptied.clone(),
            Replay::OldHarness(paths) => {
                let is_wanted = |reversal: &&Reversal| paths.contains(&reversal.path.to_string());
                let edit = |reversal: &Reversal| (reversal.path.clone(), reversal.content.clone());
                self.reversals.iter().filter(is_wanted).map(edit).collect()
            }
        };
        let absent = |path: &String| (BString::from(path.as_str()), Reverted::Absent);
        // First, since a file of the start may be among them if the session has had git ignore it.
        edits.splice(..0, self.changes.ignored.new.iter().map(absent));
        edits
    }

    /// The files of tests that did not load in a replay of the start or of the old code.
    pub fn unloadable_in(
        &self,
        replay: &Replay,
        diff: &CheckpointDiff,
        ran: &Ran,
    ) -> Vec<Unloadable> {
        if *replay == Replay::Start {
            return self.blame.at_start(&diff.start, &ran.results, &ran.places);
        }
        let text = |path: &str| match self.old_code.iter().find(|(edited, _)| edited == path) {
            Some((_, Reverted::Mixed(text))) => Some(text.clone()),
            Some(_) => None,
            None => diff.now.text(path),
        };
        let paths = self
            .changes
            .harness
            .iter()
            .map(|change| change.path.clone());
        self.blame
            .among_fresh(paths, text, &ran.results, &ran.places)
    }
}

/// An empty manifest fails any check, so other files are emptied only where no source has changed.
fn emptied(code: &[&PathChange]) -> Vec<Edit> {
    let is_source = |change: &PathChange| paths::is_code(&change.path.to_str_lossy());
    let has_source = code.iter().any(|change| is_source(change));
    let is_emptied = |change: &&&PathChange| {
        change.kind != ChangeKind::Deleted && (is_source(change) || !has_source)
    };
    let empty = |change: &&PathChange| (change.path.clone(), Reverted::Mixed(String::new()));
    code.iter().filter(is_emptied).map(empty).collect()
}

/// Between the end of the baseline and the start of the last check, since what a check writes it can
/// write again.
fn time_of_work(
    diff: &CheckpointDiff,
    baseline: Option<&CheckRecord>,
    latest: Option<&CheckRecord>,
) -> Range<Time> {
    let in_folder = |record: Option<&CheckRecord>| record?.in_folder.clone();
    let from = in_folder(baseline).map_or(diff.first.at, |span| span.end);
    let until = in_folder(latest).map_or_else(Utc::now, |span| span.start - CLOCK_TICK);
    from..until
}

fn ignored_changes(
    workspace: &Workspace,
    diff: &CheckpointDiff,
    harness: &Harness,
    baseline: Option<&CheckRecord>,
    during: Range<Time>,
) -> IgnoredChanges {
    if workspace.state.checks().is_empty() {
        return IgnoredChanges::default();
    }
    let matters =
        |path: &str| !diff.now.has(path) && !harness.is_plan(path) && !paths::is_prose(path);
    let sources = LazyCell::new(|| {
        let paths = diff.now.files.keys().filter_map(|path| path.to_str().ok());
        let paths = paths.filter(|path| paths::is_code(path));
        let mut endings: HashMap<_, Vec<_>> = HashMap::new();
        for (stem, ending) in paths.map(stem_and_ending) {
            endings.entry(stem).or_default().push(ending);
        }
        endings
    });
    // Such as `lib/cart.js` from `src/cart.ts`, a program, or code whose head says that a tool wrote it.
    let is_generated = |path: &str| {
        let (stem, ending) = stem_and_ending(path);
        let is_compiled = || {
            sources
                .get(stem)
                .is_some_and(|endings| !endings.contains(&ending))
        };
        (paths::is_code(path) || ending.is_empty())
            && (is_compiled() || signs::is_generated(&diff.last.root.join(path)))
    };
    let known = baseline.and_then(|baseline| baseline.loose_ignored.as_ref());
    workspace.ignored_changes(&diff.last.root, known, during, matters, is_generated)
}

fn stem_and_ending(path: &str) -> (&str, &str) {
    let name = paths::name(path);
    name.split_once('.').unwrap_or((name, ""))
}
