//! Looks for secrets in each commit, since a push also publishes those that a later one removed.

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, BufReader};

use super::git::{self, Git};
use super::{Error, Result, secrets};
use crate::model::text::secrets::Secrets;

/// Text is searched in pieces of this size, which overlap by more than a secret's length.
const PIECE: usize = 256 << 10;
const OVERLAP: usize = 8 << 10;
/// Far more than GitHub takes in one push. It is never held in memory.
const LARGEST_LOG: u64 = 64 << 30;
/// Of a merge, `--cc` shows what neither parent had. Messages are indented, to tell them apart.
const LOG: [&str; 13] = [
    "log",
    "--ignore-missing",
    "--format=commit %H%n%w(0,4,4)%B",
    "--patch",
    "--root",
    "--cc",
    "--text",
    "--unified=0",
    "--no-prefix",
    "--no-relative",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
];

pub async fn refuse_secrets(git: Git<'_>, revisions: &[&str]) -> Result<()> {
    let command = git.command(&[&LOG[..], revisions, &["--"]].concat());
    let (log, mut printed) = tokio::io::duplex(PIECE);
    let listing = async move {
        git::job(command)
            .printing_at_most(LARGEST_LOG)
            .run_into(&mut printed)
            .await
    };
    let (scanned, listed) = tokio::join!(
        Scanner::new(secrets(git)).read(BufReader::new(log)),
        listing
    );
    scanned?;
    let is_whole = listed.map_err(git::no_output("log"))?.status.success();
    is_whole
        .then_some(())
        .ok_or_else(|| Error::Unreadable("the new commits cannot be listed".into()))
}

#[derive(Default)]
struct Scanner {
    secrets: Secrets,
    commit: String,
    /// `None` in the commit's message.
    file: Option<String>,
    in_header: bool,
    added: String,
}

impl Scanner {
    fn new(secrets: Secrets) -> Self {
        Self {
            secrets,
            ..Self::default()
        }
    }

    async fn read(mut self, mut log: impl AsyncBufRead + Unpin) -> Result<()> {
        let mut starts_line = true;
        let mut kept = false;
        let mut bytes = Vec::new();
        loop {
            bytes.clear();
            let mut piece = (&mut log).take(PIECE as u64);
            let read = piece.read_until(b'\n', &mut bytes).await;
            if read.map_err(|error| Error::NoGit(error.into()))? == 0 {
                return self.search();
            }
            let text = String::from_utf8_lossy(&bytes);
            if starts_line {
                kept = self.line(&text)?;
            } else if kept {
                self.added.push_str(&text);
            }
            starts_line = text.ends_with('\n');
            if self.added.len() > PIECE {
                let overlap = self.added.floor_char_boundary(self.added.len() - OVERLAP);
                let overlap = self.added[overlap..].to_owned();
                self.search()?;
                self.added = overlap;
                tokio::task::yield_now().await;
            }
        }
    }

    /// Whether the line is part of what the commit adds.
    fn line(&mut self, line: &str) -> Result<bool> {
        if let Some(commit) = line.strip_prefix("commit ") {
            self.search()?;
            self.commit = commit.trim().into();
            self.file = None;
            self.in_header = false;
        } else if line.starts_with("diff ") {
            self.search()?;
            self.in_header = true;
        } else if self.in_header {
            if let Some(path) = line.strip_prefix("+++ ") {
                self.file = Some(path.trim().into());
            }
            self.in_header = !line.starts_with("@@");
        } else if let Some(added) =
            line.strip_prefix(if self.file.is_some() { "+" } else { "    " })
        {
            self.added.push_str(added);
            return Ok(true);
        }
        Ok(false)
    }

    fn search(&mut self) -> Result<()> {
        let Some(finding) = self.secrets.find(&std::mem::take(&mut self.added)) else {
            return Ok(());
        };
        Err(Error::Secret {
            commit: self.commit.clone(),
            kind: finding.kind,
            place: self.file.clone().unwrap_or("its message".into()),
        })
    }
}
