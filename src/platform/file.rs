//! Files that must never be seen half written, and room for them.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::owner::keep_owner;

/// With less than this free, the person is warned.
pub const LOW_DISK_BYTES: u64 = 1_000_000_000;
const MAX_LINKS: usize = 40;
/// Between one try at a rename and the next.
const PAUSES_MS: [u64; 6] = [1, 4, 15, 40, 120, 320];
/// Windows's "access denied", "sharing violation" and "lock violation".
const IN_USE: [i32; 3] = [5, 32, 33];

/// Replaces a file in one step, so that a reader or a crash finds the old contents or the new.
///
/// A symbolic link stays one and an existing file keeps its permissions and owner; a new file is
/// private.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace(path, contents.as_ref(), fs::metadata(path).ok())
}

/// For a person's own file. One that has other hard links is written in place, to stay one file.
pub fn rewrite(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    #[cfg(unix)]
    if fs::metadata(path).is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) > 1) {
        return fs::write(path, contents);
    }
    write_atomically(path, contents)
}

/// Like [`write_atomically`], but the file is left open to its owner only, whatever it was.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace(path, contents.as_ref(), None)
}

/// A number that a file or folder keeps when it is moved on its disk, and that no other has.
pub fn identity_of(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    let mut hasher = DefaultHasher::new();
    #[cfg(unix)]
    std::os::unix::fs::MetadataExt::ino(&metadata).hash(&mut hasher);
    metadata.created().ok().hash(&mut hasher);
    Some(hasher.finish())
}

/// Gives a file a mode that a `FileStat` gave.
pub fn put_mode(file: &File, mode: u16) -> io::Result<()> {
    #[cfg(unix)]
    return file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode.into()));
    #[cfg(not(unix))]
    {
        let _ = (file, mode);
        Ok(())
    }
}

/// Gives a new file the permissions of the one that it replaces, executable or not as asked.
pub fn set_mode(file: &File, replaces: &Path, executable: bool) -> io::Result<()> {
    let old = replaces
        .symlink_metadata()
        .ok()
        .filter(fs::Metadata::is_file);
    let permissions = old.map_or_else(|| file.metadata(), Ok)?.permissions();
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::PermissionsExt;
        let plain = permissions.mode() & 0o666;
        let for_readers = (plain & 0o444) >> 2 | 0o100;
        fs::Permissions::from_mode(if executable {
            plain | for_readers
        } else {
            plain
        })
    };
    #[cfg(not(unix))]
    let _ = executable;
    file.set_permissions(permissions)
}

pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if link.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

fn replace(path: &Path, contents: &[u8], old: Option<fs::Metadata>) -> io::Result<()> {
    let path = follow_links(std::path::absolute(path)?)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(contents)?;
    if let Some(old) = old {
        keep_owner(draft.as_file(), &old);
        draft.as_file().set_permissions(old.permissions())?;
    }
    flush(draft.as_file(), File::sync_all)?;
    put_in_place(draft, &path)?;
    // Makes the new name durable. Windows and some file systems cannot, and the write stands.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Unlike `canonicalize`, this follows a link whose target does not exist yet.
fn follow_links(mut path: PathBuf) -> io::Result<PathBuf> {
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// The bytes that we may still write on the disk that holds `path`, or would hold it.
pub fn free_space(path: &Path) -> io::Result<u64> {
    fs4::available_space(path.ancestors().find(|path| path.exists()).unwrap_or(path))
}

/// Whether our user may write to this file or folder.
pub fn is_writable(path: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    #[cfg(windows)]
    path.metadata()
        .is_ok_and(|found| !found.permissions().readonly())
}

/// The files that our standard output and error go to. Only Linux tells.
pub fn own_output() -> Vec<PathBuf> {
    let links = ["/proc/self/fd/1", "/proc/self/fd/2"].map(fs::read_link);
    let mut files = Vec::from_iter(links.into_iter().flatten().filter(|path| path.is_file()));
    files.dedup();
    files
}

/// Flushes a file by `File::sync_data` or `File::sync_all`. On macOS either is `F_FULLFSYNC`, which a
/// network file system may not know.
pub fn flush(file: &File, sync: fn(&File) -> io::Result<()>) -> io::Result<()> {
    let flushed = sync(file);
    #[cfg(unix)]
    let flushed = or_if_unsupported(flushed, || Ok(rustix::fs::fsync(file)?));
    flushed
}

/// Falls back to `plainly` only if the flush is not supported. After any other failure, a second
/// flush may succeed although the data is lost.
#[cfg(unix)]
fn or_if_unsupported(
    flushed: io::Result<()>,
    plainly: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    match flushed.as_ref().map_err(io::Error::raw_os_error) {
        Err(Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL)) => plainly(),
        _ => flushed,
    }
}

/// On Windows this fails while a virus scanner or a reader has either file open, so it is tried
/// again for half a second.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let rename = || fs::rename(from, to);
    if cfg!(windows) {
        while_in_use(rename)
    } else {
        rename()
    }
}

fn while_in_use(mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    for pause in PAUSES_MS {
        match attempt() {
            Err(error) if IN_USE.map(Some).contains(&error.raw_os_error()) => {
                thread::sleep(Duration::from_millis(pause));
            }
            done => return done,
        }
    }
    attempt()
}

/// Has `draft` take the place of `path`. On Windows its own `persist` never replaces an open file.
pub fn put_in_place(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    let (_, draft) = draft.keep()?;
    rename(&draft, path).inspect_err(|_| drop(fs::remove_file(&draft)))
}

#[cfg(test)]
mod tests {
    #[cfg(unix)]
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn failure(code: i32) -> io::Result<()> {
        Err(io::Error::from_raw_os_error(code))
    }

    #[test]
    fn only_a_file_in_use_is_tried_again_and_not_for_ever() {
        let outcome = |codes: &[i32]| {
            let mut codes = codes.iter();
            let ended = while_in_use(|| codes.next().map_or(Ok(()), |&code| failure(code)));
            ended.map_err(|error| error.raw_os_error().unwrap())
        };
        assert_eq!(outcome(&[5, 32, 33]), Ok(()));
        assert_eq!(outcome(&[32, 2]), Err(2));
        assert_eq!(outcome(&[32; 100]), Err(32));
    }

    #[cfg(unix)]
    #[test]
    fn only_a_flush_that_is_not_supported_is_made_good_by_a_plain_one() {
        assert!(or_if_unsupported(failure(libc::ENOTSUP), || Ok(())).is_ok());
        assert!(or_if_unsupported(failure(libc::EIO), || Ok(())).is_err());
    }

    #[test]
    fn a_draft_that_cannot_be_put_in_place_is_not_left_behind() {
        let folder = tempfile::tempdir().unwrap();
        let draft = NamedTempFile::new_in(&folder).unwrap();
        assert!(put_in_place(draft, &folder.path().join("gone/file")).is_err());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[cfg(unix)]
    #[test]
    fn a_linked_file_keeps_its_link_and_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        let target = folder.path().join("target");
        symlink("target", &link).unwrap();
        write_atomically(&link, "old").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();

        write_atomically(&link, "new").unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&target).unwrap(), "new");
        assert_eq!(
            target.metadata().unwrap().permissions().mode() & 0o777,
            0o640
        );
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }

    #[cfg(unix)]
    #[test]
    fn a_loop_of_links_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("link", &link).unwrap();
        assert!(write_atomically(&link, "text").is_err());
        assert!(link.is_symlink());
    }
}
