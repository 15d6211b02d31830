//! The threads of each Codex that a lead's commands have started.
//!
//! Invariant: a look that finds nothing new costs one `stat` for each day that it may be in Codex's
//! time zone, and one for each marked thread, however many others the person has.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use chrono::{NaiveDate, TimeDelta};
use serde_json::Value;

use super::price::OwnPrices;
use super::rollout::{self, Rollout};
use super::{settings, text_of};
use crate::agents::LeadContext;
use crate::model::{AgentKind, Time};
use crate::platform::process;

/// A rollout names no parent. This is the one variable whose value Codex writes there, as `originator`.
pub const MARK_VARIABLE: &str = "CODEX_INTERNAL_ORIGINATOR_OVERRIDE";
/// The first line holds the model's instructions.
const LONGEST_FIRST_LINE: u64 = 1 << 20;
/// A day's folder has the local date, which is never further than this from UTC.
const WIDEST_ZONE: TimeDelta = TimeDelta::hours(15);
/// The coarsest that a file system keeps its times.
const TIME_GRAIN: TimeDelta = TimeDelta::seconds(2);

/// The marked threads, and how far the search for more has got.
#[derive(Default)]
pub struct MarkedThreads {
    marked: BTreeMap<PathBuf, MarkedThread>,
    /// Codex's folder, and when it was last searched.
    searched: Option<(PathBuf, Time)>,
    /// Only those in which a thread may still begin.
    days: BTreeMap<NaiveDate, DayFolder>,
}

struct MarkedThread {
    rollout: Rollout,
    /// Of its file, when that was last read.
    length: u64,
}

/// What is known of the rollouts of one date.
#[derive(Default)]
struct DayFolder {
    /// The folder's own time, if a listing has shown all that came until then.
    listed_as_of: Option<Time>,
    /// The files whose first line has been read.
    examined: BTreeSet<OsString>,
}

/// Which threads are a project's.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    mark: &'a str,
    since: Time,
}

impl MarkedThreads {
    /// In US dollars, of all that began since the project was registered. It blocks.
    pub fn cost(&mut self, context: &LeadContext, mark: &str) -> f64 {
        let Some(folder) = folder_of_commands(context) else {
            return 0.0;
        };
        let since = context.state.registered_at;
        self.search(&folder, Wanted { mark, since }, context.now);
        self.read(&folder, &context.settings.config.api.prices)
    }

    fn search(&mut self, folder: &Path, wanted: Wanted, now: Time) {
        let from = match self.searched.replace((folder.into(), now)) {
            Some((known, at)) if known == folder => at.min(now),
            _ => {
                self.days.clear();
                wanted.since
            }
        };
        let first = (from - WIDEST_ZONE).date_naive();
        let last = (now + WIDEST_ZONE).date_naive();
        for date in first.iter_days().take_while(|date| *date <= last) {
            let day = self.days.entry(date).or_default();
            for (file, id) in day.news(&rollout::folder_of(folder, date), wanted, now) {
                let open = |file: &PathBuf| MarkedThread {
                    rollout: Rollout::in_file(id.into(), file),
                    length: 0,
                };
                self.marked.entry(file).or_insert_with_key(open);
            }
        }
        let earliest = (now - WIDEST_ZONE).date_naive();
        self.days.retain(|date, _| *date >= earliest);
    }

    /// A thread whose file has gone keeps the cost that it had.
    fn read(&mut self, folder: &Path, prices: &OwnPrices) -> f64 {
        let mut sum = 0.0;
        for (file, thread) in &mut self.marked {
            if let Ok(length) = file.metadata().map(|file| file.len())
                && length != thread.length
                && thread.rollout.refresh(folder, prices).is_ok()
            {
                thread.length = length;
            }
            sum += thread.rollout.thread.cost;
        }
        sum
    }
}

impl DayFolder {
    /// The file and id of each wanted thread that has come since the last call.
    fn news(&mut self, folder: &Path, wanted: Wanted, now: Time) -> Vec<(PathBuf, String)> {
        let mut found = Vec::new();
        let changed_at = written_at(folder);
        if changed_at == self.listed_as_of {
            return found;
        }
        let Ok(entries) = fs::read_dir(folder) else {
            return found;
        };
        // A file that comes within the same grain leaves the folder's time as it is.
        self.listed_as_of = changed_at.filter(|at| *at + TIME_GRAIN < now);
        for entry in entries.flatten() {
            let (name, file) = (entry.file_name(), entry.path());
            if !rollout::is_rollout(&name) || self.examined.contains(&name) {
                continue;
            }
            if written_at(&file).is_none_or(|at| at + TIME_GRAIN >= wanted.since) {
                let Some(line) = first_line(&file) else {
                    self.listed_as_of = None;
                    continue;
                };
                let began = text_of(&line["timestamp"]).parse::<Time>();
                let is_marked = line["payload"]["originator"] == wanted.mark;
                if is_marked && began.is_ok_and(|at| at >= wanted.since) {
                    found.push((file, text_of(&line["payload"]["id"]).into()));
                }
            }
            self.examined.insert(name);
        }
        found
    }
}

fn folder_of_commands(context: &LeadContext) -> Option<PathBuf> {
    if context.lead.agent == AgentKind::Codex {
        return Some(context.lead.config_dir.clone());
    }
    let env = context.memory.env();
    let env = env.unwrap_or_else(|| process::own_environment().into());
    settings::folder(&env).ok()
}

fn written_at(path: &Path) -> Option<Time> {
    Some(path.metadata().ok()?.modified().ok()?.into())
}

/// `None` until it is whole.
fn first_line(file: &Path) -> Option<Value> {
    let file = BufReader::new(File::open(file).ok()?).take(LONGEST_FIRST_LINE);
    serde_json::from_str(&file.lines().next()?.ok()?).ok()
}

#[cfg(test)]
mod tests {
    use chrono::Utc;
    use serde_json::json;

    use super::*;

    /// A thread that has made one request.
    fn thread(id: &str, mark: &str, at: Time) -> String {
        let first = json!({"timestamp": at, "payload": {"id": id, "originator": mark}});
        let usage = json!({"input_tokens": 1000, "output_tokens": 1000});
        let request = json!({"thread_id": id, "model": "gpt-5", "usage": usage});
        let second = json!({"type": "token_usage_record", "payload": request});
        format!("{first}\n{second}\n")
    }

    #[test]
    fn each_marked_thread_counts_once_on_whatever_day_and_however_late_it_is_written() {
        let home = tempfile::tempdir().unwrap();
        let (home, since) = (home.path(), Utc::now());
        let day = |number| since + TimeDelta::days(number);
        let write = |number, id: &str, text: &str| {
            let folder = rollout::folder_of(home, day(number).date_naive());
            fs::create_dir_all(&folder).unwrap();
            let file = folder.join(format!("rollout-{id}.jsonl"));
            fs::write(&file, text).unwrap();
            file
        };
        let mut threads = MarkedThreads::default();
        let mut cost_on = |number| {
            let mark = "ours";
            threads.search(home, Wanted { mark, since }, day(number));
            threads.read(home, &OwnPrices::new())
        };
        write(0, "earlier", &thread("earlier", "ours", day(-1)));
        write(0, "theirs", &thread("theirs", "codex_exec", day(0)));
        assert_eq!(cost_on(0), 0.0);

        let first = write(0, "a", &thread("a", "ours", day(0)));
        let one = cost_on(0);
        assert!(one > 0.0);
        write(3, "b", &thread("b", "ours", day(3)));
        write(9, "c", "{");
        assert_eq!(cost_on(9), 2.0 * one);
        write(9, "c", &thread("c", "ours", day(9)));
        fs::remove_file(first).unwrap();
        assert_eq!(cost_on(9), 3.0 * one);
        assert!(threads.days.len() <= 3);
    }

    #[test]
    fn a_folder_that_has_not_changed_is_not_listed_again() {
        let folder = tempfile::tempdir().unwrap();
        let (mark, since) = ("ours", Utc::now());
        let file = folder.path().join("rollout-a.jsonl");
        fs::write(file, thread("a", mark, since)).unwrap();
        let mut day = DayFolder::default();
        let mut found_after = |wait| {
            day.examined.clear();
            let news = day.news(folder.path(), Wanted { mark, since }, since + wait);
            news.len()
        };
        let later = TimeDelta::hours(1);
        let found = [TimeDelta::zero(), later, later].map(&mut found_after);
        assert_eq!(found, [1, 1, 0]);
    }
}
