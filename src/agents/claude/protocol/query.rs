//! What a session asks a person, and how their answer is spelled. Hooks and the headless protocol
//! share these shapes.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::agents::claude::tracker::{Asked, Waits};
use crate::agents::shown_part;
use crate::model::text::digest;
use crate::model::{Choice, DialogId};

const QUESTION: &str = "AskUserQuestion";
const PLAN: &str = "ExitPlanMode";

/// Anything that a session waits for a person to answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Permission(Permission),
    Form(Form),
}

impl Query {
    /// What the tracker is told of it. `instance` names the hook or the request that waits.
    pub fn asked(&self, instance: String) -> Asked {
        let whole = self.describe();
        let (text, is_whole) = shown_part(&whole);
        Asked {
            id: DialogId {
                instance,
                request: Some(digest(&whole)),
                wants_words: !is_whole || !self.takes_approval(),
            },
            title: self.title(),
            text,
            waits: match self {
                Self::Permission(_) => Waits::BesideDialog,
                Self::Form(_) => Waits::InsteadOfDialog,
            },
        }
    }

    pub fn title(&self) -> String {
        match self {
            Self::Permission(permission) => match permission.tool_name.as_str() {
                QUESTION => "the session asks a question".into(),
                PLAN => "the session's plan needs approval".into(),
                tool => format!("the session asks to use {tool}"),
            },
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
    fn takes_approval(&self) -> bool {
        match self {
            Self::Permission(permission) => permission.takes_approval(),
            Self::Form(form) => !form.has_fields(),
        }
    }

    /// The answer as a hook and the headless protocol both spell it.
    pub(super) fn outcome(&self, choice: &Choice) -> Value {
        match self {
            Self::Permission(permission) => permission.decision(choice),
            Self::Form(form) => form.outcome(choice),
        }
    }
}

const NEEDS_ITS_DIALOG: &str =
    "Claude Code lets only its own dialog allow this. From here it can only be refused.";

/// A tool call, a question or a plan that waits for a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    tool_name: String,
    #[serde(default, alias = "input")]
    tool_input: Value,
    /// These three are kept as they come, so that a new shape cannot cost the request.
    #[serde(default)]
    decision_reason: Value,
    #[serde(default)]
    blocked_path: Value,
    #[serde(default)]
    requires_user_interaction: Value,
}

impl Permission {
    pub(super) fn is_question(&self) -> bool {
        self.tool_name == QUESTION
    }

    /// We show a plan whole, as its dialog does. What another tool's dialog shows, we do not know.
    fn needs_its_dialog(&self) -> bool {
        self.requires_user_interaction == true && ![QUESTION, PLAN].contains(&&*self.tool_name)
    }

    fn takes_approval(&self) -> bool {
        !self.is_question() && !self.needs_its_dialog()
    }

    fn describe(&self) -> String {
        if self.is_question() {
            let questions: Vec<_> = self.questions().map(describe_question).collect();
            return questions.join("\n\n");
        }
        if let (PLAN, Some(plan)) = (&*self.tool_name, self.tool_input["plan"].as_str()) {
            return format!("Approve this plan?\n\n{}", plan.trim_end());
        }
        let call = format!(
            "Allow {}?{}",
            self.tool_name,
            describe_fields(&self.tool_input)
        );
        let note = |label, value: &Value| Some(format!("{label}: {}", value.as_str()?));
        let parts = [
            Some(call),
            note("Why it is asked", &self.decision_reason),
            note("The path that needs permission", &self.blocked_path),
            self.needs_its_dialog().then(|| NEEDS_ITS_DIALOG.into()),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
    }

    /// Words answer a question, and refuse anything else. An approval repeats the input, since
    /// Claude Code leaves a plan unapproved without it.
    fn decision(&self, choice: &Choice) -> Value {
        let allow = |input| json!({"behavior": "allow", "updatedInput": input});
        let deny = |text: &str| json!({"behavior": "deny", "message": text});
        match choice {
            Choice::Approve => allow(self.tool_input.clone()),
            Choice::Say(text) if self.is_question() => allow(self.answered(text)),
            Choice::Say(text) | Choice::Deny(Some(text)) => deny(text),
            Choice::Deny(None) => deny("The person said no."),
        }
    }

    fn questions(&self) -> impl Iterator<Item = &Value> {
        items(&self.tool_input["questions"])
    }

    /// With a line for each question, each gets its own; otherwise each gets the whole text.
    fn answered(&self, text: &str) -> Value {
        let lines: Vec<_> = text.lines().collect();
        let line_each = lines.len() == self.questions().count();
        let mut answers = Map::new();
        for (index, question) in self.questions().enumerate() {
            let answer = if line_each { lines[index] } else { text };
            let answer = option_numbered(question, answer).unwrap_or(answer);
            answers.insert(as_shown(&question["question"]), answer.into());
        }
        let mut input = self.tool_input.as_object().cloned().unwrap_or_default();
        input.insert("answers".into(), answers.into());
        input.into()
    }
}

/// The label that a bare number stands for, unless the number is itself a label.
fn option_numbered<'a>(question: &'a Value, answer: &str) -> Option<&'a str> {
    let answer = answer.trim();
    if items(&question["options"]).any(|option| option["label"] == answer) {
        return None;
    }
    let index = answer.parse::<usize>().ok()?.checked_sub(1)?;
    question["options"][index]["label"].as_str()
}

fn describe_question(question: &Value) -> String {
    let mut text = as_shown(&question["question"]);
    for (option, number) in items(&question["options"]).zip(1..) {
        text += &format!("\n  {number}. {}", as_shown(&option["label"]));
        if let Some(description) = option["description"].as_str() {
            text += &format!(": {description}");
        }
    }
    text
}

fn describe_fields(input: &Value) -> String {
    let fields = input.as_object().into_iter().flatten();
    // Indented, so that a line of a value cannot pass for another field.
    let indented = |value| as_shown(value).trim_end().replace('\n', "\n    ");
    fields
        .map(|(name, value)| format!("\n{name}: {}", indented(value)))
        .collect()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn as_shown(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// What an MCP server asks a person to fill in, or to open. Claude Code calls it an elicitation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Form {
    mcp_server_name: String,
    message: String,
    url: Option<String>,
    requested_schema: Value,
}

impl Form {
    /// Without any, it takes a yes or a no.
    fn has_fields(&self) -> bool {
        self.fields().next().is_some()
    }

    fn describe(&self) -> String {
        let mut text = self.message.trim_end().to_owned();
        if let Some(url) = &self.url {
            text += &format!("\n\nIt wants you to open this address, and then approve:\n{url}");
        }
        if self.has_fields() {
            text += "\n\nAnswer with a line for each field, or with a JSON object:";
        }
        for (name, field) in self.fields() {
            let options = Vec::from_iter(items(&field["enum"]).map(as_shown));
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
    fn outcome(&self, choice: &Choice) -> Value {
        let accept = |content| json!({"action": "accept", "content": content});
        match choice {
            Choice::Approve => accept(Map::new()),
            Choice::Say(text) if self.has_fields() => {
                accept(serde_json::from_str(text).unwrap_or_else(|_| self.filled(text)))
            }
            Choice::Say(_) | Choice::Deny(_) => json!({"action": "decline"}),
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

    fn request(tool: &str, tool_input: Value) -> Permission {
        Permission {
            tool_name: tool.into(),
            tool_input,
            ..Permission::default()
        }
    }

    fn two_questions() -> Permission {
        let questions = json!([
            {"question": "Database?", "options": [
                {"label": "SQLite", "description": "file"}, {"label": "Postgres"}]},
            {"question": "Workers?", "options": [{"label": "2"}, {"label": "4"}]},
        ]);
        request("AskUserQuestion", json!({"questions": questions}))
    }

    #[test]
    fn a_description_leaves_nothing_out() {
        let bash = json!({"command": "ls\nrm -r data", "dangerouslyDisableSandbox": true});
        assert_eq!(
            request("Bash", bash).describe(),
            "Allow Bash?\ncommand: ls\n    rm -r data\ndangerouslyDisableSandbox: true"
        );
        assert_eq!(
            two_questions().describe(),
            "Database?\n  1. SQLite: file\n  2. Postgres\n\nWorkers?\n  1. 2\n  2. 4"
        );
    }

    #[test]
    fn a_request_says_why_it_is_made_and_whether_a_yes_will_do() {
        let asked = |tool| {
            let request = json!({
                "tool_name": tool, "decision_reason": "Outside the folder",
                "blocked_path": "/etc/hosts", "requires_user_interaction": true,
            });
            Permission::deserialize(request).unwrap()
        };
        let text = asked("Write").describe();
        assert!(text.contains("Outside the folder") && text.contains("/etc/hosts"));
        assert!(!asked("Write").takes_approval() && asked(PLAN).takes_approval());
    }

    #[test]
    fn questions_take_numbers_or_words() {
        let answers = |text: &str| {
            two_questions().decision(&Choice::Say(text.into()))["updatedInput"]["answers"].take()
        };
        assert_eq!(
            answers("2\n2"),
            json!({"Database?": "Postgres", "Workers?": "2"})
        );
        assert_eq!(
            answers("any"),
            json!({"Database?": "any", "Workers?": "any"})
        );
    }

    #[test]
    fn words_never_approve_a_plan() {
        let plan = request("ExitPlanMode", json!({"plan": "1. Go"}));
        assert_eq!(
            plan.decision(&Choice::Say("yes".into()))["behavior"],
            "deny"
        );
        assert_eq!(
            plan.decision(&Choice::Approve)["updatedInput"],
            plan.tool_input
        );
    }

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
        let content = |text: &str| form.outcome(&Choice::Say(text.into()))["content"].take();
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
        let action = |choice| form(json!({})).outcome(&choice)["action"].take();
        assert_eq!(action(Choice::Say("not now".into())), "decline");
        assert_eq!(action(Choice::Approve), "accept");
    }
}
