//! Reads the skills that a project lists.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::model::config::ProjectConfig;
use crate::model::judge::skills::Skill;

/// Only the front matter is wanted.
const HEAD_BYTES: u64 = 16 * 1024;

/// A skill whose file cannot be read is still known by its folder's name. This blocks.
pub fn read_skills(config: &ProjectConfig) -> Vec<Skill> {
    let read = |folder| {
        let folder = config.repo_path.join(folder);
        Skill::new(&folder, head(&folder.join(Skill::FILE)).as_deref())
    };
    config.skills.iter().map(read).collect()
}

fn head(path: &Path) -> Option<String> {
    // Opening a named pipe would never return.
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut bytes = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    // `decode` follows a byte-order mark, such as PowerShell's for UTF-16.
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_manual_in_utf16_is_read_and_a_missing_one_leaves_a_name() {
        let repo = tempfile::tempdir().unwrap();
        let manual = "\u{feff}---\r\nname: locks\r\n---\r\n".encode_utf16();
        let manual: Vec<u8> = manual.flat_map(u16::to_le_bytes).collect();
        fs::create_dir(repo.path().join("db")).unwrap();
        fs::write(repo.path().join("db/SKILL.md"), manual).unwrap();
        let skills = read_skills(&ProjectConfig {
            repo_path: repo.path().into(),
            skills: vec!["db".into(), "gone".into()],
            ..ProjectConfig::default()
        });
        let read = skills
            .iter()
            .map(|skill| (&*skill.name, skill.pointer().is_some()));
        assert_eq!(read.collect::<Vec<_>>(), [("locks", true), ("gone", false)]);
    }
}
