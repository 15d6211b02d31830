//! Claude Code as an `Interactive` agent.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::protocol::hook::{self, HookEvent, Payload};
use super::registry::{self, RegistryEntry};
use super::screen::{self, Wordings};
use super::setup::{self, plugin};
use super::tracker::RegistryStatus;
use super::transcript::{Digest, TranscriptTurn};
use super::{ClaudeCode, ConfigDir, Zone, limit, session, settings, tools};
use crate::agents::{
    Hook, HookTopic, Installed, Interactive, OpenSession, Position, ScreenReading, SlashAnswer,
};
use crate::model::config::Web;
use crate::model::{Diagnosis, Env, Lead, Process, Refusal, Time};
use crate::platform::{Home, process};

impl Interactive for ClaudeCode {
    fn install(&self, env: &Env) -> Result<Installed, Refusal> {
        setup::install(env)
    }

    fn uninstall(&self, env: &Env) -> Vec<Result<Option<String>, Refusal>> {
        vec![setup::remove_plugin(env), setup::remove_hooks(env)]
    }

    fn diagnose_hooks(&self, env: &Env) -> Diagnosis {
        setup::diagnose_hooks(env)
    }

    fn is_our_settings_file(&self, file: &Path) -> bool {
        settings::has_our_hooks(file)
    }

    fn read_hook(&self, payload: &[u8]) -> Option<Hook> {
        let payload = Payload::parse(payload).ok()?;
        Some(Hook {
            topic: topic(&payload)?,
            payload: serde_json::value::to_raw_value(&payload).ok()?,
            is_subagents: payload.agent_id.is_some(),
            conversation: payload.session_id.into(),
        })
    }

    fn answer_slash_command(&self, answer: SlashAnswer) -> String {
        match answer {
            SlashAnswer::Show(text) => hook::block(&text),
            SlashAnswer::Run { task, notice, .. } if hook::fits_context(&task) => {
                hook::expand(&task, &notice)
            }
            SlashAnswer::Run {
                short_task, notice, ..
            } => hook::expand(&short_task, &notice),
        }
    }

    fn config_dir(&self, env: &Env) -> Result<PathBuf, Refusal> {
        Ok(ConfigDir::require(env)?.path().into())
    }

    fn registry(&self, config_dir: &Path) -> PathBuf {
        ConfigDir::at(config_dir).sessions()
    }

    fn registered_by(&self, file: &Path) -> Option<(PathBuf, u32)> {
        Some((file.parent()?.parent()?.into(), registry::pid_of(file)?))
    }

    fn open_sessions(&self, config_dir: &Path) -> Vec<OpenSession> {
        let live = registry::live(&ConfigDir::at(config_dir)).into_iter();
        live.map(|(process, entry)| listed(config_dir, process, entry))
            .collect()
    }

    fn open_session(&self, config_dir: &Path, pid: u32) -> Option<OpenSession> {
        let entry = registry::entry(&ConfigDir::at(config_dir), pid)?;
        Some(listed(config_dir, entry.process()?, entry))
    }

    fn predecessor(&self, session: &OpenSession) -> Option<Process> {
        let config = ConfigDir::at(&session.config_dir);
        registry::parked_on(&config, &registry::entry_of(&config, session.process)?)
    }

    fn caller(&self, env: &Env) -> Option<Process> {
        registry::caller(&ConfigDir::of(env)?, env)
    }

    fn lead_of(&self, session: &OpenSession) -> Option<Lead> {
        let config = ConfigDir::at(&session.config_dir);
        let entry = registry::entry_of(&config, session.process)?;
        Some(session::lead_of(&config, session.process, &entry))
    }

    fn web_lead(&self, url: &str, folder: &Path, config: &Web) -> Result<Lead, Refusal> {
        session::web::lead_at(url, folder, config).map_err(Refusal::usage)
    }

    fn position(&self, session: &OpenSession) -> io::Result<Option<Position>> {
        let digest = Digest::of(&session.config_dir, &session.conversation)?;
        Ok(match digest.turn {
            TranscriptTurn::None => None,
            TranscriptTurn::Open { last_line } => Some(Position {
                line: last_line,
                is_in_turn: true,
            }),
            TranscriptTurn::Over(end) => Some(Position {
                line: end.id.into(),
                is_in_turn: false,
            }),
        })
    }

    fn viewer(&self, lead: &Lead, env: &Env) -> Result<Option<Command>, Refusal> {
        let entry = lead
            .process()
            .and_then(|running| registry::entry_of(&ConfigDir::at(&lead.config_dir), running));
        let Some(job) = entry.and_then(|entry| entry.job_id) else {
            return Ok(None);
        };
        let mut command = Command::new(super::program(env)?);
        command.args(["attach", &job]);
        Ok(Some(command))
    }

    fn forget(&self, lead: &Lead) {
        if let Some(Process { pid, .. }) = lead.process()
            && process::identify(pid).is_none()
        {
            let _ = fs::remove_file(self.registry(&lead.config_dir).join(format!("{pid}.json")));
        }
    }

    fn read_screen(&self, capture: &str, home: &Home, now: Time) -> Result<ScreenReading, Refusal> {
        let wordings = Wordings::load(home).map_err(Refusal::usage)?;
        Ok(screen::read(capture, &wordings, now, &Zone::local()))
    }

    fn limit_end(&self, message: &str, now: Time) -> Option<Time> {
        limit::reset_time(message, now, &Zone::local())
    }
}

fn topic(payload: &Payload) -> Option<HookTopic> {
    Some(match &payload.event {
        HookEvent::UserPromptExpansion {
            command_name,
            command_args,
        } => HookTopic::SlashCommand {
            verb: command_name
                .strip_prefix(plugin::NAME)?
                .strip_prefix(':')?
                .into(),
            arguments: command_args.trim().into(),
            folder: payload.cwd.clone(),
        },
        HookEvent::PreToolUse { tool_input } if tools::only_reads(&tool_input.command) => {
            return None;
        }
        HookEvent::PreToolUse { tool_input } => HookTopic::ShellCommand(tool_input.command.clone()),
        HookEvent::Stop { .. } => HookTopic::TurnEnded,
        HookEvent::StopFailure => HookTopic::TurnFailed,
        HookEvent::PermissionRequest(_) => HookTopic::Permission,
        HookEvent::Elicitation(_) => HookTopic::Form,
        HookEvent::SessionStart => HookTopic::SessionBegan,
        HookEvent::SessionEnd { .. }
        | HookEvent::UserPromptSubmit { .. }
        | HookEvent::Interrupt { .. }
        | HookEvent::PermissionDenied { .. } => HookTopic::Other,
        HookEvent::Other => return None,
    })
}

fn listed(config_dir: &Path, process: Process, entry: RegistryEntry) -> OpenSession {
    OpenSession {
        process,
        config_dir: config_dir.into(),
        is_headless: entry.is_headless(),
        is_busy: entry.status() == RegistryStatus::Busy,
        conversation: entry.session_id.into(),
        folder: entry.cwd,
    }
}
