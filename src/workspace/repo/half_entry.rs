//! Runs git again when it has died of half an entry in `.git/worktrees`.
//!
//! An entry is written and removed file by file, under no lock. A command that walks all entries,
//! such as `worktree add`, `branch --delete` or `fetch`, fails if it meets one in between. It has
//! then changed no ref and no checkout. A lock of ours would not do, since people make worktrees too.

use std::process::Output;
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use bstr::ByteSlice;
use regex::Regex;

use crate::model::text::pattern;
use crate::platform::{ChildError, ChildJob};

/// An entry that is still not whole after these has been left so, and git's error names it.
const PAUSES_MS: [u64; 4] = [20, 100, 500, 2500];

pub(super) async fn outlast(job: impl Fn() -> ChildJob) -> Result<Output, ChildError> {
    let mut pauses = PAUSES_MS.into_iter();
    loop {
        let output = job().run().await?;
        match pauses.next().filter(|_| has_met_one(&output)) {
            Some(pause) => tokio::time::sleep(Duration::from_millis(pause)).await,
            None => return Ok(output),
        }
    }
}

pub(super) fn outlast_blocking(job: impl Fn() -> ChildJob) -> Result<Output, ChildError> {
    let mut pauses = PAUSES_MS.into_iter();
    loop {
        let output = job().run_blocking()?;
        match pauses.next().filter(|_| has_met_one(&output)) {
            Some(pause) => thread::sleep(Duration::from_millis(pause)),
            None => return Ok(output),
        }
    }
}

/// It goes by the file's path, which is the same in every language that git speaks.
fn has_met_one(output: &Output) -> bool {
    static ITS_FILE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)worktrees/[^/\n]+/(commondir|HEAD$)"));
    !output.status.success() && ITS_FILE.is_match(&output.stderr.to_str_lossy())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::super::git::Git;
    use crate::model::Env;
    use crate::platform::block_on;

    #[test]
    fn git_outlasts_a_worktree_that_is_being_made_and_names_one_that_was_left_so() {
        let top = tempfile::tempdir().unwrap();
        let env = Env::from_iter([("PATH".into(), std::env::var("PATH").unwrap())]);
        let git = Git::new(top.path(), &env);
        let author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        for command in ["init", "commit --allow-empty -m Start", "worktree add new"] {
            let words = Vec::from_iter(command.split(' '));
            git.set(&author).run_blocking(&words).unwrap();
        }
        let entry = top.path().join(".git/worktrees/new");
        for (file, half) in [("HEAD", "1".repeat(40)), ("commondir", String::new())] {
            let file = entry.join(file);
            fs::copy(&file, top.path().join("whole")).unwrap();
            // The entry becomes whole only once a first try has failed.
            let alias = format!(
                "alias.walk=!git rev-list --all || {{ cp whole {}; exit 1; }}",
                file.display()
            );
            let options = ["-c", &alias];
            let git = git.set(&options);
            fs::write(&file, &half).unwrap();
            git.run_blocking(&["walk"]).unwrap();
            fs::write(&file, &half).unwrap();
            block_on(git.run(&["walk"])).unwrap().unwrap();
        }

        fs::write(entry.join("commondir"), "").unwrap();
        let error = git.run_blocking(&["worktree", "list"]).unwrap_err();
        assert!(error.to_string().contains("worktrees/new/commondir"));
    }
}
