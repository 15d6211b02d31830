//! Gathers evidence in a workspace: the check, its baseline and the audit.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::audit::{Auditor, Record, Runner, Slot};
use super::check::{Pool, Ran, Results, TestOutcome};
use crate::model::checkpoints::{Content, Scan};
use crate::model::config::AuditMode;
use crate::model::proof::{AuditEvent, CheckOutcome, CheckRun, FindingLevel, ProofJob, Site};
use crate::model::text::secrets::{REDACTED, secret_in_check};
use crate::model::{Env, Input, Refusal, State};
use crate::workspace::Workspace;
use crate::workspace::checkpoints::{self, CheckResult, Checkpoint, Why};

/// How long a person at a terminal waits for the first check before their session opens.
const QUICK: Duration = Duration::from_secs(10);

/// Runs one project's checks.
pub struct Prover {
    pub pool: Pool,
    pub workspace: Workspace,
    /// What the check runs in.
    pub env: Arc<Env>,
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
    let outcome = CheckOutcome::CannotStart {
        command: state.check_line(),
        reason: refusal.to_string(),
        lacks_script: false,
    };
    Ran {
        outcome,
        ..Ran::default()
    }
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
            ProofJob::Check => match self.check_folder(Slot::Latest).await {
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
        let in_folder = self.check_folder(Slot::Baseline);
        let taken = match site {
            Site::Folder => Some(in_folder.await),
            Site::FolderIfQuick => timeout(QUICK, in_folder).await.ok(),
            Site::Copy => return Ok(Some((self.check_copy().await?, None))),
        };
        Ok(taken.transpose()?.map(|(ran, scan)| (ran, Some(scan))))
    }

    async fn audit(&self, content: Content) -> AuditEvent {
        let state = &self.workspace.state;
        let audit = state.live_run().map(|run| &run.phase.audit);

        let latest = self
            .load(Slot::Latest)
            .await
            .filter(|it| it.content == content);
        let baseline = match audit.and_then(|it| it.baseline.run()) {
            Some(run) => Some(
                self.load(Slot::Baseline)
                    .await
                    .unwrap_or_else(|| self.record_of(run, content)),
            ),
            None => None,
        };
        let auditor = Auditor {
            runner: self.runner(),
            run: self.workspace.state.run_id(),
            phase: state.audited_since(),
            baseline,
            results: latest.map(|it| it.results).unwrap_or_default(),
            proved: audit.and_then(|it| it.proved),
        };
        let (findings, changed) = auditor.audit(content).await;
        let least = if state.config.audit == AuditMode::Strict {
            FindingLevel::TestsChanged
        } else {
            FindingLevel::Blocking
        };
        let is_suspect = findings.iter().any(|it| it.level >= least);
        self.workspace
            .annotate(move |ledger| ledger.mark(content, |it| it.is_suspect = is_suspect))
            .await;
        AuditEvent::Audited {
            content,
            commands: state.check_digest(),
            findings,
            changed,
        }
    }

    async fn check_folder(&self, slot: Slot) -> Result<(Ran, Scan), Refusal> {
        let ran = self.usable_runner()?.run().await;
        let scan = self.workspace.scan(Why::Turn).await?;
        self.keep(slot, &ran, scan.content).await;
        Ok((ran, scan))
    }

    async fn check_copy(&self) -> Result<Ran, Refusal> {
        let start = self
            .opening()
            .await
            .ok_or_else(|| Refusal::unavailable(checkpoints::Error::NotKept))?;
        let ran = self
            .usable_runner()?
            .run_on_copy(&start, &start, &[])
            .await
            .map_err(Refusal::unavailable)?;
        self.keep(Slot::Baseline, &ran, start.content).await;
        Ok(ran)
    }

    /// A phase often begins on the very files that the last one's check has passed on.
    async fn reuse_last_check(&self) -> Option<Ran> {
        let last = self.load(Slot::Latest).await.filter(|it| it.passed)?;
        if self.opening().await?.content != last.content {
            return None;
        }
        let ran = Ran {
            results: last.results,
            ..Ran::default()
        };
        self.keep(Slot::Baseline, &ran, last.content).await;
        Some(ran)
    }

    async fn opening(&self) -> Option<Checkpoint> {
        let store = self.workspace.store();
        let run = self.workspace.state.run_id();
        let phase = self.workspace.state.audited_since();
        spawn_blocking(move || store.ledger().ok()?.opening(run, phase).cloned())
            .await
            .ok()?
    }

    /// Saves the results for the audit, and notes them on the checkpoints of that content.
    async fn keep(&self, slot: Slot, ran: &Ran, content: Content) {
        let state = &self.workspace.state;
        if state.checks().is_empty() || matches!(ran.outcome, CheckOutcome::CannotStart { .. }) {
            return;
        }
        let passed = ran.outcome == CheckOutcome::Passed;
        let record = Record {
            run: self.workspace.state.run_id(),
            commands: state.check_digest(),
            content,
            passed,
            results: ran.results.clone(),
        };
        let store = self.workspace.store();
        let _ = spawn_blocking(move || slot.save(&store, &record)).await;
        let at_start = state
            .live_run()
            .and_then(|run| run.phase.audit.baseline.run()?.summary.counts?.ran());
        let not_run = at_start
            .zip(ran.results.ran())
            .map_or(0, |(before, now)| before.saturating_sub(now));
        // A failure that counts none, as when a linter fails after the tests, was not counted.
        let failures = ran
            .results
            .counts
            .map(|it| it.failed)
            .filter(|failed| passed || *failed > 0);
        let result = CheckResult {
            passed,
            failures,
            not_run,
        };
        self.workspace
            .annotate(move |ledger| ledger.mark(content, |it| it.check = Some(result)))
            .await;
    }

    async fn load(&self, slot: Slot) -> Option<Record> {
        let store = self.workspace.store();
        let run = self.workspace.state.run_id();
        let commands = self.workspace.state.check_digest();
        spawn_blocking(move || slot.load(&store, run, commands))
            .await
            .ok()?
    }

    /// From the event's summary, for a baseline whose full results are lost.
    fn record_of(&self, run: &CheckRun, content: Content) -> Record {
        let tests = run
            .summary
            .failing
            .iter()
            .map(|name| (name.clone(), TestOutcome::Failed))
            .collect();
        let results = Results {
            counts: run.summary.counts,
            tests,
        };
        Record {
            run: self.workspace.state.run_id(),
            commands: self.workspace.state.check_digest(),
            content,
            passed: run.passed,
            results,
        }
    }

    fn usable_runner(&self) -> Result<Runner, Refusal> {
        let runner = self.runner();
        if runner
            .commands
            .iter()
            .any(|command| command.contains(REDACTED))
        {
            return Err(secret_in_check());
        }
        Ok(runner)
    }

    fn runner(&self) -> Runner {
        let Workspace {
            state,
            home,
            folder,
            ..
        } = &self.workspace;
        Runner {
            pool: self.pool.clone(),
            home: home.clone(),
            store: self.workspace.store(),
            commands: state.checks().into_iter().map(String::from).collect(),
            folder: folder.clone(),
            env: self.env.clone(),
            timeout: state.config.verify_timeout,
        }
    }
}
