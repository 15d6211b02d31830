//! Turns files into git objects, and writes those if there is a store to write to.

use bstr::{BStr, BString, ByteSlice};
use git2::{ObjectType, Odb, Oid};
use serde::{Deserialize, Serialize};

use super::Result;

pub(super) type Id = [u8; 20];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Plain,
    Executable,
    Link,
    /// Too large, unreadable or in LFS. Its id is a digest of its size and time. In a tree it is
    /// written as a submodule, the one kind of entry whose object git does not look for.
    LeftOut,
}

impl Kind {
    pub(super) const ALL: [Self; 4] = [Self::Plain, Self::Executable, Self::Link, Self::LeftOut];

    pub(super) fn mode(self) -> &'static str {
        match self {
            Self::Plain => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::LeftOut => "160000",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub(super) id: Id,
}

pub(super) fn hash(kind: ObjectType, bytes: &[u8]) -> Result<Id> {
    Ok(id_of(Oid::hash_object(kind, bytes)?))
}

pub(super) fn id_of(oid: Oid) -> Id {
    std::array::from_fn(|place| oid.as_bytes()[place])
}

pub(super) struct Writer<'a> {
    /// Without one, objects are only hashed.
    odb: Option<Odb<'a>>,
    /// The bytes written so far, before compression.
    pub written: u64,
}

impl<'a> Writer<'a> {
    pub fn new(odb: Option<Odb<'a>>) -> Self {
        Self { odb, written: 0 }
    }

    pub fn write(&mut self, kind: ObjectType, bytes: &[u8]) -> Result<()> {
        if let Some(odb) = &self.odb {
            odb.write(kind, bytes)?;
            self.written += bytes.len() as u64;
        }
        Ok(())
    }

    /// The id of the tree of these files, which are sorted by path. Each tree's id is added to
    /// `made`, and the tree is written unless `known`, which is sorted, has it.
    pub fn write_tree<T>(
        &mut self,
        files: &[T],
        file: fn(&T) -> (&BString, Entry),
        known: &[Id],
        made: &mut Vec<Id>,
    ) -> Result<Id> {
        let mut open = vec![(BStr::new(""), Vec::new())];
        let mut close = |open: &mut Vec<(&BStr, Vec<u8>)>| -> Result<Id> {
            let (folder, bytes) = open.pop().unwrap_or_default();
            let id = hash(ObjectType::Tree, &bytes)?;
            if known.binary_search(&id).is_err() {
                self.write(ObjectType::Tree, &bytes)?;
            }
            made.push(id);
            if let Some((parent, entries)) = open.last_mut() {
                push_entry(
                    entries,
                    "40000",
                    &folder[parent.len()..folder.len() - 1],
                    &id,
                );
            }
            Ok(id)
        };
        for (path, entry) in files.iter().map(file) {
            while open
                .last()
                .is_some_and(|(folder, _)| !path.starts_with(folder))
            {
                close(&mut open)?;
            }
            let mut start = open.last().map_or(0, |(folder, _)| folder.len());
            while let Some(length) = path[start..].find_byte(b'/') {
                start += length + 1;
                open.push((path[..start].as_bstr(), Vec::new()));
            }
            if let Some((_, entries)) = open.last_mut() {
                push_entry(entries, entry.kind.mode(), &path[start..], &entry.id);
            }
        }
        while open.len() > 1 {
            close(&mut open)?;
        }
        close(&mut open)
    }
}

fn push_entry(tree: &mut Vec<u8>, mode: &str, name: &[u8], id: &Id) {
    for part in [mode.as_bytes(), b" ", name, b"\0", id] {
        tree.extend_from_slice(part);
    }
}
