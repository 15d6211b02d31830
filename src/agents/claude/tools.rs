//! Sorts a tool call by what it does to the project's files.
//!
//! The lists are short on purpose: a call that is not plainly one thing or the other is unclear.

use serde_json::Value;

use crate::model::project::looping::{CallEffect, ToolCall};
use crate::model::text::lists;

const EDITORS: &[&str] = &["Edit", "MultiEdit", "NotebookEdit", "Write"];

/// `Agent` and its older name `Task` are here because a subagent's own calls are sorted too.
const READERS: &str = "Agent AskUserQuestion BashOutput EnterPlanMode ExitPlanMode Glob Grep LS \
    LSP ListAgents ListMcpResourcesTool NotebookRead Read ReadMcpResourceTool Skill Task \
    TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch WebFetch \
    WebSearch";

/// Programs that no argument can make write.
const READING_PROGRAMS: &str = "basename cat cd cmp cut df diff dirname du echo false grep head \
    jq ls nl pwd readlink realpath sleep stat tail test tr true wc which";

const READING_GIT_COMMANDS: &str = "blame describe diff log ls-files rev-parse show status";

/// Options with which `find`, `rg` and `git` write a file or run a program.
const ACTING_OPTIONS: &str =
    "-delete -exec -fls -fprint -ok --ext-diff --hostname-bin --output --pre";

const SIGNALLING_PROGRAMS: &str = "kill killall killall5 pkill skill fuser";

/// Words after which a program's name is still to come.
const PREFIXES: &str = "! bash command do doas elif else env exec if nohup sh sudo then time timeout \
    until while xargs";

pub fn effect(tool: &str, input: &Value) -> CallEffect {
    let reads = match (tool, input["command"].as_str()) {
        ("Bash", Some(command)) => only_reads(command),
        _ => lists(READERS, tool),
    };
    if reads {
        CallEffect::Reads
    } else if EDITORS.contains(&tool) {
        CallEffect::Edits
    } else {
        CallEffect::Unclear(ToolCall {
            tool: tool.into(),
            input: input.to_string(),
        })
    }
}

/// Whether a shell line runs `kill` or one of its kin. The word as an argument does not count.
pub fn sends_a_signal(line: &str) -> bool {
    let is_prefix = |word: &&str| {
        lists(PREFIXES, word)
            || word.contains('=')
            || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    };
    line.split(['|', '&', ';', '\n', '(', ')', '{', '}', '`'])
        .any(|command| {
            let words = command.split_whitespace();
            let mut words = words.map(|word| word.trim_matches(['"', '\'']));
            let program = words.find(|word| !is_prefix(word));
            let name = program.and_then(|path| path.rsplit('/').next());
            name.is_some_and(|name| lists(SIGNALLING_PROGRAMS, name))
        })
}

/// Splits at every separator, even one in quotes: that can only make a line look less plain.
pub fn only_reads(line: &str) -> bool {
    let line = line.replace(" 2>&1", " ").replace(" 2>/dev/null ", " ");
    let line = line.trim_end().trim_end_matches(" 2>/dev/null");
    !line.contains(['>', '<', '`', '$', '(', '{'])
        && line
            .split(['|', '&', ';', '\n'])
            .all(|command| shell_words::split(command).is_ok_and(|words| is_reading(&words)))
}

fn is_reading(words: &[String]) -> bool {
    let options = || ACTING_OPTIONS.split_whitespace();
    let acts = |word: &String| options().any(|option| word.starts_with(option));
    match words {
        [] => true,
        [program, rest @ ..] if program == "find" || program == "rg" => !rest.iter().any(acts),
        [program, command, rest @ ..] if program == "git" => {
            lists(READING_GIT_COMMANDS, command) && !rest.iter().any(acts)
        }
        [program, ..] => lists(READING_PROGRAMS, program),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_command_that_kills_sends_a_signal() {
        for line in [
            "/bin/kill $(cat pids); sleep 1",
            "cd x && sudo pkill -f watch",
            "pgrep watch | xargs -r kill -TERM",
            "for p in 1 2; do kill $p; done",
            "timeout 5 sh -c 'killall node'",
        ] {
            assert!(sends_a_signal(line), "{line}");
        }
        for line in [
            "ls skills; sleep 12",
            "grep -rn kill src",
            "pytest test_kill.py",
            "./killer",
        ] {
            assert!(!sends_a_signal(line), "{line}");
        }
    }

    #[test]
    fn tools_are_sorted_by_name() {
        assert_eq!(effect("Write", &Value::Null), CallEffect::Edits);
        assert_eq!(effect("Grep", &Value::Null), CallEffect::Reads);
        assert!(matches!(
            effect("mcp__db__query", &Value::Null),
            CallEffect::Unclear(_)
        ));
        assert!(matches!(
            effect("Bash", &Value::Null),
            CallEffect::Unclear(_)
        ));
    }

    #[test]
    fn plain_looks_need_no_model() {
        for command in [
            "git status --short && git diff HEAD",
            "cd src; grep -rn 'a b' . 2>&1 | head -5",
            "find . -name '*.rs' 2>/dev/null",
        ] {
            let input = json!({"command": command});
            assert_eq!(effect("Bash", &input), CallEffect::Reads, "{command}");
        }
    }

    #[test]
    fn whatever_might_write_is_unclear() {
        for command in [
            "cargo test",
            "cat a > b",
            "ls\nrm a",
            "ls & rm a",
            "echo `rm a`",
            "echo \"$(rm a)\"",
            "find . -delete",
            "git diff --output=a",
            "git commit -am x",
            "ls 2>/dev/null.log",
            "sed -i s/a/b/ c",
            "X=1 make",
        ] {
            assert!(!only_reads(command), "{command}");
        }
    }
}
