//! `queue merge`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, io};

use anyhow::bail;

use super::lander;
use super::morning::{self, names_of};
use crate::cli::server::Offer;
use crate::cli::{output, projects};
use crate::model::queue::{Flaw, LandedWork, QueueEntry, Sighting};
use crate::model::text::count;
use crate::model::{Env, Refusal, State, World, command_line, program};
use crate::platform::{Home, process};
use crate::proof::landing::{self, Lander, Obstruction};
use crate::workspace::{self, BranchSurvey, Conflict, LandingBranch, Mirror, Original};

/// Merge landed tasks into this branch, if their checks pass
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  claude-watchdog queue merge\n  claude-watchdog queue merge cart"
)]
pub struct Args {
    /// These tasks and what they come after; by default, all that have landed from this branch
    #[arg(value_name = "NAME")]
    pub(super) names: Vec<String>,
}

pub fn run(home: &Home, args: &Args) -> anyhow::Result<ExitCode> {
    let world = projects::persons_world(home)?;
    let here = workspace::root(&dunce::canonicalize(env::current_dir()?)?);
    for host in here.iter().flat_map(|root| Original::hosts_of(root)) {
        let program = program(Some(&host));
        output::say(format!(
            "This checkout has sent tasks to {host}. To merge those: {program} queue merge"
        ))?;
    }
    morning::require_known(&world, &args.names)?;
    let repository = repository(&world, &args.names, here)?;
    let mut works = world
        .queue
        .landed
        .iter()
        .filter(|work| work.terms.repository == repository);
    if let Some(host) = works.find_map(|work| work.terms.host()) {
        let program = program(Some(host));
        bail!(
            Refusal::usage("that work is for a checkout on another machine")
                .hint(format!("run `{program} queue merge` there"))
        );
    }
    let merging = lander::with(home, async |lander| {
        merge(lander, &repository, &args.names).await
    });
    morning::exit_code(merging.and_then(|sightings| morning::record(home, sightings)))
}

/// That of the first task that is named, or else the one that we are in.
fn repository(world: &World, names: &[String], here: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    let mut works = world.queue.landed.iter();
    let named = works.rfind(|work| names.first().is_some_and(|name| work.task == name.as_str()));
    let repository = named.map(|work| work.terms.repository.clone()).or(here);
    Ok(repository.ok_or_else(|| {
        Refusal::usage("this folder is in no git repository")
            .hint("run it in your checkout, or name a task")
    })?)
}

async fn merge(
    lander: &Lander<'_>,
    repository: &Path,
    names: &[String],
) -> anyhow::Result<Vec<Sighting>> {
    let env = process::own_environment();
    let checkout = lander.clean_checkout(repository).await?;
    let (world, mut sightings) = projects::surveyed(lander.home).await?;
    let works = chosen(&world, repository, names)?;
    let Some(merge) = PlannedMerge::of(&world, works, repository, names, &env).await? else {
        output::say("Nothing has landed here that is not merged.")?;
        return Ok(sightings);
    };
    let merged = lander
        .merge(
            &checkout,
            merge.branch,
            &merge.survey,
            merge.named.as_deref(),
        )
        .await;
    let merged = merged.map_err(|error| merge.refusal(&world, error))?;

    say_merged(&names_of(merge.taken()), repository, &merged.commit)?;
    let branch = merge.branch.name();
    if let Some(why) = merged.rest_stays {
        output::warn(format!("{branch} stays as it was: {why}"))?;
    }
    if merge.left() > 0 {
        output::say(format!(
            "{branch} still has {}.",
            count(merge.left(), "task")
        ))?;
    }
    sightings.extend(landing::sightings(&world.queue, &env).await);
    Ok(sightings)
}

pub fn say_merged(names: &str, repository: &Path, commit: &str) -> io::Result<()> {
    let into = workspace::branch(repository).unwrap_or("HEAD".into());
    output::say(format!(
        "Merged {names} into {into}, which is now at {commit:.7}."
    ))
}

/// Proves the merge for the checkout that `mirror` stands for. `None` if there is nothing to merge.
pub fn offer(home: &Home, mirror: &Mirror, names: &[String]) -> anyhow::Result<Option<Offer>> {
    let repository = dunce::canonicalize(&mirror.root)?;
    morning::require_known(&projects::persons_world(home)?, names)?;
    lander::with(home, async |lander| {
        let env = process::own_environment();
        let checkout = lander.clean_checkout(&repository).await?;
        let (world, _) = projects::surveyed(home).await?;
        let works = chosen(&world, &repository, names)?;
        if let Some(work) = works
            .iter()
            .find(|work| work.terms.repository != repository)
        {
            let cause = format!("{} was added from another checkout", work.task);
            bail!(Refusal::unfit(cause).hint("merge it there"));
        }
        let Some(merge) = PlannedMerge::of(&world, works, &repository, names, &env).await? else {
            return Ok(None);
        };
        let span = lander
            .offer(
                &checkout,
                merge.branch,
                &merge.survey,
                merge.named.as_deref(),
            )
            .await;
        let span = span.map_err(|error| merge.refusal(&world, error))?;
        Ok(Some(Offer {
            uses_lfs: mirror.offer(&span)?,
            left: merge.left(),
            span,
            names: names_of(merge.taken()),
        }))
    })
}

/// What a merge is to take from a landing branch, for this machine or for a laptop.
struct PlannedMerge<'a> {
    branch: LandingBranch<'a>,
    survey: BranchSurvey<'a>,
    /// `None` takes the whole branch.
    named: Option<Vec<&'a LandedWork>>,
}

impl<'a> PlannedMerge<'a> {
    /// `works` are those that `names` have chosen. `None` if there is nothing to merge.
    async fn of(
        world: &'a World,
        works: Vec<&'a LandedWork>,
        repository: &Path,
        names: &[String],
        env: &'a Env,
    ) -> anyhow::Result<Option<Self>> {
        let Some(branch) = current_branch(&works, repository, names, env).await? else {
            return Ok(None);
        };
        let merge = Self {
            branch,
            survey: branch.survey(&world.queue.landed).await?,
            named: (!names.is_empty()).then_some(works),
        };
        require_finished(world, merge.taken(), names)?;
        Ok(Some(merge))
    }

    fn taken(&self) -> &[&'a LandedWork] {
        self.named.as_ref().unwrap_or(&self.survey.on_branch)
    }

    /// How many tasks stay on the branch.
    fn left(&self) -> usize {
        self.survey.on_branch.len() - self.taken().len()
    }

    fn refusal(&self, world: &World, error: anyhow::Error) -> anyhow::Error {
        let what = format!("{} cannot be merged", names_of(self.taken()));
        morning::refusal(&what, error, |why| remedy(world, why))
    }
}

/// The unmerged work of these tasks and of what they come after, or else all of the repository's.
fn chosen<'a>(
    world: &'a World,
    repository: &Path,
    names: &[String],
) -> anyhow::Result<Vec<&'a LandedWork>> {
    let mut works = Vec::from_iter(world.queue.landed.iter().filter(|work| work.is_on_branch()));
    if let Some(name) = names
        .iter()
        .find(|name| works.iter().all(|work| work.task != name.as_str()))
    {
        bail!(if world.queue.has_landed(name) {
            Refusal::unfit(format!("{name} is merged already"))
        } else {
            Refusal::unfit(format!("{name} has not landed")).hint(format!(
                "`{}` shows where it stands",
                command_line("why", name, world.host_of(name))
            ))
        });
    }
    if names.is_empty() {
        works.retain(|work| work.terms.repository == repository);
        return Ok(works);
    }
    let mut wanted = Vec::from_iter(names.iter().map(String::as_str));
    // A task lands after those that it comes after, unless one of them has landed again since.
    loop {
        let needing = works
            .iter()
            .filter(|work| wanted.contains(&work.task.as_str()));
        let needed = needing.flat_map(|work| {
            work.terms
                .after
                .iter()
                .map(move |name| (name, work.branch()))
        });
        let more = needed.filter(|(name, branch)| {
            !wanted.contains(&name.as_str())
                && works
                    .iter()
                    .any(|work| work.task == **name && work.branch() == *branch)
        });
        let Some((name, _)) = more.into_iter().next() else {
            break;
        };
        wanted.push(name);
    }
    works.retain(|work| wanted.contains(&work.task.as_str()));
    Ok(works)
}

/// Work that the person has asked to have changed is taken only by its name.
fn require_finished(world: &World, taken: &[&LandedWork], names: &[String]) -> Result<(), Refusal> {
    let is_followed_up = |work: &LandedWork| {
        let task = world.projects.get(&work.task).filter(|_| !work.is_former);
        // A run ends a moment after its landing.
        let has_landed = |task: &State| task.entry.as_ref().is_some_and(QueueEntry::has_landed);
        task.is_some_and(|task| !task.is_complete() && !has_landed(task))
    };
    let is_named = |work: &LandedWork| names.iter().any(|name| work.task == name.as_str());
    let Some(work) = taken
        .iter()
        .find(|work| is_followed_up(work) && !is_named(work))
    else {
        return Ok(());
    };
    let name = &work.task;
    Err(Refusal::unfit(format!("{name} has a follow-up that is not finished, so nothing is merged")).hint(format!(
        "`{}` shows where it stands. Let it finish, or name the tasks to merge: if you name {name}, it is taken without the follow-up",
        command_line("why", name, world.host_of(name))
    )))
}

/// The landing branch of the branch that is checked out. `None` if there is no work at all.
async fn current_branch<'a>(
    works: &[&'a LandedWork],
    repository: &Path,
    names: &[String],
    env: &'a Env,
) -> anyhow::Result<Option<LandingBranch<'a>>> {
    let current = workspace::branch_at_work(repository);
    let (mut fitting, mut elsewhere) = (Vec::new(), Vec::new());
    for branch in landing::branches(works.iter().copied(), env) {
        // Work whose base branch is gone may go wherever the person is.
        let fits = branch.repository() == repository
            && (branch.base_name() == current.as_deref() || !branch.tips().await?.has_base_branch);
        if fits {
            fitting.push(branch)
        } else {
            elsewhere.push(branch)
        }
    }
    fitting.sort_by_key(|branch| branch.base_name() != current.as_deref());
    let is_enough =
        !fitting.is_empty() && (names.is_empty() || fitting.len() + elsewhere.len() == 1);
    match elsewhere.first().or(fitting.get(1)) {
        Some(other) if !is_enough => {
            let base = other.base_name().unwrap_or("HEAD");
            // Nobody works in a server's mirror, which follows the checkout that sent it.
            let is_sent = works.iter().any(|work| work.terms.host().is_some());
            let place = if is_sent {
                "the checkout that sent it".into()
            } else {
                other.repository().to_string_lossy()
            };
            let cause = format!("the work on {} is for {base} in {place}", other.name());
            bail!(Refusal::unfit(cause).hint(format!(
                "run `git switch {base}` there, and merge it by itself"
            )))
        }
        _ => Ok(fitting.first().copied()),
    }
}

fn remedy(world: &World, obstruction: &Obstruction) -> String {
    let anew = |task: &str| {
        format!(
            "unless your own commits broke that, have it done anew on your commits with `{}`, or drop it; if it builds on a task that you left out, name that too",
            command_line("queue retry", task, world.host_of(task))
        )
    };
    match obstruction {
        Obstruction::Conflict(Conflict {
            task: Some(task), ..
        })
        | Obstruction::Flaw(Flaw::CheckFails {
            task: Some(task), ..
        }) => anew(task),
        Obstruction::Conflict(_) => "merge the branch with git".into(),
        Obstruction::Flaw(_) => "merge the tasks one at a time, to see which it is".into(),
        Obstruction::Joined(_) => "merge the whole branch".into(),
    }
}
