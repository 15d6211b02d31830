//! Whole lines from a growing file of JSON, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// A longer line is abridged. It is not skipped, since it may answer a tool call.
pub const MAX_LINE: usize = 1 << 20;
/// How much of the start of each string an abridged line keeps, and at least how much of its end.
const STRING_START: usize = 2048;
const STRING_END: usize = 1024;
const FINGERPRINT: usize = 256;

/// A file that is only appended to, and how far it has been read.
#[derive(Default)]
pub struct GrowingFile {
    path: PathBuf,
    /// Just past the last whole line.
    offset: u64,
    /// Where that line starts, and how.
    last_line: (u64, Vec<u8>),
}

impl GrowingFile {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False once the file has been cut short or rewritten.
    pub fn is_intact(&self) -> bool {
        let (start, expected) = &self.last_line;
        let check = || -> io::Result<bool> {
            let mut file = File::open(&self.path)?;
            let mut found = vec![0; expected.len()];
            file.seek(SeekFrom::Start(*start))?;
            file.read_exact(&mut found)?;
            Ok(found == *expected && file.metadata()?.len() >= self.offset)
        };
        check().unwrap_or(false)
    }

    /// Calls `each` with every new line. One without its newline waits for the next call.
    pub fn read(&mut self, mut each: impl FnMut(&str)) -> io::Result<()> {
        let length = self.path.metadata().map_or(0, |file| file.len());
        if length <= self.offset {
            return Ok(());
        }
        let mut file = BufReader::with_capacity(64 << 10, File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        loop {
            let mut length = read_piece(&mut file, &mut line)?;
            let fingerprint = line[..length.min(FINGERPRINT)].to_vec();
            if length == MAX_LINE && !line.ends_with(b"\n") {
                length += abridge(&mut file, &mut line)?;
            }
            if !line.ends_with(b"\n") {
                return Ok(());
            }
            self.last_line = (self.offset, fingerprint);
            self.offset += length as u64;
            match str::from_utf8(&line) {
                Ok(text) => each(text),
                Err(_) => each(&String::from_utf8_lossy(&line)),
            }
        }
    }
}

fn read_piece(file: &mut impl BufRead, piece: &mut Vec<u8>) -> io::Result<usize> {
    piece.clear();
    file.take(MAX_LINE as u64).read_until(b'\n', piece)
}

/// Reads the rest of the line that `line` starts, leaving its short form there. Returns how many
/// more bytes it took.
fn abridge(file: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    let mut piece = std::mem::take(line);
    let mut shortener = Shortener::default();
    let mut length = 0;
    while !piece.is_empty() {
        piece.iter().for_each(|&byte| shortener.pass(byte, line));
        line.truncate(MAX_LINE);
        if piece.ends_with(b"\n") {
            line.push(b'\n');
            break;
        }
        length += read_piece(file, &mut piece)?;
    }
    Ok(length)
}

/// Drops the middle of every long JSON string, never within an escape.
#[derive(Default)]
struct Shortener {
    /// The bytes kept of the start of the string that we are in.
    kept: Option<usize>,
    /// The bytes still to come of an escape.
    escape: u8,
    after_backslash: bool,
    /// Past the string's start: the last two stretches of it.
    end: Option<[Vec<u8>; 2]>,
}

impl Shortener {
    fn pass(&mut self, byte: u8, line: &mut Vec<u8>) {
        let Some(kept) = &mut self.kept else {
            self.kept = (byte == b'"').then_some(0);
            return line.push(byte);
        };
        if self.after_backslash {
            self.after_backslash = false;
            self.escape = if byte == b'u' { 4 } else { 0 };
        } else if self.escape > 0 {
            self.escape -= 1;
        } else if byte == b'"' {
            line.extend(std::mem::take(self).end.into_iter().flatten().flatten());
            return line.push(byte);
        } else {
            self.after_backslash = byte == b'\\';
            match &mut self.end {
                None if *kept >= STRING_START => self.end = Some(Default::default()),
                Some([older, newer]) if newer.len() >= STRING_END => *older = std::mem::take(newer),
                _ => {}
            }
        }
        match &mut self.end {
            Some([_, newer]) => newer.push(byte),
            None => {
                *kept += 1;
                line.push(byte);
            }
        }
    }
}
