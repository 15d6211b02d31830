//! Talks to coding agents and to the judge.
//!
//! Invariant: nothing outside this folder knows which agent works. It sees `Agent`, the `Session`
//! that an agent opens, and the agent's `Profile`.

pub mod claude;
mod codex;
mod commits;
mod growing_file;
mod interactive;
pub mod judge;
mod launch_file;
mod memory;
mod nested;
mod pipes;
mod repeats;
mod restart;
pub mod scripted;
mod session;
pub mod tmux;
mod version;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Weak};

use self::claude::ClaudeCode;
use self::codex::Codex;
pub use self::interactive::*;
pub use self::launch_file::LaunchFile;
pub use self::memory::{Launch, LeadMemory, Offer};
pub use self::nested::NestedSession;
pub use self::session::{LeadContext, News, Sent, Session, Settings, WorkFolder};
use crate::model::queue::LandedWork;
use crate::model::text::first_lines;
use crate::model::text::secrets::Secrets;
use crate::model::{AgentKind, Diagnosis, Env, Lead, Place, Process, Profile, Refusal};
use crate::workspace::secrets_in_env_files;

/// What steers any agent in a checkout. A worktree gets all of it, since another may take over.
const STEERING: &[&str] = &[
    ".agents",
    ".claude",
    ".codex",
    ".mcp.json",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
];
const NOT_STEERING: &[&str] = &[
    ".claude/worktrees",
    ".claude/scheduled_tasks.json",
    ".claude/scheduled_tasks.lock",
];
/// The most of a session's request that a person is shown.
const SHOWN_BYTES: usize = 200_000;

/// All that a run needs of a coding agent. Any of these methods may block.
pub trait Agent: Sync {
    fn profile(&self) -> &'static Profile;

    fn program(&self, env: &Env) -> Result<PathBuf, Refusal>;

    /// Whether it is installed, in a version that is known to work.
    fn diagnose(&self, env: &Env) -> Diagnosis;

    /// A lead that is yet to be launched. Flags that would stop it later are refused now.
    fn plan_lead(
        &self,
        place: Place,
        folder: &Path,
        flags: &[String],
        env: &Env,
    ) -> Result<Lead, Refusal>;

    /// The permission mode that the lead's flags or settings choose, if any do.
    fn permission_mode(&self, lead: &Lead) -> Option<String>;

    /// What the lead would keep asking leave for in that mode, such as "most commands".
    fn asks_before(&self, lead: &Lead, mode: &str) -> Option<&'static str>;

    /// Refuses a lead that the agent itself says has no account. It costs nothing, and so cannot tell
    /// whether the account still works.
    fn require_sign_in(&self, lead: &Lead, env: &Env) -> Result<(), Refusal>;

    /// The narrowest flags with which it works while nobody answers its prompts.
    fn unattended_flags(&self) -> &'static [&'static str];

    /// Flags for a trial that is cheap and can touch nothing.
    fn trial_flags(&self) -> &'static [&'static str];

    /// `env` without the marks of an enclosing session, for a session.
    fn child_env(&self, env: &Env) -> Env;

    /// What the commands of a lead that was started with `env` get, less its sign-in. A check and
    /// a set-up run in this.
    fn command_env(&self, lead: &Lead, env: &Env) -> Env;

    /// The command that starts its program. The caller adds the arguments.
    fn command(&self, program: &Path) -> Command;

    /// What reads and drives one project's leads, and wakes the project through `memory`.
    fn open(&self, memory: Weak<LeadMemory>) -> Arc<dyn Session>;

    /// By the agent's own word, which holds while the supervisor is down.
    fn is_in_turn(&self, lead: &Lead) -> bool;

    /// Whether one of the session's commands started this process.
    fn has_started(&self, session: Process, process: Process) -> bool;

    /// Whether the command that the lead is running sends a signal.
    fn is_signalling(&self, lead: &Lead) -> bool;

    /// Ends the commands that a dead session left running.
    fn end_commands_of(&self, dead: Process);
}

impl LeadContext {
    /// `Agent::command_env` for this lead, with its flags as they were given. It blocks.
    pub fn command_env(&self, env: &Env) -> Env {
        let lead = Lead {
            arguments: self.arguments(),
            ..self.lead.clone()
        };
        self.agent().command_env(&lead, env)
    }

    /// The secrets within the session's reach: in its variables, its settings and its `.env` files.
    /// It blocks.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = secrets_in_env_files(&[&self.lead.folder, &self.state.config.repo_path]);
        secrets.learn_env(&self.env());
        secrets.learn_env(&self.command_env(&Env::new()));
        secrets
    }
}

/// What a landed task's commands would get in the person's checkout, where no session has changed
/// the agent's settings. It blocks.
pub fn variables_for(work: &LandedWork, env: &Env) -> Env {
    let lead = Lead {
        folder: work.config.repo_path.clone(),
        ..work.lead.clone()
    };
    of(lead.agent).command_env(&lead, env)
}

pub fn of(kind: AgentKind) -> &'static dyn Agent {
    match kind {
        AgentKind::Claude => &ClaudeCode,
        AgentKind::Codex => &Codex,
    }
}

/// The agent of work that names none.
pub fn usual() -> &'static dyn Agent {
    of(AgentKind::default())
}

/// The agent whose sessions people can hand to us, loop and guard.
pub fn interactive() -> &'static dyn Interactive {
    &ClaudeCode
}

pub fn profile(kind: AgentKind) -> &'static Profile {
    of(kind).profile()
}

pub fn profiles() -> Vec<&'static Profile> {
    AgentKind::ALL.map(profile).into()
}

/// Makes `env` name each agent's program from any folder.
pub fn locate_all(env: &mut Env) {
    for agent in AgentKind::ALL.map(of) {
        let variable = agent.profile().program_variable;
        if let Some(Ok(program)) = env.contains_key(variable).then(|| agent.program(env)) {
            env.insert(variable.into(), program.to_string_lossy().into());
        }
    }
}

/// The program that our variable for the agent names, or else `usual` on the `PATH` of `env`.
fn find_program(agent: &Profile, usual: &str, env: &Env) -> Result<PathBuf, Refusal> {
    let (name, variable) = (agent.name, agent.program_variable);
    // Windows spells it `Path`.
    let path = env.get("PATH").or_else(|| env.get("Path"));
    let find = |name| which::which_in(name, path, std::env::current_dir().unwrap_or_default());
    match env.get(variable).filter(|value| !value.is_empty()) {
        Some(named) => find(named.as_str()).map_err(|_| {
            Refusal::unavailable(format!("{variable} names {named}, which is not a program"))
                .hint("correct or unset it")
        }),
        None => find(usual).map_err(|_| {
            Refusal::unavailable(format!("`{usual}` is not on PATH"))
                .hint(format!("install {name}, or set {variable} to it"))
        }),
    }
}

/// As much of a request as a person is shown, and whether that is all of it.
fn shown_part(whole: &str) -> (String, bool) {
    let mut text = first_lines(whole, SHOWN_BYTES).to_owned();
    let hidden = whole.len() - text.len();
    if hidden > 0 {
        text += &format!(
            "\n\n{hidden} more bytes of it are not shown, so it cannot be approved from here."
        );
    }
    (text, hidden == 0)
}
