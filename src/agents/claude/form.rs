//! What an MCP server asks a person to fill in, or to open. Claude Code calls it an elicitation.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Ruling;
use super::permission::{items, text_of};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Form {
    pub mcp_server_name: String,
    message: String,
    url: Option<String>,
    requested_schema: Value,
}

impl Form {
    /// Without any, it takes a yes or a no.
    pub fn has_fields(&self) -> bool {
        self.fields().next().is_some()
    }

    pub fn describe(&self) -> String {
        let mut text = self.message.trim_end().to_owned();
        if let Some(url) = &self.url {
            text += &format!("\n\nIt wants you to open this address, and then approve:\n{url}");
        }
        if self.has_fields() {
            text += "\n\nAnswer with a line for each field, or with a JSON object:";
        }
        for (name, field) in self.fields() {
            let options = Vec::from_iter(items(&field["enum"]).map(text_of));
            let takes = match field["type"].as_str() {
                _ if !options.is_empty() => options.join(" | "),
                Some("boolean") => "yes | no".into(),
                kind => kind.unwrap_or("string").into(),
            };
            text += &format!("\n  {name} ({takes})");
            if let Some(about) = field["description"].as_str().or(field["title"].as_str()) {
                text += &format!(": {about}");
            }
        }
        text
    }

    /// The server judges the values, and tells the model of one that does not fit.
    pub(super) fn outcome(&self, ruling: &Ruling) -> Value {
        let accept = |content| json!({"action": "accept", "content": content});
        match ruling {
            Ruling::Allow => accept(Map::new()),
            Ruling::Answer(text) if self.has_fields() => {
                accept(serde_json::from_str(text).unwrap_or_else(|_| self.filled(text)))
            }
            Ruling::Answer(_) | Ruling::Deny(_) => json!({"action": "decline"}),
        }
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        let properties = self.requested_schema["properties"].as_object();
        properties.into_iter().flatten()
    }

    /// The last field gets all the lines that are left. An empty line leaves its field out.
    fn filled(&self, text: &str) -> Map<String, Value> {
        let lines = text.splitn(self.fields().count(), '\n').map(str::trim);
        let answered = self.fields().zip(lines);
        answered
            .filter(|(_, line)| !line.is_empty())
            .map(|((name, field), line)| (name.clone(), typed(field, line)))
            .collect()
    }
}

fn typed(field: &Value, answer: &str) -> Value {
    match (field["type"].as_str(), answer.to_lowercase().as_str()) {
        (Some("boolean"), "yes" | "y" | "true") => true.into(),
        (Some("boolean"), "no" | "n" | "false") => false.into(),
        (Some("number" | "integer"), _) => answer.parse().map_or(answer.into(), Value::Number),
        (Some("array"), _) => answer.split(',').map(str::trim).collect(),
        _ => answer.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(properties: Value) -> Form {
        Form {
            message: "Where to?".into(),
            requested_schema: json!({"type": "object", "properties": properties}),
            ..Form::default()
        }
    }

    #[test]
    fn lines_or_an_object_fill_the_fields_in_their_types() {
        let form = form(json!({
            "target": {"type": "string", "enum": ["test", "live"], "title": "Target"},
            "copies": {"type": "integer"},
            "tell": {"type": "boolean"},
        }));
        let fields = "\n  target (test | live): Target\n  copies (integer)\n  tell (yes | no)";
        assert!(form.describe().ends_with(fields), "{}", form.describe());
        let content = |text: &str| form.outcome(&Ruling::Answer(text.into()))["content"].take();
        let whole = json!({"target": "test", "copies": 2, "tell": false});
        assert_eq!(content("test\r\n2\r\nNo"), whole);
        assert_eq!(content(&whole.to_string()), whole);
        assert_eq!(
            content("live\n\nyes"),
            json!({"target": "live", "tell": true})
        );
    }

    #[test]
    fn words_never_accept_a_form_that_has_no_field_for_them() {
        let action = |ruling| form(json!({})).outcome(&ruling)["action"].take();
        assert_eq!(action(Ruling::Answer("not now".into())), "decline");
        assert_eq!(action(Ruling::Allow), "accept");
    }
}
