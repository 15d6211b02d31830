//! The calling session, and its loop.

use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::agents::{self, OpenSession};
use crate::cli::{projects, supervisor};
use crate::model::config::ProjectConfig;
use crate::model::project::looping::LoopSpec;
use crate::model::{Command, Goal, Naming, ProjectName, Refusal, State, project_stem, text};
use crate::platform::{Home, process};
use crate::supervisor::ipc;
use crate::supervisor::ipc::protocol::NewProject;

const NO_LOOP: &str = "No loop is running in this session.";

/// Claude Code writes its transcript a little after the fact.
const TRANSCRIPT_LAG: Duration = Duration::from_millis(300);

/// Who gives the session a loop's first prompt.
#[derive(PartialEq)]
pub enum FirstPrompt {
    /// The slash command carries it.
    Typed,
    Ours,
}

/// The session that this command was called from.
pub struct CallingSession {
    home: Home,
    open: OpenSession,
}

impl CallingSession {
    pub fn find() -> anyhow::Result<Self> {
        let env = process::own_environment();
        let agent = agents::interactive();
        let config_dir = agent.config_dir(&env)?;
        let found = agent
            .caller(&env)
            .and_then(|caller| agent.open_session(&config_dir, caller.pid));
        let open = found.ok_or_else(|| {
            Refusal::usage(format!("this is not inside a Claude Code session listed in {}", agent.registry(&config_dir).display())).hint("type /watchdog:start in one, or set WATCHDOG_CLAUDE_PID to a pid from `claude agents`")
        })?;
        Ok(Self {
            home: Home::from_env()?,
            open,
        })
    }

    /// A person's `!` line and the model's tool call have the same ancestors and variables, but
    /// only the model's runs during a turn.
    pub fn unless_model(self) -> anyhow::Result<Self> {
        let is_inside = process::current()
            .is_some_and(|own| process::ancestors(own).contains(&self.open.process));
        if is_inside && self.open.is_busy {
            thread::sleep(TRANSCRIPT_LAG);
            let in_turn = agents::interactive()
                .position(&self.open)?
                .is_some_and(|at| at.is_in_turn);
            ensure!(
                !in_turn,
                "only a person can start or stop a loop, with /watchdog:start and /watchdog:stop"
            );
        }
        Ok(self)
    }

    /// Returns the new project's name.
    pub fn start(
        &self,
        spec: LoopSpec,
        first: FirstPrompt,
    ) -> anyhow::Result<(ProjectName, supervisor::Warning)> {
        supervisor::ensure_running(&self.home)?;
        let agent = agents::interactive();
        let earlier_line = agent.position(&self.open)?.map(|position| position.line);
        let lead = agent.lead_of(&self.open).context("the session has ended")?;
        let config = ProjectConfig {
            repo_path: lead.folder.clone(),
            ..ProjectConfig::default()
        };
        let new = NewProject {
            name: Naming::Numbered(format!("loop-{}", project_stem(&lead.folder))),
            config: config.into(),
            goal: Goal::Loop(LoopSpec {
                earlier_line,
                ..spec
            }),
            start: Command::Adopt {
                lead,
                invite: first == FirstPrompt::Ours,
            },
            env: None,
        };
        supervisor::create(&self.home, new)
    }

    pub fn stop(&self) -> anyhow::Result<String> {
        let state = self.latest_loop()?;
        let Some((name, run)) = state
            .as_ref()
            .and_then(|state| Some((&state.name, state.live_run()?)))
        else {
            return Ok(NO_LOOP.into());
        };
        supervisor::order(&self.home, name, Command::StopLoop)?;
        Ok(format!(
            "Cancelled {name} after {}.",
            text::count(run.looping.iterations as usize, "iteration")
        ))
    }

    pub fn status(&self) -> anyhow::Result<String> {
        let Some(state) = self.latest_loop()? else {
            return Ok(NO_LOOP.into());
        };
        let (Goal::Loop(spec), Some(run)) = (&state.goal, state.live_run()) else {
            return Ok(format!(
                "{NO_LOOP} The last was {}: {}.",
                state.name, state.reason
            ));
        };
        let cap = spec
            .max_iterations
            .map_or(String::new(), |cap| format!(" of at most {cap}"));
        let mut lines = vec![
            format!("{}: {}", state.name, state.reason),
            format!(
                "Prompt: {}",
                text::clip(spec.current_prompt(&run.looping), 200)
            ),
            format!("Iterations: {}{cap}", run.looping.iterations),
        ];
        let clean = |needed| format!("Clean in a row: {} of {needed}", run.looping.streak);
        lines.extend(spec.exit_confirmations.map(clean));
        lines.extend(
            state
                .hold()
                .map(|hold| format!("It is paused. To go on: {}", hold.remedy(&state))),
        );
        lines.extend(
            ipc::supervisor(&self.home)
                .is_none()
                .then(|| format!("Note: {}", ipc::Error::NotRunning)),
        );
        Ok(lines.join("\n"))
    }

    fn latest_loop(&self) -> anyhow::Result<Option<State>> {
        let world = projects::world(&self.home)?;
        let is_ours = |state: &&State| {
            matches!(state.goal, Goal::Loop(_))
                && state.lead.as_ref().is_some_and(|lead| {
                    lead.process() == Some(self.open.process)
                        || lead.conversation == self.open.conversation
                })
        };
        let loops = world
            .projects
            .values()
            .map(|state| &**state)
            .filter(is_ours);
        Ok(loops
            .max_by_key(|state| (!state.is_complete(), state.registered_at))
            .cloned())
    }
}
