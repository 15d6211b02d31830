//! A second model, which reads finished work and looks for what no check shows.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, Question, SignInSource, reader};
use crate::model::config::Api;
use crate::model::proof::{Finding, FindingKind};
use crate::model::text::clip;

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
    pub async fn ask(&self, api: &Api, record: &Path) -> (Result<Vec<Finding>, Error>, f64) {
        let question = Question {
            model: self.model.into(),
            system: include_str!("review.txt"),
            input: self.brief.to_string(),
            schema: schema(),
        };
        let (answer, cost) = reader::ask(
            api,
            &question,
            self.origin,
            self.folder,
            self.budget,
            record,
        )
        .await;
        (answer.and_then(|json| read(&json)), cost)
    }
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
