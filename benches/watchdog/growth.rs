//! Ten times the events, the transcript and the repository.

use std::thread::sleep;
use std::time::{Duration, Instant};

use chrono::Utc;
use claude_watchdog::journal::{self, Journal};
use claude_watchdog::model::Record;
use claude_watchdog::platform::Home;

use crate::measure::{Timings, memory, row, run, watch};
use crate::session::{Session, repositories};
use crate::support::{Job, Sandbox, block_on};

const STARTS: usize = 7;
const TURNS: usize = 50;
const BATCH: usize = 100;
const CALL_AGAIN: Duration = Duration::from_millis(2);
const GIVE_UP: Duration = Duration::from_secs(60);

/// Kills and starts the supervisor, and times how soon a Stop hook gets its instruction.
fn restarts(sandbox: &Sandbox, session: &Session, supervisor: &mut Job) -> Timings {
    Timings::of(STARTS, || {
        supervisor.kill();
        session.finish_turn();
        let start = Instant::now();
        *supervisor = sandbox.spawn(&["start", "--no-restart"]);
        while session.stop().is_none() {
            assert!(start.elapsed() < GIVE_UP, "{}", supervisor.so_far());
            sleep(CALL_AGAIN);
        }
        start.elapsed()
    })
}

/// The events of a real session's turns, from its registration on.
fn sample_events() -> Vec<Record> {
    let sandbox = Sandbox::new();
    sandbox.start_supervisor();
    let session = Session::supervised(&sandbox, &sandbox.project);
    for _ in 0..TURNS {
        session.turn();
    }
    sandbox.run(&["unregister", "project"]).success();
    let records = journal::records(&Home::at(&sandbox.watchdog_home), 0).unwrap();
    records
        .map(Result::unwrap)
        .filter(|record| record.project.is_some())
        .collect()
}

/// Repeats the sample until the log is at least this long. Its project ends unregistered.
fn write_history(sandbox: &Sandbox, sample: &[Record], events: usize) {
    let (journal, _) = Journal::open(&Home::at(&sandbox.watchdog_home)).unwrap();
    block_on(async {
        for batch in (0..events.div_ceil(sample.len())).flat_map(|_| sample.chunks(BATCH)) {
            let events = batch.iter().map(|record| record.event.clone()).collect();
            let project = Some("past".into());
            journal.append(project, Utc::now(), events).await.unwrap();
        }
        journal.close().await;
    });
}

pub fn history() {
    let sample = sample_events();
    for events in [0, 100_000, 1_000_000] {
        let sandbox = Sandbox::new();
        write_history(&sandbox, &sample, events);
        let mut supervisor = sandbox.start_supervisor();
        let session = Session::supervised(&sandbox, &sandbox.project);
        let timings = restarts(&sandbox, &session, &mut supervisor);
        row(
            &format!("{events} events: start to first instruction"),
            timings,
        );
        row("  supervisor", memory(supervisor.pid()));
        if events == 0 {
            continue;
        }
        supervisor.kill();
        for args in [&["events", "dump", "--json"][..], &["replay", "--check"]] {
            row(
                &format!("  {}", args.join(" ")),
                watch(&mut sandbox.command(args)),
            );
        }
        let mut du = sandbox.program("du");
        du.args(["-s", "--si", "events", "events.sled"])
            .current_dir(&sandbox.watchdog_home);
        row(
            "  on disk",
            sandbox
                .finish(&mut du)
                .success()
                .stdout
                .replace(['\t', '\n'], " "),
        );
    }
}

pub fn transcript() {
    for megabytes in [100, 1000] {
        let sandbox = Sandbox::new();
        let mut supervisor = sandbox.start_supervisor();
        let session = Session::supervised(&sandbox, &sandbox.project);
        session.grow_transcript(megabytes * 1_000_000);
        let timings = restarts(&sandbox, &session, &mut supervisor);
        row(
            &format!("{megabytes} MB: start to first instruction"),
            timings,
        );
        row(
            "  each later Stop hook",
            Timings::of(TURNS, || session.turn()),
        );
        row("  supervisor", memory(supervisor.pid()));
    }
}

pub fn repository() {
    for files in [1000, 10_000] {
        let sandbox = Sandbox::new();
        let supervisor = sandbox.start_supervisor();
        let session = Session::supervised(&sandbox, &repositories(&sandbox, 1, files)[0]);
        row(
            &format!("{files} files: Stop hook"),
            Timings::of(TURNS, || session.turn()),
        );
        row("  supervisor", memory(supervisor.pid()));
    }
}

/// A Stop hook's time holds the turn's scan and checkpoint, and all else that it waits for.
pub fn checkpoints() {
    let sandbox = Sandbox::new();
    let supervisor = sandbox.start_supervisor();
    let folder = &repositories(&sandbox, 1, 100_000)[0];
    let began = Instant::now();
    let session = Session::supervised(&sandbox, folder);
    sandbox.wait_for_event("CheckpointsChanged");
    row(
        "100000 files: first checkpoint",
        format!("{:.2?}", began.elapsed()),
    );
    let pair = |_| {
        (
            run(sandbox.program("git").arg("status").current_dir(folder)),
            session.turn(),
        )
    };
    let (status, turns) = (0..TURNS).map(pair).unzip();
    let (status, turns) = (Timings(status), Timings(turns));
    row(
        "  Stop hook",
        format!("{turns}: {:.1} times the baseline", turns.times(&status)),
    );
    row("  baseline: git status", status);
    row("  supervisor", memory(supervisor.pid()));

    let sandbox = Sandbox::new();
    sandbox.start_supervisor();
    let session = Session::supervised(&sandbox, &repositories(&sandbox, 1, 1000)[0]);
    session.turn();
    let on_disk = || {
        let du = sandbox.sh(r#"du -sk "$WATCHDOG_HOME/checkpoints" 2>/dev/null || true"#);
        du.split_whitespace()
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
            * 1024.0
            / 1e6
    };
    let first = on_disk();
    row(
        "1000 files: 1,000 turns",
        Timings::of(1000, || session.turn()),
    );
    row(
        "  on disk",
        format!("{first:.1} MB at first, {:.1} MB after", on_disk()),
    );
}
