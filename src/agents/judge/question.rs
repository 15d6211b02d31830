//! What the model is asked.
//!
//! Invariant: every text loses its secrets before it is cut, so that no part of one is sent.

use serde_json::{Value, json};

use crate::model::config::PhaseConfig;
use crate::model::judge::skills::Skill;
use crate::model::judge::{Case, Decision, RECENT_DECISIONS, Situation, answer_schema};
use crate::model::text::inert;
use crate::model::text::secrets::Secrets;

const OUTPUT_BYTES: usize = 3000;
const LIST_BYTES: usize = 2200;
const ITEM_BYTES: usize = 240;
const TASK_BYTES: usize = 1200;
const CALLS_BYTES: usize = 24_000;

/// One request to the judge: its prompt, and the schema of its answer.
pub struct Question {
    pub(super) model: String,
    pub(super) system: &'static str,
    pub(super) input: String,
    /// Null for an answer in prose.
    pub(super) schema: Value,
}

impl Question {
    /// What should follow this case?
    pub fn decide(model: &str, case: &Case, skills: &[Skill], secrets: &Secrets) -> Self {
        let cut = Cutter(secrets);
        let todos = |done| {
            let todos = case.todos.iter().filter(move |todo| todo.done == done);
            cut.list(todos.map(|todo| &todo.text))
        };
        let skill = |skill: &Skill| format!("{}: {}", skill.name, skill.description);
        let decision = |past: &Decision| format!("{}: {}", past.action, past.reasoning);
        let recent = &case.recent[case.recent.len().saturating_sub(RECENT_DECISIONS)..];
        let mut report = json!({
            "status": case.situation.status(),
            "task": case.task.as_ref().map(|task| cut.start(task, TASK_BYTES)),
            "phase": case.phase.as_ref().map(|phase| cut.phase(phase)),
            "requiresApprovalFor": cut.list(&case.config.human_in_loop.requires_approval_for),
            "skills": cut.list(skills.iter().map(skill)),
            "earlierDecisions": cut.list(recent.iter().map(decision)),
            "todos": {"open": todos(false), "done": todos(true)},
            "checkOutput": case.failure.as_ref().map(|output| cut.end(output)),
            "lastReply": cut.end(&case.reply),
        });
        if let Situation::Complete(_) = case.situation {
            let evidence = &case.evidence;
            report["checkOutput"] = cut.end(&evidence.check_end).into();
            report["nothingChanged"] = evidence.changed_nothing.into();
            report["filesChanged"] = cut.list(&evidence.changed_files).into();
            report["findings"] = cut
                .list(evidence.findings.iter().map(ToString::to_string))
                .into();
            report["summary"] = cut.start(&evidence.summary, TASK_BYTES).into();
        }
        Self {
            model: model.to_owned(),
            system: include_str!("decide.txt"),
            input: report.to_string(),
            schema: answer_schema(),
        }
    }

    /// Did these tool calls change a file? `None` if they are too long to show whole.
    pub fn classify(model: &str, calls: &[String], secrets: &Secrets) -> Option<Self> {
        let calls: Value = calls
            .iter()
            .map(|call| Cutter(secrets).clean(call))
            .collect();
        let input = Some(calls.to_string()).filter(|input| input.len() <= CALLS_BYTES)?;
        Some(Self {
            model: model.to_owned(),
            system: include_str!("classify.txt"),
            input,
            schema: json!({
                "type": "object",
                "properties": {"changed": {"type": "boolean"}},
                "required": ["changed"],
                "additionalProperties": false,
            }),
        })
    }

    /// Reads the answer to [`Self::classify`]. Only a plain no counts as one.
    pub fn says_changed(answer: &str) -> bool {
        !serde_json::from_str::<Value>(answer).is_ok_and(|answer| answer["changed"] == false)
    }

    /// No token is shorter than a byte.
    pub(super) fn most_tokens(&self) -> u64 {
        (self.system.len() + self.input.len() + self.schema.to_string().len()) as u64
    }
}

#[derive(Clone, Copy)]
struct Cutter<'a>(&'a Secrets);

impl Cutter<'_> {
    /// Colours go first, since one in the middle of a key would hide it.
    fn clean(self, text: &str) -> String {
        self.0.redact(&inert(text)).into_owned()
    }

    fn start(self, text: &str, bytes: usize) -> String {
        let text = self.clean(text);
        text[..text.floor_char_boundary(bytes)].to_owned()
    }

    fn end(self, text: &str) -> String {
        crate::model::text::tail(&self.clean(text), OUTPUT_BYTES).into()
    }

    fn list(self, items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        let mut items = items.into_iter();
        let mut shown = Vec::new();
        let mut bytes = 0;
        while bytes < LIST_BYTES
            && let Some(item) = items.next()
        {
            let item = self.start(item.as_ref(), ITEM_BYTES);
            bytes += item.len() + r#""","#.len();
            shown.push(item);
        }
        let left = items.count();
        shown.extend((left > 0).then(|| format!("(and {left} more)")));
        shown
    }

    fn phase(self, phase: &PhaseConfig) -> Value {
        let task = phase.entry_command.as_ref().or(phase.description.as_ref());
        json!({
            "name": self.start(&phase.name, ITEM_BYTES),
            "task": task.map(|task| self.start(task, TASK_BYTES)),
            "exitCriteria": self.list(&phase.exit_criteria),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::judge::Action;
    use crate::model::plan::Todo;

    /// A question with `text` in every field, and `count` items in every list.
    fn filled_with(text: &str, count: usize, secrets: &Secrets) -> Question {
        let todo = |number| Todo {
            text: text.into(),
            done: number % 2 == 0,
        };
        let mut case = Case {
            phase: Some(PhaseConfig {
                name: text.into(),
                description: Some(text.into()),
                exit_criteria: vec![text.into(); count],
                ..PhaseConfig::default()
            }),
            todos: (0..count * 2).map(todo).collect(),
            task: Some(text.into()),
            failure: Some(text.into()),
            reply: text.into(),
            recent: vec![Decision::by_rule(Action::Continue, text); count],
            ..Case::default()
        };
        let config = Arc::make_mut(&mut case.config);
        config.human_in_loop.requires_approval_for = vec![text.into(); count];
        let skills = vec![Skill::new(text.as_ref(), None); count];
        Question::decide("model", &case, &skills, secrets)
    }

    #[test]
    fn the_prompt_is_bounded_whatever_the_session_wrote() {
        for (text, count) in [
            ("\"".repeat(9000), 20),
            ("語".repeat(9000), 20),
            (String::new(), 9000),
        ] {
            let question = filled_with(&text, count, &Secrets::default());
            assert!(question.most_tokens() < 50_000, "{}", question.input.len());
        }
    }

    #[test]
    fn no_part_of_a_secret_survives_a_cut_or_a_colour() {
        let mut secrets = Secrets::default();
        secrets.learn("QQQQ1111ZZZZ");
        for text in [
            "QQQQ\x1b[1m1111ZZZZ".to_owned(),
            format!("{}QQQQ1111ZZZZ", "x".repeat(ITEM_BYTES - 5)),
            format!("QQQQ1111ZZZZ{}", "x".repeat(OUTPUT_BYTES - 5)),
        ] {
            let input = filled_with(&text, 1, &secrets).input;
            assert!(
                !input.contains("QQQQ") && !input.contains("ZZZZ"),
                "{input}"
            );
        }
    }

    #[test]
    fn calls_are_shown_whole_or_not_at_all() {
        let classify = |call: String| Question::classify("model", &[call], &Secrets::default());
        assert_eq!(classify("make".into()).unwrap().input, r#"["make"]"#);
        assert!(classify("x".repeat(CALLS_BYTES)).is_none());
    }

    #[test]
    fn doubt_means_changed() {
        assert!(!Question::says_changed(r#"{"changed": false}"#));
        for answer in [r#"{"changed": true}"#, r#"{"changed": "no"}"#, "{}", "no"] {
            assert!(Question::says_changed(answer), "{answer}");
        }
    }
}
