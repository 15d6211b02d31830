//! `queue retry`

use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use chrono::Utc;
use clap::builder::NonEmptyStringValueParser;

use super::drop::{Comeback, drop_tasks};
use super::handover::{self, NewWork};
use super::morning;
use crate::cli::run::{self, team::Team, work::Assignment};
use crate::cli::{output, projects, supervisor};
use crate::model::project::step::is_tidy;
use crate::model::queue::Terms;
use crate::model::text::secrets::{REDACTED, has_secret, secret_in_check};
use crate::model::{Goal, Life, Place, Refusal};
use crate::platform::{Home, keeper};

/// Longer than a session is given to end.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(100);

/// Start a task anew, in a clean worktree and a new conversation. One that has landed is dropped first
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  claude-watchdog queue retry cart \"Use the prices in money.py\""
)]
pub struct Args {
    /// The task
    name: String,
    /// Words to add to its task
    text: Option<String>,
    /// A check, in place of the one that it had
    #[arg(long, value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    verify: Option<String>,
    /// The agent's flags, in place of those that it had
    #[arg(last = true, value_name = "AGENT_FLAGS")]
    flags: Vec<String>,
}

pub fn run(home: &Home, args: Args) -> anyhow::Result<ExitCode> {
    morning::exit_code(retry(home, args))
}

fn retry(
    home: &Home,
    Args {
        name,
        text,
        verify,
        flags,
    }: Args,
) -> anyhow::Result<()> {
    let world = projects::world_as_in_git(home)?;
    projects::require_person(&world)?;
    let state = morning::task(&world, &name)?;
    let (old, entry) = state
        .lead
        .as_ref()
        .zip(state.entry.as_ref())
        .context("the task has no session")?;
    let mut team = Team::behind(old, state.config.agent.name.unwrap_or_default());
    let keeps_flags = flags.is_empty();
    if !keeps_flags {
        team.first.flags = flags;
    }
    if team.first.flags.iter().any(|flag| flag.contains(REDACTED)) {
        bail!(
            Refusal::usage(format!(
                "the flags of {name} held a secret, which is not stored"
            ))
            .hint("give them again, after --")
        );
    }
    let mut config = (*state.config).clone();
    let mut project_check = entry.terms.project_check.clone();
    if verify.is_some() && project_check.is_none() {
        project_check = run::work::inherited(&world, &config.repo_path)?.verify;
    }
    config.verify = verify.or(config.verify);
    if config.verify.as_deref().is_some_and(has_secret) {
        bail!(secret_in_check());
    }
    let env = keeper::without_passing(run::own_environment());
    let folder = state.config.repo_path.clone();
    let lead = team.plan_lead(Place::Headless(Life::Down), &folder, &env)?;
    let mut terms = Terms {
        not_before: None,
        project_check,
        ..handover::signed_in(entry.terms.clone(), lead.agent, &env)
    };
    // It is no repeat of the command that first added it.
    terms
        .sender
        .iter_mut()
        .for_each(|sender| sender.request.clear());
    // An earlier task that has been forgotten was merged long ago, so it is not waited for.
    terms
        .after
        .retain(|other| world.projects.contains_key(other));
    world.require_predecessors(&state.name, &terms)?;
    run::preview_worktree(&config, &lead, home, &env)?;

    supervisor::ensure_running(home)?;
    drop_tasks(home, std::slice::from_ref(&name), Comeback::Expected)?;
    await_end(home, &name)?;
    if keeps_flags {
        output::say(format!(
            "{name} keeps the agent's flags that it had. To change them, give new ones after --."
        ))?;
    }
    let earlier = match &state.goal {
        Goal::Plan { task } => task.clone(),
        Goal::Loop(_) | Goal::Guard => None,
    };
    let parts = earlier.into_iter().chain(
        text.map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty()),
    );
    let work = Assignment {
        name: state.name.clone(),
        stem: None,
        is_registered: false,
        task: parts.reduce(|earlier, more| format!("{earlier}\n\n{more}")),
        config,
        plan: None,
        replaced_check: None,
        folder,
        team,
    };
    handover::renew_limits(home, None)?;
    handover::enqueue(home, vec![NewWork::new(work, terms)], &lead, &env).map(drop)
}

/// Its name is given out again only once its session, and what that started, have ended.
fn await_end(home: &Home, name: &str) -> anyhow::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while !is_tidy(morning::task(&projects::world(home)?, name)?, Utc::now()) {
        if Instant::now() > deadline {
            bail!(
                Refusal::unavailable(format!(
                    "{name} is dropped, but its session has not ended yet"
                ))
                .hint("run this again in a moment")
            );
        }
        sleep(POLL);
    }
    Ok(())
}
