//! `--on HOST`: has the watchdog of a server carry out a command, through the person's own ssh.
//!
//! `laptop` makes each `Call`, and `answer` is its other end, in a process that sshd has started.

mod answer;
mod laptop;
mod ssh;

use std::env;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

pub use self::answer::{Args, run as answer};
pub use self::laptop::run as forward;
use super::CliCommand;
use crate::model::config::NightlyLimits;
use crate::model::queue::{Sender, Span};
use crate::model::{Pinned, Refusal};

/// Our hidden subcommand that answers a call.
pub const COMMAND: &str = "for-laptop";
/// It names the host when `--on` does not.
pub const VARIABLE: &str = "WATCHDOG_ON";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What one connection is for. Each `mirror` is the name of one.
#[derive(Serialize, Deserialize)]
enum Call {
    /// The person's command. `folder` is theirs, from the folder of all mirrors.
    Run {
        words: Vec<String>,
        folder: Option<String>,
        sent: Option<Box<SentSettings>>,
    },
    /// Makes a mirror, and prints its `Holdings`.
    Open { mirror: String, commit: String },
    /// Is git's other end.
    Git { mirror: String, service: String },
    /// Reads a parcel.
    Receive { mirror: String },
    /// Proves a merge, and prints an `Offer`, if there is anything to merge.
    Offer { mirror: String, names: Vec<String> },
    /// Writes a parcel with the LFS objects of an offer.
    LargeFiles { mirror: String, span: Span },
}

/// What `queue add` takes along, beside files.
#[derive(Clone, Serialize, Deserialize)]
pub struct SentSettings {
    /// The project's config. On the way, its paths start from the mirror's top or from `~`.
    pub config: Pinned,
    /// The laptop's limits for a night, which count where the server's config has none.
    pub limits: NightlyLimits,
    pub sender: Sender,
}

/// A merge that has passed its checks on the server, and that the laptop may take.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub span: Span,
    /// The names of its tasks, as a phrase such as `cart and till`.
    pub names: String,
    /// How many tasks it leaves on the landing branch.
    pub left: usize,
    pub uses_lfs: bool,
}

impl Call {
    /// One word in which no shell finds anything to expand.
    fn encoded(&self) -> serde_json::Result<String> {
        Ok(URL_SAFE_NO_PAD.encode(serde_json::to_vec(self)?))
    }

    fn decoded(word: &str) -> Option<Self> {
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(word).ok()?).ok()
    }
}

/// The host that a command is for, if it is not for this machine. An empty name means this one.
///
/// Every command that a hint gives for a task must travel, since that hint has `--on`.
pub fn host_for(command: &CliCommand, typed: Option<String>) -> Result<Option<String>, Refusal> {
    use CliCommand as C;
    let travels = matches!(
        command,
        C::Queue(_)
            | C::Status(_)
            | C::Why(_)
            | C::Report(_)
            | C::Checkpoints(_)
            | C::Diff(_)
            | C::Restore(_)
            | C::Approve(_)
            | C::Deny(_)
            | C::Send(_)
            | C::Pause(_)
            | C::Resume(_)
            | C::Cancel(_)
            | C::Attach(_)
            | C::Costs(_)
            | C::Doctor(_)
    );
    let host = typed.or_else(|| env::var(VARIABLE).ok().filter(|_| travels));
    match host.filter(|host| !host.is_empty()) {
        Some(_) if !travels => Err(Refusal::usage("this command takes no --on").hint(
            "hand work to a server with `queue add --on HOST`, and give other commands there, through ssh",
        )),
        host => Ok(host),
    }
}
