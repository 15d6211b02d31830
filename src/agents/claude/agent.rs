//! Claude Code as an `Agent`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::flags::Flags;
use super::profile::PROFILE;
use super::program::commands;
use super::session::{self, ClaudeSession};
use super::settings::{self, HookSettings};
use super::transcript::{Digest, TranscriptTurn};
use super::{ConfigDir, registry, setup, tools};
use crate::agents::{Agent, LeadMemory, Session, codex};
use crate::model::{Diagnosis, Env, Lead, Place, Process, Profile, Refusal};
use crate::platform::process;

/// How long a transcript may take to show a command that has begun.
const TRANSCRIPT_LAG: Duration = Duration::from_millis(500);

/// Anthropic's coding agent, the program `claude`.
pub struct ClaudeCode;

impl Agent for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn program(&self, env: &Env) -> Result<PathBuf, Refusal> {
        super::program(env)
    }

    fn diagnose(&self, env: &Env) -> Diagnosis {
        setup::diagnose_program(env)
    }

    fn plan_lead(
        &self,
        place: Place,
        folder: &Path,
        flags: &[String],
        env: &Env,
    ) -> Result<Lead, Refusal> {
        if let Some(flag) = codex::own_flag_among(flags) {
            return Err(
                Refusal::usage(format!("{flag} is a flag of Codex, not of Claude Code"))
                    .hint("leave it out, or add `--agent codex`"),
            );
        }
        super::program(env)?;
        let config = ConfigDir::require(env)?;
        let flags = Flags::parse(flags);
        let hooks = HookSettings::new(&setup::own_program()?, None);
        flags.settings(folder, &hooks, None, Env::new())?;
        Ok(session::planned_lead(place, folder, &config, &flags, env))
    }

    fn permission_mode(&self, lead: &Lead) -> Option<String> {
        Flags::parse(&lead.arguments)
            .permission_mode(&ConfigDir::at(&lead.config_dir), &lead.folder)
    }

    fn asks_before(&self, lead: &Lead, mode: &str) -> Option<&'static str> {
        let config = ConfigDir::at(&lead.config_dir);
        Flags::parse(&lead.arguments).asks_before(mode, &config, &lead.folder)
    }

    fn require_sign_in(&self, lead: &Lead, env: &Env) -> Result<(), Refusal> {
        super::program::require_sign_in(lead, env)
    }

    fn unattended_flags(&self) -> &'static [&'static str] {
        &["--permission-mode", "auto"]
    }

    fn trial_flags(&self) -> &'static [&'static str] {
        &["--model", "haiku", "--tools", ""]
    }

    fn child_env(&self, env: &Env) -> Env {
        super::launch_env(env)
    }

    fn command_env(&self, lead: &Lead, env: &Env) -> Env {
        settings::command_env(lead, env)
    }

    fn command(&self, program: &Path) -> Command {
        super::command(program)
    }

    fn open(&self, memory: Weak<LeadMemory>) -> Arc<dyn Session> {
        Arc::new(ClaudeSession::new(memory))
    }

    fn is_in_turn(&self, lead: &Lead) -> bool {
        lead.process().is_some_and(|running| {
            let entry = registry::entry_of(&ConfigDir::at(&lead.config_dir), running);
            process::is_alive(running) && !entry.is_some_and(|entry| entry.status().is_at_prompt())
        })
    }

    fn has_started(&self, session: Process, process: Process) -> bool {
        commands::is_started_by(process, session)
    }

    fn is_signalling(&self, lead: &Lead) -> bool {
        std::thread::sleep(TRANSCRIPT_LAG);
        Digest::of(&lead.config_dir, &lead.conversation).is_ok_and(|digest| {
            tools::sends_a_signal(&digest.last_command)
                && matches!(digest.turn, TranscriptTurn::Open { .. })
        })
    }

    fn end_commands_of(&self, dead: Process) {
        commands::end_those_of(dead);
    }
}
