//! The log on a real disk. Volumes are tiny in tests, so a few hundred events fill several.

mod damage;
mod shapes;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use tempfile::TempDir;

use super::fold::Fold;
use super::*;
use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::{Goal, Pinned, Record, Status};

struct TestLog {
    home: Home,
    _folder: TempDir,
}

impl TestLog {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            home: Home::at(folder.path()),
            _folder: folder,
        }
    }

    /// Two projects that take turns, each turn a batch of five events.
    async fn with_turns(turns: usize) -> Self {
        let log = Self::new();
        let journal = log.open();
        for name in ["shop", "blog"] {
            append(&journal, name, vec![registered()]).await;
        }
        for (turn, name) in ["shop", "blog"].iter().cycle().take(turns).enumerate() {
            append(
                &journal,
                name,
                (0..5)
                    .map(|step| status(format!("{turn}.{step}")))
                    .collect(),
            )
            .await;
        }
        journal.close().await;
        log
    }

    #[track_caller]
    fn open(&self) -> Journal {
        let (journal, report) = Journal::open(&self.home).unwrap();
        assert!(report.is_clean(), "{report:?}");
        journal
    }

    fn records(&self) -> Vec<Record> {
        records(&self.home, 0)
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    fn volumes(&self) -> Vec<volume::Volume> {
        volume::Volume::all(&LogLayout::of(&self.home).unwrap()).unwrap()
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_under(self.home.path())
    }
}

fn files_under(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read(path) {
        Ok(bytes) => [(path.to_owned(), bytes)].into(),
        Err(_) => files::list(path)
            .unwrap()
            .iter()
            .flat_map(|inner| files_under(inner))
            .collect(),
    }
}

fn registered() -> Event {
    Event::Registered {
        config: Pinned::default(),
        source: None,
        goal: Goal::Guard,
    }
}

fn status(reason: impl Into<String>) -> Event {
    Event::StatusChanged {
        check: None,
        status: Status::InProgress,
        reason: reason.into(),
    }
}

async fn append(journal: &Journal, project: &str, events: Vec<Event>) -> Committed {
    journal
        .append(Some(project.into()), Time::UNIX_EPOCH, events)
        .await
        .unwrap()
}

#[tokio::test]
async fn concurrent_batches_stay_whole_and_in_order() {
    let log = TestLog::new();
    let journal = log.open();
    let mut subscription = journal.subscribe();
    let names: Vec<_> = (0..100).map(|number| format!("p{number}")).collect();
    let appends = names
        .iter()
        .map(|name| append(&journal, name, vec![registered(), status(name)]));
    let batches = join_all(appends).await;
    journal.close().await;

    let stored = log.records();
    assert!(stored.iter().map(|record| record.seq).eq(1..=200));
    for ((name, batch), stored) in names.iter().zip(batches).zip(stored.chunks(2)) {
        assert_eq!(&*batch.records, stored);
        assert_eq!(batch.state.unwrap().reason, *name);
        assert_eq!(subscription.try_recv().unwrap().records, batch.records);
    }
}

#[tokio::test]
async fn every_way_of_reading_gives_the_live_state() {
    let log = TestLog::with_turns(60).await;
    assert!(log.volumes().len() > 2);
    let journal = log.open();
    append(&journal, "shop", vec![status("after the snapshot")]).await;
    let live = journal.world();
    assert_eq!(live.projects["shop"].reason, "after the snapshot");
    assert_eq!(live.projects["blog"].reason, "59.4");

    assert_eq!(read_world(&log.home).unwrap(), *live);
    let checked = check(&log.home).unwrap();
    assert_eq!(
        (checked.world, checked.report),
        (live.clone(), DamageReport::default())
    );
    journal.close().await;
    fs::remove_file(log.home.join("events.snapshot")).unwrap();
    assert_eq!(log.open().world(), live);
}

#[tokio::test]
async fn reading_can_begin_after_any_event_or_at_the_end() {
    let log = TestLog::with_turns(40).await;
    let newest_first = backwards(&log.home)
        .unwrap()
        .map(|record| record.unwrap().seq);
    assert!(newest_first.eq((1..=202).rev()));
    let second = log.volumes()[1].first;
    for after in [1, second - 2, second - 1, second, 202] {
        let seqs = records(&log.home, after)
            .unwrap()
            .map(|record| record.unwrap().seq);
        assert!(seqs.eq(after + 1..=202), "after {after}");
    }
}

#[tokio::test]
async fn no_secret_in_a_notice_of_no_project_reaches_the_disk() {
    let log = TestLog::new();
    let journal = log.open();
    journal.learn(&[("DEPLOY_TOKEN".into(), "blue4horse".into())].into());
    let notice = |body| Event::Notified(Notice::new(NoticeKind::Health, "a fault", body));
    let appended = journal.append(None, Time::UNIX_EPOCH, vec![notice("saw blue4horse")]);
    assert_eq!(
        appended.await.unwrap().records[0].event,
        notice("saw [redacted]")
    );
    journal.close().await;

    for (path, bytes) in log.files() {
        assert!(
            !String::from_utf8_lossy(&bytes).contains("blue4horse"),
            "{path:?}"
        );
    }
}

#[tokio::test]
async fn a_batch_that_could_not_be_read_back_is_refused_alone() {
    let log = TestLog::new();
    let journal = log.open();
    let unreadable = vec![
        registered(),
        Event::Spent {
            conversation: f64::NAN,
            more: 0.0,
        },
    ];
    let (refused, accepted) = tokio::join!(
        journal.append(Some("shop".into()), Time::UNIX_EPOCH, unreadable),
        append(&journal, "blog", vec![registered()]),
    );
    assert!(matches!(refused, Err(Error::Unstorable(_))), "{refused:?}");
    assert_eq!(log.records(), *accepted.records);
    assert_eq!(journal.project("shop"), None);
}

#[tokio::test]
async fn a_failed_write_leaves_no_trace_and_can_be_retried() {
    let log = TestLog::with_turns(1).await;
    let journal = log.open();
    let mirror = log.volumes()[0].mirror.clone();
    let away = log.home.join("away");
    fs::rename(&mirror, &away).unwrap();
    fs::create_dir(&mirror).unwrap();
    let refused = journal.append(
        Some("shop".into()),
        Time::UNIX_EPOCH,
        vec![status("refused")],
    );
    assert!(matches!(refused.await, Err(Error::Io { .. })));
    assert_eq!(journal.project("shop").unwrap().reason, "0.4");

    fs::remove_dir(&mirror).unwrap();
    fs::rename(&away, &mirror).unwrap();
    assert_eq!(
        append(&journal, "shop", vec![status("accepted")])
            .await
            .records[0]
            .seq,
        8
    );
    journal.close().await;
    assert_eq!(check(&log.home).unwrap().report, DamageReport::default());
}

#[tokio::test]
async fn a_second_writer_waits_for_the_first() {
    let log = TestLog::with_turns(1).await;
    let first = log.open();
    let home = log.home.clone();
    let second = std::thread::spawn(move || Journal::open(&home).unwrap().0);
    append(&first, "shop", vec![status("last word")]).await;
    first.close().await;
    assert_eq!(
        second.join().unwrap().project("shop").unwrap().reason,
        "last word"
    );
    let late = first
        .append(None, Time::UNIX_EPOCH, vec![Event::SupervisorStopped])
        .await;
    assert!(matches!(late, Err(Error::Closed)));
}

#[tokio::test]
async fn an_intact_event_of_an_unknown_kind_is_not_taken_for_damage() {
    let log = TestLog::with_turns(1).await;
    let mirror = &log.volumes()[0].mirror;
    let line = codec::seal(&serde_json::json!({ "seq": 8, "event": "FromTheFuture" })).unwrap();
    fs::write(mirror, [fs::read(mirror).unwrap(), line].concat()).unwrap();
    let before = log.files();
    assert!(matches!(Journal::open(&log.home), Err(Error::Newer(_))));
    assert!(log.files() == before);
}

#[test]
fn no_two_kinds_of_event_share_a_type() {
    let unique: std::collections::BTreeSet<_> = types().into_iter().collect();
    assert_eq!(unique.len(), types().len());
    assert!(
        unique.contains("CostAlerted") && unique.contains("Woke") && !unique.contains("Budget")
    );
}
