//! Processes as libproc shows them. Start times are in microseconds since 1970.

use std::{io, mem};

pub use super::table::*;
use super::{Force, is_alive, unix_pid};
use crate::model::Process;

fn live_info(pid: u32) -> Option<libc::proc_bsdinfo> {
    const BYTES: libc::c_int = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    let pid = i32::try_from(pid).ok()?;
    // SAFETY: all zeroes is a valid `proc_bsdinfo`, and the call writes no more than its size.
    let (written, info) = unsafe {
        let mut info: libc::proc_bsdinfo = mem::zeroed();
        let buffer = (&raw mut info).cast();
        (
            libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, buffer, BYTES),
            info,
        )
    };
    (written == BYTES && info.pbi_status != libc::SZOMB).then_some(info)
}

pub fn started(pid: u32) -> Option<u64> {
    live_info(pid).map(|info| info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec)
}

pub fn group(pid: u32) -> Option<u32> {
    live_info(pid).map(|info| info.pbi_pgid)
}

pub fn terminal(pid: u32) -> Option<u32> {
    const NO_DEVICE: u32 = u32::MAX;
    Some(live_info(pid)?.e_tdev).filter(|&device| device != NO_DEVICE)
}

pub fn in_foreground(pid: u32) -> Option<bool> {
    live_info(pid).map(|info| info.e_tpgid == info.pbi_pgid && info.pbi_status != libc::SSTOP)
}

pub fn signal(process: Process, force: Force) -> io::Result<()> {
    if is_alive(process) {
        rustix::process::kill_process(unix_pid(process.pid)?, force.into())?;
    }
    Ok(())
}
