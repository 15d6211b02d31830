//! After random edits, every checkpoint restores byte for byte, with its ignored files and modes,
//! and no ref is lost. `WATCHDOG_TEST_ROUNDS` sets how many
//! seeds are tried.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use claude_watchdog::model::config::Checkpoints;
use claude_watchdog::platform::Home;
use claude_watchdog::workspace::checkpoints::{Checkpoint, Paths, Point, Store};
use fastrand::Rng;

use super::occasion;
use crate::support::Sandbox;

const NAMES: [&[u8]; 10] = [
    b"a",
    b"a.b",
    b"a0",
    b"-rf",
    b"with space",
    b"new\nline",
    b"quo\"te\\",
    b"*",
    "é🐧".as_bytes(),
    b"nested",
];
/// Other systems refuse a name that is not UTF-8.
const NOT_UTF8: &[u8] = if cfg!(target_os = "linux") {
    b"\xff\xfe"
} else {
    b"b"
};

const IGNORED: [&str; 3] = [".env", "private/key", "private/dev.sqlite"];
/// Three branches and tags, and three stashes, each with a commit that nothing else holds.
const REFS: &str = r#"printf '.env\nprivate\n' >.git/info/exclude; for r in r0 r1 r2; do
    git branch $r $(git commit-tree -p HEAD -m $r HEAD^{tree})
    git tag -am $r t$r $(git commit-tree -p HEAD -m t$r HEAD^{tree})
    echo $r >>README.md; git stash -q; done"#;
const REF_EDITS: [&str; 6] = [
    "git branch -D $r",
    "git branch -f $r HEAD",
    "git tag -d t$r",
    "git tag -f t$r HEAD",
    "git stash drop",
    "git branch -D $r; git reflog expire --expire=now --all; git gc -q --prune=now",
];

#[derive(Debug, PartialEq)]
enum Item {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

fn items(folder: &Path, found: &mut BTreeMap<PathBuf, Item>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = entry.path();
        let metadata = entry.metadata().unwrap();
        let item = match metadata {
            _ if entry.file_name() == ".git" => continue,
            _ if metadata.is_dir() => {
                items(&path, found);
                continue;
            }
            _ if metadata.is_symlink() => Item::Link(fs::read_link(&path).unwrap()),
            _ => Item::File {
                bytes: fs::read(&path).unwrap(),
                mode: metadata.permissions().mode(),
            },
        };
        found.insert(path, item);
    }
}

fn picture(folder: &Path) -> BTreeMap<PathBuf, Item> {
    let mut found = BTreeMap::new();
    items(folder, &mut found);
    found
}

/// A path with nothing at it, and only real folders above it. A nested repository is spared.
fn cleared_path(root: &Path, random: &mut Rng) -> PathBuf {
    let mut path = root.to_owned();
    for _ in 0..random.usize(1..=3) {
        if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let _ = fs::remove_file(&path);
            fs::create_dir(&path).unwrap();
        }
        path.push(OsStr::from_bytes(
            NAMES.get(random.usize(..=NAMES.len())).unwrap_or(&NOT_UTF8),
        ));
    }
    if path == root.join("nested") {
        return cleared_path(root, random);
    }
    let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    path
}

fn edit(sandbox: &Sandbox, random: &mut Rng) {
    let root = &sandbox.project;
    let path = cleared_path(root, random);
    let files = picture(root)
        .into_iter()
        .filter(|(_, item)| matches!(item, Item::File { .. }));
    let file = random.choice(files.map(|(path, _)| path).collect::<Vec<_>>());
    let bytes: Vec<_> = (0..random.usize(..40))
        .map(|_| b"ab\r\n\0\xff"[random.usize(..6)])
        .collect();
    let ignored = root.join(random.choice(IGNORED).unwrap());
    match (random.u8(..13), file) {
        (9, _) => drop(fs::remove_file(ignored)),
        (10 | 11, _) => {
            fs::create_dir_all(ignored.parent().unwrap()).unwrap();
            fs::write(ignored, bytes).unwrap();
        }
        (12, _) => {
            let commands = random.choice(REF_EDITS).unwrap();
            sandbox.sh(&format!("r=r{}; set +e; {commands}; true", random.u8(..3)));
        }
        (0, _) => symlink(random.choice(["a", "..", "/etc", "gone"]).unwrap(), path).unwrap(),
        (1, Some(file)) => fs::rename(file, path).unwrap(),
        (2, Some(file)) => fs::set_permissions(
            file,
            PermissionsExt::from_mode(random.choice([0o755, 0o644, 0o600, 0o700, 0o640]).unwrap()),
        )
        .unwrap(),
        (3, Some(file)) => fs::write(file, bytes).unwrap(),
        (4, _) => drop(
            sandbox
                .sh("git add -A --ignore-errors . 2>&1 || true; git commit -qm More --allow-empty"),
        ),
        (5, _) => drop(sandbox.sh("test -d nested/.git || { rm -rf nested; git init -q nested; }")),
        _ => fs::write(path, bytes).unwrap(),
    }
}

#[test]
fn every_checkpoint_restores_byte_for_byte() {
    let seeds = std::env::var("WATCHDOG_TEST_ROUNDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let sandbox = Sandbox::new();
        let mut random = Rng::with_seed(seed);
        let store = Store::named(&Home::at(&sandbox.watchdog_home), "shop");
        let settings = Checkpoints::default();
        let occasion = occasion(&sandbox, &settings);
        sandbox.sh(REFS);
        let held = || {
            sandbox.sh("git for-each-ref --format='%(objectname)' refs/heads/r? refs/heads/rescued refs/tags; git stash list --format=%H")
        };
        let held_at_first = held();
        store.take(&occasion).unwrap();
        let mut states = Vec::new();
        for _ in 0..12 {
            (0..7).for_each(|_| edit(&sandbox, &mut random));
            let scan = store.take(&occasion).unwrap().scan;
            states.push((
                store.ledger().unwrap().find(Point::Latest).unwrap().clone(),
                scan,
                picture(&sandbox.project),
            ));
        }
        random.shuffle(&mut states);
        let is_ignored = |path: &Path| {
            IGNORED
                .iter()
                .any(|name| *path == sandbox.project.join(name))
        };
        let restore = |checkpoint: &Checkpoint, named: &[&str]| {
            let named = named.iter().map(PathBuf::from).collect();
            let paths = Paths {
                named,
                ..Paths::default()
            };
            let restored = store.restore(checkpoint, &paths, &settings, false);
            restored.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        };
        restore(store.ledger().unwrap().find(Point::Start).unwrap(), &[]);
        let held_now = held();
        assert!(
            held_at_first.lines().all(|id| held_now.contains(id)),
            "seed {seed}"
        );
        sandbox.sh("git fsck --connectivity-only --no-reflogs");
        for (checkpoint, scan, mut files) in states {
            // No ignored file is ever deleted, and one that is there is replaced if it is named.
            let mut spared = picture(&sandbox.project);
            spared.retain(|path, _| is_ignored(path) && !files.contains_key(path));
            files.append(&mut spared);
            restore(&checkpoint, &[]);
            assert!(
                picture(&sandbox.project).keys().eq(files.keys()),
                "seed {seed}"
            );
            restore(&checkpoint, &["."]);
            assert_eq!(picture(&sandbox.project), files, "seed {seed}");
            assert_eq!(
                store.take(&occasion).unwrap().scan.content,
                scan.content,
                "seed {seed}"
            );
        }
    }
}
