//! What a person needs from git to review a night: each task's diff, and whether the branch merges.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::branches;
use crate::model::proof::paths;
use crate::model::queue::{Queue, Task};
use crate::model::text::secrets::Secrets;
use crate::model::{Env, ProjectName, State};
use crate::platform::Home;
use crate::proof::audit::{FileChange, Work};
use crate::workspace::{Conflict, FilePatch, GitError, LandingBranch};

/// The night, as git has it.
#[derive(Default)]
pub struct Review {
    /// Those with work that waits to be merged.
    pub branches: Vec<BranchReview>,
    /// What each task has changed, its tests first.
    pub files: BTreeMap<ProjectName, Vec<FileChange>>,
}

/// One landing branch beside its base.
pub struct BranchReview {
    pub repository: PathBuf,
    pub name: String,
    pub base: String,
    pub fit: Fit,
    /// What would be merged with it, and is of no task that the report shows.
    pub others: Vec<String>,
}

/// How a landing branch would merge.
pub enum Fit {
    /// It is built on the base's latest commit.
    Forward,
    /// The base has moved on, and every change applies to it.
    Clean,
    Conflict(Conflict),
    Unreadable(String),
}

impl Review {
    /// `secrets` gives those of a task.
    pub async fn of(
        home: &Home,
        queue: &Queue,
        tasks: &[&Task<'_>],
        env: &Env,
        secrets: impl Fn(&State) -> Secrets,
    ) -> Self {
        let mut review = Self::default();
        for branch in branches(queue.landed.iter().filter(|work| work.is_on_branch()), env) {
            let read = fit(branch, queue).await;
            let (fit, others) =
                read.unwrap_or_else(|error| (Fit::Unreadable(error.to_string()), Vec::new()));
            review.branches.push(BranchReview {
                repository: branch.repository().into(),
                name: branch.name().into(),
                base: branch.base_name().unwrap_or("HEAD").into(),
                fit,
                others,
            });
        }
        for task in tasks
            .iter()
            .filter(|task| task.state.run.latest().is_some())
        {
            let secrets = secrets(task.state);
            let files = match patches(task, env).await {
                Some(patches) => changes_of_patches(patches, &secrets),
                None => Work::of_run(home, task.state, queue, &secrets)
                    .map(|work| work.files)
                    .unwrap_or_default(),
            };
            review.files.insert(task.state.name.clone(), files);
        }
        review
    }
}

async fn fit(branch: LandingBranch<'_>, queue: &Queue) -> Result<(Fit, Vec<String>), GitError> {
    let survey = branch.survey(&queue.landed).await?;
    let changes = survey.changes.iter();
    let others = changes.filter(|change| change.works.iter().all(|work| work.is_former));
    let others = others.map(|change| format!("{:.7} {}", change.span.to, change.subject));
    let fit = match branch.draft(&survey.tips.base, &survey.changes).await? {
        _ if survey.is_on_base() => Fit::Forward,
        Ok(_) => Fit::Clean,
        Err(conflict) => Fit::Conflict(conflict),
    };
    Ok((fit, others.collect()))
}

/// Of the very commits that a merge takes. `None` if the task has none that git still has.
async fn patches(task: &Task<'_>, env: &Env) -> Option<Vec<FilePatch>> {
    let works = task.landed();
    let mut all = Vec::new();
    for work in &works {
        all.extend(
            LandingBranch::of(work, env)
                .patches(&work.span)
                .await
                .ok()?,
        );
    }
    (!works.is_empty()).then_some(all)
}

fn changes_of_patches(patches: Vec<FilePatch>, secrets: &Secrets) -> Vec<FileChange> {
    let with_role = |file: FilePatch| (paths::is_test(&file.path, || None), file);
    let mut files = Vec::from_iter(patches.into_iter().map(with_role));
    files.sort_by_key(|(is_test, _)| !is_test);
    let mut room = Work::MOST_BYTES;
    let change = |(is_test, file): (bool, FilePatch)| {
        let lines = |sign| {
            let hunks = file
                .patch
                .lines()
                .skip_while(|line| !line.starts_with("@@ "));
            hunks.filter(|line| line.starts_with(sign)).count()
        };
        FileChange {
            insertions: lines('+'),
            deletions: lines('-'),
            is_harness: is_test,
            is_new_test: false,
            hunks: FileChange::shown_hunks(&file.path, &file.patch, secrets, &mut room),
            kind: file.kind,
            path: file.path,
        }
    };
    files.into_iter().map(change).collect()
}
