//! The private folder that holds one copy, and its removal.
//!
//! Invariant: a note in the watchdog's home names the folder for as long as it exists. So a crash
//! loses none, and no home deletes another's.

use std::path::{Path, PathBuf};
use std::{env, fs, io, thread};

use uuid::Uuid;

use crate::platform::copying::{
    create_private_folder, is_in_memory, is_shared_folder, large_temp_folder, remove_folder,
};
use crate::platform::{Home, LOW_DISK_BYTES, free_space, write_private};

/// The folder of notes, in the watchdog's home.
const NOTES: &str = "replays";
/// The most that a copy may hold beyond the checkpoint's files.
const MOST_BYTES: u64 = 5_000_000_000;
const NOWHERE: &str = "no folder can hold a copy; set TMPDIR to a folder of your own on a disk, \
    outside the checkout, with a plain path in which no name begins with a dot";

/// It is deleted when dropped.
pub struct CopyFolder {
    pub folder: PathBuf,
    note: PathBuf,
}

impl CopyFolder {
    pub fn make(home: &Home, checkout: &Path) -> io::Result<Self> {
        let notes = Home::at(home.join(NOTES));
        notes.create()?;
        let name = prefix(home) + &Uuid::new_v4().simple().to_string()[..8];
        let note = notes.join(&name).with_extension("path");
        let mut failure = io::Error::other(NOWHERE);
        for parent in parents(&dunce::canonicalize(notes.path())?, checkout) {
            let folder = parent.join(&name);
            write_private(&note, folder.to_string_lossy().as_bytes())?;
            match create_private_folder(&folder) {
                Ok(()) => return Ok(Self { folder, note }),
                Err(error) => {
                    failure = io::Error::other(format!("{}: {error}", parent.display()));
                    fs::remove_file(&note)?;
                }
            }
        }
        Err(failure)
    }

    /// How many bytes may be copied here.
    pub fn room(&self) -> io::Result<u64> {
        room_in(&self.folder)
    }
}

impl Drop for CopyFolder {
    fn drop(&mut self) {
        // Deleting gigabytes takes long, and the supervisor's thread must not wait for it.
        let folder = self.folder.clone();
        let note = self.note.clone();
        thread::spawn(move || remove(&folder, &note));
    }
}

/// Deletes the copies that a crash left. Call it before any is made.
pub fn remove_leftovers(home: &Home) {
    let own = prefix(home);
    let is_own = |folder: &PathBuf| {
        let name = folder.file_name().unwrap_or_default();
        name.to_string_lossy().starts_with(&own)
    };
    for entry in home.join(NOTES).read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if path.is_dir() {
            // It is no note, and nothing else belongs here.
            let _ = remove_folder(&path);
        } else if let Some(folder) = fs::read_to_string(&path).ok().map(PathBuf::from)
            && is_own(&folder)
        {
            remove(&folder, &path);
        }
    }
}

/// If the folder cannot be deleted, its note stays for the next start.
fn remove(folder: &Path, note: &Path) {
    if remove_folder(folder).is_ok() || !folder.exists() {
        let _ = fs::remove_file(note);
    }
}

/// How the names of a home's copies begin. A home that was copied has another's notes.
fn prefix(home: &Home) -> String {
    let digest = home.digest();
    format!("watchdog-copy-{}", &digest.to_hex()[..6])
}

fn room_in(folder: &Path) -> io::Result<u64> {
    let spare = free_space(folder)?.saturating_sub(LOW_DISK_BYTES);
    Ok(spare.min(MOST_BYTES))
}

/// The folders in which a copy may be made, the best first.
fn parents(notes: &Path, checkout: &Path) -> Vec<PathBuf> {
    let near_home = notes.ancestors().find(|folder| is_plain(folder));
    let candidates = [
        Some(env::temp_dir()),
        near_home.map(Path::to_owned),
        large_temp_folder(),
    ];
    let mut parents: Vec<_> = candidates
        .into_iter()
        .filter_map(|folder| dunce::canonicalize(folder?).ok())
        .filter(|folder| is_plain(folder) && folder.parent().is_some())
        .filter(|folder| !folder.starts_with(checkout) && !is_in_memory(folder))
        .collect();
    // Node and Cargo read the folders above a project, where another user could plant code.
    parents.sort_by_cached_key(|folder| {
        let room = room_in(folder).unwrap_or(0);
        (room == 0, is_shared_folder(folder), room < MOST_BYTES)
    });
    parents
}

/// Web servers refuse a file under a folder whose name begins with a dot. And the path is put into
/// commands and the first lines of scripts, where it has no quotes.
fn is_plain(folder: &Path) -> bool {
    let needs_no_quotes = |c: char| c.is_alphanumeric() || "/._-+@".contains(c);
    let mut names = folder.iter().map(|name| name.to_string_lossy());
    names.all(|name| !name.starts_with('.') && (cfg!(windows) || name.chars().all(needs_no_quotes)))
}
