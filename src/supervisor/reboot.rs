//! Lets the queue go on after a restart of the machine, which has ended the keepers of its variables.
//!
//! Invariant: a task gets other variables by itself only if they sign in to the account that it had.

use std::collections::BTreeSet;

use super::ipc;
use super::open_log::OpenLog;
use crate::agents;
use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::queue::{Grant, QueueEvent};
use crate::model::session::account::Account;
use crate::model::{Command, Env, Event, Lead, Life, Place, State, World, program};
use crate::platform::{Home, keeper, process, service};

/// The keeper of the variables that a starting supervisor may give to tasks.
const STAND_IN: &str = "stand-in";

/// For a command that is about to start the supervisor, which inherits no sign-in from it.
pub fn offer_own_environment(home: &Home) {
    if ipc::supervisor(home).is_none() && keeper::has_lost_any(home) {
        // Without it the supervisor's own variables are tried.
        let _ = keeper::keep(home, STAND_IN, &own_environment());
    }
}

fn own_environment() -> Env {
    let mut env = keeper::without_passing(process::own_environment());
    env.retain(|name, _| !service::MANAGER_VARIABLES.contains(&name.as_str()));
    env
}

/// How `env` differs from the account of the tasks that were added with the variables of `digest`.
pub fn account_changes(world: &World, digest: &str, env: &Env) -> Vec<String> {
    let mut changes = BTreeSet::new();
    for state in tasks_of(world, digest) {
        // The fallback agent has an account too.
        let leads = state
            .lead
            .iter()
            .flat_map(|lead| [Some(lead.clone()), lead.relief()]);
        changes.extend(
            leads
                .flatten()
                .filter_map(|old| changes_for(state, &old, env))
                .flatten(),
        );
    }
    changes.into_iter().collect()
}

fn tasks_of<'a>(world: &'a World, digest: &'a str) -> impl Iterator<Item = &'a State> {
    let tasks = world.unfinished_tasks();
    tasks.filter_map(move |(state, terms)| (terms.environment == digest).then_some(state))
}

fn changes_for(state: &State, old: &Lead, env: &Env) -> Option<Vec<String>> {
    let entry = state.entry.as_ref()?;
    let agent = agents::of(old.agent);
    let place = Place::Headless(Life::Down);
    let located = agent.program(env);
    let new = match located.and_then(|_| agent.plan_lead(place, &state.config.repo_path, &[], env))
    {
        Ok(new) => new,
        Err(refusal) => return Some(vec![refusal.cause]),
    };
    let profile = agent.profile();
    // Only the names count here, since a task of an earlier version has no digests.
    let had = Account::sign_in(old, env, profile);
    let has = Account::sign_in(&new, env, profile);
    let change = |name: &String| match (had.contains_key(name), has.get(name)) {
        (true, None) => Some(format!("{name} is not set")),
        (false, _) => Some(format!("{name} is set, and was not")),
        (true, _) if entry.terms.sign_in.is_empty() => Some(format!("{name} may differ")),
        (true, now) => (entry.terms.sign_in.get(name) != now).then(|| format!("{name} differs")),
    };
    let folder = (new.config_dir != old.config_dir).then_some(profile.folder_variable);
    let variables = had.keys().chain(has.keys()).filter_map(change);
    Some(
        variables
            .chain(folder.map(|name| format!("{name} differs")))
            .collect(),
    )
}

/// Call it before any project runs, so that no task goes on with another account.
pub(super) async fn replace_lost_environments(home: &Home, log: &OpenLog) {
    let world = log.journal.world();
    let env = keeper::take(home, STAND_IN).unwrap_or_else(own_environment);
    for digest in world.needed_environments() {
        let was_lost = world.queue.lost_environments.contains(digest);
        if !was_lost && keeper::find(home, digest).is_some() {
            continue;
        }
        let mut changes = account_changes(&world, digest, &env);
        if changes.is_empty() {
            changes.extend(
                keeper::keep(home, digest, &env)
                    .err()
                    .map(|error| error.to_string()),
            );
        }
        let event = match (changes.is_empty(), digest.to_owned()) {
            (true, digest) => QueueEvent::EnvironmentReplaced { digest },
            (false, _) if was_lost => continue,
            (false, digest) => {
                hold_back(log, &world, &digest, &changes).await;
                QueueEvent::EnvironmentLost { digest }
            }
        };
        log.record(Event::Queue(event)).await;
    }
}

async fn hold_back(log: &OpenLog, world: &World, digest: &str, changes: &[String]) {
    let mut host = None;
    let mut names = Vec::new();
    for (task, entry) in
        tasks_of(world, digest).filter_map(|task| Some((task, task.entry.as_ref()?)))
    {
        host = host.or(entry.terms.host());
        names.push(task.name.to_string());
        if entry.is_admitted
            && let Err(error) = log.obey(&task.name, Command::Grant(Grant::Revoked)).await
        {
            tracing::error!("{}: {error}", task.name);
        }
    }
    let body = format!(
        "The account may not be the one that these tasks were added with: {}.\n{}.\n\n\
         To go on with your login's variables:\n{} queue resume",
        names.join(", "),
        changes.join("; "),
        program(host),
    );
    let title = "the queue waits for you after a restart";
    let notice = Notice::new(NoticeKind::NeedsPerson, title, body);
    log.record(Event::Notified(notice)).await;
}
