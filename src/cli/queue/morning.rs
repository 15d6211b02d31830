//! What `queue drop`, `queue retry` and `queue merge` share.

use std::io::{self, Write};
use std::process::ExitCode;

use chrono::Utc;

use crate::cli::output::NEEDS_PERSON;
use crate::cli::supervisor;
use crate::model::queue::{LandedWork, QueueEvent, Sighting};
use crate::model::text::{inert, last_lines};
use crate::model::{Event, Refusal, RefusalKind, State, World};
use crate::platform::Home;
use crate::proof::landing::Obstruction;
use crate::supervisor::ipc::protocol::SocketRequest;
use crate::workspace::GitError;

const OUTPUT_BYTES: usize = 3000;

pub fn task<'a>(world: &'a World, name: &str) -> Result<&'a State, Refusal> {
    let task = world
        .projects
        .get(name)
        .filter(|state| state.entry.is_some());
    task.map(AsRef::as_ref).ok_or_else(|| {
        let typed = name.to_lowercase().replace(' ', "-");
        let tasks = world
            .projects
            .values()
            .filter(|state| state.entry.is_some());
        let distances = tasks.map(|state| {
            (
                strsim::damerau_levenshtein(&state.name, &typed),
                &state.name,
            )
        });
        let near = distances.min().filter(|(distance, _)| *distance <= 2);
        let guess = near
            .map(|(_, near)| format!("there is {near}, and "))
            .unwrap_or_default();
        Refusal::usage(format!("no task is named {name}")).hint(format!(
            "{guess}`claude-watchdog queue list` shows them all"
        ))
    })
}

/// A name may also stand for landed work whose task has been forgotten.
pub fn require_known(world: &World, names: &[String]) -> Result<(), Refusal> {
    let is_on_branch = |name: &str| {
        let mut works = world.queue.landed.iter();
        works.any(|work| work.task == name && work.is_on_branch())
    };
    let mut unlanded = names.iter().filter(|name| !is_on_branch(name));
    unlanded.try_for_each(|name| task(world, name).map(drop))
}

/// `cart and till`
pub fn names_of(works: &[&LandedWork]) -> String {
    let mut names = Vec::new();
    for name in works.iter().map(|work| work.task.as_str()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

pub fn record(home: &Home, sightings: Vec<Sighting>) -> anyhow::Result<()> {
    if sightings.is_empty() {
        return Ok(());
    }
    let event = QueueEvent::WorkSighted { sightings };
    let recorded = supervisor::ask_or_record(
        home,
        &SocketRequest::Queue(vec![event.clone()]),
        async |log| {
            log.journal
                .append(None, Utc::now(), vec![Event::Queue(event)])
                .await?;
            Ok(supervisor::Warning(None))
        },
    );
    Ok(recorded?.print()?)
}

/// Turns what git or a check has found into a refusal. `what` is what could not be done.
pub fn refusal(
    what: &str,
    error: anyhow::Error,
    hint: impl FnOnce(&Obstruction) -> String,
) -> anyhow::Error {
    if let Some(obstruction) = error.downcast_ref::<Obstruction>() {
        if let Obstruction::Flaw(flaw) = obstruction
            && let Some(output) = flaw.output()
        {
            let _ = writeln!(io::stderr(), "{}", inert(last_lines(output, OUTPUT_BYTES)));
        }
        return Refusal::unfit(format!("{what}: {obstruction}"))
            .hint(hint(obstruction))
            .into();
    }
    match error.downcast_ref::<GitError>() {
        Some(error) => Refusal::unfit(format!("{what}. {error}")).into(),
        None => error,
    }
}

/// A command that does not fit the branch as it stands exits 3, and has changed nothing.
pub fn exit_code(outcome: anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    let Err(error) = outcome else {
        return Ok(ExitCode::SUCCESS);
    };
    match error.downcast_ref::<Refusal>() {
        Some(refusal) if refusal.kind == RefusalKind::Unfit => {
            writeln!(io::stderr(), "error: {}", inert(&refusal.to_string()))?;
            Ok(ExitCode::from(NEEDS_PERSON))
        }
        _ => Err(error),
    }
}
