//! Processes as `sysctl` shows them. Start times are in microseconds since 1970.

use std::{io, ptr};

use libc::{CTL_KERN, KERN_ARGMAX, KERN_PROC, KERN_PROC_PID, KERN_PROCARGS2, c_int};

use super::darwin::{ArgumentBlock, Info};
pub use super::table::{bytes_received, folder, name, pids_and_parents};
use super::{Force, is_alive, unix_pid};
use crate::model::Process;

fn sysctl(question: &mut [c_int], most_bytes: usize) -> Option<Vec<u8>> {
    let mut answer = vec![0_u8; most_bytes];
    let mut bytes = most_bytes;
    // SAFETY: each pointer is given with the length of what it points to.
    let status = unsafe {
        libc::sysctl(
            question.as_mut_ptr(),
            question.len() as libc::c_uint,
            answer.as_mut_ptr().cast(),
            &mut bytes,
            ptr::null_mut(),
            0,
        )
    };
    answer.truncate(bytes);
    (status == 0).then_some(answer)
}

/// Unlike libproc, this tells of other users' processes too, such as a `login` or `sudo` above a
/// session. The kernel itself has pid 0.
fn live_info(pid: u32) -> Option<Info> {
    let pid = unix_pid(pid).ok()?.as_raw_nonzero().get();
    let record = sysctl(&mut [CTL_KERN, KERN_PROC, KERN_PROC_PID, pid], Info::BYTES)?;
    Info::parse(&record)
}

fn argument_block(pid: u32) -> Option<ArgumentBlock> {
    let most_bytes = sysctl(&mut [CTL_KERN, KERN_ARGMAX], size_of::<u32>())?;
    let most_bytes = u32::from_ne_bytes(*most_bytes.first_chunk()?) as usize;
    let mut question = [CTL_KERN, KERN_PROCARGS2, pid.try_into().ok()?];
    ArgumentBlock::parse(&sysctl(&mut question, most_bytes)?)
}

pub fn started(pid: u32) -> Option<u64> {
    Some(live_info(pid)?.started)
}

pub fn parent(pid: u32) -> Option<u32> {
    Some(live_info(pid)?.parent)
}

pub fn group(pid: u32) -> Option<u32> {
    Some(live_info(pid)?.group)
}

pub fn terminal(pid: u32) -> Option<u32> {
    live_info(pid)?.terminal
}

pub fn in_foreground(pid: u32) -> Option<bool> {
    Some(live_info(pid)?.in_foreground)
}

pub fn arguments(pid: u32) -> Option<Vec<String>> {
    Some(argument_block(pid)?.arguments)
}

pub fn environment(pid: u32) -> Option<Vec<String>> {
    Some(argument_block(pid)?.variables)
}

pub fn signal(process: Process, force: Force) -> io::Result<()> {
    if is_alive(process) {
        rustix::process::kill_process(unix_pid(process.pid)?, force.into())?;
    }
    Ok(())
}
