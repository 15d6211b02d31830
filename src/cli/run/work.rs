//! What `run` is asked to do, from its arguments and the repository's config.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::flags::WorkFlags;
use super::team::Team;
use crate::cli::{configs, output, projects};
use crate::config::plan::ParsedPlan;
use crate::model::config::{GlobalConfig, Moment, ProjectConfig};
use crate::model::{
    Command, Env, Goal, Naming, ProjectName, Refusal, State, World, check_name, project_stem,
};
use crate::supervisor::ipc::protocol::NewProject;
use crate::{config, platform, workspace};

/// The work that `run` or `queue add` was asked for, with the config that it will have.
#[derive(Clone)]
pub struct Assignment {
    pub name: ProjectName,
    /// Set if the name is this and a number, which the supervisor has the last word on.
    pub stem: Option<String>,
    /// The project exists already.
    pub is_registered: bool,
    pub task: Option<String>,
    pub config: ProjectConfig,
    /// The check of the project's config, if `--verify` has taken its place.
    pub replaced_check: Option<String>,
    /// How `--plan` was read.
    pub plan: Option<ParsedPlan>,
    pub folder: PathBuf,
    pub team: Team,
}

impl Assignment {
    pub fn of(args: &WorkFlags, world: &World, global: &GlobalConfig) -> anyhow::Result<Self> {
        let mut work = Self::as_typed(args, world)?;
        let state = world
            .projects
            .get(&work.name)
            .filter(|_| work.is_registered);
        work.team = match state.filter(|state| state.has_begun()) {
            Some(state) => Team::going_on(args, state)?,
            None => Team::of(args, &work.config.agent, &global.agent)?,
        };
        work.config.agent.name = args.agent.or(work.config.agent.name).or(global.agent.name);
        Ok(work)
    }

    fn as_typed(args: &WorkFlags, world: &World) -> anyhow::Result<Self> {
        let here = dunce::canonicalize(env::current_dir()?)?;
        if [&args.task, &args.verify]
            .into_iter()
            .flatten()
            .any(|text| text.trim().is_empty())
        {
            bail!(
                Refusal::usage("the task or --verify is empty")
                    .hint("give it some text, or leave it out")
            );
        }
        if args.task.is_none() && args.plan.is_none() {
            return Self::continuing(args, world, &here);
        }
        let stem = project_stem(&here);
        let name = args
            .name
            .clone()
            .map_or_else(|| world.numbered_name(&stem), ProjectName::from);
        check_name(&name).map_err(Refusal::usage)?;
        let mut config = match &args.sent_config {
            Some(config) => (**config).clone(),
            None => inherited(world, &here)?,
        };
        // Protected paths are relative to the project's folder, so a config that has them moves
        // the work there.
        let protects = !config.protected_paths.is_empty() && here.starts_with(&config.repo_path);
        let folder = if protects {
            config.repo_path.clone()
        } else {
            here
        };
        let list = config.todo_file.map(|list| config.repo_path.join(list));
        config = ProjectConfig {
            project_name: name.to_string(),
            repo_path: folder.clone(),
            phases: Vec::new(),
            todo_file: list.map(|list| within(&folder, list)),
            ..config
        };
        let replaced_check = config.verify.clone().filter(|_| args.verify.is_some());
        apply(args, &mut config)?;
        let plan = args.plan.as_deref().map(|file| pin_plan(file, &mut config));
        Ok(Self {
            plan: plan.transpose()?,
            replaced_check,
            name,
            stem: args.name.is_none().then_some(stem),
            is_registered: false,
            task: args.task.clone(),
            team: Team::default(),
            config,
            folder,
        })
    }

    pub fn into_project(self, start: Command, env: Option<Env>) -> NewProject {
        NewProject {
            name: self
                .stem
                .map_or(Naming::Exactly(self.name), Naming::Numbered),
            config: self.config.into(),
            goal: Goal::Plan { task: self.task },
            start,
            env,
        }
    }

    fn continuing(args: &WorkFlags, world: &World, here: &Path) -> anyhow::Result<Self> {
        let sets_limits =
            args.max_duration.is_some() || args.budget.is_some() || args.deny_after.is_some();
        let sets_proof = args.verify.is_some()
            || args.audit.is_some()
            || args.review
            || !args.protect.is_empty();
        if sets_limits || sets_proof || args.commit || args.pr {
            bail!(Refusal::usage("--verify, --max-duration, --commit and --pr, like --audit, --protect, --review, --deny-after and --budget, go with a task or --plan").hint("a registered project takes them from its config"));
        }
        let unfinished = || {
            let found = projects::find(world, None).ok();
            found.filter(|state| !state.is_complete())
        };
        let state = match &args.name {
            Some(name) => projects::find(world, Some(name.clone()))?,
            None => registered(world, here).or_else(unfinished).ok_or_else(|| {
                Refusal::usage("there is nothing to run here").hint("give a task, as in `claude-watchdog run \"fix the tests\"`, or register a project")
            })?,
        };
        if args.worktree && state.driven_lead().is_some() {
            bail!(
                Refusal::usage(format!(
                    "{} is under way in {}, and cannot move to a worktree",
                    state.name,
                    state.folder().display()
                ))
                .hint("leave out --worktree")
            );
        }
        let task = match &state.goal {
            Goal::Plan { task } => task.clone(),
            Goal::Loop(_) | Goal::Guard => None,
        };
        let folder = if state.live_run().is_some() {
            state.folder()
        } else {
            &state.config.repo_path
        };
        Ok(Self {
            name: state.name.clone(),
            stem: None,
            is_registered: true,
            plan: None,
            replaced_check: None,
            team: Team::default(),
            task,
            config: (*state.config).clone(),
            folder: folder.into(),
        })
    }
}

/// The registered project of the nearest folder around us.
fn registered<'a>(world: &'a World, here: &Path) -> Option<&'a State> {
    let around = world
        .projects
        .values()
        .filter(|state| state.source.is_some() && here.starts_with(&state.config.repo_path));
    around
        .max_by_key(|state| state.config.repo_path.components().count())
        .map(|state| &**state)
}

/// The pinned config goes first, since an agent may have edited the file.
pub fn inherited(world: &World, here: &Path) -> anyhow::Result<ProjectConfig> {
    let root = workspace::root(here);
    let mut files = [Some(here), root.as_deref()]
        .into_iter()
        .flatten()
        .map(config::project_file);
    // A repository inside a project's folder is no part of the project.
    let pinned =
        registered(world, here).filter(|state| workspace::root(&state.config.repo_path) == root);
    match (pinned, files.find(|file| file.is_file())) {
        (Some(state), _) => {
            warn_of_edits(state)?;
            Ok((*state.config).clone())
        }
        (None, Some(file)) => configs::loaded(config::load_project(&file)),
        (None, None) => Ok(ProjectConfig::default()),
    }
}

/// A person who has edited the file of a registered project expects that to count.
fn warn_of_edits(state: &State) -> anyhow::Result<()> {
    let Some(file) = state.source.as_ref().filter(|file| file.is_file()) else {
        return Ok(());
    };
    let in_file = config::load_project(file).map(|loaded| ProjectConfig {
        project_name: state.config.project_name.clone(),
        ..loaded.value
    });
    if !in_file.is_ok_and(|in_file| in_file == *state.config) {
        output::warn(format!(
            "{} has changed since it was registered, and is not read; `{}` takes the changes",
            file.display(),
            state.command_line("reload")
        ))?;
    }
    Ok(())
}

/// A file of the same checkout gets a relative path, which follows the session into a worktree.
fn within(folder: &Path, file: PathBuf) -> PathBuf {
    let top = workspace::root(folder).unwrap_or_else(|| folder.into());
    let around = folder
        .ancestors()
        .take_while(|ancestor| ancestor.starts_with(&top));
    let relative = around.enumerate().find_map(|(depth, ancestor)| {
        let up: PathBuf = std::iter::repeat_n("..", depth).collect();
        Some(up.join(file.strip_prefix(ancestor).ok()?))
    });
    relative.unwrap_or(file)
}

fn apply(args: &WorkFlags, config: &mut ProjectConfig) -> anyhow::Result<()> {
    config.verify = args.verify.clone().or(config.verify.take());
    config.automation.max_run_duration = args
        .max_duration
        .unwrap_or(config.automation.max_run_duration);
    if config.automation.max_run_duration.is_zero() {
        bail!(Refusal::usage("--max-duration is zero").hint("give a time such as 90m"));
    }
    config.audit = args.audit.unwrap_or(config.audit);
    config.automation.deny_after = args.deny_after.or(config.automation.deny_after);
    let top = workspace::root(&config.repo_path).unwrap_or_else(|| config.repo_path.clone());
    config.checkpoints.own_output = platform::own_output();
    config
        .checkpoints
        .own_output
        .retain(|file| file.starts_with(&top));
    config.review.enabled |= args.review;
    config.cost_thresholds.session_limit = args.budget.or(config.cost_thresholds.session_limit);
    for glob in &args.protect {
        config::check_glob(glob)
            .map_err(|why| Refusal::usage(format!("--protect {glob:?}: {why}")))?;
        config.protected_paths.push(glob.clone());
    }
    if args.commit || args.pr {
        config.automation.auto_commit = true;
        config.commit_strategy.frequency = Moment::PhaseCompletion;
    }
    if args.pr {
        config.commit_strategy.pr_creation = Moment::PhaseCompletion;
    }
    Ok(())
}

fn pin_plan(file: &Path, config: &mut ProjectConfig) -> anyhow::Result<ParsedPlan> {
    let reading = configs::loaded(config::plan::read(file))?;
    if let Some(problem) = reading.all_finished(file) {
        bail!(Refusal::usage(problem));
    }
    let (plan, phases) = reading.pin();
    config.plan = Some(plan);
    config.phases = phases;
    config.todo_file = Some(within(&config.repo_path, dunce::canonicalize(file)?));
    Ok(reading)
}
