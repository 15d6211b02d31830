//! A `Reach` in the language of macOS's sandbox, in which a later rule outranks an earlier.

use std::ffi::OsString;

use super::Reach;

const OPENING: &str =
    "(version 1)(allow default)(deny file-write*)(deny signal)(allow signal (target same-sandbox))";

/// The paths are parameters, so that none needs quoting.
pub fn arguments(reach: &Reach) -> Vec<OsString> {
    let kinds = [
        ("deny file-read-data", &reach.hidden),
        ("allow file-read-data", &reach.readable),
        ("allow file-read-data file-write*", &reach.writable),
    ];
    let rules = kinds
        .into_iter()
        .flat_map(|(rule, paths)| paths.iter().map(move |path| (rule, path)));
    let mut profile = OPENING.to_owned();
    let mut arguments = Vec::new();
    for (number, (rule, path)) in rules.enumerate() {
        profile += &format!(r#"({rule} (subpath (param "P{number}")))"#);
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        arguments.extend(["-D".into(), parameter]);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worktree_is_allowed_after_the_home_around_it_is_hidden() {
        let reach = Reach {
            hidden: vec!["/h".into()],
            readable: Vec::new(),
            writable: vec![r#"/h/a "b""#.into()],
        };
        let profile = format!(
            r#"{OPENING}(deny file-read-data (subpath (param "P0")))(allow file-read-data file-write* (subpath (param "P1")))"#
        );
        let expected = ["-D", "P0=/h", "-D", r#"P1=/h/a "b""#, "-p", &profile];
        assert_eq!(arguments(&reach), expected);
    }
}
