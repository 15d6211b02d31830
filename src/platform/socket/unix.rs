//! Unix domain sockets.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};

use super::{Stream, require_same_user, time_left};
use crate::platform::user;

/// A name for a socket that fits the hundred or so bytes which the kernel allows.
pub struct SocketName {
    path: PathBuf,
    _folder: Option<fs::File>,
}

impl SocketName {
    pub fn of(path: &Path) -> io::Result<Self> {
        match SocketAddr::from_pathname(path) {
            Ok(_) => Ok(Self {
                path: path.to_owned(),
                _folder: None,
            }),
            Err(_) => system::short_address(path),
        }
    }
}

pub fn listen(address: &SocketName) -> io::Result<Listener> {
    let name = address.path.as_path().to_fs_name::<GenericFilePath>()?;
    let listener = ListenerOptions::new()
        .name(name)
        .try_overwrite(true)
        .create_tokio()?;
    fs::set_permissions(&address.path, fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// Fails for another user's process. One in another pid namespace has no pid for us, and on macOS
/// nor has one that has hung up, although what it wrote can still be read.
pub fn peer_pid(stream: &Stream) -> io::Result<Option<u32>> {
    let Stream::UdSocket(socket) = stream;
    require_same_user(system::peer_uid(socket.inner())? == user::id())?;
    let peer = socket.inner().peer_cred().ok();
    Ok(peer.and_then(|peer| peer.pid()?.try_into().ok()))
}

/// A connection that needs no runtime. Reads and writes time out at `deadline`.
pub struct BlockingStream {
    socket: UnixStream,
    pub deadline: Option<Instant>,
}

impl BlockingStream {
    pub fn connect(path: &Path, timeout: Duration) -> io::Result<Self> {
        let socket = system::connect(&SocketName::of(path)?.path, timeout).map_err(name_timeout)?;
        require_same_user(system::peer_uid(&socket)? == user::id())?;
        Ok(Self {
            socket,
            deadline: None,
        })
    }
}

impl Read for BlockingStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // macOS refuses options once the peer has closed, when a read cannot block anyway.
        let _ = self.socket.set_read_timeout(time_left(self.deadline)?);
        self.socket.read(buffer).map_err(name_timeout)
    }
}

impl Write for BlockingStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The timeout starts again whenever the peer takes a little, so give it little at a time.
        const CHUNK_BYTES: usize = 64 * 1024;
        self.socket.set_write_timeout(time_left(self.deadline)?)?;
        self.socket
            .write(&bytes[..bytes.len().min(CHUNK_BYTES)])
            .map_err(name_timeout)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn name_timeout(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::WouldBlock => io::ErrorKind::TimedOut.into(),
        _ => error,
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::os::fd::AsRawFd;

    use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, sockopt};

    use super::*;

    /// Reaches the file through a descriptor for its folder.
    pub fn short_address(path: &Path) -> io::Result<SocketName> {
        let parts = path.parent().zip(path.file_name());
        let (folder, name) = parts.ok_or(io::ErrorKind::InvalidFilename)?;
        let folder = fs::File::open(folder)?;
        let path = Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name);
        Ok(SocketName {
            path,
            _folder: Some(folder),
        })
    }

    /// Linux makes a caller wait while the listener's queue is full, as a frozen one's soon is.
    pub fn connect(path: &Path, timeout: Duration) -> io::Result<UnixStream> {
        let family = AddressFamily::UNIX;
        let kind = SocketType::STREAM;
        let socket = rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?;
        sockopt::set_socket_timeout(&socket, sockopt::Timeout::Send, Some(timeout))?;
        rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?;
        Ok(socket.into())
    }

    pub fn peer_uid(socket: &impl AsRawFd) -> io::Result<u32> {
        // Not rustix's version, whose type cannot hold the pid 0 of a peer in another namespace.
        let mut peer = libc::ucred {
            pid: 0,
            uid: u32::MAX,
            gid: u32::MAX,
        };
        let mut bytes = size_of_val(&peer) as libc::socklen_t;
        let socket = socket.as_raw_fd();
        let answer = (&raw mut peer).cast();
        // SAFETY: `answer` points to `bytes` bytes of ours.
        match unsafe {
            libc::getsockopt(
                socket,
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                answer,
                &mut bytes,
            )
        } {
            0 => Ok(peer.uid),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(target_os = "macos")]
mod system {
    use std::ffi::CStr;
    use std::os::fd::AsRawFd;

    use super::*;

    /// Moves the socket to the user's private temporary folder, whatever `TMPDIR` says.
    pub fn short_address(path: &Path) -> io::Result<SocketName> {
        let mut buffer = [0_u8; 256];
        let start = buffer.as_mut_ptr().cast();
        let bytes = buffer.len();
        // SAFETY: `start` points to `bytes` bytes of ours.
        if unsafe { libc::confstr(libc::_CS_DARWIN_USER_TEMP_DIR, start, bytes) } == 0 {
            return Err(io::Error::last_os_error());
        }
        let folder = CStr::from_bytes_until_nul(&buffer).map_err(io::Error::other)?;
        let name = format!("watchdog-{}", super::super::digest(path)?);
        Ok(SocketName {
            path: Path::new(&*folder.to_string_lossy()).join(name),
            _folder: None,
        })
    }

    /// macOS refuses at once when the listener's queue is full.
    pub fn connect(path: &Path, _: Duration) -> io::Result<UnixStream> {
        UnixStream::connect(path)
    }

    pub fn peer_uid(socket: &impl AsRawFd) -> io::Result<u32> {
        let mut uid = 0;
        let mut gid = 0;
        // SAFETY: both pointers are to integers of ours.
        match unsafe { libc::getpeereid(socket.as_raw_fd(), &mut uid, &mut gid) } {
            0 => Ok(uid),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_caller_that_has_hung_up_is_still_heard() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let listener = super::super::SocketListener::bind(&path).unwrap();
        let mut caller = BlockingStream::connect(&path, Duration::from_mins(1)).unwrap();
        caller.write_all(b"last words").unwrap();
        drop(caller);

        let accepted = tokio::time::timeout(Duration::from_mins(1), listener.accept()).await;

        let mut heard = String::new();
        let (mut stream, _) = accepted.unwrap().unwrap();
        stream.read_to_string(&mut heard).await.unwrap();
        assert_eq!(heard, "last words");
    }
}
