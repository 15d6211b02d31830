//! Columns and paragraphs for a terminal.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Tone;
use crate::model::text::{clip, inert, one_line};

const GAP: &str = "  ";

/// A column of a terminal's table, at most `most` wide.
pub(super) struct Column {
    pub heading: &'static str,
    pub most: usize,
    pub is_number: bool,
}

impl Column {
    pub const fn words(heading: &'static str, most: usize) -> Self {
        Self {
            heading,
            most,
            is_number: false,
        }
    }

    pub const fn number(heading: &'static str) -> Self {
        Self {
            heading,
            most: 10,
            is_number: true,
        }
    }
}

/// Lines of at most `width`. A column with nothing in it is left out.
pub(super) fn table(
    columns: &[Column],
    rows: &[impl AsRef<[(String, Tone)]>],
    width: usize,
) -> Vec<String> {
    let headings = Vec::from_iter(
        columns
            .iter()
            .map(|column| (column.heading.into(), Tone::Quiet)),
    );
    let rows = Vec::from_iter(rows.iter().map(AsRef::as_ref));
    let mut room = width;
    let widths = Vec::from_iter((0..columns.len()).map(|at| {
        let widest = rows.iter().map(|row| one_line(&row[at].0).width()).max();
        let Some(widest) = widest.filter(|widest| *widest > 0) else {
            return 0;
        };
        let width = widest
            .max(columns[at].heading.len())
            .min(columns[at].most)
            .min(room);
        room = room.saturating_sub(width + GAP.len());
        width
    }));
    let line = |row: &[(String, Tone)]| {
        let cells = (0..columns.len()).filter(|at| widths[*at] > 0).map(|at| {
            let text = clip(&row[at].0, widths[at]);
            let padding = " ".repeat(widths[at].saturating_sub(text.width()));
            let text = if text.is_empty() {
                text
            } else {
                row[at].1.paint(text)
            };
            if columns[at].is_number {
                padding + &text
            } else {
                text + &padding
            }
        });
        cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    };
    [&headings[..]].into_iter().chain(rows).map(line).collect()
}

/// Inert lines of at most `width` that hold all of the text, broken after a space if possible.
pub(super) fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for mut rest in inert(text).lines() {
        loop {
            let (line, after) = rest.split_at(line_end(rest, width));
            lines.push(line.trim_end().to_owned());
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
    }
    lines
}

fn line_end(text: &str, width: usize) -> usize {
    let mut used = 0;
    let overflow = text.char_indices().find(|&(at, letter)| {
        used += letter.width().unwrap_or(0) + usize::from(letter == '\u{fe0f}');
        used > width && at > 0
    });
    overflow.map_or(text.len(), |(end, _)| {
        let space = text[..end].rfind(' ').filter(|at| *at > end / 2);
        space.map_or(end, |at| at + 1)
    })
}

/// Foreign text behind a bar, so that none of its lines can pass for ours.
pub(super) fn quote(text: &str, width: usize) -> Vec<String> {
    let bar = Tone::Quiet.paint("│");
    let lines = wrap(text.trim_end(), width.saturating_sub(4)).into_iter();
    lines.map(|line| format!("  {bar} {line}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_keeps_indentation() {
        let lines = wrap("  one two three\n\nabcdefghijkl 日本語日本語", 10);
        let expected = [
            "  one two",
            "three",
            "",
            "abcdefghij",
            "kl 日本語",
            "日本語",
        ];
        assert_eq!(lines, expected);
        assert_eq!(wrap("日本", 0), ["日", "本"]);
    }
}
