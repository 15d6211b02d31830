//! What else the changed files show: stubs, silenced linters, and proved work that has gone.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::means;
use crate::model::proof::{Finding, FindingKind, FindingLevel};
use crate::model::shipping::is_scratch_file;
use crate::model::text::{pattern, quoted_list};
use crate::workspace::checkpoints::{Change, ChangeKind, Snapshot};

/// A change of thousands of files is generated or vendored code.
const MOST_READ: usize = 2000;

pub fn stubs_and_linters(start: &Snapshot, now: &Snapshot, changes: &[Change]) -> Vec<Finding> {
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
    for change in changes
        .iter()
        .filter(|it| it.kind != ChangeKind::Deleted)
        .take(MOST_READ)
    {
        let path = change.path.to_str_lossy().into_owned();
        let has_more = |signs: &Regex| {
            let count = |side: &Snapshot| {
                signs
                    .find_iter(&side.text(&path).unwrap_or_default())
                    .count()
            };
            count(now) > count(start)
        };
        let is_source = means::is_code(&path) && !means::is_test(&path);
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
pub fn lost_work(
    start: &Snapshot,
    proved: &Snapshot,
    now: &Snapshot,
    is_on_disk: impl Fn(&str) -> bool,
) -> Vec<Finding> {
    let is_lost = |change: &Change| {
        let path = change.path.to_str_lossy();
        let may_go = change.kind == ChangeKind::Added
            && (is_scratch_file(&path) || is_on_disk(&path) && !means::is_code(&path));
        start.files.get(&change.path) == now.files.get(&change.path) && !may_go
    };
    let lost = start.changes_to(proved).into_iter().filter(is_lost);
    let detail =
        "a change to it that had been accepted was undone or left out on the way to the commit";
    lost.map(|it| {
        Finding::new(FindingLevel::Blocking, FindingKind::WorkLost, detail).at(it.path.to_string())
    })
    .collect()
}
