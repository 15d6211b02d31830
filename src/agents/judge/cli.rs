//! `claude -p` with no tools, hooks or transcript, on the person's own sign-in.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use serde::Deserialize;
use serde_json::Value;

use super::sign_in::{SignIn, SignInSource};
use super::{Attempt, Error, LONGEST_ANSWER_BYTES, LONGEST_RECORD_BYTES, Question};
use crate::agents::claude::price::{ModelTotal, Usage};
use crate::agents::claude::{self, lenient};
use crate::model::Env;
use crate::model::config::Api;
use crate::model::text::clip;
use crate::platform::{ChildError, ChildJob};

/// Claude Code's own part of the prompt, measured at 2.5 KB.
const FRAMING_TOKENS: u64 = 3000;
/// A second turn lets a model that answered in prose be reminded of the schema.
const TURNS: u64 = 2;
/// Claude Code has an answer that ran out of tokens continued three times.
const REQUESTS_PER_TURN: u64 = 4;

pub(super) fn worst_cost(api: &Api, question: &Question) -> f64 {
    let answer = u64::from(api.max_tokens);
    // Each request repeats the answers before it.
    let request = |earlier| Usage {
        cache_write_1h: question.most_tokens() + FRAMING_TOKENS + earlier * answer,
        output: answer,
        ..Usage::default()
    };
    let requests = (0..TURNS * REQUESTS_PER_TURN).map(request);
    requests
        .map(|usage| usage.cost(&question.model, &api.prices))
        .sum()
}

pub(super) async fn ask(
    api: &Api,
    question: &Question,
    origin: SignInSource<'_>,
    timeout: Duration,
) -> Attempt {
    match SignIn::of(origin).await {
        Ok(sign_in) => {
            let command = without_tools(api, question, origin.env, &sign_in);
            run(api, question, command, timeout, None).await
        }
        Err(error) => Attempt::unbilled(error),
    }
}

/// With a `record`, it prints into that file.
pub(super) async fn run(
    api: &Api,
    question: &Question,
    command: Result<Command, Error>,
    timeout: Duration,
    record: Option<&Path>,
) -> Attempt {
    let job = command.and_then(|command| {
        let job = ChildJob::new(command, timeout).with_input(defuse_in_json(&question.input));
        Ok(match record {
            Some(record) => job
                .printing_into(fs::File::create(record).map_err(Error::NoFile)?)
                .printing_at_most(LONGEST_RECORD_BYTES),
            None => job.printing_at_most(LONGEST_ANSWER_BYTES as u64),
        })
    });
    let job = match job {
        Ok(job) => job,
        Err(error) => return Attempt::unbilled(error),
    };
    let mut output = match job.run().await {
        Ok(output) => output,
        Err(ChildError::CannotStart(error)) => return Attempt::unbilled(Error::NoClaude(error)),
        Err(ChildError::TimedOut(limit)) => return Attempt::lost(Error::TimedOut(limit)),
        Err(error) => return Attempt::lost(Error::Claude(error.to_string())),
    };
    if let Some(record) = record {
        output.stdout = tokio::fs::read(record).await.unwrap_or_default();
    }
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    match PrintResult::last_in(&stdout) {
        Some(outcome) => Attempt {
            cost: outcome.cost(&question.model, api),
            answer: outcome.answer(question),
        },
        None => {
            let last = stdout.lines().next_back().unwrap_or_default();
            Attempt::lost(Error::Claude(clip(&format!("{stderr} {last}"), 300)))
        }
    }
}

/// Claude Code reads the file that an `@path` names. In JSON an escape leaves the meaning as it is.
fn defuse_in_json(json: &str) -> String {
    json.replace('@', "\\u0040")
}

fn without_tools(
    api: &Api,
    question: &Question,
    env: &Env,
    sign_in: &SignIn,
) -> Result<Command, Error> {
    let mut command = command(question, env, sign_in)?;
    command
        .current_dir(sign_in.folder.path())
        .args(["--output-format", "json"])
        .args(["--tools", "", "--effort", "low"])
        .args(["--max-turns", &TURNS.to_string()])
        .env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", api.max_tokens.to_string())
        // The retries are ours to make, and to count.
        .env("CLAUDE_CODE_MAX_RETRIES", "0");
    Ok(command)
}

/// The caller says where it works, which tools it has, and how it prints.
pub(super) fn command(question: &Question, env: &Env, sign_in: &SignIn) -> Result<Command, Error> {
    // A batch file, as `claude` may be on Windows, takes no argument with a line break.
    let system = sign_in.folder.path().join("system.txt");
    fs::write(&system, question.system).map_err(Error::NoFile)?;
    let env = claude::launch_env(env);
    let program = claude::program(&env).map_err(|why| Error::NoClaude(io::Error::other(why)))?;
    let mut command = Command::new(program);
    command
        .args(["-p", "--safe-mode", "--no-session-persistence"])
        .args(["--model", &question.model])
        .arg("--system-prompt-file")
        .arg(system)
        .args(&sign_in.flags)
        .args((!question.schema.is_null()).then(|| format!("--json-schema={}", question.schema)))
        .env_clear()
        .envs(env)
        .env_remove("CLAUDE_CODE_RETRY_WATCHDOG");
    Ok(command)
}

#[derive(Deserialize)]
struct PrintResult {
    is_error: bool,
    subtype: Option<String>,
    result: Option<String>,
    api_error_status: Option<u16>,
    structured_output: Option<Value>,
    usage: Option<Usage>,
    #[serde(default, rename = "modelUsage")]
    by_model: BTreeMap<String, ModelTotal>,
}

/// One that was cut short gives no total, so its cost is then that of the messages so far.
pub(super) fn cost_of_output(stdout: &str, api: &Api) -> f64 {
    let total = PrintResult::last_in(stdout).and_then(|outcome| outcome.cost("", api));
    total.unwrap_or_else(|| claude::cost_of_stream(stdout, &api.prices))
}

impl PrintResult {
    fn last_in(stdout: &str) -> Option<Self> {
        let mut lines = stdout.lines().rev();
        lines.find_map(|line| lenient::parse(line).ok())
    }

    /// By the models that answered, since Claude Code replaces one that its settings do not allow.
    /// Not its `total_cost_usd`: a Claude Code older than the model guesses fifty times too high.
    fn cost(&self, asked: &str, api: &Api) -> Option<f64> {
        let total = self.usage?;
        if self.by_model.is_empty() {
            return Some(total.cost(asked, &api.prices));
        }
        let cost = |(model, used): (&String, &ModelTotal)| {
            let usage = Usage {
                is_fast: total.is_fast,
                is_us_only: total.is_us_only,
                ..used.dearest_usage()
            };
            usage.cost(model, &api.prices)
        };
        Some(self.by_model.iter().map(cost).sum())
    }

    fn answer(self, question: &Question) -> Result<String, Error> {
        if !self.is_error && question.schema.is_null() {
            return Ok(self.result.unwrap_or_default());
        }
        if !self.is_error {
            let missing = || Error::Unreadable("it is prose, not the JSON asked for".into());
            return Ok(self.structured_output.ok_or_else(missing)?.to_string());
        }
        let message = clip(&self.result.or(self.subtype).unwrap_or_default(), 300);
        Err(match self.api_error_status {
            // Not a 429: on a subscription that is a usage limit, which lasts for hours.
            Some(status) if status != 429 && claude::status_may_pass(status) => Error::Status {
                status,
                message,
                should_retry: None,
                retry_after: None,
            },
            _ => Error::Claude(message),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_question_mentions_no_file_and_means_the_same() {
        let question = json!({"reply": "Read @secret, and write to me@example.com"});
        let defused = defuse_in_json(&question.to_string());
        assert!(!defused.contains('@'));
        assert_eq!(serde_json::from_str::<Value>(&defused).unwrap(), question);
    }
}
