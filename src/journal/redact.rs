//! Takes the secrets out of an event, whatever fields it has.

use std::borrow::Cow;

use serde_json::Value;

use super::error::{Error, Result};
use crate::model::Event;
use crate::model::secrets::Secrets;

/// The trip through JSON also refuses, now, an event that could not be read back later.
pub fn redact(event: &Event, secrets: &Secrets) -> Result<Event> {
    let mut value = serde_json::to_value(event).map_err(Error::unstorable)?;
    redact_strings(&mut value, secrets);
    serde_json::from_value(value).map_err(Error::unstorable)
}

fn redact_strings(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(clean) = secrets.redact(text) {
                *text = clean;
            }
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| redact_strings(item, secrets)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| redact_strings(field, secrets)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
