//! A session that is our child, and speaks stream-json on its pipes.

mod pipe;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use self::pipe::PipeError;
pub(super) use self::pipe::{Pipe, spawn};
use super::observe::{Sources, read_sources};
use super::{ClaudeContext, Transport};
use crate::agents::Sent;
use crate::agents::claude::protocol::stream::{self, PipeRequest};
use crate::agents::claude::tracker::{Signal, Wiring};
use crate::model::{Approach, Channel, Choice, Instruction, Observation, SendError};

/// Reaches a session through its pipes.
pub(super) struct Headless<'a>(pub &'a ClaudeContext);

impl Headless<'_> {
    fn with_pipe<T>(&self, with: impl FnOnce(&mut Pipe) -> T) -> Option<T> {
        let mut memory = self.0.own.lock();
        let session = memory.session_of(self.0.lead.process()?);
        let piped = memory.session_of(memory.pipe.as_ref()?.process);
        memory.pipe.as_mut().filter(|_| piped == session).map(with)
    }

    fn add_spending(&self, pipe: &Pipe, seen: &mut Observation) {
        seen.usage.clone_from(&pipe.usage.windows);
        seen.extra_usage_until = pipe.usage.extra_usage_until;
        if pipe.totals.session_id == self.0.lead.conversation {
            let prices = &self.0.settings.config.api.prices;
            let totals = pipe.totals.by_model.iter();
            let costs = totals.map(|(model, total)| total.least_cost(model, prices));
            seen.spend = seen.spend.max(costs.sum());
        }
    }
}

impl Transport for Headless<'_> {
    fn read(&self) -> LocalBoxFuture<'_, Sources> {
        Box::pin(async {
            let mut sources = read_sources(self.0).await;
            if sources.process.is_none() {
                let complaint = self.with_pipe(|pipe| pipe.last_complaint.clone()).flatten();
                sources.seen.warnings.extend(complaint);
            }
            self.with_pipe(|pipe| self.add_spending(pipe, &mut sources.seen));
            let first = |pipe: &mut Pipe| {
                let request = pipe.requests.front();
                request.map(|open| open.query.asked(open.id.clone()))
            };
            let moved = sources.seen.moved.as_ref();
            let lead = moved.map_or(&self.0.lead, |moved| &moved.to);
            let own = self.0.lead.process();
            let own = own.map(|process| self.0.own.lock().session_of(process));
            if let Some(reading) = &mut sources.reading {
                (reading.kind, reading.request) = match self.with_pipe(first) {
                    _ if lead.kind() != self.0.lead.kind() => (Wiring::Terminal, None),
                    Some(request) if lead.process() == own => (Wiring::Piped, request),
                    _ => (Wiring::Orphaned, None),
                };
            }
            sources
        })
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
        sources: &'a Sources,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        Box::pin(async {
            self.0.ensure_current()?;
            let interruption = match instruction.approach(&sources.seen, &self.0.state)? {
                Approach::Interruption => Some(stream::interrupt(&instruction.marker)),
                Approach::Rest => None,
            };
            let written = self.with_pipe(|pipe| {
                interruption
                    .into_iter()
                    .chain([stream::user(&instruction.message())])
                    .try_for_each(|line| pipe.write(line))
            });
            let written = written.unwrap_or(Err(PipeError::Lost));
            written.map_err(|error| SendError::NeedsRestart(error.to_string()))?;
            self.0.signal(Signal::Began);
            Ok(Channel::Stdin.into())
        })
    }

    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        async {
            self.with_pipe(|pipe| pipe.write(stream::interrupt("cut")));
        }
        .boxed_local()
    }

    fn answer(&self, choice: &Choice, sources: &Sources) -> Result<(), SendError> {
        let shown = self.0.awaited_dialog(sources);
        let is_shown =
            |open: &mut PipeRequest| shown.is_some_and(|dialog| dialog.instance == open.id);
        let answered = self.with_pipe(|pipe| {
            let open = pipe.requests.pop_front_if(is_shown)?;
            Some(pipe.write(stream::answer(&open.id, &open.query, choice)))
        });
        let answered = answered.flatten().unwrap_or(Err(PipeError::NoRequest));
        answered.map_err(|error| SendError::Failed(error.to_string()))
    }
}
