//! Finds in a failure's output the path that confinement kept from the check.
//!
//! The system tells nobody but the check. And it is never run unconfined to compare, since code that
//! a session wrote could ask for that by failing.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::pattern;
use crate::platform::confinement::Reach;
use crate::platform::is_writable;

/// Tools written in Rust give the cause on a line of its own, a few lines below the path.
const LINES_ABOVE: usize = 3;

static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)permission denied|operation not permitted|\bEACCES\b|AccessDenied")
});
static BARE_REFUSAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\W*(Caused by: )?(Permission denied|Operation not permitted)"));
static WARNING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\bwarn(ing)?\b|Warning: "));
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"['"`‘]((?:\.\.)?/[^'"`’]+)['"`’]|(?:^|[\s=(])((?:\.\.)?/[^\s'"`’:,)]+)"#)
});

/// The first path that was refused, is beyond `reach`, and would be open to the person.
pub fn find(lines: &[String], folder: &Path, reach: &Reach) -> Option<PathBuf> {
    lines.iter().enumerate().find_map(|(at, line)| {
        if !REFUSAL.is_match(line) {
            return None;
        }
        let above = if BARE_REFUSAL.is_match(line) {
            LINES_ABOVE
        } else {
            0
        };
        let mut nearest_first = lines[at.saturating_sub(above)..=at].iter().rev();
        let (line, path) = nearest_first.find_map(|line| Some((line, last_path(line)?)))?;
        let path = folder.join(path);
        let nearest = path.ancestors().find(|above| above.exists())?;
        let real = dunce::canonicalize(nearest).ok()?;
        let is_ours = !WARNING.is_match(line) && !reach.may_write(&real) && is_writable(&real);
        let rest = path.strip_prefix(nearest).ok()?;
        is_ours.then(|| real.iter().chain(rest).collect())
    })
}

/// A complaint often begins with the path of the program that makes it.
fn last_path(line: &str) -> Option<&str> {
    let groups = PATH.captures_iter(line).last()?;
    Some(groups.get(1).or(groups.get(2))?.as_str())
}

/// For the person, and for a session that reads the failure.
pub fn explain(path: &Path) -> String {
    format!(
        "Confinement keeps this command from using {}. If it needs to, the project's owner can add \
         that to confinement.allow in its config, or for a new file its folder. That takes `reload` \
         in a registered project, and otherwise a new run or task.",
        path.display()
    )
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn each_languages_refusal_gives_its_path_and_no_other_line_does() {
        let top = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(top.path()).unwrap();
        let folder = top.join("project");
        std::fs::create_dir(&folder).unwrap();
        let reach = Reach {
            writable: vec![folder.clone()],
            ..Reach::default()
        };
        let found = |output: &str| {
            let output = output.replace("TOP", top.to_str().unwrap());
            let lines = Vec::from_iter(output.lines().map(String::from));
            find(&lines, &folder, &reach)
        };
        for output in [
            "/bin/tool: line 1: TOP/x: Permission denied",
            "mkdir: cannot create directory ‘../x’: Permission denied",
            "E   PermissionError: [Errno 13] Permission denied: 'TOP/x'",
            "Error: EACCES: permission denied, open 'TOP/x'",
            "a_test.go:9: open TOP/x: permission denied",
            "java.io.FileNotFoundException: TOP/x (Permission denied)",
            "error: failed to create directory `TOP/x`\nCaused by:\n  Permission denied (os error 13)",
        ] {
            assert_eq!(found(output), Some(top.join("x")), "{output}");
        }
        for output in [
            "cat: TOP/x: No such file or directory",
            "WARNING: no cache at TOP/x: Permission denied",
            "TOP/project/locked: Permission denied",
            "File \"TOP/x\", line 3\nPermissionError: [Errno 13] Permission denied: 'locked'",
        ] {
            assert_eq!(found(output), None, "{output}");
        }
    }
}
