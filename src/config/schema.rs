//! The JSON Schema of the settings, and the questions that the reader asks of it.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::document::{JsonNode, bare_letters, same_word};

/// A suggestion must be at least this alike, from 0 to 1.
const ALIKE: f64 = 0.6;
/// The likeness of two keys of which one begins the other.
const PREFIX: f64 = 0.75;

pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().into()
}

pub(super) fn has_type(schema: &Value, name: &str) -> bool {
    match &schema["type"] {
        Value::Array(names) => names.iter().any(|other| other == name),
        other => other == name,
    }
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// The property that `key` names in any spelling, with its proper name.
pub(super) fn property<'a>(schema: &'a Value, key: &'a str) -> Option<(&'a str, &'a Value)> {
    let named = properties(schema).find(|(name, _)| same_word(name, key));
    let free = schema.get("additionalProperties").map(|each| (key, each));
    named.map(|(name, each)| (name.as_str(), each)).or(free)
}

/// How many of the keys in `node`, at any depth, the schema has.
pub(super) fn known_keys(schema: &Value, node: &JsonNode) -> usize {
    let known =
        |(key, node): &(String, JsonNode)| Some(1 + known_keys(property(schema, key)?.1, node));
    node.entries().iter().flat_map(known).sum()
}

pub(super) fn join(group: &str, key: &str) -> String {
    if group.is_empty() {
        key.to_owned()
    } else {
        format!("{group}.{key}")
    }
}

/// The known key most like `key`: one beside it if possible, else one from anywhere.
pub(super) fn nearest(root: &Value, group: &Value, key: &str) -> Option<String> {
    let beside = properties(group).map(|(name, _)| name.clone());
    let candidates = all_keys(root, "").into_iter().chain(beside);
    let scored = candidates.map(|candidate| (likeness(&candidate, key), candidate));
    let best = scored.max_by(|(one, _), (other, _)| one.total_cmp(other))?;
    (best.0 >= ALIKE).then_some(best.1)
}

fn likeness(one: &str, other: &str) -> f64 {
    // No key is longer, and the comparison is quadratic.
    let last = |key: &str| -> String {
        let word = key.rsplit('.').next().unwrap_or(key);
        bare_letters(word).take(40).collect()
    };
    let one = last(one);
    let other = last(other);
    let extends = one.starts_with(&other) || other.starts_with(&one);
    let distance = strsim::normalized_damerau_levenshtein(&one, &other);
    distance.max(if extends { PREFIX } else { 0.0 })
}

fn all_keys(schema: &Value, group: &str) -> Vec<String> {
    let mut keys = Vec::new();
    for (name, each) in properties(schema) {
        let key = join(group, name);
        keys.extend(all_keys(&each["items"], &format!("{key}[]")));
        keys.extend(all_keys(each, &key));
        keys.push(key);
    }
    keys
}
