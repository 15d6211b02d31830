//! Our end of a lead's pipes, and what only they tell: requests, the plan, and what still runs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::request::{Kind, Request};
use super::rollout::Thread;
use super::server::{Input, text_input};
use super::{items_of, text_of};
use crate::agents::commits;
use crate::agents::repeats::{CallName, Repeats};
use crate::model::plan::Todo;
use crate::model::project::prompts;
use crate::model::text::clip;
use crate::model::{
    Activity, BackgroundTask, BusyWith, Cause, Choice, ConversationId, MARKER_PREFIX, Process,
    Time, push_bounded,
};

/// The most that are kept of each: requests, running commands, patches and subagents.
const MOST: usize = 64;
/// How long the rollout may take to show the end of a turn.
const ROLLOUT_LAG: TimeDelta = TimeDelta::seconds(10);

/// A Codex that we started, with one thread. Dropping it ends that Codex.
pub struct Link {
    pub process: Process,
    pub thread: ConversationId,
    pub input: Input,
    /// The running turn. Its id is empty until Codex has named it.
    pub turn: Option<String>,
    /// The last turn that is known to be over, and since when.
    ended: Option<(String, Time)>,
    pub heard_at: Time,
    /// What it had received from the network when that was last counted.
    pub bytes: Option<u64>,
    requests: VecDeque<Request>,
    patches: VecDeque<Value>,
    /// `None` after a resume, which does not tell the plan again.
    pub plan: Option<Vec<Todo>>,
    /// Commands and subagents' turns, which can outlast the lead's turn.
    pub running: BTreeMap<String, BackgroundTask>,
    pub subagents: BTreeSet<ConversationId>,
    pub repeats: Repeats,
    pub refused_commit: Option<String>,
    /// Why its request fails, while it retries that.
    pub setback: Option<String>,
    pub has_hook: bool,
}

impl Link {
    /// `past` is the thread as an earlier process left it.
    pub fn new(process: Process, thread: ConversationId, input: Input, past: &Thread) -> Self {
        Self {
            process,
            thread,
            input,
            turn: None,
            ended: (past.turn.as_ref()).map(|turn| (turn.id.clone(), Time::UNIX_EPOCH)),
            heard_at: chrono::Utc::now(),
            bytes: None,
            requests: VecDeque::new(),
            patches: VecDeque::new(),
            plan: past.turn.is_none().then(Vec::new),
            running: BTreeMap::new(),
            subagents: BTreeSet::new(),
            repeats: Repeats::default(),
            refused_commit: None,
            setback: None,
            has_hook: true,
        }
    }

    /// The rollout keeps the marker with the message, which is our receipt.
    pub fn start_turn(&mut self, marker: &str, text: &str) -> Result<(), String> {
        let params = json!({"threadId": self.thread, "clientUserMessageId": marker, "input": text_input(text)});
        self.input.request("turn/start", params)?;
        self.turn = Some(String::new());
        self.heard_at = chrono::Utc::now();
        Ok(())
    }

    pub fn interrupt(&mut self) -> Result<(), String> {
        let params = json!({"threadId": self.thread, "turnId": self.turn});
        self.input.request("turn/interrupt", params).map(drop)
    }

    /// A question waits for the end of the turn, since the model goes on meanwhile.
    fn shown(&self) -> Option<usize> {
        let is_due = |request: &Request| request.kind != Kind::Question || self.turn.is_none();
        self.requests.iter().position(is_due)
    }

    pub fn dialog(&self) -> Option<Activity> {
        Some(self.requests[self.shown()?].dialog(self.process.pid))
    }

    /// Answers the request that is on show.
    pub fn answer(&mut self, choice: &Choice) -> Result<(), String> {
        let request = self.shown().and_then(|index| self.requests.remove(index));
        let request = request.ok_or("the request is no longer open")?;
        let marker = format!("{MARKER_PREFIX}answer]");
        let words = prompts::answer(choice, &Cause::Question);
        let Some(response) = request.response(choice) else {
            return self.start_turn(&marker, &words);
        };
        // A refusal carries no reason, and after a long wait the model is not even told of it.
        if *choice != Choice::Approve {
            let input = text_input(&format!(
                "Your request was refused, and nothing was done. {words}"
            ));
            let params = json!({
                "threadId": request.thread, "expectedTurnId": request.turn,
                "clientUserMessageId": marker, "input": input,
            });
            self.input.request("turn/steer", params)?;
        }
        self.heard_at = chrono::Utc::now();
        self.input.write(&response)
    }

    /// The pipe and the rollout trail each other, so it rests only when both say so.
    pub fn activity(&self, thread: &Thread, now: Time) -> Activity {
        let ended = self.ended.as_ref();
        let turn = thread.turn.as_ref();
        let is_known = turn.map(|turn| &turn.id) == ended.map(|(id, _)| id);
        let open = turn.filter(|turn| turn.ending.is_none());
        if let Some(dialog) = self.dialog() {
            dialog
        } else if self.turn.is_some() || open.is_some() && !is_known {
            let awaits_tool = open.is_some_and(|turn| turn.awaits_tool) && !is_known;
            Activity::Working {
                on: if awaits_tool {
                    BusyWith::Tool
                } else {
                    BusyWith::Stream
                },
                quiet_since: self.heard_at,
            }
        } else if (!is_known || open.is_some())
            && ended.is_some_and(|(_, at)| now - *at < ROLLOUT_LAG)
        {
            Activity::Settling
        } else {
            Activity::AtRest
        }
    }

    /// Says whether the message is worth an observation.
    pub fn hear(&mut self, message: &Value, now: Time) -> bool {
        self.heard_at = now;
        let params = &message["params"];
        let thread = params["threadId"].as_str().unwrap_or(&self.thread);
        let is_own = self.thread == thread;
        let thread = thread.to_owned();
        match (text_of(&message["method"]), message.get("id")) {
            ("", Some(id))
                if text_of(id).starts_with("turn/start") && message["error"].is_object() =>
            {
                self.turn.take_if(|turn| turn.is_empty());
                self.setback = Some(clip(text_of(&message["error"]["message"]), 300));
            }
            ("", _) => return false,
            (_, Some(id)) => self.hear_request(id, message),
            ("serverRequest/resolved", _) => {
                self.requests.retain(|open| open.id != params["requestId"])
            }
            ("turn/started", _) if is_own => {
                self.turn = Some(text_of(&params["turn"]["id"]).into());
                self.repeats = Repeats::default();
            }
            ("turn/started", _) => {
                self.note_running(&thread, "a subagent", true);
                if self.subagents.len() == MOST {
                    self.subagents.pop_first();
                }
                self.subagents.insert(thread.into());
            }
            ("turn/completed", _) => {
                (self.requests).retain(|open| open.kind == Kind::Question || open.thread != thread);
                self.running.remove(&thread);
                if is_own {
                    (self.turn, self.setback) = (None, None);
                    self.ended = Some((text_of(&params["turn"]["id"]).into(), now));
                }
            }
            ("turn/plan/updated", _) if is_own => {
                let todo = |step: &Value| Todo {
                    text: clip(text_of(&step["step"]), 500),
                    done: step["status"] == "completed",
                };
                self.plan = Some(items_of(&params["plan"]).map(todo).collect());
            }
            ("error", _) if params["willRetry"] == true => {
                self.setback = Some(clip(text_of(&params["error"]["message"]), 300));
            }
            ("thread/tokenUsage/updated", _) => self.setback = None,
            ("item/started", _) => {
                self.begin_item(&params["item"]);
                return false;
            }
            ("item/completed", _) => self.complete_item(params, is_own, now),
            _ => return false,
        }
        true
    }

    /// Unanswered, a request that is new to us would hold its turn for ever.
    fn hear_request(&mut self, id: &Value, message: &Value) {
        let item = &message["params"]["itemId"];
        let patch = self.patches.iter().find(|patch| patch["id"] == *item);
        match Request::of(message, patch.map(|patch| &patch["changes"])) {
            Some(request) if self.requests.len() < MOST => self.requests.push_back(request),
            _ => {
                let error = json!({"code": -32601, "message": "nobody can be asked this in an unattended session"});
                let _ = self.input.write(&json!({"id": id, "error": error}));
            }
        }
    }

    fn begin_item(&mut self, item: &Value) {
        match text_of(&item["type"]) {
            "commandExecution" => {
                self.note_running(text_of(&item["id"]), text_of(&item["command"]), false)
            }
            "fileChange" => push_bounded(&mut self.patches, item.clone(), MOST),
            _ => {}
        }
    }

    fn note_running(&mut self, id: &str, description: &str, is_subagent: bool) {
        let task = BackgroundTask {
            id: id.into(),
            description: clip(description, 200),
            is_subagent,
            wakes_at: None,
        };
        if self.running.len() < MOST {
            self.running.insert(id.into(), task);
        }
    }

    fn complete_item(&mut self, params: &Value, is_own: bool, now: Time) {
        let item = &params["item"];
        self.running.remove(text_of(&item["id"]));
        self.patches.retain(|patch| patch["id"] != item["id"]);
        if !is_own {
            return;
        }
        if self.requests.len() < MOST {
            self.requests.extend(Request::question(params));
        }
        let output = text_of(&item["aggregatedOutput"]);
        let has_failed = item["status"] != "completed";
        let call = match text_of(&item["type"]) {
            "commandExecution" => CallName::of("Bash", item),
            "fileChange" => CallName::of("apply_patch", &item["changes"]),
            _ => return,
        };
        self.repeats.note(call, output, Some(now));
        if commits::is_commit(text_of(&item["command"])) {
            self.refused_commit = commits::refusal(output, has_failed);
        }
    }
}
