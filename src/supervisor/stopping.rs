//! Tells an order to stop from a session's stray `kill`.

use std::io;
use std::sync::Arc;

use tokio::task::spawn_blocking;

use crate::agents;
use crate::model::World;
use crate::platform::{process, shutdown_signal, take_terminator};

/// Resolves at a signal to stop, unless a supervised session sent it. An agent that clears out stray
/// processes means nothing by it, and the night would end there.
pub fn order_to_stop(
    world: impl Fn() -> Arc<World>,
) -> io::Result<impl Future<Output = io::Result<()>>> {
    let mut signal = Box::pin(shutdown_signal()?);
    Ok(async move {
        loop {
            signal.await;
            signal = Box::pin(shutdown_signal()?);
            let Some(sender) = take_terminator() else {
                return Ok(());
            };
            // It may exit at any moment, so it is looked at before anything else.
            let sender = process::identify(sender).map(|it| (it, process::lineage(it)));
            let world = world();
            let is_stray = spawn_blocking(move || {
                let mut leads = world.projects.values().filter_map(|it| it.driven_lead());
                leads.any(|lead| match (&sender, lead.process()) {
                    (Some((sender, lineage)), Some(session)) if lineage.len() > 1 => {
                        lineage.contains(&session)
                            || agents::of(lead.agent).has_started(session, *sender)
                    }
                    // A `pkill` has exited by the time that its signal is handled.
                    (_, session) => session.is_some() && agents::of(lead.agent).is_signalling(lead),
                })
            });
            if !is_stray.await.unwrap_or(false) {
                return Ok(());
            }
            tracing::warn!("a supervised session sent us SIGTERM; going on");
        }
    })
}
