//! Proves a send and a restart, with the person's own agent and sign-in.
//!
//! Invariant: the trial has its own folder, home and supervisor, and its session can change nothing. It
//! can touch no other session, and nothing of it stays running.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, bail, ensure};
use serde_json::json;
use tempfile::TempDir;

use super::{Checkup, Diagnosis};
use crate::cli::stop;
use crate::model::{AgentKind, Env, Event, Lead};
use crate::platform::{Home, process};
use crate::supervisor::ipc;
use crate::supervisor::ipc::protocol::SocketRequest;
use crate::{agents, config, journal};

const TASK: &str = "This is a test of the connection, and there is no work to do. \
    Answer this and every later message with the single word OK.";
/// It always fails, so that every turn is followed by an instruction.
const CHECK: &str = "echo This check fails on purpose. Answer OK. && exit 1";
/// Bounds the cost, should we be killed and leave the trial running.
const MAX_TURNS: u32 = 20;
const STEP_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const FIX: &str = "see that `claude -p hello`, or `codex exec hello`, answers, then try again";

pub fn prove(agent: AgentKind, env: &Env, checkup: &mut Checkup) -> io::Result<()> {
    let failure = |error: anyhow::Error| Diagnosis::failure(format!("{error:#}"), FIX);
    let mut trial = match Trial::begin(agent, env).and_then(Trial::send) {
        Ok(trial) => trial,
        Err(error) => return checkup.add("live send", failure(error)),
    };
    checkup.add(
        "live send",
        Diagnosis::fine("an instruction reached the model"),
    )?;
    let restarted = |()| Diagnosis::fine("a killed session came back with its conversation");
    checkup.add(
        "live restart",
        trial.restart().map_or_else(failure, restarted),
    )
}

struct Trial {
    home: Home,
    /// The supervisor, then `run`.
    children: Vec<Child>,
    lead: Option<Lead>,
    read_up_to: u64,
    scratch: TempDir,
}

impl Trial {
    fn begin(agent: AgentKind, env: &Env) -> anyhow::Result<Self> {
        agents::of(agent).program(env)?;
        let scratch = TempDir::with_prefix("watchdog-doctor-")?;
        let home = Home::at(scratch.path().join("home"));
        let mut trial = Self {
            home,
            children: Vec::new(),
            lead: None,
            read_up_to: 0,
            scratch,
        };
        trial
            .write_configs()
            .context("cannot prepare a scratch folder")?;
        trial.spawn(&["start", "--no-restart"])?;
        trial.wait("the supervisor's start", |trial| {
            Ok(ipc::ping(&trial.home, STEP_TIMEOUT).is_ok())
        })?;
        let run = ["run", TASK, "--headless", "--verify", CHECK];
        trial.spawn(
            &[
                &run[..],
                &["--agent", &agent.to_string(), "--"],
                agents::of(agent).trial_flags(),
            ]
            .concat(),
        )?;
        Ok(trial)
    }

    fn write_configs(&self) -> anyhow::Result<()> {
        let folder = self.scratch.path().join("project");
        git2::Repository::init(&folder)?;
        config::create_project_folder(&folder)?;
        let project = json!({
            "projectName": "doctor",
            "repoPath": folder,
            "automation": {"maxTurnsWithoutProgress": MAX_TURNS},
            "recovery": {"restartDelay": "1s"},
        });
        fs::write(config::project_file(&folder), project.to_string())?;
        self.home.create()?;
        let off = json!({"enabled": false});
        let global = json!({"api": off, "notifications": off, "keepAwake": false});
        Ok(fs::write(
            config::global_file(&self.home),
            global.to_string(),
        )?)
    }

    fn spawn(&mut self, args: &[&str]) -> io::Result<()> {
        let errors = File::options()
            .create(true)
            .append(true)
            .open(self.home.output())?;
        let mut command = Command::new(env::current_exe()?);
        command
            .args(args)
            .current_dir(self.scratch.path().join("project"));
        command.env("WATCHDOG_HOME", self.home.path());
        command.env_remove(crate::cli::server::VARIABLE);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(errors);
        self.children.push(command.spawn()?);
        Ok(())
    }

    fn send(mut self) -> anyhow::Result<Self> {
        self.wait_for("the first prompt's arrival", is_receipt)?;
        self.wait_for("an instruction's arrival", is_receipt)?;
        Ok(self)
    }

    fn restart(&mut self) -> anyhow::Result<()> {
        let old = self.lead.clone().context("no session was recorded")?;
        let victim = old
            .process()
            .context("the session's process was not recorded")?;
        process::kill(victim)?;
        self.wait_for(
            "the restart",
            |event| matches!(event, Event::LeadChanged { lead, .. } if lead.process() != old.process()),
        )?;
        agents::interactive().forget(&old);
        let resumed = self
            .lead
            .as_ref()
            .is_some_and(|new| new.conversation == old.conversation);
        ensure!(resumed, "the session came back without its conversation");
        self.wait_for("an instruction's arrival after the restart", is_receipt)
    }

    fn wait_for(&mut self, what: &str, wanted: impl Fn(&Event) -> bool) -> anyhow::Result<()> {
        self.wait(what, |trial| {
            for record in journal::records(&trial.home, trial.read_up_to)? {
                let record = record?;
                trial.read_up_to = record.seq;
                match &record.event {
                    Event::LeadChanged { lead, .. } => trial.lead = Some(lead.clone()),
                    Event::Held { hold } => bail!("{}: {}", hold.title, hold.detail),
                    _ => {}
                }
                if wanted(&record.event) {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    fn wait(
        &mut self,
        what: &str,
        mut happened: impl FnMut(&mut Self) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        let began = Instant::now();
        loop {
            // Asked before the log is read, so that a child's last events, which say why it ended,
            // are not missed.
            let ended = self
                .children
                .iter_mut()
                .any(|child| !matches!(child.try_wait(), Ok(None)));
            if happened(self)? {
                return Ok(());
            }
            if ended {
                let cause = ipc::last_error(&self.home).unwrap_or("no cause was given".into());
                bail!("the trial ended before {what}: {cause}");
            }
            ensure!(
                began.elapsed() < STEP_TIMEOUT,
                "{what} took over {STEP_TIMEOUT:?}"
            );
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        let running = self.children.iter_mut().filter_map(|child| {
            child
                .try_wait()
                .ok()?
                .is_none()
                .then(|| process::identify(child.id()))?
        });
        let started: Vec<_> = running.flat_map(process::descendants).collect();
        let _ = stop::stop(&self.home, &SocketRequest::Stop);
        for leftover in started {
            let _ = stop::see_out(leftover, Duration::ZERO);
        }
        if let Some(lead) = &self.lead {
            agents::interactive().forget(lead);
        }
        for child in &mut self.children {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

fn is_receipt(event: &Event) -> bool {
    matches!(event, Event::InstructionReceived { .. })
}
