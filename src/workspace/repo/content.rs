//! Digests of single files. They are stored, so they must not vary between builds.

use std::fs::{self, File, Metadata};
use std::path::Path;
use std::time::UNIX_EPOCH;

use blake3::Hasher;

use super::status;

/// The whole content of one file, however large. A missing file has a digest too.
pub fn digest(path: &Path) -> u64 {
    let Ok(metadata) = path.symlink_metadata() else {
        return 0;
    };
    let mut hasher = Hasher::new();
    if metadata.is_symlink() {
        let target = fs::read_link(path).unwrap_or_default();
        hasher.update(b"link");
        hasher.update(target.as_os_str().as_encoded_bytes());
    } else if metadata.is_dir() {
        add_folder(&mut hasher, path);
    } else {
        // Opening a pipe or a device could block for ever.
        let read = metadata.is_file()
            && File::open(path).is_ok_and(|file| hasher.update_reader(file).is_ok());
        if !read {
            hasher.update(stamp(&metadata).as_bytes());
        }
    }
    let mut bytes = [0; 8];
    hasher.finalize_xof().fill(&mut bytes);
    u64::from_le_bytes(bytes)
}

/// A submodule counts by its HEAD and its changes. Any other folder's files are changes of their own.
fn add_folder(hasher: &mut Hasher, folder: &Path) {
    let Some(Ok(Some(status))) = status::is_top(folder).then(|| status::read(folder)) else {
        hasher.update(b"folder");
        return;
    };
    hasher.update(status.head.unwrap_or_default().as_bytes());
    for path in &status.changes {
        hasher.update(path.as_os_str().as_encoded_bytes());
        hasher.update(&[0]);
        hasher.update(&digest(&folder.join(path)).to_le_bytes());
    }
}

fn stamp(metadata: &Metadata) -> String {
    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    let age = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("{} {}", metadata.len(), age.as_nanos())
}

/// A relative path as git and the events spell it.
pub fn spell(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/")
}
