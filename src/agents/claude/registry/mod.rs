//! The session registry: `sessions/<pid>.json`, which every Claude Code process keeps.
//!
//! A killed process leaves its file behind, so an entry counts only while its process runs.

pub mod registered;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use chrono::DateTime;
use serde::Deserialize;
use serde_json::Value;

use self::registered::Registered;
use super::ConfigDir;
use super::lenient::{self, or_default, read_small};
use super::tracker::RegistryStatus;
use crate::agents::version::Version;
use crate::model::{Env, Process};
use crate::platform::process;

const READ_ATTEMPTS: u32 = 4;
const REWRITE_WAIT: Duration = Duration::from_millis(15);
const PROGRAM_NAMES: [&str; 4] = ["claude", "claude.exe", "claude.cmd", "claude code"];

/// What one Claude Code process says of itself in the registry.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RegistryEntry {
    pub pid: u32,
    pub session_id: String,
    /// Unlike a hook's `cwd`, it does not follow the model's `cd`.
    pub cwd: PathBuf,
    #[serde(
        default,
        rename = "messagingSocketPath",
        deserialize_with = "or_default"
    )]
    pub inbox: Option<PathBuf>,
    /// The background job that took the conversation over from this process.
    #[serde(default, deserialize_with = "or_default")]
    pub parked_job_id: Option<String>,
    /// This process's own job, if it runs in the background.
    #[serde(default, deserialize_with = "or_default")]
    pub job_id: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    started_at: i64,
    #[serde(default, deserialize_with = "or_default")]
    proc_start: String,
    /// Claude Code on Windows reads this in preference to `procStart`.
    #[serde(default, deserialize_with = "or_default")]
    proc_start_ft: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pid_domain: String,
    #[serde(default, deserialize_with = "or_default")]
    version: String,
    #[serde(default, deserialize_with = "or_default")]
    kind: String,
    #[serde(default, deserialize_with = "or_default")]
    entrypoint: String,
    #[serde(default, deserialize_with = "or_default")]
    status: String,
    #[serde(default, deserialize_with = "or_default")]
    waiting_for: String,
}

impl RegistryEntry {
    /// The process that wrote this entry, if it still runs.
    pub fn process(&self) -> Option<Process> {
        let registered = Registered {
            pid: self.pid,
            pid_domain: &self.pid_domain,
            proc_start: self.proc_start_ft.as_ref().unwrap_or(&self.proc_start),
            at: DateTime::from_timestamp_millis(self.started_at).unwrap_or_default(),
        };
        registered.process()
    }

    pub fn version(&self) -> Option<Version> {
        self.version.parse().ok()
    }

    pub fn status(&self) -> RegistryStatus {
        match self.status.as_str() {
            "" => RegistryStatus::Starting,
            "idle" => RegistryStatus::Idle,
            "busy" => RegistryStatus::Busy,
            "shell" => RegistryStatus::Shell,
            "waiting" => RegistryStatus::Waiting {
                is_request: matches!(&*self.waiting_for, "permission prompt" | "input needed"),
            },
            _ => RegistryStatus::Unknown,
        }
    }

    pub fn is_headless(&self) -> bool {
        self.entrypoint.starts_with("sdk")
    }

    pub fn is_background(&self) -> bool {
        self.kind == "bg"
    }
}

/// The entry filed under `pid`, which may be stale.
pub fn entry(config: &ConfigDir, pid: u32) -> Option<RegistryEntry> {
    let path = config.sessions().join(format!("{pid}.json"));
    // The file is rewritten in place, so for a moment it can be empty or cut short.
    for _ in 0..READ_ATTEMPTS {
        match lenient::parse::<RegistryEntry>(read_small(&path).ok()?) {
            Ok(entry) if entry.pid == pid => {
                let cwd = as_on_disk(entry.cwd);
                return Some(RegistryEntry { cwd, ..entry });
            }
            Ok(_) => return None,
            Err(error) if error.is_data() => return None,
            Err(_) => thread::sleep(REWRITE_WAIT),
        }
    }
    None
}

/// Claude Code composes the accents in its folder's name, and macOS may keep them decomposed. Any
/// other name is spelled right already, and is not looked up, since its disk may be slow.
fn as_on_disk(folder: PathBuf) -> PathBuf {
    if folder.as_os_str().is_ascii() {
        return folder;
    }
    dunce::canonicalize(&folder).unwrap_or(folder)
}

/// The entry that this very process wrote, if it still runs.
pub fn entry_of(config: &ConfigDir, process: Process) -> Option<RegistryEntry> {
    entry(config, process.pid).filter(|entry| entry.process() == Some(process))
}

/// Every running session, by pid.
pub fn live(config: &ConfigDir) -> Vec<(Process, RegistryEntry)> {
    let files = fs::read_dir(config.sessions()).into_iter().flatten();
    let mut sessions: Vec<_> = files
        .filter_map(|file| pid_of(&file.ok()?.path()))
        .filter(|&pid| process::identify(pid).is_some())
        .filter_map(|pid| entry(config, pid))
        .filter_map(|entry| Some((entry.process()?, entry)))
        .collect();
    sessions.sort_by_key(|(process, _)| *process);
    sessions
}

/// The session that handed its conversation to this background job, if it still runs.
pub fn parked_on(config: &ConfigDir, job: &RegistryEntry) -> Option<Process> {
    let id = job.job_id.as_ref()?;
    let mut sessions = live(config).into_iter();
    let (process, _) = sessions.find(|(_, entry)| entry.parked_job_id.as_ref() == Some(id))?;
    Some(process)
}

pub fn pid_of(file: &Path) -> Option<u32> {
    let name = file.file_name()?.to_str()?;
    name.strip_suffix(".json")?.parse().ok()
}

/// A background session's flags, which its command line does not show.
pub fn respawn_flags(config: &ConfigDir, entry: &RegistryEntry) -> Option<Vec<String>> {
    let job = config.path().join("jobs").join(entry.job_id.as_ref()?);
    let state: Value = lenient::parse(read_small(&job.join("state.json")).ok()?).ok()?;
    Vec::deserialize(state.get("respawnFlags")?).ok()
}

/// The session that this process was started from:
/// the one named by `WATCHDOG_CLAUDE_PID`, else by `CLAUDE_PID`, else the nearest ancestor
/// that is Claude Code. An ancestor that belongs to another config folder is none of ours.
pub fn caller(config: &ConfigDir, env: &Env) -> Option<Process> {
    let named = |variable| process::identify(env.get(variable)?.trim().parse().ok()?);
    let is_registered = |process: &Process| entry_of(config, *process).is_some();
    let ancestors = || process::current().into_iter().flat_map(process::ancestors);
    // The variable can outlive its session, in a tmux server for one, and the pid be reused.
    let is_session =
        |named: &Process| is_registered(named) || ancestors().any(|process| process == *named);
    let nearest =
        || ancestors().find(|process| is_registered(process) || is_named_claude(*process));
    named("WATCHDOG_CLAUDE_PID")
        .or_else(|| named("CLAUDE_PID").filter(is_session))
        .or_else(|| nearest().filter(is_registered))
}

fn is_named_claude(process: Process) -> bool {
    process::name(process).is_some_and(|name| PROGRAM_NAMES.contains(&&*name.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agents::claude::fixture;

    fn sample(name: &str) -> RegistryEntry {
        serde_json::from_str(&fixture(&format!("registry/{name}.json"))).unwrap()
    }

    #[test]
    fn each_captured_state_is_read() {
        for (name, status) in [
            ("busy", RegistryStatus::Busy),
            ("idle", RegistryStatus::Idle),
            ("idle-after-error", RegistryStatus::Idle),
            ("usage-limit-wait", RegistryStatus::Idle),
            ("shell", RegistryStatus::Shell),
            (
                "waiting-held-message",
                RegistryStatus::Waiting { is_request: true },
            ),
            (
                "waiting-permission",
                RegistryStatus::Waiting { is_request: true },
            ),
            ("waiting-plan", RegistryStatus::Waiting { is_request: true }),
            (
                "waiting-question",
                RegistryStatus::Waiting { is_request: true },
            ),
            (
                "waiting-limit-menu",
                RegistryStatus::Waiting { is_request: false },
            ),
        ] {
            assert_eq!(sample(name).status(), status, "{name}");
        }
    }

    #[test]
    fn an_entry_says_where_its_session_runs() {
        let terminal = sample("waiting-plan");
        let headless = sample("print-mode");
        assert!(!terminal.is_headless() && headless.is_headless());
    }

    /// The registry of a machine on which this process is a session, with `fields` in its entry.
    fn sessions_with(fields: Value) -> Vec<(Process, RegistryEntry)> {
        let folder = tempfile::tempdir().unwrap();
        let config = ConfigDir::at(folder.path());
        let us = process::current().unwrap();
        let mut entry = json!({
            "pid": us.pid, "procStart": crate::agents::claude::registered::proc_start(us), "sessionId": "s", "cwd": "/",
        });
        for (name, value) in fields.as_object().unwrap() {
            entry[name] = value.clone();
        }
        fs::create_dir(config.sessions()).unwrap();
        let file = config.sessions().join(format!("{}.json", us.pid));
        fs::write(file, entry.to_string()).unwrap();
        live(&config)
    }

    #[test]
    fn an_entry_from_another_system_names_no_session() {
        let other = if cfg!(windows) {
            "darwin"
        } else {
            "win32:desk"
        };
        assert_eq!(sessions_with(json!({})).len(), 1);
        assert_eq!(sessions_with(json!({"pidDomain": other})), []);
    }

    #[cfg(unix)]
    #[test]
    fn a_sessions_folder_is_spelled_as_on_disk() {
        let folder = tempfile::tempdir().unwrap();
        let parent = folder.path().canonicalize().unwrap();
        let decomposed = parent.join("cafe\u{301}");
        let composed = parent.join("caf\u{e9}");
        fs::create_dir(&decomposed).unwrap();
        // macOS takes the two names for one. Elsewhere a link does that.
        if !composed.exists() {
            std::os::unix::fs::symlink(&decomposed, &composed).unwrap();
        }
        assert_eq!(sessions_with(json!({"cwd": composed}))[0].1.cwd, decomposed);
    }

    #[test]
    fn stale_and_damaged_files_name_no_session() {
        let folder = tempfile::tempdir().unwrap();
        let config = ConfigDir::at(folder.path());
        fs::create_dir(config.sessions()).unwrap();
        let pid = std::process::id();
        let reused = fixture("registry/stale-after-sigkill.json")
            .replace("\"pid\":3068", &format!("\"pid\":{pid}"))
            .replace("1798199750828", "1");
        fs::write(config.sessions().join(format!("{pid}.json")), reused).unwrap();
        fs::write(config.sessions().join("1.json"), "{\"pid\":1,\"sess").unwrap();

        assert_eq!(entry(&config, pid).unwrap().status(), RegistryStatus::Busy);
        assert_eq!(entry(&config, 1), None);
        assert_eq!(live(&config), []);
    }
}
