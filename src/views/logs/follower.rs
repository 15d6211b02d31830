//! Keeps the console and the files up with the journal, off the actors' thread.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::console::announce;
use super::files::LogFiles;
use crate::journal::{self, Committed, Journal};
use crate::model::config::Logging;
use crate::model::{Record, World};
use crate::platform::{Home, spawn_blocking};

/// A turn ends in several batches while its hook waits, so they are gathered for this long.
const GATHER: Duration = Duration::from_millis(50);

/// The task that writes each new event to the console and the files.
pub struct LogFollower {
    stop: watch::Sender<()>,
    task: JoinHandle<()>,
}

impl LogFollower {
    /// Call this before the first append.
    pub fn start(home: &Home, journal: &Journal, limits: &Logging) -> Self {
        let writer = FollowerState {
            files: LogFiles::new(home, limits, World::clone(&journal.world())),
            home: home.clone(),
            last: journal::head(home).ok().flatten(),
            failing: HashSet::new(),
        };
        let (stop, stopped) = watch::channel(());
        let task = tokio::spawn(follow(writer, journal.subscribe(), stopped));
        Self { stop, task }
    }

    /// Returns once all that was appended so far is written.
    pub async fn finish(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

async fn follow(
    mut writer: FollowerState,
    mut batches: broadcast::Receiver<Committed>,
    mut stopped: watch::Receiver<()>,
) {
    let mut gathered = Vec::new();
    loop {
        let Ok(returned) = spawn_blocking(move || writer.write(&gathered)).await else {
            return tracing::error!("the text logs have stopped; `replay` rewrites them");
        };
        writer = returned;
        let first = tokio::select! {
            biased;
            batch = batches.recv() => batch,
            _ = stopped.changed() => return,
        };
        if matches!(first, Err(RecvError::Closed)) {
            return;
        }
        let _ = timeout(GATHER, stopped.changed()).await;
        let rest = (0..batches.len()).flat_map(|_| batches.try_recv());
        gathered = first.into_iter().chain(rest).collect();
    }
}

/// The state of the follower, which moves to a blocking thread for each write.
struct FollowerState {
    files: LogFiles,
    home: Home,
    last: Option<u64>,
    failing: HashSet<PathBuf>,
}

impl FollowerState {
    fn write(mut self, batches: &[Committed]) -> Self {
        for batch in batches {
            for record in batch.records.iter() {
                if let Some(last) = self.last.filter(|last| last + 1 < record.seq) {
                    self.catch_up(last, record.seq);
                }
                self.note(record);
            }
            if let Some(state) = &batch.state {
                self.files.share(state);
            }
        }
        for failure in self.files.flush() {
            if self.failing.insert(failure.path.clone()) {
                tracing::warn!("{failure}; the events are safe, and `replay` rewrites it");
            }
        }
        self
    }

    /// Reads from disk what the journal announced while we were too far behind to hear it.
    fn catch_up(&mut self, after: u64, before: u64) {
        let records = journal::records(&self.home, after).into_iter().flatten();
        for record in records.flatten().take_while(|record| record.seq < before) {
            self.note(&record);
        }
    }

    fn note(&mut self, record: &Record) {
        announce(record);
        self.files.note(record);
        self.last = Some(record.seq);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Arc;

    use super::*;
    use crate::model::{Event, Goal, Pinned, Time};

    fn writer(home: &Home) -> FollowerState {
        FollowerState {
            files: LogFiles::new(home, &Logging::default(), World::default()),
            home: home.clone(),
            last: None,
            failing: HashSet::new(),
        }
    }

    #[tokio::test]
    async fn a_state_is_shared_with_the_journal_and_not_kept_twice() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let (journal, _) = Journal::open(&home).unwrap();
        let events = vec![Event::Registered {
            config: Pinned::default(),
            source: None,
            goal: Goal::Guard,
        }];
        let appended = journal.append(Some("shop".into()), Time::UNIX_EPOCH, events);
        let batches = [appended.await.unwrap()];
        journal.close().await;
        let holders = || Arc::strong_count(batches[0].state.as_ref().unwrap());

        let writer = writer(&home).write(&batches);

        let with_writer = holders();
        drop(writer);
        assert_eq!(holders(), with_writer - 1);
    }

    #[tokio::test]
    async fn batches_that_were_missed_are_read_from_the_log() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let (journal, _) = Journal::open(&home).unwrap();
        let append = async |effect: &str| {
            let events = vec![Event::Withheld {
                effect: effect.into(),
            }];
            journal
                .append(None, Time::UNIX_EPOCH, events)
                .await
                .unwrap()
        };
        let first = append("a").await;
        let _missed = append("b").await;
        let last = append("c").await;
        journal.close().await;

        writer(&home).write(&[first, last]);

        let log = fs::read_to_string(home.join("global-log.md")).unwrap();
        let entries = log.lines().skip(2).flat_map(|line| line.chars().last());
        assert_eq!(entries.collect::<String>(), "abc");
    }
}
