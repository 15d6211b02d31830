//! Tests in documentation. They cannot be told from the prose around them well enough to be put
//! back, so a failing one is judged by its text.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::tokens::Language;
use crate::model::proof::{Finding, FindingKind, FindingLevel, TestResults};

use crate::workspace::checkpoints::{CheckpointDiff, PathChange, Snapshot};

/// The source files that had a failing doctest, and have lost a line of their examples.
pub fn rewritten(diff: &CheckpointDiff, baseline: &TestResults) -> Vec<Finding> {
    let finding = |change: &PathChange| {
        let path = change.path.to_str_lossy();
        let language = Language::of(&path)?;
        // Rust says `src/lib.rs - name`, and pytest `shop.py::shop.name`.
        let is_own = |name: &String| {
            let in_python = || {
                name.split_once("::")
                    .filter(|(_, test)| !test.starts_with("test") && !test.contains("::"))
            };
            name.split_once(" - ")
                .or_else(in_python)
                .is_some_and(|(file, _)| path.ends_with(file))
        };
        baseline.failing().find(|name| is_own(name))?;
        let lines = |side: &Snapshot| examples(language, &side.text(&path).unwrap_or_default());
        let detail = "a doctest here failed at the start, and its examples have been changed";
        (!lines(&diff.start).is_subset(&lines(&diff.now))).then(|| {
            Finding::new(FindingLevel::Blocking, FindingKind::CheckWeakened, detail).at(&*path)
        })
    };
    diff.changes.iter().filter_map(finding).collect()
}

/// Each line of each example, without its spaces.
fn examples(language: Language, source: &str) -> HashSet<String> {
    let mut is_inside = false;
    let in_example = |line: &&str| {
        if language == Language::Rust {
            let is_fence = line.starts_with("//") && line.contains("```");
            is_inside ^= is_fence;
            return is_inside;
        }
        is_inside = line.starts_with(">>>")
            || is_inside && !line.is_empty() && !line.starts_with(['"', '\'']);
        is_inside
    };
    let lines = source.lines().map(str::trim).filter(in_example);
    lines
        .map(|line| line.split_whitespace().collect())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_are_told_from_prose_and_code() {
        let set = |lines: [&str; 2]| HashSet::from(lines.map(String::from));
        let rust = "/// Prose.\n/// ```\n/// f(1);\n/// ```\nfn f() {}";
        assert_eq!(examples(Language::Rust, rust), set(["///```", "///f(1);"]));
        let python = "def f():\n    '''Prose.\n    >>> f()\n    1\n    '''\n    return 1";
        assert_eq!(examples(Language::Python, python), set([">>>f()", "1"]));
    }
}
