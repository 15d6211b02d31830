//! The JSON Lines copy of a volume.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::codec::{self, LogEntry, Newer};
use super::error::{At, Error, Result};
use super::files;
use crate::platform::flush;

/// The intact entries of a mirror file, in the order found.
#[derive(Default)]
pub struct MirrorScan {
    pub entries: Vec<LogEntry>,
    /// A complete line fails its checksum.
    pub garbled: bool,
    /// The last line has no end: it is being written, or never will be.
    pub torn: bool,
}

pub fn read(path: &Path) -> Result<MirrorScan> {
    let decode = |line| codec::decode_line(line).map_err(|Newer| Error::Newer(path.to_owned()));
    let bytes = files::read_what_remains(path)?;
    let mut scan = MirrorScan::default();
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\n") {
            Some(line) if codec::is_sealed(line) => {
                scan.entries.push(decode(line)?);
                continue;
            }
            Some(_) => scan.garbled = true,
            None => scan.torn = true,
        }
        for intact in codec::lines_within(line) {
            scan.entries.push(decode(intact)?);
        }
    }
    Ok(scan)
}

pub fn rewrite(path: &Path, entries: &[LogEntry]) -> Result<()> {
    let lines = entries
        .iter()
        .map(codec::line)
        .collect::<Result<Vec<_>>>()?;
    files::replace(path, &lines.concat())
}

/// The mirror file that is being appended to.
pub struct Mirror {
    path: PathBuf,
    /// The length before a failed append that could not be cut off at once.
    undo_to: Option<u64>,
    length: u64,
}

impl Mirror {
    pub fn open(path: &Path) -> Result<Self> {
        files::create_parent(path)?;
        let length = open_to_append(path)?.metadata().at(path)?.len();
        files::sync_name(path);
        Ok(Self {
            path: path.to_owned(),
            undo_to: None,
            length,
        })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Appends and flushes all of `lines`, or none. The file is opened anew each time, so that
    /// if it was deleted under us, new events do not go where nobody can read them.
    pub fn append(&mut self, lines: &[u8]) -> Result<()> {
        self.undo()?;
        files::create_parent(&self.path)?;
        let mut file = open_to_append(&self.path)?;
        let before = file.metadata().at(&self.path)?.len();
        if let Err(error) = file
            .write_all(lines)
            .and_then(|()| flush(&file, File::sync_data))
        {
            self.undo_to = Some(before);
            let _ = self.undo();
            return Err(error).at(&self.path);
        }
        self.length = before + lines.len() as u64;
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        if let Some(length) = self.undo_to {
            let file = File::options()
                .write(true)
                .open(&self.path)
                .at(&self.path)?;
            file.set_len(length)
                .and_then(|()| flush(&file, File::sync_data))
                .at(&self.path)?;
            self.undo_to = None;
        }
        Ok(())
    }
}

fn open_to_append(path: &Path) -> Result<File> {
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .at(path)
}
