//! Each project's latest run, as reports and the dashboard tell it: a fold of the log.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Tone;
use super::describe::describe;
use super::timeline::Timeline;
use crate::journal;
use crate::model::judge::budget::BudgetEvent;
use crate::model::plan::Todo;
use crate::model::proof::{AuditEvent, CheckRun};
use crate::model::shipping::ShippingEvent;
use crate::model::{
    AgentKind, Ending, Event, Exit, ProjectName, Purpose, Record, State, Time, WorkAccount,
};
use crate::platform::Home;

/// How many of a run's latest events a history keeps.
const MOMENTS_KEPT: usize = 300;

/// The history of each project's latest run.
#[derive(Debug, Default)]
pub struct Histories {
    /// The last record that was applied.
    seq: u64,
    last_record_at: Time,
    runs: BTreeMap<ProjectName, History>,
}

impl Histories {
    pub fn apply(&mut self, record: &Record) {
        if let Event::SupervisorStarted { last_alive, .. } = record.event {
            self.lose_supervisor(last_alive.map(|alive| alive.min(record.at)));
        }
        self.seq = record.seq;
        self.last_record_at = record.at;
        match (&record.project, &record.event) {
            (Some(name), Event::Registered { .. }) => drop(self.runs.remove(name)),
            (Some(name), event) => {
                if let Event::RunStarted { .. } = event {
                    self.runs.insert(name.clone(), History::default());
                }
                if let Some(history) = self.runs.get_mut(name) {
                    history.apply(record);
                }
            }
            (None, event @ (Event::SupervisorStarted { .. } | Event::SupervisorStopped)) => {
                for history in self.runs.values_mut() {
                    history.timeline.apply(record.at, event);
                }
            }
            (None, _) => {}
        }
    }

    /// Ends the watch at the supervisor's last sign of life, unless a `stop` has ended it already.
    /// Commands record events while it is down, so the last record only stands in for a sign.
    pub fn lose_supervisor(&mut self, last_alive: Option<Time>) {
        let at = last_alive.unwrap_or(self.last_record_at);
        for history in self.runs.values_mut() {
            history.timeline.apply(at, &Event::SupervisorStopped);
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&History> {
        self.runs.get(name)
    }
}

/// What happened in a run. The model's state keeps only what decisions need, so this is apart.
#[derive(Clone, Debug, Default)]
pub(super) struct History {
    pub timeline: Timeline,
    pub phases: Vec<PhaseHistory>,
    pub shifts: Vec<Shift>,
    pub recoveries: Vec<Episode>,
    pub questions: Vec<Episode>,
    pub moments: VecDeque<EventLine>,
    pub todos: Vec<Todo>,
    pub turns: usize,
    pub decisions: usize,
    pub judge_cost: f64,
    pub session_cost: f64,
}

/// When a phase ran, and what came of it.
#[derive(Clone, Debug, Default)]
pub(super) struct PhaseHistory {
    pub name: String,
    pub from: Time,
    pub to: Option<Time>,
    pub summary: String,
    pub commits: Vec<String>,
    pub pull_request: Option<String>,
    pub cost: f64,
    /// Once it is complete.
    pub account: Option<WorkAccount>,
    /// Its check before the work, and its last.
    pub before: Option<CheckRun>,
    pub after: Option<CheckRun>,
}

/// A stretch of a run in which one agent worked.
#[derive(Clone, Debug)]
pub(super) struct Shift {
    pub agent: AgentKind,
    pub from: Time,
    pub turns: usize,
    pub cost: f64,
}

/// Something that stopped the work, and when the work went on.
#[derive(Clone, Debug)]
pub(super) struct Episode {
    pub from: Time,
    pub to: Option<Time>,
    pub what: String,
    pub outcome: Option<String>,
}

/// An event, in words for a person.
#[derive(Clone, Debug)]
pub(super) struct EventLine {
    pub at: Time,
    pub text: String,
    pub tone: Tone,
}

impl History {
    fn apply(&mut self, record: &Record) {
        self.timeline.apply(record.at, &record.event);
        self.count(&record.event);
        self.follow_phase(record);
        self.follow_shifts(record);
        self.follow_episodes(record);
        let tone = Tone::of(&record.event);
        if tone != Tone::Quiet {
            if self.moments.len() == MOMENTS_KEPT {
                self.moments.pop_front();
            }
            self.moments.push_back(EventLine {
                at: record.at,
                text: describe(record),
                tone,
            });
        }
    }

    fn follow_shifts(&mut self, record: &Record) {
        match (&record.event, self.shifts.last_mut()) {
            (Event::LeadChanged { lead, .. }, Some(shift)) if shift.agent == lead.agent => {}
            (Event::LeadChanged { lead, .. }, _) => self.shifts.push(Shift {
                agent: lead.agent,
                from: record.at,
                turns: 0,
                cost: 0.0,
            }),
            (Event::TurnEnded { .. }, Some(shift)) => shift.turns += 1,
            (Event::Spent { more, .. }, Some(shift)) => shift.cost += more,
            _ => {}
        }
    }

    fn count(&mut self, event: &Event) {
        match event {
            Event::TurnEnded { .. } => self.turns += 1,
            Event::TodosChanged { todos, .. } => self.todos.clone_from(todos),
            Event::Decided { .. } => self.decisions += 1,
            Event::Spent { more, .. } => self.session_cost += more,
            Event::Budget(BudgetEvent::CostReserved { usd }) => self.judge_cost += usd,
            Event::Budget(BudgetEvent::CostSettled { reserved, usd, .. }) => {
                self.judge_cost += usd - reserved
            }
            _ => {}
        }
    }

    fn follow_phase(&mut self, record: &Record) {
        if let Event::PhaseStarted { name, .. } = &record.event {
            self.phases.push(PhaseHistory {
                name: name.clone(),
                from: record.at,
                ..PhaseHistory::default()
            });
        }
        let Some(phase) = self.phases.last_mut() else {
            return;
        };
        match &record.event {
            Event::Spent { more, .. } => phase.cost += more,
            Event::PhaseCompleted {
                summary,
                pull_request,
                account,
                ..
            } => {
                phase.account.clone_from(account);
                phase.to = Some(record.at);
                phase.summary.clone_from(summary);
                phase.pull_request = pull_request.clone().or(phase.pull_request.take());
            }
            Event::Audit(AuditEvent::BaselineTaken {
                outcome, summary, ..
            }) => phase.before = CheckRun::of(outcome, summary),
            Event::Checked {
                outcome, summary, ..
            } => phase.after = CheckRun::of(outcome, &summary.clone().unwrap_or_default()),
            Event::RunReopened => phase.to = None,
            Event::RunCompleted { .. } => phase.to = phase.to.or(Some(record.at)),
            Event::Shipping(ShippingEvent::CommitConfirmed { commit })
                if !phase.commits.contains(commit) =>
            {
                phase.commits.push(commit.clone());
            }
            Event::Shipping(ShippingEvent::PullRequestOpened { pull_request }) => {
                phase.pull_request = Some(pull_request.url.clone());
            }
            _ => {}
        }
    }

    fn follow_episodes(&mut self, record: &Record) {
        let begun = |what: &str| Episode {
            from: record.at,
            to: None,
            what: what.into(),
            outcome: None,
        };
        match &record.event {
            Event::TurnEnded { turn, .. } if let Ending::Failed(failure) = &turn.ending => {
                self.recoveries.push(begun(&failure.message));
            }
            Event::LeadExited {
                exit: Exit::Crashed,
            } => self.recoveries.push(begun("The session crashed")),
            Event::InstructionPlanned { instruction }
                if instruction.purpose == Purpose::Unstick =>
            {
                self.recoveries.push(begun("The session stalled"));
            }
            Event::AttemptGivenUp { .. } | Event::InstructionRerouted { .. } => {
                self.recoveries.push(begun(&describe(record)))
            }
            Event::TurnBegan | Event::InstructionReceived { .. } => {
                close(&mut self.recoveries, record.at)
            }
            Event::Held { hold } => {
                close(&mut self.questions, record.at);
                self.questions
                    .extend(hold.needs_person().then(|| begun(&hold.title)));
            }
            Event::Answered { .. } | Event::Declined | Event::Released { .. } => {
                if let Some(open) = self.questions.last_mut().filter(|asked| asked.to.is_none()) {
                    open.to = Some(record.at);
                    open.outcome = Some(describe(record));
                }
            }
            _ => {}
        }
    }
}

fn close(episodes: &mut [Episode], at: Time) {
    let open = episodes
        .iter_mut()
        .rev()
        .take_while(|episode| episode.to.is_none());
    open.for_each(|episode| episode.to = Some(at));
}

/// The latest runs of these projects, up to the record `last`. The log is read only as far back as
/// the start of the earliest.
pub fn histories(home: &Home, states: &[&State], last: u64) -> journal::Result<Histories> {
    let runs = states
        .iter()
        .filter(|state| state.run.started_at().is_some());
    let mut sought: BTreeSet<_> = runs.map(|state| state.name.as_str()).collect();
    let mut before = last;
    for record in journal::backwards(home)? {
        if sought.is_empty() {
            break;
        }
        let record = record?;
        before = before.min(record.seq - 1);
        if let (Event::RunStarted { .. }, Some(name), true) =
            (&record.event, &record.project, record.seq <= last)
        {
            sought.remove(name.as_str());
        }
    }
    let mut histories = Histories {
        seq: before,
        ..Histories::default()
    };
    catch_up(home, &mut histories, last)?;
    Ok(histories)
}

/// Folds in what was recorded since, as far as the record `last`.
pub fn catch_up(home: &Home, histories: &mut Histories, last: u64) -> journal::Result<()> {
    if histories.seq < last {
        for record in journal::records(home, histories.seq)? {
            match record? {
                record if record.seq <= last => histories.apply(&record),
                _ => break,
            }
        }
    }
    Ok(())
}
