//! What can be seen to be wrong with a task's commit, without running anything.

use std::collections::BTreeSet;
use std::ops::Range;

use super::LandingBranch;
use crate::model::queue::{Flaw, Span};
use crate::workspace::repo::git::Git;
use crate::workspace::repo::{Error, Result, push, status};

const GITLINK: &str = "160000";

/// One run of changed lines.
#[derive(PartialEq)]
struct Hunk {
    /// The lines that it replaces, from 1. For an insertion it is empty, and lies between two.
    old: Range<usize>,
    removed: Vec<String>,
    added: Vec<String>,
}

impl LandingBranch<'_> {
    /// A pointer to a commit of another repository, which nobody else could check out.
    pub async fn dangling_pointers(&self, span: &Span) -> Result<Option<Flaw>> {
        let listed = self
            .git
            .run(&["diff-tree", "-r", "-z", &span.from, &span.to])
            .await?;
        let words = Vec::from_iter(listed.split_terminator('\0'));
        let (mut nested, mut unknown) = (Vec::new(), Vec::new());
        for &[modes, path] in words.as_chunks().0 {
            let [_, GITLINK, _, commit, ..] = Vec::from_iter(modes.split(' '))[..] else {
                continue;
            };
            let theirs = self.repository().join(path);
            if !self.submodules(&span.to).await.contains(path) {
                nested.push(path.into());
            } else if status::is_top(&theirs)
                && Git::new(&theirs, self.git.env)
                    .commit(commit)
                    .await?
                    .is_none()
            {
                unknown.push(path.into());
            }
        }
        Ok(match (nested, unknown) {
            (paths, _) if !paths.is_empty() => Some(Flaw::NestedRepositories { paths }),
            (_, paths) if !paths.is_empty() => Some(Flaw::UnknownSubmoduleCommits { paths }),
            _ => None,
        })
    }

    async fn submodules(&self, commit: &str) -> BTreeSet<String> {
        let file = format!("{commit}:.gitmodules");
        let list = [
            "config",
            "-z",
            "--blob",
            &file,
            "--get-regexp",
            r"^submodule\..*\.path$",
        ];
        // Git fails if there is no such file.
        let listed = self.git.run(&list).await.unwrap_or_default();
        let entries = listed.split_terminator('\0');
        entries
            .filter_map(|entry| Some(entry.split_once('\n')?.1.into()))
            .collect()
    }

    /// `span` is the one commit that is to land, and `before_merge` the task's changes before its
    /// base was last merged in.
    pub async fn suspicion(
        &self,
        span: &Span,
        before_merge: Option<&Span>,
    ) -> Result<Option<Flaw>> {
        let secret = match push::refuse_secrets(self.git, &["-1", &span.to]).await {
            Ok(()) => None,
            Err(Error::Secret { kind, place, .. }) => Some(format!("{kind} in {place}")),
            Err(error) => return Err(error),
        };
        let mut taken_back = Vec::new();
        if let Some(own) = before_merge {
            let theirs = BTreeSet::from_iter(self.git.changed_paths(&own.from, &span.from).await?);
            for path in self.git.changed_paths(&span.from, &span.to).await? {
                if theirs.contains(&path) && self.takes_back(&path, span, own).await? {
                    taken_back.push(path);
                }
            }
        }
        let is_suspect = secret.is_some() || !taken_back.is_empty();
        Ok(is_suspect.then_some(Flaw::Suspect { secret, taken_back }))
    }

    /// Whether `span` exactly undoes a hunk that the merge brought in, and that none of the task's
    /// own touched. Lines that it only moves are not undone.
    async fn takes_back(&self, path: &str, span: &Span, own: &Span) -> Result<bool> {
        let landing = self.hunks(path, &span.from, &span.to).await?;
        let undoing = self.hunks(path, &span.from, &own.from).await?;
        let own = self.hunks(path, &own.from, &own.to).await?;
        let added = BTreeSet::from_iter(landing.iter().flat_map(|hunk| &hunk.added));
        // By how many lines the task's old base is ahead of the new, above the next hunk.
        let mut shift = 0;
        for hunk in &undoing {
            let start = hunk.old.start.saturating_add_signed(shift);
            let end = start + hunk.added.len();
            shift += hunk.added.len().cast_signed() - hunk.removed.len().cast_signed();
            let was_in_conflict = own
                .iter()
                .any(|own| own.old.start <= end && start <= own.old.end);
            let is_moved =
                !hunk.removed.is_empty() && hunk.removed.iter().all(|line| added.contains(line));
            if landing.contains(hunk) && !was_in_conflict && !is_moved {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// As text whatever its attributes say, since git takes a whole `-merge` file to be in conflict.
    async fn hunks(&self, path: &str, from: &str, to: &str) -> Result<Vec<Hunk>> {
        let path = format!(":(literal){path}");
        let diff = [
            "diff-tree",
            "-r",
            "--patch",
            "--text",
            "--unified=0",
            from,
            to,
            "--",
            &path,
        ];
        let mut hunks: Vec<Hunk> = Vec::new();
        for line in self.git.run(&diff).await?.lines() {
            match (line.split_at_checked(1), hunks.last_mut()) {
                _ if let Some(old) = old_lines(line) => hunks.push(Hunk {
                    old,
                    removed: Vec::new(),
                    added: Vec::new(),
                }),
                (Some(("-", text)), Some(hunk)) => hunk.removed.push(text.trim_end().into()),
                (Some(("+", text)), Some(hunk)) => hunk.added.push(text.trim_end().into()),
                _ => {}
            }
        }
        Ok(hunks)
    }
}

/// From a hunk's header, such as `@@ -3,2 +3 @@`.
fn old_lines(header: &str) -> Option<Range<usize>> {
    let (old, _) = header.strip_prefix("@@ -")?.split_once(' ')?;
    let (start, count) = old.split_once(',').unwrap_or((old, "1"));
    let (start, count): (usize, usize) = (start.parse().ok()?, count.parse().ok()?);
    // Git names the line before an insertion.
    let start = start + usize::from(count == 0);
    Some(start..start + count)
}
