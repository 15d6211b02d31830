//! The work's files as the rules know them: digests of a scan, the run's checkpoints, and the hold
//! during a restore. The files themselves are in the checkpoint store.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::losses::{Losses, Tally};
use super::project::context::Cx;
use super::project::notice::NoticeKind;
use super::session::observe;
use super::{Call, Cause, Delivery, Pending, Refusal, Release, Severity, text};

/// How many paths an event names.
pub const MOST_PATHS: usize = 50;
/// An instruction that went this recently may have begun a turn that nothing shows yet.
const TAKEN_UP_WITHIN: TimeDelta = TimeDelta::seconds(10);

/// A digest of HEAD and every change in the working tree. Equal digests mean equal work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(pub u64);

/// A digest of what the files hold. Unlike a `Tree`, a commit leaves it as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content(pub u64);

/// One reading of the working folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scan {
    pub tree: Tree,
    pub content: Content,
}

impl Scan {
    /// From an event. Format 1 recorded no content, so there the tree stands in for it.
    pub fn recorded(tree: Tree, content: Option<Content>) -> Self {
        Self {
            tree,
            content: content.unwrap_or(Content(tree.0)),
        }
    }
}

/// A run's checkpoints, by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub latest: u32,
    /// The best checkpoint, if the check did better there than on the latest.
    pub better: Option<u32>,
}

/// What the latest scans have shown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Saved {
    pub summary: Option<Summary>,
    /// `None` unless a scan has just looked.
    pub losses: Option<Losses>,
    pub strays: Vec<Stray>,
    pub warning: Option<String>,
}

/// A change to the person's checkout, after a command of a session in a worktree could have reached it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stray {
    /// Of the checkout, from before that command.
    pub checkpoint: u32,
    /// The first of the files that changed, of those that git does not ignore.
    pub paths: Vec<String>,
    pub files: usize,
    #[serde(default, skip_serializing_if = "Losses::is_empty")]
    pub losses: Losses,
}

impl Stray {
    pub fn title(&self) -> String {
        if self.files == 0 {
            return format!("your own checkout has lost {}", self.losses.amount());
        }
        format!(
            "a command named your own checkout, and {} changed there",
            text::count(self.files, "file")
        )
    }

    /// What has changed, and what is gone.
    pub fn sentences(&self) -> Vec<String> {
        let changed =
            (self.files > 0).then(|| format!("Changed: {}.", text::quoted_list(&self.paths)));
        changed.into_iter().chain(self.losses.sentences()).collect()
    }

    /// The command that puts all of it back, from any folder. `restore` is how it begins.
    pub fn undo(&self, restore: &str) -> Option<String> {
        let command = format!("{restore} --checkout {}", self.checkpoint);
        if self.files > 0 {
            return Some(command);
        }
        self.losses.can_be_restored().then(|| command + " --lost")
    }
}

/// What is recorded of a run's checkpoints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
pub enum CheckpointEvent {
    CheckpointsChanged {
        summary: Summary,
    },
    /// Format 2's record of losses, which has only the first files.
    DiscardsChanged {
        paths: Vec<String>,
    },
    CheckpointWarned {
        warning: String,
    },
    CheckoutChanged {
        stray: Stray,
    },
    /// `paths` are the first of those that it changed.
    Restored {
        checkpoint: u32,
        paths: Vec<String>,
    },
    /// All that is lost as of now.
    LossesChanged {
        losses: Losses,
    },
}

/// The fold of a run's `CheckpointEvent`s.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckpointState {
    pub summary: Option<Summary>,
    #[serde(default)]
    pub losses: Losses,
    #[serde(default)]
    pub strays: Vec<Stray>,
    /// The last one that the person was given.
    pub warning: Option<String>,
    /// A restore that the session has yet to be told of, with the paths that it changed.
    pub untold: Option<Vec<String>>,
}

impl CheckpointState {
    pub(super) fn apply(&mut self, event: &CheckpointEvent) {
        match event {
            CheckpointEvent::CheckpointsChanged { summary } => self.summary = Some(*summary),
            CheckpointEvent::DiscardsChanged { paths } => self.losses.files = Tally::of(paths),
            CheckpointEvent::LossesChanged { losses } => self.losses.clone_from(losses),
            CheckpointEvent::CheckpointWarned { warning } => self.warning = Some(warning.clone()),
            CheckpointEvent::CheckoutChanged { stray } => self.strays.push(stray.clone()),
            CheckpointEvent::Restored { paths, .. } => {
                let lost = &mut self.losses.files;
                let back = lost.first.extract_if(.., |path| paths.contains(path));
                lost.count = lost.count.saturating_sub(back.count());
                let untold = self.untold.get_or_insert_default();
                untold.retain(|path| !paths.contains(path));
                untold.extend_from_slice(paths);
                untold.truncate(MOST_PATHS);
            }
        }
    }
}

pub fn note(cx: &mut Cx, saved: &Saved) {
    let Some(known) = cx.state.run.latest().map(|run| run.checkpoints.clone()) else {
        return;
    };
    if let Some(summary) = saved.summary.filter(|new| Some(*new) != known.summary) {
        cx.record(CheckpointEvent::CheckpointsChanged { summary });
    }
    if let Some(warning) = saved.warning.clone()
        && saved.warning != known.warning
    {
        cx.problem(Severity::Warning, &warning);
        cx.notify(
            NoticeKind::Error,
            "checkpoints do not cover everything",
            &warning,
        );
        cx.record(CheckpointEvent::CheckpointWarned { warning });
    }
    for stray in saved
        .strays
        .iter()
        .filter(|stray| !known.strays.contains(stray))
    {
        cx.record(CheckpointEvent::CheckoutChanged {
            stray: stray.clone(),
        });
        let undo = stray.undo(&cx.state.command_line("restore"));
        let undo =
            undo.map(|command| format!("If that was not your own doing, undo it:\n{command}"));
        let body = Vec::from_iter(undo.into_iter().chain(stray.sentences()));
        cx.notify(NoticeKind::Error, stray.title(), body.join("\n"));
    }
    let Some(losses) = saved.losses.clone().filter(|now| *now != known.losses) else {
        return;
    };
    cx.record(CheckpointEvent::LossesChanged {
        losses: losses.clone(),
    });
    if losses.exceed(&known.losses) {
        let title = format!("the session discarded work of yours: {}", losses.amount());
        let body = losses.account(&cx.state.command_line("restore"));
        cx.notify(NoticeKind::Error, title, body);
    }
}

/// Holds the project. The hold outlasts a restore that is killed,
/// so that no turn starts on half-restored files.
pub fn begin_restore(cx: &mut Cx, in_turn: bool) -> Result<(), Refusal> {
    let has_just_gone = |pending: &Pending| match pending.delivery {
        Delivery::Unsent => false,
        Delivery::InDoubt { at } | Delivery::Sent { at, .. } => cx.now - at < TAKEN_UP_WITHIN,
    };
    if in_turn || cx.state.pending().is_some_and(has_just_gone) {
        return Err(
            Refusal::unfit("the session is in the middle of a turn").hint(format!(
                "end it with `{}`, and then restore",
                cx.state.command_line("pause --now")
            )),
        );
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

/// `paths` is empty if the restore changed no file. `losses` are those that are left.
pub fn end_restore(cx: &mut Cx, checkpoint: u32, mut paths: Vec<String>, losses: Option<Losses>) {
    let is_void = |cause: &Cause| match cause {
        Cause::Restoring => true,
        // The person was asked about files that are no longer there.
        Cause::Approval => !paths.is_empty(),
        _ => false,
    };
    if cx.state.hold().is_some_and(|hold| is_void(&hold.cause)) {
        cx.release(Release::Itself);
    }
    if !paths.is_empty() {
        observe::drop_superseded(cx, "a person restored a checkpoint");
        paths.truncate(MOST_PATHS);
        cx.record(CheckpointEvent::Restored { checkpoint, paths });
    }
    let known = cx.state.run.latest().map(|run| &run.checkpoints.losses);
    if let Some(losses) = losses.filter(|left| known.is_some_and(|known| known != left)) {
        cx.record(CheckpointEvent::LossesChanged { losses });
    }
}
