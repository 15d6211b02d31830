//! A session that is our child, and speaks stream-json on its pipes.

mod pipe;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

pub use self::pipe::{Pipe, spawn};
use super::sources::{self, Sources, read_sources};
use super::{LeadContext, Sent, Session, launch, request};
use crate::claude::{registry, stream};
use crate::model::SendError;
use crate::model::{Activity, BusyWith, Channel, Choice, Ending, Instruction, Observation, Route};

/// The transcript trails the pipe by a few milliseconds.
const QUICK_READINGS: u32 = 10;
const QUICK_PAUSE: Duration = Duration::from_millis(20);

pub struct Headless<'a>(pub &'a LeadContext);

impl Headless<'_> {
    async fn read(&self) -> (Sources, Activity) {
        // The pipe first: a turn that it calls over is then in the transcript, or soon will be.
        let was_busy = self.with_pipe(|pipe| pipe.busy).unwrap_or(true);
        let mut sources = read_sources(self.0).await;
        let activity = self.activity(&mut sources, was_busy);
        (sources, activity)
    }

    fn activity(&self, sources: &mut Sources, was_busy: bool) -> Activity {
        if sources.process.is_none() {
            sources
                .seen
                .warnings
                .extend(self.with_pipe(Pipe::complaint).flatten());
            return sources.gone(false);
        }
        if sources
            .seen
            .moved
            .as_ref()
            .is_some_and(|moved| moved.to.process() != self.0.lead.process())
        {
            return Activity::Settling;
        }
        // Without its pipe it outlived an earlier supervisor. It exits when its turn ends.
        let Some((busy, request)) =
            self.with_pipe(|pipe| (pipe.busy, pipe.requests.front().cloned()))
        else {
            return if sources.seen.turn.is_some() && sources.still_for < sources::LAG {
                Activity::Settling
            } else {
                sources.working()
            };
        };
        let has_more = matches!(
            sources.status(),
            Some(registry::Activity::Busy | registry::Activity::Shell)
        );
        match request {
            Some((id, request)) => request::dialog(id, &request),
            None if busy => sources.working(),
            None if was_busy => Activity::Settling,
            None if has_more && matches!(sources.ending(), Some(Ending::Replied(_))) => {
                if sources.still_for < sources::LAG {
                    Activity::Settling
                } else {
                    sources.in_background()
                }
            }
            None => sources.resting(self.0),
        }
    }

    fn with_pipe<T>(&self, with: impl FnOnce(&mut Pipe) -> T) -> Option<T> {
        let mut memory = self.0.memory.lock();
        memory
            .pipe
            .as_mut()
            .filter(|pipe| Some(pipe.process) == self.0.lead.process())
            .map(with)
    }

    async fn observe(&self) -> Observation {
        let (mut sources, mut activity) = self.read().await;
        for _ in 0..QUICK_READINGS {
            if activity != Activity::Settling {
                break;
            }
            tokio::time::sleep(QUICK_PAUSE).await;
            (sources, activity) = self.read().await;
        }
        sources.into_observation(activity)
    }

    async fn send(&self, instruction: &Instruction) -> Result<Sent, SendError> {
        if self.0.lead.is_down() {
            return launch::launch(self.0, instruction).await;
        }
        let (sources, activity) = self.read().await;
        self.0.ensure_current()?;
        let interruption = match (&instruction.route, activity) {
            (
                Route::Interrupt,
                Activity::Working {
                    on: BusyWith::Stream,
                    ..
                },
            ) => Some(stream::interrupt(&instruction.marker)),
            (_, Activity::AtRest) if sources.agrees_with(self.0) => None,
            _ => return Err(SendError::Overtaken),
        };
        let written = self.with_pipe(|pipe| {
            pipe.busy = true;
            interruption
                .into_iter()
                .chain([stream::user(&instruction.message())])
                .try_for_each(|line| pipe.write(line))
        });
        match written {
            Some(Ok(())) => Ok(Channel::Stdin.into()),
            Some(Err(reason)) => Err(SendError::NeedsRestart(reason)),
            None => Err(SendError::NeedsRestart(
                "its pipes went with an earlier supervisor".into(),
            )),
        }
    }

    fn answer(&self, choice: &Choice) -> Result<(), String> {
        let answered = self.with_pipe(|pipe| {
            let is_awaited = |(id, request): &mut (String, _)| {
                request::is_awaited(self.0, &request::dialog(id.clone(), request))
            };
            let (id, request) = pipe.requests.pop_front_if(is_awaited)?;
            Some(pipe.write(stream::ruling(&id, &request, &request::ruling(choice))))
        });
        answered
            .flatten()
            .unwrap_or_else(|| Err("the request is no longer open".into()))
    }
}

impl Session for Headless<'_> {
    fn observe(&self) -> LocalBoxFuture<'_, Observation> {
        self.observe().boxed_local()
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        self.send(instruction).boxed_local()
    }

    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        async { drop(self.with_pipe(|pipe| pipe.write(stream::interrupt("cut")))) }.boxed_local()
    }

    fn work_folder(&self) -> LocalBoxFuture<'_, Result<PathBuf, String>> {
        async { Ok(self.0.lead.folder.clone()) }.boxed_local()
    }

    fn answer<'a>(&'a self, choice: &'a Choice) -> LocalBoxFuture<'a, Result<(), String>> {
        async move { self.answer(choice) }.boxed_local()
    }
}
