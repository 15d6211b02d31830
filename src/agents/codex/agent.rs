//! Codex as an `Agent`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Weak};

use serde_json::json;
use uuid::Uuid;

use super::flags::{APPROVAL, Overrides, SANDBOX};
use super::price::OwnPrices;
use super::profile::{PROFILE, chooses_account};
use super::rollout::Rollout;
use super::server::{self, Server};
use super::session::CodexSession;
use super::settings::{self, CodexConfig};
use super::text_of;
use crate::agents::version::Version;
use crate::agents::{Agent, Launch, LeadMemory, Session};
use crate::model::text::clip;
use crate::model::{AgentKind, Diagnosis, Env, Lead, Life, Place, Process, Profile, Refusal};
use crate::platform::{block_on, process};

/// Its protocol and its rollouts are not stable, and no older ones have been tried.
const OLDEST: Version = Version(0, 177, 0);
const READ_ONLY: &str = "read-only";

/// OpenAI's coding agent, the program `codex`.
pub struct Codex;

impl Agent for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn program(&self, env: &Env) -> Result<PathBuf, Refusal> {
        settings::program(env)
    }

    fn diagnose(&self, env: &Env) -> Diagnosis {
        let here = std::env::current_dir().unwrap_or_default();
        match planned_lead(&here, &[], env).and_then(|lead| try_out(&lead, env)) {
            Ok(found) => Diagnosis::fine(found),
            Err(refusal) => Diagnosis::from_error(refusal, "reinstall Codex"),
        }
    }

    fn plan_lead(
        &self,
        _: Place,
        folder: &Path,
        flags: &[String],
        env: &Env,
    ) -> Result<Lead, Refusal> {
        let lead = planned_lead(folder, flags, env)?;
        try_out(&lead, env)?;
        Ok(lead)
    }

    fn permission_mode(&self, lead: &Lead) -> Option<String> {
        let settings = CodexConfig::of(lead);
        let usual = if settings.trusts(&lead.folder) {
            "workspace-write"
        } else {
            READ_ONLY
        };
        let chosen = settings.permission_profile().or(settings.text(SANDBOX));
        Some(chosen.unwrap_or(usual).into())
    }

    fn require_sign_in(&self, lead: &Lead, env: &Env) -> Result<(), Refusal> {
        try_out(lead, env).map(drop)
    }

    fn asks_before(&self, lead: &Lead, mode: &str) -> Option<&'static str> {
        let may_ask = CodexConfig::of(lead).text(APPROVAL) != Some("never");
        (mode == READ_ONLY && may_ask).then_some("each edit")
    }

    fn unattended_flags(&self) -> &'static [&'static str] {
        &["--sandbox", "workspace-write"]
    }

    fn trial_flags(&self) -> &'static [&'static str] {
        &["--sandbox", READ_ONLY, "--ask-for-approval", "never"]
    }

    fn child_env(&self, env: &Env) -> Env {
        settings::launch_env(env)
    }

    fn command_env(&self, lead: &Lead, env: &Env) -> Env {
        CodexConfig::of(lead).command_env(env)
    }

    fn command(&self, program: &Path) -> Command {
        Command::new(program)
    }

    fn open(&self, memory: Weak<LeadMemory>) -> Arc<dyn Session> {
        Arc::new(CodexSession::new(memory))
    }

    fn is_in_turn(&self, lead: &Lead) -> bool {
        let mut rollout = Rollout::new(lead.conversation.clone());
        lead.process().is_some_and(process::is_alive)
            && (rollout.refresh(&lead.config_dir, &OwnPrices::new()).ok()).is_none_or(|thread| {
                thread
                    .turn
                    .as_ref()
                    .is_some_and(|turn| turn.ending.is_none())
            })
    }

    fn has_started(&self, session: Process, process: Process) -> bool {
        process::ancestors(process).contains(&session)
    }

    /// Its rollout does not say which command runs.
    fn is_signalling(&self, _: &Lead) -> bool {
        false
    }

    /// They die with it.
    fn end_commands_of(&self, _: Process) {}
}

/// Its conversation stands in for the thread, which Codex names at the launch.
fn planned_lead(folder: &Path, flags: &[String], env: &Env) -> Result<Lead, Refusal> {
    Ok(Lead {
        agent: AgentKind::Codex,
        place: Place::Headless(Life::Down),
        conversation: Uuid::new_v4().to_string().into(),
        folder: folder.into(),
        config_dir: settings::folder(env)?,
        arguments: flags.into(),
        variables: env
            .keys()
            .filter(|name| chooses_account(name))
            .cloned()
            .collect(),
        ..Lead::default()
    })
}

/// Finds all that would stop a lead and costs nothing to find. Says which Codex it is.
fn try_out(lead: &Lead, env: &Env) -> Result<String, Refusal> {
    let how = server::launch(
        lead,
        env,
        &["app-server"],
        &Overrides::parse(&lead.arguments)?,
    )?;
    let version = Version::of(AgentKind::Codex, &how.program, &how.env).map_err(cannot_start)?;
    if version < OLDEST {
        let cause =
            format!("Codex {version} is older than {OLDEST}, the oldest that can be driven");
        return Err(Refusal::unavailable(cause).hint("run `npm install -g @openai/codex`"));
    }
    block_on(try_account_and_sandbox(lead, &how)).map_err(cannot_start)??;
    Ok(format!("{version} at {}", how.program.display()))
}

fn cannot_start(cause: impl std::fmt::Display) -> Refusal {
    Refusal::unavailable(format!("Codex does not start: {cause}"))
        .hint("see that `codex` runs here, with its config.toml and these flags")
}

async fn try_account_and_sandbox(lead: &Lead, how: &Launch) -> Result<(), Refusal> {
    let mut server = Server::start(how).await.map_err(cannot_start)?;
    server.config(lead).await.map_err(cannot_start)?;
    let account = server
        .call("account/read", json!({}))
        .await
        .map_err(cannot_start)?;
    if account["account"].is_null() && account["requiresOpenaiAuth"] == true {
        return Err(Refusal::unavailable("Codex is not signed in").hint("run `codex login`"));
    }
    // Where its sandbox cannot start, Codex still does, and every command fails.
    let command = if cfg!(windows) {
        json!(["cmd", "/c", "exit"])
    } else {
        json!(["true"])
    };
    let cause = match server
        .call("command/exec", json!({"command": command}))
        .await
    {
        Ok(ran) if ran["exitCode"] == 0 => return Ok(()),
        Ok(ran) => clip(text_of(&ran["stderr"]), 300),
        Err(cause) => cause,
    };
    Err(Refusal::unavailable(format!("Codex's sandbox cannot start on this machine: {cause}")).hint(
        "on Linux, allow user namespaces; or, in a container that is itself the boundary, add `-- --sandbox danger-full-access`",
    ))
}
