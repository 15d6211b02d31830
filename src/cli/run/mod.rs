//! `run`

mod banner;
mod progress;
mod work;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, thread};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use self::work::Assignment;
use super::exit::usage;
use super::follow::Follower;
use super::{attach, configs, lead, projects, supervisor};
use crate::claude;
use crate::claude::flags::Flags;
use crate::claude::settings::Hooks;
use crate::config::legacy::REGISTRY_FILE;
use crate::ipc::protocol::{NewProject, Request};
use crate::model::config::{AuditMode, duration};
use crate::model::{Command, Env, Goal, Lead, LeadKind, Life, Naming, Place, ProjectName, World};
use crate::platform::{Home, block_on, process};
use crate::sessions::{self, tmux};
use crate::{ipc, journal, repo};

/// tmux covers the banner and its warnings. The session starts meanwhile.
const TIME_TO_READ: Duration = Duration::from_secs(3);
const EXAMPLES: &str = "Example:
  claude-watchdog run \"make the tests pass\" --verify \"cargo test\"
  claude-watchdog run --plan PLAN.md --pr -- --permission-mode auto";

/// Start Claude Code in this folder, and keep it working until the work is proved done
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to do. With no task and no plan, this folder's registered project begins or continues
    task: Option<String>,
    /// A shell command that exits 0 once the work is done
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// A plan to work through: Markdown, a prd.json or Taskmaster's tasks.json. `plan check` shows how it is read
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The project's name; by default, the folder's and a number
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// Pause after this much work, such as 90m [default: 8h]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    max_duration: Option<Duration>,
    /// Pause once the session and its reviewer have cost this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    budget: Option<f64>,
    /// Decline a permission prompt or a question that nobody answers for this long, such as 10m
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    deny_after: Option<Duration>,
    /// Whether changes to the tests are audited. With `strict`, any changed test needs a person [default: on]
    #[arg(long, value_name = "MODE", value_parser = audit_mode())]
    audit: Option<AuditMode>,
    /// Files that the session must leave unchanged. It may be given several times
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Have a second model read the task and the diff before the work is called done
    #[arg(long)]
    review: bool,
    /// Have each finished phase committed
    #[arg(long)]
    commit: bool,
    /// Commit and push each phase, open its pull request, and wait for its CI
    #[arg(long)]
    pr: bool,
    /// Work in a new git worktree, beside whatever happens in this checkout
    #[arg(long)]
    worktree: bool,
    /// Show progress here instead of Claude Code, and exit 0 when done or 3 when a person is needed
    #[arg(long)]
    headless: bool,
    /// Passed on to Claude Code
    #[arg(last = true, value_name = "CLAUDE_FLAGS")]
    flags: Vec<String>,
}

fn audit_mode() -> impl TypedValueParser<Value = AuditMode> {
    PossibleValuesParser::new(AuditMode::VARIANTS).try_map(|word| word.parse::<AuditMode>())
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount
        .filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
        .ok_or("expected an amount above zero, such as 5 or 2.50")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (home, env) = (Home::from_env()?, own_environment()?);
    let global = configs::global_config(&home)?;
    let world = world_with_imports(&home)?;
    let mut work = Assignment::of(&args, &world)?;
    let config_dir = configs::claude_dir()?;
    let flags = Flags::parse(&args.flags);
    flags
        .settings(&work.folder, &Hooks::new(&env::current_exe()?, None))
        .map_err(usage)?;
    block_on(repo::preflight(&work.config, &env))??;
    if args.worktree {
        move_to_worktree(&mut work, &home, &env)?;
    } else {
        // The supervisor would refuse too, but only after the banner.
        world
            .require_free(&work.name, &work.folder, &repo::share_checkout)
            .map_err(anyhow::Error::msg)?;
    }
    let place = if args.headless || !attach::is_at_terminal() {
        Place::Headless(Life::Down)
    } else {
        Place::Terminal(Life::Down)
    };
    let lead = sessions::planned_lead(place, &work.folder, &config_dir, &flags, &env);
    let kind = lead.kind();
    let in_force = flags_in_force(&work, &world, &lead);
    let mode = in_force.permission_mode(&config_dir, &work.folder);
    banner::print(&work, kind, mode, &global)?;

    ipc::ensure_running(&home)?;
    let events = Follower::from_now(&home)?;
    let name = begin(&home, work, lead, env.clone())?;
    match kind {
        LeadKind::Terminal => open_terminal(&home, name.into(), &env, events),
        LeadKind::Headless | LeadKind::Web => progress::show(&home, &name, events),
    }
}

/// The PowerShell watchdog's projects are taken over when a supervisor first starts.
fn world_with_imports(home: &Home) -> anyhow::Result<World> {
    if journal::head(home)?.is_none() && home.join(REGISTRY_FILE).exists() {
        ipc::ensure_running(home)?;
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
fn own_environment() -> anyhow::Result<Env> {
    let mut env = process::own_environment();
    let program = claude::program(&env)?;
    if let Some(named) = env.get_mut("WATCHDOG_CLAUDE_BIN") {
        *named = program.to_string_lossy().into();
    }
    Ok(env)
}

fn move_to_worktree(work: &mut Assignment, home: &Home, env: &Env) -> anyhow::Result<()> {
    let folder = block_on(repo::add_worktree(
        &work.folder,
        &home.join("worktrees"),
        &work.name,
        env,
    ))??;
    // The list may not be committed, or not as it stands now.
    if let Some(list) = work
        .config
        .todo_file
        .as_ref()
        .filter(|list| list.is_relative() && work.folder.join(list).is_file())
    {
        let copy = folder.join(list);
        copy.parent().map(fs::create_dir_all).transpose()?;
        fs::copy(work.folder.join(list), copy)?;
    }
    work.folder = dunce::canonicalize(folder)?;
    Ok(())
}

fn begin(home: &Home, work: Assignment, lead: Lead, env: Env) -> anyhow::Result<ProjectName> {
    let (start, env) = (Command::Run(lead), Some(env));
    if work.is_registered {
        supervisor::ask(
            home,
            &Request::Command {
                project: work.name.clone(),
                command: start.into(),
                env,
            },
        )?;
        return Ok(work.name);
    }
    let name = work
        .stem
        .map_or(Naming::Exactly(work.name), Naming::Numbered);
    let new = NewProject {
        name,
        config: work.config.into(),
        goal: Goal::Plan { task: work.task },
        start,
        env,
    };
    let (name, warning) = supervisor::create(home, new)?;
    warning.print()?;
    Ok(name)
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
    let argv = sessions::tmux_command(&env::current_exe()?, home.path(), &name);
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
                "Opening Claude Code in tmux. Ctrl-b d leaves it at work."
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
