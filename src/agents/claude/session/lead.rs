//! Describes a session well enough to restart it, and follows it from process to process and from
//! conversation to conversation.

use std::path::Path;

use uuid::Uuid;

use super::{ClaudeContext, account};
use crate::agents::claude::ConfigDir;
use crate::agents::claude::flags::Flags;
use crate::agents::claude::program::commands;
use crate::agents::claude::registry::{self, RegistryEntry};
use crate::agents::claude::tracker::RegistryStatus;
use crate::model::{Env, Former, Lead, LeadKind, Life, Move, Place, Process};
use crate::platform::process;

/// The lead that a running session would be.
pub fn lead_of(config: &ConfigDir, process: Process, entry: &RegistryEntry) -> Lead {
    let flags = match registry::respawn_flags(config, entry) {
        Some(words) => Flags::parse(&words),
        None => Flags::from_argv(&process::arguments(process).unwrap_or_default()),
    };
    Lead {
        place: Place::Terminal(Life::Running(process)),
        conversation: entry.session_id.as_str().into(),
        folder: entry.cwd.clone(),
        config_dir: config.path().into(),
        arguments: arguments(flags.for_restart(), &flags),
        background: entry.is_background(),
        ..process::environment(process).map_or_else(Lead::default, |env| account::lead_with(&env))
    }
}

/// A lead that is yet to be launched.
pub fn planned_lead(
    place: Place,
    folder: &Path,
    config: &ConfigDir,
    flags: &Flags,
    env: &Env,
) -> Lead {
    Lead {
        place,
        conversation: Uuid::new_v4().to_string().into(),
        folder: folder.into(),
        config_dir: config.path().into(),
        arguments: arguments(flags.for_launch(), flags),
        ..account::lead_with(env)
    }
}

fn arguments(mut words: Vec<String>, flags: &Flags) -> Vec<String> {
    words.extend(
        flags
            .value("--settings")
            .map(|given| format!("--settings={given}")),
    );
    words
}

/// A session that runs, with its entry in the registry once it has written one.
type FoundSession = (Process, Option<RegistryEntry>);

/// Finds the lead by its process, or else by its conversation. Never by its folder.
pub(super) fn locate(
    context: &ClaudeContext,
    config: &ConfigDir,
) -> (Option<FoundSession>, Option<Move>) {
    let lead = &context.lead;
    let alive = lead.process().filter(|&process| process::is_alive(process));
    let entry = alive.and_then(|process| registry::entry_of(config, process));
    if let Some(own) = alive
        && let Some((session, entry)) = launched_by(context, config, own, entry.as_ref())
    {
        context.own.pass_on(own, session);
        let lead = lead.clone().with_life(Life::Running(session));
        let moved = Move {
            to: moved_within(&lead, &entry).map_or(lead, |moved| moved.to),
            reason: "found under its launcher",
            former: Former::Launcher,
        };
        return (Some((session, Some(entry))), Some(moved));
    }
    let has_conversation = |entry: &RegistryEntry| {
        entry.session_id == lead.conversation && entry.parked_job_id.is_none()
    };
    let search = |matches: &dyn Fn(&RegistryEntry) -> bool| {
        registry::live(config)
            .into_iter()
            .find(|(_, entry)| matches(entry))
    };
    let parked_job = entry.as_ref().and_then(|own| own.parked_job_id.as_ref());
    let successor = match (alive, parked_job) {
        (None, _) => search(&has_conversation).map(|found| (found, "resumed in another process")),
        (Some(_), Some(job)) => search(&|entry| entry.job_id.as_ref() == Some(job))
            .map(|found| (found, "moved to the background")),
        (Some(own), None) => {
            let rival = context.own.lock().rival;
            let rival = rival.filter(|rival| rival.started > own.started);
            let rival = rival.and_then(|rival| Some((rival, registry::entry_of(config, rival)?)));
            rival
                .filter(|(_, entry)| has_conversation(entry) && !entry.is_headless())
                .map(|found| (found, "resumed by a person"))
        }
    };
    if let Some(((process, found), reason)) = successor {
        let ours = alive.filter(|_| lead.launched && !found.is_background());
        let former = ours.map_or(Former::LeftAlone, Former::Yields);
        // We launched it, and crashed before the log had that.
        let is_our_launch =
            lead.is_down() && lead.kind() == LeadKind::Headless && found.is_headless();
        let to = if is_our_launch {
            Lead {
                launched: true,
                ..lead.clone().with_life(Life::Running(process))
            }
        } else {
            lead_of(config, process, &found)
        };
        let moved = Move { to, reason, former };
        context.memory.launch().arguments = None;
        return (Some((process, Some(found))), Some(moved));
    }
    let moved = entry.as_ref().and_then(|entry| moved_within(lead, entry));
    (alive.map(|process| (process, entry)), moved)
}

/// The session that `own` has started in its place, as a wrapper script or a `.cmd` shim does.
fn launched_by(
    context: &ClaudeContext,
    config: &ConfigDir,
    own: Process,
    own_entry: Option<&RegistryEntry>,
) -> Option<(Process, RegistryEntry)> {
    let candidates = match own_entry {
        None => registry::live(config),
        // On Windows, Claude Code itself stays when it starts itself anew.
        Some(own_entry) => {
            let rival = context.own.lock().rival?;
            let entry = registry::entry_of(config, rival)?;
            let takes_over = entry.session_id == own_entry.session_id
                && entry.is_headless() == own_entry.is_headless()
                && !entry.is_background();
            Vec::from_iter(takes_over.then_some((rival, entry)))
        }
    };
    // A session's own commands may run Claude Code too, and such a copy does not take its place.
    let is_launched = |(session, _): &(Process, RegistryEntry)| {
        process::ancestors(*session).contains(&own) && !commands::is_started_by(*session, own)
    };
    let launched = candidates.into_iter().filter(is_launched);
    launched.min_by_key(|(session, _)| session.started)
}

/// `/clear`, `/resume` and worktrees change a session but keep its process.
fn moved_within(lead: &Lead, entry: &RegistryEntry) -> Option<Move> {
    let reason = match () {
        () if entry.status() == RegistryStatus::Starting => return None,
        () if entry.session_id != lead.conversation => "changed conversation",
        () if entry.cwd != lead.folder => "changed folder",
        () => return None,
    };
    let to = Lead {
        conversation: entry.session_id.as_str().into(),
        folder: entry.cwd.clone(),
        ..lead.clone()
    };
    Some(Move {
        to,
        reason,
        former: Former::LeftAlone,
    })
}
