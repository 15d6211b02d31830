//! One post's delivery, with its retries.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;

use super::backlog::QueuedPost;
use crate::journal::Journal;
use crate::model::{ProjectName, State};
use crate::supervisor::notify::{Channel, Undelivered};

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_mins(1);
const LONGEST_WAIT_ASKED: Duration = Duration::from_mins(15);

/// Returns once the post is delivered, refused, or no longer worth sending, and says whether it
/// was delivered.
pub(super) async fn send(channel: Channel, queued: QueuedPost, journal: Journal) -> bool {
    let name = channel.name();
    let mut backoff = FIRST_WAIT;
    let is_open = |(project, id): &(ProjectName, u64)| {
        // A notice that was read from disk can be a moment ahead of the state.
        let is_ahead = |state: Arc<State>| state.last_question < *id;
        journal.project(project).is_some_and(is_ahead)
            || open_question(&journal, project) == Some(*id)
    };
    while queued.question.as_ref().is_none_or(is_open) {
        if QueuedPost::has_expired(queued.at, Utc::now()) {
            tracing::warn!("gave up on a notice to {name} after a day");
            break;
        }
        match channel.deliver(&queued.post).await {
            Ok(()) => return true,
            Err(Undelivered::Refused(cause)) => {
                tracing::warn!(
                    "a notice to {name} was refused: {cause}; {}",
                    channel.remedy()
                );
                break;
            }
            Err(Undelivered::ForNow { cause, wait }) => {
                if backoff == FIRST_WAIT {
                    tracing::warn!("a notice to {name} failed, and will be tried again: {cause}");
                }
                tokio::time::sleep(wait.clamp(backoff, LONGEST_WAIT_ASKED)).await;
                backoff = LONGEST_WAIT.min(backoff * 2);
            }
        }
    }
    false
}

/// The question that the project waits to have answered.
pub(super) fn open_question(journal: &Journal, project: &str) -> Option<u64> {
    let state = journal
        .project(project)
        .filter(|it| it.hold.given_answer().is_none())?;
    state.hold().map(|hold| hold.id)
}
