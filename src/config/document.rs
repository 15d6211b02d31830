//! JSON as people write it, parsed into a tree that remembers its lines.

use std::path::{Path, PathBuf};

use jsonc_parser::common::Ranged;
use jsonc_parser::cst::CstRootNode;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::de::DeserializeOwned;

use super::text::LineIndex;
use super::{Problem, read_text};

const MAX_DEPTH: usize = 64;

/// A parsed JSON file, with its path so that a problem can name it.
pub struct JsonFile {
    pub file: PathBuf,
    pub root: JsonNode,
}

/// A JSON value, and the line on which it begins.
#[derive(Debug)]
pub struct JsonNode {
    pub line: usize,
    pub content: JsonValue,
}

/// A JSON value as it was written, before a schema says what it should be.
#[derive(Debug)]
pub enum JsonValue {
    Null,
    Bool(bool),
    /// A string, or a number as it was spelled: quotes make no difference to us.
    Text(String),
    List(Vec<JsonNode>),
    Object(Vec<(String, JsonNode)>),
}

impl JsonFile {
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
        let root = JsonNode::convert(value, &LineIndex::of(text), 1)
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

impl JsonNode {
    /// Fails with the line at which the nesting gets too deep.
    fn convert(value: ast::Value<'_>, lines: &LineIndex, depth: usize) -> Result<Self, usize> {
        let line = lines.at(value.start());
        let child = |value| Self::convert(value, lines, depth + 1);
        let content = match value {
            ast::Value::Array(_) | ast::Value::Object(_) if depth > MAX_DEPTH => return Err(line),
            ast::Value::NullKeyword(_) => JsonValue::Null,
            ast::Value::BooleanLit(literal) => JsonValue::Bool(literal.value),
            ast::Value::StringLit(literal) => JsonValue::Text(literal.value.into_owned()),
            ast::Value::NumberLit(literal) => JsonValue::Text(literal.value.to_owned()),
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().map(child);
                JsonValue::List(items.collect::<Result<_, _>>()?)
            }
            ast::Value::Object(object) => {
                let entries = object.properties.into_iter();
                let entries = entries
                    .map(|entry| Ok::<_, usize>((entry.name.into_string(), child(entry.value)?)));
                JsonValue::Object(entries.collect::<Result<_, _>>()?)
            }
        };
        Ok(Self { line, content })
    }

    /// Empty for anything but an object.
    pub fn entries(&self) -> &[(String, Self)] {
        match &self.content {
            JsonValue::Object(entries) => entries,
            _ => &[],
        }
    }

    /// Empty for anything but a list.
    pub fn items(&self) -> &[Self] {
        match &self.content {
            JsonValue::List(items) => items,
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
            JsonValue::Text(text) if !text.trim().is_empty() => Some(text),
            _ => None,
        }
    }
}

/// A word less its case and separators, so that `auto_commit` and `AutoCommit` compare equal.
pub fn bare_letters(word: &str) -> impl Iterator<Item = char> {
    let letters = word.split(['_', '-', ' ']).flat_map(str::chars);
    letters.map(|letter| letter.to_ascii_lowercase())
}

pub fn same_word(one: &str, other: &str) -> bool {
    bare_letters(one).eq(bare_letters(other))
}

/// Reads a JSONC file that is compiled into the program.
///
/// # Panics
/// If it is not valid, which any test that uses the table shows.
pub fn built_in_table<T: DeserializeOwned>(text: &str) -> T {
    let root =
        CstRootNode::parse(text, &ParseOptions::default()).expect("a built-in table is JSONC");
    serde_json::from_value(root.to_serde_value().unwrap_or_default())
        .expect("a built-in table has the shape of its type")
}
