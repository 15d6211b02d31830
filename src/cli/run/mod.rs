//! `run`

pub(super) mod banner;
pub(super) mod flags;
mod progress;
pub(super) mod work;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use anyhow::bail;

use self::flags::WorkFlags;
use self::work::Assignment;
use super::exit::usage;
use super::follow::Follower;
use super::{attach, configs, lead, projects, supervisor, upgrade};
use crate::agents::claude;
use crate::agents::claude::flags::Flags;
use crate::agents::claude::session::{self, tmux};
use crate::agents::claude::settings::Hooks;
use crate::config::legacy::REGISTRY_FILE;
use crate::journal;
use crate::model::config::ProjectConfig;
use crate::model::queue::Worktree;
use crate::model::{Command, Env, Lead, LeadKind, Life, Place, ProjectName, World, text};
use crate::platform::{Home, block_on, process};
use crate::proof::check;
use crate::supervisor::ipc::protocol::Request;
use crate::workspace::repo;

/// tmux covers the banner and its warnings. The session starts meanwhile.
const TIME_TO_READ: Duration = Duration::from_secs(3);
const EXAMPLES: &str = "Example:
  claude-watchdog run \"make the tests pass\" --verify \"cargo test\"
  claude-watchdog run --plan PLAN.md --pr -- --permission-mode auto";

/// Start Claude Code in this folder, and keep it working until the work is proved done
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    work: WorkFlags,
}

pub fn run(Args { work: args }: Args) -> anyhow::Result<ExitCode> {
    let (home, env) = (Home::from_env()?, own_environment()?);
    let global = configs::global_config(&home)?;
    let world = world_with_imports(&home)?;
    let mut work = Assignment::of(&args, &world)?;
    let place = if args.headless || !attach::is_at_terminal() {
        Place::Headless(Life::Down)
    } else {
        Place::Terminal(Life::Down)
    };
    let mut lead = plan_lead(&args, &work, place, &env)?;
    let mut making = None;
    if args.worktree {
        home.create()?;
        making = Some(repo::announce_making(&home.worktrees())?);
        let worktree = block_on(make_worktree(&work, &home, &env))??;
        work.folder.clone_from(&worktree.folder);
        (lead.folder, lead.slot) = (worktree.folder, Some(worktree.slot));
    } else {
        // The supervisor would refuse too, but only after the banner.
        world
            .require_free(&work.name, &work.folder, &repo::share_checkout)
            .map_err(anyhow::Error::msg)?;
    }
    let kind = lead.kind();
    let in_force = flags_in_force(&work, &world, &lead);
    let mode = in_force.permission_mode(&configs::claude_dir()?, &work.folder);
    banner::print(&work, kind, mode, &global)?;

    upgrade::ensure_running(&home)?;
    let events = Follower::from_now(&home)?;
    let name = begin(&home, work, lead, env.clone())?;
    drop(making);
    match kind {
        LeadKind::Terminal => open_terminal(&home, name.into(), &env, events),
        LeadKind::Headless | LeadKind::Web => progress::show(&home, &name, events),
    }
}

/// Refuses now what would stop the work later.
pub(super) fn plan_lead(
    args: &WorkFlags,
    work: &Assignment,
    place: Place,
    env: &Env,
) -> anyhow::Result<Lead> {
    let (config_dir, flags) = (configs::claude_dir()?, Flags::parse(&args.flags));
    flags
        .settings(&work.folder, &Hooks::new(&env::current_exe()?, None))
        .map_err(usage)?;
    block_on(repo::preflight(&work.config, env))??;
    Ok(session::planned_lead(
        place,
        &work.folder,
        &config_dir,
        &flags,
        env,
    ))
}

/// The PowerShell watchdog's projects are taken over when a supervisor first starts.
pub(super) fn world_with_imports(home: &Home) -> anyhow::Result<World> {
    if journal::head(home)?.is_none() && home.join(REGISTRY_FILE).exists() {
        upgrade::ensure_running(home)?;
    }
    projects::world(home)
}

fn flags_in_force(work: &Assignment, world: &World, planned: &Lead) -> Flags {
    match world.projects.get(&work.name) {
        Some(state) if work.is_registered => {
            Flags::parse(&state.lead_after_run(planned.clone()).arguments)
        }
        _ => Flags::parse(&planned.arguments),
    }
}

/// The supervisor works in another folder, so a relative program is made absolute here.
pub(super) fn own_environment() -> anyhow::Result<Env> {
    let mut env = process::own_environment();
    let program = claude::program(&env)?;
    if let Some(named) = env.get_mut("WATCHDOG_CLAUDE_BIN") {
        *named = program.to_string_lossy().into();
    }
    Ok(env)
}

async fn make_worktree(work: &Assignment, home: &Home, env: &Env) -> anyhow::Result<Worktree> {
    let config = ProjectConfig {
        repo_path: work.folder.clone(),
        ..work.config.clone()
    };
    let worktree = repo::reserve_worktree(&config, "HEAD", &home.worktrees(), env).await?;
    repo::check_out(&worktree, &config, env).await?;
    if let Some(command) = &config.worktree.setup {
        writeln!(
            io::stdout(),
            "Setting up the worktree: {}",
            text::one_line(command)
        )?;
    }
    let mut env = claude::launch_env(env);
    env.extend(repo::slot_variables(worktree.slot));
    if let Err(output) = check::Pool::new(home)
        .set_up(&config, &worktree.folder, env)
        .await
    {
        bail!(
            "worktree.setup failed, so no session was started; correct it, and run this again. The worktree is {}\n{output}",
            worktree.root.display()
        );
    }
    Ok(worktree)
}

fn begin(home: &Home, work: Assignment, lead: Lead, env: Env) -> anyhow::Result<ProjectName> {
    let start = Command::Run(lead);
    if work.is_registered {
        supervisor::ask(
            home,
            &Request::Command {
                project: work.name.clone(),
                command: start.into(),
                env: Some(env),
            },
        )?;
        return Ok(work.name);
    }
    work.create(home, start, env)
}

/// In tmux, so that the session outlives this terminal. Inside tmux, or without it, right here.
fn open_terminal(
    home: &Home,
    name: String,
    env: &Env,
    events: Follower,
) -> anyhow::Result<ExitCode> {
    progress::await_baseline(home, &name, events)?;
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
    let argv = session::tmux_command(&env::current_exe()?, home.path(), &name);
    // A server that starts now must not hand a session's marks to the person's other windows.
    let env = claude::launch_env(env);
    let window = tmux::Launch {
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
    progress::after_detach(home, &name)
}
