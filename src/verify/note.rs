//! A file for each running check, by which the next supervisor finds those that a crash left.

use std::path::PathBuf;
use std::{fs, io};

use crate::model::{Env, Process};
use crate::platform::{Home, shell};

const FOLDER: &str = "checks";
/// Holds the note's name in the environment of all that the check starts.
const MARK: &str = "WATCHDOG_CHECK";

/// Removes its file when dropped.
pub struct Note {
    folder: PathBuf,
    name: String,
}

impl Note {
    pub fn new(home: &Home) -> Self {
        Self {
            folder: home.join(FOLDER),
            name: uuid::Uuid::new_v4().to_string(),
        }
    }

    pub fn mark(&self, env: &mut Env) {
        env.insert(MARK.to_owned(), self.name.clone());
    }

    /// It is not flushed: a crash of the whole machine leaves no survivors.
    pub async fn write(&self, leader: Process) {
        let (folder, file) = (self.folder.clone(), self.folder.join(&self.name));
        let write = tokio::task::spawn_blocking(move || {
            fs::create_dir_all(folder)?;
            fs::write(file, serde_json::to_vec(&leader)?)
        });
        if let Err(error) = write
            .await
            .unwrap_or_else(|panic| Err(io::Error::from(panic)))
        {
            tracing::warn!(
                "cannot note a running check, so a crash would leave it running: {error}"
            );
        }
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(&self.name));
    }
}

/// Ends the checks that outlived a crash. Call it with the supervisor's lock held, before any
/// check is started.
pub fn end_survivors(home: &Home) {
    for note in fs::read_dir(home.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten()
    {
        let leader = fs::read(note.path())
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let is_marked = |env: &Env| env.get(MARK).is_some_and(|name| note.file_name() == **name);
        if leader.is_some_and(|leader| shell::end_orphaned_group(leader, is_marked)) {
            tracing::info!("ended a check that had outlived the last supervisor");
        }
        let _ = fs::remove_file(note.path());
    }
}
