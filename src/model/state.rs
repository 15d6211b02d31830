//! What is known of one project: a fold of its events.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::config::PhaseConfig;
use super::decision::{Decision, RECENT_DECISIONS};
use super::{
    Activity, Cause, Event, Goal, Hold, Lead, LeadKind, Observation, Pending, Pinned, Run,
    Severity, Status, Time, Todo, Verdict,
};

const RECENT_PROBLEMS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub name: String,
    /// `None` until it is registered.
    pub registered_at: Option<Time>,
    pub config: Pinned,
    /// The config file, for a project that a person registered.
    pub source: Option<PathBuf>,
    pub goal: Goal,
    /// Rises whenever work in flight must be thrown away.
    pub epoch: u64,
    pub lead: Option<Lead>,
    pub run: Option<Run>,
    /// The phase that the next run begins with.
    pub first_phase: usize,
    pub hold: Option<Hold>,
    /// A person's answer to the dialog that `hold` names.
    pub answer: Option<Answer>,
    pub last_question: u64,
    pub status: Status,
    pub reason: String,
    pub status_since: Time,
    pub todos: Vec<Todo>,
    /// Oldest first, as `problems` is.
    pub decisions: VecDeque<(Time, Decision)>,
    pub problems: VecDeque<(Time, Severity, String)>,
    pub warnings: Vec<String>,
    /// What all its sessions have cost, in US dollars.
    pub spend: f64,
    pub conversation_spend: f64,
    /// The last thing that a dry run left undone.
    pub withheld: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub verdict: Verdict,
    pub sent: bool,
}

/// The `state` of `status --json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Active,
    Paused,
    PausedForHuman,
    Complete,
}

impl State {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            registered_at: None,
            config: Pinned::default(),
            source: None,
            goal: Goal::Plan { task: None },
            epoch: 0,
            lead: None,
            run: None,
            first_phase: 0,
            hold: None,
            answer: None,
            last_question: 0,
            status: Status::Unknown,
            reason: "no session yet".into(),
            status_since: Time::UNIX_EPOCH,
            todos: Vec::new(),
            decisions: VecDeque::new(),
            problems: VecDeque::new(),
            warnings: Vec::new(),
            spend: 0.0,
            conversation_spend: 0.0,
            withheld: None,
        }
    }

    pub fn unknown(name: &str) -> String {
        format!("no project is named {name}; `claude-watchdog status` lists them")
    }

    pub fn apply(&mut self, at: Time, event: &Event) {
        if let Some(run) = &mut self.run {
            run.apply(at, event);
        }
        self.apply_own(at, event);
        if voids_work_in_flight(event) {
            self.epoch += 1;
        }
        let waits = self.hold.is_some() || self.status == Status::RateLimited;
        if let Some(run) = &mut self.run {
            run.tick(at, waits);
        }
    }

    fn apply_own(&mut self, at: Time, event: &Event) {
        match event {
            Event::Registered {
                config,
                source,
                goal,
            } => {
                self.registered_at = Some(at);
                self.status_since = at;
                (self.config, self.source, self.goal) =
                    (config.clone(), source.clone(), goal.clone());
            }
            Event::Unregistered { .. } => *self = Self::named(&self.name),
            Event::Reloaded { config } => self.config = config.clone(),
            Event::Imported { phase } => self.first_phase = *phase,
            Event::RunStarted { tag, invited } => {
                self.run = Some(Run::new(at, tag, *invited));
                self.first_phase = 0;
            }
            Event::RunCompleted { .. } | Event::Released { .. } => {
                (self.hold, self.answer) = (None, None)
            }
            Event::LeadChanged { lead, .. } => self.change_lead(at, lead),
            Event::LeadExited { .. } => self.lead.iter_mut().for_each(|lead| lead.process = None),
            Event::StatusChanged { status, reason } => {
                if self.status != *status {
                    self.status_since = at;
                }
                (self.status, self.reason) = (*status, reason.clone());
            }
            Event::TodosChanged { todos } => self.change_todos(at, todos),
            Event::Decided { decision, .. } => {
                push_bounded(
                    &mut self.decisions,
                    (at, decision.clone()),
                    RECENT_DECISIONS,
                );
            }
            Event::Spent { conversation, more } => {
                self.conversation_spend = *conversation;
                self.spend += more;
            }
            Event::Held { hold } => self.set_hold(hold.clone()),
            Event::EventsLost { first, last } if !self.is_complete() => {
                self.set_hold(self.hold_for_gap(at, *first, *last));
            }
            Event::Answered { verdict, .. } => {
                self.answer = Some(Answer {
                    verdict: verdict.clone(),
                    sent: false,
                });
            }
            Event::AnswerSent => self.answer.iter_mut().for_each(|answer| answer.sent = true),
            Event::ProblemFound { severity, message } => {
                push_bounded(
                    &mut self.problems,
                    (at, *severity, message.clone()),
                    RECENT_PROBLEMS,
                );
            }
            Event::WarningsChanged { warnings } => self.warnings.clone_from(warnings),
            Event::Withheld { effect } => self.withheld = Some(effect.clone()),
            _ => {}
        }
    }

    fn change_lead(&mut self, at: Time, lead: &Lead) {
        let old = self.lead.replace(lead.clone()).unwrap_or_default();
        let is_new_process = lead.process.is_some() && lead.process != old.process;
        if old.conversation != lead.conversation {
            self.conversation_spend = 0.0;
        }
        // A session that has only changed folder goes on with its turn.
        let goes_on = lead.process.is_some() && old.conversation == lead.conversation;
        if let Some(run) = self.run.as_mut().filter(|_| is_new_process || !goes_on) {
            run.replace_lead(is_new_process);
        }
        // A new lead gets the whole of our patience with an unreadable one.
        if self.status == Status::Unknown {
            self.status_since = at;
        }
    }

    fn change_todos(&mut self, at: Time, todos: &[Todo]) {
        let was_open = |todo: &Todo| {
            self.todos
                .iter()
                .any(|old| old.text == todo.text && !old.done)
        };
        let was_known = |todo: &Todo| self.todos.iter().any(|old| old.text == todo.text);
        if let Some(run) = &mut self.run {
            // A list that was ticked before the phase began vouches for nothing.
            let counts = |todo| was_open(todo) || run.phase.begun && !was_known(todo);
            let completed: Vec<_> = todos
                .iter()
                .filter(|todo| todo.done && counts(todo))
                .collect();
            completed
                .into_iter()
                .for_each(|todo| run.complete_todo(at, todo));
        }
        self.todos = todos.to_vec();
    }

    fn set_hold(&mut self, hold: Hold) {
        self.last_question = hold.id;
        (self.hold, self.answer) = (Some(hold), None);
    }

    fn hold_for_gap(&self, at: Time, first: u64, last: u64) -> Hold {
        Hold {
            id: self.next_question(at),
            since: at,
            cause: Cause::Trouble,
            title: format!("events {first} to {last} were lost"),
            detail: "Both copies of the log were damaged. Check the work before resuming.".into(),
        }
    }

    /// From the clock, so that it never repeats under a name that is registered again.
    pub(super) fn next_question(&self, now: Time) -> u64 {
        now.timestamp_millis()
            .unsigned_abs()
            .max(self.last_question + 1)
    }

    pub fn standing(&self) -> Standing {
        match &self.hold {
            Some(hold) if hold.needs_person() => Standing::PausedForHuman,
            Some(_) => Standing::Paused,
            None if self.is_complete() => Standing::Complete,
            None => Standing::Active,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.ended.is_some())
    }

    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.ended.is_none())
    }

    /// Whether the run under way has had a turn.
    pub fn has_begun(&self) -> bool {
        self.live_run()
            .is_some_and(|run| run.phase.begun || !run.finished.is_empty())
    }

    /// The lead, for as long as there is work to drive it to.
    pub fn driven_lead(&self) -> Option<&Lead> {
        self.live_run().and(self.lead.as_ref())
    }

    /// Whether its session may change files with no further word from a person through us.
    pub fn is_at_work(&self) -> bool {
        self.goal != Goal::Guard
            && self.driven_lead().is_some_and(|lead| {
                self.hold.is_none() || lead.process.is_some() && lead.kind == LeadKind::Terminal
            })
    }

    /// Why another run in its checkout is refused.
    pub fn is_in_the_way(&self) -> String {
        format!(
            "{0} is at work in this checkout; add --worktree to work beside it, or end it with `claude-watchdog unregister {0}`",
            self.name
        )
    }

    pub fn pending(&self) -> Option<&Pending> {
        self.live_run()?.pending.as_ref()
    }

    pub fn phase_index(&self) -> usize {
        self.run
            .as_ref()
            .map_or(self.first_phase, |run| run.phase.index)
    }

    pub fn phase_config(&self) -> Option<&PhaseConfig> {
        self.config.phases.get(self.phase_index())
    }

    /// Where the work is.
    pub fn folder(&self) -> &Path {
        self.lead
            .as_ref()
            .map_or(&self.config.repo_path, |lead| &lead.folder)
    }

    pub fn open_todos(&self) -> impl Iterator<Item = &Todo> {
        self.todos.iter().filter(|todo| !todo.done)
    }

    /// The commands that must all pass.
    pub fn checks(&self) -> Vec<&str> {
        let own = match &self.goal {
            Goal::Loop(spec) => spec.verify.as_deref(),
            Goal::Plan { .. } => self
                .phase_config()
                .and_then(|phase| phase.verify.as_deref()),
            Goal::Guard => None,
        };
        self.config
            .verify
            .as_deref()
            .into_iter()
            .chain(own)
            .collect()
    }

    /// The next thing that we will do by the clock, and when.
    pub fn next_action(&self) -> Option<(Time, &'static str)> {
        let run = self.live_run().filter(|_| self.hold.is_none())?;
        let pending = run.pending.as_ref().filter(|pending| !pending.is_out())?;
        Some((
            run.due(&pending.instruction),
            pending.instruction.purpose.label(),
        ))
    }

    /// Reading the working tree is the costly part of a look, and most looks do not need it.
    pub fn wants_tree(&self, seen: &Observation) -> bool {
        let rests = matches!(seen.activity, Activity::AtRest | Activity::Gone { .. });
        self.live_run().is_some_and(|run| {
            let is_news = seen.turn.as_ref().is_some_and(|turn| run.is_news(turn));
            run.phase.seen.is_empty() || rests && (is_news || run.phase.proved.is_some())
        })
    }
}

fn voids_work_in_flight(event: &Event) -> bool {
    matches!(
        event,
        Event::TurnBegan
            | Event::TurnEnded { .. }
            | Event::PersonPrompted { .. }
            | Event::Held { .. }
            | Event::EventsLost { .. }
            | Event::LeadChanged { .. }
            | Event::Reloaded { .. }
            | Event::RunCompleted { .. }
            | Event::InstructionPlanned { .. }
    )
}

pub(super) fn push_bounded<T>(recent: &mut VecDeque<T>, item: T, bound: usize) {
    if recent.len() >= bound {
        recent.pop_front();
    }
    recent.push_back(item);
}
