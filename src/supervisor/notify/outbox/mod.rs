//! Carries recorded notices to the person, and their answers back.
//!
//! Invariant: nothing waits for a delivery. Each channel has its own queue, and what is not yet
//! delivered is on disk, so a crash may repeat a notice but loses none.

mod backlog;
mod reports;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use self::backlog::{Backlog, QueuedPost};
use super::{NoticeChannel, OutgoingNotice, Replies, TokenKey, Undelivered};
use crate::journal::{self, Journal};
use crate::model::config::Channels;
use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::{Command, Event, ProjectName, Record, State};
use crate::platform::{Home, spawn_blocking};
use crate::supervisor::state_file;

const BACKLOG_FILE: &str = "outbox.json";
/// How far the saved backlog may trail the log, which bounds the reading after a restart.
const SAVE_EVERY: u64 = 1000;
/// Past this many, a run's report is not saved; `report` still prints it.
const REPORTS_WAITING: usize = 1024;
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_mins(1);
const LONGEST_WAIT_ASKED: Duration = Duration::from_mins(15);

/// Runs for as long as the supervisor does. `answer` gives a project a command from the phone.
/// `delivered` is told up to which event every notice has gone out.
pub async fn run(
    home: Home,
    journal: Journal,
    config: Channels,
    delivered: watch::Sender<u64>,
    answer: impl Fn(String, Command),
) {
    let key = reply_key(&home, &config).await;
    let (ended, to_report) = mpsc::channel(REPORTS_WAITING);
    let outbox = Outbox {
        backlog: state_file::load(home.join(BACKLOG_FILE)).await,
        saved: 0,
        lanes: NoticeChannel::usable(&config)
            .into_iter()
            .map(|channel| ChannelLane {
                channel,
                is_busy: false,
            })
            .collect(),
        senders: JoinSet::new(),
        per_hour: config.max_per_hour,
        key: key.clone(),
        ended,
        home: home.clone(),
        journal: journal.clone(),
    };
    let listening = async {
        match key.zip(config.ntfy) {
            Some((key, ntfy)) => listen(Replies::new(ntfy), &key, &journal, answer).await,
            None => pending().await,
        }
    };
    tokio::select! {
        () = outbox.serve(delivered) => {}
        () = reports::write_each(&home, to_report) => {}
        () = listening => {}
    }
}

async fn reply_key(home: &Home, config: &Channels) -> Option<Arc<TokenKey>> {
    config
        .ntfy
        .as_ref()
        .filter(|ntfy| ntfy.replies && config.enabled)?;
    let home = home.clone();
    let key = spawn_blocking(move || TokenKey::load(&home)).await.ok()?;
    let warn =
        |error: &_| tracing::warn!("notices will have no buttons, for want of a key: {error}");
    key.inspect_err(warn).ok().map(Arc::new)
}

async fn listen(
    mut replies: Replies,
    key: &TokenKey,
    journal: &Journal,
    answer: impl Fn(String, Command),
) {
    loop {
        let reply = replies.next().await;
        let question = open_question(journal, &reply.project);
        let choice = question.and_then(|id| key.tokens(&reply.project, id).choice(&reply));
        match choice {
            Some(choice) => answer(reply.project, Command::Answer { choice, question }),
            None => tracing::debug!("ignored a reply that fits no open question"),
        }
    }
}

struct Outbox {
    home: Home,
    journal: Journal,
    backlog: Backlog,
    /// What the backlog on disk has seen.
    saved: u64,
    lanes: Vec<ChannelLane>,
    /// Each returns its lane's index, and whether its post was delivered.
    senders: JoinSet<(usize, bool)>,
    per_hour: u32,
    key: Option<Arc<TokenKey>>,
    ended: mpsc::Sender<reports::EndedRun>,
}

/// A channel, and whether a post is under way on it. One at a time keeps posts in order.
struct ChannelLane {
    channel: NoticeChannel,
    is_busy: bool,
}

impl Outbox {
    async fn serve(mut self, delivered: watch::Sender<u64>) {
        let mut trouble = self.journal.trouble();
        let mut batches = self.journal.subscribe();
        let is_configured = |name: &str| self.lanes.iter().any(|lane| lane.channel.name() == name);
        self.backlog
            .waiting
            .retain(|queued| is_configured(&queued.channel));
        let mut has_changed = self.catch_up().await;
        loop {
            if has_changed || self.backlog.seen >= self.saved + SAVE_EVERY {
                state_file::save(self.home.join(BACKLOG_FILE), &self.backlog).await;
                self.saved = self.backlog.seen;
            }
            self.dispatch();
            if self.backlog.waiting.is_empty() {
                delivered.send_replace(self.backlog.seen);
            }
            has_changed = tokio::select! {
                Ok(()) = trouble.changed() => {
                    let why = trouble.borrow_and_update().clone();
                    why.is_some_and(|why| self.tell_of_trouble(&why))
                }
                batch = batches.recv() => match batch {
                    Ok(batch) => self.read(&batch.records),
                    Err(RecvError::Lagged(_)) => self.catch_up().await,
                    Err(RecvError::Closed) => return,
                },
                Some(Ok((index, has_arrived))) = self.senders.join_next() => {
                    self.lanes[index].is_busy = false;
                    self.backlog.settle(self.lanes[index].channel.name(), has_arrived);
                    true
                }
            };
        }
    }

    /// Reads what was recorded while we were down or behind.
    async fn catch_up(&mut self) -> bool {
        let home = self.home.clone();
        let seen = self.backlog.seen;
        match spawn_blocking(move || unseen(&home, seen)).await {
            Ok(Ok((seen, records))) => {
                self.backlog.seen = seen;
                self.read(&records)
            }
            Ok(Err(error)) => {
                tracing::warn!("earlier notices may not have been sent: {error}");
                false
            }
            Err(_) => false,
        }
    }

    /// Whether any of the records was news for the outbox.
    fn read(&mut self, records: &[Record]) -> bool {
        let seen = self.backlog.seen;
        let mut has_news = false;
        for record in records.iter().filter(|record| record.seq > seen) {
            self.backlog.seen = record.seq;
            has_news |= concerns_us(record);
            let state = record
                .project
                .as_ref()
                .and_then(|name| self.journal.project(name));
            match (&record.event, state) {
                (Event::Notified(notice), state)
                    if state
                        .as_ref()
                        .is_none_or(|state| notice.kind.is_wanted_by(&state.config)) =>
                {
                    self.accept(record, notice);
                }
                (Event::RunCompleted { .. }, Some(state)) if state.is_complete() => {
                    let _ = self.ended.try_send(reports::EndedRun {
                        seq: record.seq,
                        at: record.at,
                        state,
                        world: self.journal.world(),
                    });
                }
                _ => {}
            }
        }
        has_news
    }

    /// This notice cannot be recorded, so it goes straight to the channels. A disk on the brink
    /// fails and recovers often, and `maxPerHour` bounds that.
    fn tell_of_trouble(&mut self, why: &str) -> bool {
        let notice = Notice::new(
            NoticeKind::Health,
            "all work waits, since nothing can be recorded",
            why,
        );
        let record = Record {
            seq: self.backlog.seen,
            at: Utc::now(),
            project: None,
            event: Event::Notified(notice.clone()),
        };
        self.accept(&record, &notice);
        true
    }

    fn accept(&mut self, record: &Record, notice: &Notice) {
        if self.lanes.is_empty() {
            return;
        }
        if !self.backlog.admit(notice.kind, self.per_hour, Utc::now()) {
            return tracing::info!(
                "over maxPerHour, so only notifications.log has notice {}",
                record.seq
            );
        }
        let question = record.project.clone().zip(notice.question);
        let keyed = self.key.as_ref().zip(question.as_ref());
        let tokens = keyed.map(|(key, (project, id))| key.tokens(project, *id));
        let message = OutgoingNotice::new(record.project.as_deref(), notice, tokens);
        for ChannelLane { channel, .. } in &self.lanes {
            let queued = |post| QueuedPost {
                channel: channel.name().into(),
                at: record.at,
                question: question.clone(),
                post,
            };
            self.backlog
                .waiting
                .extend(channel.posts(&message).into_iter().map(queued));
        }
    }

    fn dispatch(&mut self) {
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            if !lane.is_busy
                && let Some(queued) = self.backlog.next_for(lane.channel.name())
            {
                let trip = send(lane.channel.clone(), queued.clone(), self.journal.clone());
                // A task of its own, so that even a panic frees the lane.
                self.senders
                    .spawn(async move { (index, tokio::spawn(trip).await.unwrap_or(false)) });
                lane.is_busy = true;
            }
        }
    }
}

fn concerns_us(record: &Record) -> bool {
    matches!(
        record.event,
        Event::Notified(_) | Event::RunCompleted { .. }
    )
}

/// Where reading resumes, and the records after it that still matter, oldest first.
fn unseen(home: &Home, seen: u64) -> journal::Result<(u64, Vec<Record>)> {
    // A backlog that is ahead of the log belongs to an earlier one.
    let seen = if journal::head(home)?.is_some_and(|head| head < seen) {
        0
    } else {
        seen
    };
    let mut records = Vec::new();
    for record in journal::backwards(home)? {
        let record = record?;
        if record.seq <= seen || QueuedPost::has_expired(record.at, Utc::now()) {
            break;
        }
        records.extend(concerns_us(&record).then_some(record));
    }
    records.reverse();
    Ok((seen, records))
}

/// Returns once the post is delivered, refused, or no longer worth sending, and says whether it
/// was delivered.
async fn send(channel: NoticeChannel, queued: QueuedPost, journal: Journal) -> bool {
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
fn open_question(journal: &Journal, project: &str) -> Option<u64> {
    let state = journal
        .project(project)
        .filter(|state| state.hold.given_answer().is_none())?;
    state.hold().map(|hold| hold.id)
}
