//! Pushes one verified commit to one branch: never by force, never to the base, never with a secret.

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, BufReader};

use super::git::{self, Git};
use super::remote::Remote;
use super::{Error, Result, blocking, secrets};
use crate::model::config::ProjectConfig;
use crate::model::text::secrets::Secrets;
use crate::workspace::secrets::secrets_in_ignored_env_files;

pub async fn push(git: Git<'_>, config: &ProjectConfig, branch: &str, commit: &str) -> Result<()> {
    let remote = Remote::choose(git, config).await?;
    let advertised = remote.advertised(git, Some(branch)).await?;
    if [config.branch.as_deref(), advertised.default_branch()].contains(&Some(branch)) {
        return Err(Error::PushToBase(branch.into()));
    }
    let tracked = format!("--remotes={}", remote.name);
    let mut unpublished = vec![commit, "--not", &tracked];
    unpublished.extend(advertised.commits());
    refuse_secrets(git, &unpublished).await?;

    let refspec = format!("{commit}:refs/heads/{branch}");
    let only_this = ["--no-follow-tags", "--no-recurse-submodules"];
    let args = [
        &["push", "--porcelain"][..],
        &only_this,
        &[&remote.name, &refspec],
    ]
    .concat();
    let output = git.output(&args).await?;
    if output.status.success() {
        Ok(())
    } else if String::from_utf8_lossy(&output.stdout).contains("\t[rejected]") {
        Err(Error::PushRejected {
            remote: remote.name,
            branch: branch.into(),
        })
    } else {
        Err(git.failure("push", &output))
    }
}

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

/// It searches each commit, since a push also publishes a secret that a later commit removed.
pub(super) async fn refuse_secrets(git: Git<'_>, revisions: &[&str]) -> Result<()> {
    let job = git.job(&[&LOG[..], revisions, &["--"]].concat());
    let (log, mut printed) = tokio::io::duplex(PIECE);
    let listing = async move {
        job.printing_at_most(LARGEST_LOG)
            .run_into(&mut printed)
            .await
    };
    let folder = git.folder.to_owned();
    let scanning = async move {
        let mut known = blocking(move || Ok(secrets_in_ignored_env_files(&folder))).await?;
        known.learn_all(&secrets(git));
        let scanner = SecretScanner {
            secrets: known,
            ..SecretScanner::default()
        };
        scanner.read(BufReader::new(log)).await
    };
    let (scanned, listed) = tokio::join!(scanning, listing);
    scanned?;
    let is_whole = listed.map_err(git::no_output("log"))?.status.success();
    is_whole
        .then_some(())
        .ok_or_else(|| Error::Unreadable("the new commits cannot be listed".into()))
}

#[derive(Default)]
struct SecretScanner {
    secrets: Secrets,
    commit: String,
    /// `None` in the commit's message.
    file: Option<String>,
    in_header: bool,
    added: String,
}

impl SecretScanner {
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
