//! Clocks and scales.

use std::fmt::{self, Display};
use std::fs;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde_json::Value;

/// Linux counts processor time in these on every architecture that we run on.
const TICK: Duration = Duration::from_millis(10);

pub fn row(what: &str, figure: impl Display) {
    println!("  {what:<52}{figure}");
}

#[derive(Default)]
pub struct Timings(pub Vec<Duration>);

impl Timings {
    pub fn of(count: usize, sample: impl FnMut() -> Duration) -> Self {
        Self(std::iter::repeat_with(sample).take(count).collect())
    }

    pub fn percentile(&self, percent: usize) -> Duration {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[(sorted.len() * percent).div_ceil(100) - 1]
    }

    pub fn times(&self, baseline: &Self) -> f64 {
        self.percentile(50)
            .div_duration_f64(baseline.percentile(50))
    }
}

impl Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (median, p99, count) = (self.percentile(50), self.percentile(99), self.0.len());
        let tail = if count < 100 { "worst" } else { "p99" };
        write!(f, "median {median:.2?}, {tail} {p99:.2?}, of {count}")
    }
}

/// From each event of one type to the next of another, where one follows.
pub fn gaps(events: &[Value], from: &str, to: &str) -> Timings {
    let at = |event: &Value| {
        event["at"]
            .as_str()
            .unwrap()
            .parse::<DateTime<Utc>>()
            .unwrap()
    };
    let starts = events
        .iter()
        .enumerate()
        .filter(|(_, event)| event["type"] == from);
    let gap = |(index, start): (usize, &Value)| {
        let next = events[index..].iter().find(|event| event["type"] == to)?;
        (at(next) - at(start)).to_std().ok()
    };
    Timings(starts.filter_map(gap).collect())
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The whole process, from before it is spawned until it is reaped.
pub fn run(command: &mut Command) -> Duration {
    timed(|| {
        assert!(
            command.stdout(Stdio::null()).status().unwrap().success(),
            "{command:?}"
        )
    })
}

/// Time and peak memory, for a command that runs long enough to be watched.
pub fn watch(command: &mut Command) -> String {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0.0;
    while child.try_wait().unwrap().is_none() {
        peak = megabytes(child.id(), "VmHWM:").unwrap_or(peak);
        sleep(TICK);
    }
    assert!(child.wait().unwrap().success(), "{command:?}");
    format!("{:.2?}, peak {peak:.1} MB", start.elapsed())
}

/// Resident memory, the program's own mapped pages included.
pub fn memory(pid: u32) -> String {
    let [now, heap, peak] =
        ["VmRSS:", "RssAnon:", "VmHWM:"].map(|field| megabytes(pid, field).unwrap());
    format!("{now:.1} MB ({heap:.1} not file-backed), peak {peak:.1} MB")
}

/// All that is resident of `first`, and what of `second` it does not share.
pub fn memory_of_pair(first: u32, second: u32) -> String {
    let parts = [
        (first, "Rss:"),
        (second, "Private_Clean:"),
        (second, "Private_Dirty:"),
    ];
    let size = |(pid, field)| megabytes_in(pid, "smaps_rollup", field).unwrap();
    format!("{:.1} MB", parts.map(size).iter().sum::<f64>())
}

fn megabytes(pid: u32, field: &str) -> Option<f64> {
    megabytes_in(pid, "status", field)
}

fn megabytes_in(pid: u32, file: &str, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    let kibibytes: f64 = status
        .split_once(field)?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

/// Of every thread, and of the children that it has reaped.
pub fn processor_time(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let times = stat
        .rsplit_once(')')
        .unwrap()
        .1
        .split_whitespace()
        .skip(11)
        .take(4);
    TICK * times
        .map(|ticks| ticks.parse::<u32>().unwrap())
        .sum::<u32>()
}

pub fn load_average() -> String {
    let load = fs::read_to_string("/proc/loadavg").unwrap();
    load.split(' ').next().unwrap().to_owned()
}
