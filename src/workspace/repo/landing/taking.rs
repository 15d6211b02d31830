//! The person's side of a landing branch: reading its commits, and taking them into their checkout.

use super::LandingBranch;
use crate::model::queue::Span;
use crate::workspace::checkpoints::ChangeKind;
use crate::workspace::repo::{Error, Result, blocking, status};

/// What a commit does to one file.
pub struct FilePatch {
    pub path: String,
    pub kind: ChangeKind,
    pub patch: String,
}

impl LandingBranch<'_> {
    pub async fn patches(&self, span: &Span) -> Result<Vec<FilePatch>> {
        let between = ["diff-tree", "-r", &span.from, &span.to];
        let names = self
            .git
            .run(&[&between[..], &["-z", "--name-status"]].concat())
            .await?;
        let names = Vec::from_iter(names.split_terminator('\0'));
        let printed = self.git.run(&[&between[..], &["--patch"]].concat()).await?;
        let mut patches = printed.split("\ndiff --git ");
        let file = |&[letter, path]: &[&str; 2]| {
            // A file that becomes a link has two patches, of its removal and its making.
            let own = patches.by_ref().take(1 + usize::from(letter == "T"));
            FilePatch {
                path: path.into(),
                kind: match letter {
                    "A" => ChangeKind::Added,
                    "D" => ChangeKind::Deleted,
                    _ => ChangeKind::Changed,
                },
                patch: Vec::from_iter(own).join("\n"),
            }
        };
        Ok(names.as_chunks().0.iter().map(file).collect())
    }

    /// Refuses unless the person's checkout is at `span.from`, and nothing of theirs is in the way
    /// of `span.to`.
    pub async fn require_room(&self, span: &Span) -> Result<()> {
        let root = self.repository().to_owned();
        let status = blocking(move || status::read_at(&root)).await?;
        status.require_settled()?;
        if status.head.as_ref() != Some(&span.from) {
            return Err(Error::BranchMoved(status.branch.unwrap_or("HEAD".into())));
        }
        let mut paths = self.git.changed_paths(&span.from, &span.to).await?;
        paths.retain(|path| {
            let mut theirs = status.changes.iter();
            theirs.any(|change| {
                change.starts_with(path) || std::path::Path::new(path).starts_with(change)
            })
        });
        if paths.is_empty() {
            Ok(())
        } else {
            Err(Error::InTheWay(paths))
        }
    }

    /// Moves the person's branch and files forward. Git does all of that or none, and runs their hooks.
    pub async fn take(&self, span: &Span) -> Result<()> {
        self.require_room(span).await?;
        let forward = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
        ];
        // Their config may ask for a squash, or for signatures on what others have made.
        let plainly = ["--no-squash", "--no-verify-signatures", &span.to];
        self.git
            .run(&[&forward[..], &plainly].concat())
            .await
            .map(drop)
    }
}
