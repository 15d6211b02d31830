//! The Executor's part in proving work: the check, its baseline, the audit and the review.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::audit::{Auditor, Record, Runner, Slot, Work};
use super::check::{Pool, Ran, Results, TestOutcome};
use crate::agents::claude;
use crate::agents::claude::session::LeadContext;
use crate::agents::judge::{Origin, Review};
use crate::model::Input;
use crate::model::checkpoints::{Content, Scan};
use crate::model::config::AuditMode;
use crate::model::proof::{AuditEvent, CheckOutcome, CheckRun, CheckSummary, Level, Site};
use crate::model::text::secrets::{REDACTED, SECRET_IN_CHECK, Secrets};
use crate::workspace::checkpoints::{self, CheckResult, Checkpoint, Why};

/// How long a person at a terminal waits for the first check before their session opens.
const QUICK: Duration = Duration::from_secs(10);
const REVIEWED_BYTES: usize = 200_000;

pub struct Prover<'a> {
    pub pool: &'a Pool,
    pub context: &'a LeadContext,
}

impl Prover<'_> {
    pub async fn check(&self) -> Input {
        match self.check_folder(Slot::Latest).await {
            Ok((ran, scan)) => Input::Checked {
                summary: ran.summary(),
                outcome: ran.outcome,
                scan: Some(scan),
            },
            Err(reason) => Input::Checked {
                outcome: self.cannot_start(reason),
                summary: CheckSummary::default(),
                scan: None,
            },
        }
    }

    pub async fn baseline(&self, site: Site) -> AuditEvent {
        let in_folder = async {
            self.check_folder(Slot::Baseline)
                .await
                .map(|(ran, scan)| (ran, Some(scan)))
        };
        let taken = match (self.reuse_last_check().await, site) {
            (Some(ran), _) => Ok((ran, None)),
            (None, Site::Folder) => in_folder.await,
            (None, Site::FolderIfQuick) => match timeout(QUICK, in_folder).await {
                Ok(taken) => taken,
                Err(_) => return AuditEvent::BaselinePutOff,
            },
            (None, Site::Copy) => self.check_copy().await.map(|ran| (ran, None)),
        };
        let (ran, scan) = taken.unwrap_or_else(|reason| {
            (
                Ran {
                    outcome: self.cannot_start(reason),
                    ..Ran::default()
                },
                None,
            )
        });
        let state = &self.context.state;
        AuditEvent::BaselineTaken {
            phase: state.phase_index(),
            commands: state.commands(),
            summary: ran.summary(),
            outcome: ran.outcome,
            scan,
        }
    }

    pub async fn audit(&self, content: Content) -> AuditEvent {
        let state = &self.context.state;
        let audit = state.live_run().map(|run| &run.phase.audit);
        let folder = self.folder().await;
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
            runner: self.runner(folder),
            run: self.context.state.run_id(),
            phase: state.audited_since(),
            baseline,
            results: latest.map(|it| it.results).unwrap_or_default(),
            proved: audit.and_then(|it| it.proved),
        };
        let (findings, changed) = auditor.audit(content).await;
        let least = if state.config.audit == AuditMode::Strict {
            Level::TestsChanged
        } else {
            Level::Stands
        };
        let is_suspect = findings.iter().any(|it| it.level >= least);
        self.context
            .annotate(move |ledger| ledger.mark(content, |it| it.is_suspect = is_suspect))
            .await;
        AuditEvent::Audited {
            content,
            commands: state.commands(),
            findings,
            changed,
        }
    }

    pub async fn review(&self, content: Content) -> AuditEvent {
        let (context, env) = (self.context, self.context.env());
        let (state, store, run) = (
            context.state.clone(),
            context.store(),
            self.context.state.run_id(),
        );
        let mut secrets = Secrets::default();
        secrets.learn_env(&env);
        let work = spawn_blocking(move || {
            let ledger = store.ledger().ok()?;
            Work::between(
                &store,
                ledger.opening(run, state.phase_index())?,
                ledger.holding(content)?,
                &state,
                &secrets,
            )
            .ok()
        });
        let mut room = REVIEWED_BYTES;
        let files = work
            .await
            .ok()
            .flatten()
            .map(|it| it.files)
            .unwrap_or_default()
            .into_iter()
            .map(|file| {
                let diff = file.hunks.filter(|it| it.len() <= room);
                room -= diff.as_ref().map_or(0, String::len);
                json!({"path": file.path, "change": file.kind.to_string(), "diff": diff})
            });
        let (state, settings) = (&context.state, &context.state.config);
        let spent = state
            .live_run()
            .map_or(0.0, |run| run.spend - run.spend_allowed_from);
        let review = Review {
            model: &settings.review.model,
            brief: json!({"task": state.task(), "phase": state.phase_config(), "background": settings.plan.as_ref().map(|it| &it.background), "todos": state.todos, "check": state.checks(), "files": files.collect::<Vec<_>>()}),
            folder: &self.folder().await,
            origin: Origin {
                env: &env,
                lead: Some(&context.lead),
            },
            budget: settings
                .cost_thresholds
                .session_limit
                .map(|limit| limit - spent),
        };
        let (answer, cost) = review.ask(&context.settings.config.api).await;
        let failure = answer.as_ref().err().map(ToString::to_string);
        AuditEvent::Reviewed {
            content,
            objections: answer.unwrap_or_default(),
            failure,
            cost,
        }
    }

    async fn check_folder(&self, slot: Slot) -> Result<(Ran, Scan), String> {
        let runner = self.usable_runner().await?;
        let ran = match self.context.session().missing_work() {
            Some(outcome) => Ran {
                outcome,
                ..Ran::default()
            },
            None => runner.run().await,
        };
        let scan = self.context.scan(runner.folder, Why::Turn).await?;
        self.keep(slot, &ran, scan.content).await;
        Ok((ran, scan))
    }

    async fn check_copy(&self) -> Result<Ran, String> {
        let start = self
            .opening()
            .await
            .ok_or_else(|| checkpoints::Error::NotKept.to_string())?;
        let ran = self
            .usable_runner()
            .await?
            .run_on_copy(&start, &start, &[])
            .await?;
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
        let (store, run, phase) = (
            self.context.store(),
            self.context.state.run_id(),
            self.context.state.audited_since(),
        );
        spawn_blocking(move || store.ledger().ok()?.opening(run, phase).cloned())
            .await
            .ok()?
    }

    /// Saves the results for the audit, and notes them on the checkpoints of that content.
    async fn keep(&self, slot: Slot, ran: &Ran, content: Content) {
        let state = &self.context.state;
        if state.checks().is_empty() || matches!(ran.outcome, CheckOutcome::CannotStart { .. }) {
            return;
        }
        let passed = ran.outcome == CheckOutcome::Passed;
        let record = Record {
            run: self.context.state.run_id(),
            commands: state.commands(),
            content,
            passed,
            results: ran.results.clone(),
        };
        let store = self.context.store();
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
        self.context
            .annotate(move |ledger| ledger.mark(content, |it| it.check = Some(result)))
            .await;
    }

    async fn load(&self, slot: Slot) -> Option<Record> {
        let (store, run, commands) = (
            self.context.store(),
            self.context.state.run_id(),
            self.context.state.commands(),
        );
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
            run: self.context.state.run_id(),
            commands: self.context.state.commands(),
            content,
            passed: run.passed,
            results,
        }
    }

    async fn usable_runner(&self) -> Result<Runner, String> {
        if self
            .context
            .state
            .checks()
            .iter()
            .any(|command| command.contains(REDACTED))
        {
            return Err(SECRET_IN_CHECK.into());
        }
        Ok(self.runner(self.context.session().work_folder().await?))
    }

    fn runner(&self, folder: std::path::PathBuf) -> Runner {
        let context = self.context;
        Runner {
            pool: self.pool.clone(),
            home: context.settings.home.clone(),
            store: context.store(),
            commands: context
                .state
                .checks()
                .into_iter()
                .map(String::from)
                .collect(),
            folder,
            env: claude::launch_env(&context.env()).into(),
            timeout: context.state.config.verify_timeout,
        }
    }

    async fn folder(&self) -> PathBuf {
        let folder = self.context.session().work_folder().await;
        folder.unwrap_or_else(|_| self.context.state.folder().into())
    }

    fn cannot_start(&self, reason: String) -> CheckOutcome {
        CheckOutcome::CannotStart {
            command: self.context.state.check_line(),
            reason,
        }
    }
}
