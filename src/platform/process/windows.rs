//! Processes as Win32 shows them. Start times are in microseconds since 1970.

use std::ffi::OsString;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use sysinfo::{ProcessRefreshKind, UpdateKind};
use windows_sys::Win32::Foundation::{FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, PROCESS_ACCESS_RIGHTS, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
    PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
};

use super::table::look_up;
pub use super::table::{bytes_received, folder, name, pids_and_parents};
use super::{FILETIME_EPOCH_MICROS, Force};
use crate::model::Process;
use crate::platform::win32::{check, open_process};

const OBSERVE: PROCESS_ACCESS_RIGHTS = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE;

pub fn started(pid: u32) -> Option<u64> {
    started_if_live(&open_process(pid, OBSERVE).ok()?)
}

/// A process that has exited can still be opened while anyone holds a handle to it.
fn started_if_live(process: &OwnedHandle) -> Option<u64> {
    let handle = process.as_raw_handle();
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is open, and each pointer is to a `FILETIME` of ours.
    let running = unsafe {
        GetProcessTimes(handle, &mut created, &mut exited, &mut kernel, &mut user) != 0
            && WaitForSingleObject(handle, 0) == WAIT_TIMEOUT
    };
    let ticks = u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime);
    running.then(|| (ticks / 10).saturating_sub(FILETIME_EPOCH_MICROS))
}

pub fn parent(pid: u32) -> Option<u32> {
    look_up(pid, ProcessRefreshKind::nothing(), |found| {
        Some(found.parent()?.as_u32())
    })
}

pub fn arguments(pid: u32) -> Option<Vec<String>> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    look_up(pid, details, |found| Some(strings(found.cmd())))
}

pub fn environment(pid: u32) -> Option<Vec<String>> {
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    look_up(pid, details, |found| Some(strings(found.environ())))
}

fn strings(list: &[OsString]) -> Vec<String> {
    list.iter()
        .map(|item| item.to_string_lossy().into_owned())
        .collect()
}

/// A console is no terminal device.
pub fn terminal(_: u32) -> Option<u32> {
    None
}

/// A console has no foreground process, so we never type into one.
pub fn in_foreground(_: u32) -> Option<bool> {
    None
}

pub fn signal(process: Process, _: Force) -> io::Result<()> {
    let handle = open_process(process.pid, OBSERVE | PROCESS_TERMINATE)?;
    if started_if_live(&handle) != Some(process.started) {
        return Ok(());
    }
    // SAFETY: the handle is open.
    check(unsafe { TerminateProcess(handle.as_raw_handle(), 1) })
}
