//! After random edits, every checkpoint restores byte for byte. `WATCHDOG_TEST_ROUNDS` sets how many
//! seeds are tried.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use claude_watchdog::model::config::Checkpoints;
use claude_watchdog::platform::Home;
use claude_watchdog::workspace::checkpoints::{Paths, Point, Store};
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

#[derive(Debug, PartialEq)]
enum Item {
    File { bytes: Vec<u8>, is_executable: bool },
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
                is_executable: metadata.permissions().mode() & 0o100 != 0,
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
    match (random.u8(..9), file) {
        (0, _) => symlink(random.choice(["a", "..", "/etc", "gone"]).unwrap(), path).unwrap(),
        (1, Some(file)) => fs::rename(file, path).unwrap(),
        (2, Some(file)) => fs::set_permissions(
            file,
            PermissionsExt::from_mode(random.choice([0o755, 0o644]).unwrap()),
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
        let mut states = Vec::new();
        for _ in 0..15 {
            (0..5).for_each(|_| edit(&sandbox, &mut random));
            let scan = store.take(&occasion).unwrap().scan;
            states.push((
                store.ledger().unwrap().find(Point::Latest).unwrap().clone(),
                scan,
                picture(&sandbox.project),
            ));
        }
        random.shuffle(&mut states);
        for (checkpoint, scan, files) in states {
            let restored = store.restore(&checkpoint, &Paths::default(), &settings, false);
            restored.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(picture(&sandbox.project), files, "seed {seed}");
            assert_eq!(
                store.take(&occasion).unwrap().scan.content,
                scan.content,
                "seed {seed}"
            );
        }
    }
}
