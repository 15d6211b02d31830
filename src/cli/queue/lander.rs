//! How a command runs set-ups and checks in the clean checkout, with no supervisor.

use std::io::{self, Write};

use anyhow::bail;

use crate::agents;
use crate::model::Env;
use crate::model::queue::{LandedWork, Terms};
use crate::model::text::inert;
use crate::platform::{Home, block_on, keeper, process};
use crate::proof::check::Pool;
use crate::proof::landing::Lander;

/// Does `work` with a lander that shows its progress.
pub fn with<T>(
    home: &Home,
    work: impl AsyncFnOnce(&Lander) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let variables =
        |work: &LandedWork| agents::variables_for(work, &environment_of(home, &work.terms));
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

/// The variables that a task was added with or, once the queue has let go of those, this terminal's.
pub fn environment_of(home: &Home, terms: &Terms) -> Env {
    keeper::find(home, &terms.environment).unwrap_or_else(process::own_environment)
}
