//! Hands new tasks to the supervisor, under the limits of the night.

use std::collections::BTreeSet;

use chrono::Utc;
use uuid::Uuid;

use super::time;
use crate::agents;
use crate::cli::run::work::Assignment;
use crate::cli::{configs, output, projects, status, supervisor};
use crate::model::queue::{Limit, Obstacle, Outlook, QueueLimits, QueuePosition, Terms};
use crate::model::session::account::Account;
use crate::model::{Command, Env, Lead, ProjectName};
use crate::platform::{Home, keeper};
use crate::supervisor::ipc::protocol::{NewTask, SocketRequest};
use crate::views::TaskView;

/// A task that is about to be added.
pub struct NewWork {
    pub work: Assignment,
    pub terms: Terms,
    /// What came of reading it for questions.
    pub reading: Option<Command>,
}

impl NewWork {
    pub fn new(work: Assignment, terms: Terms) -> Self {
        let reading = None;
        Self {
            work,
            terms,
            reading,
        }
    }
}

/// The same terms, for a task that runs with these variables.
pub fn signed_in(terms: Terms, env: &Env) -> Terms {
    Terms {
        environment: keeper::digest(env),
        credentials: Account::credentials_in(env, agents::chosen().profile()),
        ..terms
    }
}

/// Applies the global config's limits, if they are due. The supervisor must be running.
pub fn renew_limits(home: &Home) -> anyhow::Result<()> {
    let config = configs::global_config(home)?.queue;
    let usual = QueueLimits::default();
    let nightly = QueueLimits {
        parallel: config.parallel.unwrap_or(usual.parallel),
        budget: config.budget,
        until: config.until.and_then(time::next),
        reserve: config.reserve.unwrap_or(usual.reserve),
    };
    let configured = [
        config.parallel.map(|_| Limit::Parallel),
        config.budget.map(|_| Limit::Budget),
        config.until.map(|_| Limit::Until),
        config.reserve.map(|_| Limit::Reserve),
    ];
    let configured = Vec::from_iter(configured.into_iter().flatten());
    if let Some(event) = projects::world(home)?
        .queue
        .renewal(nightly, &configured, Utc::now())
    {
        supervisor::ask(home, &SocketRequest::Queue(vec![event]))?;
    }
    Ok(())
}

/// Adds all or none, says what each waits for, and gives their names. The supervisor must be running.
pub fn enqueue(
    home: &Home,
    tasks: Vec<NewWork>,
    lead: &Lead,
    env: &Env,
) -> anyhow::Result<Vec<ProjectName>> {
    let new_task = |NewWork {
                        mut work,
                        terms,
                        reading,
                    }| {
        work.config.checkpoints.own_output.clear();
        let start = Command::Enqueue {
            lead: Lead {
                conversation: Uuid::new_v4().to_string().into(),
                ..lead.clone()
            },
            terms: terms.into(),
        };
        NewTask {
            project: work.into_project(start, None),
            then: reading,
        }
    };
    keeper::keep(home, &keeper::digest(env), env)?;
    let names = supervisor::enqueue(home, tasks.into_iter().map(new_task).collect(), env.clone())?;
    announce(home, &names)?;
    Ok(names)
}

fn announce(home: &Home, names: &[ProjectName]) -> anyhow::Result<()> {
    let (world, now) = (projects::world(home)?, Utc::now());
    let outlook = Outlook::of(&world, now, agents::profile);
    let mut passed = BTreeSet::new();
    for task in names.iter().filter_map(|name| outlook.task(name)) {
        let TaskView {
            name,
            landing_branch,
            reason,
            ..
        } = TaskView::of(task, now);
        let why = match &task.position {
            QueuePosition::Waiting(Obstacle::Budget | Obstacle::TooLate(_)) => {
                passed.insert(reason);
                " It will not start.".into()
            }
            QueuePosition::Waiting(_) => format!(" It waits: {reason}."),
            _ => String::new(),
        };
        output::say(format!(
            "{name} is queued, to land on {landing_branch}.{why}"
        ))?;
    }
    output::say(status::overview(home)?.queue.headline(now))?;
    for reason in passed {
        output::warn(format!(
            "a limit has passed, so this work will not start: {reason}"
        ))?;
    }
    Ok(())
}
