//! Windows batch files that stand in for Claude Code.
//!
//! cmd takes no line break in an argument, so a shim that only passes its arguments on is gone
//! round. Any other batch file may choose an account or a restriction, and is run as it is.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::agents::claude::lenient::read_small;
use crate::model::text::{self, lists};

/// What npm and pnpm write around the call.
static BOILERPLATE: LazyLock<Regex> = LazyLock::new(|| {
    let lines = r#"(?i)^@?(|echo off|setlocal|goto start|:start|(call )?:find_dp0|set dp0=%~dp0|exit /b|if not defined NODE_PATH \(|set "NODE_PATH=[^"]*"|\)( else \()?)$"#;
    text::pattern(lines)
});
static CALL: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"(?i)^@?"(?:%dp0%|%~dp0)\\?([^"%]+\.exe)"\s+%\*$"#));

pub fn is_batch_file(program: &Path) -> bool {
    let extension = program.extension().unwrap_or_default().to_string_lossy();
    lists("cmd bat", &extension.to_lowercase())
}

/// The program that a package manager's shim runs.
pub fn target(shim: &Path) -> Option<PathBuf> {
    if !is_batch_file(shim) {
        return None;
    }
    let text = read_small(shim).ok()?;
    let mut target = shim.parent()?.to_owned();
    target.extend(called(&text)?.split('\\'));
    target.is_file().then_some(target)
}

fn called(text: &str) -> Option<&str> {
    let lines = text.lines().map(str::trim);
    let mut others = lines.filter(|line| !BOILERPLATE.is_match(line));
    let call = CALL.captures(others.next()?)?.get(1)?;
    others.next().is_none().then_some(call.as_str())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::agents::claude::{fixture, program};
    use crate::platform::set_mode;

    const PACKAGED: &str = r"node_modules\@anthropic-ai\claude-code\bin\claude.exe";

    #[test]
    fn only_a_shim_that_adds_nothing_is_gone_round() {
        let npm = fixture("claude.cmd");
        let pnpm = format!(
            "@SETLOCAL\r\n@IF NOT DEFINED NODE_PATH (\r\n  @SET \"NODE_PATH=C:\\p\"\r\n) ELSE (\r\n  \
             @SET \"NODE_PATH=C:\\p;%NODE_PATH%\"\r\n)\r\n@\"%~dp0\\{PACKAGED}\"   %*\r\n"
        );
        assert_eq!(called(&npm), Some(PACKAGED));
        assert_eq!(called(&pnpm), Some(PACKAGED));
        for wrapper in [
            npm.replace("SETLOCAL", "SET ANTHROPIC_MODEL=opus"),
            npm.replace("%*", "--disallowedTools Bash %*"),
            format!("{npm}pause\r\n"),
        ] {
            assert_eq!(called(&wrapper), None, "{wrapper}");
        }
    }

    #[test]
    fn npms_shim_leads_to_the_program_if_that_is_there() {
        let folder = tempfile::tempdir().unwrap();
        let shim = folder.path().join("claude.cmd");
        set_mode(&fs::File::create(&shim).unwrap(), &shim, true).unwrap();
        fs::write(&shim, fixture("claude.cmd")).unwrap();
        let env = [("WATCHDOG_CLAUDE_BIN".into(), shim.to_string_lossy().into())].into();
        assert_eq!(program(&env).unwrap(), shim);

        let packaged = folder.path().join(PACKAGED.replace('\\', "/"));
        fs::create_dir_all(packaged.parent().unwrap()).unwrap();
        fs::write(&packaged, "").unwrap();
        assert_eq!(program(&env).unwrap(), packaged);
    }
}
