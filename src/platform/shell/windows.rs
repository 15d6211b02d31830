//! `cmd`, in a job object.

use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{env, fs, ptr};

use tokio::process::Child;
use widestring::U16CStr;
use windows_sys::Win32::NetworkManagement::WNet::WNetGetConnectionW;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use super::cmd;
use crate::model::{Env, Process};
use crate::platform::win32::{check, own};

/// A program that reads its input to the end, and its arguments.
pub const DISCARDER: (&str, &[&str]) = ("findstr", &["^"]);

pub fn program() -> String {
    env::var("ComSpec").unwrap_or_else(|_| "cmd.exe".into())
}

pub fn give_line(shell: &mut Command, line: &str, folder: &Path) -> io::Result<()> {
    let shares = ('A'..='Z').filter_map(|letter| Some((letter, share_of(letter)?)));
    let folder = cmd::on_a_drive(&folder.to_string_lossy(), shares).map_err(io::Error::other)?;
    // With /s, cmd drops the outer quotes and takes all between them as typed.
    shell
        .raw_arg(format!("/d /s /c \"{line}\""))
        .current_dir(folder);
    // It stays suspended until it is in its job, so that no child of it starts outside.
    shell.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
    Ok(())
}

/// The network path that a drive stands for. The server is not asked.
fn share_of(letter: char) -> Option<String> {
    let drive = [letter as u16, b':'.into(), 0];
    let mut share = [0; 1024];
    let mut length = share.len() as u32;
    // SAFETY: `drive` is terminated, and `share` has room for `length` characters.
    let status = unsafe { WNetGetConnectionW(drive.as_ptr(), share.as_mut_ptr(), &mut length) };
    let share = U16CStr::from_slice_truncate(&share).ok()?;
    (status == 0).then(|| share.to_string_lossy())
}

pub fn as_input(output: PipeReader) -> io::Result<PipeReader> {
    Ok(output)
}

pub fn reader(output: PipeReader) -> io::Result<tokio::fs::File> {
    Ok(fs::File::from(OwnedHandle::from(output)).into())
}

/// Whether the shell itself gave up on the line, rather than a program that it ran.
pub fn could_not_start(
    line: &str,
    folder: &Path,
    env: &Env,
    status: ExitStatus,
    output: &str,
) -> bool {
    let path = env
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let is_program = |name: &str| {
        // cmd looks in its folder first.
        which::which(folder.join(name)).is_ok()
            || which::which_in(name, path.map(|(_, value)| value), folder).is_ok()
    };
    cmd::could_not_start(line, status.code(), output, is_program)
}

/// A shell's job object. Windows kills a job's processes when its last handle closes.
pub struct Group(OwnedHandle);

impl Group {
    pub fn around(leader: &Child) -> io::Result<Self> {
        let found = leader.id().zip(leader.raw_handle());
        let (pid, process) = found.ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: the job's handle is new.
        let group = Self(unsafe { own(CreateJobObjectW(ptr::null(), ptr::null())) }?);
        group.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(group.0.as_raw_handle(), process) })?;
        resume(pid)?;
        Ok(group)
    }

    pub fn release(self) -> io::Result<()> {
        self.set_limits(0)
    }

    fn set_limits(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        // SAFETY: the handle is open, and `limits` is as large as stated.
        check(unsafe {
            SetInformationJobObject(
                self.0.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            )
        })
    }
}

/// The standard library keeps no handle to a child's first thread, so we look for it.
fn resume(pid: u32) -> io::Result<()> {
    let mut entry = THREADENTRY32 {
        dwSize: size_of::<THREADENTRY32>() as u32,
        ..THREADENTRY32::default()
    };
    // SAFETY: both handles are new, and `entry` states its own size.
    unsafe {
        let threads = own(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        check(Thread32First(threads.as_raw_handle(), &mut entry))?;
        while entry.th32OwnerProcessID != pid {
            check(Thread32Next(threads.as_raw_handle(), &mut entry))?;
        }
        let thread = own(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))?;
        check((ResumeThread(thread.as_raw_handle()) != u32::MAX).into())
    }
}

/// There is never one to end: its job closed when its owner died.
pub fn end_orphaned_group(_: Process, _: impl Fn(&Env) -> bool) -> bool {
    false
}
