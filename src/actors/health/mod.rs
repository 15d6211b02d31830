//! Watches the watchdog: its heartbeat, the judge's API, the disk, and work that is stuck.

mod rounds;

use std::sync::Arc;
use std::time::Duration;

use chrono::{Local, Utc};
use tokio::task::spawn_blocking;
use tokio::time::{MissedTickBehavior, interval};

use self::rounds::{Chore, Rounds};
use super::note;
use crate::journal::Journal;
use crate::model::Event;
use crate::model::config::GlobalConfig;
use crate::model::notice::Notice;
use crate::platform::{self, Home};
use crate::{judge, notify};

const ROUNDS_FILE: &str = "health.json";
const ROUND: Duration = Duration::from_mins(1);

/// Runs for as long as the supervisor does. Alerts are recorded, and the outbox sends them.
pub async fn run(home: Home, journal: Journal, config: Arc<GlobalConfig>) {
    let mut rounds: Rounds = note::load(home.join(ROUNDS_FILE)).await;
    let mut ticks = interval(ROUND);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let now = Utc::now();
        let mut notices = rounds.inspect(&journal.world(), &now.with_timezone(&Local));
        for chore in rounds.chores(now) {
            notices.extend(perform(chore, &mut rounds, &home, &config).await);
        }
        let events = notices.into_iter().map(Event::Notified).collect();
        if let Err(error) = journal.append(None, Utc::now(), events).await {
            tracing::warn!("cannot record a health alert: {error}");
        }
        note::save(home.join(ROUNDS_FILE), &rounds).await;
    }
}

async fn perform(
    chore: Chore,
    rounds: &mut Rounds,
    home: &Home,
    config: &GlobalConfig,
) -> Option<Notice> {
    match chore {
        Chore::Heartbeat => {
            tracing::debug!("heartbeat");
            if let Err(error) = notify::ping(config.health.ping_url.as_ref()?).await {
                tracing::warn!("health.pingUrl could not be reached: {error}");
            }
            None
        }
        Chore::CheckApi => {
            let failure = judge::check(&config.api).await.err();
            rounds.api_checked(failure.map(|error| error.to_string()))
        }
        Chore::CheckDisk => {
            let folder = home.path().to_owned();
            let free = spawn_blocking(move || platform::free_space(&folder)).await;
            rounds::disk_alert(home.path(), free.ok()?.ok()?)
        }
    }
}
