//! Follows the log as it grows. It reads files, so it outlasts a supervisor's restart.

use std::thread;
use std::time::{Duration, Instant};

use crate::journal::{self, Gap, Records};
use crate::model::Record;
use crate::platform::Home;

const INTERVAL: Duration = Duration::from_millis(50);

/// A place in the log, from which events are handed out as they come.
pub struct EventFeed<'a> {
    home: &'a Home,
    /// The last event that was handed out.
    seq: u64,
    /// The head of the log when `unread` was opened.
    head: Option<u64>,
    unread: Records,
}

impl<'a> EventFeed<'a> {
    pub fn from_start(home: &'a Home) -> anyhow::Result<Self> {
        Self::after(home, 0)
    }

    pub fn from_now(home: &'a Home) -> anyhow::Result<Self> {
        Self::after(home, journal::head(home)?.unwrap_or(0))
    }

    fn after(home: &'a Home, seq: u64) -> anyhow::Result<Self> {
        Ok(Self {
            home,
            seq,
            head: journal::head(home)?,
            unread: journal::records(home, seq)?,
        })
    }

    /// The next event among those that the log held when it was last opened.
    pub fn read(&mut self) -> anyhow::Result<Option<Record>> {
        let record = self.unread.next().transpose()?;
        self.seq = record.as_ref().map_or(self.seq, |record| record.seq);
        Ok(record)
    }

    /// The gaps among those events.
    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        self.unread.gaps()
    }

    /// Opens the log again once it has grown. `false` if the deadline comes first.
    pub fn wait(&mut self, deadline: Option<Instant>) -> anyhow::Result<bool> {
        while journal::head(self.home)? == self.head {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
            thread::sleep(INTERVAL);
        }
        *self = Self::after(self.home, self.seq)?;
        Ok(true)
    }

    /// The project's next event, or `None` if there is none within `patience`.
    pub fn next(&mut self, project: &str, patience: Duration) -> anyhow::Result<Option<Record>> {
        let deadline = Instant::now() + patience;
        loop {
            match self.read()? {
                Some(record) if record.project.as_deref() == Some(project) => {
                    return Ok(Some(record));
                }
                Some(_) => {}
                None if self.wait(Some(deadline))? => {}
                None => return Ok(None),
            }
        }
    }
}
