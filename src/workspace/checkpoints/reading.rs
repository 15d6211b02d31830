//! Reads the files of a folder that have changed since the last reading.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::{BufReader, BufWriter};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bstr::{BString, ByteSlice, ByteVec};
use git2::{ObjectType, Odb, Oid};
use serde::{Deserialize, Serialize};

use super::objects::{self, Entry, Id, Kind, Writer};
use super::patterns::{Patterns, is_named};
use super::{Error, Result};
use crate::platform::{change_stamp, is_executable};
use crate::workspace::repo::Listed;

/// Some file systems keep times in steps of two seconds, so a file that is younger than that may
/// change again and keep its stamp.
const SETTLES_IN: Duration = Duration::from_secs(2);
/// Files that are not read by then are left out, and the next reading takes them up.
const LONGEST_READING: Duration = Duration::from_secs(30);
const LARGEST_CACHE: usize = 1 << 30;

/// One reading of a folder. On disk it is only a cache, and one that does not decode is dropped.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reading {
    /// Names the folder and the settings that it holds for.
    key: String,
    /// Sorted by path.
    files: Vec<File>,
    /// The ids of all its trees, sorted.
    trees: Vec<Id>,
    pub tree: Id,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct File {
    path: BString,
    /// `None` if it must be read again even if it looks the same.
    stamp: Option<u64>,
    entry: Entry,
}

/// What is too large to copy may be left to a repository that has it.
pub(super) struct Lender<'a> {
    pub odb: Odb<'a>,
    /// No commit holds these, so the repository may drop them at any time.
    pub uncommitted: HashSet<BString>,
}

/// What a reading needs to know of a listed file.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    stamp: u64,
    length: u64,
    modified: SystemTime,
    kind: Kind,
}

impl From<Metadata> for Facts {
    fn from(metadata: Metadata) -> Self {
        Self {
            stamp: change_stamp(&metadata),
            length: metadata.len(),
            modified: metadata.modified().unwrap_or(UNIX_EPOCH),
            kind: match metadata {
                it if it.is_symlink() => Kind::Link,
                it if is_executable(&it) => Kind::Executable,
                it if it.is_file() => Kind::Plain,
                // Opening a pipe or a device could block for ever.
                _ => Kind::LeftOut,
            },
        }
    }
}

impl Reading {
    pub fn load(file: &Path, key: String) -> Self {
        let config = bincode::config::legacy().with_limit::<LARGEST_CACHE>();
        let read = fs::File::open(file).ok().and_then(|file| {
            bincode::serde::decode_from_std_read(&mut BufReader::new(file), config).ok()
        });
        read.filter(|it: &Self| it.key == key).unwrap_or(Self {
            key,
            ..Self::default()
        })
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        let draft = file.with_extension("new");
        let save = || {
            let mut out = BufWriter::new(fs::File::create(&draft)?);
            bincode::serde::encode_into_std_write(self, &mut out, bincode::config::legacy())
                .map_err(std::io::Error::other)?;
            drop(out.into_inner()?);
            crate::platform::rename(&draft, file)
        };
        save().map_err(Error::at(file))
    }

    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        self.files.iter().map(|file| &file.path)
    }

    pub fn left_out(&self) -> impl Iterator<Item = &BString> {
        let files = self.files.iter();
        files
            .filter(|it| it.entry.kind == Kind::LeftOut)
            .map(|it| &it.path)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.files == other.files
    }

    /// Each listed file with its record here, if it has one. Both lists are sorted.
    fn pair<'a>(
        &'a self,
        listed: &'a [Listed<Facts>],
    ) -> impl Iterator<Item = (&'a Listed<Facts>, Option<&'a File>)> {
        let mut known = self.files.iter().peekable();
        listed.iter().map(move |file| {
            while known.next_if(|it| it.path < file.path).is_some() {}
            (file, known.next_if(|it| it.path == file.path))
        })
    }

    /// How many of the listed files must be copied, and their bytes.
    pub fn effort(
        &self,
        listed: &[Listed<Facts>],
        largest: u64,
        lender: Option<&Lender>,
    ) -> (usize, u64) {
        let stale = self.pair(listed).filter(|(file, known)| {
            known.is_none_or(|it| it.stamp != Some(file.facts.stamp))
                && file.facts.length <= largest
                && lender.is_none_or(|it| it.uncommitted.contains(&file.path))
        });
        stale.fold((0, 0), |(files, bytes), (file, _)| {
            (files + 1, bytes + file.facts.length)
        })
    }
}

pub(super) struct Reader<'a, 'b> {
    pub root: &'a Path,
    pub largest: u64,
    pub writer: &'a mut Writer<'b>,
    pub lender: Option<&'a Lender<'a>>,
    /// The files that could not be read, for want of permission or of time.
    pub missed: Vec<BString>,
}

impl Reader<'_, '_> {
    pub fn read(&mut self, listed: &[Listed<Facts>], earlier: &Reading) -> Result<Reading> {
        let began = Instant::now();
        let settled = SystemTime::now() - SETTLES_IN;
        let in_lfs = lfs_patterns(self.root, listed);
        let mut files = Vec::with_capacity(listed.len());
        for (Listed { path, facts }, known) in earlier.pair(listed) {
            let mut stamp = (facts.modified < settled).then_some(facts.stamp);
            let entry = match known {
                Some(known) if known.stamp == Some(facts.stamp) => known.entry,
                _ if facts.kind == Kind::LeftOut
                    || facts.length > self.largest
                    || in_lfs.matches(path) =>
                {
                    left_out(facts)?
                }
                _ => match (began.elapsed() < LONGEST_READING)
                    .then(|| self.content(path, facts.kind))
                {
                    Some(Ok(bytes)) => self.keep(path, facts.kind, &bytes, known)?,
                    Some(Err(error)) if error.kind() == std::io::ErrorKind::NotFound => continue,
                    Some(Err(_)) | None => {
                        self.missed.push(path.clone());
                        stamp = None;
                        left_out(facts)?
                    }
                },
            };
            files.push(File {
                path: path.clone(),
                stamp,
                entry,
            });
        }
        let mut trees = Vec::new();
        let tree = (self.writer).write_tree(
            &files,
            |it| (&it.path, it.entry),
            &earlier.trees,
            &mut trees,
        )?;
        trees.sort_unstable();
        Ok(Reading {
            key: earlier.key.clone(),
            files,
            trees,
            tree,
        })
    }

    /// A link is kept as its text, and never followed.
    fn content(&self, path: &[u8], kind: Kind) -> std::io::Result<Vec<u8>> {
        let path = self.root.join(path.to_path_lossy());
        match kind {
            Kind::Link => Ok(Vec::from_path_lossy(&fs::read_link(path)?).into_owned()),
            Kind::Plain | Kind::Executable | Kind::LeftOut => fs::read(path),
        }
    }

    fn keep(
        &mut self,
        path: &BString,
        kind: Kind,
        bytes: &[u8],
        known: Option<&File>,
    ) -> Result<Entry> {
        let id = objects::hash(ObjectType::Blob, bytes)?;
        let lends = |lender: &Lender| {
            !lender.uncommitted.contains(path)
                && Oid::from_bytes(&id).is_ok_and(|id| lender.odb.exists(id))
        };
        if known.is_none_or(|it| it.entry.id != id) && !self.lender.is_some_and(lends) {
            self.writer.write(ObjectType::Blob, bytes)?;
        }
        Ok(Entry { kind, id })
    }
}

fn left_out(facts: &Facts) -> Result<Entry> {
    let age = facts
        .modified
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    let outline = format!("left out: {} bytes at {}", facts.length, age.as_nanos());
    Ok(Entry {
        kind: Kind::LeftOut,
        id: objects::hash(ObjectType::Blob, outline.as_bytes())?,
    })
}

fn lfs_patterns(root: &Path, listed: &[Listed<Facts>]) -> Patterns {
    let mut patterns = Patterns::default();
    let is_attributes = |it: &&Listed<Facts>| {
        is_named(&it.path, ".gitattributes") && it.facts.kind != Kind::LeftOut
    };
    for file in listed.iter().filter(is_attributes) {
        let text = fs::read_to_string(root.join(file.path.to_path_lossy())).unwrap_or_default();
        let lines = text.lines().filter(|line| line.contains("filter=lfs"));
        patterns.add(
            &file.path,
            lines.filter_map(|line| line.split_whitespace().next()),
        );
    }
    patterns
}
