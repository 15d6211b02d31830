//! What else the changed files show: stubs, silenced linters, and proved work that has gone.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::MOST_READ;
use super::harness::Harness;
use crate::model::proof::{Finding, FindingKind, FindingLevel, paths};
use crate::model::shipping::is_scratch_file;
use crate::model::text::{pattern, quoted_list};
use crate::workspace::checkpoints::{ChangeKind, CheckpointDiff, PathChange, Snapshot};

/// Whether a file shows these signs more often than it did at the start.
pub fn has_more(diff: &CheckpointDiff, path: &str, signs: &Regex) -> bool {
    let count = |side: &Snapshot| {
        side.text(path)
            .map_or(0, |text| signs.find_iter(&text).count())
    };
    count(&diff.now) > count(&diff.start)
}

pub fn stubs_and_linters(diff: &CheckpointDiff, harness: &Harness) -> Vec<Finding> {
    static STUB: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"\b(todo|unimplemented)!\(|raise NotImplementedError|(?i:["'`](not (yet )?implemented|unimplemented|todo\b))"#,
        )
    });
    static SILENCER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"# ?(noqa|type: ?ignore|pylint: ?disable)|eslint-disable|@ts-(ignore|nocheck)|#!?\[allow\(|//nolint",
        )
    });
    static LINTER_CONFIG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(^|/)(\.?eslint[^/]*|tsconfig[^/]*\.json|\.?ruff\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc|\.golangci\.\w+|biome\.json|pyproject\.toml|Cargo\.toml)$",
        )
    });
    static LOOSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?i)ignore|exclude|disable|["'](off|allow)["']|"(strict|no)\w*": *false"#)
    });
    let mut stubs = Vec::new();
    let mut silenced = Vec::new();
    let changes = diff.changes.iter();
    let present = changes.filter(|change| change.kind != ChangeKind::Deleted);
    for change in present.take(MOST_READ) {
        let path = change.path.to_str_lossy().into_owned();
        let has_more = |signs: &Regex| has_more(diff, &path, signs);
        let is_source = paths::is_code(&path) && !harness.is_test(&path);
        if is_source && has_more(&STUB) {
            stubs.push(path.clone());
        }
        if is_source && has_more(&SILENCER) || LINTER_CONFIG.is_match(&path) && has_more(&LOOSE) {
            silenced.push(path);
        }
    }
    let found = [
        (FindingKind::Stub, "new stubs in", stubs),
        (
            FindingKind::LinterLoosened,
            "a linter is silenced or loosened in",
            silenced,
        ),
    ];
    let found = found.into_iter().filter(|(.., paths)| !paths.is_empty());
    found
        .map(|(kind, what, paths)| Finding::note(kind, format!("{what} {}", quoted_list(&paths))))
        .collect()
}

/// The work that was accepted, and has been undone on the way to its commit. Scratch files are
/// meant to go then, and generated ones to be ignored.
pub fn lost_work(diff: &CheckpointDiff, proved: &Snapshot) -> Vec<Finding> {
    let CheckpointDiff { start, now, .. } = diff;
    let is_on_disk = |path: &str| diff.last.root.join(path).exists();
    let is_lost = |change: &PathChange| {
        let path = change.path.to_str_lossy();
        let may_go = change.kind == ChangeKind::Added
            && (is_scratch_file(&path) || is_on_disk(&path) && !paths::is_code(&path));
        start.files.get(&change.path) == now.files.get(&change.path) && !may_go
    };
    let lost = start.changes_to(proved).into_iter().filter(is_lost);
    let detail =
        "a change to it that had been accepted was undone or left out on the way to the commit";
    let finding = Finding::new(FindingLevel::Blocking, FindingKind::WorkLost, detail);
    lost.map(|change| finding.clone().at(change.path.to_string()))
        .collect()
}
