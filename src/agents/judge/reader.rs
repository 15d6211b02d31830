//! A fresh session of the lead's agent, which can only read and search its folder.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::sign_in::{SignIn, SignInSource};
use super::{Error, LONGEST_RECORD_BYTES, Question, cli};
use crate::agents::codex;
use crate::model::AgentKind;
use crate::model::config::Api;

const TIMEOUT: Duration = Duration::from_mins(10);
const TURNS: &str = "30";

/// Its answer, or why it gave none, and its cost. That and the `budget` are in US dollars.
/// Meanwhile it fills the file `record`, from which the cost can be had if we die.
pub(super) async fn ask(
    api: &Api,
    question: &Question,
    origin: SignInSource<'_>,
    folder: &Path,
    budget: Option<f64>,
    record: &Path,
) -> (Result<String, Error>, f64) {
    if let Some(lead) = origin.lead.filter(|lead| lead.agent == AgentKind::Codex) {
        let (answer, cost) = codex::read(
            question,
            lead,
            origin.env,
            &api.prices,
            budget,
            TIMEOUT,
            record,
        )
        .await;
        return (answer.map_err(Error::Codex), cost);
    }
    let sign_in = match SignIn::of(origin).await {
        Ok(sign_in) => sign_in,
        Err(error) => return (Err(error), 0.0),
    };
    let command = cli::command(question, origin.env, &sign_in).map(|mut command| {
        command.current_dir(folder);
        command.args(["--output-format", "stream-json", "--verbose"]);
        command.args(["--tools", "Read,Grep,Glob", "--max-turns", TURNS]);
        if let Some(usd) = budget {
            command.args(["--max-budget-usd", &format!("{:.2}", usd.max(0.01))]);
        }
        command
    });
    run(api, question, command, TIMEOUT, record).await
}

async fn run(
    api: &Api,
    question: &Question,
    command: Result<Command, Error>,
    timeout: Duration,
    record: &Path,
) -> (Result<String, Error>, f64) {
    let attempt = cli::run(api, question, command, timeout, Some(record)).await;
    let so_far = || cost_of_record(record, api);
    (attempt.answer, attempt.cost.unwrap_or_else(so_far))
}

/// In US dollars. Claude Code's record is its output, since it works on without us. Codex ends with
/// us, and its record is only the sum.
pub fn cost_of_record(record: &Path, api: &Api) -> f64 {
    let mut bytes = Vec::new();
    // Nothing bounds what it writes once we have died.
    let _ =
        File::open(record).and_then(|file| file.take(LONGEST_RECORD_BYTES).read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    text.parse()
        .unwrap_or_else(|_| cli::cost_of_output(&text, api))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use serde_json::json;

    use super::*;

    fn question() -> Question {
        Question {
            model: "sonnet".into(),
            system: "",
            input: String::new(),
            schema: serde_json::Value::Null,
        }
    }

    #[tokio::test]
    async fn a_record_that_cannot_be_written_is_not_blamed_on_the_program() {
        let (command, record) = (Ok(Command::new("/bin/sh")), Path::new("/dev/null/record"));
        let (answer, cost) = run(&Api::default(), &question(), command, TIMEOUT, record).await;
        assert!(matches!(answer, Err(Error::NoFile(_))) && cost == 0.0);
    }

    #[tokio::test]
    async fn a_reading_that_times_out_costs_what_it_had_used() {
        let usage = json!({"input_tokens": 500_000, "output_tokens": 1000});
        let message = json!({"id": "1", "model": "claude-sonnet-5-6", "usage": usage});
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"echo "$0"; echo "$0"; sleep 600"#]);
        command.arg(json!({"type": "assistant", "message": message}).to_string());
        let timeout = Duration::from_secs(2);
        let record = tempfile::NamedTempFile::new().unwrap();
        let (answer, cost) = run(
            &Api::default(),
            &question(),
            Ok(command),
            timeout,
            record.path(),
        )
        .await;
        assert!(matches!(answer, Err(Error::TimedOut(_))));
        assert_eq!(cost, 1.01);
    }
}
