//! A session's request for leave, as the model knows it.

use super::LeadContext;
use crate::claude::{Permission, Ruling};
use crate::model::text::{digest, first_lines};
use crate::model::tracker::Asked;
use crate::model::{Activity, Choice, DialogId};

/// A request goes into the log and to every channel.
const SHOWN_BYTES: usize = 200_000;

/// A request that can be answered through us.
pub fn asked(instance: String, request: &Permission) -> Asked {
    let whole = request.describe();
    let mut text = first_lines(&whole, SHOWN_BYTES).to_owned();
    if text.len() < whole.len() {
        text += &format!(
            "\n\n{} more bytes of it are not shown.",
            whole.len() - text.len()
        );
    }
    let title = match request.tool_name.as_str() {
        "AskUserQuestion" => "the session asks a question".into(),
        "ExitPlanMode" => "the session's plan needs approval".into(),
        tool => format!("the session asks to use {tool}"),
    };
    Asked {
        id: DialogId {
            instance,
            request: Some(digest(&whole)),
            wants_words: request.is_question(),
        },
        title,
        text,
    }
}

/// The open dialog, if an answer may go to it: it is the one shown, or one granted beforehand.
pub fn awaited<'a>(context: &LeadContext, activity: &'a Activity) -> Option<&'a DialogId> {
    let Activity::Dialog { id, .. } = activity else {
        return None;
    };
    let is_awaited = match context.state.hold() {
        Some(hold) => hold.dialog() == Some(id),
        None => context
            .state
            .live_run()
            .is_some_and(|run| run.grant == id.request),
    };
    is_awaited.then_some(id)
}

pub fn ruling(choice: &Choice) -> Ruling {
    match choice {
        Choice::Approve => Ruling::Allow,
        Choice::Deny(reason) => Ruling::Deny(
            reason
                .clone()
                .unwrap_or_else(|| "The person said no.".into()),
        ),
        Choice::Say(text) => Ruling::Answer(text.clone()),
    }
}
