//! Named pipes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use widestring::U16CString;
use windows_sys::Win32::Foundation::{
    ERROR_IO_PENDING, ERROR_OPERATION_ABORTED, ERROR_PIPE_BUSY, ERROR_PIPE_NOT_CONNECTED, HANDLE,
    WAIT_OBJECT_0,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_OVERLAPPED, ReadFile, SECURITY_IDENTIFICATION, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;
use windows_sys::Win32::System::Threading::{CreateEventW, INFINITE, WaitForSingleObject};
use windows_sys::core::BOOL;

use super::{Stream, digest, require_same_user, time_left};
use crate::platform::user;
use crate::platform::win32::{check, own};

const BUSY_WAIT: Duration = Duration::from_millis(5);
const CHUNK_BYTES: usize = 64 * 1024;

/// The pipe that stands in for a socket's path.
pub struct SocketName(PathBuf);

impl SocketName {
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(Self(
            format!(r"\\.\pipe\claude-watchdog-{}", digest(path)?).into(),
        ))
    }
}

pub fn listen(address: &SocketName) -> io::Result<Listener> {
    // Inherit nothing, and allow everything to us alone.
    let rights = format!("D:P(A;;GA;;;{})", user::account()?);
    let rights = U16CString::from_str(rights).map_err(io::Error::other)?;
    ListenerOptions::new()
        .name(address.0.as_path().to_fs_name::<GenericFilePath>()?)
        .security_descriptor(SecurityDescriptor::deserialize(&rights)?)
        .create_tokio()
}

/// Fails for another user's process.
pub fn peer_pid(stream: &Stream) -> io::Result<Option<u32>> {
    let pid = stream.peer_creds()?.pid();
    require_ours(pid.ok_or(io::ErrorKind::NotConnected)?)?;
    Ok(pid)
}

fn require_ours(pid: u32) -> io::Result<()> {
    require_same_user(user::sid_of(pid)? == user::account()?)
}

/// A connection that needs no runtime. Reads and writes time out at `deadline`.
pub struct BlockingStream {
    pipe: File,
    pub deadline: Option<Instant>,
}

impl BlockingStream {
    pub fn connect(path: &Path, timeout: Duration) -> io::Result<Self> {
        let pipe = open(&SocketName::of(path)?, Instant::now() + timeout)?;
        // Anyone may take a pipe's name while it is free.
        let mut server = 0;
        // SAFETY: the handle is open, and the pointer is to an integer of ours.
        check(unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &mut server) })?;
        require_ours(server)?;
        Ok(Self {
            pipe,
            deadline: None,
        })
    }

    /// Runs one overlapped read or write to its end, or cancels it at the deadline.
    fn transfer(&self, begin: impl FnOnce(HANDLE, *mut OVERLAPPED) -> BOOL) -> io::Result<usize> {
        let millis = time_left(self.deadline)?.map_or(INFINITE, |left| {
            left.as_millis().try_into().unwrap_or(INFINITE)
        });
        let pipe = self.pipe.as_raw_handle();
        // SAFETY: null pointers ask for an unnamed event, and its handle is new.
        let done = unsafe { own(CreateEventW(ptr::null(), 1, 0, ptr::null())) }?;
        let mut operation = OVERLAPPED {
            hEvent: done.as_raw_handle(),
            ..OVERLAPPED::default()
        };
        match check(begin(pipe, &raw mut operation)) {
            Err(error) if !is(&error, ERROR_IO_PENDING) => return Err(error),
            _ => {}
        }
        let mut bytes = 0;
        // SAFETY: the last call waits until the system has let go of `operation` and its buffer.
        let finished = check(unsafe {
            if WaitForSingleObject(done.as_raw_handle(), millis) != WAIT_OBJECT_0 {
                CancelIoEx(pipe, &raw const operation);
            }
            GetOverlappedResult(pipe, &raw const operation, &mut bytes, 1)
        });
        match finished {
            Err(error) if is(&error, ERROR_OPERATION_ABORTED) => {
                Err(io::ErrorKind::TimedOut.into())
            }
            finished => finished.map(|()| bytes as usize),
        }
    }
}

/// A pipe is busy from one client's arrival until the server has made its next instance.
fn open(address: &SocketName, deadline: Instant) -> io::Result<File> {
    let mut options = File::options();
    options
        .read(true)
        .write(true)
        .custom_flags(FILE_FLAG_OVERLAPPED);
    options.security_qos_flags(SECURITY_IDENTIFICATION);
    loop {
        match options.open(&address.0) {
            Err(error) if is(&error, ERROR_PIPE_BUSY) => time_left(Some(deadline))?,
            opened => return opened,
        };
        thread::sleep(BUSY_WAIT);
    }
}

fn is(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

impl Read for BlockingStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(CHUNK_BYTES) as u32;
        // SAFETY: `buffer` is at least `length` long and outlives the transfer.
        let read = self.transfer(|pipe, operation| unsafe {
            ReadFile(
                pipe,
                buffer.as_mut_ptr(),
                length,
                ptr::null_mut(),
                operation,
            )
        });
        match read {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(0),
            Err(error) if is(&error, ERROR_PIPE_NOT_CONNECTED) => Ok(0),
            read => read,
        }
    }
}

impl Write for BlockingStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = bytes.len().min(CHUNK_BYTES) as u32;
        // SAFETY: `bytes` is at least `length` long and outlives the transfer.
        self.transfer(|pipe, operation| unsafe {
            WriteFile(pipe, bytes.as_ptr(), length, ptr::null_mut(), operation)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
