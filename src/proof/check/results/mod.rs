//! Reads names and counts from a check's output, by the patterns in `formats.jsonc`, and from the
//! JUnit files that it wrote.
//!
//! Invariant: nothing here decides whether a check passed. Its exit status does.

mod format;
mod junit;
mod names;
mod report_files;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::path::Path;
use std::time::SystemTime;

use self::format::RunnerFormat;
use self::report_files::ReportFiles;
use crate::model::proof::TestResults;
use crate::model::text;

/// The results of `command`, which ran in `folder`. `lines` are as a terminal would show them.
pub fn read(
    lines: impl Iterator<Item = String>,
    command: &str,
    folder: &Path,
    began: SystemTime,
) -> TestResults {
    let lines = lines.filter(|line| !line.is_empty());
    let output = String::from_iter(lines.map(|line| line + "\n"));
    let printed = read_output(&output, folder);
    let files = ReportFiles::find(command, &output, folder, began);
    // JUnit files name every test, so they are preferred.
    let mut results = match junit::read(&files) {
        Some(filed) if covers(&filed, &printed) => TestResults {
            unloaded: printed.unloaded,
            ..filed
        },
        _ => printed,
    };
    // Where a runner has reported, the missing program was something that a test called.
    results.lacks_runner &= results.counts.is_none() && results.unloaded.is_empty();
    results
}

/// Files that hold fewer tests than the output, or none of its failures, are from only one of
/// several runners.
fn covers(filed: &TestResults, printed: &TestResults) -> bool {
    let has_failures = |results: &TestResults| results.failing().next().is_some();
    filed.ran() >= printed.ran() && has_failures(filed) >= has_failures(printed)
}

fn read_output(output: &str, folder: &Path) -> TestResults {
    let output = with_relative_paths(output, folder);
    let mut results = TestResults::default();
    for format in RunnerFormat::all_in(&output) {
        results.add(format.read(&output));
    }
    results
}

/// A check also runs on copies of the folder, and must give the same names there.
fn with_relative_paths<'a>(output: &'a str, folder: &Path) -> Cow<'a, str> {
    let resolved = dunce::canonicalize(folder).unwrap_or_else(|_| folder.into());
    let [given, resolved] = [folder, &resolved].map(|path| regex::escape(&path.to_string_lossy()));
    let prefix = format!(r#"(?m)(^|[ ('"])(?:file://)?(?:{given}|{resolved})[/\\]"#);
    text::pattern(&prefix).replace_all(output, "$1")
}
