//! Makes foreign text safe to show, cuts it to size, and words numbers for people.

pub mod markdown;
pub mod secrets;

use std::fmt::Display;
use std::sync::LazyLock;

use chrono::TimeDelta;
use regex::Regex;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern("\x1b\\[[0-9;:]*m"));

/// For a regular expression that is written in the code, and so is known to be valid.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Whether `word` is one of these, which have spaces between them.
pub fn lists(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}

/// Text that a terminal only displays. Colours go; any other control becomes `�`, since removing
/// a whole sequence could hide part of a command that a person is asked to approve.
pub fn inert(text: &str) -> String {
    let text = COLOUR.replace_all(text, "").replace("\r\n", "\n");
    let shown = |c| match c {
        '\n' | '\r' | '\u{2028}' | '\u{2029}' => '\n',
        '\t' => ' ',
        c if is_acted_on(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    text.chars().map(shown).collect()
}

/// A control, a separator of lines, or a mark that turns the direction of writing.
fn is_acted_on(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The same JSON, in a form that a terminal only displays. JSON itself escapes just the controls
/// below the space.
pub fn inert_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c > ' ' && is_acted_on(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Inert text on one line.
pub fn one_line(text: &str) -> String {
    inert(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One inert line of at most `columns`, ending in `…` if it was cut.
pub fn clip(text: &str, columns: usize) -> String {
    let line = one_line(text);
    if line.width() <= columns {
        return line;
    }
    let mut used = 0;
    let fits = |c: &char| {
        // A variation selector widens the character before it.
        used += c.width().unwrap_or(0) + usize::from(*c == '\u{fe0f}');
        used < columns
    };
    let kept: String = line.chars().take_while(fits).collect();
    kept + if columns == 0 { "" } else { "…" }
}

/// The end of a text, in at most that many bytes.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The same, from the start of a line where there is one.
pub fn last_lines(text: &str, bytes: usize) -> &str {
    match tail(text, bytes) {
        end if end.len() < text.len() => end.split_once('\n').map_or(end, |(_, lines)| lines),
        whole => whole,
    }
}

/// The start of a text, in at most that many bytes, up to the end of a line where there is one.
pub fn first_lines(text: &str, bytes: usize) -> &str {
    match &text[..text.floor_char_boundary(bytes)] {
        start if start.len() < text.len() => {
            let end = start.rfind('\n').filter(|end| *end > bytes / 2);
            &start[..end.unwrap_or(start.len())]
        }
        whole => whole,
    }
}

/// A short name for a text, the same in every version.
pub fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

/// Text that XML and its likes only display, outside attributes.
pub fn escape_markup(text: &str) -> String {
    let text = text.replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

/// Text that Markdown only displays: no emphasis, link, HTML, table cell, heading or mention.
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    let mut starts_line = true;
    while let Some(c) = characters.next() {
        let starts_address =
            c == ':' && characters.peek() == Some(&'/') || c == '.' && escaped.ends_with("www");
        let starts_block = starts_line && matches!(c, '-' | '+' | '=');
        if starts_address || starts_block || "\\`*_~[]<>|#@&".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        starts_line = c == '\n' || starts_line && c == ' ';
    }
    escaped
}

/// The address in its encoded form, if it is one of a web page.
pub fn web_link(address: &str) -> Option<String> {
    let url = url::Url::parse(address).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| url.into())
}

/// The first few, quoted, so that a file's name cannot pass for our words.
pub fn quoted_list(names: &[String]) -> String {
    const LISTED: usize = 20;
    let quoted = names.iter().take(LISTED).map(|name| format!("{name:?}"));
    let more = (names.len() > LISTED).then_some(" and more");
    Vec::from_iter(quoted).join(", ") + more.unwrap_or_default()
}

/// A line for each, with a dash before it.
pub fn bullets(items: impl IntoIterator<Item: Display>) -> String {
    let lines = items.into_iter().map(|item| format!("- {item}\n"));
    lines.collect()
}

/// `1 todo`, `2 todos`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A length of time in its two largest units: `45s`, `4m 05s`, `2h 30m`, `3d 4h`.
pub fn span(length: TimeDelta) -> String {
    match length.num_seconds().max(0) {
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m {:02}s", s / 60, s % 60),
        s @ ..86_400 => format!("{}h {:02}m", s / 3600, s / 60 % 60),
        s => format!("{}d {}h", s / 86_400, s / 3600 % 24),
    }
}

/// Dollars and cents, or four decimals for an amount that would round to nothing.
pub fn dollars(amount: f64) -> String {
    let decimals = if amount > 0.0 && amount < 0.01 { 4 } else { 2 };
    // An empty sum of floats is -0.0.
    format!("${:.decimals$}", amount.abs())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn controls_are_disarmed_without_hiding_text() {
        assert_eq!(inert("\x1b[1;31mfailed\x1b[0m\r\nnext"), "failed\nnext");
        assert_eq!(inert("ls\x1b]0;; rm x\x07"), "ls�]0;; rm x�");
        assert_eq!(inert("rm x\rls\u{9b}2K\u{202e}"), "rm x\nls�2K�");
    }

    #[test]
    fn clipping_counts_columns() {
        assert_eq!(clip("one\n  two", 7), "one two");
        assert_eq!(clip("one two", 6), "one t…");
        assert_eq!(clip("日本語です", 6), "日本…");
    }

    #[test]
    fn numbers_read_naturally() {
        let spans = [-5, 59, 245, 9000, 273_600].map(|s| span(TimeDelta::seconds(s)));
        assert_eq!(spans, ["0s", "59s", "4m 05s", "2h 30m", "3d 4h"]);
        let amounts = [-0.0, 0.0004, 1.826].map(dollars);
        assert_eq!(amounts, ["$0.00", "$0.0004", "$1.83"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn inert_json_means_the_same_and_holds_no_control(
            text in "[\\x00-\\xa0\\x{2028}-\\x{202f}\\x{2066}-\\x{2069}]*",
        ) {
            let json = inert_json(&serde_json::json!(text).to_string());
            prop_assert_eq!(&inert(&json), &json);
            prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }

        #[test]
        fn clipped_text_fits_and_holds_no_control(text: String, columns in 0..40usize) {
            let clipped = clip(&text, columns);
            prop_assert!(clipped.width() <= columns);
            prop_assert!(!clipped.contains(char::is_control));
        }
    }
}
