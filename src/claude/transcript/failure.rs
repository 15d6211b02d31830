//! Which kind of API error ended a turn.

use chrono::DateTime;

use super::line::Line;
use crate::model::{Failure, FailureKind};

const MAX_MESSAGE_CHARS: usize = 1000;

pub fn of(line: &Line) -> Failure {
    let text = &line.message.content.text;
    Failure {
        kind: kind(line, text),
        message: text.chars().take(MAX_MESSAGE_CHARS).collect(),
    }
}

fn kind(line: &Line, text: &str) -> FailureKind {
    let quota = &line.quota_limits;
    let quota_spent = quota["status"] == "rejected";
    if quota_spent || line.api_error == "usage_limit_reached" || text.starts_with("You've hit your")
    {
        let seconds = if quota_spent {
            quota["resetsAt"].as_i64()
        } else {
            None
        };
        let resets_at = seconds.and_then(|seconds| DateTime::from_timestamp(seconds, 0));
        return FailureKind::UsageLimit { resets_at };
    }
    if line.api_error == "prompt_too_long" || text.starts_with("Prompt is too long") {
        return FailureKind::ContextFull;
    }
    match line.error.as_str() {
        "billing_error" => FailureKind::NoCredit,
        "authentication_failed" => FailureKind::SignedOut,
        "model_not_found" => FailureKind::UnknownModel,
        "invalid_request" => FailureKind::Rejected,
        "rate_limit" | "server_error" | "overloaded" | "max_output_tokens" => FailureKind::Passing,
        _ => match line.api_error_status {
            408 | 409 | 429 => FailureKind::Passing,
            400..500 => FailureKind::Rejected,
            _ => FailureKind::Passing,
        },
    }
}
