//! Files that must never be seen half written, and room for them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::owner::keep_owner;
use super::{flush, put_in_place};

/// With less than this free, the person is warned.
pub const LOW_DISK_BYTES: u64 = 1_000_000_000;
const MAX_LINKS: usize = 40;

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
    if fs::metadata(path).is_ok_and(|it| std::os::unix::fs::MetadataExt::nlink(&it) > 1) {
        return fs::write(path, contents);
    }
    write_atomically(path, contents)
}

/// Like [`write_atomically`], but the file is left open to its owner only, whatever it was.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace(path, contents.as_ref(), None)
}

/// As git sees it: only Unix has the bit, and only a plain file counts.
pub fn is_executable(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    let has_bit = std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    let has_bit = false;
    has_bit && metadata.is_file()
}

/// Differs after any write to the file, and on Unix after any change to it at all.
pub fn change_stamp(metadata: &fs::Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (metadata.len(), metadata.modified().ok()).hash(&mut hasher);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (
            metadata.ctime(),
            metadata.ctime_nsec(),
            metadata.ino(),
            metadata.mode(),
        )
            .hash(&mut hasher);
    }
    hasher.finish()
}

/// Gives a new file the permissions of the one that it replaces, executable or not as asked.
pub fn set_mode(file: &fs::File, replaces: &Path, executable: bool) -> io::Result<()> {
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
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(contents)?;
    if let Some(old) = old {
        keep_owner(draft.as_file(), &old);
        draft.as_file().set_permissions(old.permissions())?;
    }
    flush(draft.as_file(), fs::File::sync_all)?;
    put_in_place(draft, &path)?;
    // Makes the new name durable. Windows and some file systems cannot, and the write stands.
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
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

/// The files that our standard output and error go to. Only Linux tells.
pub fn own_output() -> Vec<std::path::PathBuf> {
    let links = ["/proc/self/fd/1", "/proc/self/fd/2"].map(std::fs::read_link);
    let mut files = Vec::from_iter(links.into_iter().flatten().filter(|path| path.is_file()));
    files.dedup();
    files
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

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

    #[test]
    fn a_loop_of_links_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("link", &link).unwrap();
        assert!(write_atomically(&link, "text").is_err());
        assert!(link.is_symlink());
    }
}
