//! What is known of one registered project: a fold of its events.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::checkpoints::{CheckpointEvent, Content};
use crate::model::config::PhaseConfig;
use crate::model::judge::{Decision, RECENT_DECISIONS};
use crate::model::plan::{PlanState, Todo};
use crate::model::proof::CheckDigest;
use crate::model::queue::{QueueEntry, TaskEvent};
use crate::model::session::extra_usage::ExtraUsage;
use crate::model::{
    Activity, AgentKind, Cause, CheckStatus, ConversationId, Ended, Event, Exit, FoldContext, Goal,
    Hold, HoldState, Lead, LeadKind, Life, Lifecycle, Observation, Pending, Pinned, Process,
    ProjectName, Purpose, Route, Run, RunState, Severity, Status, Time, push_bounded,
};

const RECENT_PROBLEMS: usize = 5;
/// Past this many, the one that has been still for longest is no longer read.
const NESTED_SESSIONS: usize = 100;

/// One registered project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub name: ProjectName,
    pub registered_at: Time,
    pub config: Pinned,
    /// The config file, for a project that a person registered.
    pub source: Option<PathBuf>,
    pub goal: Goal,
    /// Rises whenever work in flight must be thrown away.
    pub epoch: u64,
    pub lead: Option<Lead>,
    /// Processes of ours that no longer lead, and have yet to be ended.
    pub leftovers: Vec<Process>,
    pub unreadable_since: Option<Time>,
    pub run: RunState,
    pub hold: HoldState,
    pub last_question: u64,
    pub status: Status,
    pub reason: String,
    #[serde(default)]
    pub check_status: Option<CheckStatus>,
    pub status_since: Time,
    pub todos: Vec<Todo>,
    /// How many of the last of them come from the `todoFile`. Format 1 did not record that.
    pub listed_todos: Option<usize>,
    pub plan: PlanState,
    /// Oldest first, as `problems` is.
    pub decisions: VecDeque<(Time, Decision)>,
    pub problems: VecDeque<(Time, Severity, String)>,
    pub warnings: Vec<String>,
    /// What all its sessions have cost, in US dollars.
    pub spend: f64,
    /// How much of the cost of the lead's conversation is counted already, here or elsewhere.
    pub conversation_spend: f64,
    /// The sessions that its leads have started, each with as much of its cost as is counted.
    #[serde(default)]
    pub nested_sessions: VecDeque<(ConversationId, f64)>,
    #[serde(default)]
    pub has_uncounted_session: bool,
    #[serde(default)]
    pub extra_usage: ExtraUsage,
    /// The last thing that a dry run left undone.
    pub withheld: Option<String>,
    /// For a task of the queue.
    pub entry: Option<QueueEntry>,
    /// Its worktree outlasts its work, and what was started there has yet to be ended.
    #[serde(default)]
    pub has_spent_processes: bool,
}

impl State {
    pub fn registered(
        name: ProjectName,
        at: Time,
        config: Pinned,
        source: Option<PathBuf>,
        goal: Goal,
    ) -> Self {
        Self {
            name,
            registered_at: at,
            plan: PlanState::of(config.plan.as_ref()),
            config,
            source,
            goal,
            epoch: 0,
            lead: None,
            leftovers: Vec::new(),
            unreadable_since: None,
            run: RunState::Unstarted { first_phase: 0 },
            hold: HoldState::Free,
            last_question: 0,
            status: Status::Unknown,
            reason: "no session yet".into(),
            check_status: None,
            status_since: at,
            todos: Vec::new(),
            listed_todos: None,
            decisions: VecDeque::new(),
            problems: VecDeque::new(),
            warnings: Vec::new(),
            spend: 0.0,
            conversation_spend: 0.0,
            nested_sessions: VecDeque::new(),
            has_uncounted_session: false,
            extra_usage: ExtraUsage::default(),
            withheld: None,
            entry: None,
            has_spent_processes: false,
        }
    }

    pub fn apply(&mut self, at: Time, event: &Event) {
        let context = FoldContext {
            lead: self.lead.as_ref(),
            todos: &self.todos,
            unplanned_todos: &self.todos[..self.unplanned_todos()],
            commands: self.check_digest(),
            entry: self.entry.as_ref(),
        };
        self.run.apply(at, event, &context);
        self.apply_own(at, event);
        self.apply_worktree_processes(event);
        if let Event::Task(TaskEvent::TaskQueued { .. }) = event {
            self.entry = Some(QueueEntry::default());
        }
        if let Some(entry) = &mut self.entry {
            entry.apply(at, event);
        }
        if voids_work_in_flight(event) {
            self.epoch += 1;
        }
        let waits = self.hold != HoldState::Free
            || self.lacks_admission()
            || self.awaited_extra_usage(at).is_some();
        if let RunState::Live(run) = &mut self.run {
            run.tick(at, waits);
        }
    }

    fn apply_own(&mut self, at: Time, event: &Event) {
        match event {
            Event::Reloaded { config } => self.config = config.clone(),
            Event::RunCompleted { .. } | Event::Released { .. } => self.hold = HoldState::Free,
            Event::LeadChanged { lead, .. } => self.change_lead(lead),
            Event::LeadExited { exit } => {
                let life = match exit {
                    Exit::Crashed => Life::Crashed { at },
                    Exit::ByPerson | Exit::ByUs | Exit::AtRest => Life::Down,
                };
                self.lead = self.lead.take().map(|lead| lead.with_life(life));
            }
            Event::Woke => {
                let is_ahead =
                    |lead: &mut Lead| lead.crashed_at().is_some_and(|crashed| crashed > at);
                if let Some(lead) = self.lead.take_if(is_ahead) {
                    self.lead = Some(lead.with_life(Life::Crashed { at }));
                }
            }
            Event::LeftoverNoted { process } => self.leftovers.push(*process),
            Event::LeftoverCleared { process } => self.leftovers.retain(|left| left != process),
            Event::ReadingFailed => self.unreadable_since = Some(at),
            Event::ReadingResumed => self.unreadable_since = None,
            Event::StatusChanged {
                status,
                reason,
                check,
            } => {
                if self.status != *status {
                    self.status_since = at;
                }
                self.status = *status;
                self.reason.clone_from(reason);
                self.check_status = *check;
            }
            Event::TodosChanged { todos, listed } => {
                self.todos.clone_from(todos);
                self.listed_todos = *listed;
            }
            Event::Plan(event) => self.plan.apply(event),
            Event::Task(TaskEvent::TaskAmended { words }) => self.apply_amendment(words),
            Event::Decided { decision, .. } => {
                let decided = (at, decision.clone());
                push_bounded(&mut self.decisions, decided, RECENT_DECISIONS);
            }
            Event::Spent { conversation, more } => {
                self.conversation_spend = *conversation;
                self.spend += more;
            }
            Event::NestedSessionSeen { conversation, cost } => {
                self.nested_sessions.retain(|(id, _)| id != conversation);
                let session = (conversation.clone(), *cost);
                push_bounded(&mut self.nested_sessions, session, NESTED_SESSIONS);
            }
            Event::NestedSessionUncounted => self.has_uncounted_session = true,
            Event::ExtraUsageBegan { until } => self.extra_usage.begin(at, *until),
            Event::ExtraUsageAllowed => self.extra_usage.allow(at),
            Event::Held { hold } => self.set_hold(hold.clone()),
            Event::EventsLost { first, last } if !self.is_complete() => {
                self.set_hold(self.hold_for_gap(at, *first, *last));
            }
            Event::Answered { choice, .. } => self.hold.answer(choice),
            Event::Declined => self.hold.decline(),
            Event::AnswerSent => self.hold.note_answer_sent(),
            Event::ProblemFound { severity, message } => {
                let problem = (at, *severity, message.clone());
                push_bounded(&mut self.problems, problem, RECENT_PROBLEMS);
            }
            Event::WarningsChanged { warnings } => self.warnings.clone_from(warnings),
            Event::Withheld { effect } => self.withheld = Some(effect.clone()),
            // The run or the world folds the rest.
            _ => {}
        }
    }

    fn change_lead(&mut self, lead: &Lead) {
        let old = self.lead.replace(lead.clone());
        // What is known of usage is known of the other agent's account.
        if old.as_ref().is_some_and(|old| old.agent != lead.agent) {
            self.extra_usage = ExtraUsage::default();
            if let Some(entry) = &mut self.entry {
                entry.usage = None;
            }
        }
        if old.is_none_or(|old| old.conversation != lead.conversation) {
            self.conversation_spend = 0.0;
        }
        self.leftovers.retain(|left| Some(*left) != lead.process());
        // The time for which the lead before could not be read does not count against this one.
        self.unreadable_since = None;
    }

    fn set_hold(&mut self, hold: Hold) {
        self.last_question = hold.id;
        self.hold = HoldState::Held(hold);
    }

    fn hold_for_gap(&self, at: Time, first: u64, last: u64) -> Hold {
        Hold {
            id: self.next_question(at),
            since: at,
            cause: Cause::EventsLost,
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

    pub fn hold(&self) -> Option<&Hold> {
        self.hold.hold()
    }

    pub fn lifecycle(&self) -> Lifecycle {
        match self.hold() {
            Some(hold) if hold.needs_person() => Lifecycle::PausedForHuman,
            Some(_) => Lifecycle::Paused,
            None if self.is_complete() => Lifecycle::Complete,
            None => Lifecycle::Active,
        }
    }

    pub fn live_run(&self) -> Option<&Run> {
        match &self.run {
            RunState::Live(run) => Some(run),
            RunState::Unstarted { .. } | RunState::Ended(_) => None,
        }
    }

    pub fn ended(&self) -> Option<&Ended> {
        match &self.run {
            RunState::Ended(ended) => Some(ended),
            RunState::Unstarted { .. } | RunState::Live(_) => None,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.ended().is_some()
    }

    /// Whether the run under way has had a turn.
    pub fn has_begun(&self) -> bool {
        self.live_run().is_some_and(Run::has_had_turn)
    }

    /// The lead, for as long as there is work to drive it to.
    pub fn driven_lead(&self) -> Option<&Lead> {
        self.live_run().and(self.lead.as_ref())
    }

    pub fn agent(&self) -> AgentKind {
        let lead = self.lead.as_ref();
        lead.map(|lead| lead.agent).unwrap_or_default()
    }

    pub(in crate::model) fn lead_process(&self) -> Option<Process> {
        self.lead.as_ref()?.process()
    }

    pub fn lead_is(&self, kind: LeadKind) -> bool {
        self.lead.as_ref().is_some_and(|lead| lead.kind() == kind)
    }

    /// The lead that `run` leads to, when it asks for `planned`. A run that goes on keeps its
    /// session, and that session's flags unless it is down and new ones are given.
    pub fn lead_after_run(&self, planned: Lead) -> Lead {
        match self.driven_lead().cloned() {
            Some(old) if !old.is_down() => old,
            Some(old) if self.has_begun() => Lead {
                conversation: old.conversation,
                folder: old.folder,
                standby: planned.standby.or(old.standby),
                arguments: if planned.arguments.is_empty() {
                    old.arguments
                } else {
                    planned.arguments
                },
                ..planned
            },
            _ => planned,
        }
    }

    /// Whether its session may change files with no further word from a person through us.
    pub fn is_at_work(&self) -> bool {
        let sits_in_terminal =
            |lead: &Lead| lead.process().is_some() && lead.kind() == LeadKind::Terminal;
        // A turn outlasts a hold, and a dialog may be declined by `denyAfter`.
        let goes_on = |hold: &Hold| {
            hold.dialog().is_some() || self.live_run().is_some_and(|run| run.turn.is_running())
        };
        let has_folder = (self.entry.as_ref()).is_none_or(|entry| entry.worktree().is_some());
        let may_work = |lead| self.hold().is_none_or(goes_on) || sits_in_terminal(lead);
        self.goal != Goal::Guard && has_folder && self.driven_lead().is_some_and(may_work)
    }

    pub fn pending(&self) -> Option<&Pending> {
        self.live_run()?.pending.as_ref()
    }

    pub(in crate::model) fn pending_purpose(&self) -> Option<Purpose> {
        Some(self.pending()?.instruction.purpose)
    }

    /// How the pending instruction is to reach the lead as that is now.
    pub fn pending_route(&self) -> Option<Route> {
        Some(self.pending()?.route_to(self.lead.as_ref()?.process()))
    }

    /// Whether the pending instruction is to go with a new process.
    pub(in crate::model) fn awaits_restart(&self) -> bool {
        self.pending_route()
            .is_some_and(|route| route.ends_the_process())
    }

    pub fn phase_index(&self) -> usize {
        match &self.run {
            RunState::Unstarted { first_phase } => *first_phase,
            RunState::Live(run) => run.phase.index,
            RunState::Ended(ended) => ended.run.phase.index,
        }
    }

    pub fn phase_config(&self) -> Option<&PhaseConfig> {
        self.config.phases.get(self.phase_index())
    }

    /// What the work is for: the task that the project was given, or else a person's first prompt.
    pub fn task(&self) -> Option<&str> {
        self.goal.task().or_else(|| self.run.first_prompt())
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
        let shared = match &self.config.verify {
            Some(_) if self.is_spared_shared_check() => None,
            shared => shared.as_deref(),
        };
        shared.into_iter().chain(own).collect()
    }

    pub fn check_digest(&self) -> CheckDigest {
        let mut parts = self.checks();
        // The same commands may fare otherwise once a person has changed what they can touch.
        let confinement = &self.config.confinement;
        if !confinement.is_default() {
            parts.push(if confinement.enabled {
                "confined"
            } else {
                "unconfined"
            });
            parts.extend(confinement.allow.iter().filter_map(|path| path.to_str()));
        }
        CheckDigest::of(&parts)
    }

    /// Whether we commit or push its work. A web session's repository is in the cloud, and a loop
    /// or a guard leaves git alone.
    pub fn commits_work(&self) -> bool {
        matches!(self.goal, Goal::Plan { .. }) && !self.lead_is(LeadKind::Web)
    }

    /// Its checks as one line, to be shown.
    pub fn check_line(&self) -> String {
        self.checks().join(" && ")
    }

    /// When its run began, which names that run in the checkpoint store.
    pub fn run_id(&self) -> Time {
        self.run.started_at().unwrap_or(self.registered_at)
    }

    pub(in crate::model) fn is_held_for(&self, cause: &Cause) -> bool {
        self.hold().is_some_and(|hold| hold.cause == *cause)
    }

    /// The config that git's jobs follow.
    pub fn git_config(&self) -> Pinned {
        if self.commits_work() {
            self.config.clone()
        } else {
            self.config.without_commits().into()
        }
    }

    /// When the pending instruction may go, and what it is.
    pub fn next_action(&self) -> Option<(Time, &'static str)> {
        let run = self.live_run()?;
        let pending = run.pending.as_ref()?;
        let waits_for_clock = self.hold().is_none() && !pending.is_out();
        let instruction = &pending.instruction;
        waits_for_clock.then(|| (run.due(instruction), instruction.purpose.label()))
    }

    /// The folder before and after a turn that has just ended, and whose calls may have changed it.
    pub fn contents_to_compare(&self, seen: &Observation) -> Option<(Content, Content)> {
        let run = self.live_run()?;
        let matters = seen.own_work.is_none() && run.turn.is_news(seen.turn.as_ref()?);
        matters.then_some((run.phase.latest?.content, seen.scan?.content))
    }

    /// Whether the last check of the phase has failed.
    pub fn is_failing(&self) -> bool {
        let last = self.live_run().and_then(Run::last_check);
        last.is_some_and(|check| !check.passed)
    }

    /// Reading the working folder is the costly part of an observation, and most do not need it.
    pub fn wants_scan(&self, seen: &Observation) -> bool {
        let Some(run) = self.live_run() else {
            return false;
        };
        let rests = matches!(seen.activity, Activity::AtRest | Activity::Gone { .. });
        let is_for_gates = self.hold().is_none() && run.pending.is_none();
        let is_needed = |turn| rests && (is_for_gates || run.turn.is_news(turn));
        // A cancelled run ends at this observation, though its turn may stand in a dialog.
        let is_last = self.is_held_for(&Cause::Cancelling) && !seen.activity.is_under_way();
        // A guard checks no work, and its folder may be a whole home.
        self.goal != Goal::Guard
            && (run.phase.latest.is_none() || is_last || seen.turn.as_ref().is_some_and(is_needed))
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
            | Event::RunReopened
            | Event::InstructionPlanned { .. }
            | Event::Checkpoint(CheckpointEvent::Restored { .. })
            | Event::Task(
                TaskEvent::LandingBegun { .. }
                    | TaskEvent::ConflictsChecked { .. }
                    | TaskEvent::WorktreeLost
            )
    )
}

#[cfg(test)]
impl State {
    /// A project that has only been registered.
    pub fn named(name: &str) -> Self {
        let goal = Goal::Plan { task: None };
        Self::registered(name.into(), Time::UNIX_EPOCH, Pinned::default(), None, goal)
    }
}
