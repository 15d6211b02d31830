//! Follows a lead from process to process, and from conversation to conversation.

use super::{Context, lead_of};
use crate::agents::claude::registry::{self, Entry};
use crate::agents::claude::tracker::Registry;
use crate::agents::claude::{ConfigDir, commands};
use crate::model::{Former, Lead, LeadKind, Life, Move, Process};
use crate::platform::process;

type Running = (Process, Option<Entry>);

/// Finds the lead by its process, or else by its conversation. Never by its folder.
pub(super) fn locate(context: &Context, config: &ConfigDir) -> (Option<Running>, Option<Move>) {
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
    let has_conversation =
        |entry: &Entry| entry.session_id == lead.conversation && entry.parked_job_id.is_none();
    let search = |matches: &dyn Fn(&Entry) -> bool| {
        registry::live(config)
            .into_iter()
            .find(|(_, entry)| matches(entry))
    };
    let successor = match (
        alive,
        entry
            .as_ref()
            .and_then(|entry| entry.parked_job_id.as_ref()),
    ) {
        (None, _) => search(&has_conversation).map(|found| (found, "resumed in another process")),
        (Some(_), Some(job)) => search(&|entry| entry.job_id.as_ref() == Some(job))
            .map(|found| (found, "moved to the background")),
        (Some(own), None) => {
            let rival = context
                .own
                .lock()
                .rival
                .filter(|rival| rival.started > own.started);
            let rival = rival.and_then(|rival| Some((rival, registry::entry_of(config, rival)?)));
            rival
                .filter(|(_, entry)| has_conversation(entry) && !entry.is_headless())
                .map(|found| (found, "resumed by a person"))
        }
    };
    if let Some(((process, found), reason)) = successor {
        let ours = alive.filter(|_| lead.launched && !found.is_background());
        let former = ours.map_or(Former::LeftAlone, Former::Yields);
        // Our own launch, from just before a crash of ours.
        let is_ours = lead.is_down() && lead.kind() == LeadKind::Headless && found.is_headless();
        let to = if is_ours {
            Lead {
                launched: true,
                ..lead.clone().with_life(Life::Running(process))
            }
        } else {
            lead_of(config, process, &found)
        };
        let moved = Move { to, reason, former };
        context.launch().arguments = None;
        return (Some((process, Some(found))), Some(moved));
    }
    let moved = entry.as_ref().and_then(|entry| moved_within(lead, entry));
    (alive.map(|process| (process, entry)), moved)
}

/// The session that `own` has started in its place, as a wrapper script or a `.cmd` shim does.
fn launched_by(
    context: &Context,
    config: &ConfigDir,
    own: Process,
    own_entry: Option<&Entry>,
) -> Option<(Process, Entry)> {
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
    // A session's own commands may run Claude Code too.
    let is_launched = |(session, _): &(Process, Entry)| {
        process::ancestors(*session).contains(&own) && !commands::is_started_by(*session, own)
    };
    let launched = candidates.into_iter().filter(is_launched);
    launched.min_by_key(|(session, _)| session.started)
}

/// `/clear`, `/resume` and worktrees change a session but keep its process.
fn moved_within(lead: &Lead, entry: &Entry) -> Option<Move> {
    let reason = match () {
        () if entry.status() == Registry::Starting => return None,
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
