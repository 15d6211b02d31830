//! Keeps the end of a check's output, and makes plain text of the part worth reading.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::model::text;

const KEPT_BYTES: usize = 256 * 1024;
const EARLY_BYTES: usize = 4 << 20;
const END_CHARS: usize = 4_000;
/// For failures that were reported before the end.
const EARLIER_CHARS: usize = 1_500;
const LINE_CHARS: usize = 500;
const GAP: &str = "[...]";

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i:^\s*(error|fatal|not ok)[\[: ]|: error[\[: ])|FAIL|panicked at|Error: ";
    text::pattern(pattern)
});

/// The beginning and the end of a check's output, which may be too long to keep whole.
#[derive(Default)]
pub struct OutputTail {
    /// What has left `bytes`, up to `EARLY_BYTES`. Runners name their tests long before the end.
    early: Vec<u8>,
    bytes: VecDeque<u8>,
    overflowed: bool,
}

impl OutputTail {
    pub async fn read_all(&mut self, mut output: impl AsyncRead + Unpin) {
        let mut chunk = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = output.read(&mut chunk).await {
            self.push(&chunk[..length]);
            // A check that prints without pause must not keep the thread to itself.
            tokio::task::yield_now().await;
        }
    }

    fn push(&mut self, chunk: &[u8]) {
        self.bytes.extend(chunk);
        let excess = self.bytes.len().saturating_sub(KEPT_BYTES);
        let room = EARLY_BYTES - self.early.len();
        self.early.extend(self.bytes.drain(..excess).take(room));
        self.overflowed |= excess > 0;
    }

    /// All that was kept, as a terminal would show it.
    pub fn lines(&mut self) -> impl Iterator<Item = String> {
        let all = [&self.early, &*self.bytes.make_contiguous()].concat();
        let is_plain = |line: &str| line.len() <= LINE_CHARS && !line.contains(char::is_control);
        let shown = |line: &str| {
            if is_plain(line) {
                line.trim_end().to_owned()
            } else {
                as_shown(line)
            }
        };
        let text = String::from_utf8_lossy(&all);
        let mut lines = Vec::new();
        for line in text.lines() {
            // No runner's line is this short, and a flood of them would fill the memory. But one
            // blank line stays, since it ends a compiler's message.
            let ends_paragraph = || {
                line.trim().is_empty() && lines.last().is_some_and(|last: &String| !last.is_empty())
            };
            if line.len() > 3 || ends_paragraph() {
                lines.push(shown(line));
            }
        }
        lines.into_iter()
    }

    /// The last lines, after the first earlier ones that name a failure.
    pub fn useful_end(mut self) -> String {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        let mut lines: Vec<_> = text.trim_end().lines().map(as_shown).collect();
        let end = lines.split_off(lines.len() - fitting(lines.iter().rev(), END_CHARS));
        let skipped = self.overflowed || !lines.is_empty();
        lines.retain(|line| FAILURE.is_match(line));
        lines.truncate(fitting(lines.iter(), EARLIER_CHARS));
        lines.extend(skipped.then(|| GAP.to_owned()));
        lines.extend(end);
        lines.join("\n").trim_matches('\n').to_owned()
    }
}

/// How many of the lines fit in `room` characters.
fn fitting<'a>(lines: impl Iterator<Item = &'a String>, room: usize) -> usize {
    let mut used = 0;
    let fits = |line: &&String| {
        used += line.chars().count() + 1;
        used <= room
    };
    lines.take_while(fits).count()
}

/// A line as a terminal would leave it: the last state of a progress bar, and no escapes.
fn as_shown(line: &str) -> String {
    let plain = |state: &str| {
        let stripped = strip_ansi_escapes::strip_str(state.replace('\t', "    "));
        stripped
            .trim_end()
            .chars()
            .filter(|c| !c.is_control())
            .collect::<Vec<_>>()
    };
    let last = line
        .rsplit('\r')
        .map(plain)
        .find(|state| !state.is_empty())
        .unwrap_or_default();
    if last.len() <= LINE_CHARS {
        return String::from_iter(last);
    }
    let start = String::from_iter(&last[..LINE_CHARS / 2]);
    let end = String::from_iter(&last[last.len() - LINE_CHARS / 2..]);
    format!("{start}{GAP}{end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn useful_end(output: impl AsRef<[u8]>) -> String {
        let mut tail = OutputTail::default();
        output
            .as_ref()
            .chunks(1_000)
            .for_each(|chunk| tail.push(chunk));
        assert!(tail.bytes.len() <= KEPT_BYTES);
        tail.useful_end()
    }

    #[test]
    fn escapes_and_progress_bars_become_plain_text() {
        let output = b"10%\r50%\r100%\r\n\x1b[31mred\x1b[0m\x07\x1b]0;title\x07\n\tbad \xff\n\n";
        assert_eq!(useful_end(output), "100%\nred\n    bad \u{fffd}");
    }

    #[test]
    fn a_warning_hides_only_its_own_places() {
        let mut tail = OutputTail::default();
        tail.push(
            b"warning: unused\n  |\n --> src/old.rs:1:1\n\n\n\npanicked at tests/sum.rs:7:5\n",
        );
        assert_eq!(tail.lines().count(), 4);
        let places = crate::proof::check::places::read(tail.lines());
        let paths = Vec::from_iter(places.iter().map(|place| &place.path));
        assert_eq!(paths, ["tests/sum.rs"]);
    }

    #[test]
    fn a_failure_that_scrolled_away_is_kept() {
        let passes = "test error_handling ... ok\n".repeat(2_000);
        let end = useful_end(format!("{passes}test sum ... FAILED\n{passes}1 failed\n"));
        assert!(end.starts_with("test sum ... FAILED\n[...]\ntest error_handling ... ok\n"));
        assert!(end.ends_with("ok\n1 failed"));
    }

    #[test]
    fn any_amount_of_output_leaves_a_short_end() {
        for flood in ["é", "error: again\n", "\n"] {
            let end = useful_end(flood.repeat(300_000) + "last words");
            assert!(end.chars().count() <= END_CHARS + EARLIER_CHARS + GAP.len());
            assert!(end.ends_with("last words"));
        }
    }
}
