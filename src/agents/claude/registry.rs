//! The session registry: `sessions/<pid>.json`, which every Claude Code process keeps.
//!
//! A killed process leaves its file behind, so an entry counts only if [`Entry::process`] finds it.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use chrono::DateTime;
use serde::Deserialize;
use serde_json::Value;

use super::lenient::{self, or_default, read_small};
use super::registered::Registered;
use super::tracker::Registry;
use super::{ConfigDir, Version};
use crate::model::{Process, Time};
use crate::platform::process;

const READ_ATTEMPTS: u32 = 4;
const REWRITE_WAIT: Duration = Duration::from_millis(15);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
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

impl Entry {
    /// The process that wrote this entry, if it still runs.
    pub fn process(&self) -> Option<Process> {
        let registered = Registered {
            pid: self.pid,
            pid_domain: &self.pid_domain,
            proc_start: self.proc_start_ft.as_ref().unwrap_or(&self.proc_start),
            at: self.started_at(),
        };
        registered.process()
    }

    pub fn started_at(&self) -> Time {
        DateTime::from_timestamp_millis(self.started_at).unwrap_or_default()
    }

    pub fn version(&self) -> Option<Version> {
        self.version.parse().ok()
    }

    pub fn status(&self) -> Registry {
        match self.status.as_str() {
            "" => Registry::Starting,
            "idle" => Registry::Idle,
            "busy" => Registry::Busy,
            "shell" => Registry::Shell,
            "waiting" => Registry::Waiting {
                is_request: matches!(&*self.waiting_for, "permission prompt" | "input needed"),
            },
            _ => Registry::Unknown,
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
pub fn entry(config: &ConfigDir, pid: u32) -> Option<Entry> {
    let path = config.sessions().join(format!("{pid}.json"));
    // The file is rewritten in place, so for a moment it can be empty or cut short.
    for _ in 0..READ_ATTEMPTS {
        match lenient::parse::<Entry>(read_small(&path).ok()?) {
            Ok(entry) if entry.pid == pid => {
                let cwd = as_on_disk(entry.cwd);
                return Some(Entry { cwd, ..entry });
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
pub fn entry_of(config: &ConfigDir, process: Process) -> Option<Entry> {
    entry(config, process.pid).filter(|entry| entry.process() == Some(process))
}

/// Every running session, by pid.
pub fn live(config: &ConfigDir) -> Vec<(Process, Entry)> {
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
pub fn parked_on(config: &ConfigDir, job: &Entry) -> Option<Process> {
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
pub fn respawn_flags(config: &ConfigDir, entry: &Entry) -> Option<Vec<String>> {
    let job = config.path().join("jobs").join(entry.job_id.as_ref()?);
    let state: Value = lenient::parse(read_small(&job.join("state.json")).ok()?).ok()?;
    Vec::deserialize(state.get("respawnFlags")?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agents::claude::fixture;

    fn sample(name: &str) -> Entry {
        serde_json::from_str(&fixture(&format!("registry/{name}.json"))).unwrap()
    }

    #[test]
    fn each_captured_state_is_read() {
        for (name, status) in [
            ("busy", Registry::Busy),
            ("idle", Registry::Idle),
            ("idle-after-error", Registry::Idle),
            ("usage-limit-wait", Registry::Idle),
            ("shell", Registry::Shell),
            (
                "waiting-held-message",
                Registry::Waiting { is_request: true },
            ),
            ("waiting-permission", Registry::Waiting { is_request: true }),
            ("waiting-plan", Registry::Waiting { is_request: true }),
            ("waiting-question", Registry::Waiting { is_request: true }),
            (
                "waiting-limit-menu",
                Registry::Waiting { is_request: false },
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
    fn sessions_with(fields: Value) -> Vec<(Process, Entry)> {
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

        assert_eq!(entry(&config, pid).unwrap().status(), Registry::Busy);
        assert_eq!(entry(&config, 1), None);
        assert_eq!(live(&config), []);
    }
}
