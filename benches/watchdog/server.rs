//! What `--on` adds to ssh, and what a second `queue add` sends. It needs root, as the tests' sshd does.

use serde_json::json;

use crate::measure::{Timings, row, run};
use crate::support::{Sandbox, Server};

const FILES: usize = 1000;
const FILE_BYTES: usize = 10_000;
const SAMPLES: usize = 40;

pub fn server() {
    if std::env::var_os("WATCHDOG_TEST_SSH_USER").is_none() {
        return row("left out", "it needs what .ci/setup.d/server.sh sets up");
    }
    let server = Server::start(json!([]));
    let laptop = server.laptop();
    let mut random = fastrand::Rng::with_seed(1);
    let mut commit = |files: std::ops::Range<usize>| {
        for file in files {
            let bytes = Vec::from_iter((0..FILE_BYTES).map(|_| random.u8(..)));
            laptop.write(format!("src/{}/{file}", file / 100), bytes);
        }
        laptop.sh("git add .; git commit -qm Files");
    };
    laptop.run(&["queue", "pause", "--on", "box"]).success();
    commit(0..FILES);
    row("the first add, of 10 MB", sent_by_add(&laptop));
    commit(FILES..FILES + 1);
    row("the second, after a commit of 10 kB", sent_by_add(&laptop));
    row("the third, after none", sent_by_add(&laptop));

    let (mut bare, mut status) = (Timings::default(), Timings::default());
    for _ in 0..SAMPLES {
        bare.0.push(run(laptop
            .program(laptop.bin.join("ssh"))
            .args(["box", "true"])));
        status
            .0
            .push(run(&mut laptop.command(&["status", "--on", "box"])));
    }
    row("status --on", &status);
    row("baseline: ssh box true", &bare);
    row("  times that", format!("{:.2}", status.times(&bare)));
}

/// By ssh's own count, which has the handshakes too.
fn sent_by_add(laptop: &Sandbox) -> String {
    let path = laptop.root.join("ssh_config");
    let config = laptop.read(&path);
    laptop.write(&path, config.replace("LogLevel ERROR", "LogLevel VERBOSE"));
    let added = laptop
        .run(&["queue", "add", "Work", "--on", "box"])
        .success();
    laptop.write(&path, config);
    let count = |line: &str| {
        let (bytes, _) = line.strip_prefix("Transferred: sent ")?.split_once(',')?;
        bytes.parse::<usize>().ok()
    };
    let sent = Vec::from_iter(added.stderr.lines().filter_map(count));
    let kilobytes = sent.iter().sum::<usize>() / 1000;
    format!("{kilobytes} kB in {} connections", sent.len())
}
