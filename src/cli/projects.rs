//! How a command reads the log, and finds its project there.

use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{bail, ensure};
use chrono::Utc;

use crate::model::queue::{Outlook, QueueEvent, QueuePosition, Sighting};
use crate::model::{
    LeadKind, ProjectName, Refusal, RefusalKind, State, Time, World, no_such_project,
};
use crate::platform::{Home, block_on, process};
use crate::proof::landing;
use crate::supervisor::ipc::Client;
use crate::supervisor::ipc::protocol::{SocketReply, SocketRequest, queue_from_session};
use crate::views::TaskView;
use crate::{agents, journal};

/// How long a command that only reads waits for the supervisor.
pub const PATIENCE: Duration = Duration::from_secs(2);

pub fn world(home: &Home) -> anyhow::Result<World> {
    Ok(journal::read_world(home)?)
}

/// The log, for a command that a session may not give.
pub fn persons_world(home: &Home) -> anyhow::Result<World> {
    let world = world(home)?;
    require_person(&world)?;
    Ok(world)
}

/// Refuses a session, which may not change the queue.
pub fn require_person(world: &World) -> anyhow::Result<()> {
    ensure!(!is_called_from_a_lead(world), queue_from_session());
    Ok(())
}

/// The log with landed work where git has it now, and how that differs from the record.
pub async fn surveyed(home: &Home) -> anyhow::Result<(World, Vec<Sighting>)> {
    let mut world = world(home)?;
    let sightings = landing::sightings(&world.queue, &process::own_environment()).await;
    for sighting in &sightings {
        world.queue.note(sighting);
    }
    Ok((world, sightings))
}

/// The same log. The supervisor is told of any difference.
pub fn world_as_in_git(home: &Home) -> anyhow::Result<World> {
    let (world, sightings) = block_on(surveyed(home))??;
    if !sightings.is_empty() {
        let request = SocketRequest::Queue(vec![QueueEvent::WorkSighted { sightings }]);
        // A supervisor that is down, or refuses this caller, looks for itself when it matters.
        let _ = Client::connect(home)
            .and_then(|mut client| client.ask::<SocketReply>(&request, PATIENCE));
    }
    Ok(world)
}

/// Whether this command runs inside a supervised session.
pub fn is_called_from_a_lead(world: &World) -> bool {
    let callers = process::current().map(process::lineage).unwrap_or_default();
    world.led_by(|lead| lead.is_among(&callers)).is_some()
}

/// The log is behind while the supervisor is down, so the agent itself is asked.
pub fn is_in_turn(state: &State) -> bool {
    // Only we can prompt a headless session. After its run it is on its way out, and no longer
    // says that it rests.
    let is_leaving = state.is_complete() && state.lead_is(LeadKind::Headless);
    let lead = state.lead.as_ref().filter(|_| !is_leaving);
    lead.is_some_and(|lead| agents::of(lead.agent).is_in_turn(lead))
}

/// What a task waits for in the queue, if it does.
pub fn wait_in_queue(world: &World, name: &ProjectName) -> Option<String> {
    let now = Utc::now();
    let outlook = Outlook::of(world, now, agents::profile);
    let task = outlook.task(name)?;
    matches!(task.position, QueuePosition::Waiting(_)).then(|| TaskView::of(task, now).reason)
}

/// The project that was named, or else the one whose folder we are in.
pub fn pick(home: &Home, name: Option<String>) -> anyhow::Result<ProjectName> {
    Ok(find(&world(home)?, name)?.name.clone())
}

/// Without a name: the folder's unfinished project or, if all have finished, the last to do so.
pub fn find(world: &World, name: Option<String>) -> anyhow::Result<&State> {
    find_preferring(world, name, &[has_work])
}

/// Whether a project suits a command that is given in a folder.
pub type Preference = fn(&State, &Path) -> bool;

/// It is more than registered. A project that has never run stays unfinished for ever, and would
/// otherwise stand in the way of every run in its folder.
pub fn has_work(state: &State, _: &Path) -> bool {
    state.run.latest().is_some() || state.entry.is_some() || state.hold().is_some()
}

pub fn is_unfinished(state: &State, _: &Path) -> bool {
    !state.is_complete()
}

pub fn needs_person(state: &State, _: &Path) -> bool {
    state.hold().is_some_and(|hold| hold.needs_person())
}

/// Its files are those of this folder, and not those of a worktree that was made from it.
pub fn works_in(state: &State, here: &Path) -> bool {
    let awaits_worktree = state.entry.is_some() && state.folder() == state.config.repo_path;
    here.starts_with(state.folder()) && !awaits_worktree
}

/// Like `find`, with other preferences. Each in turn narrows the choice, unless it would leave none.
pub fn find_preferring<'a>(
    world: &'a World,
    name: Option<String>,
    preferences: &[Preference],
) -> anyhow::Result<&'a State> {
    let mut candidates = candidates(world, name, preferences)?;
    let latest = candidates.iter().map(|state| ended_at(state)).max();
    candidates.retain(|state| Some(ended_at(state)) == latest);
    the_one(&candidates)
}

/// For a command that cannot be undone, and so must not choose among finished projects.
pub fn find_without_guessing(world: &World, name: Option<String>) -> anyhow::Result<&State> {
    the_one(&candidates(world, name, &[])?)
}

pub fn ended_at(state: &State) -> Option<Time> {
    state.ended().map(|ended| ended.at)
}

fn candidates<'a>(
    world: &'a World,
    name: Option<String>,
    preferences: &[Preference],
) -> anyhow::Result<Vec<&'a State>> {
    if let Some(name) = name {
        let state = world.projects.get(name.as_str());
        return Ok(vec![state.ok_or_else(|| Refusal {
            kind: RefusalKind::Usage,
            ..no_such_project(&name)
        })?]);
    }
    let here = dunce::canonicalize(env::current_dir()?)?;
    let is_here = |state: &&State| {
        here.starts_with(state.folder()) || here.starts_with(&state.config.repo_path)
    };
    let mut candidates: Vec<&State> = world
        .projects
        .values()
        .map(|state| &**state)
        .filter(is_here)
        .collect();
    for suits in preferences
        .iter()
        .copied()
        .chain([is_unfinished as Preference])
    {
        if candidates.iter().any(|state| suits(state, &here)) {
            candidates.retain(|state| suits(state, &here));
        }
    }
    Ok(candidates)
}

fn the_one<'a>(candidates: &[&'a State]) -> anyhow::Result<&'a State> {
    match candidates[..] {
        [only] => Ok(only),
        [] => bail!(
            Refusal::usage("no project has this folder")
                .hint("give a name from `claude-watchdog status`")
        ),
        _ => {
            let names: Vec<_> = candidates.iter().map(|state| state.name.as_str()).collect();
            bail!(
                Refusal::usage("several projects have this folder")
                    .hint(format!("name one of: {}", names.join(", ")))
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Event, Goal, Lead, Life, Pinned, Place, Record};

    #[test]
    fn a_session_that_says_nothing_is_in_a_turn_unless_it_is_headless_and_its_run_has_ended() {
        let alive = Life::Running(process::current().unwrap());
        let registry = tempfile::tempdir().unwrap();
        for (place, after_end) in [
            (Place::Headless(alive), false),
            (Place::Terminal(alive), true),
        ] {
            let mut world = World::default();
            let mut after = |event| {
                world.apply(&Record {
                    seq: 0,
                    at: Utc::now(),
                    project: Some("shop".into()),
                    event,
                });
                is_in_turn(&world.projects["shop"])
            };
            after(Event::Registered {
                config: Pinned::default(),
                source: None,
                goal: Goal::Plan { task: None },
            });
            after(Event::RunStarted {
                tag: String::new(),
                invited: true,
            });
            let lead = Lead {
                place,
                config_dir: registry.path().into(),
                ..Lead::default()
            };
            let reason = String::new();
            assert!(after(Event::LeadChanged { lead, reason }));
            let end = Event::RunCompleted {
                verified: false,
                summary: String::new(),
                cancelled: false,
            };
            assert_eq!(after(end), after_end);
        }
    }
}
