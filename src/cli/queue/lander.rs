//! How a command runs set-ups and checks in the clean checkout, with no supervisor.

use std::io::{self, Write};

use anyhow::bail;

use crate::agents;
use crate::cli::projects;
use crate::model::World;
use crate::model::queue::LandedWork;
use crate::model::text::inert;
use crate::platform::{Home, block_on, keeper, process};
use crate::proof::check::Pool;
use crate::proof::landing::Lander;
use crate::supervisor::ipc::protocol::queue_from_session;

/// Does `work` with a lander that shows its progress. A task's checks get the variables that it was
/// added with or, once the queue has let go of those, this terminal's.
pub fn with<T>(
    home: &Home,
    work: impl AsyncFnOnce(&Lander) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let variables = |work: &LandedWork| {
        let env = keeper::find(home, &work.terms.environment);
        agents::variables_for(work, &env.unwrap_or_else(process::own_environment))
    };
    let lander = Lander {
        home,
        pool: &Pool::new(home),
        profiles: agents::profile,
        variables: &variables,
        progress: &|step| _ = writeln!(io::stderr(), "{}", inert(step)),
    };
    block_on(async {
        // A check has a process group of its own, and ends only when its future is dropped.
        tokio::select! {
            outcome = Box::pin(work(&lander)) => outcome,
            _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        }
    })?
}

/// The log, for a command that a session may not give.
pub fn persons_world(home: &Home) -> anyhow::Result<World> {
    let world = projects::world(home)?;
    if projects::is_called_from_a_lead(&world) {
        bail!(queue_from_session());
    }
    Ok(world)
}
