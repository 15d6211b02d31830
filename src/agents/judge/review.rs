//! A fresh `claude -p` that can only read, and looks for what no check shows.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::sign_in::{SignIn, SignInSource};
use super::{Error, Question, cli};
use crate::agents::claude::cost_of_stream;
use crate::model::config::Api;
use crate::model::proof::{Finding, FindingKind};
use crate::model::text::clip;

const TIMEOUT: Duration = Duration::from_mins(10);
/// Its output holds each file that it reads.
const MOST_BYTES: u64 = 32 << 20;
const TURNS: &str = "30";
const MOST_FINDINGS: usize = 10;

/// A model that reads finished work afresh, and may object to it.
pub struct Reviewer<'a> {
    pub model: &'a str,
    /// The task and the diff, without secrets.
    pub brief: Value,
    pub folder: &'a Path,
    pub origin: SignInSource<'a>,
    /// What is left of the run's budget, in US dollars.
    pub budget: Option<f64>,
}

#[derive(Deserialize)]
struct Objections {
    findings: Vec<Objection>,
}

#[derive(Deserialize)]
struct Objection {
    path: Option<String>,
    detail: String,
}

impl Reviewer<'_> {
    /// What it objects to, or why it could not say, and its cost in US dollars.
    pub async fn ask(&self, api: &Api) -> (Result<Vec<Finding>, Error>, f64) {
        let sign_in = match SignIn::of(self.origin).await {
            Ok(sign_in) => sign_in,
            Err(error) => return (Err(error), 0.0),
        };
        let question = Question {
            model: self.model.into(),
            system: include_str!("review.txt"),
            input: self.brief.to_string(),
            schema: schema(),
        };
        let command = cli::command(&question, self.origin.env, &sign_in).map(|mut command| {
            command.current_dir(self.folder);
            command.args(["--output-format", "stream-json", "--verbose"]);
            command.args(["--tools", "Read,Grep,Glob", "--max-turns", TURNS]);
            if let Some(usd) = self.budget {
                command.args(["--max-budget-usd", &format!("{:.2}", usd.max(0.01))]);
            }
            command
        });
        run(api, &question, command, TIMEOUT).await
    }
}

/// A review that is cut short gives no total, so its cost is then that of the messages so far.
async fn run(
    api: &Api,
    question: &Question,
    command: io::Result<Command>,
    timeout: Duration,
) -> (Result<Vec<Finding>, Error>, f64) {
    let mut stream = Vec::new();
    let attempt = cli::run(api, question, command, timeout, MOST_BYTES, &mut stream).await;
    let so_far = || cost_of_stream(&String::from_utf8_lossy(&stream), &api.prices);
    let cost = attempt.cost.unwrap_or_else(so_far);
    (attempt.answer.and_then(|json| read(&json)), cost)
}

fn schema() -> Value {
    let finding = json!({
        "type": "object",
        "properties": {"path": {"type": ["string", "null"]}, "detail": {"type": "string"}},
        "required": ["path", "detail"],
        "additionalProperties": false,
    });
    json!({
        "type": "object",
        "properties": {"findings": {"type": "array", "items": finding}},
        "required": ["findings"],
        "additionalProperties": false,
    })
}

fn read(json: &str) -> Result<Vec<Finding>, Error> {
    let answer: Objections =
        serde_json::from_str(json).map_err(|error| Error::Unreadable(error.to_string()))?;
    let finding = |objection: Objection| Finding {
        path: objection.path.map(|path| clip(&path, 200)),
        ..Finding::note(
            FindingKind::Review,
            format!("the reviewer says: {}", clip(&objection.detail, 500)),
        )
    };
    let objections = answer.findings.into_iter().take(MOST_FINDINGS);
    Ok(objections.map(finding).collect())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_review_that_times_out_costs_what_it_had_used() {
        let usage = json!({"input_tokens": 500_000, "output_tokens": 1000});
        let message = json!({"id": "1", "model": "claude-sonnet-5-6", "usage": usage});
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"echo "$0"; echo "$0"; sleep 600"#]);
        command.arg(json!({"type": "assistant", "message": message}).to_string());
        let question = Question {
            model: "sonnet".into(),
            system: "",
            input: String::new(),
            schema: schema(),
        };
        let timeout = Duration::from_secs(2);
        let (answer, cost) = run(&Api::default(), &question, Ok(command), timeout).await;
        assert!(matches!(answer, Err(Error::TimedOut(_))));
        assert_eq!(cost, 1.01);
    }
}
