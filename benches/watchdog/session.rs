//! A stand-in for a terminal session: a sleeping process, with the connection, registry entry,
//! transcript and hook calls of a Claude Code. A thousand real ones would not fit in memory.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use chrono::Utc;
use claude_watchdog::agents::claude::registered;
use claude_watchdog::model::MARKER_PREFIX;
use claude_watchdog::platform::process;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::Sandbox;

const TOOL_OUTPUT_BYTES: usize = 4000;

pub struct Session<'a> {
    sandbox: &'a Sandbox,
    name: String,
    pid: u32,
    id: String,
    folder: PathBuf,
    transcript: PathBuf,
}

/// Committed repositories, each of this many source files.
pub fn repositories(sandbox: &Sandbox, count: usize, files: usize) -> Vec<PathBuf> {
    let model = sandbox.repository("model");
    for file in 1..files {
        let source = format!("pub fn f{file}() {{}}\n").repeat(100);
        sandbox.write(model.join(format!("src/m{}/f{file}.rs", file / 20)), source);
    }
    let git = |folder: &Path, args: &[&str]| {
        sandbox
            .finish(sandbox.program("git").current_dir(folder).args(args))
            .success()
    };
    // A commit this large would start a collection of its own, in the background.
    git(&model, &["config", "gc.auto", "0"]);
    git(&model, &["add", "."]);
    git(
        &model,
        &["commit", "--allow-empty", "-qm", "Add the sources"],
    );
    // A search for deltas among files so alike would take minutes.
    git(&model, &["repack", "-adq", "--window=0"]);

    let copies: Vec<_> = (0..count)
        .map(|number| sandbox.home.join(format!("shop{number}")))
        .collect();
    for copy in &copies {
        sandbox
            .finish(sandbox.program("cp").arg("-al").args([&model, copy]))
            .success();
    }
    // Linking changed every file's ctime, which a repository in use would have caught up with.
    std::thread::sleep(Duration::from_secs(1));
    for copy in &copies {
        git(copy, &["update-index", "--refresh"]);
    }
    copies
}

/// An open TCP connection, such as a session holds to the API.
#[cfg(unix)]
fn connection() -> Stdio {
    use rustix::net::{AddressFamily, SocketType, bind, connect, getsockname, socket};

    // It is its own peer, so no second descriptor has to be kept open.
    let socket = socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    bind(&socket, &std::net::SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    connect(&socket, &getsockname(&socket).unwrap()).unwrap();
    socket.into()
}

#[cfg(not(unix))]
fn connection() -> Stdio {
    Stdio::null()
}

impl<'a> Session<'a> {
    /// In the middle of a turn, with ten todos open.
    pub fn start(sandbox: &'a Sandbox, folder: &Path) -> Self {
        let mut sleep = sandbox.program("sleep");
        let pid = sandbox.start(sleep.arg("3600").stdin(connection())).pid();
        let id = Uuid::new_v4().to_string();
        let entry = json!({
            "pid": pid, "sessionId": id, "cwd": folder, "startedAt": Utc::now().timestamp_millis(),
            "procStart": registered::proc_start(process::identify(pid).unwrap()),
            "version": "2.1.358", "kind": "interactive", "entrypoint": "cli", "status": "busy",
        });
        sandbox.write(
            sandbox.claude_dir.join(format!("sessions/{pid}.json")),
            entry.to_string(),
        );
        let slug = folder
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let transcript = sandbox.write(
            sandbox
                .claude_dir
                .join(format!("projects/{slug}/{id}.jsonl")),
            "",
        );
        let name = folder.file_name().unwrap().to_string_lossy().into_owned();
        let session = Self {
            sandbox,
            name,
            pid,
            id,
            folder: folder.into(),
            transcript,
        };

        let todo = |number| json!({"content": format!("Write part {number}"), "status": "pending", "activeForm": "Writing"});
        session.record(json!({"type": "user", "origin": {"kind": "human"}, "message": {"content": "Build it."}}));
        session.use_tool(
            "TodoWrite",
            json!({"todos": (0..10).map(todo).collect::<Value>()}),
        );
        session
    }

    pub fn supervised(sandbox: &'a Sandbox, folder: &Path) -> Self {
        let session = Self::start(sandbox, folder);
        sandbox.register(&session.name, json!({"repoPath": folder}));
        sandbox
            .run(&["adopt", &session.name, "--pid", &session.pid.to_string()])
            .success();
        session
    }

    pub fn grow_transcript(&self, bytes: u64) {
        while self.transcript.metadata().unwrap().len() < bytes {
            // The same call over and over would be interrupted as a loop.
            self.use_tool("Read", json!({"file_path": Uuid::new_v4().to_string()}));
        }
    }

    /// A whole turn. The time from calling its Stop hook until that prints the next instruction.
    pub fn turn(&self) -> Duration {
        self.finish_turn();
        self.stop().expect("the hook printed no instruction")
    }

    pub fn finish_turn(&self) {
        fs::write(self.folder.join("work.txt"), Uuid::new_v4().to_string()).unwrap();
        self.use_tool("Write", json!({"file_path": "work.txt"}));
        self.reply(
            "end_turn",
            json!({"type": "text", "text": "That part is done."}),
        );
    }

    /// Calls the Stop hook, and goes on with the instruction if it prints one.
    pub fn stop(&self) -> Option<Duration> {
        let mut command = self.hook();
        let start = Instant::now();
        let mut hook = command.stdout(Stdio::piped()).spawn().unwrap();
        let answer = BufReader::new(hook.stdout.take().unwrap()).lines().next();
        let taken = start.elapsed();
        assert!(hook.wait().unwrap().success());

        let answer: Value = serde_json::from_str(&answer?.unwrap()).unwrap();
        let instruction = answer["hookSpecificOutput"]["additionalContext"].as_str();
        assert!(
            instruction.is_some_and(|text| text.starts_with(MARKER_PREFIX)),
            "{answer}"
        );
        let context = json!({"type": "hook_additional_context", "hookEvent": "Stop", "content": [instruction]});
        self.record(json!({"type": "attachment", "attachment": context}));
        self.use_tool("Read", json!({"file_path": "README.md"}));
        Some(taken)
    }

    /// The Stop hook, ready to run.
    pub fn hook(&self) -> Command {
        let payload = json!({
            "hook_event_name": "Stop", "session_id": self.id, "transcript_path": self.transcript,
            "cwd": self.folder, "permission_mode": "default", "background_tasks": [],
        });
        let payload = self
            .sandbox
            .write(self.sandbox.root.join(&self.id), payload.to_string());
        let mut hook = self.sandbox.command(&["hook"]);
        hook.env("WATCHDOG_CLAUDE_PID", self.pid.to_string())
            .stdin(File::open(payload).unwrap());
        hook
    }

    fn use_tool(&self, name: &str, input: Value) {
        let id = Uuid::new_v4().to_string();
        self.reply(
            "tool_use",
            json!({"type": "tool_use", "id": id, "name": name, "input": input}),
        );
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": "x".repeat(TOOL_OUTPUT_BYTES)});
        self.record(json!({"type": "user", "message": {"content": [result]}}));
    }

    fn reply(&self, stop_reason: &str, block: Value) {
        let message = json!({
            "id": Uuid::new_v4().to_string(), "model": "claude-sonnet-5-6", "content": [block],
            "stop_reason": stop_reason, "usage": {"input_tokens": 120, "output_tokens": 40},
        });
        self.record(json!({"type": "assistant", "message": message}));
    }

    fn record(&self, mut line: Value) {
        line["uuid"] = Uuid::new_v4().to_string().into();
        line["timestamp"] = json!(Utc::now());
        let mut transcript = File::options().append(true).open(&self.transcript).unwrap();
        transcript
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }
}
