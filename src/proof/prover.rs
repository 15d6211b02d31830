//! Gathers evidence in a workspace: the check, its baseline and the audit.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use tokio::time::timeout;

use super::audit;
use super::check::{Bounds, Check, Pool, Ran};
use super::records::{CheckRecord, RecordFile};
use crate::model::checkpoints::{Content, Scan};
use crate::model::config::AuditMode;
use crate::model::proof::{AuditEvent, CheckOutcome, FindingLevel, ProofJob, Site};
use crate::model::text::secrets::{REDACTED, secret_in_check};
use crate::model::{Env, Input, Refusal, State, Time};
use crate::workspace::checkpoints::{self, CheckResult, Why};
use crate::workspace::{Byproducts, Workspace, Writer};

/// How long a person at a terminal waits for the first check before their session opens.
const QUICK: Duration = Duration::from_secs(10);

/// Runs one project's checks, in its workspace or on a copy of it.
pub struct Prover {
    pub pool: Pool,
    pub workspace: Workspace,
    /// What the check runs in.
    pub env: Arc<Env>,
    /// A digest of the part of that which comes from the agent's settings.
    pub settings: String,
}

/// What comes of a job whose work is out of reach. An audit waits for the next observation.
pub fn without_workspace(state: &State, job: ProofJob, refusal: &Refusal) -> Option<Input> {
    match job {
        ProofJob::Check => Some(checked(cannot_start(state, refusal), None)),
        ProofJob::Baseline(_) => Some(baseline_taken(state, cannot_start(state, refusal), None)),
        ProofJob::Audit(_) => None,
    }
}

fn cannot_start(state: &State, refusal: &Refusal) -> Ran {
    Ran::cannot_start(state.check_line(), refusal.to_string())
}

fn checked(ran: Ran, scan: Option<Scan>) -> Input {
    Input::Checked {
        summary: ran.summary(),
        outcome: ran.outcome,
        scan,
    }
}

fn baseline_taken(state: &State, ran: Ran, scan: Option<Scan>) -> Input {
    Input::Audit(AuditEvent::BaselineTaken {
        phase: state.phase_index(),
        commands: state.check_digest(),
        summary: ran.summary(),
        outcome: ran.outcome,
        scan,
    })
}

impl Prover {
    pub async fn perform(&self, job: ProofJob) -> Input {
        let state = &self.workspace.state;
        match job {
            ProofJob::Check => match self.check_folder(RecordFile::Latest).await {
                Ok((ran, scan)) => checked(ran, Some(scan)),
                Err(refusal) => checked(cannot_start(state, &refusal), None),
            },
            ProofJob::Baseline(site) => match self.baseline(site).await {
                Ok(Some((ran, scan))) => baseline_taken(state, ran, scan),
                Ok(None) => Input::Audit(AuditEvent::BaselinePutOff),
                Err(refusal) => baseline_taken(state, cannot_start(state, &refusal), None),
            },
            ProofJob::Audit(content) => Input::Audit(self.audit(content).await),
        }
    }

    /// `None` if it is put off. There is a scan only if the check ran in the folder.
    async fn baseline(&self, site: Site) -> Result<Option<(Ran, Option<Scan>)>, Refusal> {
        if let Some(ran) = self.reuse_last_check().await {
            return Ok(Some((ran, None)));
        }
        let in_folder = self.check_folder(RecordFile::Baseline);
        let taken = match site {
            Site::Folder => Some(in_folder.await),
            Site::FolderIfQuick => timeout(QUICK, in_folder).await.ok(),
            Site::Copy => return Ok(Some((self.check_copy().await?, None))),
        };
        Ok(taken.transpose()?.map(|(ran, scan)| (ran, Some(scan))))
    }

    async fn audit(&self, content: Content) -> AuditEvent {
        let state = &self.workspace.state;
        let (assessment, changed) = audit::audit(self, content).await;
        let findings = assessment.findings;
        let least = if state.config.audit == AuditMode::Strict {
            FindingLevel::TestsChanged
        } else {
            FindingLevel::Blocking
        };
        let is_suspect = findings.iter().any(|finding| finding.level >= least);
        self.workspace
            .annotate(move |ledger| ledger.mark(content, |point| point.is_suspect = is_suspect))
            .await;
        AuditEvent::Audited {
            content,
            commands: state.check_digest(),
            findings,
            changed,
            earned: Some(assessment.earned),
            shown_by: assessment.shown_by,
        }
    }

    /// Runs the commands in turn, and stops at the first that does not pass. `copy` is the private
    /// folder of the scratch copy that they run on, if they do.
    pub(super) async fn run(
        &self,
        commands: Vec<String>,
        folder: &Path,
        env: &Env,
        copy: Option<&Path>,
    ) -> Ran {
        let mut all = Ran::default();
        for command in commands {
            let check = Check {
                command,
                folder: folder.into(),
                env: env.clone(),
                timeout: self.workspace.state.config.verify_timeout,
                bounds: Bounds::of(&self.workspace.state, copy),
                is_set_up: false,
            };
            let mut ran = self.pool.run(check).await;
            ran.results.add(all.results);
            all = ran;
            if all.outcome != CheckOutcome::Passed {
                break;
            }
        }
        all
    }

    /// The log keeps a command without its secrets, and such a command cannot be run.
    fn usable_commands(&self) -> Result<Vec<String>, Refusal> {
        let commands = self.workspace.checks();
        if commands.iter().any(|command| command.contains(REDACTED)) {
            return Err(secret_in_check());
        }
        Ok(commands)
    }

    async fn check_folder(&self, file: RecordFile) -> Result<(Ran, Scan), Refusal> {
        let commands = self.usable_commands()?;
        let began = Utc::now();
        let is_baseline = file == RecordFile::Baseline;
        let writer = if is_baseline {
            Writer::Preparation
        } else {
            Writer::Check
        };
        let (ran, mut scan, is_in_doubt) = self.run_in_folder(&commands, writer, false).await?;
        // It has changed a file that was there. If it does so again, that file is its output. The
        // first prompt does not wait for that, and the first run's result stands.
        if is_in_doubt && !is_baseline {
            (_, scan, _) = self.run_in_folder(&commands, writer, true).await?;
        }
        let ran = if is_baseline {
            ran.unless_denied()
        } else {
            ran
        };
        self.keep(file, &ran, scan.content, Some(began..Utc::now()))
            .await;
        let has_failed = !is_baseline && ran.outcome != CheckOutcome::Passed;
        let Workspace { scans, state, .. } = &self.workspace;
        scans.offer(state, has_failed.then_some(scan));
        Ok((ran, scan))
    }

    /// Also gives the folder as the check left it, and whether what it wrote there is in doubt.
    async fn run_in_folder(
        &self,
        commands: &[String],
        writer: Writer,
        is_repeat: bool,
    ) -> Result<(Ran, Scan, bool), Refusal> {
        let workspace = &self.workspace;
        let before = workspace
            .before_check()
            .await
            .filter(|_| !commands.is_empty());
        let running = self.run(commands.to_vec(), &workspace.folder, &self.env, None);
        let ran = if workspace.is_own_worktree() {
            Byproducts::noting(&workspace.folder, writer, running).await
        } else {
            running.await
        };
        let scan = workspace.scan(Why::Turn).await?;
        let is_in_doubt = match before {
            Some(before) => {
                workspace
                    .note_check_output(before, scan.content, is_repeat)
                    .await
            }
            None => false,
        };
        Ok((ran, scan, is_in_doubt))
    }

    async fn check_copy(&self) -> Result<Ran, Refusal> {
        let phase = self.workspace.state.audited_since();
        let start = self.workspace.opening(phase).await;
        let start = start.ok_or_else(|| Refusal::unavailable(checkpoints::Error::NotKept))?;
        self.usable_commands()?;
        let ran = audit::run_on_copy(self, &start, &start, Vec::new()).await;
        let ran = ran.map_err(Refusal::unavailable)?;
        self.keep(RecordFile::Baseline, &ran, start.content, None)
            .await;
        Ok(ran)
    }

    /// A phase often begins on the very files that the last one's check has passed on.
    async fn reuse_last_check(&self) -> Option<Ran> {
        let last = RecordFile::Latest.load(&self.workspace).await?;
        let phase = self.workspace.state.audited_since();
        if !last.passed || self.workspace.opening(phase).await?.content != last.content {
            return None;
        }
        let ran = Ran {
            results: last.results,
            was_unconfined: Bounds::of(&self.workspace.state, None).is_none(),
            ..Ran::default()
        };
        self.keep(RecordFile::Baseline, &ran, last.content, last.in_folder)
            .await;
        Some(ran)
    }

    /// As they were when a baseline in the folder ended, or else when the phase began.
    async fn loose_ignored(&self, in_folder: Option<&Range<Time>>) -> Option<BTreeSet<String>> {
        let start = self
            .workspace
            .opening(self.workspace.state.audited_since())
            .await?;
        let at = in_folder.map_or(start.at, |span| span.end);
        let listing = self
            .workspace
            .blocking(move |own| Ok(own.loose_ignored(&start.root, at)));
        listing.await.ok()?
    }

    /// Saves the results for the audit, and notes them on the checkpoints of that content.
    async fn keep(
        &self,
        file: RecordFile,
        ran: &Ran,
        content: Content,
        in_folder: Option<Range<Time>>,
    ) {
        let state = &self.workspace.state;
        if state.checks().is_empty() || matches!(ran.outcome, CheckOutcome::CannotStart { .. }) {
            return;
        }
        let passed = ran.outcome == CheckOutcome::Passed;
        let mut record = CheckRecord::new(state, content, passed, ran.results.clone());
        record.places.clone_from(&ran.places);
        record.settings = Some(self.settings.clone());
        if file == RecordFile::Baseline {
            record.loose_ignored = self.loose_ignored(in_folder.as_ref()).await;
        }
        record.in_folder = in_folder;
        file.save(&self.workspace, record).await;
        let at_start = state
            .live_run()
            .and_then(|run| run.phase.audit.baseline.run()?.summary.counts?.ran());
        let not_run = at_start
            .zip(ran.results.ran())
            .map_or(0, |(before, now)| before.saturating_sub(now));
        let failures = ran
            .results
            .counts
            .and_then(|counts| counts.failures_to_rank(passed));
        let result = CheckResult {
            passed,
            failures,
            not_run,
        };
        self.workspace
            .annotate(move |ledger| ledger.mark(content, |point| point.check = Some(result)))
            .await;
    }
}
