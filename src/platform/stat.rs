//! Looks at files without reading them. A scan does so for every file of a checkout.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

/// What tells whether a file must be read again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileStat {
    /// Differs after any write to the file, and on Unix after any change to it at all.
    pub stamp: u64,
    pub length: u64,
    pub modified: SystemTime,
    pub file_type: FileType,
    /// Who may read, write and run it. Only Unix has such a mode.
    pub mode: u16,
    pub is_read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileType {
    Plain,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

impl From<Metadata> for FileStat {
    fn from(metadata: Metadata) -> Self {
        let length = metadata.len();
        let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
        #[cfg(unix)]
        let (stamp, mode) = {
            use std::os::unix::fs::MetadataExt;
            let (file, mode) = (&metadata, metadata.mode());
            let times = [
                file.mtime(),
                file.mtime_nsec(),
                file.ctime(),
                file.ctime_nsec(),
            ];
            (
                hash((times, [length, file.ino(), mode.into()])),
                mode & 0o777,
            )
        };
        #[cfg(not(unix))]
        let (stamp, mode) = (hash((length, modified)), 0_u32);
        Self {
            stamp,
            length,
            modified,
            file_type: match metadata.file_type() {
                kind if kind.is_file() => FileType::Plain,
                kind if kind.is_dir() => FileType::Folder,
                kind if kind.is_symlink() => FileType::Link,
                _ => FileType::Special,
            },
            mode: mode as u16,
            is_read_only: metadata.permissions().readonly(),
        }
    }
}

fn hash(facts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    facts.hash(&mut hasher);
    hasher.finish()
}

/// A folder whose entries are looked at by name. Linux holds it open, and so need not follow the
/// whole path of each, which takes a third of the time.
pub struct OpenFolder {
    path: PathBuf,
    /// `None` if we have too many files open.
    #[cfg(target_os = "linux")]
    handle: Option<std::os::fd::OwnedFd>,
}

impl OpenFolder {
    pub fn at(path: &Path) -> Self {
        Self {
            path: path.into(),
            #[cfg(target_os = "linux")]
            handle: linux::open(path),
        }
    }

    /// `None` unless that entry is a folder itself, and no link to one.
    pub fn enter(&self, name: &Path) -> Option<Self> {
        let is_folder = self.stat(name)?.file_type == FileType::Folder;
        is_folder.then(|| Self::at(&self.path.join(name)))
    }

    /// It follows no link.
    pub fn stat(&self, name: &Path) -> Option<FileStat> {
        #[cfg(target_os = "linux")]
        if let Some(handle) = &self.handle {
            return linux::stat(handle, name);
        }
        self.path
            .join(name)
            .symlink_metadata()
            .ok()
            .map(FileStat::from)
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::time::{Duration, UNIX_EPOCH};

    use rustix::fs::{self, AtFlags, Mode, OFlags};

    use super::{FileStat, FileType, hash};

    pub fn open(folder: &Path) -> Option<OwnedFd> {
        fs::open(
            folder,
            OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
            Mode::empty(),
        )
        .ok()
    }

    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' types differ by processor"
    )]
    pub fn stat(folder: &OwnedFd, name: &Path) -> Option<FileStat> {
        let file = fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let (length, mode) = (file.st_size as u64, file.st_mode);
        let (seconds, nanos) = (file.st_mtime as i64, file.st_mtime_nsec as i64);
        let times = [
            seconds,
            nanos,
            file.st_ctime as i64,
            file.st_ctime_nsec as i64,
        ];
        let whole = Duration::from_secs(seconds.unsigned_abs());
        let whole = if seconds < 0 {
            UNIX_EPOCH - whole
        } else {
            UNIX_EPOCH + whole
        };
        Some(FileStat {
            stamp: hash((times, [length, file.st_ino as u64, mode.into()])),
            length,
            modified: whole + Duration::from_nanos(nanos.unsigned_abs()),
            file_type: match fs::FileType::from_raw_mode(mode) {
                fs::FileType::RegularFile => FileType::Plain,
                fs::FileType::Directory => FileType::Folder,
                fs::FileType::Symlink => FileType::Link,
                _ => FileType::Special,
            },
            mode: (mode & 0o777) as u16,
            is_read_only: mode & 0o222 == 0,
        })
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn an_open_folder_shows_what_a_path_does_and_enters_no_link() {
        let top = tempfile::tempdir().unwrap();
        let script = "mkdir folder; ln -s folder link; mkfifo pipe; echo text >plain
            touch -t 196001010000 old; chmod 444 old";
        let mut shell = Command::new("/bin/sh");
        let made = shell.args(["-ec", script]).current_dir(&top).status();
        assert!(made.unwrap().success());

        let folder = OpenFolder::at(top.path());
        for name in ["folder", "link", "pipe", "plain", "old", "missing"] {
            let by_path = top.path().join(name).symlink_metadata().ok();
            assert_eq!(folder.stat(name.as_ref()), by_path.map(FileStat::from));
            assert_eq!(folder.enter(name.as_ref()).is_some(), name == "folder");
        }
    }
}
