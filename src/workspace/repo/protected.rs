//! Notices changes to `protectedPaths`, by content, so that committing one does not hide it.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::plumbing::Plumbing;
use super::{Error, Listing, Result, as_ignore_line, content, status};
use crate::model::config::PROJECT_FOLDER;
use crate::model::shipping::Protected;

const MOST_FILES: usize = 20_000;

pub fn record(folder: &Path, globs: &[String]) -> Result<Protected> {
    if globs.is_empty() {
        return Ok(Protected::default());
    }
    let mut paths: Vec<PathBuf> = match status::root(folder) {
        Some(_) => Plumbing::new(folder).paths(&["ls-files", "-z", "-co", "--exclude-standard"])?,
        None => Listing::of(folder)
            .read::<Metadata>()?
            .into_iter()
            .map(|it| it.path)
            .collect(),
    }
    .iter()
    .map(|path| path.to_path_lossy().into())
    .collect();
    // A file that git ignores, such as .env, counts if it is named outright.
    paths.extend(globs.iter().map(|glob| PathBuf::from(unanchored(glob))));
    let matcher = matcher(globs)?;
    paths.retain(|path| {
        covers(&matcher, path)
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

/// The globs that cover no file in the folder, which most often means a slip of the pen.
pub fn unmatched_globs(folder: &Path, globs: &[String]) -> Result<Vec<String>> {
    let files = record(folder, globs)?.files;
    let covers_any = |glob: &String| {
        let matcher = matcher(std::slice::from_ref(glob));
        glob.starts_with('!')
            || matcher.is_ok_and(|it| files.keys().any(|path| covers(&it, Path::new(path))))
    };
    Ok(globs
        .iter()
        .filter(|glob| !covers_any(glob))
        .cloned()
        .collect())
}

/// The files that differ from `before`, and that `globs` still protects.
pub fn changed(folder: &Path, before: &Protected, globs: &[String]) -> Result<Vec<String>> {
    let now = record(folder, &before.globs)?.files;
    let matcher = matcher(globs)?;
    let paths: BTreeSet<_> = before.files.keys().chain(now.keys()).collect();
    let differs = |path: &&String| before.files.get(*path) != now.get(*path);
    let changed = paths.into_iter().filter(differs);
    let protected = changed.filter(|path| covers(&matcher, Path::new(path)));
    Ok(protected.cloned().collect())
}

/// The globs are read as the lines of a .gitignore.
fn matcher(globs: &[String]) -> Result<Gitignore> {
    let invalid = |error: ignore::Error| Error::Protected(error.to_string());
    let mut builder = GitignoreBuilder::new("");
    for glob in globs {
        builder
            .add_line(None, as_ignore_line(glob))
            .map_err(invalid)?;
    }
    builder.build().map_err(invalid)
}

fn covers(matcher: &Gitignore, file: &Path) -> bool {
    matcher.matched_path_or_any_parents(file, false).is_ignore()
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
            let matched = covers(&matcher(&[glob.into()]).unwrap(), Path::new(path));
            assert_eq!(matched, expected, "{glob} on {path}");
        }
    }
}
