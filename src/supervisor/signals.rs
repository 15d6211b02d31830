//! Which signals stop the supervisor.

use std::io;
use std::sync::Arc;

use crate::agents;
use crate::model::World;
use crate::platform::{process, shutdown_signal, spawn_blocking, take_terminator};

/// Resolves at a signal to stop. An agent that kills stray processes may hit the supervisor by
/// mistake, so a signal from a supervised session is ignored.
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
            // The sender may exit at any moment, so its ancestors are read first.
            let sender = process::identify(sender).map(|sender| (sender, process::lineage(sender)));
            let world = world();
            let is_stray = spawn_blocking(move || {
                let mut leads = world
                    .projects
                    .values()
                    .filter_map(|state| state.driven_lead());
                leads.any(|lead| match (&sender, lead.process()) {
                    (Some((sender, lineage)), Some(session)) if lineage.len() > 1 => {
                        lineage.contains(&session)
                            || agents::of(lead.agent).has_started(session, *sender)
                    }
                    // A `pkill` has usually exited by now, so the session's last command is the
                    // only evidence.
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
