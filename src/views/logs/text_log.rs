//! A text file that is appended to and rotated. It is open only while it is written.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Local, SecondsFormat, TimeDelta};

use crate::config::legacy;
use crate::model::Time;
use crate::model::config::Logging;

const KEPT: u32 = 4;
const LARGEST: u64 = 1_000_000_000;
/// Begins the first line, which tells our files from others' and gives their age.
const HEADING: &str = "# claude-watchdog, since ";

pub fn timestamp(at: Time) -> String {
    at.with_timezone(&Local)
        .to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn append(path: &Path, at: Time, text: &str, limits: &Logging) -> io::Result<()> {
    let max_age = TimeDelta::days(limits.max_log_age_days.into());
    let max_size = LARGEST.min(u64::from(limits.max_log_size_mb) * 1_000_000);
    if let Some((began, size)) = claim(path)?
        && (at - began >= max_age || size + text.len() as u64 > max_size)
    {
        rotate(path)?;
    }
    let mut file = File::options().create(true).append(true).open(path)?;
    if file.metadata()?.len() == 0 {
        file.write_all(format!("{HEADING}{}\n\n", timestamp(at)).as_bytes())?;
    }
    file.write_all(text.as_bytes())
}

/// Deletes the log and its rotated parts.
pub fn remove(path: &Path) -> io::Result<()> {
    let parts = (1..=KEPT).map(|number| part(path, number));
    for part in parts.chain([path.to_owned()]) {
        if claim(&part)?.is_some() {
            fs::remove_file(part)?;
        }
    }
    Ok(())
}

/// When our log at `path` began, and its size. Anything else there is moved to a backup, be it
/// the PowerShell watchdog's log or a link that came with a repository.
fn claim(path: &Path) -> io::Result<Option<(Time, u64)>> {
    let metadata = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    if metadata.is_file() {
        let mut first = Vec::new();
        BufReader::new(File::open(path)?.take(100)).read_until(b'\n', &mut first)?;
        if first.is_empty() {
            return Ok(None);
        }
        if let Some(began) = beginning(&first) {
            return Ok(Some((began, metadata.len())));
        }
    }
    fs::rename(path, legacy::free_backup_path(path))?;
    Ok(None)
}

fn beginning(first_line: &[u8]) -> Option<Time> {
    let time = str::from_utf8(first_line).ok()?.strip_prefix(HEADING)?;
    Some(DateTime::parse_from_rfc3339(time.trim()).ok()?.to_utc())
}

fn rotate(path: &Path) -> io::Result<()> {
    for number in (1..KEPT).rev() {
        if part(path, number).exists() {
            fs::rename(part(path, number), part(path, number + 1))?;
        }
    }
    fs::rename(path, part(path, 1))
}

/// `global-log.2.md`: the extension stays last, so that the file still opens as what it is.
fn part(path: &Path, number: u32) -> PathBuf {
    let numbered = path.with_extension(number.to_string());
    numbered.with_added_extension(path.extension().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file's name and last line, after appending each text on its day.
    fn files_after(existing: Option<&str>, entries: &[(i64, &str)]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.log");
        existing.inspect(|text| fs::write(&path, text).unwrap());
        for (day, text) in entries {
            let at = Time::UNIX_EPOCH + TimeDelta::days(*day);
            append(&path, at, text, &Logging::default()).unwrap();
        }
        let summary = |file: fs::DirEntry| {
            let text = fs::read_to_string(file.path()).unwrap();
            let last = text.lines().last().unwrap();
            format!("{} {last:.3}", file.file_name().display())
        };
        let files = folder.path().read_dir().unwrap().flatten();
        let mut files: Vec<_> = files.map(summary).collect();
        files.sort();
        files
    }

    #[test]
    fn a_log_is_rotated_weekly_and_four_old_ones_are_kept() {
        let days = [0, 7, 14, 21, 28, 35, 41];
        let entries: Vec<_> = days.into_iter().zip("a b c d e f g".split(' ')).collect();
        assert_eq!(
            files_after(None, &entries),
            [
                "a.1.log e",
                "a.2.log d",
                "a.3.log c",
                "a.4.log b",
                "a.log fg"
            ]
        );
    }

    #[test]
    fn a_log_is_rotated_before_it_outgrows_its_limit() {
        let [x, y] = ["x", "y"].map(|letter| letter.repeat(6_000_000));
        let files = files_after(None, &[(0, &x), (0, &y)]);
        assert_eq!(files, ["a.1.log xxx", "a.log yyy"]);
    }

    #[test]
    fn another_programs_log_is_kept_out_of_the_rotation() {
        let files = files_after(Some("old"), &[(0, "new")]);
        assert_eq!(files, ["a.log new", "a.log.1.bak old"]);
    }
}
