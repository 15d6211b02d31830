//! Tells an order to stop from a session's stray `kill`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;

use crate::agents::claude::transcript::{Prices, Reader, Turn};
use crate::agents::claude::{ConfigDir, commands, tools};
use crate::model::{Lead, World};
use crate::platform::{process, shutdown_signal, take_terminator};

/// How long a transcript may take to show a command that has begun.
const TRANSCRIPT_LAG: Duration = Duration::from_millis(500);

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
                        lineage.contains(&session) || commands::is_started_by(*sender, session)
                    }
                    (_, session) => session.is_some() && has_just_killed(lead),
                })
            });
            if !is_stray.await.unwrap_or(false) {
                return Ok(());
            }
            tracing::warn!("a supervised session sent us SIGTERM; going on");
        }
    })
}

/// `pkill` has exited by the time that its signal is handled.
fn has_just_killed(lead: &Lead) -> bool {
    std::thread::sleep(TRANSCRIPT_LAG);
    let config = ConfigDir::at(&lead.config_dir);
    let mut reader = Reader::new(config, &lead.conversation, Prices::new());
    let is_read = reader.refresh().is_ok();
    let digest = reader.digest();
    is_read
        && tools::sends_a_signal(&digest.last_command)
        && matches!(digest.turn, Turn::Open { .. })
}
