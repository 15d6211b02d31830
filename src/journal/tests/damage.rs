//! Damage to one copy, to both, and to the files around them.

use std::ops::Range;

use fastrand::Rng;

use super::*;
use crate::model::Lifecycle;

/// Deletes, truncates or overwrites a file.
fn harm(path: &Path, rng: &mut Rng) {
    let mut bytes = fs::read(path).unwrap();
    let used = bytes
        .iter()
        .rposition(|byte| *byte != 0)
        .map_or(0, |last| last + 1);
    let start = rng.usize(..used.max(1));
    match rng.u8(..5) {
        0 => fs::remove_file(path),
        1 => fs::write(path, &bytes[..start]),
        _ => {
            let span = start..used.min(start + rng.choice([1, 16, 512]).unwrap());
            bytes[span].iter_mut().for_each(|byte| *byte ^= rng.u8(1..));
            fs::write(path, bytes)
        }
    }
    .unwrap();
}

fn rounds() -> Range<u64> {
    0..std::env::var("WATCHDOG_TEST_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap())
}

/// Takes these events out of both copies of the first volume.
fn lose(log: &TestLog, lost: &[u64]) {
    let volume = &log.volumes()[0];
    let mut entries = mirror::read(&volume.mirror).unwrap().entries;
    entries.retain(|entry| !lost.contains(&entry.record.seq));
    mirror::rewrite(&volume.mirror, &entries).unwrap();
    fs::remove_file(volume.store.join("db")).unwrap();
}

#[tokio::test]
async fn either_copy_restores_the_other() {
    for seed in rounds() {
        let mut rng = Rng::with_seed(seed);
        let log = TestLog::with_turns(30).await;
        let before = log.records();
        let copy = log.home.join(["events", "events.sled"][seed as usize % 2]);
        let victims = files_under(&copy).into_keys().filter(|_| rng.bool());
        victims
            .collect::<Vec<_>>()
            .iter()
            .for_each(|path| harm(path, &mut rng));

        let harmed = log.files();
        assert_eq!(log.records(), before, "seed {seed}");
        let found = check(&log.home).unwrap().report;
        assert!(log.files() == harmed, "seed {seed}: reading changed a file");
        let repaired = repair(&log.home).unwrap().report;
        assert_eq!(
            (&repaired.damaged, &repaired.gaps),
            (&found.damaged, &vec![]),
            "seed {seed}"
        );

        assert_eq!(
            check(&log.home).unwrap().report,
            DamageReport::default(),
            "seed {seed}"
        );
        fs::remove_dir_all(log.home.join(["events.sled", "events"][seed as usize % 2])).unwrap();
        assert_eq!(
            log.records(),
            before,
            "seed {seed}: the rebuilt copy is not whole"
        );
    }
}

#[tokio::test]
async fn with_both_damaged_only_what_both_lost_is_lost() {
    for seed in rounds() {
        let mut rng = Rng::with_seed(seed);
        let log = TestLog::with_turns(12).await;
        let volume = &log.volumes()[0];
        let entries = mirror::read(&volume.mirror).unwrap().entries;
        let data = volume.store.join("db");
        for path in [&volume.mirror, &data] {
            harm(path, &mut rng);
        }
        let [lines, frames] =
            [&volume.mirror, &data].map(|path| fs::read(path).unwrap_or_default());
        let holds =
            |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
        let (kept, lost): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| {
            holds(&lines, codec::line(entry).unwrap().trim_ascii_end())
                || holds(&frames, &codec::frame(entry).unwrap())
        });

        let gaps = repair(&log.home).unwrap().report.gaps;
        let named = gaps.iter().flat_map(|gap| gap.first..=gap.last);
        assert!(
            named.eq(lost.iter().map(|entry| entry.record.seq)),
            "seed {seed}: {gaps:?}"
        );
        let kept: Vec<_> = kept.into_iter().map(|entry| entry.record).collect();
        assert!(log.records().starts_with(&kept), "seed {seed}");
        assert_eq!(
            check(&log.home).unwrap().report,
            DamageReport::default(),
            "seed {seed}"
        );
    }
}

#[tokio::test]
async fn a_gap_pauses_the_project_that_it_took_from_and_only_once() {
    let log = TestLog::with_turns(4).await;
    lose(&log, &[9, 10]);
    let (journal, report) = Journal::open(&log.home).unwrap();
    assert_eq!(report.gaps, [Gap { first: 9, last: 10 }]);
    assert_eq!(report.paused, ["blog"]);
    assert_eq!(
        journal.project("blog").unwrap().lifecycle(),
        Lifecycle::PausedForHuman
    );
    assert_eq!(
        journal.project("shop").unwrap().lifecycle(),
        Lifecycle::Active
    );
    journal.close().await;
    log.open();
}

#[tokio::test]
async fn a_loss_at_the_very_end_is_noticed_and_its_numbers_are_not_reused() {
    let log = TestLog::with_turns(2).await;
    fs::remove_file(log.home.join("events.snapshot")).unwrap();
    lose(&log, &[8, 9, 10, 11, 12]);
    let report = repair(&log.home).unwrap().report;
    assert_eq!(report.gaps, [Gap { first: 8, last: 12 }]);
    // Nothing is left to say whose they were.
    assert_eq!(report.paused, ["blog", "shop"]);
    assert_eq!(log.records()[7].seq, 13);
}

#[tokio::test]
async fn the_snapshot_keeps_a_project_whose_registration_is_lost() {
    let log = TestLog::with_turns(2).await;
    lose(&log, &[1]);
    for _ in 0..2 {
        assert_eq!(
            repair(&log.home).unwrap().world.projects["shop"].reason,
            "0.4"
        );
    }
}

#[tokio::test]
async fn a_batch_cut_short_by_a_crash_is_dropped_whole() {
    let log = TestLog::with_turns(1).await;
    let earlier = log.files();
    let journal = log.open();
    append(
        &journal,
        "shop",
        vec![status("one"), status("two"), status("three")],
    )
    .await;
    journal.close().await;
    let mirror = &log.volumes()[0].mirror;
    let lines = fs::read(mirror).unwrap();
    fs::remove_dir_all(log.home.join("events.sled")).unwrap();
    for (path, bytes) in earlier {
        files::replace(&path, &bytes).unwrap();
    }
    fs::write(mirror, &lines[..lines.len() - 20]).unwrap();

    assert_eq!(log.records().len(), 7);
    let (journal, report) = Journal::open(&log.home).unwrap();
    assert_eq!(
        (report.damaged, report.gaps),
        (vec![mirror.clone()], vec![])
    );
    assert_eq!(
        append(&journal, "shop", vec![status("again")])
            .await
            .records[0]
            .seq,
        8
    );
}

#[tokio::test]
async fn damaged_files_are_kept_as_they_were_found() {
    let log = TestLog::with_turns(4).await;
    let volume = &log.volumes()[0];
    let paths = [
        volume.mirror.clone(),
        volume.store.join("db"),
        log.home.join("events.snapshot"),
    ];
    let harmed = paths.map(|path| {
        let mut bytes = fs::read(&path).unwrap();
        bytes[100..116].fill(b'?');
        fs::write(path, &bytes).unwrap();
        bytes
    });
    let (journal, report) = Journal::open(&log.home).unwrap();
    assert_eq!(report.damaged.len(), 3, "{report:?}");
    let kept = files_under(&report.set_aside.unwrap());
    assert!(
        harmed
            .iter()
            .all(|bytes| kept.values().any(|kept| kept == bytes))
    );
    assert_eq!(journal.project("blog").unwrap().reason, "3.4");
}

#[tokio::test]
async fn a_start_rebuilds_old_volumes_whose_copy_is_gone() {
    for copy in ["events", "events.sled"] {
        let log = TestLog::with_turns(40).await;
        fs::remove_dir_all(log.home.join(copy)).unwrap();
        Journal::open(&log.home).unwrap().0.close().await;
        let checked = check(&log.home).unwrap();
        assert_eq!(
            (checked.seq, checked.report),
            (202, DamageReport::default())
        );
    }
}

#[tokio::test]
async fn a_snapshot_that_disagrees_with_the_events_is_overruled() {
    let log = TestLog::with_turns(1).await;
    let layout = LogLayout::of(&log.home).unwrap();
    let mut fold = Fold::load(&layout).unwrap().unwrap();
    Arc::make_mut(&mut fold.world).guard = true;
    fold.save(&layout).unwrap();
    assert_eq!(
        repair(&log.home).unwrap().report.damaged,
        [layout.snapshot()]
    );
    assert!(!read_world(&log.home).unwrap().guard);
}

#[tokio::test]
async fn a_snapshot_from_another_version_is_passed_over_without_alarm() {
    let log = TestLog::with_turns(1).await;
    let other = codec::seal(&serde_json::json!({ "seq": 7, "world": [] })).unwrap();
    fs::write(log.home.join("events.snapshot"), other).unwrap();
    assert_eq!(log.open().project("shop").unwrap().reason, "0.4");
}
