//! Runs git's local commands on a thread that may block.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::Result;
use super::git::{self, Git};
use crate::platform::process::own_environment;

pub struct Plumbing<'a> {
    folder: &'a Path,
    variables: Vec<(&'static str, OsString)>,
}

impl<'a> Plumbing<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            folder,
            variables: Vec::new(),
        }
    }

    /// If the folder's own `.git` is broken, git fails instead of taking a repository above it.
    pub fn at_top(folder: &'a Path) -> Self {
        Self::new(folder).with("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder))
    }

    pub fn with(mut self, variable: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((variable, value.as_ref().into()));
        self
    }

    pub fn bytes(&self, args: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        let env = own_environment();
        let git = Git::new(self.folder, &env);
        let name = args[0].as_ref().to_string_lossy();
        let mut command = git.local_command();
        command.args(args).envs(self.variables.iter().cloned());
        let output = git::job(command)
            .run_blocking()
            .map_err(git::no_output(&name))?;
        if !output.status.success() {
            return Err(git.failure(&name, &output));
        }
        Ok(output.stdout)
    }

    /// Without the last line's end.
    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(self
            .bytes(args)?
            .to_str_lossy()
            .trim_end_matches(['\r', '\n'])
            .into())
    }

    /// For a command that ends each path with a zero byte.
    pub fn paths(&self, args: &[&str]) -> Result<Vec<BString>> {
        let listed = self.bytes(args)?;
        let paths = listed
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty());
        Ok(paths.map(BString::from).collect())
    }
}

/// Where the repository at `root` keeps one of its own files, such as `info/exclude`.
pub fn git_path(root: &Path, name: &str) -> Option<PathBuf> {
    let path = Plumbing::at_top(root).text(&["rev-parse", "--git-path", name]);
    dunce::canonicalize(root.join(path.ok()?)).ok()
}

/// A turn's end may ask this, so git2 answers it without a process, where it knows the format.
pub fn committed_file(root: &Path, commit: &str, path: &str) -> Option<Vec<u8>> {
    let name = format!("{commit}:{path}");
    match git2::Repository::open(root) {
        Ok(repository) => Some(
            repository
                .revparse_single(&name)
                .ok()?
                .as_blob()?
                .content()
                .into(),
        ),
        Err(_) => Plumbing::at_top(root)
            .bytes(&["cat-file", "blob", &name])
            .ok(),
    }
}

/// Writes the objects that the refs of a git directory of ours reach into one pack, and gives its
/// name. With `only_loose`, those in a pack already are left out.
///
/// `git repack` would need the borrowed objects, and would then drop our copy of any that the
/// lender also has.
pub fn pack(git_dir: &Path, only_loose: bool) -> Result<String> {
    let git = Plumbing::new(git_dir).with("GIT_DIR", git_dir);
    let mut args = vec![
        "pack-objects",
        "--all",
        "--missing=allow-any",
        "--delta-base-offset",
        "--threads=1",
        "--quiet",
    ];
    args.extend(only_loose.then_some("--unpacked"));
    args.push("objects/pack/pack");
    git.text(&args)
}

/// The ignored files under `root`. A folder that is ignored whole is one path.
pub fn ignored(root: &Path) -> Vec<PathBuf> {
    let listing = [
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ];
    let Ok(paths) = Plumbing::at_top(root).paths(&listing) else {
        let generated = super::listing::GENERATED
            .iter()
            .filter(|name| **name != ".git" && root.join(name).exists());
        return generated.map(PathBuf::from).collect();
    };
    paths
        .iter()
        .map(|path| path.to_path_lossy().components().collect())
        .collect()
}

/// Makes the empty folder `copy` a repository at `head`, which reads the objects of `root` and has
/// no remote to push to.
pub fn lend_history(root: &Path, copy: &Path, head: Option<&str>) -> Result<()> {
    let git = Plumbing::at_top(copy);
    let clone = [
        "clone",
        "--quiet",
        "--shared",
        "--no-checkout",
        "--origin=origin",
        "--template=",
    ]
    .map(OsStr::new);
    git.bytes(&[&clone[..], &[root.as_os_str(), ".".as_ref()]].concat())?;
    git.text(&["config", "remote.origin.url", "nowhere"])?;
    git.text(&["reset", "--quiet", head.unwrap_or("HEAD")])
        .map(drop)
}
