//! Finds what lies at each path of a listing.

use std::path::Path;
use std::thread;

use bstr::{BString, ByteSlice};

use super::{Listed, status};
use crate::platform::{FileStat, FileType, OpenFolder};

/// Fewer files than this are not worth a thread.
const FILES_PER_THREAD: usize = 4000;
const MOST_THREADS: usize = 8;

#[derive(Clone)]
pub(super) enum Found {
    Nothing,
    Folder,
    File(FileStat),
}

impl Found {
    pub fn at(self, path: &BString, is_ignored: bool) -> Option<Listed> {
        match self {
            Self::File(stat) => Some(Listed {
                path: path.clone(),
                stat,
                is_ignored,
            }),
            Self::Nothing | Self::Folder => None,
        }
    }
}

pub(super) fn find_all(root: &Path, paths: &[(&BString, bool)]) -> Vec<Found> {
    let fill = |paths: &[(&BString, bool)], found: &mut [Found]| {
        let mut finder = Finder::new(root);
        for ((path, _), found) in paths.iter().zip(found) {
            *found = finder.find(path);
        }
    };
    let mut found = vec![Found::Nothing; paths.len()];
    if paths.len() < FILES_PER_THREAD * 2 {
        fill(paths, &mut found);
        return found;
    }
    let threads = (paths.len() / FILES_PER_THREAD).min(MOST_THREADS);
    let share = paths.len().div_ceil(threads);
    thread::scope(|scope| {
        for (paths, found) in paths.chunks(share).zip(found.chunks_mut(share)) {
            scope.spawn(|| fill(paths, found));
        }
    });
    found
}

/// Looks at paths under a root. It is quickest if they come sorted.
pub(super) struct Finder {
    root: OpenFolder,
    /// The folder of the last path, with a slash after each of its parts.
    folder: Vec<u8>,
    /// Each of those parts, with the place in `folder` at which it begins.
    parts: Vec<(usize, OpenFolder)>,
}

impl Finder {
    pub fn new(root: &Path) -> Self {
        Self {
            root: OpenFolder::at(root),
            folder: Vec::new(),
            parts: Vec::new(),
        }
    }

    pub fn find(&mut self, path: &[u8]) -> Found {
        let path = path.strip_suffix(b"/").unwrap_or(path);
        let (folder, name) = path.split_at(path.rfind_byte(b'/').map_or(0, |end| end + 1));
        let stat = self
            .go_to(folder)
            .and_then(|folder| folder.stat(&name.to_path_lossy()));
        match stat {
            Some(stat) if stat.file_type == FileType::Folder => Found::Folder,
            Some(stat) if !status::is_placeholder(&path.to_path_lossy(), &stat) => {
                Found::File(stat)
            }
            Some(_) | None => Found::Nothing,
        }
    }

    /// Git goes on listing the files of a folder that has become a link, which may lead anywhere. So
    /// a path counts only if all above it are real folders.
    fn go_to(&mut self, folder: &[u8]) -> Option<&OpenFolder> {
        while !folder.starts_with(&self.folder) {
            self.folder.truncate(self.parts.pop()?.0);
        }
        for part in folder[self.folder.len()..].split_inclusive(|byte| *byte == b'/') {
            let name = part[..part.len() - 1].to_path_lossy();
            let inner = self.innermost().enter(&name)?;
            self.parts.push((self.folder.len(), inner));
            self.folder.extend_from_slice(part);
        }
        Some(self.innermost())
    }

    fn innermost(&self) -> &OpenFolder {
        self.parts.last().map_or(&self.root, |(_, folder)| folder)
    }
}
