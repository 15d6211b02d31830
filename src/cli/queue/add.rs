//! `queue add`

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;

use super::handover::{self, NewWork};
use super::{check, file, issues};
use crate::agents;
use crate::cli::output::NEEDS_PERSON;
use crate::cli::run::flags::WorkFlags;
use crate::cli::run::work::Assignment;
use crate::cli::run::{self, banner};
use crate::cli::server::SentSettings;
use crate::cli::{attach, configs, output, projects, supervisor, time};
use crate::model::queue::{Sender, Terms};
use crate::model::text::quoted_list;
use crate::model::{Env, Lead, Life, Place, Refusal, Time, World};
use crate::platform::{Home, block_on, keeper};
use crate::workspace::{self, LandingBranch};

const EXAMPLES: &str = "Example:
  claude-watchdog queue add \"add a cart\" --name cart --verify \"npm test\" -- --permission-mode auto
  claude-watchdog queue add --file tonight.md --ask
  claude-watchdog queue add --label overnight --verify \"npm test\" --pr -- --permission-mode auto";

/// Add tasks for this repository. Each works headless, in a worktree, and commits
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("headless", |arg| arg.hide(true)), mut_arg("worktree", |arg| arg.hide(true)), mut_arg("commit", |arg| arg.hide(true)))]
pub struct Args {
    /// Add a task for each ## section of this Markdown file, or else for each open item of its list
    #[arg(long, value_name = "FILE", conflicts_with_all = ["task", "plan", "name", "issue", "label"])]
    file: Option<PathBuf>,
    /// First try each task's set-up and check, and have a session that can only read ask what it leaves open
    #[arg(long)]
    ask: bool,
    /// Start only once this task has landed. It may be given several times
    #[arg(long, value_name = "NAME")]
    after: Vec<String>,
    /// Start no sooner than this, such as 23:30, 6am, "2027-01-05 02:00" or 90m
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    at: Option<Time>,
    /// Take the task from this GitHub issue
    #[arg(long, value_name = "N", value_parser = issue_number, conflicts_with_all = ["task", "plan", "label"])]
    issue: Option<u64>,
    /// Add a task for each open GitHub issue to which someone with write access gave this label
    #[arg(long, value_name = "LABEL", value_parser = label, conflicts_with_all = ["task", "plan", "name"])]
    label: Option<String>,
    #[command(flatten)]
    work: WorkFlags,
    /// Set if the command has come from another machine.
    #[arg(skip)]
    pub(super) sent: Option<SentSettings>,
}

impl Args {
    pub(super) fn files(&self) -> Vec<&Path> {
        let given = self.file.iter().chain(&self.work.plan);
        given.map(PathBuf::as_path).collect()
    }

    fn sender(&self) -> Option<&Sender> {
        self.sent.as_ref().map(|sent| &sent.sender)
    }
}

fn issue_number(text: &str) -> Result<u64, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| "expected an issue's number, such as 12")
}

/// To GitHub, no label means every issue, and a comma parts two labels.
fn label(text: &str) -> Result<String, &'static str> {
    let is_one = !text.trim().is_empty() && !text.contains(',');
    is_one
        .then(|| text.trim().into())
        .ok_or("expected one label, with no comma in it")
}

pub fn run(home: &Home, mut args: Args) -> anyhow::Result<ExitCode> {
    let is_from_github = args.issue.is_some() || args.label.is_some();
    if is_from_github || args.file.is_some() {
        args.work.task = Some("to be read".into());
    } else if args.work.task.is_none() && args.work.plan.is_none() {
        bail!(Refusal::usage("there is nothing to add").hint("give a task, as in `claude-watchdog queue add \"fix the tests\"`, or --file, --plan, --issue or --label"));
    }
    if let Some(file) = args
        .work
        .task
        .as_ref()
        .filter(|task| Path::new(task).is_file())
    {
        output::warn(format!(
            "the task is just the word {file:?}; to add the tasks in that file, drop this one and give --file"
        ))?;
    }
    args.work.commit = true;
    args.work.sent_config = args.sent.as_ref().map(|sent| sent.config.clone());
    if handover::repeat_of(home, args.sender())?.is_some() {
        return Ok(ExitCode::SUCCESS);
    }
    let env = keeper::without_passing(run::own_environment());
    run::import_registry(home)?;
    let world = projects::world_as_in_git(home)?;
    projects::require_person(&world)?;
    let (shared, warnings) = shared_part(home, &args, &world, &env)?;
    let lead = run::plan_lead(&shared.work, Place::Headless(Life::Down), &env)?;
    let mut tasks = if let Some(file) = &args.file {
        file::read(file, &shared, &world)?
    } else if is_from_github {
        let label = args.label.as_deref().unwrap_or_default();
        issues::read(args.issue, label, &shared, &world, &env)?
    } else {
        vec![NewWork::new(shared.work.clone(), shared.terms.clone())]
    };
    run::preview_worktree(&shared.work.config, &lead, home, &env)?;
    let is_checked = args.ask || args.file.is_some() && attach::is_at_terminal();
    warn_of_unseen_files(&args, &lead, &shared, warnings)?;
    if !is_checked {
        warn_of_stops(&lead, &tasks)?;
    }

    supervisor::ensure_running(home)?;
    handover::renew_limits(home, args.sent.as_ref().map(|sent| &sent.limits))?;
    if !is_checked || tasks.is_empty() {
        return handover::enqueue(home, tasks, &lead, &env).map(|_| ExitCode::SUCCESS);
    }
    let Some(mut evening) = file::check(home, &mut tasks, &lead, &env, args.ask)? else {
        output::say("Nothing was added. Mend that, and give this command again.")?;
        return Ok(ExitCode::from(NEEDS_PERSON));
    };
    let names = handover::enqueue(home, tasks, &lead, &env)?;
    evening
        .tasks
        .iter_mut()
        .zip(names)
        .for_each(|(task, name)| task.name = name);
    check::conclude(home, &evening)
}

/// What the command line and the config give to each task, and the warnings about its landing branch.
fn shared_part(
    home: &Home,
    args: &Args,
    world: &World,
    env: &Env,
) -> anyhow::Result<(NewWork, Vec<String>)> {
    let mut work = Assignment::of(&args.work, world, &configs::global_config(home)?)?;
    let terms = terms(args, &work, env)?;
    let is_here = |other: &Path| workspace::share_branches(other, &terms.repository);
    work.config.queue.branch =
        world.landing_branch(&work.config.queue.branch, terms.trunk.as_deref(), is_here);
    world
        .require_queueable(&work.name, &terms)
        .map_err(Refusal::usage)?;
    let branch = LandingBranch::new(&work.config, &terms, env);
    let warnings = block_on(branch.preflight(&world.queue.landed))?.map_err(Refusal::usage)?;
    Ok((NewWork::new(work, terms), warnings))
}

fn terms(args: &Args, work: &Assignment, env: &Env) -> anyhow::Result<Terms> {
    let repository = workspace::root(&work.folder).ok_or_else(|| {
        Refusal::usage(format!(
            "{} is no git repository, and a task needs one to land in",
            work.folder.display()
        ))
        .hint("run `git init` and make a first commit, or use `run`")
    })?;
    let terms = Terms {
        after: args.after.iter().map(|name| name.as_str().into()).collect(),
        not_before: args.at,
        trunk: workspace::branch_at_work(&repository),
        repository,
        project_check: work.replaced_check.clone(),
        sender: args.sender().cloned(),
        ..Terms::default()
    };
    Ok(handover::signed_in(terms, work.team.first.agent, env))
}

/// Warns of permission prompts and of a missing check, where no rehearsal will.
fn warn_of_stops(lead: &Lead, tasks: &[NewWork]) -> io::Result<()> {
    banner::prompts_of(lead).map_or(Ok(()), output::warn)?;
    let lacks_check = |task: &NewWork| {
        let config = &task.work.config;
        config.verify.is_none() && config.phases.iter().all(|phase| phase.verify.is_none())
    };
    if tasks.iter().any(lacks_check) {
        output::warn("there is no --verify, so a task will land as \"done, not verified\"")?;
    }
    Ok(())
}

fn warn_of_unseen_files(
    args: &Args,
    lead: &Lead,
    shared: &NewWork,
    mut warnings: Vec<String>,
) -> anyhow::Result<()> {
    let NewWork { work, terms, .. } = shared;
    configs::warn_of_unmatched_globs(&work.folder, &work.config)?;
    let plan = work
        .config
        .todo_file
        .as_ref()
        .map(|file| work.folder.join(file));
    let read = plan.iter().chain(&args.file).flat_map(dunce::canonicalize);
    let read = Vec::from_iter(read);
    let local_settings = agents::profile(lead.agent).local_settings;
    // A mirror's own changes are those that were sent, and the laptop has warned of the person's.
    if args.sent.is_none() {
        warnings.extend(unseen_files(&terms.repository, &read, local_settings)?);
    }
    Ok(warnings.into_iter().try_for_each(output::warn)?)
}

/// A warning of the uncommitted changes. The files `read` are brought, and so are the agent's
/// `local_settings`, unless that is empty. `.worktreeinclude` is read from the checkout.
pub fn unseen_files(
    repository: &Path,
    read: &[PathBuf],
    local_settings: &str,
) -> anyhow::Result<Option<String>> {
    let mut unseen = workspace::uncommitted(repository)?;
    unseen.retain(|path| {
        let file = repository.join(path);
        let is_settings = !local_settings.is_empty() && path.ends_with(local_settings);
        let is_read = read.contains(&file) || path == ".worktreeinclude";
        !is_read && !is_settings && workspace::virtualenv_around(&file).is_none()
    });
    Ok((!unseen.is_empty()).then(|| {
        format!(
            "the task will not see your uncommitted changes in {}; commit them before it starts",
            quoted_list(&unseen)
        )
    }))
}
