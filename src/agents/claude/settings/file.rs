//! Puts our hooks into the person's settings file, and takes them out again.
//!
//! The file as it was is kept beside it, so that removal can give back its very bytes. An empty
//! copy stands for a file that did not exist.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{HookSettings, values, without_mark};
use crate::agents::claude::ConfigDir;
use crate::agents::claude::lenient::read_small;
use crate::platform::{FileOwner, rewrite, write_private};

impl HookSettings {
    /// Says whether the file had to change. One that is not understood is `InvalidData`.
    pub fn install(&self, config: &ConfigDir) -> io::Result<bool> {
        let file = config.settings_file();
        let before = read_or_empty(&file)?;
        let after = edit(&before, |text| self.add_to(text))?;
        if values(&after).ok() == values(&before).ok() {
            return Ok(false);
        }
        fs::create_dir_all(config.path())?;
        let is_first = self.installed_for("Stop", config).is_none();
        if is_first {
            write_private(&backup(config), &before)?;
        }
        let written = rewrite(&file, after);
        if written.is_err() && is_first && read_or_empty(&file)? == before {
            fs::remove_file(backup(config))?;
        }
        FileOwner::around(config.path()).claim(&[&file, &backup(config)]);
        written.map(|()| true)
    }

    /// Says whether any were there.
    pub fn uninstall(&self, config: &ConfigDir) -> io::Result<bool> {
        let file = config.settings_file();
        let before = read_or_empty(&file)?;
        let after = edit(&before, |text| self.remove_from(text))?;
        let changes = after != before;
        if changes {
            let there_and_back = |text: &str| self.remove_from(&self.add_to(text)?);
            let untouched =
                |original: &String| edit(original, there_and_back).is_ok_and(|text| text == after);
            match read_small(&backup(config)).ok().filter(untouched) {
                Some(original) if original.is_empty() && !file.is_symlink() => {
                    fs::remove_file(&file)?
                }
                original => rewrite(&file, original.unwrap_or(after))?,
            }
        }
        match fs::remove_file(backup(config)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(changes),
        }
    }
}

fn backup(config: &ConfigDir) -> PathBuf {
    config
        .settings_file()
        .with_added_extension("before-watchdog")
}

fn read_or_empty(file: &Path) -> io::Result<String> {
    match read_small(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read,
    }
}

fn edit(text: &str, change: impl Fn(&str) -> Result<String, super::Error>) -> io::Result<String> {
    let json = without_mark(text);
    // The file is the person's, so a byte order mark stays in it.
    let mark = &text[..text.len() - json.len()];
    let changed =
        change(&json).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
    Ok(format!("{mark}{changed}"))
}
