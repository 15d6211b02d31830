//! Runs the transition on real git without a supervisor: the test plays the session, and no wait
//! takes any time.

use std::path::Path;

use chrono::DateTime;
use claude_watchdog::model::checkpoints::Scan;
use claude_watchdog::model::config::{Checkpoints, ProjectConfig};
use claude_watchdog::model::plan::Todo;
use claude_watchdog::model::proof::{Finding, Verdict};
use claude_watchdog::model::shipping::{
    self, GitStep, Next, PhaseFacts, ProvedWork, Shipping, ShippingEvent,
};
use claude_watchdog::model::{Env, Time};
use claude_watchdog::platform::Home;
use claude_watchdog::workspace::checkpoints::{Occasion, Store, Why};
use claude_watchdog::workspace::repo;
use serde_json::{Value, json};

use super::github::GitHub;
use crate::support::{Sandbox, block_on, merge};

pub struct Driver<'a> {
    pub sandbox: &'a Sandbox,
    pub config: ProjectConfig,
    pub now: Time,
    /// Lose the first outcome of every job, as a crash would.
    pub forgetful: bool,
    pub earned: Verdict,
    pub findings: Vec<Finding>,
    /// What the person has been told of CI that did not run.
    pub warnings: Vec<String>,
    state: Shipping,
    phase: usize,
}

pub fn environment(sandbox: &Sandbox) -> Env {
    let command = sandbox.program("git");
    let text = |value: &std::ffi::OsStr| value.to_str().unwrap().to_owned();
    let variables = command.get_envs();
    variables
        .map(|(name, value)| (text(name), text(value.unwrap())))
        .collect()
}

/// As a project without checkpoints reads its folder for the first time.
pub fn scan(folder: &Path) -> Scan {
    let home = tempfile::tempdir().unwrap();
    let occasion = Occasion {
        folder,
        settings: &Checkpoints {
            enabled: false,
            ..Checkpoints::default()
        },
        run: DateTime::UNIX_EPOCH,
        phase: 0,
        why: Why::Turn,
    };
    let store = Store::named(&Home::at(home.path()), "shop");
    store.take(&occasion).unwrap().scan
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

impl<'a> Driver<'a> {
    /// A project of the phases `one`, `two` and `three` that commits, overlaid with `patch`.
    pub fn new(sandbox: &'a Sandbox, patch: Value) -> Self {
        let phase = |name| json!({"name": name, "description": format!("Build {name}")});
        let mut config = json!({
            "projectName": "shop",
            "repoPath": sandbox.project,
            "automation": {"autoCommit": true},
            "phases": (["one", "two", "three"].map(phase)),
        });
        merge(&mut config, patch);
        Self {
            sandbox,
            config: serde_json::from_value(config).unwrap(),
            now: DateTime::UNIX_EPOCH,
            forgetful: false,
            earned: Verdict::Verified,
            findings: Vec::new(),
            warnings: Vec::new(),
            state: Shipping::default(),
            phase: 0,
        }
    }

    /// One that merges its pull requests on `github`.
    pub fn merging(sandbox: &'a Sandbox, github: &GitHub) -> Self {
        let mut driver = Self::new(sandbox, github.config());
        driver.config.verify = Some("true".into());
        driver.config.commit_strategy.auto_merge = true;
        driver
    }

    pub fn preflight(&self) -> Result<(), String> {
        let env = environment(self.sandbox);
        block_on(repo::preflight(&self.config, &env)).map_err(|error| error.to_string())
    }

    pub fn open(&mut self) -> Next {
        self.settle(shipping::open)
    }

    pub fn close(&mut self) -> Next {
        let todos = [Todo {
            text: "Thank @everyone, closes #1".into(),
            done: true,
        }];
        let findings = self.findings.clone();
        let earned = self.earned;
        self.settle(|state, facts| {
            let tree = scan(&facts.config.repo_path).tree;
            let verify = facts.config.verify.as_deref();
            let proved_work = ProvedWork {
                checks: verify.as_slice(),
                task: None,
                tree,
                todos: &todos,
                cost: Some(1.5),
                reply: "It works now.",
                refused_commit: None,
                summary: "It works now.",
                verdict: verify
                    .map_or(Verdict::Unverified, |_| earned)
                    .lowered_by(&findings),
                shown_by: &["test_cart @all".into()],
                findings: &findings,
                is_approved: false,
                terms: None,
            };
            shipping::protect(state, facts, tree)
                .unwrap_or_else(|| shipping::close(state, facts, proved_work))
        })
    }

    fn settle(&mut self, ask: impl Fn(&Shipping, PhaseFacts) -> GitStep) -> Next {
        let config = &self.config;
        let env = environment(self.sandbox);
        let perform = |job| block_on(repo::perform(job, &config.repo_path, config, &env));
        for _ in 0..200 {
            let phase = self.phase;
            let now = self.now;
            let GitStep { events, next } = ask(&self.state, PhaseFacts { config, phase, now });
            for event in events {
                self.state.apply(now, &event);
                if let ShippingEvent::CiIncomplete { warning } = event {
                    self.warnings.push(warning);
                }
            }
            match next {
                Next::Do(job) => {
                    if self.forgetful {
                        perform(job.clone());
                    }
                    self.state.apply(now, &perform(job));
                }
                Next::WaitUntil(time) => self.now = time,
                Next::Tell(text) => {
                    self.state.note_told();
                    return Next::Tell(text);
                }
                settled => return settled,
            }
        }
        panic!("the transition goes round in circles: {:#?}", self.state);
    }

    /// Opens the phase, and returns the note for the session and the warning for the person.
    #[track_caller]
    pub fn opens(&mut self) -> (String, String) {
        match self.open() {
            Next::Opened { note, warning } => {
                (note.unwrap_or_default(), warning.unwrap_or_default())
            }
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub fn tells(&mut self, part: &str) -> String {
        match self.close() {
            Next::Tell(text) if text.contains(part) => text,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub fn pauses(&mut self, part: &str) -> String {
        match self.close() {
            Next::CallPerson(reason) if reason.contains(part) => reason,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub fn finishes(&mut self, part: &str) {
        match self.close() {
            Next::Finished { summary, .. } if summary.contains(part) => self.phase += 1,
            other => panic!("{other:?}"),
        }
    }

    /// Writes a file and commits it alone.
    pub fn commit(&self, path: &str, text: &str) {
        let path = self.sandbox.write(self.config.repo_path.join(path), text);
        let folder = self.config.repo_path.to_str().unwrap();
        let path = path.to_str().unwrap();
        self.sandbox.git(&["-C", folder, "add", path]);
        self.sandbox
            .git(&["-C", folder, "commit", "-qm", "Work", path]);
    }

    /// Opens the phase, and does its work.
    #[track_caller]
    pub fn works(&mut self) {
        self.opens();
        self.commit(&format!("{}.txt", self.phase + 1), "work\n");
    }
}
