//! Splits a capture into rows, and keeps what little of its styling has meaning.

use std::iter::Peekable;
use std::str::Chars;

/// A character's colour, as far as it has a meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ink {
    #[default]
    Default,
    Grey,
    Colour,
}

/// How one character is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    pub dim: bool,
    pub inverse: bool,
    pub ink: Ink,
}

/// One row, without trailing blanks. Every kind of blank is a plain space.
#[derive(Debug, Default)]
pub struct ScreenRow {
    pub text: String,
    styles: Vec<Style>,
}

impl ScreenRow {
    pub fn cells(&self) -> impl Iterator<Item = (char, Style)> {
        self.text.chars().zip(self.styles.iter().copied())
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    pub fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }

    /// Whether it has text in the first column.
    pub fn is_flush(&self) -> bool {
        !self.is_blank() && self.indent() == 0
    }

    pub fn is_styled(&self) -> bool {
        self.styles.iter().any(|&style| style != Style::default())
    }

    /// The text without its indent or the sides of a box.
    pub fn content(&self) -> &str {
        self.text.trim_matches([' ', '│'])
    }

    fn push(&mut self, symbol: char, style: Style) {
        self.text.push(symbol);
        self.styles.push(style);
    }
}

/// Rejoins what a narrow pane has wrapped.
pub fn join<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let words: Vec<_> = parts.into_iter().flat_map(str::split_whitespace).collect();
    words.join(" ")
}

/// The rows down to the last that is not blank. A style runs on from row to row.
pub fn parse(capture: &str) -> Vec<ScreenRow> {
    let mut style = Style::default();
    let mut rows = Vec::from_iter(capture.lines().map(|line| parse_row(line, &mut style)));
    while rows.pop_if(|row| row.is_blank()).is_some() {}
    rows
}

fn parse_row(line: &str, style: &mut Style) -> ScreenRow {
    let mut row = ScreenRow::default();
    let mut symbols = line.chars().peekable();
    while let Some(symbol) = symbols.next() {
        match symbol {
            '\x1b' => read_escape(&mut symbols, style),
            '\u{feff}' | '\u{fe0e}' | '\u{fe0f}' => {}
            _ if symbol.is_whitespace() => row.push(' ', *style),
            _ if symbol.is_control() => {}
            _ => row.push(symbol, *style),
        }
    }
    row.text.truncate(row.text.trim_end().len());
    row
}

fn read_escape(symbols: &mut Peekable<Chars>, style: &mut Style) {
    let is_in_title = |symbol: &char| !matches!(symbol, '\x07' | '\x1b');
    match symbols.next() {
        Some('[') => {
            let mut parameters = String::new();
            while let Some(symbol) = symbols.next_if(|next| !('@'..='~').contains(next)) {
                parameters.push(symbol);
            }
            if symbols.next() == Some('m') {
                style.apply(&parameters);
            }
        }
        // A hyperlink or a title.
        Some(']') => while symbols.next_if(is_in_title).is_some() {},
        Some('(' | ')') => drop(symbols.next()),
        _ => {}
    }
}

impl Style {
    fn apply(&mut self, parameters: &str) {
        let code = |text: &str| match text {
            "" => 0,
            _ => text.parse().unwrap_or(u8::MAX),
        };
        let mut codes = parameters.split(';').map(code);
        while let Some(code) = codes.next() {
            match code {
                0 => *self = Self::default(),
                2 => self.dim = true,
                22 => self.dim = false,
                7 => self.inverse = true,
                27 => self.inverse = false,
                39 => self.ink = Ink::Default,
                37 | 90 => self.ink = Ink::Grey,
                30..=36 | 91..=97 => self.ink = Ink::Colour,
                38 => self.ink = extended_ink(&mut codes),
                48 | 58 => drop(extended_ink(&mut codes)),
                _ => {}
            }
        }
    }
}

/// Reads the `5;INDEX` or `2;R;G;B` of a colour.
fn extended_ink(codes: &mut impl Iterator<Item = u8>) -> Ink {
    let grey = match codes.next() {
        Some(5) => matches!(codes.next(), Some(7 | 8 | 59 | 102 | 145 | 236..=250)),
        Some(2) => match [codes.next(), codes.next(), codes.next()] {
            [Some(red @ 48..=192), green, blue] => green == Some(red) && blue == Some(red),
            _ => false,
        },
        _ => false,
    };
    if grey { Ink::Grey } else { Ink::Colour }
}
