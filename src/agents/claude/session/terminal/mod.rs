//! A session in a terminal, read through its registry entry, its hooks and its transcript.

mod inbox;
pub mod keys;
mod send;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::hooks::Request;
use super::sources::{Sources, read_sources};
use super::{Context, Transport, request};
use crate::agents::Sent;
use crate::agents::claude::hook;
use crate::agents::claude::tracker::{Screen, Signal};
use crate::agents::tmux::Pane;
use crate::model::{Choice, Instruction, SendError};

pub(super) struct Terminal<'a>(pub &'a Context);

impl Terminal<'_> {
    fn pane(&self) -> Option<Pane> {
        if self.0.lead.background {
            return None;
        }
        Pane::from_env(&*self.0.memory.env()?)
    }

    async fn read(&self) -> Sources {
        let mut sources = read_sources(self.0).await;
        let hooks = &mut self.0.own.lock().hooks;
        hooks.requests.retain(|request| !request.waiter.is_gone());
        if let Some(reading) = sources
            .reading
            .as_mut()
            .filter(|_| hooks.of == sources.process)
        {
            let open = hooks.requests.last();
            reading.request = open.map(|it| request::asked(it.waiter.id.0.to_string(), &it.query));
        }
        sources
    }

    fn answer(&self, choice: &Choice, sources: &Sources) -> Result<(), String> {
        let shown = request::awaited(self.0, &sources.seen.activity);
        let is_shown = |open: &mut Request| {
            shown.is_some_and(|dialog| dialog.instance == open.waiter.id.0.to_string())
        };
        let open = self.0.own.lock().hooks.requests.pop_if(is_shown);
        let Request { waiter, query, .. } = open.ok_or("the dialog is no longer open")?;
        self.0.signal(Signal::Answered);
        let said = waiter.say(hook::ruling(&query, &request::ruling(choice)));
        said.then_some(())
            .ok_or_else(|| "the session no longer waits for an answer from here".into())
    }
}

impl Transport for Terminal<'_> {
    fn read(&self) -> LocalBoxFuture<'_, Sources> {
        self.read().boxed_local()
    }

    fn screen(&self) -> LocalBoxFuture<'_, Screen> {
        Box::pin(async {
            let Some(pane) = self.pane() else {
                return Screen::default();
            };
            let shown = pane.read(self.0.wordings()).await;
            shown.map_or_else(
                |_| Screen::default(),
                |shown| Screen {
                    dialog: shown.dialog,
                    lacks_limit_menu: !shown.limit_menu,
                    warnings: shown.warnings,
                },
            )
        })
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
        sources: &'a Sources,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        self.send(instruction, sources).boxed_local()
    }

    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            if let Some((pane, process)) = self.pane().zip(self.0.lead.process())
                && let Err(error) = pane.interrupt(process, self.0.wordings()).await
            {
                tracing::debug!("{}: the turn goes on: {error}", self.0.state.name);
            }
        })
    }

    fn answer(&self, choice: &Choice, sources: &Sources) -> Result<(), String> {
        self.answer(choice, sources)
    }
}
