//! How a run's time was spent.

use chrono::TimeDelta;

use crate::model::queue::TaskEvent;
use crate::model::{Event, Status, Time};

/// What a run's time was spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doing {
    Working,
    Recovering,
    Limited,
    Waiting,
    Paused,
    Unwatched,
}

impl Doing {
    pub const ALL: [Self; 6] = [
        Self::Working,
        Self::Recovering,
        Self::Limited,
        Self::Waiting,
        Self::Paused,
        Self::Unwatched,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Recovering => "recovering",
            Self::Limited => "limited",
            Self::Waiting => "waiting for a person",
            Self::Paused => "paused",
            Self::Unwatched => "not watched",
        }
    }
}

/// A stretch of time that was spent on one thing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub from: Time,
    pub to: Time,
    pub doing: Doing,
}

/// What a run was doing at each time, folded from its events.
#[derive(Clone, Debug, Default)]
pub(super) struct Timeline {
    /// Each lasts until the next.
    changes: Vec<(Time, Doing)>,
    pub ended: Option<Time>,
    status: Status,
    hold: Option<Doing>,
    is_unwatched: bool,
    /// An adopted session that nobody has given a task yet.
    lacks_task: bool,
    /// A task that the queue does not let work.
    is_withdrawn: bool,
}

impl Timeline {
    pub fn apply(&mut self, at: Time, event: &Event) {
        match event {
            Event::RunReopened => self
                .changes
                .extend(self.ended.take().map(|ended| (ended, Doing::Paused))),
            _ if self.ended.is_some() => return,
            Event::RunCompleted { .. } | Event::Unregistered { .. } => {
                self.ended = Some(at);
                return;
            }
            Event::StatusChanged { status, check, .. } => self.status = status.for_person(*check),
            Event::Held { hold } if hold.needs_person() => self.hold = Some(Doing::Waiting),
            Event::Held { .. } => self.hold = Some(Doing::Paused),
            Event::RunStarted { invited, .. } => self.lacks_task = !invited,
            Event::Invited | Event::TurnBegan | Event::TurnEnded { .. } => self.lacks_task = false,
            Event::Released { .. } => self.hold = None,
            Event::Task(TaskEvent::TaskWithdrawn) => self.is_withdrawn = true,
            Event::Task(TaskEvent::TaskAdmitted) => self.is_withdrawn = false,
            Event::SupervisorStopped => self.is_unwatched = true,
            Event::SupervisorStarted { .. } => self.is_unwatched = false,
            _ => {}
        }
        let last = self.changes.last().copied();
        let doing = self.doing();
        if last.is_none_or(|(_, before)| before != doing) {
            // A clock that was set back must not make a span run backwards.
            self.changes
                .push((last.map_or(at, |(since, _)| at.max(since)), doing));
        }
    }

    fn doing(&self) -> Doing {
        self.hold.unwrap_or(match self.status {
            _ if self.is_unwatched => Doing::Unwatched,
            _ if self.is_withdrawn => Doing::Paused,
            Status::RateLimited => Doing::Limited,
            Status::NeedsHuman => Doing::Waiting,
            Status::Error | Status::Idle | Status::Exited => Doing::Recovering,
            _ if self.lacks_task => Doing::Paused,
            Status::InProgress
            | Status::HasTodos
            | Status::WaitingForInput
            | Status::PhaseComplete
            | Status::Unknown => Doing::Working,
        })
    }

    /// From the first event to the run's end, or to `now`.
    pub fn extent(&self, now: Time) -> (Time, Time) {
        let end = self.ended.unwrap_or(now);
        let end = self.changes.last().map_or(end, |(at, _)| end.max(*at));
        (self.changes.first().map_or(end, |(at, _)| *at), end)
    }

    pub fn spans(&self, now: Time) -> impl Iterator<Item = Span> {
        let ends = self.changes.iter().skip(1).map(|(at, _)| *at);
        let pairs = self.changes.iter().zip(ends.chain([self.extent(now).1]));
        let spans = pairs.map(|(&(from, doing), to)| Span { from, to, doing });
        spans.filter(|span| span.to > span.from)
    }

    /// The time spent on each thing that took any.
    pub fn totals(&self, now: Time) -> Vec<(Doing, TimeDelta)> {
        let total = |doing| {
            let spans = self.spans(now).filter(|span| span.doing == doing);
            (doing, spans.map(|span| span.to - span.from).sum())
        };
        let totals = Doing::ALL.into_iter().map(total);
        totals
            .filter(|(_, total): &(_, TimeDelta)| !total.is_zero())
            .collect()
    }

    /// The run in equal slices. Anything but work takes its whole slice, so that it shows.
    pub fn slices(&self, count: usize, now: Time) -> Vec<Doing> {
        let (start, end) = self.extent(now);
        let place = |at: Time| {
            (at - start).as_seconds_f64() / (end - start).as_seconds_f64() * count as f64
        };
        let mut slices = vec![Doing::Working; count];
        for span in self.spans(now).filter(|span| span.doing != Doing::Working) {
            let first = place(span.from) as usize;
            let last = place(span.to).ceil() as usize;
            slices[first.min(count)..last.min(count)].fill(span.doing);
        }
        slices
    }
}
