//! `queue add`

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;
use chrono::Utc;
use uuid::Uuid;

use super::time;
use crate::agents;
use crate::cli::run::flags::WorkFlags;
use crate::cli::run::work::Assignment;
use crate::cli::run::{self, banner};
use crate::cli::{output, projects, status, supervisor};
use crate::model::config::ProjectConfig;
use crate::model::queue::{Issue, Outlook, QueuePosition, Terms, prompts};
use crate::model::session::account::Account;
use crate::model::text::quoted_list;
use crate::model::{Command, Env, Lead, Life, Place, Refusal, Time, World, project_stem};
use crate::platform::{Home, block_on, keeper};
use crate::views::TaskView;
use crate::workspace::{self, IssueText, Issues, LandingBranch};

const EXAMPLES: &str = "Example:
  claude-watchdog queue add \"add a cart\" --name cart --verify \"npm test\" -- --permission-mode auto
  claude-watchdog queue add --label overnight --verify \"npm test\" --pr -- --permission-mode auto";

/// Add a task for this folder's repository. It always works headless, in a worktree, and commits
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("headless", |arg| arg.hide(true)), mut_arg("worktree", |arg| arg.hide(true)), mut_arg("commit", |arg| arg.hide(true)))]
pub struct Args {
    /// Start only once this task has landed. It may be given several times
    #[arg(long, value_name = "NAME")]
    after: Vec<String>,
    /// Start no sooner than this, such as 23:30, 6am or 90m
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
    if is_from_github {
        args.work.task = Some("an issue".into());
    } else if args.work.task.is_none() && args.work.plan.is_none() {
        bail!(Refusal::usage("there is nothing to add").hint("give a task, as in `claude-watchdog queue add \"fix the tests\"`, or --plan, --issue or --label"));
    }
    args.work.commit = true;
    let env = keeper::without_passing(run::own_environment()?);
    run::world_with_imports(home)?;
    let world = projects::world_as_in_git(home)?;
    let mut work = Assignment::of(&args.work, &world)?;
    let terms = terms(&args, &work, &env)?;
    let is_here = |other: &Path| workspace::share_branches(other, &terms.repository);
    let branch = world.landing_branch(&work.config.queue.branch, terms.trunk.as_deref(), is_here);
    work.config.queue.branch.clone_from(&branch);
    world
        .require_queueable(&work.name, &terms)
        .map_err(Refusal::usage)?;
    let warnings =
        block_on(LandingBranch::new(&work.config, &terms, &env).preflight(&world.queue.landed))?
            .map_err(Refusal::usage)?;
    let lead = run::plan_lead(&args.work, &work, Place::Headless(Life::Down), &env)?;
    run::rehearse(&work.config, home, &env)?;
    warn(&lead, &work, &terms, warnings)?;

    let mut tasks = Vec::new();
    if is_from_github {
        for (issue, text) in block_on(take_issues(&args, &work.config, &world, &env))?? {
            tasks.push((for_issue(&args, &text, &world)?, Some(issue)));
        }
    } else {
        tasks.push((work, None));
    }
    supervisor::ensure_running(home)?;
    for (mut work, issue) in tasks {
        work.config.queue.branch.clone_from(&branch);
        enqueue(
            home,
            work,
            &lead,
            Terms {
                issue,
                ..terms.clone()
            },
            &env,
        )?;
    }
    writeln!(
        io::stdout(),
        "{}",
        status::overview(home)?.queue.headline(Utc::now())
    )?;
    Ok(ExitCode::SUCCESS)
}

/// Hands a task to the supervisor, which must be running, and says what it waits for.
pub fn enqueue(
    home: &Home,
    mut work: Assignment,
    lead: &Lead,
    terms: Terms,
    env: &Env,
) -> anyhow::Result<()> {
    keeper::keep(home, &terms.environment, env)?;
    work.config.checkpoints.own_output.clear();
    let start = Command::Enqueue {
        lead: Lead {
            conversation: Uuid::new_v4().to_string().into(),
            ..lead.clone()
        },
        terms: terms.into(),
    };
    let branch = work.config.queue.branch.clone();
    let name = work.create(home, start, env.clone())?;
    let world = projects::world(home)?;
    let now = Utc::now();
    let outlook = Outlook::of(&world, now, agents::profile);
    let waiting = outlook
        .task(&name)
        .filter(|task| matches!(task.position, QueuePosition::Waiting(_)));
    let why = waiting
        .map(|task| format!(" It waits: {}.", TaskView::of(task, now).reason))
        .unwrap_or_default();
    Ok(output::say(format!(
        "{name} is queued, to land on {branch}.{why}"
    ))?)
}

/// The same terms, for a task that runs with these variables.
pub fn signed_in(terms: Terms, env: &Env) -> Terms {
    Terms {
        environment: keeper::digest(env),
        credentials: Account::credentials_in(env, agents::chosen().profile()),
        ..terms
    }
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
        ..Terms::default()
    };
    Ok(signed_in(terms, env))
}

/// Says now what would otherwise show only in the night.
fn warn(
    lead: &Lead,
    work: &Assignment,
    terms: &Terms,
    mut warnings: Vec<String>,
) -> anyhow::Result<()> {
    let agent = agents::of(lead.agent);
    let mode = agent.permission_mode(lead);
    banner::warn(work, lead, mode.as_deref().or(Some("default")))?;
    let config = &work.config;
    let plan = config
        .todo_file
        .as_ref()
        .and_then(|file| dunce::canonicalize(work.folder.join(file)).ok());
    let mut unseen = workspace::uncommitted(&terms.repository)?;
    unseen.retain(|path| {
        let file = terms.repository.join(path);
        let is_brought =
            Some(&file) == plan.as_ref() || path.ends_with(agent.profile().local_settings);
        !is_brought && workspace::virtualenv_around(&file).is_none()
    });
    if !unseen.is_empty() {
        warnings.push(format!(
            "the task will not see your uncommitted changes in {}; commit them before it starts",
            quoted_list(&unseen)
        ));
    }
    if config.verify.is_none() && config.phases.iter().all(|phase| phase.verify.is_none()) {
        warnings
            .push("there is no --verify, so the task will land as \"done, not verified\"".into());
    }
    for warning in warnings {
        output::warn(warning)?;
    }
    Ok(())
}

async fn take_issues(
    args: &Args,
    config: &ProjectConfig,
    world: &World,
    env: &Env,
) -> anyhow::Result<Vec<(Issue, IssueText)>> {
    let issues = Issues::of(config, env).await?;
    if let Some(number) = args.issue {
        return Ok(vec![(issues.id(number), issues.get(number).await?)]);
    }
    let label = args.label.as_deref().unwrap_or_default();
    let mut taken = Vec::new();
    for text in issues.labelled(label).await? {
        let number = text.number;
        let issue = issues.id(text.number);
        if world.queue.issues.contains(&issue) {
            writeln!(io::stdout(), "Issue {number} was taken before.")?;
        } else if issues.is_vouched_for(number, label).await? {
            taken.push((issue, text));
        } else {
            writeln!(
                io::stderr(),
                "warning: issue {number} is left out, since nobody with write access gave it the label; to take it, use --issue {number}"
            )?;
        }
    }
    if taken.is_empty() {
        writeln!(io::stdout(), "No new open issue has the label {label:?}.")?;
    }
    Ok(taken)
}

/// Only the task's words come from the issue.
fn for_issue(args: &Args, issue: &IssueText, world: &World) -> anyhow::Result<Assignment> {
    let task = prompts::issue(
        issue.number,
        &issue.title,
        issue.body.as_deref().unwrap_or_default(),
        agents::chosen().profile().mention_sign,
    );
    let mut work = Assignment::of(
        &WorkFlags {
            task: Some(task),
            ..args.work.clone()
        },
        world,
    )?;
    if work.stem.take().is_some() {
        work.name = format!("{}-issue-{}", project_stem(&work.folder), issue.number).into();
    }
    Ok(work)
}
