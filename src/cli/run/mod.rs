//! `run`

pub(super) mod banner;
pub(super) mod flags;
mod progress;
pub(super) mod team;
pub(super) mod work;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use anyhow::bail;

use self::flags::WorkFlags;
use self::work::Assignment;
use super::follow::EventFeed;
use super::{attach, configs, lead, output, projects, supervisor};
use crate::agents::{self, tmux};
use crate::config::legacy::REGISTRY_FILE;
use crate::model::config::ProjectConfig;
use crate::model::queue::Worktree;
use crate::model::{Command, Env, Lead, LeadKind, Life, Place, ProjectName, Refusal, World, text};
use crate::platform::{Home, block_on, process};
use crate::proof::check;
use crate::supervisor::ipc::protocol::SocketRequest;
use crate::workspace::{Preview, WorktreeEnv};
use crate::{journal, workspace};

/// tmux will cover the banner and its warnings, so the person gets this long to read them.
const TIME_TO_READ: Duration = Duration::from_secs(3);
const EXAMPLES: &str = "Example:
  claude-watchdog run \"make the tests pass\" --verify \"cargo test\"
  claude-watchdog run --plan PLAN.md --pr -- --permission-mode auto
  claude-watchdog run \"port the parser\" --agent codex --fallback claude -- --sandbox workspace-write";

/// Start an agent here, and keep it at a task until that is done
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    work: WorkFlags,
}

pub fn run(Args { work: args }: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let env = own_environment();
    let global = configs::global_config(&home)?;
    import_registry(&home)?;
    let world = projects::world(&home)?;
    let mut work = Assignment::of(&args, &world, &global)?;
    let place = if args.headless || !attach::is_at_terminal() {
        Place::Headless(Life::Down)
    } else {
        Place::Terminal(Life::Down)
    };
    let mut lead = plan_lead(&work, place, &env)?;
    let mut making = None;
    if args.worktree {
        let parent = workspace::make_worktree_folder(&home)?;
        making = Some(workspace::announce_making(&parent)?);
        let worktree = block_on(make_worktree(&work, &lead, &home, &env))??;
        work.folder.clone_from(&worktree.folder);
        (lead.folder, lead.slot) = (worktree.folder, Some(worktree.slot));
    } else {
        // The supervisor would refuse too, but only after the banner.
        world.require_free(&work.name, &work.folder, &workspace::share_checkout)?;
    }
    let kind = lead.kind();
    banner::print(&work, &lead_in_force(&work, &world, &lead), &global)?;

    supervisor::ensure_running(&home)?;
    let events = EventFeed::from_now(&home)?;
    let name = begin(&home, work, lead, env.clone())?;
    drop(making);
    match kind {
        LeadKind::Terminal => open_terminal(&home, name.into(), &env, events),
        LeadKind::Headless | LeadKind::Web => progress::show(&home, &name, events),
    }
}

/// Refuses now what would stop the work later.
pub(super) fn plan_lead(work: &Assignment, place: Place, env: &Env) -> anyhow::Result<Lead> {
    let lead = work.team.plan_lead(place, &work.folder, env)?;
    block_on(workspace::preflight(&work.config, env))??;
    Ok(lead)
}

/// The PowerShell watchdog's projects are taken over when a supervisor first starts.
pub(super) fn import_registry(home: &Home) -> anyhow::Result<()> {
    if journal::head(home)?.is_none() && home.join(REGISTRY_FILE).exists() {
        supervisor::ensure_running(home)?;
    }
    Ok(())
}

/// A run that goes on may keep the flags that it had.
fn lead_in_force(work: &Assignment, world: &World, planned: &Lead) -> Lead {
    let mut lead = planned.clone();
    if let Some(state) = world
        .projects
        .get(&work.name)
        .filter(|_| work.is_registered)
    {
        lead.arguments = state.lead_after_run(planned.clone()).arguments;
    }
    lead
}

/// The supervisor works in another folder, so a relative program is made absolute here.
pub(super) fn own_environment() -> Env {
    let mut env = process::own_environment();
    agents::locate_all(&mut env);
    env
}

/// Says how a worktree will be set up and what it will lack, or refuses if it cannot be set up.
pub(super) fn preview_worktree(
    config: &ProjectConfig,
    lead: &Lead,
    home: &Home,
    env: &Env,
) -> anyhow::Result<()> {
    let preview = Preview::of(config, home, env, agents::profile(lead.agent))?;
    if let Some(command) = preview.set_up {
        output::say(format!(
            "Its worktree is set up with: {}",
            text::one_line(&command)
        ))?;
    }
    Ok(preview.warnings.into_iter().try_for_each(output::warn)?)
}

async fn make_worktree(
    work: &Assignment,
    lead: &Lead,
    home: &Home,
    env: &Env,
) -> anyhow::Result<Worktree> {
    let config = ProjectConfig {
        repo_path: work.folder.clone(),
        ..work.config.clone()
    };
    let agent = agents::of(lead.agent);
    preview_worktree(&config, lead, home, env)?;
    let worktree = workspace::reserve_worktree(&config, "HEAD", &home.worktrees(), env).await?;
    let folder = &worktree.folder;
    let own = WorktreeEnv::new(&work.folder, folder, env);
    let variables = || own.variables(worktree.slot, agent.profile());
    workspace::check_out(&worktree, &config, &variables(), agent.profile()).await?;
    let pool = check::Pool::new(home);
    let run = async |config: &ProjectConfig, env| pool.set_up(None, config, folder, env).await;
    let lead = Lead {
        folder: folder.clone(),
        ..lead.clone()
    };
    if let Err(output) =
        workspace::set_up(&config, folder, agent.command_env(&lead, &variables()), run).await
    {
        bail!(
            Refusal::unavailable("worktree.setup failed, so no session was started").hint(format!(
                "correct it, and run this again. The worktree is {}\n{output}",
                worktree.root.display()
            ))
        );
    }
    Ok(worktree)
}

fn begin(home: &Home, work: Assignment, lead: Lead, env: Env) -> anyhow::Result<ProjectName> {
    let start = Command::Run(lead);
    if work.is_registered {
        supervisor::ask(
            home,
            &SocketRequest::Command {
                project: work.name.clone(),
                command: start.into(),
                env: Some(env),
            },
        )?;
        return Ok(work.name);
    }
    let (name, warning) = supervisor::create(home, work.into_project(start, Some(env)))?;
    warning.print()?;
    Ok(name)
}

/// In tmux, so that the session outlives this terminal. Inside tmux, or without it, right here.
fn open_terminal(
    home: &Home,
    name: String,
    env: &Env,
    mut events: EventFeed,
) -> anyhow::Result<ExitCode> {
    progress::await_baseline(home, &name, &mut events)?;
    let world = projects::world(home)?;
    let state = projects::find(&world, Some(name.clone()))?;
    if state.lead.as_ref().is_some_and(|lead| !lead.is_down()) {
        return attach::attach(home, state);
    }
    if let Some(code) = progress::outcome(state)? {
        return Ok(code);
    }
    if env.contains_key("TMUX") || !tmux::is_installed(env) {
        return lead::offer(home, name);
    }
    let argv = tmux::lead_command(&env::current_exe()?, home.path(), &name);
    // A server that starts now must not hand a session's marks to the person's other windows.
    let env = agents::of(state.agent()).child_env(env);
    let window = tmux::NewWindow {
        name: &name,
        argv: &argv,
        folder: state.folder(),
        env: &env,
    };
    match block_on(tmux::open_session(&window))? {
        Ok(opened) => {
            writeln!(
                io::stdout(),
                "Opening Claude Code in tmux. {} d leaves it at work.",
                opened.prefix
            )?;
            thread::sleep(TIME_TO_READ);
            opened.pane.attach_command().status()?;
        }
        Err(error) => {
            writeln!(
                io::stderr(),
                "warning: {error}; opening Claude Code here instead"
            )?;
            return lead::offer(home, name);
        }
    }
    progress::show_missed_warnings(&name, &mut events)?;
    progress::after_detach(home, &name)
}
