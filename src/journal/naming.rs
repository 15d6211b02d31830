//! The `type` of an event, which is the name of its innermost variant.

use serde_json::Value;
use strum::VariantNames;

use super::error::{Error, Result};
use crate::model::Event;
use crate::model::checkpoints::CheckpointEvent;
use crate::model::judge::budget::BudgetEvent;
use crate::model::plan::PlanEvent;
use crate::model::project::looping::LoopEvent;
use crate::model::proof::AuditEvent;
use crate::model::queue::{QueueEvent, TaskEvent};
use crate::model::shipping::ShippingEvent;

/// The variants of `Event` that only wrap another enum, and that enum's variants.
const GROUPS: [(&str, &[&str]); 8] = [
    ("Budget", BudgetEvent::VARIANTS),
    ("Transition", ShippingEvent::VARIANTS),
    ("Loop", LoopEvent::VARIANTS),
    ("Plan", PlanEvent::VARIANTS),
    ("Checkpoint", CheckpointEvent::VARIANTS),
    ("Audit", AuditEvent::VARIANTS),
    ("Queue", QueueEvent::VARIANTS),
    ("Task", TaskEvent::VARIANTS),
];

/// Every type that an event can have.
pub fn types() -> Vec<&'static str> {
    let names = Event::VARIANTS.iter();
    names
        .flat_map(|name| members(name).unwrap_or(std::slice::from_ref(name)))
        .copied()
        .collect()
}

/// An event's type, which is its innermost variant, and that variant's fields.
pub fn describe(event: &Event) -> Result<(String, Value)> {
    let json = serde_json::to_vec(event).and_then(|json| serde_json::from_slice(&json));
    let (name, fields) = split(json.map_err(Error::unstorable)?);
    Ok(if members(&name).is_some() {
        split(fields)
    } else {
        (name, fields)
    })
}

fn members(group: &str) -> Option<&'static [&'static str]> {
    GROUPS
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
