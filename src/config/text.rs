//! Bytes to text, however an editor or PowerShell saved them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::Problem;

/// A file's text, with `\n` for every kind of line ending.
pub fn read_text(path: &Path) -> Result<String, Problem> {
    read_up_to(path, 1)
}

/// The same for a file that may have more than one megabyte.
pub(super) fn read_up_to(path: &Path, megabytes: u64) -> Result<String, Problem> {
    let most_bytes = megabytes << 20;
    let bytes = read_bytes(path, most_bytes).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Problem::new(path, "no such file; check the path"),
        _ => Problem::new(path, format!("cannot be read: {error}")),
    })?;
    if bytes.len() as u64 > most_bytes {
        return Err(Problem::new(
            path,
            format!("is larger than {megabytes} MB; check that it is the right file"),
        ));
    }
    decode(&bytes)
        .map_err(|line| Problem::new(path, "is not text; save it as UTF-8 or UTF-16").at(line))
}

fn read_bytes(path: &Path, most_bytes: u64) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for a writer, perhaps for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is a folder or a device; name a file"));
    }
    let mut bytes = Vec::new();
    let mut bounded = File::open(path)?.take(most_bytes + 1);
    bounded.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Fails with the first line that is not text.
fn decode(bytes: &[u8]) -> Result<String, usize> {
    let (text, _, malformed) = unmarked_encoding(bytes).decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.find(|letter| letter == '\0' || malformed && letter == char::REPLACEMENT_CHARACTER) {
        Some(offset) => Err(LineIndex::of(&text).at(offset)),
        None => Ok(text),
    }
}

/// The encoding of a file that has no byte order mark. Windows PowerShell's `Set-Content` writes
/// Windows-1252, so bytes that are no UTF-8 are taken for that.
fn unmarked_encoding(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    }
}

/// Finds the line of a byte offset.
pub(super) struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(end, _)| end).collect())
    }

    pub fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_the_same() {
        let wide = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(order).collect()
        };
        let saved = [
            "café\n€".into(),
            "café\r€".into(),
            "\u{feff}café\r\n€".into(),
            wide("\u{feff}café\r\n€", u16::to_le_bytes),
            wide("\u{feff}café\r\n€", u16::to_be_bytes),
            wide("café\n€", u16::to_le_bytes),
            wide("café\n€", u16::to_be_bytes),
            b"caf\xe9\r\n\x80".to_vec(),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes).as_deref(), Ok("café\n€"), "{bytes:?}");
        }
    }

    #[test]
    fn a_binary_or_cut_file_is_refused() {
        assert_eq!(decode(b"\x7fELF\n\x02\x01\0\0"), Err(2));
        assert_eq!(decode(b"\xff\xfea\0b"), Err(1));
    }
}
