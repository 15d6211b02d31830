//! What the outbox has taken on and not yet delivered.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::project::notice::NoticeKind;
use crate::model::{ProjectName, Time};
use crate::supervisor::notify::Post;

const WORTH_SENDING_FOR: TimeDelta = TimeDelta::hours(24);

/// The posts that wait, and our place in the log. It is saved, so that a crash loses no notice.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Backlog {
    /// The last record that was read.
    pub seen: u64,
    /// Oldest first. The hourly cap and the posts' expiry bound it.
    pub waiting: Vec<QueuedPost>,
    /// When each of the last hour's notices was let through.
    admitted: Vec<Time>,
}

/// One post for one channel.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct QueuedPost {
    pub channel: String,
    pub at: Time,
    /// The project and id of the question that it asks.
    pub question: Option<(ProjectName, u64)>,
    pub post: Post,
}

impl QueuedPost {
    pub fn has_expired(at: Time, now: Time) -> bool {
        now - at > WORTH_SENDING_FOR
    }
}

impl Backlog {
    /// A call for a person always passes, and takes no other notice's place.
    pub fn admit(&mut self, kind: NoticeKind, per_hour: u32, now: Time) -> bool {
        if kind == NoticeKind::NeedsPerson {
            return true;
        }
        self.admitted
            .retain(|at| (now - *at).abs() < TimeDelta::hours(1));
        let has_room = self.admitted.len() < per_hour as usize;
        self.admitted.extend(has_room.then_some(now));
        has_room
    }

    pub fn next_for(&self, channel: &str) -> Option<&QueuedPost> {
        self.waiting.iter().find(|queued| queued.channel == channel)
    }

    /// The channel's first post is delivered or given up. Nobody may approve a question of which
    /// a part did not arrive.
    pub fn settle(&mut self, channel: &str, has_arrived: bool) {
        let Some(index) = self
            .waiting
            .iter()
            .position(|queued| queued.channel == channel)
        else {
            return;
        };
        let question = self.waiting.remove(index).question;
        if !has_arrived {
            let is_later_part =
                |queued: &&mut QueuedPost| queued.channel == channel && queued.question == question;
            for queued in self.waiting.iter_mut().filter(is_later_part) {
                queued.post.withdraw_approval();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cap_slides_by_the_hour_and_never_stops_a_call_for_a_person() {
        use NoticeKind::{Error, NeedsPerson};
        let mut backlog = Backlog::default();
        let mut admit =
            |kind, minute| backlog.admit(kind, 2, Time::UNIX_EPOCH + TimeDelta::minutes(minute));
        assert!(admit(NeedsPerson, 0) && admit(Error, 0) && admit(Error, 30));
        assert!(!admit(Error, 59));
        assert!(admit(NeedsPerson, 59));
        assert!(admit(Error, 60));
        assert!(!admit(Error, 61));
    }
}
