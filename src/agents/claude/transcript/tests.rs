use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::agents::claude::fixture;
use crate::model::plan::Todo;
use crate::model::project::looping::Calls;
use crate::model::{Ending, Failure, FailureKind, Receipt, TurnEnd};

/// A transcript that a test writes while a reader follows it.
struct LiveTranscript {
    folder: TempDir,
    reader: TranscriptReader,
    seconds: u32,
}

impl LiveTranscript {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("projects/p/s/subagents")).unwrap();
        let reader = TranscriptReader::new(ConfigDir::at(folder.path()), "s", Prices::new());
        Self {
            folder,
            reader,
            seconds: 0,
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join("projects").join(name)
    }

    fn append(&mut self, name: &str, bytes: &[u8]) -> &Digest {
        let file = fs::File::options()
            .create(true)
            .append(true)
            .open(self.file(name));
        file.unwrap().write_all(bytes).unwrap();
        self.reader.refresh().unwrap();
        self.reader.digest()
    }

    fn write(&mut self, text: &str) -> &Digest {
        self.append("p/s.jsonl", text.as_bytes())
    }

    fn stamped(&mut self, mut line: Value) -> String {
        self.seconds += 1;
        line["uuid"] = format!("u{}", self.seconds).into();
        if line["timestamp"].is_null() {
            line["timestamp"] = at(self.seconds).into();
        }
        if line["type"] == "assistant" {
            line["message"]["id"] = format!("m{}", self.seconds).into();
        }
        format!("{line}\n")
    }

    fn add(&mut self, line: Value) -> &Digest {
        let text = self.stamped(line);
        self.write(&text)
    }

    fn add_to_subagent(&mut self, line: Value) -> &Digest {
        let text = self.stamped(line);
        self.append("p/s/subagents/agent-1.jsonl", text.as_bytes())
    }

    fn call(&mut self, tool: &str, input: Value, details: Value) -> &Digest {
        self.add(call(tool, input));
        let mut line = result("");
        line["toolUseResult"] = details;
        self.add(line)
    }
}

fn at(second: u32) -> String {
    format!("2026-01-01T00:00:{second:02}Z")
}

fn prompt(origin: &str, text: &str) -> Value {
    json!({"type": "user", "origin": {"kind": origin}, "message": {"content": text}})
}

fn reply(text: &str) -> Value {
    let content = json!([{"type": "text", "text": text}]);
    let usage = json!({"output_tokens": 1_000_000});
    let message = json!({"model": "claude-opus-5-6", "content": content, "stop_reason": "end_turn", "usage": usage});
    json!({"type": "assistant", "message": message})
}

fn call(tool: &str, input: Value) -> Value {
    let content = json!([{"type": "tool_use", "id": "t", "name": tool, "input": input}]);
    json!({"type": "assistant", "message": {"content": content, "stop_reason": "tool_use"}})
}

fn result(text: &str) -> Value {
    let content = json!([{"content": text, "type": "tool_result", "tool_use_id": "t"}]);
    json!({"type": "user", "message": {"content": content}})
}

fn request(second: u32) -> Value {
    json!({"type": "api-request", "querySource": "repl_main_thread", "timestamp": at(second)})
}

fn stop_answer(text: &str) -> Value {
    let attachment =
        json!({"type": "hook_additional_context", "hookEvent": "Stop", "content": [text]});
    json!({"type": "attachment", "attachment": attachment})
}

/// The digest after each line of a capture.
fn history(name: &str) -> Vec<Digest> {
    let mut session = LiveTranscript::new();
    let text = fixture(&format!("transcripts/{name}.jsonl"));
    text.split_inclusive('\n')
        .map(|line| session.write(line).clone())
        .collect()
}

fn endings(name: &str) -> Vec<TurnEnd> {
    let over = |digest: Digest| match digest.turn {
        TranscriptTurn::Over(end) => Some(end),
        TranscriptTurn::None | TranscriptTurn::Open { .. } => None,
    };
    changes(history(name).into_iter().filter_map(over))
}

fn changes<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.dedup();
    values
}

fn todo(text: &str, done: bool) -> Todo {
    let text = text.into();
    Todo { text, done }
}

#[test]
fn a_subagents_todos_read_the_same_after_our_restart() {
    let mut session = LiveTranscript::new();
    let update = |id, status| json!({"taskId": id, "status": status});
    session.call(
        "TaskCreate",
        json!({"subject": "one"}),
        json!({"task": {"id": "1"}}),
    );
    for (tool, input) in [
        ("TaskUpdate", update("1", "in_progress")),
        ("TaskCreate", json!({"subject": "two"})),
    ] {
        session.add_to_subagent(call(tool, input));
        let mut done = result("");
        done["toolUseResult"] = json!({"task": {"id": "2"}});
        session.add_to_subagent(done);
    }
    for id in ["1", "2"] {
        session.call("TaskUpdate", update(id, "completed"), json!({}));
    }
    let mut afresh =
        TranscriptReader::new(ConfigDir::at(session.folder.path()), "s", Prices::new());
    afresh.refresh().unwrap();
    for reader in [afresh, session.reader] {
        let todos = reader.digest().todos.list();
        assert!(
            todos.len() == 2 && todos.iter().all(|todo| todo.done),
            "{todos:?}"
        );
    }
}

#[test]
fn each_captured_api_error_gets_its_kind() {
    use FailureKind::*;
    let kinds = |name| -> Vec<_> {
        let failed = endings(name)
            .into_iter()
            .filter_map(|end| match end.ending {
                Ending::Failed(failure) => Some(failure.kind),
                _ => None,
            });
        failed.collect()
    };
    assert_eq!(
        kinds("api-errors"),
        [
            NoCredit, SignedOut, SignedOut, Passing, Passing, Passing, Passing
        ]
    );
    let resets_at = chrono::DateTime::from_timestamp(1_798_199_403, 0);
    assert_eq!(kinds("usage-limit"), [UsageLimit { resets_at }]);
}

#[test]
fn a_fault_in_the_conversation_is_told_from_a_refusal() {
    let broken = FailureKind::BrokenHistory;
    let rejected = FailureKind::Rejected;
    let cases = [
        (
            "API Error: 400 due to tool use concurrency issues. Run /rewind to recover the conversation.",
            broken,
        ),
        (
            "API Error: 400 messages.1.content.0: `thinking` blocks cannot be modified",
            broken,
        ),
        (
            "API Error: 400 Invalid `signature` in `thinking` block",
            broken,
        ),
        (
            "An image in the conversation exceeds the dimension limit for many-image requests",
            broken,
        ),
        ("Image was too large. Double press esc to go back", broken),
        ("Request too large (max 32MB).", broken),
        ("Autocompact is thrashing: the context refilled", broken),
        (
            "API Error: 400 This organization has been disabled.",
            rejected,
        ),
        (
            "API Error: Claude's safeguards flagged this message",
            rejected,
        ),
    ];
    for (text, expected) in cases {
        let mut line = reply(text);
        line["isApiErrorMessage"] = true.into();
        line["error"] = "invalid_request".into();
        let mut session = LiveTranscript::new();
        let line = session.stamped(line);
        let TranscriptTurn::Over(TurnEnd {
            ending: Ending::Failed(failure),
            ..
        }) = &session.write(&line).turn
        else {
            panic!("{text}")
        };
        assert_eq!(failure.kind, expected, "{text}");
    }
}

#[test]
fn a_refusal_that_no_retry_cures_is_not_taken_for_a_passing_fault() {
    let signed_out = FailureKind::SignedOut;
    let limit = FailureKind::UsageLimit { resets_at: None };
    for (error, text, expected) in [
        ("cloud_credential_error", "API Error", signed_out),
        ("oauth_org_not_allowed", "API Error", signed_out),
        ("account_on_hold", "API Error", signed_out),
        ("verification_required", "API Error", signed_out),
        ("rate_limit", "You've reached your Fable limit", limit),
        ("rate_limit", "You're out of usage credits", limit),
        (
            "rate_limit",
            "Your org is out of usage · contact your admin",
            limit,
        ),
        ("rate_limit", "Your seat type doesn't include usage", limit),
        (
            "rate_limit",
            "Your usage allocation has been disabled by your admin",
            limit,
        ),
        ("rate_limit", "Your group's usage limit is set to $0", limit),
        ("rate_limit", "Fable 5 requires usage credits", limit),
    ] {
        let mut line = reply(text);
        line["isApiErrorMessage"] = true.into();
        line["error"] = error.into();
        let failure = Failure {
            kind: expected,
            message: text.into(),
        };
        let turn = LiveTranscript::new().add(line).turn.clone();
        assert!(
            matches!(&turn, TranscriptTurn::Over(end) if end.ending == Ending::Failed(failure)),
            "{error}: {turn:?}"
        );
    }
}

#[test]
fn auto_continue_is_armed_only_during_the_wait() {
    let armed = history("usage-limit")
        .into_iter()
        .map(|digest| digest.auto_continue_armed);
    assert_eq!(changes(armed), [false, true, false]);
}

#[test]
fn half_a_reply_or_words_before_a_call_end_no_turn() {
    let told = |name| -> Vec<_> {
        endings(name)
            .into_iter()
            .map(|end| (end.ending, end.tools))
            .collect()
    };
    let replied = |text: &str| Ending::Replied(text.into());
    assert_eq!(
        told("interrupts"),
        [(Ending::Interrupted, 0), (replied("Done."), 0)]
    );
    let permission = told("inbox-and-permission");
    assert_eq!(permission[6..], [(replied("Made it."), 1)]);
}

#[test]
fn a_turn_killed_in_a_tool_stays_open_after_a_resume() {
    let history = history("killed-mid-tool");
    assert_eq!(
        changes(history.iter().map(Digest::tool_running)),
        [false, true, false]
    );
    let last = history.last().unwrap();
    assert!(matches!(last.turn, TranscriptTurn::Open { .. }));
    assert_eq!(last.permission_mode.as_deref(), Some("acceptEdits"));
}

#[test]
fn either_answer_to_a_stop_hook_opens_a_turn() {
    let open = history("stop-hook-feedback")
        .into_iter()
        .map(|digest| matches!(digest.turn, TranscriptTurn::Open { .. }));
    assert_eq!(changes(open).into_iter().filter(|&open| open).count(), 5);
}

#[test]
fn a_receipt_moves_through_every_stage() {
    use Receipt::*;
    for marker in ["[wd:1]", "[wd:2]"] {
        let history = history("inbox-and-permission");
        let stages = changes(history.iter().map(|digest| digest.receipt(marker)));
        assert_eq!(stages, [Absent, Queued, Recorded, Received], "{marker}");
    }
}

#[test]
fn a_quoted_marker_is_no_receipt_and_a_held_one_is_queued() {
    let mut session = LiveTranscript::new();
    session.add(result("[wd:a-1]"));
    assert_eq!(
        session.add(reply("[wd:a-1]")).receipt("[wd:a-1]"),
        Receipt::Absent
    );
    let content = "Held peer message — preview: «[wd:a-1] Go on»";
    let digest =
        session.add(json!({"type": "system", "subtype": "informational", "content": content}));
    assert_eq!(digest.receipt("[wd:a-1]"), Receipt::Queued);
}

#[test]
fn a_request_counts_by_its_time_not_its_place() {
    let mut session = LiveTranscript::new();
    session.add(prompt("human", "go"));
    session.add(reply("Done."));
    assert!(matches!(
        session.add(request(1)).turn,
        TranscriptTurn::Over(_)
    ));
    session.add(stop_answer("[wd:a-1] More"));
    assert_eq!(
        session.add(request(1)).receipt("[wd:a-1]"),
        Receipt::Recorded
    );
    session.add(request(9));
    assert_eq!(
        session.add(prompt("peer", "[wd:a-2]")).receipt("[wd:a-2]"),
        Receipt::Received
    );
}

#[test]
fn only_a_persons_own_prompt_is_theirs() {
    let mut session = LiveTranscript::new();
    session.add(prompt("human", "[wd:a-1] Start"));
    session.add(prompt("human", "why [wd:a-1]?"));
    session.add(prompt(
        "human",
        "\n\n<pasted_content id=\"4\">\n[wd:a-2] Next\n",
    ));
    session.add(prompt("human", "<command-name>/model</command-name>"));
    let digest = session.add(prompt("peer", "hello"));
    assert_eq!(digest.last_human_prompt.as_deref(), Some("u2"));
    assert_eq!(digest.first_human_prompt.as_deref(), Some("why [wd:a-1]?"));
}

#[test]
fn todos_and_the_ending_outlast_a_compaction() {
    let digest = history("tasks-subagent-compact").pop().unwrap();
    assert_eq!(
        digest.todos.list(),
        [todo("Parser", true), todo("Tests", false)]
    );
    assert_eq!(digest.context_tokens, 0);
    assert!(matches!(digest.turn, TranscriptTurn::Over(_)));
}

#[test]
fn todos_follow_only_calls_that_worked() {
    let mut session = LiveTranscript::new();
    let status = |status| json!({"taskId": "1", "status": status});
    let first = json!({"task": {"id": "1"}});
    session.call("TaskCreate", json!({"subject": "a"}), first.clone());
    let refused = session.call("TaskUpdate", status("completed"), json!({"success": false}));
    assert_eq!(refused.todos.list(), [todo("a", false)]);

    session.add_to_subagent(call("TaskUpdate", status("completed")));
    session.add_to_subagent(result(""));
    session.call("TaskCreate", json!({"subject": "b"}), first);
    assert_eq!(
        session
            .call("TaskUpdate", status("deleted"), Value::Null)
            .todos
            .list(),
        [todo("a", true)]
    );

    let list = json!({"todos": [{"content": "c", "status": "in_progress"}]});
    assert_eq!(
        session.call("TodoWrite", list, Value::Null).todos.list(),
        [todo("c", false)]
    );
}

#[test]
fn calls_gather_until_an_instruction_follows_a_reply() {
    let mut session = LiveTranscript::new();
    session.add(prompt("human", "go"));
    session.call("Agent", json!({}), Value::Null);
    assert_eq!(session.add(reply("Started.")).calls, Calls::OnlyRead);
    session.add_to_subagent(call("Edit", json!({})));
    session.add(prompt("task-notification", "finished"));
    session.add(json!({"type": "assistant", "isApiErrorMessage": true}));
    session.add(prompt("peer", "[wd:a-1] Try again"));
    assert_eq!(session.add(reply("Done.")).calls, Calls::Edited);

    let followed = session.add(stop_answer("[wd:a-2] go")).clone();
    assert_eq!(followed.calls, Calls::None);
    let mut afresh =
        TranscriptReader::new(ConfigDir::at(session.folder.path()), "s", Prices::new());
    afresh.refresh().unwrap();
    assert_eq!(*afresh.digest(), followed);
}

#[test]
fn each_message_is_paid_for_once() {
    let mut session = LiveTranscript::new();
    let line = session.stamped(reply("block"));
    session.write(&line.repeat(3));
    session.add_to_subagent(reply("mine"));
    assert_eq!(session.reader.cost(), 40.0);
}

#[test]
fn a_message_whose_final_count_never_came_is_priced_by_its_length() {
    let mut session = LiveTranscript::new();
    session.add(prompt("human", "go"));
    let mut block = reply(&"word".repeat(500));
    block["message"]["stop_reason"] = Value::Null;
    block["message"]["usage"]["output_tokens"] = 1.into();
    let line = session.stamped(block);
    session.append("p/s/subagents/agent-1.jsonl", line.repeat(2).as_bytes());
    assert_eq!(session.reader.cost(), 0.02);
}

#[test]
fn half_an_emoji_does_not_hide_what_a_call_did() {
    let mut session = LiveTranscript::new();
    let line = session.stamped(call("Bash", json!({"command": "echo HERE"})));
    let digest = session.write(&line.replace("HERE", "\\ud83d"));
    assert_eq!(digest.last_command, "echo \u{fffd}");
}

#[test]
fn a_half_written_line_waits_and_a_split_surrogate_is_read() {
    let mut session = LiveTranscript::new();
    let line = session
        .stamped(reply("cut HERE"))
        .replace("HERE", "\\ud83d");
    let (start, rest) = line.split_at(40);
    assert_eq!(
        session.write(&format!("not json\n{start}")).turn,
        TranscriptTurn::None
    );
    assert!(matches!(session.write(rest).turn, TranscriptTurn::Over(_)));
}

#[test]
fn a_huge_result_still_answers_its_call() {
    let mut session = LiveTranscript::new();
    session.add(call("Read", json!({})));
    let huge = session.stamped(result(
        &"é\\\"\u{1}".repeat(crate::agents::growing_file::MAX_LINE / 4),
    ));
    assert!(session.write(huge.trim_end()).tool_running());
    assert!(!session.write("\n").tool_running());
    assert!(matches!(
        session.add(reply("Seen.")).turn,
        TranscriptTurn::Over(_)
    ));
}

#[test]
fn a_moved_or_rewritten_file_is_read_again() {
    let mut session = LiveTranscript::new();
    session.add(prompt("human", "old"));
    let longer = session.stamped(prompt("human", "new, and longer"));
    fs::write(session.file("p/s.jsonl"), &longer).unwrap();
    assert_eq!(
        session.write("").first_human_prompt.as_deref(),
        Some("new, and longer")
    );

    fs::rename(session.file("p"), session.file("worktree")).unwrap();
    let line = session.stamped(reply("Moved."));
    assert!(matches!(
        session.append("worktree/s.jsonl", line.as_bytes()).turn,
        TranscriptTurn::Over(_)
    ));
}

#[test]
fn an_exit_counts_until_the_next_prompt() {
    let mut session = LiveTranscript::new();
    session.add(prompt("human", "go"));
    assert!(!session.reader.closed_by_person());
    let typed = |id, display| json!({"display": display, "timestamp": 1_767_225_601_500_i64, "sessionId": id});
    let history = format!("{}\n{}\n", typed("s", "/exit"), typed("other", "hello"));
    fs::write(session.folder.path().join("history.jsonl"), history).unwrap();
    assert!(session.reader.closed_by_person());
    session.add(prompt("peer", "[wd:a-1] Go on"));
    assert!(!session.reader.closed_by_person());
}

#[test]
fn a_slash_command_is_queued_until_it_runs_or_is_taken_back() {
    let mut session = LiveTranscript::new();
    for (operation, content, queued) in [
        ("enqueue", "a note", false),
        ("enqueue", "/watchdog:stop", true),
        ("dequeue", "", true),
        ("dequeue", "", false),
        ("enqueue", "/exit", true),
        ("popAll", "/exit", false),
    ] {
        let line = json!({"type": "queue-operation", "operation": operation, "content": content});
        assert_eq!(
            session.add(line).command_queued(),
            queued,
            "{operation} {content}"
        );
    }
}

#[test]
fn a_slash_command_is_told_as_it_was_typed() {
    let recorded = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n\
                    <command-args>the <b> tag</command-args>";
    assert_eq!(line::as_typed(recorded), "/fix the <b> tag");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_never_panics_and_the_size_of_writes_never_matters(
        name in prop::sample::select(&["interrupts", "usage-limit", "tasks-subagent-compact"][..]),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..60),
        chunk in 500..9000_usize,
    ) {
        let mut bytes = fixture(&format!("transcripts/{name}.jsonl")).into_bytes();
        for (index, byte) in damage {
            *index.get_mut(&mut bytes) = byte;
        }
        let mut whole = LiveTranscript::new();
let mut pieces = LiveTranscript::new();
        for piece in bytes.chunks(chunk) {
            pieces.append("p/s.jsonl", piece);
        }
        prop_assert_eq!(whole.append("p/s.jsonl", &bytes), pieces.reader.digest());
    }
}

#[test]
fn a_message_with_half_a_character_costs_as_much_in_a_stream_as_any() {
    let cost = |text: &str| {
        let content = json!([{"type": "text", "text": "TEXT"}]);
        let message = json!({
            "id": "1", "model": "claude-sonnet-5-6", "content": content, "usage": {"input_tokens": 9},
        });
        let line = json!({"type": "assistant", "message": message}).to_string();
        cost_of_stream(&line.replace("TEXT", &text.repeat(100)), &Prices::new())
    };
    assert!(cost(r"\ud83d") > 0.0);
    assert_eq!(cost(r"\ud83d"), cost("abc"));
}
