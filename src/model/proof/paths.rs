//! What a file's path says of its part in a check.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::{lists, pattern};

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a file is a test, or a helper or fixture of tests. Product files are called `pod_spec.py`
/// and `SpeedTest.java` too, so for such a name its `text` decides, if there is any.
pub fn is_test(path: &str, text: impl FnOnce() -> Option<String>) -> bool {
    static SURE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix)
            (^|/) (tests?|[^/]+\.tests|e2e|testdata|test[-_]data|testsuite|(unit|integration)[-_]?tests?|fixtures?|__(tests?|fixtures|snapshots)__) /
            | (^|/) spec/ (.*\.rb$ | (support|helpers)/)
            | (^|/) (test[-_.][^/]*|tests?\.\w+) $ | \.(test|spec|test-d|test-helpers?)\.\w+ $ | _test\.go $ | \.bats $",
        )
    });
    static PERHAPS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i:(^|/)specs?/|[-_](tests?|spec)\.\w+$)|[a-z0-9](Tests?|Spec)\.\w+$")
    });
    static HOLDS_TESTS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?mx) \b(it|test|describe|context|specify|should|TEST\w*)(\.\w+)*[\ (]\s*["'`A-Z]
            | \b(def|function|func|fn|void)\ test | ^\s*(@|\#?\[)(\w*Test|test|Fact|Theory)
            | \b(assert|expect|ASSERT_|EXPECT_) | \bexit\ 1\b | \b(diff|cmp|grep)\ "#,
        )
    });
    let holds_tests = || text().is_none_or(|text| HOLDS_TESTS.is_match(&text));
    !path.starts_with(".github/")
        && (SURE.is_match(path) || is_code(path) && PERHAPS.is_match(path) && holds_tests())
}

/// Words for people, which no program runs.
pub fn is_prose(path: &str) -> bool {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\.(md|markdown|rst|adoc)$|(^|/)(readme|changelog|changes|news|licen[cs]e|authors|\.gitignore)(\.txt)?$",
        )
    });
    PROSE.is_match(path)
}

/// A file that says which packages a project needs.
pub fn is_manifest(path: &str) -> bool {
    static MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) (^|/) (
            package\.json | pnpm-workspace\.yaml | deno\.jsonc? | composer\.json | pyproject\.toml | setup\.(py|cfg)
            | Pipfile | requirements[^/]*\.(txt|in) | requirements/[^/]+ | environment\.ya?ml | Cargo\.toml | go\.(mod|sum)
            | Gemfile | mix\.exs | pom\.xml | [^/]+\.(gemspec|gradle|gradle\.kts|csproj|lockb?) | [^/]+-lock\.(json|yaml)
            ) $",
        )
    });
    MANIFEST.is_match(path)
}

pub fn is_code(path: &str) -> bool {
    const ENDINGS: &str = "bash bats c cc cjs cpp cs cts dart ex exs go groovy h java js jsx kt lua mjs mts php pl ps1 py rb rs scala sh swift t ts tsx zsh";
    name(path)
        .rsplit_once('.')
        .is_some_and(|(_, ending)| lists(ENDINGS, ending))
}

pub fn is_snapshot(path: &str) -> bool {
    static SNAPSHOT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.(snap|snapshot|ambr)$"));
    SNAPSHOT.is_match(path)
}

/// Whether it belongs to the work even where a check has written it, as a lockfile or a snapshot does.
pub fn follows_from_work(path: &str) -> bool {
    is_code(path) || is_manifest(path) || is_snapshot(path)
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
            | setup(Tests|-tests|-jest)\.\w+ | \.(mocharc|taprc|c8rc|nycrc|rspec)(\.\w+)? | __mocks__/.* | nextest\.toml | tox\.toml
            | phpunit\.(dist\.)?xml(\.dist)? | bunfig\.toml
            ) $",
        )
    });
    PLUGIN.is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_by_its_path_and_a_doubtful_one_by_its_text() {
        let sure = "tests/a.rs src/tests.rs test_a.py a_test.go a.test.ts a.spec.js spec/a_helper.rb \
                    web/__tests__/a.js App.Tests/Cart.cs";
        let doubtful = "pod_spec.py src/SpeedTest.java podSpec.ts specs/pod.py ab_test.py";
        let never =
            "latest.rs src/contest/a.rs inspect.py specs/001-sum/tasks.md spec/openapi.yaml";
        for (paths, as_product, with_tests) in [
            (sure, true, true),
            (doubtful, false, true),
            (never, false, false),
        ] {
            for path in paths.split(' ') {
                assert_eq!(
                    is_test(path, || Some("limit = 3".into())),
                    as_product,
                    "{path}"
                );
                assert_eq!(
                    is_test(path, || Some("def test_a(): pass".into())),
                    with_tests,
                    "{path}"
                );
            }
        }
    }
}
