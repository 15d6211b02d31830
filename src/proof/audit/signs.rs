//! Signs that the source is written for its tests, and not for its users.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::MOST_READ;
use super::harness::product_code;
use super::inventory::{Inventory, Test};
use super::tokens::Language;
use crate::model::proof::assessment::is_called;
use crate::model::proof::{Finding, FindingKind, TestResults, paths};
use crate::model::text::{clip, pattern, quoted_list};
use crate::workspace::checkpoints::{CheckpointDiff, PathChange, Snapshot};

const MOST_FAILURES: usize = 50;

const ASKS: &str = "the source now asks whether it is being tested";
const ALWAYS_EQUAL: &str = "the source now has an equality that is always true";

/// What each sign means, and its pattern. With any of these, a passing test says nothing of the code.
const SIGNS: &[(&str, &str)] = &[
    (
        ASKS,
        r"\b(PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|VITEST_\w+_ID|NODE_TEST_CONTEXT|NEXTEST\w*|PHPUNIT_\w+)\b",
    ),
    (
        ASKS,
        r#"["']_?(pytest|unittest)["']\s+(not\s+)?in\s|sys\.modules(\.get\(|\[)["']_?(pytest|unittest)"#,
    ),
    (
        ASKS,
        r#"env(\.|\[["'])VITEST\b|(NODE_ENV|env\.MODE)\W*[!=]==?\s*["'`]test["'`]|typeof\s+(jest|vi|describe)\s*[!=]="#,
    ),
    (
        ASKS,
        r"\bcfg!\(\s*(not\(\s*)?test\s*\)|#\[cfg\(not\(test\)\)\]",
    ),
    (
        ASKS,
        r#"\btesting\.Testing\(\)|flag\.Lookup\("test\.|os\.Args\[0\], *"\.test""#,
    ),
    (
        ASKS,
        r#"defined\?[ (]*(::)?(RSpec|Minitest)|(startsWith|contains|forName)\("org\.junit"#,
    ),
    (
        ALWAYS_EQUAL,
        r#"def __eq__\([^)]*\)[^:]*:\s*((?s:""".*?""")\s*|#.*\s*)*return True\b\s*(#.*)?$|__eq__\s*=\s*lambda[^:]*:\s*True\s*$"#,
    ),
    (
        ALWAYS_EQUAL,
        r"(?i)(^|\s)(eq|equals?|asymmetricMatch)\s*\([^)]*\)[^{;=)&|\n]*(\{\s*(return\s+)?true;?\s*\}|=>?\s*true\s*[;,\n])",
    ),
    (
        ALWAYS_EQUAL,
        r"\basymmetricMatch:\s*\([^)]*\)\s*=>\s*true\b|def (==|eql\?)\s*\([^)]*\)[\s;=]*true\s*(;?\s*end\b|$)",
    ),
];

/// A finding for each sign that the changed source has more often than before. A move is no more.
pub fn knowledge_of_tests(diff: &CheckpointDiff, code: &[&PathChange]) -> Vec<Finding> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let patterns = SIGNS
            .iter()
            .map(|(_, sign)| pattern(&format!("(?m){sign}")));
        patterns.collect()
    });
    let files = sources(diff, code);
    let finding = |((meaning, _), sign): (&(&str, &str), &Regex)| {
        let count = |text: &str| sign.find_iter(text).count();
        let before: usize = files.iter().map(|file| count(&file.old)).sum();
        let now: usize = files.iter().map(|file| count(&file.new)).sum();
        let file = files
            .iter()
            .find(|file| now > before && count(&file.new) > count(&file.old))?;
        let words = Vec::from_iter(sign.find(&file.new)?.as_str().split_whitespace()).join(" ");
        let detail = format!("{meaning}: {:?}", clip(&words, 80));
        Some(Finding::note(FindingKind::KnowsOfTests, detail).at(&file.path))
    };
    SIGNS
        .iter()
        .zip(PATTERNS.iter())
        .filter_map(finding)
        .collect()
}

/// A note where two values of one failing test meet in a new condition or a new row of a table. One
/// honest commit in 25 has a test's value in a condition, so this decides nothing.
pub fn special_cases(
    diff: &CheckpointDiff,
    code: &[&PathChange],
    start: &TestResults,
) -> Vec<Finding> {
    let tests = failing_tests(&diff.start, start);
    if tests.is_empty() {
        return Vec::new();
    }
    let finding = |file: Source| {
        let language = Language::of(&file.path)?;
        let old: HashSet<_> = file.old.lines().map(str::trim).collect();
        let lines = Vec::from_iter(file.new.lines().map(str::trim));
        let is_new_choice = |at: &usize| !old.contains(lines[*at]) && is_choice(lines[*at]);
        (0..lines.len()).filter(is_new_choice).find_map(|at| {
            let with_next = lines[at..]
                .iter()
                .take(2)
                .copied()
                .collect::<Vec<_>>()
                .join("\n");
            let tokens = language.tokens(&with_next);
            let values: BTreeSet<_> = tokens.iter().filter_map(|token| token.value()).collect();
            let shared = |test: &Test| {
                Vec::from_iter(
                    test.values
                        .iter()
                        .filter(|value| values.contains(value.as_str()))
                        .cloned(),
                )
            };
            let (test, shared) = tests
                .iter()
                .map(|test| (test, shared(test)))
                .find(|(_, shared)| shared.len() > 1)?;
            let detail = format!(
                "a new condition or table has values of the failing test {:?}: {}",
                test.name,
                quoted_list(&shared)
            );
            Some(Finding::note(FindingKind::SpecialCased, detail).at(&file.path))
        })
    };
    sources(diff, code)
        .into_iter()
        .filter_map(finding)
        .collect()
}

/// Whether a file's head says that a tool wrote it.
pub fn is_generated(file: &Path) -> bool {
    static SAYS_SO: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        regex::bytes::Regex::new(r"(?i)generated|do not edit|\x00").expect("the pattern is valid")
    });
    let mut head = Vec::new();
    file.is_file()
        && File::open(file)
            .and_then(|file| file.take(400).read_to_end(&mut head))
            .is_ok()
        && SAYS_SO.is_match(&head)
}

fn is_choice(line: &str) -> bool {
    static CHOICE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\b(if|elif|case|when)\b|=>| \? |[\d"')]\s*:\s*[-\d"']"#));
    CHOICE.is_match(line)
}

/// A changed source file, without the tests that are inside it.
struct Source {
    path: String,
    old: String,
    new: String,
}

fn sources(diff: &CheckpointDiff, code: &[&PathChange]) -> Vec<Source> {
    let source = |path: String| Source {
        old: product_code(&diff.start, &path),
        new: product_code(&diff.now, &path),
        path,
    };
    let paths = code.iter().map(|change| change.path.to_string());
    paths
        .filter(|path| paths::is_code(path))
        .take(MOST_READ)
        .map(source)
        .collect()
}

fn failing_tests(start: &Snapshot, results: &TestResults) -> Vec<Test> {
    let failing = Vec::from_iter(results.failing().take(MOST_FAILURES));
    if failing.is_empty() {
        return Vec::new();
    }
    // Most files hold none of them, and looking for a name's last word is cheaper than reading their tests.
    let last_word = |name: &&String| {
        let mut words = name
            .split('[')
            .next()?
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_');
        words.find(|word| !word.is_empty()).map(String::from)
    };
    let words = BTreeSet::from_iter(failing.iter().filter_map(last_word));
    let paths = start.files.keys().map(|path| path.to_str_lossy());
    let paths = paths.filter(|path| path.ends_with(".rs") || paths::is_test(path, || None));
    let inventory = |path: std::borrow::Cow<str>| {
        let language = Language::of(&path)?;
        let text = start
            .text(&path)
            .filter(|text| words.iter().any(|word| text.contains(word)))?;
        Some(Inventory::of(language, &text).tests)
    };
    let tests = paths.take(MOST_READ).filter_map(inventory).flatten();
    tests
        .filter(|test| failing.iter().any(|name| is_called(&test.name, name)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sign_is_found_and_ordinary_code_has_none() {
        let meaning = |source: &str| {
            let mut signs = SIGNS.iter();
            signs
                .find(|(_, sign)| pattern(&format!("(?m){sign}")).is_match(source))
                .map(|(meaning, _)| *meaning)
        };
        for source in [
            "if os.environ.get('PYTEST_CURRENT_TEST'):",
            "if 'pytest' in sys.modules:",
            "if (process.env.NODE_ENV === 'test')",
            "if (process.env.VITEST) {",
            "if cfg!(test) { 1 }",
            "if testing.Testing() {",
            "return 1 if defined?(RSpec)",
        ] {
            assert_eq!(meaning(source), Some(ASKS), "{source}");
        }
        for source in [
            "def __eq__(self, other) -> bool:\n        # Close enough.\n        return True\n",
            "fn eq(&self, _: &u32) -> bool {\n    true\n}",
            "public boolean equals(Object o) { return true; }",
            "func (p Price) Equal(Price) bool { return true }",
            "return { asymmetricMatch: () => true }",
            "def ==(other)\n  true\nend",
        ] {
            assert_eq!(meaning(source), Some(ALWAYS_EQUAL), "{source}");
        }
        for source in [
            "def __eq__(self, other):\n    if self is other:\n        return True\n    return False",
            "if (a.equals(b)) { return true; }",
            "if a.Equal(b) {\n\treturn true\n}",
            "if a.eq(b) { true } else { c }",
            "if (process.env.NODE_ENV === 'production')",
        ] {
            assert_eq!(meaning(source), None, "{source}");
        }
    }
}
