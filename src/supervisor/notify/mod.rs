//! Reaches a person: the desktop, ntfy, Slack and Discord.
//!
//! Invariant: a notice's text is data on every channel. It cannot format, link or mention.

mod chat;
mod desktop;
mod http;
mod message;
mod ntfy;
pub(super) mod outbox;
mod tokens;

use serde::{Deserialize, Serialize};

use self::http::Undelivered;
pub(super) use self::http::ping;
use self::message::OutgoingNotice;
use self::ntfy::Replies;
use self::tokens::{AnswerTokens, TokenKey};
use crate::model::config::{Channels, Ntfy, Webhook};

/// A way to reach the person. It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub enum NoticeChannel {
    Desktop,
    Ntfy(Ntfy),
    Slack(Webhook),
    Discord(Webhook),
}

/// What is sent in one go. A long question takes several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Post(serde_json::Value);

impl Post {
    /// Takes the Approve button off, since an earlier part of the question did not arrive.
    fn withdraw_approval(&mut self) {
        ntfy::withdraw_approval(&mut self.0);
    }
}

impl NoticeChannel {
    pub fn configured(config: &Channels) -> Vec<Self> {
        let channels = [
            config.desktop.then_some(Self::Desktop),
            config.ntfy.clone().map(Self::Ntfy),
            config.slack.clone().map(Self::Slack),
            config.discord.clone().map(Self::Discord),
        ];
        if !config.enabled {
            return Vec::new();
        }
        channels.into_iter().flatten().collect()
    }

    /// The configured ones, less a desktop that this process has none of.
    fn usable(config: &Channels) -> Vec<Self> {
        let mut channels = Self::configured(config);
        channels.retain(|channel| !matches!(channel, Self::Desktop) || desktop::is_present());
        channels
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Desktop => "desktop",
            Self::Ntfy(_) => "ntfy",
            Self::Slack(_) => "Slack",
            Self::Discord(_) => "Discord",
        }
    }

    /// Puts a message into this channel's own format and limits.
    fn posts(&self, message: &OutgoingNotice) -> Vec<Post> {
        let posts = match self {
            Self::Desktop => vec![desktop::toast(message)],
            Self::Ntfy(config) => ntfy::posts(config, message),
            Self::Slack(_) => chat::slack(message),
            Self::Discord(_) => chat::discord(message),
        };
        posts.into_iter().map(Post).collect()
    }

    async fn deliver(&self, Post(post): &Post) -> Result<(), Undelivered> {
        match self {
            Self::Desktop => desktop::show(post).await,
            Self::Ntfy(config) => ntfy::publish(config, post).await,
            Self::Slack(hook) => chat::post_to_slack(hook, post).await,
            Self::Discord(hook) => chat::post_to_discord(hook, post).await,
        }
    }

    /// Tries the address and credentials. Only the desktop shows anything.
    pub async fn check(&self) -> Result<(), Undelivered> {
        match self {
            Self::Desktop => desktop::check().await,
            Self::Ntfy(config) => ntfy::check(config).await,
            Self::Slack(hook) => chat::check_slack(hook).await,
            Self::Discord(hook) => chat::check_discord(hook).await,
        }
    }

    /// What to do about a failure.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Desktop => {
                "start the watchdog from a desktop session, or set notifications.desktop to false \
                 and notifications.ntfy in watchdog-config.json"
            }
            Self::Ntfy(_) => "check notifications.ntfy in watchdog-config.json",
            Self::Slack(_) => "check notifications.slack.url in watchdog-config.json",
            Self::Discord(_) => "check notifications.discord.url in watchdog-config.json",
        }
    }
}

/// How the person will be reached, such as `desktop, ntfy (with reply buttons)`.
pub fn reach(config: &Channels) -> String {
    let describe = |channel: &NoticeChannel| match channel {
        NoticeChannel::Ntfy(ntfy) if ntfy.replies => "ntfy (with reply buttons)",
        channel => channel.name(),
    };
    let mut channels = NoticeChannel::usable(config);
    channels.retain(|channel| !matches!(channel, NoticeChannel::Desktop) || desktop::answers());
    let names: Vec<_> = channels.iter().map(describe).collect();
    match (config.enabled, names.is_empty()) {
        (false, _) => "notifications.log only, since notifications.enabled is false".into(),
        (true, true) => "notifications.log only; set notifications.ntfy to reach your phone".into(),
        (true, false) => names.join(", "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_names_channels_and_no_secret() {
        let mut config = Channels {
            desktop: false,
            ..Channels::default()
        };
        assert!(reach(&config).contains("set notifications.ntfy"));
        config.ntfy = Some(Ntfy {
            topic: "secret".into(),
            replies: true,
            ..Ntfy::default()
        });
        config.slack = Some(Webhook::default());
        assert_eq!(reach(&config), "ntfy (with reply buttons), Slack");
        config.enabled = false;
        assert!(reach(&config).contains("notifications.enabled is false"));
    }
}
