//! Which kind of API error ended a turn.

use std::sync::LazyLock;

use chrono::DateTime;
use regex::Regex;

use super::line::TranscriptLine;
use crate::agents::claude::{Zone, limit};
use crate::model::text::pattern;
use crate::model::{Failure, FailureKind};

const MAX_MESSAGE_CHARS: usize = 1000;

/// The API's words, and Claude Code's for them, for a fault that lies in the conversation.
static BROKEN_HISTORY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) /rewind | tool.use\ concurrency | ^autocompact\ is\ thrashing | ^request\ too\ large
        | ^API\ Error:\ 400 .* ( messages\.\d+ | tool_use | tool_result | thinking.{0,40}block | content\ blocks? | surrogate )
        | \b(image|pdf)s?\b .{0,80} (too\ large|exceed|could\ not\ be\ processed|not\ valid|dimension|protected)
        | could\ not\ process\ (image|pdf) | unable\ to\ resize\ image | too\ much\ media",
    )
});

/// How the messages begin that the Agent SDK lists as those of a usage limit.
static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^( You've\ (hit|reached)\ your | (You're|Your\ org\ is)\ out\ of\ (extra\ )?usage
        | Your\ seat\ type\ doesn't\ include | Your\ usage\ allocation\ has\ been\ disabled
        | Your\ group's\ usage\ limit | \S+\ \S+\ requires\ usage\ credits )",
    )
});

pub fn of(line: &TranscriptLine) -> Failure {
    let text = &line.message.content.text;
    Failure {
        kind: kind(line, text),
        message: text.chars().take(MAX_MESSAGE_CHARS).collect(),
    }
}

fn kind(line: &TranscriptLine, text: &str) -> FailureKind {
    let quota = &line.quota_limits;
    let quota_spent = quota["status"] == "rejected";
    if quota_spent || line.api_error == "usage_limit_reached" || LIMIT.is_match(text) {
        let seconds = if quota_spent {
            quota["resetsAt"].as_i64()
        } else {
            None
        };
        // Older versions give the reset only in words.
        let in_words = || limit::reset_time(text, line.timestamp?, &Zone::local());
        let resets_at = seconds
            .and_then(|seconds| DateTime::from_timestamp(seconds, 0))
            .or_else(in_words);
        return FailureKind::UsageLimit { resets_at };
    }
    if line.api_error == "prompt_too_long" || text.starts_with("Prompt is too long") {
        return FailureKind::ContextFull;
    }
    if BROKEN_HISTORY.is_match(text) || line.api_error_status == 413 {
        return FailureKind::BrokenHistory;
    }
    match line.error.as_str() {
        "billing_error" => FailureKind::NoCredit,
        "authentication_failed"
        | "cloud_credential_error"
        | "oauth_org_not_allowed"
        | "account_on_hold"
        | "verification_required" => FailureKind::SignedOut,
        "model_not_found" => FailureKind::UnknownModel,
        "invalid_request" => FailureKind::Rejected,
        "max_output_tokens" => FailureKind::OutputLimit,
        "rate_limit" | "server_error" | "overloaded" => FailureKind::Passing,
        _ if line.api_error_status < 400 || status_may_pass(line.api_error_status) => {
            FailureKind::Passing
        }
        _ => FailureKind::Rejected,
    }
}

/// Whether a request that Anthropic's API refused with this status is worth making again.
pub fn status_may_pass(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}
