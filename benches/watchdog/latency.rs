//! What a session waits for.

use std::fs::File;
use std::io::Write;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use crate::measure::{Timings, memory, row, run, timed};
use crate::session::{Session, repositories};
use crate::support::Sandbox;

const SESSIONS: u32 = 100;
const TURN: Duration = Duration::from_secs(10);
const TURNS: u32 = 6;

/// The hook when it has nothing to do.
pub fn idle_hook() {
    let sandbox = Sandbox::new();
    let stranger = Session::start(&sandbox, &sandbox.project);
    let compare = |what| {
        // In turns, so that whatever else the machine does falls on both alike.
        let pair = |_| {
            (
                run(&mut sandbox.program("/bin/true")),
                run(&mut stranger.hook()),
            )
        };
        let (baseline, hook) = (0..1000).map(pair).unzip();
        let (baseline, hook) = (Timings(baseline), Timings(hook));
        row(
            what,
            format!("{hook}: {:.1} times the baseline", hook.times(&baseline)),
        );
        row("  baseline: /bin/true", baseline);
    };
    compare("supervisor down");
    sandbox.start_supervisor();
    compare("a session that is not supervised");
}

pub fn stop_to_instruction() {
    let sandbox = Sandbox::new();
    let folders = repositories(&sandbox, SESSIONS as usize, 1000);
    let supervisor = sandbox.start_supervisor();
    let sessions: Vec<_> = folders
        .iter()
        .map(|folder| Session::supervised(&sandbox, folder))
        .collect();

    // Each keeps its own schedule, so a slow answer does not lighten the load.
    let start = Instant::now();
    let keep_schedule = |session: &Session, place: u32| {
        let turn = |number| {
            let due = start + TURN * number + TURN * place / SESSIONS;
            sleep(due.saturating_duration_since(Instant::now()));
            session.turn()
        };
        (0..TURNS).map(turn).collect::<Vec<_>>()
    };
    let turns: Vec<_> = thread::scope(|scope| {
        let places = sessions.iter().zip(0..);
        let threads: Vec<_> = places
            .map(|(session, place)| scope.spawn(move || keep_schedule(session, place)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    row(
        "Stop hook called to instruction printed",
        Timings(turns.concat()),
    );
    // The first round competes with the sessions' first checkpoints, which copy every file.
    let later = turns.iter().flat_map(|of_session| &of_session[1..]);
    row("  after the first round", Timings(later.copied().collect()));
    row("  supervisor", memory(supervisor.pid()));

    let status = || {
        run(sandbox
            .program("git")
            .arg("status")
            .current_dir(&folders[0]))
    };
    row("  baseline: git status", Timings::of(100, status));
    let mut file = File::create(sandbox.root.join("flushed")).unwrap();
    let flush = || {
        timed(|| {
            file.write_all(&[0; 1000])
                .and_then(|()| file.sync_data())
                .unwrap()
        })
    };
    row("  baseline: one append and flush", Timings::of(100, flush));
}
