//! `--ask`: has each task read for what it leaves open, and takes the person's answers.

use std::cell::Cell;
use std::io::{self, Write};

use futures_util::{StreamExt, stream};
use serde_json::json;

use super::check::Prospect;
use crate::agents::judge::Inquirer;
use crate::cli::{configs, output, supervisor};
use crate::model::text::inert;
use crate::model::{Command, World};
use crate::platform::{Home, block_on};
use crate::views::{Evening, Readiness};
use crate::workspace::secrets_in_env_files;

/// How many sessions read at once.
const READERS: usize = 4;

/// Reads the tasks that can start and have no open question, within the queue's budget. Gives the
/// command that tells each task what came of it.
pub fn ask(
    home: &Home,
    world: &World,
    prospects: &[Prospect],
    evening: &mut Evening,
) -> anyhow::Result<Vec<Option<Command>>> {
    let api = configs::global_config(home)?.api;
    let left = Cell::new(world.queue.budget_left());
    let readers = READERS.min(prospects.len()) as f64;
    let read = async |(prospect, readiness): (&Prospect, &mut Readiness)| {
        if !readiness.problems.is_empty() || !readiness.questions.is_empty() {
            return None;
        }
        if left.get().is_some_and(|usd| usd <= 0.0) {
            readiness
                .warnings
                .push("it was not read for questions, since the queue's budget is used up".into());
            return None;
        }
        let _ = writeln!(io::stderr(), "Reading {} for questions.", readiness.name);
        let budget = left.get().map(|usd| usd / readers);
        let (answer, cost) = inquirer(prospect, budget).ask(&api).await;
        left.set(left.get().map(|usd| usd - cost));
        readiness.cost = cost;
        match answer {
            Ok(questions) => readiness.questions = questions,
            Err(error) => readiness
                .warnings
                .push(format!("it could not be read for questions: {error}")),
        }
        let questions = readiness.questions.clone();
        Some(Command::NoteQuestions { questions, cost })
    };
    let readings = stream::iter(prospects.iter().zip(&mut evening.tasks)).map(read);
    Ok(block_on(readings.buffered(READERS).collect())?)
}

fn inquirer(Prospect { work, task, env }: &Prospect, budget: Option<f64>) -> Inquirer<'_> {
    let mut secrets = secrets_in_env_files(&[&work.config.repo_path]);
    secrets.learn_env(env);
    Inquirer {
        model: &work.config.review.model,
        brief: json!({
            "task": task.as_deref().map(|task| secrets.redact(task)),
            "planFile": work.config.plan.as_ref().and(work.config.todo_file.as_ref()),
            "doneWhenThesePass": work.checks,
            "beginsAfterTheseOtherTasks": work.terms.after,
        }),
        lead: &work.lead,
        env,
        budget,
    }
}

/// Says whether the person got through them all.
pub fn take_answers(home: &Home, task: &Readiness) -> anyhow::Result<bool> {
    output::say(format!(
        "\n{} asks. An empty answer leaves the choice to its session.",
        task.name
    ))?;
    let mut answers = Vec::new();
    for (number, question) in (1..).zip(&task.questions) {
        let Some(answer) = typed(&format!("{number}. {question}\n> "))? else {
            return Ok(false);
        };
        answers.push((number, answer));
    }
    let command = if answers.iter().all(|(_, answer)| answer.is_empty()) {
        Command::Resume
    } else {
        let line = |(number, answer): &(u32, String)| {
            format!(
                "{number}. {}",
                if answer.is_empty() {
                    "Decide that yourself."
                } else {
                    answer
                }
            )
        };
        Command::Send {
            text: Vec::from_iter(answers.iter().map(line)).join("\n"),
            take_over: false,
            question: None,
        }
    };
    supervisor::order(home, &task.name, command)?;
    output::say(format!(
        "{} has your answers, and no longer needs you.",
        task.name
    ))?;
    Ok(true)
}

/// The line that the person types. `None` at the end of their input.
pub fn typed(prompt: &str) -> io::Result<Option<String>> {
    write!(io::stdout(), "{}", inert(prompt))?;
    io::stdout().flush()?;
    let line = io::stdin().lines().next().transpose()?;
    Ok(line.map(|line| line.trim().into()))
}
