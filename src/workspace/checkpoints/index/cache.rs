//! Keeps an index on disk between scans. It is only a cache, which is dropped if damaged.
//!
//! Every scan reads it whole, so each file is one plain tuple: serde would take an id byte by byte.

use std::fs::File;
use std::io::{self, BufReader, BufWriter};
use std::path::Path;

use bincode::config::{Config, legacy};
use bincode::serde::Compat;
use bincode::{decode_from_reader, encode_into_std_write};

use super::{FileIndex, IndexedFile};
use crate::platform::rename;
use crate::workspace::checkpoints::objects::{EntryKind, TreeEntry};
use crate::workspace::checkpoints::{Error, Result};

const LARGEST_VALUE: usize = 256 << 20;
const BUFFER_BYTES: usize = 64 << 10;

fn config() -> impl Config {
    legacy().with_limit::<LARGEST_VALUE>()
}

impl FileIndex {
    /// An empty one, unless the file holds an index with this key.
    pub fn load(file: &Path, key: String) -> Self {
        Self::decode(file, &key).unwrap_or(Self {
            key,
            ..Self::default()
        })
    }

    fn decode(file: &Path, wanted: &str) -> Option<Self> {
        let mut input = BufReader::with_capacity(BUFFER_BYTES, File::open(file).ok()?);
        let key = decode_from_reader(&mut input, config()).ok();
        let key = key.filter(|key: &String| key == wanted)?;
        let (Compat(layout), tree, ignored, modes, trees, count): (_, _, _, _, _, u32) =
            decode_from_reader(&mut input, config()).ok()?;
        let mut files = Vec::new();
        files.try_reserve_exact(count as usize).ok()?;
        for _ in 0..count {
            let (path, stamp, kind, id, mode, is_ignored): (Vec<u8>, _, u8, _, _, _) =
                decode_from_reader(&mut input, config()).ok()?;
            let kind = *EntryKind::ALL.get(usize::from(kind))?;
            files.push(IndexedFile {
                path: path.into(),
                stamp,
                entry: TreeEntry { kind, id },
                mode,
                is_ignored,
            });
        }
        Some(Self {
            key,
            files,
            layout,
            tree,
            ignored,
            modes,
            trees,
        })
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        let draft = file.with_extension("new");
        let saved = self.encode(&draft).and_then(|()| rename(&draft, file));
        saved.map_err(Error::at(file))
    }

    fn encode(&self, file: &Path) -> io::Result<()> {
        let mut output = BufWriter::with_capacity(BUFFER_BYTES, File::create(file)?);
        let count = u32::try_from(self.files.len()).map_err(io::Error::other)?;
        let layout = Compat(&self.layout);
        let head = (
            &self.key,
            layout,
            self.tree,
            self.ignored,
            self.modes,
            &self.trees,
            count,
        );
        encode_into_std_write(head, &mut output, config()).map_err(io::Error::other)?;
        for file in &self.files {
            let TreeEntry { kind, id } = file.entry;
            let record = (
                file.path.as_slice(),
                file.stamp,
                kind as u8,
                id,
                file.mode,
                file.is_ignored,
            );
            encode_into_std_write(record, &mut output, config()).map_err(io::Error::other)?;
        }
        Ok(output.into_inner().map(drop)?)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_index_is_read_back_only_whole_and_under_its_key() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("stored");
        let mut index = FileIndex::load(&file, "key".into());
        index.tree = [7; 20];
        for (kind, number) in EntryKind::ALL.into_iter().zip(0_u8..) {
            index.files.push(IndexedFile {
                path: vec![b'a', 0xff - number].into(),
                stamp: (number > 0).then_some(u64::MAX),
                entry: TreeEntry {
                    kind,
                    id: [number; 20],
                },
                mode: 0o640,
                is_ignored: number == 1,
            });
        }
        index.save(&file).unwrap();

        let read = FileIndex::load(&file, "key".into());
        assert_eq!((read.tree, &read.files), (index.tree, &index.files));
        assert_eq!(FileIndex::load(&file, "other".into()).files, []);
        let bytes = fs::read(&file).unwrap();
        for length in 0..bytes.len() {
            fs::write(&file, &bytes[..length]).unwrap();
            assert_eq!(FileIndex::load(&file, "key".into()).files, []);
        }
    }
}
