//! A file for each running check, by which the next supervisor finds those that a crash left.
//!
//! Whoever runs the check holds a lock on the file, so that of a command at work is left alone.

use std::fs::{File, TryLockError};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use crate::model::{Env, Process};
use crate::platform::{CheckMark, Home, process, shell, spawn_blocking};

const FOLDER: &str = "checks";
/// Holds the note's name in the environment of all that the check starts.
const MARK: &str = CheckMark::VARIABLE;
/// A process shows no environment while it is starting a program, so it is read again.
const READINGS: u32 = 40;
const READING_PAUSE: Duration = Duration::from_millis(25);

/// Stands for a shell that was not noted, so that every process is looked at.
const ELDEST: Process = Process { pid: 0, started: 0 };

/// The file of one running check. Dropping it kills whatever has its mark, and removes the file.
pub struct CheckNote {
    folder: PathBuf,
    name: String,
    /// The check's shell, once that runs.
    leader: Option<Process>,
    locked: Option<File>,
    is_released: bool,
}

impl CheckNote {
    pub fn new(home: &Home) -> Self {
        Self {
            folder: home.join(FOLDER),
            name: format!("{}-{}", CheckMark::of(home), uuid::Uuid::new_v4()),
            leader: None,
            locked: None,
            is_released: false,
        }
    }

    pub fn mark(&self, env: &mut Env) {
        env.insert(MARK.to_owned(), self.name.clone());
    }

    /// Spares what has the mark, now and at the next start.
    pub fn release(&mut self) {
        self.is_released = true;
        let _ = fs::remove_file(self.folder.join(&self.name));
    }

    /// Call it before the shell starts too, since we may die before we have noted that. It is not
    /// flushed: a crash of the whole machine leaves no survivors.
    pub async fn write(&mut self, leader: Option<Process>) {
        self.leader = leader;
        let folder = self.folder.clone();
        let file = self.folder.join(&self.name);
        let locked = self.locked.take();
        let write = spawn_blocking(move || {
            fs::create_dir_all(folder)?;
            let create = || File::create(file).inspect(|file| _ = file.lock());
            let mut file = locked.map_or_else(create, Ok)?;
            file.rewind()?;
            file.write_all(&serde_json::to_vec(&leader)?).map(|()| file)
        });
        let written = write
            .await
            .unwrap_or_else(|panic| Err(io::Error::from(panic)));
        if let Err(error) = written.map(|file| self.locked = Some(file)) {
            tracing::warn!(
                "cannot note a running check, so a crash would leave it running: {error}"
            );
        }
    }
}

impl Drop for CheckNote {
    fn drop(&mut self) {
        if self.is_released {
            return;
        }
        let file = self.folder.join(&self.name);
        let leader = self.leader;
        let name = std::mem::take(&mut self.name);
        // If we end first, the file is left for the next supervisor.
        std::thread::spawn(move || {
            // A quick shell may have ended before it could be identified, and left children all the same.
            if let Some(elder) = leader.or_else(process::current) {
                end_marked(elder, &name);
            }
            let _ = fs::remove_file(file);
        });
    }
}

/// Kills what has left the check's group, as `timeout` and daemons do. Returns whether anything had.
/// Only processes that started no sooner than `elder` are looked at.
fn end_marked(elder: Process, name: &str) -> bool {
    let mut unread = process::started_since(elder);
    let mut has_found = false;
    for _ in 0..READINGS {
        unread.retain(|other| match process::environment(*other) {
            Some(env) if env.get(MARK).is_some_and(|mark| mark == name) => {
                process::kill_family(*other);
                has_found = true;
                false
            }
            Some(_) => false,
            None => process::is_alive(*other),
        });
        if unread.is_empty() {
            break;
        }
        std::thread::sleep(READING_PAUSE);
    }
    has_found
}

/// Ends the checks that outlived a crash. Call it with the supervisor's lock held, before any
/// check is started.
pub fn end_survivors(home: &Home) {
    for note in fs::read_dir(home.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten()
    {
        let lock = File::open(note.path()).map(|file| file.try_lock());
        if matches!(lock, Ok(Err(TryLockError::WouldBlock))) {
            continue;
        }
        let leader = fs::read(note.path())
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let is_marked = |env: &Env| env.get(MARK).is_some_and(|name| note.file_name() == **name);
        let name = note.file_name().to_string_lossy().into_owned();
        let has_group = leader.is_some_and(|leader| shell::end_orphaned_group(leader, is_marked));
        if has_group | end_marked(leader.unwrap_or(ELDEST), &name) {
            tracing::info!("ended a check that had outlived the last supervisor");
        }
        let _ = fs::remove_file(note.path());
    }
}
