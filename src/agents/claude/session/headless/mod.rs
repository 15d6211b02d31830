//! A session that is our child, and speaks stream-json on its pipes.

mod pipe;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

pub(super) use self::pipe::{Pipe, spawn};
use super::sources::{Sources, read_sources};
use super::{Context, Transport, launch, request};
use crate::agents::Sent;
use crate::agents::claude::stream;
use crate::agents::claude::tracker::{Kind, Signal};
use crate::model::{Approach, Channel, Choice, Instruction, SendError};

pub(super) struct Headless<'a>(pub &'a Context);

impl Headless<'_> {
    async fn read(&self) -> Sources {
        let mut sources = read_sources(self.0).await;
        if sources.process.is_none() {
            let complaint = self.with_pipe(Pipe::complaint).flatten();
            sources.seen.warnings.extend(complaint);
        }
        sources.seen.usage = self
            .with_pipe(|pipe| pipe.usage.clone())
            .unwrap_or_default();
        let first = |pipe: &mut Pipe| {
            let request = pipe.requests.front();
            request.map(|it| request::asked(it.id.clone(), &it.query))
        };
        let lead = sources
            .seen
            .moved
            .as_ref()
            .map_or(&self.0.lead, |it| &it.to);
        let own = self.0.lead.process();
        let own = own.map(|process| self.0.own.lock().session_of(process));
        if let Some(reading) = &mut sources.reading {
            (reading.kind, reading.request) = match self.with_pipe(first) {
                _ if lead.kind() != self.0.lead.kind() => (Kind::Terminal, None),
                Some(request) if lead.process() == own => (Kind::Piped, request),
                _ => (Kind::Orphaned, None),
            };
        }
        sources
    }

    fn with_pipe<T>(&self, with: impl FnOnce(&mut Pipe) -> T) -> Option<T> {
        let mut memory = self.0.own.lock();
        let session = memory.session_of(self.0.lead.process()?);
        let piped = memory.session_of(memory.pipe.as_ref()?.process);
        memory.pipe.as_mut().filter(|_| piped == session).map(with)
    }

    async fn send(&self, instruction: &Instruction, sources: &Sources) -> Result<Sent, SendError> {
        if self.0.lead.is_down() {
            return launch::launch(self.0, instruction).await;
        }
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
        let lost = || Err("the connection to it was lost when the supervisor restarted".into());
        written
            .unwrap_or_else(lost)
            .map_err(SendError::NeedsRestart)?;
        self.0.signal(Signal::Began);
        Ok(Channel::Stdin.into())
    }
}

impl Transport for Headless<'_> {
    fn read(&self) -> LocalBoxFuture<'_, Sources> {
        self.read().boxed_local()
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
        sources: &'a Sources,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        self.send(instruction, sources).boxed_local()
    }

    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        async { drop(self.with_pipe(|pipe| pipe.write(stream::interrupt("cut")))) }.boxed_local()
    }

    fn answer(&self, choice: &Choice, sources: &Sources) -> Result<(), String> {
        let shown = request::awaited(self.0, &sources.seen.activity);
        let answered = self.with_pipe(|pipe| {
            let is_shown =
                |open: &mut stream::Request| shown.is_some_and(|it| it.instance == open.id);
            let stream::Request { id, query, .. } = pipe.requests.pop_front_if(is_shown)?;
            Some(pipe.write(stream::ruling(&id, &query, &request::ruling(choice))))
        });
        answered
            .flatten()
            .unwrap_or_else(|| Err("the request is no longer open".into()))
    }
}
