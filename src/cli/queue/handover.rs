//! Hands new tasks to the supervisor, under the limits of the night.

use std::collections::BTreeSet;
use std::fs::File;

use chrono::Utc;
use uuid::Uuid;

use crate::agents;
use crate::cli::run::work::Assignment;
use crate::cli::{configs, output, projects, status, supervisor, time};
use crate::model::config::NightlyLimits;
use crate::model::queue::{
    Limit, Outlook, QueueEntry, QueueLimits, QueuePosition, Sender, Terms, WaitReason,
};
use crate::model::session::account::Account;
use crate::model::{AgentKind, Command, Env, Lead, ProjectName};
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
pub fn signed_in(terms: Terms, agent: AgentKind, env: &Env) -> Terms {
    Terms {
        environment: keeper::digest(env),
        credentials: Account::credentials_in(env, agents::profile(agent)),
        ..terms
    }
}

/// The tasks that this very command has added before its connection dropped. It says so if there are any.
pub fn repeat_of(home: &Home, sender: Option<&Sender>) -> anyhow::Result<Option<Vec<ProjectName>>> {
    if sender.is_none_or(|sender| sender.request.is_empty()) {
        return Ok(None);
    }
    let world = projects::world(home)?;
    let is_its = |entry: &QueueEntry| entry.terms.sender.as_ref() == sender;
    let tasks = world.projects.values();
    let tasks = tasks.filter(|state| state.entry.as_ref().is_some_and(is_its));
    let names = Vec::from_iter(tasks.map(|state| state.name.clone()));
    for name in &names {
        output::say(format!(
            "{name} was added before the connection dropped, and is not added again."
        ))?;
    }
    Ok((!names.is_empty()).then_some(names))
}

/// Applies the global config's limits, or else those that were `sent`, if they are due. The supervisor
/// must be running.
pub fn renew_limits(home: &Home, sent: Option<&NightlyLimits>) -> anyhow::Result<()> {
    let mut config = configs::global_config(home)?.queue;
    if let Some(sent) = sent {
        config.parallel = config.parallel.or(sent.parallel);
        config.budget = config.budget.or(sent.budget);
        config.until = config.until.or(sent.until);
        config.reserve = config.reserve.or(sent.reserve);
    }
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
    // The process of a dropped connection may still be on its way here.
    let sender = tasks.first().and_then(|task| task.terms.sender.as_ref());
    let lock = sender.map(|_| File::create(home.mirrors().join(".lock")));
    let lock = lock.transpose()?;
    lock.iter().try_for_each(File::lock)?;
    if let Some(names) = repeat_of(home, sender)? {
        return Ok(names);
    }
    let new_task = |NewWork {
                        mut work,
                        mut terms,
                        reading,
                    }| {
        work.config.checkpoints.own_output.clear();
        let of = |lead: Lead| Account::sign_in(&lead, env, agents::profile(lead.agent));
        terms.sign_in = lead
            .relief()
            .into_iter()
            .chain([lead.clone()])
            .flat_map(of)
            .collect();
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
    drop(lock);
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
            QueuePosition::Waiting(WaitReason::Budget | WaitReason::TooLate(_)) => {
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
