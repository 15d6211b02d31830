//! A Windows path in a command, of whose backslash JSON has made a control character.

use std::sync::LazyLock;

use regex::Regex;

use super::Problem;
use super::conform::Notes;
use crate::model::config::ProjectConfig;
use crate::model::text::pattern;

const REMEDY: &str =
    r"JSON reads \t, \r, \n, \b and \f as control characters, so write each \ of a path as \\ or /";

/// A line break may be meant, so it counts only before the name of a Windows script.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) [\w.:] [\t\r\x08\x0c] [\w/-]* ( \.\w{1,4}\b | \\ )
        | [\w.:] \n [\w\\-]* \. (?i: bat | cmd | ps1 | exe ) \b",
    )
});
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w.][\t\r\x08\x0c]\w"));

pub fn check(config: &ProjectConfig, notes: &mut Notes<'_>) -> Result<(), Problem> {
    let phases = config.phases.iter().enumerate();
    let own = phases.map(|(index, phase)| (format!("phases[{index}].verify"), &phase.verify));
    let commands = [
        ("verify".into(), &config.verify),
        ("worktree.setup".into(), &config.worktree.setup),
    ];
    let commands = commands.into_iter().chain(own);
    let commands = commands.filter_map(|(key, command)| Some((key, command.as_ref()?)));
    let globs = [
        ("protectedPaths", &config.protected_paths),
        ("checkpoints.include", &config.checkpoints.include),
    ];
    let globs = globs.into_iter().flat_map(|(key, globs)| {
        let numbered = globs.iter().enumerate();
        numbered.map(move |(index, glob)| (format!("{key}[{index}]"), glob))
    });
    for (key, text) in commands.chain(globs) {
        if PATH.is_match(text) {
            return Err(notes.problem(
                &key,
                format!("holds a path that has lost a backslash; {REMEDY}"),
            ));
        }
        if WORD.is_match(text) {
            notes.warn(
                &key,
                format!("may hold a path that has lost a backslash; {REMEDY}"),
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_path_is_told_from_a_tab_or_a_line_that_is_meant() {
        for command in [
            "scripts\test.bat",
            ".\run.ps1 -q",
            "ci\new.cmd",
            "pytest a\tests\\unit",
        ] {
            assert!(PATH.is_match(command), "{command}");
        }
        assert!(!PATH.is_match("pytest src\tests") && WORD.is_match("pytest src\tests"));
        for command in [
            "make lint\nmake test",
            "cut -d'\t' -f1 a.tsv",
            "cd a\n./b.sh",
            r"a\test.bat",
        ] {
            assert!(
                !PATH.is_match(command) && !WORD.is_match(command),
                "{command}"
            );
        }
    }
}
