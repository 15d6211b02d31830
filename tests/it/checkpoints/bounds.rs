//! The bounds on a file, on the store and on time. None of them stops the work.

use std::os::unix::fs::{FileExt, PermissionsExt};

use chrono::{TimeDelta, Utc};
use claude_watchdog::journal;
use claude_watchdog::model::config::Checkpoints;
use claude_watchdog::platform::Home;
use claude_watchdog::workspace::checkpoints::{self, Paths, Point, Store};
use serde_json::json;

use super::{agent, listed, occasion, restore, run_task};
use crate::support::Sandbox;

#[test]
fn a_pipe_or_a_large_file_of_the_sessions_is_left_out_and_no_restore_of_it_succeeds() {
    let sandbox = agent(&["rm .env; seq 2000 >large; rm README.md; mkfifo README.md"]);
    sandbox.sh("echo .env >.gitignore; echo key >.env");
    sandbox.project_config(
        "any",
        json!({"checkpoints": {"maxFileSize": "1 kB", "include": ["./.env"]}}),
    );
    run_task(&sandbox, &[]).success();
    assert_eq!(listed(&sandbox)[1]["leftOut"], 2);
    restore(&sandbox, &["start"])
        .success()
        .says("in no checkpoint: \"README.md\"");
    assert_eq!(
        sandbox.sh("cat .env; test -p README.md; test ! -e large"),
        "key\n"
    );
    // A restore keeps what it removes, however large.
    restore(&sandbox, &["2", "large"]).success();
    assert_eq!(sandbox.sh("tail -n1 large"), "2000\n");
    restore(&sandbox, &["2", "README.md"]).exits(1);
}

#[test]
fn a_full_store_keeps_what_fits_and_names_the_rest_before_the_session_starts() {
    let sandbox = agent(&["git clean -qf"]);
    sandbox.sh("head -c 90000 /dev/urandom >film; echo Puffins. >ideas.txt");
    sandbox.project_config("any", json!({"checkpoints": {"maxStoreSize": "50KB"}}));
    run_task(&sandbox, &[])
        .success()
        .says("1 item cannot be brought back");
    let events = sandbox.events();
    let place = |kind: &str| {
        events
            .iter()
            .position(|event| event["type"] == kind)
            .unwrap()
    };
    assert!(place("CheckpointWarned") < place("InstructionSent"));
    assert!(
        events[place("CheckpointWarned")]
            .to_string()
            .contains("film")
    );
    restore(&sandbox, &["start", "film"])
        .exits(1)
        .says("in no checkpoint");
    restore(&sandbox, &["start", "ideas.txt"]).success();
    assert_eq!(sandbox.read("ideas.txt"), "Puffins.\n");
}

#[test]
fn a_file_that_changes_while_it_is_read_is_kept_or_named() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("rows", vec![b'a'; 1 << 20]);
    let store = Store::named(&Home::at(&sandbox.watchdog_home), "shop");
    let settings = Checkpoints::default();
    let taken = std::thread::scope(|scope| {
        let taking = scope.spawn(|| store.take(&occasion(&sandbox, &settings)).unwrap());
        let file = std::fs::File::options().write(true).open(file).unwrap();
        while !taking.is_finished() {
            file.write_all_at(b"a", 0).unwrap();
        }
        taking.join().unwrap()
    });
    assert!(
        taken
            .warning
            .is_none_or(|words| words.contains("kept changing while being read: \"rows\""))
    );
    let ledger = store.ledger().unwrap();
    let objects = store.objects(&ledger).unwrap();
    let kept = objects.open(&ledger.checkpoints[0]).unwrap().bytes(b"rows");
    assert_eq!(kept.unwrap().len(), 1 << 20);
}

#[test]
#[cfg(target_os = "linux")]
fn a_home_on_another_file_system_copies_the_history_or_says_that_it_borrows() {
    for (max_store_size, borrows) in [(1_000_000, false), (50_000, true)] {
        let sandbox = Sandbox::new();
        sandbox.sh(
            "head -c 90000 /dev/urandom >large; git add .; git commit -qm Large; echo Mine >mine",
        );
        let home = tempfile::tempdir_in("/dev/shm").unwrap();
        let store = Store::named(&Home::at(home.path()), "shop");
        let settings = Checkpoints {
            max_store_size,
            ..Checkpoints::default()
        };
        let occasion = occasion(&sandbox, &settings);
        let warning = store.take(&occasion).unwrap().warning;
        assert_eq!(
            warning.is_some_and(|words| words.contains("borrow")),
            borrows
        );
        sandbox.sh("rm -rf .git mine");
        store.take(&occasion).unwrap();
        let start = &store.ledger().unwrap().checkpoints[0];
        let done = store
            .restore(start, &Paths::default(), &settings, false)
            .unwrap();
        assert_eq!(sandbox.read("mine"), "Mine\n");
        assert_eq!(done.history.is_empty(), borrows);
    }
}

#[test]
fn a_store_that_is_full_or_broken_is_a_warning() {
    let full = agent(&["head -c 90000 /dev/urandom >large"]);
    full.project_config("any", json!({"checkpoints": {"maxStoreSize": "50KB"}}));
    run_task(&full, &[]).success().says("maxStoreSize");
    let broken = agent(&["touch done"]);
    broken.write(broken.watchdog_home.join("checkpoints"), "");
    run_task(&broken, &[])
        .success()
        .says("no checkpoint is taken");
}

#[test]
fn the_home_folder_is_refused_and_so_is_all_when_switched_off() {
    let in_home = agent(&["touch done"]);
    let mut run = in_home.command(&["run", "Work", "--headless", "--name", "shop"]);
    in_home
        .finish(run.current_dir(&in_home.home))
        .says("your home folder");
    let off = agent(&["touch done"]);
    off.project_config("any", json!({"checkpoints": {"enabled": false}}));
    run_task(&off, &[]).success();
    for sandbox in [in_home, off] {
        assert!(listed(&sandbox).is_empty());
        assert_eq!(
            sandbox.sh("find \"$WATCHDOG_HOME\"/checkpoints/*/objects -type f"),
            ""
        );
        restore(&sandbox, &["start"])
            .exits(1)
            .says("no checkpoint yet");
    }
}

#[test]
fn a_finished_runs_store_is_private_and_goes_after_keep_days_but_an_unfinished_one_stays() {
    for (check, code, stays) in [("true", 0, false), ("false", 3, true)] {
        let sandbox = agent(&["touch done"]);
        run_task(&sandbox, &["--verify", check]).exits(code);
        sandbox.run(&["stop"]).success();
        let home = Home::at(&sandbox.watchdog_home);
        let world = journal::read_world(&home).unwrap();
        let store = Store::of(&home, &world.projects["shop"]);
        assert_eq!(
            store.path().metadata().unwrap().permissions().mode() & 0o077,
            0
        );
        for (days, is_there) in [(13, true), (15, stays)] {
            checkpoints::sweep(&home, &world, Utc::now() + TimeDelta::days(days));
            assert_eq!(store.path().exists(), is_there);
        }
        sandbox.run(&["uninstall", "--purge"]).success();
        assert!(!store.path().exists());
    }
}

#[test]
fn old_checkpoints_thin_out_and_those_that_stay_are_whole() {
    let sandbox = Sandbox::new();
    let store = Store::named(&Home::at(&sandbox.watchdog_home), "shop");
    let settings = Checkpoints {
        max_store_size: 250_000,
        ..Checkpoints::default()
    };
    let occasion = occasion(&sandbox, &settings);
    let noise = |id: u32| {
        std::iter::repeat_with({
            let mut random = fastrand::Rng::with_seed(id.into());
            move || random.u8(..)
        })
        .take(5000)
        .collect::<Vec<_>>()
    };
    for id in 1..=120 {
        sandbox.write("noise", noise(id));
        assert_eq!(store.take(&occasion).unwrap().warning, None);
    }
    let ledger = store.ledger().unwrap();
    assert!(
        (21..50).contains(&ledger.checkpoints.len()),
        "{}",
        ledger.checkpoints.len()
    );
    assert_eq!(ledger.find(Point::Start).unwrap().id, 1);
    for checkpoint in &ledger.checkpoints {
        store
            .restore(checkpoint, &Paths::default(), &settings, false)
            .unwrap();
        assert_eq!(
            std::fs::read(sandbox.project.join("noise")).unwrap(),
            noise(checkpoint.id)
        );
    }
}

#[test]
fn packing_a_store_that_links_keeps_its_own_copy_of_what_the_repository_has_too() {
    let sandbox = Sandbox::new();
    sandbox.sh("head -c 90000 /dev/urandom >large; git add .; git commit -qm Large");
    let store = Store::named(&Home::at(&sandbox.watchdog_home), "shop");
    let settings = Checkpoints {
        max_store_size: 80_000,
        ..Checkpoints::default()
    };
    let occasion = occasion(&sandbox, &settings);
    // Older than the time within which a file is read again.
    sandbox.sh("touch -t 202001010000 large");
    for turn in 1..=50 {
        sandbox.write("work", turn.to_string());
        store.take(&occasion).unwrap();
    }
    sandbox.sh("git add .; git commit -qm Work; git gc -q");
    store.tidy().unwrap();
    assert_eq!(
        sandbox
            .sh("ls \"$WATCHDOG_HOME\"/checkpoints/shop/objects/pack/*.pack | wc -l")
            .trim(),
        "1"
    );
    sandbox.sh("rm -rf .git work");
    let paths = Paths {
        named: vec!["work".into()],
        ..Paths::default()
    };
    let ledger = store.ledger().unwrap();
    store
        .restore(
            ledger.find(Point::Id(50)).unwrap(),
            &paths,
            &settings,
            false,
        )
        .unwrap();
    assert_eq!(sandbox.read("work"), "50");
}
