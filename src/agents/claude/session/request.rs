//! A session's request for leave, as the model knows it.

use super::Context;
use crate::agents::claude::tracker::{Asked, Waits};
use crate::agents::claude::{Query, Ruling};
use crate::model::text::{digest, first_lines};
use crate::model::{Activity, Choice, DialogId};

/// A request goes into the log and to every channel.
const SHOWN_BYTES: usize = 200_000;

/// A request that can be answered through us.
pub fn asked(instance: String, query: &Query) -> Asked {
    let whole = query.describe();
    let mut text = first_lines(&whole, SHOWN_BYTES).to_owned();
    let hidden = whole.len() - text.len();
    if hidden > 0 {
        text += &format!(
            "\n\n{hidden} more bytes of it are not shown, so it cannot be approved from here."
        );
    }
    Asked {
        id: DialogId {
            instance,
            request: Some(digest(&whole)),
            wants_words: hidden > 0 || !query.takes_approval(),
        },
        title: query.title(),
        text,
        waits: match query {
            Query::Permission(_) => Waits::BesideDialog,
            Query::Form(_) => Waits::InsteadOfDialog,
        },
    }
}

/// The open dialog, if an answer may go to it: it is the one shown, or one granted beforehand.
pub(super) fn awaited<'a>(context: &Context, activity: &'a Activity) -> Option<&'a DialogId> {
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
