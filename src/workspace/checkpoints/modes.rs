//! The modes of a checkpoint's files. A git tree has only the bit that lets a file run.

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::EntryKind;

/// The modes that most files have, and the files that have another.
#[derive(Serialize, Deserialize)]
pub(super) struct Modes {
    plain: u16,
    executable: u16,
    others: Vec<(BString, u16)>,
}

impl Modes {
    /// The files come sorted by path.
    pub fn of<'a>(files: impl Iterator<Item = (&'a BString, EntryKind, u16)> + Clone) -> Self {
        let commonest = |wanted| {
            let mut counts = [0_usize; 0o1000];
            for (.., mode) in files.clone().filter(|(_, kind, _)| *kind == wanted) {
                counts[usize::from(mode)] += 1;
            }
            (0..0o1000)
                .max_by_key(|mode| counts[usize::from(*mode)])
                .unwrap_or_default()
        };
        let mut modes = Self {
            plain: commonest(EntryKind::Plain),
            executable: commonest(EntryKind::Executable),
            others: Vec::new(),
        };
        let others = files.filter(|(_, kind, mode)| modes.usual(*kind) != Some(*mode));
        modes.others = others.map(|(path, _, mode)| (path.clone(), mode)).collect();
        modes
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    pub fn get(&self, path: &BString, kind: EntryKind) -> Option<u16> {
        let place = self.others.binary_search_by(|(other, _)| other.cmp(path));
        place.map_or(self.usual(kind), |place| Some(self.others[place].1))
    }

    fn usual(&self, kind: EntryKind) -> Option<u16> {
        match kind {
            EntryKind::Plain => Some(self.plain),
            EntryKind::Executable => Some(self.executable),
            EntryKind::Link | EntryKind::LeftOut => None,
        }
    }
}
