//! Where file names ignore case, git goes on listing a file as its index spells it, and the file is
//! found under any spelling. A listing has the spelling of the disk, so that one file is one path.

use std::collections::HashMap;
use std::path::Path;

use bstr::{BString, ByteSlice};

/// The same for two names that a file system may take for one.
pub fn folded(path: &[u8]) -> String {
    path.to_str_lossy().to_lowercase()
}

/// Whether a name in the folder is also found in the other case.
pub(super) fn ignores_case(folder: &Path) -> bool {
    let names = names_in(folder);
    let flip = |byte: &u8| {
        if byte.is_ascii_alphabetic() {
            byte ^ 0x20
        } else {
            *byte
        }
    };
    let mut flipped = names
        .iter()
        .map(|name| BString::new(name.iter().map(flip).collect()));
    flipped
        .find(|name| !names.contains(name))
        .is_some_and(|name| folder.join(name.to_path_lossy()).symlink_metadata().is_ok())
}

/// Spells each part of these paths as its folder does. One that is not there stays as it is.
pub(super) fn respell(root: &Path, paths: &mut [BString]) {
    let mut folders = HashMap::<Vec<u8>, HashMap<String, BString>>::new();
    for path in paths {
        let mut spelled = Vec::new();
        for part in path.split_str("/") {
            let names = folders.entry(spelled.clone()).or_insert_with(|| {
                let names = names_in(&root.join(spelled.to_path_lossy())).into_iter();
                names.map(|name| (folded(&name), name)).collect()
            });
            spelled.extend((!spelled.is_empty()).then_some(b'/'));
            spelled.extend_from_slice(names.get(&folded(part)).map_or(part, |name| name));
        }
        *path = spelled.into();
    }
}

fn names_in(folder: &Path) -> Vec<BString> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .map(|entry| entry.file_name().into_encoded_bytes().into())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_takes_the_spelling_of_the_disk() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("Parts")).unwrap();
        std::fs::write(root.path().join("Parts/Button.js"), "").unwrap();
        let mut paths = ["parts/button.js", "PARTS/", "parts/Gone"].map(BString::from);
        respell(root.path(), &mut paths);
        assert_eq!(paths, ["Parts/Button.js", "Parts/", "Parts/Gone"]);
        assert_eq!(
            ignores_case(root.path()),
            root.path().join("parts").exists()
        );
    }
}
