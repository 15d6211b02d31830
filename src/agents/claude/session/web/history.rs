//! Turns readings of a page into observations.
//!
//! A page holds only the rows near its viewport, so what has scrolled away is remembered here.
//! All of it can be done without after a restart.

use std::collections::VecDeque;
use std::path::PathBuf;

use chrono::TimeDelta;
use tokio::task::AbortHandle;

use super::WebPage;
use super::session::message;
use crate::model::plan::Todo;
use crate::model::session::replies;
use crate::model::text::digest;
use crate::model::{
    Activity, BusyWith, DialogId, Ending, MARKER_PREFIX, Observation, Receipt, State, Time,
    TurnEnd, TurnId,
};

const CACHED_FOR: TimeDelta = TimeDelta::seconds(2);
const REMEMBERED_PROMPTS: usize = 200;

/// The pushed work, as last fetched.
#[derive(Clone)]
pub(super) struct Fetched {
    /// The project's epoch and the last turn at the time.
    pub occasion: (u64, Option<TurnId>),
    pub branch: String,
    pub folder: PathBuf,
}

/// What earlier looks at a page showed, since a page says nothing of time.
#[derive(Default)]
pub struct PageHistory {
    pub(super) checkout: Option<Fetched>,
    /// The branch that the page names.
    pub(super) branch: Option<String>,
    /// The pause that was last seen.
    pub(super) hold: Option<u64>,
    pub(super) timer: Option<AbortHandle>,
    /// The last reading, and when it was made.
    last: Option<(WebPage, Time)>,
    /// A digest of the conversation, and since when it has been that.
    unchanged: Option<(String, Time)>,
    /// The latest prompt.
    prompt: String,
    /// Digests of our own prompts before it.
    earlier: VecDeque<String>,
    todos: Vec<Todo>,
    turn: Option<TurnEnd>,
}

/// Timers and ages tick on a page where nothing happens.
fn without_numbers(text: &str) -> String {
    text.replace(char::is_numeric, "")
}

impl PageHistory {
    /// Only a running turn is ever served from the cache, since no rule acts on one.
    pub(super) fn cached(&self, now: Time) -> Option<WebPage> {
        let (page, at) = self.last.as_ref()?;
        let is_recent = (TimeDelta::zero()..CACHED_FOR).contains(&(now - *at));
        (is_recent && page.busy && page.card.is_none()).then(|| page.clone())
    }

    pub(super) fn observe(&mut self, page: WebPage, state: &State, now: Time) -> Observation {
        if page
            .prompts
            .last()
            .is_some_and(|prompt| self.earlier.contains(&digest(prompt)))
        {
            let why = "the page is scrolled back; scroll to the end of the conversation";
            return Observation {
                activity: Activity::Unreadable(why.into()),
                ..Observation::default()
            };
        }
        let quiet_since = self.remember(&page, now);
        self.turn = self.ended_turn(&page);
        let marker = state.pending().map(|pending| &pending.instruction.marker);
        let arrived = marker
            .is_some_and(|marker| page.shows(marker) || self.prompt.contains(marker.as_str()));
        let by_person = !self.prompt.is_empty() && !self.prompt.contains(MARKER_PREFIX);
        Observation {
            activity: self.activity(&page, state, quiet_since),
            turn: self.turn.clone(),
            prompt: by_person.then(|| digest(&self.prompt)),
            task: page
                .prompts
                .iter()
                .find(|prompt| !prompt.contains(MARKER_PREFIX))
                .cloned(),
            receipt: if arrived {
                Receipt::Received
            } else {
                Receipt::Absent
            },
            todos: self.todos.clone(),
            warnings: page
                .warnings
                .into_iter()
                .chain(self.doubt_about_branch())
                .collect(),
            ..Observation::default()
        }
    }

    pub(super) fn turn_id(&self) -> Option<TurnId> {
        self.turn.as_ref().map(|turn| turn.id.clone())
    }

    /// The branch that the page names, if the last fetch did not find it.
    pub(super) fn unpushed_branch(&self) -> Option<&str> {
        let fetched = &self.checkout.as_ref()?.branch;
        self.branch.as_deref().filter(|named| named != fetched)
    }

    fn doubt_about_branch(&self) -> Option<String> {
        let fetched = &self.checkout.as_ref()?.branch;
        match self.branch {
            Some(_) => Some(format!("{} is not pushed yet", self.unpushed_branch()?)),
            None => Some(format!(
                "the page names no branch, so the check runs on {fetched}"
            )),
        }
    }

    /// Returns when the conversation last changed.
    fn remember(&mut self, page: &WebPage, now: Time) -> Time {
        if let Some(prompt) = page.prompts.last().filter(|&prompt| *prompt != self.prompt) {
            // A person may well say the same thing twice; a marker never comes again.
            if self.prompt.contains(MARKER_PREFIX) {
                self.earlier.push_front(digest(&self.prompt));
                self.earlier.truncate(REMEMBERED_PROMPTS);
            }
            self.prompt.clone_from(prompt);
        }
        if let Some(todos) = &page.todos {
            self.todos.clone_from(todos);
        }
        self.branch = page.branch.clone().or(self.branch.take());
        if self.cached(now).is_none() {
            self.last = Some((page.clone(), now));
        }
        let conversation = digest(&format!("{}{}", self.prompt, without_numbers(&page.reply)));
        self.unchanged.take_if(|(old, _)| *old != conversation);
        self.unchanged.get_or_insert((conversation, now)).1
    }

    fn ended_turn(&self, page: &WebPage) -> Option<TurnEnd> {
        let reply = &page.reply;
        let (ending, last_words) = match &page.failure {
            _ if page.busy || page.card.is_some() => return None,
            Some(failure) => (Ending::Failed(failure.clone()), failure.message.as_str()),
            None if page.interrupted => (Ending::Interrupted, ""),
            None => (
                Ending::Replied(replies::shorten(reply)),
                reply.lines().last()?,
            ),
        };
        let id = digest(&format!("{}{}", self.prompt, without_numbers(last_words)));
        // The first reading stands: `resets in 2h` would move with every reading.
        let known = self.turn.clone().filter(|turn| turn.id == id);
        known.or(Some(TurnEnd {
            id: id.into(),
            ending,
            tools: 0,
        }))
    }

    fn activity(&self, page: &WebPage, state: &State, quiet_since: Time) -> Activity {
        let waiting = state.pending().filter(|pending| !pending.is_out());
        let is_blocked = waiting
            .is_some_and(|pending| page.check_free_for(&message(&pending.instruction)).is_err());
        let working = |on| Activity::Working { on, quiet_since };
        match &page.card {
            Some(card) => dialog("a card on the page waits for an answer", card),
            // A page cannot tell a long tool from a hang, so silence is reported, never cut.
            None if page.busy => working(BusyWith::Tool),
            None if self.turn.is_none() && !self.prompt.is_empty() => working(BusyWith::Stream),
            None if is_blocked => dialog(
                "the page's reply field holds a draft",
                "Send or clear it, and the run goes on.",
            ),
            None => Activity::AtRest,
        }
    }
}

fn dialog(title: &str, text: &str) -> Activity {
    Activity::Dialog {
        id: DialogId {
            instance: digest(text),
            request: None,
            wants_words: false,
        },
        title: title.to_owned(),
        text: text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(prompt: &str, reply: &str) -> WebPage {
        WebPage {
            prompts: prompt.lines().map(String::from).collect(),
            reply: reply.into(),
            ..WebPage::default()
        }
    }

    fn see(history: &mut PageHistory, page: WebPage, second: i64) -> Observation {
        let now = Time::UNIX_EPOCH + TimeDelta::seconds(second);
        history.observe(page, &State::named("shop"), now)
    }

    #[test]
    fn a_turn_keeps_its_id_and_todos_as_rows_scroll_away() {
        let mut history = PageHistory::default();
        let todos = Some(vec![Todo {
            text: "Tests".into(),
            done: false,
        }]);
        let whole = see(
            &mut history,
            WebPage {
                todos,
                ..page("[wd:a-1] Go.", "One.\nDone.")
            },
            0,
        );
        assert_eq!(see(&mut history, page("", "Done."), 9), whole);
        let next = see(&mut history, page("[wd:a-2] Go.", "Done."), 9);
        assert_ne!(next.turn.unwrap().id, whole.turn.unwrap().id);
        let scrolled_back = see(&mut history, page("[wd:a-1] Go.", "One."), 9);
        assert!(matches!(scrolled_back.activity, Activity::Unreadable(_)));
    }

    #[test]
    fn a_ticking_timer_is_no_sign_of_life() {
        let mut history = PageHistory::default();
        let mut quiet_since = |reply, second| match see(
            &mut history,
            WebPage {
                busy: true,
                ..page("Go.", reply)
            },
            second,
        )
        .activity
        {
            Activity::Working { quiet_since, .. } => quiet_since.timestamp(),
            other => panic!("{other:?}"),
        };
        assert_eq!(quiet_since("Thinking 1s", 1), 1);
        assert_eq!(quiet_since("Thinking 50s", 50), 1);
        assert_eq!(quiet_since("Reading 60s", 60), 60);
    }

    #[test]
    fn only_a_running_turn_is_cached_and_not_for_long() {
        let mut history = PageHistory::default();
        let at = |second| Time::UNIX_EPOCH + TimeDelta::seconds(second);
        see(&mut history, page("Go.", "Done."), 0);
        assert_eq!(history.cached(at(0)), None);
        let busy = WebPage {
            busy: true,
            ..page("Go.", "")
        };
        see(&mut history, busy.clone(), 0);
        see(&mut history, busy.clone(), 1);
        assert_eq!(
            (history.cached(at(1)), history.cached(at(2))),
            (Some(busy), None)
        );
    }
}
