//! The `type` of an event. Names come from serde, so there is no second list to keep in step.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};
use serde_json::Value;

use super::error::{Error, Result};
use crate::model::Event;
use crate::model::budget::BudgetEvent;
use crate::model::looping::LoopEvent;
use crate::model::transition::TransitionEvent;

/// The variants of `Event` that only wrap another enum, and that enum's variants.
fn groups() -> [(&'static str, &'static [&'static str]); 3] {
    [
        ("Budget", variants::<BudgetEvent>()),
        ("Transition", variants::<TransitionEvent>()),
        ("Loop", variants::<LoopEvent>()),
    ]
}

/// Every type that an event can have.
pub fn types() -> Vec<&'static str> {
    let names = variants::<Event>().iter();
    names
        .flat_map(|name| members(name).unwrap_or(std::slice::from_ref(name)))
        .copied()
        .collect()
}

/// An event's type, which is its innermost variant, and that variant's fields.
pub fn describe(event: &Event) -> Result<(String, Value)> {
    let (name, fields) = split(serde_json::to_value(event).map_err(Error::unstorable)?);
    Ok(if members(&name).is_some() {
        split(fields)
    } else {
        (name, fields)
    })
}

fn members(group: &str) -> Option<&'static [&'static str]> {
    groups()
        .into_iter()
        .find_map(|(name, members)| (name == group).then_some(members))
}

fn split(variant: Value) -> (String, Value) {
    match variant {
        Value::Object(map) => map.into_iter().next().unwrap_or_default(),
        Value::String(name) => (name, Value::Null),
        other => (String::new(), other),
    }
}

/// serde lists an enum's variants when it is given a name that is none of them.
fn variants<T: DeserializeOwned>() -> &'static [&'static str] {
    let refusal = T::deserialize(StrDeserializer::new("")).err();
    refusal.map_or(&[], |Expected(names)| names)
}

#[derive(Debug, thiserror::Error)]
#[error("expected one of {0:?}")]
struct Expected(&'static [&'static str]);

impl de::Error for Expected {
    fn custom<T>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, names: &'static [&'static str]) -> Self {
        Self(names)
    }
}
