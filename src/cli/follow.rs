//! Follows the log as it grows. It reads files, so it outlasts a supervisor's restart.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use crate::journal;
use crate::model::Record;
use crate::platform::Home;

const INTERVAL: Duration = Duration::from_millis(50);

pub struct Follower<'a> {
    home: &'a Home,
    seq: u64,
    unread: VecDeque<Record>,
}

impl<'a> Follower<'a> {
    pub fn from_now(home: &'a Home) -> anyhow::Result<Self> {
        Ok(Self {
            home,
            seq: journal::head(home)?.unwrap_or(0),
            unread: VecDeque::new(),
        })
    }

    /// The project's next event, or `None` if there is none within `patience`.
    pub fn next(&mut self, project: &str, patience: Duration) -> anyhow::Result<Option<Record>> {
        let deadline = Instant::now() + patience;
        while self.unread.is_empty() {
            if journal::head(self.home)?.is_some_and(|head| head > self.seq) {
                self.read(project)?;
            }
            if Instant::now() >= deadline {
                break;
            }
            if self.unread.is_empty() {
                thread::sleep(INTERVAL);
            }
        }
        Ok(self.unread.pop_front())
    }

    fn read(&mut self, project: &str) -> anyhow::Result<()> {
        for record in journal::records(self.home, self.seq)? {
            let record = record?;
            self.seq = record.seq;
            if record.project.as_deref() == Some(project) {
                self.unread.push_back(record);
            }
        }
        Ok(())
    }
}
