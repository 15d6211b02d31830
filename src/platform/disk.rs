//! Flushing and renaming, which fail for reasons of their own on macOS and Windows.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;
use std::{io, thread};

use tempfile::NamedTempFile;

/// Between one try at a rename and the next.
const PAUSES_MS: [u64; 6] = [1, 4, 15, 40, 120, 320];
/// Windows's "access denied", "sharing violation" and "lock violation".
const IN_USE: [i32; 3] = [5, 32, 33];

/// Flushes a file by `File::sync_data` or `File::sync_all`. On macOS either is `F_FULLFSYNC`, which a
/// network file system may not know.
pub fn flush(file: &File, sync: fn(&File) -> io::Result<()>) -> io::Result<()> {
    let flushed = sync(file);
    #[cfg(unix)]
    let flushed = or_if_unsupported(flushed, || Ok(rustix::fs::fsync(file)?));
    flushed
}

/// Any other error stands: after a failed write, a second flush may succeed with the data lost.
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
            Err(error) if error.raw_os_error().is_some_and(|it| IN_USE.contains(&it)) => {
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
}
