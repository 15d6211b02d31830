//! Tells a person what the checkpoints show, and keeps the session still during a restore.

use chrono::TimeDelta;

use super::context::{Cx, Flow, GO_ON};
use super::observe;
use crate::model::checkpoints::{CheckpointEvent, MOST_PATHS, Saved};
use crate::model::notice::NoticeKind;
use crate::model::{
    Call, Cause, Delivery, Event, Pending, Refusal, Release, Severity, command_line, text,
};

/// An instruction that went this recently may have begun a turn that nothing shows yet.
const TAKEN_UP_WITHIN: TimeDelta = TimeDelta::seconds(10);

pub fn note(cx: &mut Cx, saved: &Saved) -> Flow {
    let known = cx.run()?.checkpoints.clone();
    if let Some(summary) = saved.summary.filter(|it| Some(*it) != known.summary) {
        cx.record(Event::Checkpoint(CheckpointEvent::CheckpointsChanged {
            summary,
        }));
    }
    if let Some(warning) = saved
        .warning
        .clone()
        .filter(|it| Some(it) != known.warning.as_ref())
    {
        cx.problem(Severity::Warning, &warning);
        cx.notify(
            NoticeKind::Error,
            "checkpoints do not cover everything",
            &warning,
        );
        cx.record(Event::Checkpoint(CheckpointEvent::CheckpointWarned {
            warning,
        }));
    }
    let Some(all) = &saved.discarded else {
        return GO_ON;
    };
    let paths = all[..all.len().min(MOST_PATHS)].to_vec();
    let is_worse = paths.iter().any(|path| !known.discarded.contains(path));
    if paths != known.discarded {
        cx.record(Event::Checkpoint(CheckpointEvent::DiscardsChanged {
            paths,
        }));
    }
    if is_worse && let Some(command) = cx.run()?.checkpoints.rescue(&cx.state.name) {
        let title = format!(
            "the session discarded uncommitted work of yours in {}",
            text::count(all.len(), "file")
        );
        let mut body = format!("To bring it back:\n{command}");
        if all.len() > MOST_PATHS {
            body += &format!(
                "\n`{} --stat` lists the rest.",
                command_line("diff", &cx.state.name)
            );
        }
        cx.notify(NoticeKind::Error, title, body);
    }
    GO_ON
}

/// The hold outlasts a restore that is killed, so that no turn starts on half-restored files.
pub fn begin_restore(cx: &mut Cx, in_turn: bool) -> Result<(), Refusal> {
    let has_just_gone = |pending: &Pending| match pending.delivery {
        Delivery::Unsent => false,
        Delivery::InDoubt { at } | Delivery::Sent { at, .. } => cx.now - at < TAKEN_UP_WITHIN,
    };
    if in_turn || cx.state.pending().is_some_and(has_just_gone) {
        return Err(format!(
            "the session is in the middle of a turn; run `{}`, and restore once the turn has ended",
            command_line("pause", &cx.state.name)
        ));
    }
    if cx.state.live_run().is_some() {
        let detail = "If the restore was cut short, run it again.";
        cx.hold(Call::new(
            Cause::Restoring,
            "files are being restored",
            detail,
        ));
    }
    Ok(())
}

/// `paths` is empty if the restore changed nothing.
pub fn end_restore(cx: &mut Cx, checkpoint: u32, mut paths: Vec<String>) {
    let is_void = |cause: &Cause| match cause {
        Cause::Restoring => true,
        // The person was asked about files that are no longer there.
        Cause::Approval => !paths.is_empty(),
        _ => false,
    };
    if cx.state.hold().is_some_and(|hold| is_void(&hold.cause)) {
        cx.record(Event::Released {
            by: Release::Itself,
        });
    }
    if paths.is_empty() {
        return;
    }
    observe::drop_superseded(cx, "a person restored a checkpoint");
    paths.truncate(MOST_PATHS);
    cx.record(Event::Checkpoint(CheckpointEvent::Restored {
        checkpoint,
        paths,
    }));
}
