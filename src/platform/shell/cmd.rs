//! What must be known of Windows's `cmd`. It is text, so any system can test it.

const COMMAND_NOT_FOUND: i32 = 9009;
/// The commands that are no files.
const BUILT_IN: &str = "assoc break call cd chdir cls color copy date del dir dpath echo endlocal \
    erase exit for ftype goto if keys md mkdir mklink move path pause popd prompt pushd rd rem ren \
    rename rmdir set setlocal shift start time title type ver verify vol";

/// Whether `cmd` itself gave up on the line, rather than a program that it ran.
///
/// `cmd /c` often exits with a plain 1. Its complaint is in the person's language, but every
/// language names the command.
pub fn could_not_start(
    line: &str,
    code: Option<i32>,
    output: &str,
    is_program: impl Fn(&str) -> bool,
) -> bool {
    let complaint = output.lines().next().unwrap_or_default();
    let is_missing = |name: &str| complaint.contains(name) && !is_program(name);
    code == Some(COMMAND_NOT_FOUND)
        || complaint.contains("is not recognized as an internal or external command")
        || first_program(line).is_some_and(is_missing)
}

/// The file that a line begins by running, if that can be told without `cmd`'s own parser.
fn first_program(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let word = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?.0,
        None => line.split([' ', '\t', '&', '|', '<', '>']).next()?,
    };
    // `cd..` and `dir/b` need no space.
    let stem = word.split(['.', '/', '\\', ':']).next()?;
    let is_built_in = BUILT_IN
        .split(' ')
        .any(|name| name.eq_ignore_ascii_case(stem));
    let is_plain =
        !word.is_empty() && !word.contains(['%', '!', '^', '(', '@', '"', '=', ',', ';']);
    (is_plain && !is_built_in).then_some(word)
}

/// A network share that no drive letter stands for.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("cmd cannot work in a network folder; give it a drive letter with `net use * {0}`")]
pub struct NoDrive(String);

/// `folder` with a drive letter. Given any other path, `cmd` runs its line in `C:\Windows`.
///
/// `shares` yields each mapped drive's letter and the network path that it stands for.
pub fn on_a_drive(
    folder: &str,
    shares: impl IntoIterator<Item = (char, String)>,
) -> Result<String, NoDrive> {
    let remote = match (folder.strip_prefix(r"\\?\"), folder.strip_prefix(r"\\")) {
        (Some(verbatim), _) => match verbatim.strip_prefix(r"UNC\") {
            Some(remote) => remote,
            None => return Ok(verbatim.into()),
        },
        (None, Some(remote)) => remote,
        (None, None) => return Ok(folder.into()),
    };
    let names: Vec<_> = remote.split('\\').collect();
    let through = |(letter, share): (char, String)| {
        let mut rest = names.iter();
        let mut share = share.trim_matches('\\').split('\\');
        let is_next = |name: &str| {
            rest.next()
                .is_some_and(|next| next.eq_ignore_ascii_case(name))
        };
        let is_inside = share.all(is_next);
        is_inside.then(|| format!(r"{letter}:\{}", rest.as_slice().join(r"\")))
    };
    let share = || NoDrive(format!(r"\\{}", names[..names.len().min(2)].join(r"\")));
    shares.into_iter().find_map(through).ok_or_else(share)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gave_up(line: &str, output: &str) -> bool {
        could_not_start(line, Some(1), output, |name| name == "npm")
    }

    #[test]
    fn a_missing_command_is_known_in_any_language() {
        for (line, complaint) in [
            (
                "pytest -q",
                "Der Befehl \"pytest\" ist entweder falsch geschrieben oder",
            ),
            (
                "pytest&&npm test",
                "'pytest' n'est pas reconnu en tant que commande interne",
            ),
            (
                r#""my tests.bat" all"#,
                "'\"my tests.bat\"' は、内部コマンドまたは外部コマンド、",
            ),
            (
                "cd web && jest",
                "'jest' is not recognized as an internal or external command,",
            ),
        ] {
            assert!(gave_up(line, complaint), "{line}");
        }
        assert!(could_not_start("cd web && jest", Some(9009), "", |_| true));
    }

    #[test]
    fn a_command_that_ran_and_failed_is_not_missing() {
        for (line, output) in [
            ("npm test", "npm ERR! Test failed."),
            ("TYPE proof.txt", "TYPE: no such file"),
            ("echo.failed && exit 1", "echo.failed"),
            ("%RUNNER% all", "%RUNNER% failed"),
            ("pytest 2>nul || npm test", "1 failing"),
            ("", ""),
        ] {
            assert!(!gave_up(line, output), "{line}");
        }
    }

    #[test]
    fn a_network_folder_is_entered_by_its_drive_or_refused() {
        let shares = [('Y', r"\\nas\work\sho"), ('Z', r"\\NAS\Work")];
        let entered =
            |folder| on_a_drive(folder, shares.map(|(letter, share)| (letter, share.into())));
        for (folder, expected) in [
            (r"\\?\UNC\nas\work\shop\web", r"Z:\shop\web"),
            (r"\\nas\work", r"Z:\"),
            (r"\\?\C:\a long path", r"C:\a long path"),
            (r"C:\shop", r"C:\shop"),
        ] {
            assert_eq!(entered(folder).unwrap(), expected);
        }
        let refusal = entered(r"\\?\UNC\nas\workshop\web").unwrap_err();
        assert!(refusal.to_string().ends_with(r"`net use * \\nas\workshop`"));
    }
}
