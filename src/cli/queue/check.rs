//! `queue check`: finds in the evening what would stop a task in the night.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use chrono::Utc;

use super::{lander, questions};
use crate::agents;
use crate::cli::output::{self, NEEDS_PERSON};
use crate::cli::run::banner;
use crate::cli::{attach, projects, supervisor};
use crate::model::queue::{LandedWork, Outlook, QueuePosition, Task, WaitReason};
use crate::model::{Env, Lead, World};
use crate::platform::{Home, process};
use crate::views::{Evening, Readiness, TaskView};

/// Try each waiting task's set-up, check and sign-in now. Exit 3 if one cannot start, or has a question
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog queue check --ask")]
pub struct Args {
    /// Have a session that can only read look at each task, and ask what it leaves open. That costs tokens
    #[arg(long)]
    ask: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// A task that has not begun, and may not even have been added.
pub struct Prospect {
    pub work: LandedWork,
    pub task: Option<String>,
    pub env: Env,
}

pub fn run(home: &Home, args: &Args) -> anyhow::Result<ExitCode> {
    let world = projects::persons_world(home)?;
    let outlook = Outlook::of(&world, Utc::now(), agents::profile);
    let waiting = outlook
        .tasks
        .iter()
        .filter(|task| task.state.is_unbegun_task());
    let with_prospect = |task| Some((task, prospect(home, task)?));
    let (tasks, prospects): (Vec<&Task>, Vec<_>) = waiting.filter_map(with_prospect).unzip();
    if tasks.is_empty() && !args.json {
        output::say("No task waits to begin.")?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut evening = rehearse(home, &world, &prospects)?;
    for (task, readiness) in tasks.iter().zip(&mut evening.tasks) {
        readiness.problems.extend(standstill(task));
        readiness
            .questions
            .extend(task.state.open_questions().map(String::from));
    }
    if args.ask {
        let noted = questions::ask(home, &world, &prospects, &mut evening)?;
        for (task, command) in tasks.iter().zip(noted) {
            command.map_or(Ok(()), |command| {
                supervisor::order(home, &task.state.name, command)
            })?;
        }
    }
    if args.json {
        output::print(&[serde_json::to_string_pretty(&evening)?])?;
        let is_open = evening.tasks.iter().any(|task| !task.questions.is_empty());
        return Ok(exit_code(&evening, is_open));
    }
    output::print(&evening.lines())?;
    conclude(home, &evening)
}

fn prospect(home: &Home, task: &Task) -> Option<Prospect> {
    Some(Prospect {
        work: LandedWork::foreseen(task.state)?,
        task: task.state.task().map(String::from),
        env: lander::environment_of(home, &task.entry.terms),
    })
}

/// What keeps it in the queue all night, unless that is the person's own pause.
fn standstill(task: &Task) -> Option<String> {
    use WaitReason::*;
    let is_stuck = matches!(
        task.position,
        QueuePosition::Waiting(
            AfterCancelled(_) | AfterRemoved(_) | EnvironmentLost | Budget | TooLate(_)
        )
    );
    is_stuck.then(|| TaskView::of(task, Utc::now()).reason)
}

/// All that can be found out without a model.
pub fn rehearse(home: &Home, world: &World, prospects: &[Prospect]) -> anyhow::Result<Evening> {
    let works = Vec::from_iter(prospects.iter().map(|prospect| prospect.work.clone()));
    let env = process::own_environment();
    let rehearsals = lander::with(home, async |lander| {
        lander.rehearse(&works, &world.queue.landed, &env).await
    })?;
    let mut sign_ins = BTreeMap::new();
    let mut tasks = Vec::new();
    for (Prospect { work, env, .. }, rehearsal) in prospects.iter().zip(&rehearsals) {
        let mut readiness = Readiness {
            name: work.task.clone(),
            ..Readiness::default()
        };
        let lead: &Lead = &work.lead;
        let account = (
            &work.terms.environment,
            &lead.folder,
            &lead.arguments,
            lead.agent.to_string(),
        );
        let signed_in = sign_ins
            .entry(account)
            .or_insert_with(|| agents::of(lead.agent).require_sign_in(lead, env));
        readiness
            .problems
            .extend(signed_in.as_ref().err().map(ToString::to_string));
        match banner::prompts_of(lead) {
            Some(prompts) if work.config.automation.deny_after.is_some() => {
                readiness.warnings.push(prompts)
            }
            prompts => readiness.problems.extend(prompts),
        }
        readiness.note_rehearsal(rehearsal);
        tasks.push(readiness);
    }
    Ok(Evening { tasks })
}

/// Takes the answers if a person is there to give them, and gives the exit code.
pub fn conclude(home: &Home, evening: &Evening) -> anyhow::Result<ExitCode> {
    let world = projects::world(home)?;
    let mut is_open = false;
    for task in evening
        .tasks
        .iter()
        .filter(|task| !task.questions.is_empty())
    {
        if attach::is_at_terminal() && questions::take_answers(home, task)? {
            continue;
        }
        is_open = true;
        if let Some(state) = world.projects.get(&task.name)
            && let Some(hold) = state.hold()
        {
            let remedy = hold.remedy(state).replace('\n', "\n  ");
            writeln!(
                io::stdout(),
                "{} waits until you answer, or leave that to its session:\n  {remedy}",
                task.name
            )?;
        }
    }
    Ok(exit_code(evening, is_open))
}

fn exit_code(evening: &Evening, has_open_question: bool) -> ExitCode {
    if evening.can_start() && !has_open_question {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(NEEDS_PERSON)
    }
}
