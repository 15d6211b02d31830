//! A stand-in for Claude Code that plays a script, in stream-json or on typed lines.
//!
//! The supervisor cannot tell it from the real one: it is launched, read and restarted by the
//! same code. It calls no hooks and no model.

mod script;
mod session;

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Context;
use serde_json::{Value, json};

use self::script::{Script, ScriptStep};
use self::session::{Front, ScriptedSession, new_id};
use crate::model::plan::Todo;
use crate::platform::process;

/// Names the script.
pub const SCRIPT_VARIABLE: &str = "WATCHDOG_DEMO_SCRIPT";
/// Our hidden subcommand that stands in for Claude Code.
pub const COMMAND: &str = "scripted-agent";

/// The Claude Code whose formats are imitated.
const VERSION: &str = "2.1.358";
const FILE_POLL: Duration = Duration::from_millis(50);

/// Plays `script` until stdin closes. `args` are Claude Code's.
pub fn run(script: &Path, args: &[String]) -> anyhow::Result<()> {
    let mut parts = args.splitn(2, |arg| arg == "--");
    let flags = parts.next().unwrap_or_default();
    let prompt = parts.next();
    let has = |word| flags.iter().any(|flag| flag == word);
    if has("--version") {
        return Ok(writeln!(io::stdout(), "{VERSION} (Claude Code)")?);
    }
    if has("auth") {
        return Ok(writeln!(io::stdout(), "{}", json!({"loggedIn": true}))?);
    }
    let front = if has("stream-json") {
        Front::Stream
    } else {
        Front::Terminal
    };
    let mut agent = ScriptedAgent {
        script: Script::open(script)?,
        session: open_session(flags, front)?,
        input: read_input(front),
        prompts: VecDeque::new(),
    };
    agent.prompts.extend(prompt.map(|words| words.join(" ")));
    agent.serve()
}

fn open_session(flags: &[String], front: Front) -> anyhow::Result<ScriptedSession> {
    let value = |name| flags.iter().skip_while(|flag| *flag != name).nth(1);
    let resumed = value("--resume");
    let id = resumed.or(value("--session-id")).cloned();
    let id = id.unwrap_or_else(new_id);
    let session = ScriptedSession::open(id.clone(), front)?;
    match (resumed, session.has_conversation()) {
        (Some(_), false) => anyhow::bail!("No conversation found with session ID: {id}"),
        (None, true) => anyhow::bail!("Session ID {id} is already in use"),
        _ => Ok(session),
    }
}

fn read_input(front: Front) -> Receiver<Value> {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        let mut messages = lines.filter_map(|line| match front {
            Front::Stream => serde_json::from_str(&line).ok(),
            Front::Terminal => Some(json!({"message": {"content": line}})),
        });
        messages.try_for_each(|message| sender.send(message))
    });
    receiver
}

struct ScriptedAgent {
    script: Script,
    session: ScriptedSession,
    input: Receiver<Value>,
    prompts: VecDeque<String>,
}

/// What came in on stdin.
enum Heard {
    Permission(Value),
    Interrupt,
    End,
    NothingUrgent,
}

#[derive(PartialEq)]
enum StepEnd {
    GoesOn,
    Over,
}

impl ScriptedAgent {
    fn serve(&mut self) -> anyhow::Result<()> {
        self.session.set_status("idle")?;
        loop {
            if let Some(prompt) = self.prompts.pop_front() {
                self.session.begin_turn(&prompt)?;
                self.script.note_heard(&prompt)?;
                while self.play_step()? == StepEnd::GoesOn {}
            } else if let Heard::End = self.listen(Duration::MAX)? {
                return Ok(());
            }
        }
    }

    fn listen(&mut self, patience: Duration) -> io::Result<Heard> {
        let message = match self.input.recv_timeout(patience) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) => return Ok(Heard::NothingUrgent),
            Err(RecvTimeoutError::Disconnected) => return Ok(Heard::End),
        };
        if message["type"] == "control_response" {
            return Ok(Heard::Permission(message["response"].clone()));
        }
        if message["request"]["subtype"] == "interrupt" {
            let done = json!({"subtype": "success", "request_id": message["request_id"]});
            let receipt = json!({"type": "control_response", "response": done});
            self.session.emit(receipt)?;
            return Ok(Heard::Interrupt);
        }
        let content = &message["message"]["content"];
        if let Some(text) = content.as_str().or(content[0]["text"].as_str()) {
            self.session.enqueue(text)?;
            self.prompts.push_back(text.to_owned());
        }
        Ok(Heard::NothingUrgent)
    }

    fn play_step(&mut self) -> anyhow::Result<StepEnd> {
        let over = |ended: io::Result<()>| ended.map(|()| StepEnd::Over);
        Ok(match self.script.advance()? {
            ScriptStep::Write { path, text } => self.write(&std::path::absolute(path)?, &text),
            ScriptStep::Replace { path, old, new } => self.write(
                &std::path::absolute(&path)?,
                &fs::read_to_string(&path)?.replace(&old, &new),
            ),
            ScriptStep::Todos(_) | ScriptStep::Tick(_) => self.update_todos(),
            ScriptStep::Commit(message) => self
                .bash(&["git", "add", "--all"])
                .and_then(|_| self.bash(&["git", "commit", "--message", &message])),
            ScriptStep::Run(words) => self.bash(&words),
            ScriptStep::Ask(command) => self.ask(&command),
            ScriptStep::Await(path) => self.stay_busy(|| path.exists(), FILE_POLL),
            ScriptStep::Tokens(count) => {
                self.session.output_tokens = count;
                Ok(StepEnd::GoesOn)
            }
            ScriptStep::Reply(text) => over(self.session.reply(&text)),
            ScriptStep::Fail(status) => over(self.session.fail(status)),
            ScriptStep::Limit(seconds) => over(self.session.hit_limit(seconds)),
            ScriptStep::Hang => self.stay_busy(|| false, Duration::MAX),
            ScriptStep::Crash => over(process::kill(process::current().context("cannot crash")?)),
        }?)
    }

    fn tool(
        &mut self,
        name: &str,
        input: &Value,
        effect: impl FnOnce() -> io::Result<String>,
    ) -> io::Result<StepEnd> {
        let call = self.session.call_tool(name, input)?;
        let outcome = effect().map_err(|error| error.to_string());
        self.session.tool_result(&call, outcome)?;
        Ok(StepEnd::GoesOn)
    }

    fn write(&mut self, path: &Path, text: &str) -> io::Result<StepEnd> {
        let input = json!({"file_path": path, "content": text});
        self.tool("Write", &input, || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, text).map(|()| "File written".into())
        })
    }

    fn update_todos(&mut self) -> io::Result<StepEnd> {
        let item = |todo: Todo| {
            let status = if todo.done { "completed" } else { "pending" };
            json!({"content": todo.text, "status": status, "activeForm": todo.text})
        };
        let todos: Vec<_> = self.script.todos().into_iter().map(item).collect();
        let modified = || Ok("Todos have been modified successfully".into());
        self.tool("TodoWrite", &json!({"todos": todos}), modified)
    }

    fn bash(&mut self, words: &[impl AsRef<str>]) -> io::Result<StepEnd> {
        let input = json!({"command": shell_words::join(words)});
        self.tool("Bash", &input, || {
            let mut words = words.iter().map(AsRef::as_ref);
            let program = words.next().unwrap_or_default();
            let output = Command::new(program).args(words).output()?;
            let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
            if output.status.success() {
                Ok(text)
            } else {
                Err(io::Error::other(text))
            }
        })
    }

    fn ask(&mut self, command: &str) -> io::Result<StepEnd> {
        let input = json!({"command": command});
        let id = new_id();
        let call = self.session.call_tool("Bash", &input)?;
        self.session.set_status("waiting")?;
        let request = json!({
            "subtype": "can_use_tool", "tool_name": "Bash", "input": input, "tool_use_id": call,
        });
        let line = json!({"type": "control_request", "request_id": id, "request": request});
        self.session.emit(line)?;
        let answer = loop {
            match self.listen(Duration::MAX)? {
                Heard::Permission(mut said) if said["request_id"] == id => {
                    break said["response"].take();
                }
                Heard::End => break json!({"behavior": "deny", "message": "Stream closed"}),
                Heard::Interrupt => return self.session.interrupted().map(|()| StepEnd::Over),
                Heard::Permission(_) | Heard::NothingUrgent => {}
            }
        };
        self.session.set_status("busy")?;
        let outcome = if answer["behavior"] == "allow" {
            Ok("allowed".to_owned())
        } else {
            let reason = answer["message"].as_str().unwrap_or_default();
            Err(format!("denied: {reason}"))
        };
        let (Ok(heard) | Err(heard)) = &outcome;
        self.script.note_heard(heard)?;
        self.session.tool_result(&call, outcome)?;
        Ok(StepEnd::GoesOn)
    }

    fn stay_busy(&mut self, is_over: impl Fn() -> bool, poll: Duration) -> io::Result<StepEnd> {
        while !is_over() {
            if let Heard::Interrupt | Heard::End = self.listen(poll)? {
                return self.session.interrupted().map(|()| StepEnd::Over);
            }
        }
        Ok(StepEnd::GoesOn)
    }
}
