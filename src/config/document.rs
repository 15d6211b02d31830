//! JSON as people write it, parsed into a tree that remembers its lines.

use std::path::{Path, PathBuf};

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, ast};

use super::text::Lines;
use super::{Problem, read_text};

const MAX_DEPTH: usize = 64;

pub struct Document {
    pub file: PathBuf,
    pub root: Node,
}

#[derive(Debug)]
pub struct Node {
    pub line: usize,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    Null,
    Bool(bool),
    /// A string, or a number as it was spelled: quotes make no difference to us.
    Text(String),
    List(Vec<Node>),
    Object(Vec<(String, Node)>),
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(path, &read_text(path)?)
    }

    pub fn parse(file: &Path, text: &str) -> Result<Self, Problem> {
        let options = ParseOptions {
            // These would swallow the backslashes of a Windows path.
            allow_extended_string_escapes: false,
            ..ParseOptions::default()
        };
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options)
            .map_err(|error| Problem::new(file, syntax_error(&error)).at(error.line_display()))?;
        let value = parsed
            .value
            .ok_or_else(|| Problem::new(file, "is empty; expected a JSON object"))?;
        let root = Node::convert(value, &Lines::of(text), 1)
            .map_err(|line| Problem::new(file, too_deep()).at(line))?;
        let file = file.to_owned();
        Ok(Self { file, root })
    }
}

fn too_deep() -> String {
    format!("is nested more than {MAX_DEPTH} deep; check that it is the right file")
}

fn syntax_error(error: &ParseError) -> String {
    let remedy = match error.kind() {
        ParseErrorKind::NestingDepthExceeded => return too_deep(),
        ParseErrorKind::String(_) => r"check the quotes, and write each \ as \\",
        _ => "check the quotes, commas and brackets there",
    };
    let cause = error.kind().to_string();
    let column = error.column_display();
    let cause = cause.to_lowercase();
    format!("not valid JSON at column {column}: {cause}; {remedy}")
}

impl Node {
    /// Fails with the line at which the nesting gets too deep.
    fn convert(value: ast::Value<'_>, lines: &Lines, depth: usize) -> Result<Self, usize> {
        let line = lines.at(value.start());
        let child = |value| Self::convert(value, lines, depth + 1);
        let content = match value {
            ast::Value::Array(_) | ast::Value::Object(_) if depth > MAX_DEPTH => return Err(line),
            ast::Value::NullKeyword(_) => Content::Null,
            ast::Value::BooleanLit(literal) => Content::Bool(literal.value),
            ast::Value::StringLit(literal) => Content::Text(literal.value.into_owned()),
            ast::Value::NumberLit(literal) => Content::Text(literal.value.to_owned()),
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().map(child);
                Content::List(items.collect::<Result<_, _>>()?)
            }
            ast::Value::Object(object) => {
                let entries = object.properties.into_iter();
                let entries = entries.map(|e| child(e.value).map(|v| (e.name.into_string(), v)));
                Content::Object(entries.collect::<Result<_, _>>()?)
            }
        };
        Ok(Self { line, content })
    }

    /// Empty for anything but an object.
    pub fn entries(&self) -> &[(String, Self)] {
        match &self.content {
            Content::Object(entries) => entries,
            _ => &[],
        }
    }

    /// Empty for anything but a list.
    pub fn items(&self) -> &[Self] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let found = self.entries().iter().find(|(name, _)| same_word(name, key));
        found.map(|(_, node)| node)
    }

    /// Blank counts as absent.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) if !text.trim().is_empty() => Some(text),
            _ => None,
        }
    }
}

/// A word less its case and separators, so that `auto_commit` and `AutoCommit` compare equal.
pub fn bare_letters(word: &str) -> impl Iterator<Item = char> {
    let letters = word.chars().filter(|c| !matches!(c, '_' | '-' | ' '));
    letters.map(|c| c.to_ascii_lowercase())
}

pub fn same_word(one: &str, other: &str) -> bool {
    bare_letters(one).eq(bare_letters(other))
}
