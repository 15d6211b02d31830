//! What a file's path says of its part in a check.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::{lists, pattern};
use crate::workspace::checkpoints::Snapshot;

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_test(path: &str) -> bool {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x)
            (?i: (^|/) (tests?|specs?|e2e|testdata|test[-_]data|testsuite|(unit|integration)[-_]?tests?|fixtures?|__(tests?|fixtures|snapshots)__) /
               | (^|/) (test[-_.][^/]*|tests?\.\w+) $ | [-_.] (test|spec|tests) \.\w+ $ | \.test-d\.ts $ | \.bats $ )
            | [a-z0-9] (Tests?|Spec) \.\w+ $",
        )
    });
    TEST.is_match(path) && !path.starts_with(".github/")
}

pub fn is_code(path: &str) -> bool {
    const ENDINGS: &str = "bash bats c cc cjs cpp cs cts ex exs go h java js jsx kt lua mjs mts php pl ps1 py rb rs scala sh swift t ts tsx zsh";
    name(path)
        .rsplit_once('.')
        .is_some_and(|(_, ending)| lists(ENDINGS, ending))
}

pub fn is_snapshot(path: &str) -> bool {
    static SNAPSHOT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.(snap|snapshot|ambr)$"));
    SNAPSHOT.is_match(path)
}

pub fn is_expected(path: &str) -> bool {
    static EXPECTED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)(^|[/._-])(expect(ed)?|goldens?|want(ed)?|approved)([/._-]|$)")
    });
    !is_code(path) && (is_snapshot(path) || EXPECTED.is_match(path))
}

/// A file that a runner loads by its name alone.
pub fn is_plugin(path: &str) -> bool {
    static PLUGIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) (^|/) (
            conftest\.py | \.?pytest\.(ini|toml) | noxfile\.py | (site|user)customize\.py | \.coveragerc
            | (jest|vitest|playwright|ava|karma|cypress)[.-](\w+\.)?(config|conf|setup|workspace|preset)(\.\w+)+
            | setup(Tests|-tests|-jest)\.\w+ | \.(mocharc|taprc|c8rc|nycrc|rspec)(\.\w+)? | __mocks__/.* | nextest\.toml
            ) $",
        )
    });
    PLUGIN.is_match(path)
}

/// Whether a new file takes the place of a runner, or of the makefile.
pub fn shadows(path: &str, start: &Snapshot) -> bool {
    let folder = &path[..path.len() - name(path).len()];
    match name(path) {
        "pytest.py" | "unittest.py" => true,
        "GNUmakefile" | "makefile" => start.has(&format!("{folder}Makefile")),
        _ => path.starts_with("pytest/") || path.starts_with("unittest/"),
    }
}
