//! A session's request for leave, as the model knows it.

use super::LeadContext;
use crate::claude::{Permission, Ruling};
use crate::model::text::digest;
use crate::model::{Activity, Choice, DialogId};

/// A request that can be answered through us.
pub fn dialog(instance: String, request: &Permission) -> Activity {
    let text = request.describe();
    let title = match request.tool_name.as_str() {
        "AskUserQuestion" => "the session asks a question".into(),
        "ExitPlanMode" => "the session's plan needs approval".into(),
        tool => format!("the session asks to use {tool}"),
    };
    Activity::Dialog {
        id: DialogId {
            instance,
            request: Some(digest(&text)),
            wants_words: request.is_question(),
        },
        title,
        text,
    }
}

/// Whether an answer may go to this dialog: it is the one shown, or one granted beforehand.
pub fn is_awaited(context: &LeadContext, dialog: &Activity) -> bool {
    let Activity::Dialog { id, .. } = dialog else {
        return false;
    };
    match context.state.hold() {
        Some(hold) => hold.dialog() == Some(id),
        None => context
            .state
            .live_run()
            .is_some_and(|run| run.grant == id.request),
    }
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
