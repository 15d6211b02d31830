//! One attempt at a project's goal, with its counters and deadlines.

mod delivery;

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::looping::LoopState;
use super::state::push_bounded;
use super::transition::Transition;
use super::{
    Cause, CheckOutcome, Delivery, Ending, Event, Exit, Instruction, Pending, Purpose, Release,
    Route, Time, Todo, Tree, TurnEnd,
};

const REMEMBERED: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Tells this run's markers from another's in the same conversation.
    pub tag: String,
    pub started_at: Time,
    pub ended: Option<Ended>,
    pub invited: bool,
    /// The first prompt that a person typed.
    pub task: Option<String>,
    pub phase: Phase,
    /// The names of the finished phases.
    pub finished: Vec<String>,

    pub working: bool,
    pub last_turn: Option<TurnEnd>,
    /// The last turn left the tree as it found it.
    pub tree_unchanged: bool,
    /// A loop has counted the last turn.
    pub turn_judged: bool,
    pub last_prompt: Option<String>,
    /// The check of the last turn. It is void once anything else may have happened.
    pub check: Option<(CheckOutcome, Tree)>,
    /// A turn that stops midway now was cut by a crash or by us, not by a person.
    pub disturbed: bool,
    /// A person said to go on, which settles whatever we had called them about.
    pub waved_on: bool,
    /// The last turn has been put to a person as a question.
    #[serde(default)]
    pub turn_queried: bool,
    pub long_work_reported: bool,

    pub instructions: u32,
    pub pending: Option<Pending>,
    /// What the turn now running, or just over, was asked for.
    pub asked: Option<Purpose>,
    /// A request that was approved after its headless session had gone. It passes once.
    pub grant: Option<String>,

    pub counters: Counters,
    pub progressed_at: Time,
    pub limited_until: Option<Time>,
    /// A turn has begun since the limit, so a reply would prove it over.
    tries_limit: bool,
    pub crashed_at: Option<Time>,
    pub spend: f64,
    /// The spend from which `sessionLimit` counts.
    pub spend_allowed_from: f64,
    clock: Clock,

    pub transition: Transition,
    pub looping: LoopState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub at: Time,
    pub verified: bool,
    pub summary: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub index: usize,
    pub name: String,
    pub opened: bool,
    pub note: Option<String>,
    /// The model has had its first prompt.
    pub briefed: bool,
    /// A turn has run in it.
    pub begun: bool,
    /// The states that the tree has been in, latest last.
    pub seen: VecDeque<Tree>,
    /// Digests of the todos completed in it, so that ticking one twice is no progress.
    completed: VecDeque<u32>,
    /// A todo was completed since the last turn ended.
    advanced: bool,
    /// A todo list, or a confirmation turn that changed nothing, speaks for the work.
    pub vouched: bool,
    pub proved: Option<Tree>,
    pub approved: bool,
}

/// Each counts a run of bad luck. A person's word clears them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub idle_turns: u32,
    pub failed_turns: u32,
    pub stalls: u32,
    pub restarts: u32,
    pub rechecks: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Clock {
    worked: Duration,
    running_since: Option<Time>,
}

impl Run {
    pub(super) fn new(at: Time, tag: &str, invited: bool) -> Self {
        Self {
            tag: tag.into(),
            started_at: at,
            progressed_at: at,
            invited,
            ..Self::default()
        }
    }

    pub(super) fn apply(&mut self, at: Time, event: &Event) {
        match event {
            Event::PhaseStarted { index, name } => self.start_phase(at, *index, name),
            Event::Invited => self.invited = true,
            Event::PhaseOpened { note } => {
                (self.phase.opened, self.phase.note) = (true, note.clone())
            }
            Event::PhaseProved { tree } => {
                (self.phase.proved, self.phase.vouched) = (Some(*tree), true)
            }
            Event::PhaseApproved => self.phase.approved = true,
            Event::PhaseCompleted { name, .. } => self.finished.push(name.clone()),
            Event::RunCompleted { verified, summary } => {
                self.ended = Some(Ended {
                    at,
                    verified: *verified,
                    summary: summary.clone(),
                });
                self.pending = None;
            }
            Event::Woke => self.wake(at),
            Event::Reloaded { .. } => self.forget_check(),
            Event::LeadExited { exit } => self.lose_lead(at, *exit),
            Event::PersonPrompted { id, task } => {
                self.last_prompt = Some(id.clone());
                self.task = self.task.take().or_else(|| task.clone());
                (self.asked, self.disturbed, self.tries_limit) = (None, false, true);
                self.counters = Counters::default();
                self.reopen_work();
            }
            Event::TurnBegan => {
                (self.working, self.phase.begun, self.tries_limit) = (true, true, true);
                self.forget_check();
            }
            Event::TurnEnded { turn, tree } => self.end_turn(at, turn, *tree),
            Event::TreeFirstSeen { tree } => self.phase.see(*tree),
            Event::Checked { outcome, tree } => {
                self.phase.see(*tree);
                self.check = Some((outcome.clone(), *tree));
            }
            Event::CheckVoided => {
                self.counters.rechecks += 1;
                self.forget_check();
            }
            Event::Spent { more, .. } => self.spend += more,
            Event::Limited { until } => {
                (self.limited_until, self.tries_limit) = (Some(*until), false)
            }
            Event::LongWorkSeen => self.long_work_reported = true,
            Event::Granted { request } => self.grant = Some(request.clone()),
            Event::AnswerSent => self.grant = None,
            Event::Held { hold } => self.note_hold(&hold.cause),
            Event::Released { by } => self.release(*by),
            Event::Transition(event) => self.transition.apply(at, event),
            Event::Loop(event) => {
                self.looping.apply(event);
                self.turn_judged = true;
            }
            _ => self.apply_delivery(at, event),
        }
    }

    fn start_phase(&mut self, at: Time, index: usize, name: &str) {
        self.phase = Phase {
            index,
            name: name.into(),
            ..Phase::default()
        };
        (self.check, self.asked) = (None, None);
        self.counters = Counters::default();
        self.progressed_at = at;
    }

    fn note_hold(&mut self, cause: &Cause) {
        self.turn_queried |= *cause == Cause::Question;
        if *cause == Cause::Spending {
            self.spend_allowed_from = self.spend;
        }
    }

    fn end_turn(&mut self, at: Time, turn: &TurnEnd, tree: Tree) {
        (self.working, self.long_work_reported) = (false, false);
        if self
            .last_turn
            .as_ref()
            .is_some_and(|last| last.id == turn.id)
        {
            return;
        }
        self.forget_check();
        (self.waved_on, self.turn_queried) = (false, false);
        let before = self.last_turn.replace(turn.clone());
        let tried_limit = self.tries_limit || before.is_some_and(|last| last.ending.is_limit());
        if tried_limit && matches!(turn.ending, Ending::Replied(_)) {
            self.limited_until = None;
        }
        // The turn that was asked to repeat a request had its chance.
        self.grant = self.grant.take().filter(|_| self.pending.is_some());
        self.phase.begun = true;
        (self.tree_unchanged, self.turn_judged) = (self.phase.seen.back() == Some(&tree), false);
        let progressed =
            std::mem::take(&mut self.phase.advanced) | !self.phase.seen.contains(&tree);
        self.phase.see(tree);
        if progressed {
            self.progressed_at = at;
            self.counters = Counters::default();
        }
        match turn.ending {
            Ending::Replied(_) => {
                let confirmed = self.tree_unchanged && self.asked == Some(Purpose::Confirm);
                self.phase.vouched |= confirmed;
                self.counters.idle_turns += u32::from(!progressed && !confirmed);
                (self.counters.failed_turns, self.counters.stalls) = (0, 0);
            }
            Ending::Failed(_) => self.counters.failed_turns += 1,
            Ending::Interrupted | Ending::Cut => {}
        }
    }

    /// The lead is now another process or conversation.
    pub(super) fn replace_lead(&mut self, is_new_process: bool) {
        self.disturbed = true;
        // The restart was meant for the process before; this one may be a person's.
        if let Some(pending) = self.pending.as_mut().filter(|pending| !pending.is_out())
            && pending.instruction.route == Route::Restart
            && is_new_process
        {
            pending.instruction.route = Route::AtRest;
        }
    }

    fn lose_lead(&mut self, at: Time, exit: Exit) {
        self.working = false;
        self.disturbed |= exit != Exit::AtRest;
        self.crashed_at = (exit == Exit::Crashed).then_some(at);
        self.counters.restarts += u32::from(exit == Exit::Crashed);
        // What a dead process had queued died with it.
        if let Some(pending) = &mut self.pending {
            pending.delivery = Delivery::Unsent;
        }
    }

    fn release(&mut self, by: Release) {
        self.forget_check();
        if by == Release::Itself {
            return;
        }
        self.counters = Counters::default();
        self.clock.worked = Duration::ZERO;
        self.waved_on = by == Release::Resume;
        if let Some(pending) = &mut self.pending {
            pending.failures = 0;
        }
    }

    /// Neither the run nor a message has been waiting all this time.
    fn wake(&mut self, now: Time) {
        self.clock.running_since = None;
        if let Some(Pending {
            delivery: Delivery::InDoubt { at } | Delivery::Sent { at, .. },
            ..
        }) = &mut self.pending
        {
            *at = now;
        }
    }

    fn forget_check(&mut self) {
        (self.check, self.phase.proved) = (None, None);
    }

    /// A person has asked for more, so what spoke for the work no longer does.
    fn reopen_work(&mut self) {
        self.forget_check();
        (self.phase.vouched, self.phase.approved) = (false, false);
    }

    pub(super) fn complete_todo(&mut self, at: Time, todo: &Todo) {
        let digest = crc32fast::hash(todo.text.as_bytes());
        self.phase.vouched = true;
        if !self.phase.completed.contains(&digest) {
            push_bounded(&mut self.phase.completed, digest, REMEMBERED);
            (self.phase.advanced, self.progressed_at) = (true, at);
        }
    }

    /// Adds up the time worked. It stands still while we wait, and until there is a task.
    pub(super) fn tick(&mut self, at: Time, waits: bool) {
        self.clock.worked = self.worked(at);
        let has_task = self.phase.begun || self.instructions > 0;
        self.clock.running_since = (has_task && !waits && self.ended.is_none()).then_some(at);
    }

    pub fn worked(&self, now: Time) -> Duration {
        let running = self
            .clock
            .running_since
            .and_then(|since| (now - since).to_std().ok());
        self.clock.worked + running.unwrap_or_default()
    }

    pub fn clock_runs(&self) -> bool {
        self.clock.running_since.is_some()
    }

    /// Whether seeing this turn at rest tells us something.
    pub fn is_news(&self, turn: &TurnEnd) -> bool {
        self.working
            || self
                .last_turn
                .as_ref()
                .is_none_or(|last| last.id != turn.id)
    }

    pub fn due(&self, instruction: &Instruction) -> Time {
        instruction.due.max(
            self.limited_until
                .filter(|_| instruction.purpose != Purpose::Words)
                .unwrap_or_default(),
        )
    }

    /// The command and output of the last turn's check, if it failed.
    pub fn failure(&self) -> Option<(&str, &str)> {
        match &self.check {
            Some((CheckOutcome::Failed { command, output }, _)) => Some((command, output)),
            _ => None,
        }
    }

    pub fn reply(&self) -> &str {
        match self.last_turn.as_ref().map(|turn| &turn.ending) {
            Some(Ending::Replied(reply)) => reply,
            _ => "",
        }
    }
}

impl Phase {
    fn see(&mut self, tree: Tree) {
        self.seen.retain(|seen| *seen != tree);
        push_bounded(&mut self.seen, tree, REMEMBERED);
    }
}
