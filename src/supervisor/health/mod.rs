//! Watches the watchdog: its heartbeat, the judge's API, the disk, and work that is stuck.

mod checks;

use std::sync::Arc;
use std::time::Duration;

use chrono::{Local, Utc};
use tokio::time::{MissedTickBehavior, interval};

use self::checks::{HealthCheck, HealthState};
use super::{notify, prune, state_file};
use crate::agents::judge;
use crate::journal::Journal;
use crate::model::config::GlobalConfig;
use crate::model::project::notice::Notice;
use crate::model::{Event, World};
use crate::platform::{self, Home};
use crate::platform::{keeper, spawn_blocking};
use crate::workspace::checkpoints;

const HEALTH_FILE: &str = "health.json";
const INTERVAL: Duration = Duration::from_mins(1);

/// Runs for as long as the supervisor does. Alerts are recorded, and the outbox sends them.
pub async fn run(home: Home, journal: Journal, config: Arc<GlobalConfig>) {
    let mut health: HealthState = state_file::load(home.join(HEALTH_FILE)).await;
    let mut ticks = interval(INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let now = Utc::now();
        let mut notices = health.inspect(&journal.world(), &now.with_timezone(&Local));
        for check in health.take_due(now) {
            notices.extend(perform(check, &mut health, &home, &journal, &config).await);
        }
        let kept = home.join("kept");
        if let Ok(folders) = spawn_blocking(|| prune::entries(kept)).await {
            notices.extend(health.kept_listed(folders.into_iter().collect()));
        }
        let events = notices.into_iter().map(Event::Notified).collect();
        if let Err(error) = journal.append(None, Utc::now(), events).await {
            tracing::warn!("cannot record a health alert: {error}");
        }
        state_file::save(home.join(HEALTH_FILE), &health).await;
        keeper::dismiss_unneeded(&home, &journal.world());
    }
}

async fn perform(
    check: HealthCheck,
    health: &mut HealthState,
    home: &Home,
    journal: &Journal,
    config: &GlobalConfig,
) -> Option<Notice> {
    match check {
        HealthCheck::Heartbeat => {
            tracing::debug!("heartbeat");
            if let Err(error) = notify::ping(config.health.ping_url.as_ref()?).await {
                tracing::warn!("health.pingUrl could not be reached: {error}");
            }
            None
        }
        HealthCheck::CheckApi => {
            let failure = judge::check(&config.api).await.err();
            health.api_checked(failure.map(|error| error.to_string()))
        }
        HealthCheck::SweepCheckpoints => {
            let home = home.clone();
            let world = journal.world();
            spawn_blocking(move || checkpoints::sweep(&home, &world, Utc::now()))
                .await
                .ok()?;
            None
        }
        // Not awaited, since git may be slow, and a late heartbeat would pass for downtime.
        HealthCheck::Prune => {
            let home = home.clone();
            let journal = journal.clone();
            spawn_blocking(move || {
                if let Ok(Err(error)) = platform::block_on(remove_remnants(&home, &journal)) {
                    tracing::warn!("old files were not removed: {error:#}");
                }
            });
            None
        }
        HealthCheck::CheckDisk => {
            let folder = home.path().to_owned();
            let free = spawn_blocking(move || platform::free_space(&folder)).await;
            checks::disk_alert(home.path(), free.ok()?.ok()?)
        }
    }
}

async fn remove_remnants(home: &Home, journal: &Journal) -> anyhow::Result<()> {
    let env = platform::process::own_environment();
    for remnant in prune::find_remnants(home, || Ok(World::clone(&journal.world())), &env).await? {
        if let Err(error) = remnant.remove(home, &env).await {
            tracing::warn!("cannot remove {}: {error:#}", remnant.path.display());
        }
    }
    Ok(())
}
