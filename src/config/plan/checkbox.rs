//! Checkboxes as people type them.

use std::sync::LazyLock;

use regex::Regex;

use super::markup::{plain, without_code};
use crate::model::text::{clip, pattern};

/// Whatever may stand between the brackets. Any mark but a tick means "begun" or "stuck".
const BRACKETS: &str =
    r"\\?[\[［]\s*(?<mark>[-~/>?!*.=+_oO–—xXхХ×✓✔✅☑√⏳🔄🚧❌]?)\x{fe0f}?\s*\\?[\]］]";
const SYMBOL: &str = r"(?<symbol>[☐□◻⬜🔲☑☒✅✔✓])\x{fe0f}?";
const TICKS: &str = "xXхХ×✓✔✅☑☒√";

static LEADING: LazyLock<Regex> = LazyLock::new(|| {
    let bullets = r"(?:[\s>]|[-*+•·◦–—]|\d+(?:\.\d+)*[.)]?\s|\d+[.)]|[a-z][.)]\s)*";
    pattern(&format!(
        r"^{bullets}(?:{BRACKETS}|{SYMBOL})(?<star>\\?\*(?:\s|$))?(?<text>.*)$"
    ))
});
/// In the middle of a line, `[]` and `[x]` are more often code than a box.
static STRAY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[\s*|])(\[ \]|☐)($|[^(])"));
/// A remark may follow, as in `~~Fax it~~ (dropped)`. Other words are a correction.
static STRUCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*(T?[\d.]+\s+)?~~[^~]+~~\s*($|[-–—(:\[*_])"));
static BULLET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s>]*([-*+•]|\d+[.)])\s"));

/// A checkbox as it was typed, before its heading and its words say whom it is for.
#[derive(Debug, PartialEq)]
pub struct TypedBox {
    pub text: String,
    pub done: bool,
    pub shape: Shape,
}

/// What a box's marks say of it, apart from whether it is ticked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Plain,
    /// `[ ]*`, which is Kiro's mark for an optional task.
    Starred,
    /// Open, and struck through.
    Struck,
    /// A bare ✅. It ticks a box that was there, but by itself it is as often a bullet.
    Tick,
}

/// The box that a line, heading or table cell begins with.
pub fn leading(line: &str) -> Option<TypedBox> {
    let parts = LEADING.captures(line)?;
    let text = &parts["text"];
    let mark = parts.name("mark").or(parts.name("symbol"))?.as_str();
    let is_link = mark.trim() != "" && text.starts_with(['(', ':']) || text.starts_with("(http");
    if is_link && parts.name("mark").is_some() {
        return None;
    }
    let done = !mark.is_empty() && TICKS.contains(mark);
    let before = &line[..line.len() - text.len()];
    let shape = if parts.name("symbol").is_some() && "✅✔✓".contains(mark) {
        Shape::Tick
    } else if parts.name("star").is_some() {
        Shape::Starred
    } else if !done && STRUCK.is_match(text) {
        Shape::Struck
    } else {
        Shape::Plain
    };
    // Emphasis that opens before the box closes in its text.
    let opened = if before.contains("**[") { "**" } else { "" };
    let text = plain(&format!("{opened}{}", text.trim()));
    Some(TypedBox { text, done, shape })
}

/// The words after the box that a line begins with, as they were typed. With no box, the whole line.
pub fn after_box(line: &str) -> &str {
    let parts = leading(line).and_then(|_| LEADING.captures(line));
    parts
        .and_then(|parts| parts.name("text"))
        .map_or(line, |text| text.as_str())
        .trim()
}

/// The boxes in a row of a table. The row's other cells are their text.
pub fn in_row(line: &str) -> Vec<TypedBox> {
    let row = line.trim().trim_matches('|');
    if !line.trim_start().starts_with('|') {
        return Vec::new();
    }
    let boxes = row.split('|').map(|cell| (cell, leading(cell)));
    let mut found = Vec::new();
    let mut words = Vec::new();
    for (cell, typed) in boxes {
        words.push(
            typed
                .as_ref()
                .map_or_else(|| plain(cell), |typed| typed.text.clone()),
        );
        found.extend(typed);
    }
    words.retain(|cell| !cell.is_empty());
    let text = clip(&words.join(" · "), 500);
    let named = |typed| TypedBox {
        text: text.clone(),
        ..typed
    };
    found.into_iter().map(named).collect()
}

/// How many open boxes a line has, wherever they stand.
pub fn count_open(line: &str) -> usize {
    STRAY.find_iter(&without_code(line)).count()
}

pub fn has_bullet(line: &str) -> bool {
    BULLET.is_match(line)
}

pub fn is_list_item(line: &str) -> bool {
    has_bullet(line) || LEADING.is_match(line)
}
