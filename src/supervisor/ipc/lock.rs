//! Keeps a home to one supervisor. The system releases the lock however its holder ends.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use super::Error;
use crate::model::Process;
use crate::platform::{Home, process};

/// Asking who holds the lock takes it for a moment, so one failed attempt does not mean that it is
/// held.
const ATTEMPTS: u32 = 20;
const ATTEMPT_INTERVAL: Duration = Duration::from_millis(10);

/// A kind of process of which a home has only one.
#[derive(Clone, Copy, Debug)]
pub enum LockRole {
    Supervisor,
    /// The `start` process that runs the supervisor and restarts it.
    Restarter,
    /// The supervisor once its start is over, from before its first answer to anybody.
    Serving,
}

impl LockRole {
    /// Whether a live process has this role.
    pub fn is_held(self, home: &Home) -> bool {
        File::open(self.file(home, "lock"))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// The live process that has this role.
    pub fn holder(self, home: &Home) -> Option<Process> {
        if !self.is_held(home) {
            return None;
        }
        // A separate file, because Windows lets nobody read a locked one.
        let holder = serde_json::from_slice(&fs::read(self.file(home, "pid")).ok()?).ok();
        holder.filter(|&holder| process::is_alive(holder))
    }

    fn file(self, home: &Home, extension: &str) -> PathBuf {
        let stem = match self {
            Self::Supervisor => "supervisor",
            Self::Restarter => "restarter",
            Self::Serving => "serving",
        };
        home.join(stem).with_extension(extension)
    }
}

/// The running supervisor, whether or not it answers.
pub fn supervisor(home: &Home) -> Option<Process> {
    LockRole::Supervisor.holder(home)
}

/// Whether a supervisor runs, or a restarter that is about to start one.
pub fn is_on_its_way(home: &Home) -> bool {
    LockRole::Restarter.holder(home).is_some() || supervisor(home).is_some()
}

/// The hold on a role in one home, which lasts until this is dropped.
pub struct RoleLock {
    file: same_file::Handle,
    path: PathBuf,
}

impl RoleLock {
    /// False once the home has been deleted. Another supervisor may have made it anew by then.
    pub fn is_in_place(&self) -> bool {
        match same_file::Handle::from_path(&self.path) {
            Ok(there) => there == self.file,
            Err(error) => error.kind() != std::io::ErrorKind::NotFound,
        }
    }

    pub fn acquire(home: &Home, role: LockRole) -> Result<Self, Error> {
        home.create().map_err(Error::unusable(home.path()))?;
        let path = role.file(home, "lock");
        let file = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(&path);
        let file = file.map_err(Error::unusable(&path))?;
        for _ in 0..ATTEMPTS {
            match file.try_lock() {
                Ok(()) => {
                    sign(home, role);
                    let file =
                        same_file::Handle::from_file(file).map_err(Error::unusable(&path))?;
                    return Ok(Self { file, path });
                }
                Err(TryLockError::WouldBlock) => thread::sleep(ATTEMPT_INTERVAL),
                Err(TryLockError::Error(cause)) => return Err(Error::unusable(path)(cause)),
            }
        }
        Err(Error::AlreadyRunning {
            pid: role.holder(home).map(|holder| holder.pid),
        })
    }
}

/// A full disk must not keep the supervisor from starting, so failure is only reported.
fn sign(home: &Home, role: LockRole) {
    let path = role.file(home, "pid");
    let json = serde_json::to_vec(&process::current()).unwrap_or_default();
    if let Err(error) = fs::write(&path, json) {
        tracing::warn!("cannot write {}: {error}", path.display());
    }
}
