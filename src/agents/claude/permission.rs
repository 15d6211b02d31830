//! A request for a person's leave. Hooks and the headless protocol share its shape.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Ruling;

const QUESTION: &str = "AskUserQuestion";
const PLAN: &str = "ExitPlanMode";
const NEEDS_ITS_DIALOG: &str =
    "Claude Code lets only its own dialog allow this. From here it can only be refused.";

/// A tool call, a question or a plan that waits for a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    pub tool_name: String,
    #[serde(default, alias = "input")]
    pub tool_input: Value,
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

    pub(super) fn takes_approval(&self) -> bool {
        !self.is_question() && !self.needs_its_dialog()
    }

    pub(super) fn title(&self) -> String {
        match self.tool_name.as_str() {
            QUESTION => "the session asks a question".into(),
            PLAN => "the session's plan needs approval".into(),
            tool => format!("the session asks to use {tool}"),
        }
    }

    pub(super) fn describe(&self) -> String {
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

    /// The decision object. An allowance repeats the input, without which a plan stays unapproved.
    pub(super) fn decision(&self, ruling: &Ruling) -> Value {
        let allow = |input| json!({"behavior": "allow", "updatedInput": input});
        match ruling {
            Ruling::Allow => allow(self.tool_input.clone()),
            Ruling::Answer(text) if self.is_question() => allow(self.answered(text)),
            Ruling::Answer(text) | Ruling::Deny(text) => {
                json!({"behavior": "deny", "message": text})
            }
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
            answers.insert(text_of(&question["question"]), answer.into());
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
    let mut text = text_of(&question["question"]);
    for (option, number) in items(&question["options"]).zip(1..) {
        text += &format!("\n  {number}. {}", text_of(&option["label"]));
        if let Some(description) = option["description"].as_str() {
            text += &format!(": {description}");
        }
    }
    text
}

fn describe_fields(input: &Value) -> String {
    let fields = input.as_object().into_iter().flatten();
    // Indented, so that a line of a value cannot pass for another field.
    let indented = |value| text_of(value).trim_end().replace('\n', "\n    ");
    fields
        .map(|(name, value)| format!("\n{name}: {}", indented(value)))
        .collect()
}

pub(super) fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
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
            two_questions().decision(&Ruling::Answer(text.into()))["updatedInput"]["answers"].take()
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
            plan.decision(&Ruling::Answer("yes".into()))["behavior"],
            "deny"
        );
        assert_eq!(
            plan.decision(&Ruling::Allow)["updatedInput"],
            plan.tool_input
        );
    }
}
