//! The work on a project's goal, from before its start to after its end, and the fold of its
//! events. Each subject folds its own part, in an `impl Run` of its own.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::bounds::Clock;
use super::looping::{LoopEvent, LoopState};
use crate::model::checkpoints::{CheckpointEvent, CheckpointState, Scan};
use crate::model::plan::Todo;
use crate::model::proof::{CheckDigest, Passes, PhaseProof};
use crate::model::queue::QueueEntry;
use crate::model::session::{BackgroundWaits, replies};
use crate::model::shipping::{Shipping, ShippingEvent};
use crate::model::{
    Cause, CheckState, Circles, Delivery, Ending, Event, Exit, FailureKind, Instruction, LastTurn,
    Lead, OwnWork, Pending, Phase, Purpose, Referral, Release, Stage, Time, Turn, TurnEnd,
    UsageLimit, push_bounded,
};

/// What a person is told of a run that they have ended.
pub const CANCELLED: &str = "cancelled";
const REMEMBERED_WORDS: usize = 20;

/// Whether a project's run is yet to start, under way, or over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunState {
    Unstarted { first_phase: usize },
    Live(Box<Run>),
    Ended(Ended),
}

/// A run that is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub at: Time,
    pub verified: bool,
    pub summary: String,
    /// A person ended it before it was done.
    #[serde(default)]
    pub cancelled: bool,
    /// As it ended. A report reads it, and a person's `send` takes it up again.
    pub run: Box<Run>,
}

/// The work on a project's goal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Tells this run's markers from another's in the same conversation.
    pub tag: String,
    pub started_at: Time,
    /// The first prompt is ours to give. Otherwise the session waits for a person's.
    pub invited: bool,
    /// The first prompt that a person typed.
    pub first_prompt: Option<String>,
    /// The id of the last one.
    pub last_prompt: Option<String>,
    /// The latest words that a person has sent, each with the index of its phase.
    #[serde(default)]
    pub words: VecDeque<(usize, String)>,
    pub phase: Phase,
    /// The names of the finished phases.
    pub finished: Vec<String>,

    pub turn: Turn,
    /// A turn that now stops midway was cut by a crash or by us, and not by a person's Esc.
    pub expects_cut: bool,
    /// Since when the running turn is being ended.
    pub cut_ordered_at: Option<Time>,
    pub background: BackgroundWaits,
    pub passes: Passes,
    /// The command of a check that last could not start.
    #[serde(default)]
    pub broken_check: Option<String>,

    pub instructions: u32,
    pub pending: Option<Pending>,
    /// Another agent has taken over work that had begun, and has yet to be told anything.
    #[serde(default)]
    pub has_new_agent: bool,
    /// What the turn now running, or just over, was asked for.
    pub asked: Option<Purpose>,
    /// A request that was approved after its headless session had gone. It passes once.
    pub grant: Option<String>,

    pub counters: Counters,
    pub progressed_at: Time,
    pub limit: UsageLimit,
    pub spend: f64,
    /// The spend from which `sessionLimit` counts.
    pub spend_allowed_from: f64,
    /// When a person last typed a prompt.
    pub prompted_at: Option<Time>,
    pub clock: Clock,

    #[serde(rename = "transition")]
    pub shipping: Shipping,
    pub looping: LoopState,
    pub checkpoints: CheckpointState,
    /// One for each phase that has had its verdict.
    pub proofs: Vec<PhaseProof>,
}

/// Setbacks in a row, by kind. Progress, or a person's word, clears them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub idle_turns: u32,
    pub failed_turns: u32,
    pub stalls: u32,
    pub restarts: u32,
    pub rechecks: u32,
    pub output_limits: u32,
    pub repeats: u32,
    pub background_waits: u32,
    /// Replies with a `NOT DONE:` line. Progress clears them only if the line has changed.
    #[serde(default)]
    pub admissions: u32,
}

/// The rest of the project, as it was before the event that is being folded.
pub(in crate::model) struct FoldContext<'a> {
    pub lead: Option<&'a Lead>,
    pub todos: &'a [Todo],
    /// Those of them that no pinned plan follows.
    pub unplanned_todos: &'a [Todo],
    pub commands: CheckDigest,
    pub entry: Option<&'a QueueEntry>,
}

impl Run {
    fn apply(&mut self, at: Time, event: &Event, context: &FoldContext) {
        self.phase.attempts.apply(event);
        match event {
            Event::Invited => self.invited = true,
            Event::PhaseStarted { index, name } => self.start_phase(at, *index, name),
            Event::PhaseOpened { note } => self.phase.open(note.clone()),
            Event::PhaseProved { tree, content } => {
                let content = Scan::recorded(*tree, *content).content;
                if let Some(pass) = self.passes.find(content, context.commands) {
                    self.turn.set_check(CheckState::Proved(pass));
                }
            }
            Event::PhaseApproved => self.phase.approved = self.turn.content_left(),
            Event::PhaseCompleted { name, .. } => self.finished.push(name.clone()),
            Event::AttemptGivenUp { .. } => {
                self.counters = Counters::default();
                self.phase.circles = Circles::default();
            }
            Event::WordsSent { text } => {
                let words = (self.phase.index, text.clone());
                push_bounded(&mut self.words, words, REMEMBERED_WORDS);
            }
            Event::Woke => self.wake(at),
            Event::Reloaded { .. } => self.turn.set_check(CheckState::Open),

            Event::LeadChanged { lead, .. } => {
                // A session that has only changed folder goes on with its turn.
                let goes_on = context.lead.is_some_and(|old| {
                    lead.process().is_some()
                        && old.process() == lead.process()
                        && old.conversation == lead.conversation
                });
                self.expects_cut |= !goes_on;
                if let Some(old) = context.lead.filter(|old| old.agent != lead.agent) {
                    let until = old.standby.as_ref().and_then(|new| new.limited_until);
                    self.limit = (until.filter(|until| *until > at))
                        .map_or(UsageLimit::None, UsageLimit::Until);
                    self.counters.failed_turns = 0;
                    self.has_new_agent = self.has_had_turn();
                }
            }
            Event::LeadExited { exit } => self.lose_lead(*exit),
            Event::PersonPrompted { id, task } => self.hear_prompt(at, id, task.as_ref()),
            Event::TodosChanged { todos, .. } => {
                if self.phase.change_todos(context, todos) {
                    self.progressed_at = at;
                }
            }

            Event::TurnBegan => {
                self.cut_ordered_at = self.cut_ordered_at.and(Some(at));
                self.turn.begin();
                self.phase.begin();
                self.limit.note_turn();
            }
            Event::TurnEnded {
                turn,
                tree,
                content,
                own_work,
            } => {
                let left = tree.map(|tree| Scan::recorded(tree, *content));
                self.end_turn(at, turn, left, own_work.as_ref());
            }
            Event::CutOrdered => self.cut_ordered_at = Some(at),
            Event::BackgroundAwaited => self.background.since = Some(at),
            Event::BackgroundNamed { ids } => {
                self.background.name(ids);
                self.counters.background_waits += 1;
            }
            Event::TurnCleared => self.turn.clear(),
            Event::LongWorkSeen => self.turn.note_long_work(),
            Event::TreeFirstSeen { tree, content } => {
                self.phase.see_untouched(Scan::recorded(*tree, *content));
            }
            Event::Checked {
                outcome,
                tree: Some(tree),
                content,
                summary,
            } => {
                let scan = Scan::recorded(*tree, *content);
                let summary = summary.clone().unwrap_or_default();
                self.note_check(outcome, &summary, scan, context.commands);
            }
            Event::Checked {
                outcome,
                tree: None,
                ..
            } => self.note_if_broken(outcome),
            Event::Audit(event) => self.apply_audit(event),
            Event::Task(event) => self.apply_task(event, context),
            Event::CheckVoided => {
                self.counters.rechecks += 1;
                self.turn.set_check(CheckState::Open);
            }

            Event::Spent { more, .. } => self.spend += more,
            Event::Limited { until } => self.limit = UsageLimit::Until(*until),
            Event::Granted { request } => self.grant = Some(request.clone()),
            Event::AnswerSent => self.grant = None,
            Event::Held { hold } => self.note_hold(&hold.cause),
            Event::Released { by } => self.release(at, *by),
            Event::Shipping(event) => {
                match event {
                    ShippingEvent::WorkProved { .. } => {
                        self.phase.stage = Stage::Closing;
                        self.phase.audit.proved = self.phase.latest.map(|scan| scan.content);
                    }
                    ShippingEvent::CommitConfirmed { .. } => self.phase.audit.proved = None,
                    _ => {}
                }
                self.shipping.apply(at, event);
            }
            Event::Loop(event) => {
                if let LoopEvent::IterationEnded { verdict } = event {
                    self.turn.count_as_iteration(verdict);
                }
                self.looping.apply(event);
            }
            Event::Checkpoint(event) => {
                if let CheckpointEvent::Restored { .. } = event {
                    self.start_gates_afresh();
                }
                self.checkpoints.apply(event);
            }
            _ => self.apply_delivery(at, event, context),
        }
    }

    fn start_phase(&mut self, at: Time, index: usize, name: &str) {
        self.phase = Phase::new(index, name);
        self.turn.set_check(CheckState::Open);
        self.asked = None;
        self.counters = Counters::default();
        self.progressed_at = at;
    }

    fn hear_prompt(&mut self, at: Time, id: &str, text: Option<&String>) {
        self.last_prompt = Some(id.into());
        self.prompted_at = Some(at);
        self.cut_ordered_at = None;
        self.background.since = None;
        if self.first_prompt.is_none() {
            self.first_prompt = text.cloned();
        }
        self.asked = None;
        self.expects_cut = false;
        self.limit.note_turn();
        self.counters = Counters::default();
        self.reopen_work();
    }

    /// A person has asked for more, so what spoke for the work no longer does.
    pub(in crate::model) fn reopen_work(&mut self) {
        self.turn.set_check(CheckState::Open);
        self.phase.reopen();
        self.phase.audit.proved = None;
    }

    /// The last phase goes on, with as much time and money as a new run would have.
    fn reopen(&mut self) {
        self.start_gates_afresh();
        self.finished.pop_if(|name| *name == self.phase.name);
        self.proofs.pop_if(|proof| proof.phase == self.phase.index);
        self.clock = Clock::default();
        self.spend_allowed_from = self.spend;
        self.looping = LoopState::default();
    }

    /// Even work that was accepted, and was on its way into git, has to be accepted again.
    fn start_gates_afresh(&mut self) {
        self.reopen_work();
        self.counters = Counters::default();
        self.shipping.reopen();
        self.phase.audit.reopen();
        if self.phase.stage == Stage::Closing {
            self.phase.stage = Stage::Briefed;
        }
    }

    fn end_turn(&mut self, at: Time, end: &TurnEnd, left: Option<Scan>, work: Option<&OwnWork>) {
        self.cut_ordered_at = None;
        let before = self.turn.last().map(|last| &last.end);
        if before.is_some_and(|before| before.id == end.id) {
            return self.turn.stop();
        }
        let followed_limit = before.is_some_and(|before| before.ending.is_limit());
        let has_replied = matches!(end.ending, Ending::Replied(_));
        if has_replied && (followed_limit || matches!(self.limit, UsageLimit::Tried(_))) {
            self.limit = UsageLimit::None;
        }
        // A late approval is good for one turn, so that it cannot pass a later request that looks
        // the same. While the answer is still pending, that turn is yet to come.
        if self.pending.is_none() {
            self.grant = None;
        }
        let mut last = LastTurn::new(end.clone(), self.phase.latest, left);
        last.changed_files &= work != Some(&OwnWork::None);
        let changed_files = last.changed_files;
        let admissions = self.counters.admissions;
        let progressed = self.phase.end_turn(left, work);
        self.phase.audit.note_new_work();
        if progressed {
            self.progressed_at = at;
            self.counters = Counters::default();
        }
        match &end.ending {
            Ending::Replied(reply) => {
                let confirms = self.asked == Some(Purpose::Confirm)
                    && !changed_files
                    && replies::blocked(reply).is_none()
                    && replies::not_done(reply).is_none();
                self.counters.admissions = match replies::not_done(reply) {
                    None => 0,
                    same if same == replies::not_done(self.reply()) => admissions + 1,
                    Some(_) => self.counters.admissions + 1,
                };
                self.phase.hear_reply(reply, self.asked, changed_files);
                if confirms {
                    self.phase.confirmed = left.map(|scan| scan.content);
                }
                // A turn that only answers for a background task was asked for no work.
                let was_asked_to_work = !confirms && self.asked != Some(Purpose::Background);
                self.counters.idle_turns += u32::from(!progressed && was_asked_to_work);
                self.counters.output_limits = 0;
                self.counters.failed_turns = 0;
                self.counters.stalls = 0;
            }
            Ending::Failed(failure) => {
                self.counters.failed_turns += 1;
                self.counters.output_limits += u32::from(failure.kind == FailureKind::OutputLimit);
            }
            // Somebody's hook may halt every turn, so a cut that we did not expect counts as idle.
            Ending::Cut => self.counters.idle_turns += u32::from(!progressed && !self.expects_cut),
            Ending::Interrupted => {}
        }
        if !has_replied {
            self.looping.note_cut(last.changed_files);
        }
        self.shipping.forget_inspection();
        self.turn = Turn::Over {
            last,
            check: CheckState::Open,
        };
    }

    fn lose_lead(&mut self, exit: Exit) {
        self.cut_ordered_at = None;
        self.turn.stop();
        self.expects_cut |= exit != Exit::AtRest;
        self.counters.restarts += u32::from(exit == Exit::Crashed);
        // What a dead process had queued died with it.
        if let Some(pending) = &mut self.pending {
            pending.delivery = Delivery::Unsent;
        }
    }

    fn note_hold(&mut self, cause: &Cause) {
        match cause {
            Cause::Question => self.turn.refer(|_| Referral::Asked),
            Cause::Spending => self.spend_allowed_from = self.spend,
            _ => {}
        }
    }

    fn release(&mut self, at: Time, by: Release) {
        // A session in a dialog reads nothing, so a hold's time is no delay of a message.
        if let Some(pending) = &mut self.pending {
            pending.restart_wait(at);
        }
        // While it was held, a person may have cured what made the check fail, or moved files.
        if self.failure().is_some() {
            self.turn.set_check(CheckState::Open);
        }
        self.shipping.forget_inspection();
        self.cut_ordered_at = None;
        if !by.is_by_person() {
            return;
        }
        self.counters = Counters::default();
        self.phase.confirmations = 0;
        self.phase.circles.count = 0;
        self.clock.restart();
        self.turn.refer(match by {
            Release::Resume => Referral::resumed,
            _ => Referral::without_resume,
        });
        if let Some(pending) = &mut self.pending {
            pending.failures = 0;
        }
    }

    /// The time for which we were down or asleep counts neither as work nor as a message's delay.
    fn wake(&mut self, now: Time) {
        // A clock that was set back must not lengthen a wait.
        let set_back = self.clock.set_back_by(now);
        self.clock.discard_interval();
        let waits = [&mut self.background.since, &mut self.cut_ordered_at];
        for since in waits.into_iter().flatten() {
            *since -= set_back;
        }
        if let Some(pending) = &mut self.pending {
            pending.instruction.due -= set_back;
            pending.restart_wait(now);
        }
    }

    /// The clock stands still until there is a task, and while we wait for a person, the queue or a
    /// limit.
    pub(in crate::model) fn tick(&mut self, at: Time, waits: bool) {
        let has_task = self.phase.has_begun() || self.instructions > 0;
        let waits = waits || self.waits_for_limit(at);
        self.clock.tick(at, has_task && !waits);
    }

    pub fn has_had_turn(&self) -> bool {
        self.phase.has_begun() || !self.finished.is_empty()
    }

    pub fn may_be_in_turn(&self) -> bool {
        self.turn.is_running() || self.pending.as_ref().is_some_and(Pending::is_out)
    }

    pub fn waits_for_limit(&self, now: Time) -> bool {
        !self.turn.is_running() && self.limit.until().is_some_and(|until| until > now)
    }

    /// A person's own words do not wait for a usage limit.
    pub fn due(&self, instruction: &Instruction) -> Time {
        match self.limit.until() {
            Some(until) if instruction.purpose != Purpose::Words => instruction.due.max(until),
            _ => instruction.due,
        }
    }

    /// The command and output of the last turn's check, if it failed.
    pub fn failure(&self) -> Option<(&str, &str)> {
        match self.turn.check()? {
            CheckState::Failed { command, output } => Some((command, output)),
            CheckState::Open | CheckState::Passed(_) | CheckState::Proved(_) => None,
        }
    }

    pub fn reply(&self) -> &str {
        match self.turn.last().map(|last| &last.end.ending) {
            Some(Ending::Replied(reply)) => reply,
            _ => "",
        }
    }
}

impl RunState {
    pub(in crate::model) fn apply(&mut self, at: Time, event: &Event, context: &FoldContext) {
        match (&mut *self, event) {
            (Self::Unstarted { first_phase }, Event::Imported { phase }) => *first_phase = *phase,
            (_, Event::RunStarted { tag, invited }) => {
                *self = Self::Live(Box::new(Run {
                    tag: tag.clone(),
                    started_at: at,
                    progressed_at: at,
                    invited: *invited,
                    ..Run::default()
                }));
            }
            (
                Self::Live(run),
                Event::RunCompleted {
                    verified,
                    summary,
                    cancelled,
                },
            ) => {
                *self = Self::Ended(Ended {
                    at,
                    verified: *verified,
                    summary: summary.clone(),
                    cancelled: *cancelled,
                    run: std::mem::take(run),
                });
            }
            (Self::Ended(ended), Event::RunReopened) => {
                let mut run = std::mem::take(&mut ended.run);
                run.reopen();
                *self = Self::Live(run);
            }
            (Self::Ended(ended), Event::Checkpoint(_)) => ended.run.apply(at, event, context),
            (Self::Live(run), _) => run.apply(at, event, context),
            (Self::Unstarted { .. } | Self::Ended(_), _) => {}
        }
    }

    /// The run under way, or else the one that has ended.
    pub fn latest(&self) -> Option<&Run> {
        match self {
            Self::Unstarted { .. } => None,
            Self::Live(run) | Self::Ended(Ended { run, .. }) => Some(run),
        }
    }

    pub fn started_at(&self) -> Option<Time> {
        Some(self.latest()?.started_at)
    }

    pub fn first_prompt(&self) -> Option<&str> {
        self.latest()?.first_prompt.as_deref()
    }
}
