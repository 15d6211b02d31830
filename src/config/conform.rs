//! Fits a document to the schema of the settings, whatever its layout and spelling.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::document::{JsonFile, JsonNode, JsonValue, same_word};
use super::older_keys::{OlderKeys, Treatment};
use super::schema::{has_type, join, nearest, property, schema};
use super::{Loaded, Problem, scalar};

/// A file with more unknown keys than this is most likely no config, so it is refused.
const MAX_WARNINGS: usize = 100;

/// Where each key of a document stands, and the warnings so far.
pub struct Notes<'a> {
    file: &'a Path,
    lines: HashMap<String, usize>,
    warnings: Vec<Problem>,
}

impl Notes<'_> {
    pub fn problem(&self, key: &str, message: impl Display) -> Problem {
        Problem {
            line: self.lines.get(key).copied(),
            ..Problem::new(self.file, message).about(key)
        }
    }

    pub fn warn(&mut self, key: &str, message: impl Display) {
        self.warnings.push(self.problem(key, message));
    }

    pub fn attach_to<T>(mut self, value: T) -> Loaded<T> {
        self.warnings.sort_by_key(|warning| warning.line);
        let warnings = self.warnings;
        Loaded { value, warnings }
    }
}

pub fn conform<T: JsonSchema + DeserializeOwned>(
    document: &JsonFile,
    older_keys: OlderKeys,
) -> Result<(T, Notes<'_>), Problem> {
    let mut walk = SchemaWalk {
        root: &schema::<T>(),
        older_keys,
        moved: Vec::new(),
        notes: Notes {
            file: &document.file,
            lines: HashMap::new(),
            warnings: Vec::new(),
        },
    };
    let mut value = walk.object(&document.root, walk.root, "")?;
    walk.place_moved(&mut value);
    let settings = serde_json::from_slice(value.to_string().as_bytes());
    let settings = settings.map_err(|error| Problem::new(&document.file, error))?;
    Ok((settings, walk.notes))
}

struct SchemaWalk<'schema, 'file> {
    root: &'schema Value,
    older_keys: OlderKeys,
    moved: Vec<Moved>,
    notes: Notes<'file>,
}

/// A value found under an older key.
struct Moved {
    from: String,
    to: &'static str,
    value: Value,
}

impl SchemaWalk<'_, '_> {
    /// Null and blank values read as `None`, which leaves the default.
    fn value(
        &mut self,
        node: &JsonNode,
        schema: &Value,
        key: &str,
    ) -> Result<Option<Value>, Problem> {
        self.notes.lines.insert(key.to_owned(), node.line);
        Ok(Some(match &node.content {
            JsonValue::Null => return Ok(None),
            JsonValue::Text(_) if node.text().is_none() => return Ok(None),
            _ if has_type(schema, "object") => self.object(node, schema, key)?,
            _ if has_type(schema, "array") => self.list(node, &schema["items"], key)?,
            content => scalar::read(content, schema)
                .ok_or_else(|| self.notes.problem(key, scalar::mismatch(content, schema)))?,
        }))
    }

    fn list(&mut self, node: &JsonNode, each: &Value, key: &str) -> Result<Value, Problem> {
        let nodes = match &node.content {
            JsonValue::List(nodes) => nodes,
            // PowerShell writes a list of one without its brackets.
            _ => std::slice::from_ref(node),
        };
        let mut items = Vec::new();
        for node in nodes {
            items.extend(self.value(node, each, &format!("{key}[{}]", items.len()))?);
        }
        Ok(items.into())
    }

    fn object(&mut self, node: &JsonNode, schema: &Value, group: &str) -> Result<Value, Problem> {
        let JsonValue::Object(entries) = &node.content else {
            let found = scalar::describe(&node.content);
            let message = format!("expected an object in braces, found {found}");
            return Err(self.notes.problem(group, message).at(node.line));
        };
        let mut fields = Map::new();
        for (key, node) in entries {
            let Some((name, each)) = property(schema, key) else {
                self.stranger(node, schema, &join(group, key))?;
                continue;
            };
            let key = join(group, name);
            if let Some(value) = self.value(node, each, &key)?
                && *fields.entry(name).or_insert_with(|| value.clone()) != value
            {
                let message = "is given twice, with different values; keep one";
                return Err(self.notes.problem(&key, message));
            }
        }
        match missing(schema, &fields) {
            None => Ok(fields.into()),
            Some(name) => {
                let about = schema["properties"][name]["description"].as_str();
                let message = format!("is missing; add it. {}", about.unwrap_or_default());
                let problem = self.notes.problem(&join(group, name), message);
                Err(problem.at(node.line))
            }
        }
    }

    /// A key that the schema of its group does not have.
    fn stranger(&mut self, node: &JsonNode, group: &Value, key: &str) -> Result<(), Problem> {
        self.notes.lines.insert(key.to_owned(), node.line);
        let older = self.older_keys.iter().find(|(old, _)| same_word(old, key));
        match older.map(|(_, treatment)| *treatment) {
            Some(Treatment::Means(to)) => {
                let schema = (to.split('.')).fold(self.root, |at, name| &at["properties"][name]);
                let value = self.value(node, schema, key)?;
                let from = key.to_owned();
                (self.moved).extend(value.map(|value| Moved { from, to, value }));
            }
            Some(Treatment::Unsupported(why)) => {
                let message = format!("is not supported and has no effect: {why}");
                self.notes.warn(key, message);
            }
            Some(Treatment::Ignored) => {}
            None if is_remark(key) => {}
            None if self.is_older_group(key) && !node.entries().is_empty() => {
                self.object(node, &Value::Null, key)?;
            }
            None => self.unknown(group, key)?,
        }
        Ok(())
    }

    fn is_older_group(&self, key: &str) -> bool {
        let mut split = (self.older_keys.iter()).flat_map(|(old, _)| old.split_once('.'));
        split.any(|(group, _)| same_word(group, key))
    }

    fn unknown(&mut self, group: &Value, key: &str) -> Result<(), Problem> {
        if self.notes.warnings.len() >= MAX_WARNINGS {
            let message = "has too many unknown keys; check that it is the right file";
            return Err(Problem::new(self.notes.file, message));
        }
        let remedy = match nearest(self.root, group, key) {
            Some(known) => format!("did you mean {known}?"),
            None => "`claude-watchdog config schema` lists the keys".into(),
        };
        let message = format!("is not a known key and has no effect; {remedy}");
        self.notes.warn(key, message);
        Ok(())
    }

    fn place_moved(&mut self, settings: &mut Value) {
        for Moved { from, to, value } in std::mem::take(&mut self.moved) {
            let slot = (to.split('.')).fold(&mut *settings, |at, name| &mut at[name]);
            if slot.is_null() {
                *slot = value;
                let line = self.notes.lines[&from];
                self.notes.lines.insert(to.to_owned(), line);
            } else if *slot != value {
                let message = format!("has no effect, since {to} is set to {slot}; keep one");
                self.notes.warn(&from, message);
            }
        }
    }
}

fn missing<'a>(schema: &'a Value, fields: &Map<String, Value>) -> Option<&'a str> {
    let mut required = schema["required"]
        .as_array()?
        .iter()
        .flat_map(Value::as_str);
    required.find(|name| !fields.contains_key(*name))
}

/// `$schema`, and the keys that stand in for comments in strict JSON.
fn is_remark(key: &str) -> bool {
    let name = key.rsplit_once('.').map_or(key, |(_, name)| name);
    name.starts_with(['$', '_', '/', '#'])
}
