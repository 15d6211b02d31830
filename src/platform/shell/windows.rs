//! `cmd`, in a job object.

use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::{env, fs, ptr};

use tokio::process::Child;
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

use crate::model::{Env, Process};
use crate::platform::win32::{check, own};

const COMMAND_NOT_FOUND: i32 = 9009;

pub fn command(line: &str) -> Command {
    let mut command = Command::new(env::var_os("ComSpec").unwrap_or_else(|| "cmd.exe".into()));
    // With /s, cmd drops the outer quotes and takes all between them as typed.
    command.raw_arg(format!("/d /s /c \"{line}\""));
    // It stays suspended until it is in its job, so that no child of it starts outside.
    command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
    command
}

pub fn reader(output: PipeReader) -> io::Result<tokio::fs::File> {
    Ok(fs::File::from(OwnedHandle::from(output)).into())
}

/// Whether the shell itself gave up on the line, rather than a program that it ran.
pub fn could_not_start(status: ExitStatus, output: &str) -> bool {
    // `cmd /c` often exits with a plain 1, and then only its words tell.
    let first_line = output.lines().next().unwrap_or_default();
    status.code() == Some(COMMAND_NOT_FOUND)
        || first_line.contains("is not recognized as an internal or external command")
}

/// Windows kills a job's processes when its last handle closes.
pub struct Group {
    _job: OwnedHandle,
}

impl Group {
    pub fn around(leader: &Child) -> io::Result<Self> {
        let found = leader.id().zip(leader.raw_handle());
        let (pid, process) = found.ok_or(io::ErrorKind::NotFound)?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the job's handle is new, the child's is open, and `limits` is as large as stated.
        let job = unsafe {
            let job = own(CreateJobObjectW(ptr::null(), ptr::null()))?;
            check(SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            ))?;
            check(AssignProcessToJobObject(job.as_raw_handle(), process))?;
            job
        };
        resume(pid)?;
        Ok(Self { _job: job })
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
