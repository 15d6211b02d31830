//! Notices changes to `protectedPaths`, by content, so that committing one does not hide it.
//!
//! A checkpoint's ids cannot serve here: it knows a large file by its size and time alone, and it may
//! be switched off. Events store these digests, so they must not vary between builds.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use blake3::Hasher;
use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::Git;
use super::{Error, Listing, Result, as_ignore_line, path_bytes, status};
use crate::model::config::PROJECT_FOLDER;
use crate::model::shipping::Protected;

const MOST_FILES: usize = 20_000;

pub fn record(folder: &Path, globs: &[String]) -> Result<Protected> {
    let entry = |path: &PathBuf| (path_bytes(path).to_string(), digest(&folder.join(path)));
    Ok(Protected {
        globs: globs.to_vec(),
        files: covered(folder, globs)?.iter().map(entry).collect(),
    })
}

fn covered(folder: &Path, globs: &[String]) -> Result<Vec<PathBuf>> {
    if globs.is_empty() {
        return Ok(Vec::new());
    }
    let listed = if status::root(folder).is_some() {
        Git::local(folder).paths_blocking(&["ls-files", "-z", "-co", "--exclude-standard"])?
    } else {
        let files = Listing::of(folder).read()?;
        files.into_iter().map(|file| file.path).collect()
    };
    let mut paths = Vec::from_iter(listed.iter().map(|path| path.to_path_lossy().into_owned()));
    // A file that git ignores, such as .env, counts if it is named outright.
    paths.extend(globs.iter().map(|glob| PathBuf::from(unanchored(glob))));
    let matcher = matcher(globs)?;
    paths.retain(|path| {
        covers(&matcher, path)
            && !path.starts_with(PROJECT_FOLDER)
            && (folder.join(path).symlink_metadata()).is_ok_and(|found| !found.is_dir())
    });
    if paths.len() > MOST_FILES {
        return Err(Error::Protected(format!("over {MOST_FILES} files match")));
    }
    Ok(paths)
}

/// The globs that cover no file in the folder, which most often means a typing mistake.
pub fn unmatched_globs(folder: &Path, globs: &[String]) -> Result<Vec<String>> {
    let files = covered(folder, globs)?;
    let is_unmatched = |glob: &&String| {
        let matcher = matcher(std::slice::from_ref(glob));
        !glob.starts_with('!')
            && !matcher.is_ok_and(|matcher| files.iter().any(|path| covers(&matcher, path)))
    };
    Ok(globs.iter().filter(is_unmatched).cloned().collect())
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

/// The whole content of one file, however large. A missing file has a digest too.
pub fn digest(path: &Path) -> u64 {
    let Ok(metadata) = path.symlink_metadata() else {
        return 0;
    };
    let mut hasher = Hasher::new();
    if metadata.is_symlink() {
        let target = fs::read_link(path).unwrap_or_default();
        hasher.update(b"link");
        hasher.update(target.as_os_str().as_encoded_bytes());
    } else if metadata.is_dir() {
        add_folder(&mut hasher, path);
    } else {
        // Opening a pipe or a device could block for ever.
        let read = metadata.is_file()
            && File::open(path).is_ok_and(|file| hasher.update_reader(file).is_ok());
        if !read {
            hasher.update(stamp(&metadata).as_bytes());
        }
    }
    let mut bytes = [0; 8];
    hasher.finalize_xof().fill(&mut bytes);
    u64::from_le_bytes(bytes)
}

/// A submodule counts by its HEAD and its changes. Any other folder's files are changes of their own.
fn add_folder(hasher: &mut Hasher, folder: &Path) {
    let Some(Ok(Some(status))) = status::is_top(folder).then(|| status::read(folder)) else {
        hasher.update(b"folder");
        return;
    };
    hasher.update(status.head.unwrap_or_default().as_bytes());
    for path in &status.changes {
        hasher.update(path.as_os_str().as_encoded_bytes());
        hasher.update(&[0]);
        hasher.update(&digest(&folder.join(path)).to_le_bytes());
    }
}

fn stamp(metadata: &Metadata) -> String {
    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    let age = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("{} {}", metadata.len(), age.as_nanos())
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
