//! What `sysinfo` reads of other processes on macOS and Windows.

use std::path::PathBuf;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub fn name(pid: u32) -> Option<String> {
    look_up(pid, ProcessRefreshKind::nothing(), |found| {
        Some(found.name().to_string_lossy().into_owned())
    })
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    let details = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    look_up(pid, details, |found| found.cwd().map(PathBuf::from))
}

/// Neither system tells this to an ordinary user.
pub fn bytes_received(_: u32) -> Option<u64> {
    None
}

pub fn pids_and_parents() -> Vec<(u32, u32)> {
    let Some(system) = snapshot(ProcessesToUpdate::All, ProcessRefreshKind::nothing()) else {
        return Vec::new();
    };
    let processes = system.processes().iter();
    processes
        .filter_map(|(pid, found)| Some((pid.as_u32(), found.parent()?.as_u32())))
        .collect()
}

pub fn look_up<T>(
    pid: u32,
    details: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> Option<T>,
) -> Option<T> {
    let pid = Pid::from_u32(pid);
    read(snapshot(ProcessesToUpdate::Some(&[pid]), details)?.process(pid)?)
}

fn snapshot(which: ProcessesToUpdate<'_>, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, details);
    Some(system)
}
