//! Splits source code into tokens, well enough to find where a test ends and whether it changed.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text;

/// A language whose tests the audit can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    /// JavaScript and TypeScript.
    Script,
    Rust,
    Go,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::Script,
            "rs" => Self::Rust,
            "go" => Self::Go,
            _ => return None,
        })
    }

    /// The first group is a comment, and the second a literal.
    fn lexer(self) -> &'static Regex {
        fn build(comment: &str, strings: &str) -> Regex {
            let pattern = format!(r#"({comment})|({strings}|\d[\w.]*)|[\w$]+|\S"#);
            text::pattern(&pattern)
        }
        const SLASHES: &str = r"//.*|/\*(?s:.*?)\*/";
        const QUOTES: &str = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
        static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
            build(
                "#.*",
                &format!(r#"(?s:""".*?"""|'{{3}}.*?'{{3}})|{QUOTES}"#),
            )
        });
        // A regular expression is recognised only as an argument, where it cannot be a division.
        static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
            build(
                SLASHES,
                &format!(r"(?s:`(?:\\.|[^`\\])*`)|{QUOTES}|, /[^/*\s](?:\\.|[^/\\\n])*/"),
            )
        });
        static GO: LazyLock<Regex> =
            LazyLock::new(|| build(SLASHES, &format!(r"`[^`]*`|{QUOTES}")));
        static RUST: LazyLock<Regex> = LazyLock::new(|| {
            build(
                SLASHES,
                r####"b?r(?s:###".*?"###|##".*?"##|#".*?"#|".*?")|(?s:"(?:\\.|[^"\\])*")|'(?:\\[^\n][^'\n]*|[^'\\\n])'"####,
            )
        });
        match self {
            Self::Python => &PYTHON,
            Self::Script => &SCRIPT,
            Self::Rust => &RUST,
            Self::Go => &GO,
        }
    }

    /// Without the comments.
    pub fn tokens(self, source: &str) -> Vec<Token<'_>> {
        let code = self
            .lexer()
            .captures_iter(source)
            .filter(|groups| groups.get(1).is_none());
        code.map(|groups| {
            let whole = groups.get_match();
            Token {
                text: whole.as_str(),
                start: whole.start(),
                is_literal: groups.get(2).is_some(),
            }
        })
        .collect()
    }
}

/// A word, a literal or one character of punctuation.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    /// A byte's place in the source.
    pub start: usize,
    pub is_literal: bool,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_word(&self) -> bool {
        !self.is_literal
            && self
                .text
                .starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
    }

    /// A literal that is particular enough to have come from one test.
    pub fn value(&self) -> Option<&'a str> {
        Some(self.unquoted()).filter(|text| self.is_literal && text.len() > 1)
    }

    /// A formatter may change the quotes.
    pub fn unquoted(&self) -> &'a str {
        self.text.trim_matches(['"', '\'', '`'])
    }
}

/// The place of the bracket that closes the one at `open`, or of the last token.
pub fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        depth <= 0
    };
    tokens[open..]
        .iter()
        .position(closes)
        .map_or(tokens.len() - 1, |length| open + length)
}

pub fn is_at(tokens: &[Token], place: usize, text: &str) -> bool {
    tokens.get(place).is_some_and(|token| token.text == text)
}

/// For a language with braces: the last token of the item that goes on at `from`.
pub fn end_of_item(tokens: &[Token], mut from: usize) -> usize {
    while let Some(token) = tokens.get(from) {
        match token.text {
            ";" => return from,
            "{" => {
                let close = closing(tokens, from);
                return close + usize::from(is_at(tokens, close + 1, ";"));
            }
            "(" | "[" => from = closing(tokens, from) + 1,
            _ => from += 1,
        }
    }
    tokens.len() - 1
}

/// For Rust: the place after the attributes that begin at `from`.
pub fn after_attributes(tokens: &[Token], mut from: usize) -> usize {
    while is_at(tokens, from, "#") && is_at(tokens, from + 1, "[") {
        from = closing(tokens, from + 1) + 1;
    }
    from
}
