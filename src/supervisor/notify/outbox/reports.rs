//! Writes a report when a run ends.

use std::sync::Arc;

use chrono::Local;
use tokio::sync::mpsc::Receiver;

use crate::config;
use crate::model::{State, Time, World};
use crate::platform::{Home, spawn_blocking, write_atomically};
use crate::proof::audit::Work;
use crate::views::{RunReport, logs};
use crate::workspace::secrets_of;

/// A run's last record, with its project and all others then.
pub(super) struct EndedRun {
    pub seq: u64,
    pub at: Time,
    pub state: Arc<State>,
    pub world: Arc<World>,
}

/// One at a time, since each reads its run's share of the log.
pub(super) async fn write_each(home: &Home, mut runs: Receiver<EndedRun>) {
    while let Some(run) = runs.recv().await {
        let home = home.clone();
        let report = run.state.command_line("report");
        if let Ok(Err(error)) = spawn_blocking(move || write(&home, &run)).await {
            tracing::warn!("no report was saved: {error:#}; `{report}` prints it");
        }
    }
}

fn write(home: &Home, run: &EndedRun) -> anyhow::Result<()> {
    let histories = logs::histories(home, &[&run.state], run.seq)?;
    let report = RunReport::of(
        [&*run.state],
        &histories,
        |state| Work::of_run(home, state, &run.world.queue, &secrets_of(home, state)),
        run.at,
    );
    if run.state.source.is_some() {
        config::create_project_folder(&run.state.config.repo_path)?;
    }
    let folder = logs::folder(home, &run.state).join("reports");
    std::fs::create_dir_all(&folder)?;
    let time = run.at.with_timezone(&Local).format("%Y-%m-%d-%H%M%S");
    write_atomically(
        &folder.join(format!("progress-report-{time}.html")),
        report.html()?,
    )?;
    write_atomically(
        &folder.join(format!("progress-report-{time}.md")),
        report.markdown(),
    )?;
    Ok(())
}
