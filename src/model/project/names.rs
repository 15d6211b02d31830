//! What a project may be called. Its name also names files, branches and tmux windows.

use std::path::Path;

use crate::model::{ProjectName, Refusal};

const LONGEST: usize = 64;

fn is_plain(symbol: char) -> bool {
    symbol.is_alphanumeric() || "-_.".contains(symbol)
}

pub fn check_name(name: &str) -> Result<(), Refusal> {
    let is_usable = name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= LONGEST
        && name.chars().all(|symbol| is_plain(symbol) || symbol == ' ');
    is_usable.then_some(()).ok_or_else(|| {
        Refusal::unfit(format!("{name:?} cannot name a project")).hint(format!("use up to {LONGEST} letters, digits, spaces, dots, dashes and underscores, starting with a letter or digit"))
    })
}

/// Where file names ignore case, two such projects would share their settings and checkpoints.
pub fn check_namesakes<'a>(
    name: &ProjectName,
    mut taken: impl Iterator<Item = &'a ProjectName>,
) -> Result<(), Refusal> {
    let namesake =
        taken.find(|other| *other != name && other.to_lowercase() == name.to_lowercase());
    namesake.map_or(Ok(()), |other| {
        Err(Refusal::unfit(format!(
            "{name} differs from the project {other} only in case, so their files would be the same"
        ))
        .hint("choose another name"))
    })
}

/// How every command for a person to paste begins. `host` is what their own machine calls this one,
/// if the work was sent from there.
pub fn program(host: Option<&str>) -> String {
    let flag = host.map(|host| format!(" --on {}", shell_words::quote(host)));
    format!("claude-watchdog{}", flag.unwrap_or_default())
}

/// Such a command about a project. A space is all that a name may hold that needs quotes.
pub fn command_line(verb: &str, project: &str, host: Option<&str>) -> String {
    let quote = if project.contains(' ') { "\"" } else { "" };
    format!("{} {verb} {quote}{project}{quote}", program(host))
}

/// What projects in this folder are named after.
pub fn project_stem(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_start_matches(|symbol: char| !symbol.is_alphanumeric());
    let plain = name.chars().map(|symbol| {
        if is_plain(symbol) && symbol != '.' {
            symbol
        } else {
            '-'
        }
    });
    Some(plain.take(LONGEST / 2).collect::<String>())
        .filter(|stem| !stem.is_empty())
        .unwrap_or_else(|| "project".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder_or_pass_for_a_flag() {
        for name in [
            "",
            "..",
            "../up",
            "a/b",
            "a\\b",
            "-x",
            "a\nb",
            &"x".repeat(65),
        ] {
            assert!(check_name(name).is_err(), "{name}");
        }
        assert_eq!(check_name("My Shop_2.0"), Ok(()));
        assert_eq!(
            command_line("why", "My Shop", None),
            r#"claude-watchdog why "My Shop""#
        );
        assert_eq!(
            command_line("why", "claude-watchdog 2", Some("box")),
            r#"claude-watchdog --on box why "claude-watchdog 2""#
        );
    }

    #[test]
    fn a_name_that_differs_only_in_case_is_a_namesake() {
        let taken = [ProjectName::from("Café")];
        let check = |name: &str| check_namesakes(&name.into(), taken.iter());
        assert!(check("CAFÉ").unwrap_err().to_string().contains("Café"));
        assert_eq!((check("Café"), check("Cafe")), (Ok(()), Ok(())));
    }

    #[test]
    fn any_folder_gives_a_usable_stem() {
        let cases = [
            ("/srv/shop", "shop"),
            ("/a/.my app.v2", "my-app-v2"),
            ("/", "project"),
            ("/a/$$", "project"),
        ];
        for (folder, stem) in cases {
            assert_eq!(project_stem(Path::new(folder)), stem);
        }
    }
}
