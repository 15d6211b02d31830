//! A model that reads a task before it begins, and looks for what that leaves open.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Error, Question, SignInSource, reader};
use crate::agents::claude::flags::Flags;
use crate::model::config::Api;
use crate::model::text::{clip, pattern};
use crate::model::{Env, Lead};

const MOST_QUESTIONS: usize = 3;
const QUESTION_COLUMNS: usize = 500;

/// A model that reads a task before it begins.
pub struct Inquirer<'a> {
    /// Used unless the lead's flags name one.
    pub model: &'a str,
    /// The task and its checks, without secrets.
    pub brief: Value,
    /// Of the session that will do the task, in the person's own folder.
    pub lead: &'a Lead,
    pub env: &'a Env,
    /// What it may cost, in US dollars.
    pub budget: Option<f64>,
}

impl Inquirer<'_> {
    /// Its questions, or why it could not say, and its cost in US dollars.
    pub async fn ask(&self, api: &Api) -> (Result<Vec<String>, Error>, f64) {
        let origin = SignInSource {
            env: self.env,
            lead: Some(self.lead),
        };
        let flags = Flags::parse(&self.lead.arguments);
        let question = Question {
            model: flags.value("--model").unwrap_or(self.model).into(),
            system: include_str!("questions.txt"),
            input: self.brief.to_string(),
            schema: Value::Null,
        };
        let record = match tempfile::NamedTempFile::new() {
            Ok(file) => file.into_temp_path(),
            Err(error) => return (Err(Error::NoFile(error)), 0.0),
        };
        let (answer, cost) = reader::ask(
            api,
            &question,
            origin,
            &self.lead.folder,
            self.budget,
            &record,
        )
        .await;
        (answer.map(|reply| questions_in(&reply)), cost)
    }
}

fn questions_in(reply: &str) -> Vec<String> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^[ \t*_\d.)-]*QUESTION[ \d*_]*:[ \t*_]*(\S.*)$"));
    let asked = LINE
        .captures_iter(reply)
        .map(|line| clip(&line[1], QUESTION_COLUMNS));
    let is_none =
        |text: &String| ["none", "n/a"].contains(&text.to_lowercase().trim_end_matches('.'));
    asked
        .filter(|text| !is_none(text))
        .take(MOST_QUESTIONS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn up_to_three_marked_lines_are_questions() {
        let reply = "I saw no QUESTION: here.\nQUESTION: a?\n1. **QUESTION:** b?\r\n- QUESTION 3: c?\nQUESTION: d?";
        assert_eq!(questions_in(reply), ["a?", "b?", "c?"]);
        assert_eq!(
            questions_in("QUESTION: None.\nQUESTION:\nAll is clear."),
            [""; 0]
        );
    }
}
