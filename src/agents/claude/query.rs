//! Anything that a session waits for a person to answer, and their ruling on it.

use serde_json::Value;

use super::{Form, Permission};

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Permission(Permission),
    Form(Form),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    /// The person's words. A question takes them as its answer; anything else is refused with them.
    Answer(String),
    Deny(String),
}

impl Query {
    pub fn title(&self) -> String {
        match self {
            Self::Permission(permission) => permission.title(),
            Self::Form(form) => format!("the MCP server {} asks something", form.mcp_server_name),
        }
    }

    /// All that a person would be agreeing to, uncut.
    pub fn describe(&self) -> String {
        match self {
            Self::Permission(permission) => permission.describe(),
            Self::Form(form) => form.describe(),
        }
    }

    /// Whether a bare yes may answer it.
    pub fn takes_approval(&self) -> bool {
        match self {
            Self::Permission(permission) => permission.takes_approval(),
            Self::Form(form) => !form.has_fields(),
        }
    }

    /// The answer as a hook and the headless protocol both spell it.
    pub(super) fn outcome(&self, ruling: &Ruling) -> Value {
        match self {
            Self::Permission(permission) => permission.decision(ruling),
            Self::Form(form) => form.outcome(ruling),
        }
    }
}
