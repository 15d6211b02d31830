//! Notices changes to `protectedPaths`, by content, so that committing one does not hide it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::{Error, Result, content, status};
use crate::model::config::PROJECT_FOLDER;
use crate::model::transition::Protected;

const MOST_FILES: usize = 20_000;

pub fn record(folder: &Path, globs: &[String]) -> Result<Protected> {
    if globs.is_empty() {
        return Ok(Protected::default());
    }
    let mut paths = match status::root(folder) {
        Some(_) => status::files(folder)?,
        None => content::walk(folder),
    };
    // A file that git ignores, such as .env, counts if it is named outright.
    paths.extend(globs.iter().map(|glob| PathBuf::from(unanchored(glob))));
    let matcher = matcher(globs)?;
    paths.retain(|path| {
        matcher.is_match(path)
            && !path.starts_with(PROJECT_FOLDER)
            && (folder.join(path).symlink_metadata()).is_ok_and(|it| !it.is_dir())
    });
    if paths.len() > MOST_FILES {
        return Err(Error::Protected(format!("over {MOST_FILES} files match")));
    }
    let entry = |path: &PathBuf| (content::spell(path), content::digest(&folder.join(path)));
    Ok(Protected {
        globs: globs.to_vec(),
        files: paths.iter().map(entry).collect(),
    })
}

/// The files that differ from `before`, and that `globs` still protects.
pub fn changed(folder: &Path, before: &Protected, globs: &[String]) -> Result<Vec<String>> {
    let now = record(folder, &before.globs)?.files;
    let matcher = matcher(globs)?;
    let paths: BTreeSet<_> = before.files.keys().chain(now.keys()).collect();
    let differs = |path: &&String| before.files.get(*path) != now.get(*path);
    let changed = paths.into_iter().filter(differs);
    Ok(changed.filter(|it| matcher.is_match(it)).cloned().collect())
}

/// As in .gitignore: a folder covers what is in it, and a bare name matches at any depth.
fn matcher(globs: &[String]) -> Result<GlobSet> {
    let invalid = |error: globset::Error| Error::Protected(error.to_string());
    let mut set = GlobSet::builder();
    for glob in globs {
        let anchored = glob.trim_end_matches('/').contains('/');
        let stem = format!("{}{}", if anchored { "" } else { "**/" }, unanchored(glob));
        for pattern in [format!("{stem}/**"), stem] {
            let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
            set.add(glob.map_err(invalid)?);
        }
    }
    set.build().map_err(invalid)
}

fn unanchored(glob: &str) -> &str {
    glob.trim_start_matches("./").trim_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_read_as_in_gitignore() {
        for (glob, path, expected) in [
            ("tests/**", "tests/unit/a.rs", true),
            ("tests", "tests/a.rs", true),
            ("tests/", "crate/tests/a.rs", true),
            ("/tests", "crate/tests/a.rs", false),
            ("./check.sh", "check.sh", true),
            ("*.lock", "web/yarn.lock", true),
            ("src/*.rs", "src/deep/a.rs", false),
            ("tests", "tests.rs", false),
            ("**", "a/b", true),
        ] {
            let matched = matcher(&[glob.into()]).unwrap().is_match(path);
            assert_eq!(matched, expected, "{glob} on {path}");
        }
    }
}
