//! The files that no commit holds, as a tar archive. As git objects, their secrets would outlast them.
//!
//! Invariant: its label comes last, so a parcel that was cut short is never taken for whole.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::MirrorState;
use super::large_files::LfsStore;
use crate::workspace::repo::{Error, Result};

/// Its folders, for the checkout, for files from elsewhere, and for LFS objects.
pub(super) const INSIDE: &str = "inside";
pub(super) const OUTSIDE: &str = "outside";
pub(super) const LARGE: &str = "large";
const LABEL: &str = "label.json";

/// What is to be sent.
#[derive(Default)]
pub struct Parcel {
    pub(super) label: MirrorState,
    /// Each name in the archive, with its source.
    pub(super) files: Vec<(PathBuf, PathBuf)>,
}

impl Parcel {
    /// An object that the person has not downloaded is left out.
    pub(super) fn add_large<'a>(
        &mut self,
        store: &LfsStore,
        ids: impl IntoIterator<Item = &'a String>,
    ) {
        let named = |id: &String| (Path::new(LARGE).join(id), store.file(id));
        let files = ids.into_iter().map(named);
        self.files.extend(files.filter(|(_, file)| file.is_file()));
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut archive = tar::Builder::new(io::BufWriter::new(out));
        archive.follow_symlinks(false);
        for (name, source) in &self.files {
            let added = archive.append_path_with_name(source, name);
            let cause = |error| format!("cannot send {}: {error}", source.display());
            added.map_err(|error| io::Error::new(error.kind(), cause(error)))?;
        }
        let label = serde_json::to_vec(&self.label)?;
        let mut header = tar::Header::new_gnu();
        header.set_size(label.len() as u64);
        header.set_mode(0o600);
        archive.append_data(&mut header, LABEL, &label[..])?;
        archive.into_inner()?.flush()
    }
}

/// Unpacks into a new folder in `parent`, and gives that and the label.
pub(super) fn unpack(mut input: impl io::Read, parent: &Path) -> Result<(TempDir, MirrorState)> {
    let folder = TempDir::with_prefix_in("parcel", parent).map_err(Error::sending(parent))?;
    let mut read = || -> io::Result<MirrorState> {
        tar::Archive::new(&mut input).unpack(folder.path())?;
        io::copy(&mut input, &mut io::sink())?;
        Ok(serde_json::from_slice(&fs::read(
            folder.path().join(LABEL),
        )?)?)
    };
    let label = read().map_err(Error::ParcelCutShort)?;
    Ok((folder, label))
}

/// Moves each file in `from` to the same place in `to`.
pub(super) fn move_files(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let place = to.join(entry.file_name());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            move_files(&entry.path(), &place)?;
        } else {
            move_file(&entry.path(), &place).map_err(Error::sending(&place))?;
        }
    }
    Ok(())
}

pub(super) fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    // A store of LFS objects may be on another disk.
    fs::rename(from, to).or_else(|_| fs::copy(from, to).map(drop))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parcel_that_is_cut_short_anywhere_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        fs::write(&file, [7; 700]).unwrap();
        let parcel = Parcel {
            files: vec![("inside/file".into(), file)],
            ..Parcel::default()
        };
        let mut bytes = Vec::new();
        parcel.write(&mut bytes).unwrap();
        let whole = bytes.iter().rposition(|byte| *byte == b'}').unwrap();
        for length in (0..=whole).step_by(32).chain([whole]) {
            assert!(unpack(&bytes[..length], folder.path()).is_err(), "{length}");
        }
        let (unpacked, _) = unpack(&bytes[..], folder.path()).unwrap();
        let arrived = fs::read(unpacked.path().join("inside/file")).unwrap();
        assert_eq!(arrived, [7; 700]);
    }
}
