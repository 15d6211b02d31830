//! The bounds on a file, on the store and on time. None of them stops the work.

use std::os::unix::fs::PermissionsExt;

use chrono::{TimeDelta, Utc};
use claude_watchdog::journal;
use claude_watchdog::model::config::Checkpoints;
use claude_watchdog::platform::Home;
use claude_watchdog::workspace::checkpoints::{self, Paths, Point, Store};
use serde_json::json;

use super::{agent, listed, occasion, restore, run_task};
use crate::support::Sandbox;

#[test]
fn a_large_file_or_a_pipe_is_left_out_and_an_included_file_is_kept() {
    let sandbox = agent(&["rm .env; seq 2000 >large; rm README.md; mkfifo README.md"]);
    sandbox.sh("echo .env >.gitignore; echo key >.env; seq 1000 >large");
    sandbox.project_config(
        "any",
        json!({"checkpoints": {"maxFileSize": "1 kB", "include": ["./.env"]}}),
    );
    run_task(&sandbox, &[]).success();
    assert_eq!(listed(&sandbox)[1]["leftOut"], 2);
    restore(&sandbox, &["start"])
        .success()
        .says("\"large\" is left as it is");
    assert_eq!(sandbox.sh("cat .env; tail -n1 large"), "key\n2000\n");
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
fn packing_a_store_that_borrows_keeps_its_own_copy_of_what_the_lender_has_too() {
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
    assert_eq!(
        (sandbox.read("work").as_str(), ledger.lenders.len()),
        ("50", 1)
    );
}
