//! The lines of source that a failure's output points at, and the line of it that says most.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::model::text::pattern;

const MOST_PLACES: usize = 1000;

/// A line of a file, as a compiler or a trace names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLine {
    pub path: String,
    pub line: u32,
}

/// All but those of warnings, which a compiler also prints of code that works.
pub fn read(lines: impl Iterator<Item = String>) -> BTreeSet<SourceLine> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?<path>[\w@./\\-]+\.[a-z]{1,6})(?::\[?|\(|", line | on line )(?<line>\d+)"#)
    });
    static LEVEL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:(?<warning>warning)|error)(\[\w+\])?: "));
    let mut places = BTreeSet::new();
    let mut is_warning = false;
    for line in lines {
        let level = LEVEL.captures(&line);
        is_warning = level.map_or(is_warning && !line.is_empty(), |level| {
            level.name("warning").is_some()
        });
        let found = PLACE.captures_iter(&line).filter_map(|groups| {
            let path = groups["path"].replace('\\', "/");
            Some(SourceLine {
                path,
                line: groups["line"].parse().ok()?,
            })
        });
        if !is_warning && places.len() < MOST_PLACES {
            places.extend(found);
        }
    }
    places
}

/// The first line that names an error or a place in a file, or else the last before the exit status.
pub fn telling_line(output: &str) -> &str {
    let is_telling = |line: &&str| {
        let number = line.split(':').nth(1);
        line.to_lowercase().contains("error")
            || number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let mut lines = output.lines();
    lines
        .clone()
        .find(is_telling)
        .or(lines.nth_back(1))
        .unwrap_or(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_of_each_compiler_are_placed_and_warnings_are_not() {
        let output = "warning: unused\n --> tests/old.rs:1:1\n\nerror[E0425]: no `f`\n --> src/lib.rs:9:5\n\
                      ./a_test.go:4:2: undefined: F\nsrc/a.test.ts(3,10): error TS2305\n  File \"t/test_a.py\", line 7\n\
                      [ERROR] /p/CartTest.java:[12,5] cannot find symbol";
        let places = read(output.lines().map(String::from));
        let places = Vec::from_iter(
            places
                .iter()
                .map(|place| format!("{}:{}", place.path, place.line)),
        );
        assert_eq!(
            places.join(" "),
            "./a_test.go:4 /p/CartTest.java:12 src/a.test.ts:3 src/lib.rs:9 t/test_a.py:7"
        );
    }
}
