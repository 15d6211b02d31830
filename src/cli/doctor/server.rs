//! What a server needs beyond a laptop: to work with nobody logged in, and to reach the person.

use super::Diagnosis;
use crate::agents::Agent;
use crate::config;
use crate::model::config::Channels;
use crate::model::session::account::Account;
use crate::model::{Env, Life, Place};
use crate::platform::{Home, service};
use crate::supervisor::NoticeChannel;

pub fn sign_in(agent: &dyn Agent, env: &Env) -> Diagnosis {
    let folder = std::env::current_dir().unwrap_or_default();
    let planned = agent.plan_lead(Place::Headless(Life::Down), &folder, &[], env);
    let lead = match planned.and_then(|lead| agent.require_sign_in(&lead, env).map(|()| lead)) {
        Ok(lead) => lead,
        Err(refusal) => return Diagnosis::from_error(refusal, "sign in there"),
    };
    let variables = Vec::from_iter(Account::sign_in(&lead, env, agent.profile()).into_keys());
    if variables.is_empty() {
        return Diagnosis::fine(format!("in {}", lead.config_dir.display()));
    }
    Diagnosis::warning(
        format!(
            "by {}; after a reboot the queue waits for you, unless the service has the same",
            variables.join(" and ")
        ),
        "sign in without variables, or add them with `systemctl --user edit claude-watchdog`",
    )
}

pub fn service() -> Diagnosis {
    if service::installed().is_none() {
        let what = "not installed, so nothing goes on after a reboot";
        return Diagnosis::warning(what, "run `claude-watchdog service install` there");
    }
    if !service::outlives_login() {
        let what = "installed, but it runs only while you are logged in";
        let fix = if cfg!(target_os = "linux") {
            "run `loginctl enable-linger` there"
        } else {
            "have that machine log you in by itself"
        };
        return Diagnosis::warning(what, fix);
    }
    Diagnosis::fine("starts with the machine")
}

pub fn notices(home: &Home, config: &Channels) -> Diagnosis {
    let channels = NoticeChannel::configured(config);
    if channels
        .iter()
        .any(|channel| !matches!(channel, NoticeChannel::Desktop))
    {
        return Diagnosis::fine("leave this machine");
    }
    let file = config::global_file(home);
    Diagnosis::warning(
        "none leaves this machine, so nothing tells you when a task needs you",
        format!(
            "set up `notifications.ntfy`, `slack` or `discord` in {}",
            file.display()
        ),
    )
}
