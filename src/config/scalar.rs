//! Single values, in the spellings that people use.

use bytesize::ByteSize;
use chrono::NaiveTime;
use serde_json::Value;
use url::Url;

use super::document::{JsonValue, same_word};
use super::schema::has_type;
use crate::model::config::duration::{self, BadDuration};
use crate::model::text::clip;

/// Other names for the choices of an enumeration.
const SYNONYMS: [(&str, &str); 6] = [
    ("warn", "Warning"),
    ("information", "Info"),
    ("verbose", "Debug"),
    ("never", "manual"),
    ("true", "on"),
    ("false", "off"),
];

/// `content` in the form that `schema` describes, if it can be read as that.
pub fn read(content: &JsonValue, schema: &Value) -> Option<Value> {
    let kind = Scalar::of(schema);
    match (content, &kind) {
        (JsonValue::Bool(value), Scalar::Switch) => Some(Value::Bool(*value)),
        (JsonValue::Bool(value), Scalar::Choice(_)) => kind.parse(&value.to_string()),
        (JsonValue::Text(text), _) => kind.parse(text.trim()),
        _ => None,
    }
}

/// What was expected, and what was found. An address may hold a secret, so it is not repeated.
pub fn mismatch(content: &JsonValue, schema: &Value) -> String {
    match Scalar::of(schema) {
        Scalar::Address => Scalar::Address.expectation(),
        kind => format!("{}, found {}", kind.expectation(), describe(content)),
    }
}

pub fn describe(content: &JsonValue) -> String {
    match content {
        JsonValue::Null => "null".into(),
        JsonValue::Bool(value) => value.to_string(),
        JsonValue::Text(text) => format!("\"{}\"", clip(text, 40)),
        JsonValue::List(_) => "a list".into(),
        JsonValue::Object(_) => "an object".into(),
    }
}

enum Scalar<'a> {
    Switch,
    Whole { min: u64, max: u64 },
    Amount,
    Duration,
    Size,
    TimeOfDay,
    Address,
    Choice(Vec<&'a str>),
    Text,
}

impl<'a> Scalar<'a> {
    fn of(schema: &'a Value) -> Self {
        if let Some(choices) = schema["enum"].as_array() {
            return Self::Choice(choices.iter().flat_map(Value::as_str).collect());
        }
        match schema["format"].as_str() {
            Some("time-span") => Self::Duration,
            Some("byte-size") => Self::Size,
            Some("time-of-day") => Self::TimeOfDay,
            Some("uri") => Self::Address,
            _ if has_type(schema, "boolean") => Self::Switch,
            _ if has_type(schema, "integer") => Self::Whole {
                min: schema["minimum"].as_u64().unwrap_or(0),
                max: schema["maximum"].as_u64().unwrap_or(u32::MAX.into()),
            },
            _ if has_type(schema, "number") => Self::Amount,
            _ => Self::Text,
        }
    }

    fn parse(&self, text: &str) -> Option<Value> {
        Some(match self {
            Self::Switch => switch(text)?.into(),
            Self::Whole { min, max } => {
                let whole = amount(text).filter(|number| number.fract() == 0.0)? as u64;
                (*min..=*max).contains(&whole).then_some(whole)?.into()
            }
            Self::Amount => amount(text.strip_prefix('$').unwrap_or(text))?.into(),
            Self::Duration => duration::spell(duration::parse(text).ok()?).into(),
            Self::Size => Some(text.parse::<ByteSize>().ok()?.as_u64())
                .filter(|bytes| (1..=1 << 50).contains(bytes))?
                .into(),
            Self::TimeOfDay => time_of_day(text)?.to_string().into(),
            Self::Address => is_address(text).then_some(text)?.into(),
            Self::Choice(choices) => choice(text, choices)?.into(),
            Self::Text => text.into(),
        })
    }

    fn expectation(&self) -> String {
        match self {
            Self::Switch => "expected true or false".into(),
            Self::Whole { min, max } => format!("expected a whole number from {min} to {max}"),
            Self::Amount => "expected a number of 0 or more, such as 2.50".into(),
            Self::Duration => BadDuration.to_string(),
            Self::Size => "expected a size above zero, such as 500KB, 10MB or 2GB".into(),
            Self::TimeOfDay => "expected a time of day, such as 17:00".into(),
            Self::Address => "expected an address that starts with http:// or https://".into(),
            Self::Choice(choices) => format!("expected one of {}", choices.join(", ")),
            Self::Text => "expected text in quotes".into(),
        }
    }
}

fn switch(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn amount(text: &str) -> Option<f64> {
    let number: f64 = text.parse().ok()?;
    (number.is_finite() && number >= 0.0).then_some(number)
}

pub fn time_of_day(text: &str) -> Option<NaiveTime> {
    let mut text = text.to_lowercase().replace(' ', "");
    if !text.contains(':') && (text.ends_with("am") || text.ends_with("pm")) {
        text.insert_str(text.len() - 2, ":00");
    }
    let formats = ["%H:%M", "%H:%M:%S", "%I:%M%P"];
    formats
        .into_iter()
        .find_map(|format| NaiveTime::parse_from_str(&text, format).ok())
}

fn is_address(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))
}

fn choice<'a>(text: &str, choices: &[&'a str]) -> Option<&'a str> {
    let synonym = SYNONYMS.iter().find(|(other, _)| same_word(other, text));
    let word = synonym.map_or(text, |(_, word)| word);
    choices.iter().copied().find(|each| same_word(each, word))
}
