//! What Codex asks of a person, and how their answer goes back.

use serde_json::{Value, json};

use super::{items_of, text_of};
use crate::agents::shown_part;
use crate::model::text::digest;
use crate::model::{Activity, Choice, DialogId};

/// One thing that waits for a person.
pub struct Request {
    /// Codex's id for it, or for a question that of its message.
    pub id: Value,
    pub kind: Kind,
    pub thread: String,
    pub turn: String,
    title: String,
    text: String,
}

/// What is asked, which decides the form of the answer.
#[derive(PartialEq)]
pub enum Kind {
    /// To run a command, or to change files.
    Action,
    Permissions(Value),
    /// An MCP server's. One that has fields cannot be filled in from here.
    Form {
        has_fields: bool,
    },
    /// It holds up no turn, and its answer is a prompt.
    Question,
}

impl Request {
    fn new(id: &Value, params: &Value, kind: Kind, title: &str, text: String) -> Self {
        Self {
            id: id.clone(),
            kind,
            thread: text_of(&params["threadId"]).into(),
            turn: text_of(&params["turnId"]).into(),
            title: title.into(),
            text,
        }
    }

    /// `None` for one that no person can be asked. A request to change files does not say how, so
    /// `changes` are those of its item.
    pub fn of(message: &Value, changes: Option<&Value>) -> Option<Self> {
        let params = &message["params"];
        let (kind, title, subject) = match text_of(&message["method"]) {
            "item/commandExecution/requestApproval" => (
                Kind::Action,
                "the session asks to run a command",
                text_of(&params["command"]).to_owned(),
            ),
            "item/fileChange/requestApproval" => (
                Kind::Action,
                "the session asks to change files",
                items_of(changes?).map(describe_change).collect(),
            ),
            "item/permissions/requestApproval" => (
                Kind::Permissions(params["permissions"].clone()),
                "the session asks for more permissions for this turn",
                params["permissions"].to_string(),
            ),
            "mcpServer/elicitation/request" => {
                let fields = params["requestedSchema"]["properties"].as_object();
                let has_fields = fields.is_some_and(|fields| !fields.is_empty());
                let subject = text_of(&params["message"]).to_owned();
                (
                    Kind::Form { has_fields },
                    "an MCP server asks something",
                    subject,
                )
            }
            _ => return None,
        };
        let details = [
            ("In", &params["cwd"]),
            ("Host", &params["networkApprovalContext"]["host"]),
            ("With leave to write under", &params["grantRoot"]),
            ("Server", &params["serverName"]),
            ("With", &params["_meta"]["tool_params"]),
            ("Reason", &params["reason"]),
        ];
        let details = details.iter().filter(|(_, value)| !value.is_null());
        let text = details.fold(subject, |text, (label, value)| {
            format!("{text}\n{label}: {value}")
        });
        Some(Self::new(&message["id"], params, kind, title, text))
    }

    /// The questions of a message, if it has any.
    pub fn question(params: &Value) -> Option<Self> {
        let item = &params["item"];
        items_of(&item["questions"]).next()?;
        let text = text_of(&item["text"]).to_owned();
        let title = "the session asks a question";
        Some(Self::new(&item["id"], params, Kind::Question, title, text))
    }

    /// Each process numbers its requests from 0, so its `pid` is part of the dialog's name.
    pub fn dialog(&self, pid: u32) -> Activity {
        let (text, is_whole) = shown_part(&self.text);
        let takes_yes = !matches!(self.kind, Kind::Question | Kind::Form { has_fields: true });
        Activity::Dialog {
            id: DialogId {
                instance: format!("{pid}-{}", self.id),
                request: Some(digest(&self.text)),
                wants_words: !is_whole || !takes_yes,
            },
            title: self.title.clone(),
            text,
        }
    }

    /// `None` for a question.
    pub fn response(&self, choice: &Choice) -> Option<Value> {
        let is_approved = *choice == Choice::Approve;
        let decision = if is_approved { "accept" } else { "decline" };
        let result = match &self.kind {
            Kind::Action => json!({"decision": decision}),
            Kind::Permissions(asked) if is_approved => {
                json!({"permissions": asked, "scope": "turn"})
            }
            Kind::Permissions(_) => json!({"permissions": {}}),
            Kind::Form { .. } => json!({"action": decision}),
            Kind::Question => return None,
        };
        Some(json!({"id": self.id, "result": result}))
    }
}

fn describe_change(change: &Value) -> String {
    let (path, diff) = (text_of(&change["path"]), text_of(&change["diff"]));
    let moved = change["kind"]["move_path"].as_str();
    let moved = moved
        .map(|to| format!(", moved to {to}"))
        .unwrap_or_default();
    format!(
        "{} {path}{moved}\n{diff}\n",
        text_of(&change["kind"]["type"])
    )
}
