//! Replaces a supervisor that still runs an earlier version of the program.

use std::io::{self, Write};
use std::time::Duration;

use super::output::warn;
use super::{projects, stop};
use crate::model::LeadKind;
use crate::platform::{Home, keeper, process};
use crate::supervisor::ipc::protocol::Request;
use crate::supervisor::ipc::{self, build};
use crate::{agents, config};

const PATIENCE: Duration = Duration::from_secs(2);

/// Returns once a supervisor of this version answers.
pub fn ensure_running(home: &Home) -> anyhow::Result<()> {
    replace_outdated(home)?;
    Ok(ipc::ensure_running(home)?)
}

/// A dry run is left alone, since its successor would act. So is a session's own supervisor.
pub fn replace_outdated(home: &Home) -> anyhow::Result<()> {
    let is_outdated = |old: &_| build::is_outdated(home, *old) && ipc::ping(home, PATIENCE).is_ok();
    let Some(old) = ipc::supervisor(home).filter(is_outdated) else {
        return Ok(());
    };
    let arguments = process::arguments(old).unwrap_or_default();
    let world = projects::world(home)?;
    if arguments.iter().any(|it| it == "--dry-run") || projects::is_called_from_a_lead(&world) {
        return Ok(());
    }
    if let Err(problem) = config::load_global(home) {
        return Ok(warn(format!(
            "the supervisor is of an earlier version, and stays, since a new one could not start: {problem}"
        ))?);
    }
    // A headless session ends with its supervisor, and only the two of them know its variables.
    let leads = world.projects.values().filter_map(|it| it.driven_lead());
    for lead in leads.filter(|it| it.kind() == LeadKind::Headless) {
        if let Some(env) = lead.process().and_then(process::environment) {
            keeper::keep(
                home,
                &lead.keeper(),
                &agents::of(lead.agent).child_env(&env),
            )?;
        }
    }
    let theirs = process::environment(old).unwrap_or_default();
    stop::stop_by(home, &Request::MakeWay)?;
    ipc::ensure_running_with(home, &theirs)?;
    let _ = writeln!(
        io::stderr(),
        "note: the supervisor was of an earlier version, and has been replaced; its work goes on"
    );
    Ok(())
}
