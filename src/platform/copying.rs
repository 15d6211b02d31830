//! Copies files cheaply, and tells what kind of folder would hold them.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The bytes that a copy of the file takes on disk, where it cannot be cloned.
pub fn size_on_disk(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return (std::os::unix::fs::MetadataExt::blocks(metadata) * 512).min(metadata.len());
    #[cfg(windows)]
    metadata.len()
}

/// When the file was last written, or on Unix moved or changed in any way.
pub fn last_change(metadata: &Metadata) -> SystemTime {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let since = std::time::Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        SystemTime::UNIX_EPOCH + since
    }
    #[cfg(windows)]
    {
        let times = [metadata.modified(), metadata.created()];
        times
            .into_iter()
            .flatten()
            .max()
            .unwrap_or_else(SystemTime::now)
    }
}

/// Copies a plain file with its permissions. The standard library clones it where the file system
/// can, but on Linux it would fill the holes of a sparse file.
pub fn copy_file(from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if size_on_disk(metadata) < metadata.len() {
        return copy_sparse(from, to, metadata);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = metadata;
    fs::copy(from, to).map(drop)
}

#[cfg(target_os = "linux")]
fn copy_sparse(from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
    use std::io::Read;

    use rustix::fs::{SeekFrom, seek};

    let source = File::open(from)?;
    let mut copy = File::create(to)?;
    let mut end = 0;
    loop {
        let start = match seek(&source, SeekFrom::Data(end)) {
            Err(rustix::io::Errno::NXIO) => break,
            found => found?,
        };
        end = seek(&source, SeekFrom::Hole(start))?;
        seek(&source, SeekFrom::Start(start))?;
        seek(&copy, SeekFrom::Start(start))?;
        io::copy(&mut (&source).take(end - start), &mut copy)?;
    }
    copy.set_len(metadata.len())?;
    copy.set_permissions(metadata.permissions())
}

/// Sets the time of a file of ours, also of one that is read-only.
pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    options.read(true);
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::access_mode(
        &mut options,
        windows_sys::Win32::Storage::FileSystem::FILE_WRITE_ATTRIBUTES,
    );
    options.open(path)?.set_modified(time)
}

/// Makes a new folder that is open to its owner only. On Windows it inherits its parent's protection.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700).create(path);
    #[cfg(windows)]
    fs::create_dir(path)
}

/// Deletes a folder with all in it, also the read-only folders that tools such as Go make.
pub fn remove_folder(path: &Path) -> io::Result<()> {
    let removed = fs::remove_dir_all(path);
    #[cfg(unix)]
    if removed.is_err() && open_up(path).is_ok() {
        return fs::remove_dir_all(path);
    }
    removed
}

#[cfg(unix)]
fn open_up(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() || metadata.uid() != super::user::id() {
        return Ok(());
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    fs::read_dir(folder)?.try_for_each(|entry| open_up(&entry?.path()))
}

/// Whether every user may make files in the folder, as in `/tmp`.
pub fn is_shared_folder(folder: &Path) -> bool {
    #[cfg(unix)]
    let is_shared = |found: Metadata| std::os::unix::fs::MetadataExt::mode(&found) & 0o002 != 0;
    #[cfg(windows)]
    let is_shared = |_: Metadata| false;
    folder.metadata().is_ok_and(is_shared)
}

/// Whether the folder's files take memory and not disk. Only Linux has that by default.
pub fn is_in_memory(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::statfs(folder).is_ok_and(|found| found.f_type == libc::TMPFS_MAGIC);
    #[cfg(not(target_os = "linux"))]
    {
        let _ = folder;
        false
    }
}

/// The system's folder for temporary files that are too large for memory, if it has one apart.
pub fn large_temp_folder() -> Option<PathBuf> {
    cfg!(unix).then(|| "/var/tmp".into())
}
