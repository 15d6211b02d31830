//! Runs the git program, with no way to ask a person anything.
//!
//! What may run a hook or reach a remote runs in the person's environment, and is async. What only
//! reads a local repository needs no more than our own environment, and blocks.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::{Error, Result, half_entry, secrets, status};
use crate::model::{Env, text};
use crate::platform::process::own_environment;
use crate::platform::{ChildError, ChildJob, GIT_REDIRECTIONS, launch};

/// Long enough for a large push, with its hooks.
const TIMEOUT: Duration = Duration::from_mins(10);
/// Enough to list a few million files.
const LARGEST_OUTPUT: u64 = 256 << 20;

/// The git program, set to run in one folder.
#[derive(Clone, Copy)]
pub struct Git<'a> {
    pub folder: &'a Path,
    pub env: &'a Env,
    /// The folder at which git stops its search for a repository.
    ceiling: Option<&'a Path>,
    variables: &'a [(&'a str, &'a Path)],
    /// What stands before the name of each command.
    options: &'a [&'a str],
    runs_hooks: bool,
}

impl<'a> Git<'a> {
    pub fn new(folder: &'a Path, env: &'a Env) -> Self {
        Self {
            folder,
            env,
            ceiling: None,
            variables: &[],
            options: &[],
            runs_hooks: true,
        }
    }

    /// In our own environment.
    pub fn local(folder: &'a Path) -> Self {
        static OWN: LazyLock<Env> = LazyLock::new(own_environment);
        Self::new(folder, &OWN)
    }

    /// Like `local`, but if the folder's own `.git` is broken, git takes no repository above it.
    pub fn at_top(folder: &'a Path) -> Self {
        let ceiling = folder.parent().or(Some(folder));
        Self {
            ceiling,
            ..Self::local(folder)
        }
    }

    pub fn with(self, variables: &'a [(&'a str, &'a Path)]) -> Self {
        Self { variables, ..self }
    }

    pub fn set(self, options: &'a [&'a str]) -> Self {
        Self { options, ..self }
    }

    pub fn without_hooks(self) -> Self {
        let runs_hooks = false;
        Self { runs_hooks, ..self }
    }

    /// For a caller that gives it a terminal or pipes of its own.
    pub fn command(self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(self.program());
        if !self.runs_hooks {
            command.args(["-c", "core.hooksPath=/dev/null"]);
        }
        command
            .args(self.options)
            .args(args)
            .current_dir(self.folder);
        command.env_clear().envs(self.env);
        for name in GIT_REDIRECTIONS {
            command.env_remove(name);
        }
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GCM_INTERACTIVE", "never"),
            // Reading must not take the index's lock from under the session.
            ("GIT_OPTIONAL_LOCKS", "0"),
        ]);
        command.envs(self.ceiling.map(|top| ("GIT_CEILING_DIRECTORIES", top)));
        command.envs(self.variables.iter().copied());
        command
    }

    /// It leaves our terminal's session, where ssh would otherwise ask for a passphrase.
    pub fn job(self, args: &[&str]) -> ChildJob {
        let mut command = self.command(args);
        launch::keep_from_terminal(&mut command);
        ChildJob::new(command, TIMEOUT).printing_at_most(LARGEST_OUTPUT)
    }

    /// By its full path, since a search of a changed `PATH` would cost a fork of the whole supervisor.
    fn program(self) -> PathBuf {
        let found = self
            .env
            .get("PATH")
            .and_then(|path| which::which_in("git", Some(path), "/").ok());
        found.filter(|_| cfg!(unix)).unwrap_or("git".into())
    }

    pub async fn output(self, args: &[&str]) -> Result<Output> {
        let output = half_entry::outlast(|| self.job(args)).await;
        output.map_err(no_output(args[0]))
    }

    /// What a command printed, if it succeeded.
    pub async fn run(self, args: &[&str]) -> Result<String> {
        self.feed(args, "").await
    }

    /// The same for one that reads `input`.
    pub async fn feed(self, args: &[&str], input: impl Into<Vec<u8>>) -> Result<String> {
        let input = input.into();
        let job = || self.job(args).with_input(input.clone());
        let output = half_entry::outlast(job).await.map_err(no_output(args[0]))?;
        if !output.status.success() {
            return Err(self.failure(args[0], &output));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
    }

    /// Makes a commit that no ref has yet. It runs no hook, and is signed if the person signs.
    pub async fn commit_tree(self, tree: &str, parent: &str, message: &str) -> Result<String> {
        let mut commit = vec!["commit-tree", tree, "-p", parent];
        let signs = self.run(&["config", "--type=bool", "commit.gpgSign"]).await;
        commit.extend(signs.is_ok_and(|signs| signs == "true").then_some("-S"));
        let in_utf8 = self.set(&["-c", "i18n.commitEncoding=UTF-8"]);
        in_utf8.feed(&commit, message).await
    }

    /// What a local command printed, if it succeeded. It needs no ssh, so it stays in our
    /// terminal's session, and starts sooner for that.
    pub fn bytes_blocking(self, args: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        let name = args[0].as_ref().to_string_lossy();
        let job = || ChildJob::new(self.command(args), TIMEOUT).printing_at_most(LARGEST_OUTPUT);
        let output = half_entry::outlast_blocking(job).map_err(no_output(&name))?;
        if !output.status.success() {
            return Err(self.failure(&name, &output));
        }
        Ok(output.stdout)
    }

    /// The same as text, without the last line's end.
    pub fn run_blocking(self, args: &[&str]) -> Result<String> {
        let printed = self.bytes_blocking(args)?;
        Ok(printed.to_str_lossy().trim_end_matches(['\r', '\n']).into())
    }

    /// The same for a command that ends each path with a zero byte.
    pub fn paths_blocking(self, args: &[&str]) -> Result<Vec<BString>> {
        let listed = self.bytes_blocking(args)?;
        let paths = listed
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty());
        Ok(paths.map(BString::from).collect())
    }

    /// The paths that differ between two commits.
    pub async fn changed_paths(self, from: &str, to: &str) -> Result<Vec<String>> {
        let listed = self.run(&list_changes(from, to)).await?;
        Ok(listed.split_terminator('\0').map(String::from).collect())
    }

    pub fn changed_paths_blocking(self, from: &str, to: &str) -> Result<Vec<BString>> {
        self.paths_blocking(&list_changes(from, to))
    }

    pub async fn succeeds(self, args: &[&str]) -> Result<bool> {
        Ok(self.output(args).await?.status.success())
    }

    /// The commit that a name stands for, if any. Git's refusal to read the repository is an error.
    pub async fn commit(self, name: &str) -> Result<Option<String>> {
        let output = self
            .output(&[
                "rev-parse",
                "--verify",
                "--quiet",
                &format!("{name}^{{commit}}"),
            ])
            .await?;
        let is_refused = !matches!(output.status.code(), Some(0 | 1));
        if is_refused && self.folder.ancestors().any(status::is_top) {
            return Err(self.failure("rev-parse", &output));
        }
        Ok(output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim().into()))
    }

    /// The git folder that all the worktrees of the repository share.
    pub async fn common_dir(self) -> Result<PathBuf> {
        Ok(self
            .folder
            .join(self.run(&["rev-parse", "--git-common-dir"]).await?))
    }

    pub async fn contains(self, later: &str, earlier: &str) -> Result<bool> {
        self.succeeds(&["merge-base", "--is-ancestor", earlier, later])
            .await
    }

    /// The error quotes the end of what the command said, without its hints or any secret.
    pub fn failure(self, command: &str, output: &Output) -> Error {
        let said = [&output.stdout[..], &output.stderr].join(&b'\n');
        let said = String::from_utf8_lossy(&said);
        let said = secrets(self).redact(&said);
        if let Some(lock) = lock_in_the_way(&said) {
            return Error::Locked(lock.into());
        }
        let lines: Vec<_> = said
            .lines()
            .filter(|line| !line.starts_with("hint:"))
            .collect();
        Error::Git {
            command: command.into(),
            said: text::clip(&lines[lines.len().saturating_sub(10)..].join(" "), 800),
        }
    }

    /// A branch beside which git can have none of this name. Git keeps branches as files, so one
    /// name cannot be a folder of another.
    pub async fn branch_in_the_way(self, name: &str) -> Result<Option<String>> {
        let list = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
        let branches = self.run(&list).await?;
        let clashes = |other: &&str| is_inside(name, other) || is_inside(other, name);
        Ok(branches.lines().find(clashes).map(String::from))
    }

    /// `wanted`, numbered if a local or remote branch, or one of `reserved`, has that name. If a
    /// branch has the name of its folder, it has dashes for slashes.
    pub async fn unused_branch(self, wanted: &str, reserved: Option<&str>) -> Result<String> {
        let format = "--format=%(refname)";
        let refs = self
            .run(&["for-each-ref", format, "refs/heads", "refs/remotes"])
            .await?;
        let names = refs.lines().filter_map(|name| {
            let remote = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
            name.strip_prefix("refs/heads/").or_else(remote)
        });
        let taken: Vec<_> = names.chain(reserved).collect();
        let mut wanted = wanted.to_owned();
        if taken.iter().any(|other| is_inside(&wanted, other)) {
            wanted = wanted.replace('/', "-");
        }
        let mut name = wanted.clone();
        for number in 2..taken.len() + 2 {
            // Some file systems, and so some checkouts, do not tell case apart.
            if taken
                .iter()
                .any(|other| other.eq_ignore_ascii_case(&name) || is_inside(other, &name))
            {
                name = format!("{wanted}-{number}");
            }
        }
        Ok(name)
    }

    /// Creates a branch at HEAD, unless an earlier attempt has, and switches to it.
    pub async fn switch_to(self, branch: &str) -> Result<()> {
        if !self
            .succeeds(&["check-ref-format", "--branch", branch])
            .await?
        {
            return Err(Error::BadBranch(branch.into()));
        }
        let name = format!("refs/heads/{branch}");
        if self.succeeds(&["show-ref", "--verify", &name]).await? {
            self.run(&["switch", "--quiet", branch]).await?;
        } else {
            let create = ["switch", "--quiet", "--no-track", "--create", branch];
            self.run(&create).await?;
        }
        Ok(())
    }
}

fn list_changes<'a>(from: &'a str, to: &'a str) -> [&'a str; 6] {
    ["diff-tree", "-r", "-z", "--name-only", from, to]
}

fn is_inside(branch: &str, folder: &str) -> bool {
    branch
        .strip_prefix(folder)
        .is_some_and(|rest| rest.starts_with('/'))
}

/// The lock file that git has named as existing already.
fn lock_in_the_way(said: &str) -> Option<&str> {
    let (_, rest) = said.split_once("Unable to create '")?;
    let (path, _) = rest.split_once("': File exists")?;
    path.ends_with(".lock").then_some(path)
}

pub fn no_output(command: &str) -> impl FnOnce(ChildError) -> Error {
    move |error| match error {
        ChildError::TimedOut(limit) => Error::GitTimedOut {
            command: command.into(),
            limit,
        },
        other => Error::NoGit(other),
    }
}
