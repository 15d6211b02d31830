//! What each of Claude Code's flags takes, and what becomes of it in a restart.

use crate::model::text::lists;

/// Which of the words after a flag are its values.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    One,
    /// The next word, unless that is a flag.
    Optional,
    /// Every word up to the next flag.
    Many,
    /// A flag newer than this table.
    Unknown,
}

const NOTHING: &str = "--allow-account-switch --allow-dangerously-skip-permissions \
    --ax-screen-reader --background --bare --bg --brief --chrome --continue \
    --dangerously-skip-permissions --desktop --disable-slash-commands \
    --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --ide \
    --include-hook-events --include-partial-messages --init --maintenance --mcp-debug --no-chrome \
    --no-session-persistence --print --replay-user-messages --restricted --safe-mode \
    --strict-mcp-config --tmux --verbose";

const ONE: &str = "--advisor --agent --agents --append-system-prompt --append-system-prompt-file \
    --autocompact --debug-file --effort --environment --fallback-model --input-format \
    --json-schema --managed-settings --max-budget-usd --max-thinking-tokens --max-turns --model \
    --name --prefill --project-config-root --teammate-mode \
    --output-format --permission-mode --permission-prompt-tool --permission-prompts --plugin-dir \
    --plugin-url --remote-control-session-name-prefix --resume-session-at --session-id \
    --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot";

const OPTIONAL: &str = "--cloud --debug --from-pr --prompt-suggestions --remote-control --resume --teleport --worktree";

const MANY: &str = "--add-dir --allowedTools --betas --channels \
    --dangerously-load-development-channels --disallowedTools --file --mcp-config --tools";

/// Flags that choose a conversation, or the place where it runs.
const PLACING: &str = "--background --bg --cloud --continue --desktop --environment --file \
    --fork-session --from-pr --init --maintenance --prefill --resume --resume-session-at \
    --session-id --teleport --tmux --worktree";

/// Flags that shape print mode's input and output, which the launcher chooses.
const TRANSPORT: &str = "--forward-subagent-text --include-hook-events --include-partial-messages \
    --input-format --no-session-persistence --output-format --print --replay-user-messages";

/// The one spelling under which a flag is listed here.
pub fn canonical(name: &str) -> &str {
    match name {
        "-c" => "--continue",
        "-d" => "--debug",
        "-n" => "--name",
        "-p" => "--print",
        "-r" => "--resume",
        "-w" => "--worktree",
        "--allowed-tools" => "--allowedTools",
        "--disallowed-tools" => "--disallowedTools",
        "--rc" => "--remote-control",
        "--remote" => "--cloud",
        other => other,
    }
}

pub fn takes(name: &str) -> Takes {
    let kinds = [
        (NOTHING, Takes::Nothing),
        (ONE, Takes::One),
        (OPTIONAL, Takes::Optional),
        (MANY, Takes::Many),
    ];
    let known = kinds.into_iter().find(|(flags, _)| lists(flags, name));
    known.map_or(Takes::Unknown, |(_, takes)| takes)
}

pub fn is_placing(name: &str) -> bool {
    lists(PLACING, name)
}

pub fn is_transport(name: &str) -> bool {
    lists(TRANSPORT, name)
}
