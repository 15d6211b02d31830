//! Checks of our own files, our supervisor, and the services that the config names.

use std::time::Duration;

use futures_util::future::join_all;

use super::Diagnosis;
use crate::agents::judge;
use crate::cli::service::{CONSENT_FIX, consent_needed};
use crate::model::config::{Api, Channels, GlobalConfig};
use crate::platform::{Home, LOW_DISK_BYTES, free_space, service};
use crate::supervisor::{NoticeChannel, ipc};
use crate::{config, journal};

const PING_TIMEOUT: Duration = Duration::from_secs(5);

pub fn home(home: &Home) -> Diagnosis {
    let path = home.path();
    let place = home.path().display();
    let nearest = path
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(path);
    let free = match tempfile::tempfile_in(nearest).and_then(|_| free_space(path)) {
        Ok(bytes) => bytes,
        Err(error) => {
            let what = format!("cannot write in {place}: {error}");
            return Diagnosis::failure(what, "correct its permissions, or set WATCHDOG_HOME");
        }
    };
    let room = format!("{place}, {:.1} GB free", free as f64 / 1e9);
    if home.is_open_to_others() {
        Diagnosis::warning(
            format!("other users may look into {place}"),
            "`chmod 700` it",
        )
    } else if free < LOW_DISK_BYTES {
        Diagnosis::warning(room, "make room: with the disk full, all work waits")
    } else {
        Diagnosis::fine(room)
    }
}

pub fn config(home: &Home) -> (Option<GlobalConfig>, Diagnosis) {
    let file = config::global_file(home);
    let loaded = match config::load_global(home) {
        Ok(loaded) => loaded,
        Err(problem) => return (None, Diagnosis::failure(problem, "correct that file")),
    };
    let warnings: Vec<_> = loaded.warnings.iter().map(ToString::to_string).collect();
    let diagnosis = if !warnings.is_empty() {
        Diagnosis::warning(warnings.join("; "), "correct or remove those keys")
    } else if file.exists() {
        Diagnosis::fine(file.display())
    } else {
        Diagnosis::fine("the defaults")
    };
    (Some(loaded.value), diagnosis)
}

pub fn log(home: &Home) -> Diagnosis {
    const REPAIR: &str = "run `claude-watchdog stop`, then `claude-watchdog replay`";
    match journal::check(home) {
        Ok(replay) if replay.seq == 0 && replay.report.is_clean() => {
            Diagnosis::fine("no events yet")
        }
        Ok(replay) if replay.report.is_clean() => {
            Diagnosis::fine(format!("whole, up to event {}", replay.seq))
        }
        Ok(replay) => Diagnosis::failure(replay.report.lines().join(" "), REPAIR),
        Err(error) => Diagnosis::from_error(error.refusal(), REPAIR),
    }
}

pub fn supervisor(home: &Home) -> Diagnosis {
    match (ipc::supervisor(home), service::installed()) {
        (Some(running), _) => match ipc::ping(home, PING_TIMEOUT) {
            Ok(()) => Diagnosis::fine(format!("answers, pid {}", running.pid)),
            Err(_) => Diagnosis::failure(
                format!("pid {} is running but does not answer", running.pid),
                "run `claude-watchdog stop`, then start it again",
            ),
        },
        (None, Some(_)) => Diagnosis::warning(
            "not running, although its service is installed",
            "run `claude-watchdog start --background`; `service install` says why the service does not start",
        ),
        (None, None) => Diagnosis::fine("not running; `run` starts it"),
    }
}

pub fn service_access(home: &Home) -> Option<Diagnosis> {
    service::installed()?;
    Some(Diagnosis::warning(consent_needed(home)?, CONSENT_FIX))
}

pub async fn judge(api: &Api) -> Diagnosis {
    let fix = "check the key and `api` in watchdog-config.json";
    judge::check(api).await.map_or_else(
        |error| Diagnosis::from_error(error.refusal(), fix),
        Diagnosis::fine,
    )
}

pub async fn channels(config: &Channels) -> Vec<(&'static str, Diagnosis)> {
    let channels = NoticeChannel::configured(config);
    if channels.is_empty() {
        let what = "only notifications.log will show that a project needs you";
        let fix = "switch on a channel under `notifications` in watchdog-config.json";
        return vec![("notifications", Diagnosis::warning(what, fix))];
    }
    let check = async |channel: &NoticeChannel| {
        let diagnosis = match (channel.check().await, channel) {
            // The system may hide it without telling us.
            (Ok(()), NoticeChannel::Desktop) => Diagnosis::fine("sent; you should have seen it"),
            (Ok(()), _) => Diagnosis::fine("reachable"),
            // The desktop channel is on by default, and a server has no desktop.
            (Err(_), NoticeChannel::Desktop) if channels.len() > 1 => {
                Diagnosis::fine("none here; notices go by the other channels")
            }
            (Err(error), NoticeChannel::Desktop) => Diagnosis::warning(error, channel.remedy()),
            (Err(error), _) => Diagnosis::failure(error, channel.remedy()),
        };
        (channel.name(), diagnosis)
    };
    join_all(channels.iter().map(check)).await
}
