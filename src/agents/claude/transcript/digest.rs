//! What a transcript says so far.
//!
//! Claude Code writes `api-request` lines apart from the conversation, so one may come before the
//! prompt that it carries or after the reply that it got. Their times put them in order.

use std::collections::VecDeque;

use super::failure;
use super::inputs::{self, InputQueue, Receipts};
use super::line::{ContentBlock, TranscriptLine, as_typed};
use super::results::{self, ToolResults};
use super::todos::{TodoChange, Todos};
use crate::agents::claude::tools;
use crate::agents::claude::tracker::Awaits;

use crate::agents::commits::LastCommit;
use crate::agents::repeats::{CallName, Repeats};
use crate::model::project::looping::{CallEffect, Calls};
use crate::model::session::replies;
use crate::model::{Ending, Failure, FailureKind, Receipt, Time, TurnEnd};

const MAX_PROMPT_CHARS: usize = 4000;
const MAX_UNANSWERED: usize = 256;

/// How the transcript's last turn stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum TranscriptTurn {
    #[default]
    None,
    /// Running, or cut short: only the process can tell which.
    Open {
        last_line: String,
    },
    Over(TurnEnd),
}

/// All that we keep of a transcript's lines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digest {
    pub turn: TranscriptTurn,
    /// Moves with every sign of life, a subagent's included.
    pub life: u64,
    /// Requests since the conversation's last line. Several mean that Claude Code is retrying.
    attempts: u32,
    /// The id of the last prompt that a person typed.
    pub last_human_prompt: Option<String>,
    /// The text of the first.
    pub first_human_prompt: Option<String>,
    pub permission_mode: Option<String>,
    /// A `/goal` is set and not yet met.
    pub goal_active: bool,
    /// Claude Code will go on by itself when the usage limit resets.
    pub auto_continue_armed: bool,
    /// The size of the last request's prompt.
    pub context_tokens: u64,
    /// The calls, subagents' included, that one instruction has led to. A retry or a background
    /// task's notice carries the same work on, so neither starts them afresh.
    pub calls: Calls,
    calls_since: Option<Time>,
    receipts: Receipts,
    queue: InputQueue,
    pub todos: Todos,
    unanswered: VecDeque<Unanswered>,
    tools_in_turn: u32,
    pub results: ToolResults,
    pub repeats: Repeats,
    /// A refusal since a person's last prompt of which no hook tells, as a warning.
    pub unhooked_refusal: Option<&'static str>,
    /// Whether the model has said anything in this turn.
    has_output: bool,
    /// When the turn last had a prompt or a tool's result, if the model has not spoken since.
    input_at: Option<Time>,
    /// The last shell command of the session's own.
    pub last_command: String,
    pub last_commit: LastCommit,
    /// The message being written, and its text so far.
    reply: (String, String),
    /// The last ending was a reply, and the model has called no tool since.
    replied: bool,
    last_was_result: bool,
    ended_at: Option<Time>,
    requested_at: Option<Time>,
    /// When the last prompt joined the conversation.
    pub(super) recorded_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
struct Unanswered {
    id: String,
    by_subagent: bool,
    change: Option<TodoChange>,
    name: CallName,
    only_reads: bool,
    is_shell: bool,
}

impl Digest {
    /// `marker` is given whole, as in `[wd:a1-7]`.
    pub fn receipt(&self, marker: &str) -> Receipt {
        self.receipts.of(marker)
    }

    /// Whether a person has typed a slash command that cannot run until the turn really ends.
    pub fn command_queued(&self) -> bool {
        self.queue.holds_command()
    }

    /// Whether one of the session's own tool calls has no result yet.
    pub fn tool_running(&self) -> bool {
        self.unanswered.iter().any(|call| !call.by_subagent)
    }

    /// What the open turn lacks in order to go on.
    pub fn awaits(&self) -> Awaits {
        let mut own = self.unanswered.iter().filter(|call| !call.by_subagent);
        // Older versions write no line for a request.
        let lacks_request = self.requested_at.is_some() && self.requested_at < self.input_at;
        if self.tool_running() {
            if own.all(|call| call.is_shell) {
                Awaits::Shell
            } else {
                Awaits::Tool
            }
        } else if lacks_request {
            Awaits::Request
        } else if self.has_output {
            Awaits::Output
        } else {
            Awaits::FirstOutput
        }
    }

    /// A request's line may be written late, so two in a row prove no retry.
    pub fn is_retrying(&self) -> bool {
        self.attempts >= 3
    }

    /// Whether the turn is a prompt that no request has followed.
    pub fn is_unstarted(&self) -> bool {
        !self.has_output && self.awaits() == Awaits::Request
    }

    /// A reply that follows nothing but refusals that will pass is an outage, and no account of the work.
    pub fn outage(&self, ending: &Ending, lacks_check: bool) -> Option<Failure> {
        let Ending::Replied(reply) = ending else {
            return None;
        };
        if let Some(refusal) = self.results.lasting_refusal(lacks_check) {
            return Some(Failure {
                kind: FailureKind::AutoModeUnavailable,
                message: refusal.into(),
            });
        }
        let refusal = self
            .results
            .refusal()
            .filter(|_| replies::blocked(reply).is_none())?;
        Some(Failure {
            kind: FailureKind::ToolsRefused,
            message: refusal.into(),
        })
    }

    pub(super) fn read(&mut self, line: &TranscriptLine) {
        if line.is_sidechain == Some(true) {
            return self.read_subagent(line);
        }
        if line.permission_mode.is_some() {
            self.permission_mode.clone_from(&line.permission_mode);
        }
        match line.kind.as_str() {
            "user" => self.read_user(line),
            "assistant" => self.read_assistant(line),
            "api-request" => self.read_request(line),
            "system" => self.read_system(line),
            "attachment" => self.read_attachment(line),
            "queue-operation" => self.read_queue(line),
            _ => {}
        }
    }

    pub(super) fn read_subagent(&mut self, line: &TranscriptLine) {
        self.life += u64::from(matches!(&*line.kind, "user" | "assistant" | "api-request"));
        for call in line.message.content.blocks_of("tool_use") {
            if line.timestamp.is_none() || line.timestamp >= self.calls_since {
                self.calls.add(tools::effect(&call.name, &call.input));
            }
            // Tasks are shared with the session, whereas each agent has a TodoWrite list of its own.
            if call.name != "TodoWrite" {
                self.await_result(call, true);
            }
        }
        self.read_results(line);
    }

    fn read_user(&mut self, line: &TranscriptLine) {
        self.life += 1;
        let text = &line.message.content.text;
        let answered = self.read_results(line);
        if text.starts_with("[Request interrupted by user") && line.origin.kind.is_empty() {
            self.end(line, Ending::Interrupted);
        } else if answered {
            if let TranscriptTurn::Open { .. } = self.turn {
                self.open(line);
                self.last_was_result = true;
                self.input_at = line.timestamp;
            }
        } else if line.is_prompt() {
            let typed = self.note_author(line, &line.origin.kind, text);
            self.auto_continue_armed &= line.origin.kind != "auto-continuation";
            self.begin(line, text, typed);
        }
    }

    /// Says whether a person typed the prompt.
    fn note_author(&mut self, line: &TranscriptLine, origin: &str, text: &str) -> bool {
        let typed = origin == "human" && !inputs::is_instruction(text);
        if typed {
            self.last_human_prompt = Some(line.id());
            self.unhooked_refusal = None;
            let shortened = || as_typed(text).chars().take(MAX_PROMPT_CHARS).collect();
            self.first_human_prompt.get_or_insert_with(shortened);
        }
        typed
    }

    fn read_assistant(&mut self, line: &TranscriptLine) {
        if line.is_api_error_message == Some(true) {
            self.life += 1;
            self.receipts.note_request();
            return self.end(line, Ending::Failed(failure::of(line)));
        }
        if line.is_synthetic() {
            return;
        }
        self.life += 1;
        self.receipts.note_request();
        self.auto_continue_armed = false;
        self.context_tokens = line
            .bill()
            .map_or(self.context_tokens, |bill| bill.usage.prompt());
        self.extend_reply(line);
        self.has_output = true;
        self.input_at = None;
        for call in line.message.content.blocks_of("tool_use") {
            self.tools_in_turn = self.tools_in_turn.saturating_add(1);
            self.replied = false;
            self.calls.add(tools::effect(&call.name, &call.input));
            self.await_result(call, false);
            if let Some(command) = call.input["command"].as_str() {
                self.last_commit.note_call(&call.id, command);
                self.last_command = command.chars().take(MAX_PROMPT_CHARS).collect();
            }
        }
        if line.is_last_word() && !self.tool_running() {
            self.end(line, Ending::Replied(self.reply.1.clone()));
        } else {
            self.open(line);
        }
    }

    fn extend_reply(&mut self, line: &TranscriptLine) {
        let (message, reply) = &mut self.reply;
        let text = &line.message.content.text;
        if *message != line.message.id {
            message.clone_from(&line.message.id);
            reply.clear();
            // The model is asked again only when every earlier call is settled.
            self.unanswered.retain(|call| call.by_subagent);
        } else if !reply.is_empty() && !text.is_empty() {
            reply.push('\n');
        }
        reply.push_str(text);
        *reply = replies::shorten(reply);
    }

    fn read_request(&mut self, line: &TranscriptLine) {
        let source = line.query_source.as_deref().unwrap_or_default();
        // Titles, suggestions and summaries are requests too, but no part of a turn.
        if !source.starts_with("repl_main_thread") && source != "sdk" {
            return;
        }
        self.life += 1;
        self.attempts += 1;
        self.requested_at = line.timestamp;
        match &self.turn {
            TranscriptTurn::Over(_) if line.timestamp <= self.ended_at => return,
            TranscriptTurn::Over(end) => {
                // A request has no line id, so the new turn takes the ending's, with a mark.
                let last_line = format!("{}+", end.id);
                self.turn = TranscriptTurn::Open { last_line };
            }
            TranscriptTurn::None | TranscriptTurn::Open { .. } => {}
        }
        if line.timestamp >= self.recorded_at {
            self.receipts.note_request();
        }
    }

    fn read_queue(&mut self, line: &TranscriptLine) {
        let operation = line.operation.as_deref().unwrap_or_default();
        self.queue.apply(operation, &line.content.text);
        if operation == "enqueue" {
            self.receipts.note(&line.content.text, Receipt::Queued);
        }
    }

    fn read_system(&mut self, line: &TranscriptLine) {
        let text = &line.content.text;
        match line.subtype.as_deref().unwrap_or_default() {
            "compact_boundary" => {
                self.life += 1;
                self.context_tokens = 0;
            }
            "api_error" => self.life += 1,
            // A model may say nothing at all after a tool's result.
            "turn_duration" if self.last_was_result => {
                self.end(line, Ending::Replied(String::new()))
            }
            // In bypass mode an inbox message waits in a dialog, and is never enqueued.
            "informational" if text.starts_with("Held peer message") => {
                self.receipts.note(text, Receipt::Queued)
            }
            "informational" if text.starts_with("Usage limit reached") => {
                self.auto_continue_armed = text.contains("automatically");
            }
            _ if text.contains("Automatic continue") => self.auto_continue_armed = false,
            _ => {}
        }
    }

    fn read_attachment(&mut self, line: &TranscriptLine) {
        let attachment = &line.attachment;
        match attachment.kind.as_str() {
            "hook_additional_context" => {
                for context in &attachment.content {
                    if attachment.hook_event == "Stop" {
                        self.begin(line, &context.text, false);
                    } else {
                        self.record(line, &context.text);
                    }
                }
            }
            "queued_command" => {
                self.note_author(line, &attachment.origin.kind, &attachment.prompt.text);
                self.record(line, &attachment.prompt.text);
                self.results = ToolResults::default();
                self.repeats = Repeats::default();
            }
            "goal_status" => self.goal_active = !attachment.met && !attachment.failed,
            _ => {}
        }
    }

    /// A prompt or a Stop hook's answer starts a turn.
    fn begin(&mut self, line: &TranscriptLine, text: &str, typed: bool) {
        if typed || (self.replied && inputs::has_marker(text)) {
            self.calls = Calls::None;
            self.todos.dropped.clear();
            self.calls_since = line.timestamp;
            self.replied = false;
        }
        self.tools_in_turn = 0;
        self.has_output = false;
        self.input_at = line.timestamp;
        self.results = ToolResults::default();
        self.repeats = Repeats::default();
        self.unanswered.retain(|call| call.by_subagent);
        self.record(line, text);
        self.open(line);
    }

    fn record(&mut self, line: &TranscriptLine, text: &str) {
        let carried = line.timestamp.is_some() && self.requested_at > line.timestamp;
        let receipt = if carried {
            Receipt::Received
        } else {
            Receipt::Recorded
        };
        self.receipts.note(text, receipt);
        self.recorded_at = line.timestamp;
    }

    fn open(&mut self, line: &TranscriptLine) {
        self.attempts = 0;
        self.last_was_result = false;
        self.turn = TranscriptTurn::Open {
            last_line: line.id(),
        };
    }

    fn end(&mut self, line: &TranscriptLine, ending: Ending) {
        self.unanswered.retain(|call| call.by_subagent);
        self.last_was_result = false;
        self.replied = matches!(ending, Ending::Replied(_));
        self.ended_at = line.timestamp;
        let id = line.id().into();
        let tools = self.tools_in_turn;
        self.turn = TranscriptTurn::Over(TurnEnd { id, ending, tools });
    }

    fn await_result(&mut self, call: &ContentBlock, by_subagent: bool) {
        let change = TodoChange::of(&call.name, &call.input);
        if by_subagent && change.is_none() {
            return;
        }
        if self.unanswered.len() == MAX_UNANSWERED {
            self.unanswered.pop_front();
        }
        let id = call.id.clone();
        self.unanswered.push_back(Unanswered {
            id,
            by_subagent,
            change,
            name: CallName::of(&call.name, &call.input),
            only_reads: tools::effect(&call.name, &call.input) == CallEffect::Reads,
            is_shell: matches!(&*call.name, "Bash" | "PowerShell"),
        });
    }

    /// Says whether the line holds any.
    fn read_results(&mut self, line: &TranscriptLine) -> bool {
        let mut any = false;
        for result in line.message.content.blocks_of("tool_result") {
            any = true;
            let is_error = result.is_error == Some(true);
            (self.last_commit).note_result(&result.tool_use_id, &result.content.text, is_error);
            if results::is_unchecked(&result.content.text, is_error) {
                self.unhooked_refusal = Some(results::UNCHECKED);
            }
            let index = self
                .unanswered
                .iter()
                .position(|call| call.id == result.tool_use_id);
            let Some(call) = index.and_then(|index| self.unanswered.remove(index)) else {
                continue;
            };
            if !call.by_subagent {
                let output = &result.content.text;
                self.results.note(call.only_reads, output, is_error);
                self.repeats.note(call.name, output, line.timestamp);
            }
            if result.is_error != Some(true)
                && let Some(change) = call.change
            {
                let details = line.tool_use_result.and_then(|raw| raw.get().parse().ok());
                self.todos
                    .apply(change, &details.unwrap_or_default(), line.timestamp);
            }
        }
        any
    }
}
