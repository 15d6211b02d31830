//! Driving the supervisor through the command line.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Job, Sandbox, json_lines, merge, wait_for, wait_until};

impl Sandbox {
    /// Returns once it answers. [`Job::kill`] crashes it.
    #[track_caller]
    pub fn start_supervisor(&self) -> Job {
        let supervisor = self.spawn(&["start", "--no-restart"]);
        wait_until("the supervisor answers", || {
            assert!(supervisor.is_running(), "{}", supervisor.so_far());
            self.supervisor_pid() == Some(supervisor.pid())
        });
        supervisor
    }

    pub fn supervisor_pid(&self) -> Option<u32> {
        let status = self.attempt(&mut self.command(&["status", "--json"]));
        let supervisor = &serde_json::from_str::<Value>(&status).ok()?["supervisor"];
        let pid = supervisor["pid"].as_u64()?.try_into().ok()?;
        (supervisor["running"] == true).then_some(pid)
    }

    /// Writes a project config with short waits, overlaid with `patch`, into its `repoPath`.
    pub fn project_config(&self, name: &str, patch: Value) -> PathBuf {
        let mut config = json!({
            "projectName": name,
            "repoPath": self.project,
            "recovery": {"retryDelay": "1s", "restartDelay": "1s", "limitGrace": "1s"},
        });
        merge(&mut config, patch);
        let repository = self.project.join(config["repoPath"].as_str().unwrap());
        let path = repository.join(".claude-automation/project-config.json");
        self.write(path, format!("{config:#}\n"))
    }

    /// Registers a [`Self::project_config`].
    #[track_caller]
    pub fn register(&self, name: &str, patch: Value) {
        let config = self.project_config(name, patch);
        self.run(&["register", name, "--config", config.to_str().unwrap()])
            .success();
    }

    /// Returns once the supervisor has seen all that has happened to a project, and acted on it.
    #[track_caller]
    pub fn settle(&self, name: &str) {
        self.run(&["settle", name]).success();
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.run(&["status", "--json"]).success().json()
    }

    /// A project's entry in `status --json`, or null.
    #[track_caller]
    pub fn status_of(&self, name: &str) -> Value {
        let status = self.status();
        let mut projects = status["projects"].as_array().unwrap().iter();
        let found = projects.find(|project| project["name"] == name);
        found.cloned().unwrap_or_default()
    }

    /// Waits until a project's `state` or `status` is `wanted`, and returns its entry.
    #[track_caller]
    pub fn wait_for_status(&self, name: &str, wanted: &str) -> Value {
        wait_for(&format!("{name} is {wanted}"), || {
            let project = self.status_of(name);
            (project["state"] == wanted || project["status"] == wanted).then_some(project)
        })
    }

    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        json_lines(&self.run(&["events", "dump", "--json"]).success().stdout)
    }

    #[track_caller]
    pub fn events_of(&self, kind: &str) -> Vec<Value> {
        let mut events = self.events();
        events.retain(|event| event["type"] == kind);
        events
    }

    /// Waits for the first event of a `type`.
    #[track_caller]
    pub fn wait_for_event(&self, kind: &str) -> Value {
        wait_for(&format!("a {kind} event"), || {
            self.events_of(kind).into_iter().next()
        })
    }
}
