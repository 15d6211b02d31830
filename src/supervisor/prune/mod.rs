//! Removes what forgotten projects have left in the home.
//!
//! Invariant: nothing goes that holds work, that a session still uses, or that we did not make.
//! The files are listed before the projects are read, so those of a new project are never taken.

mod purge;

use std::fs;
use std::path::{Path, PathBuf};

pub use self::purge::purge;
use crate::agents;
use crate::config::legacy::STATE_FILE;
use crate::model::queue::WorktreeState;
use crate::model::{Env, LeadKind, State, World};
use crate::platform::{Home, process};
use crate::workspace::{self, Disused};

/// Something of a project that is no longer known.
pub struct Remnant {
    pub path: PathBuf,
    kind: Kind,
}

enum Kind {
    Logs,
    File,
    Worktree(Disused),
    /// With the reason.
    Kept(String),
}

impl Remnant {
    /// Why it has to stay, if it does.
    pub fn obstacle(&self) -> Option<&str> {
        match &self.kind {
            Kind::Kept(why) => Some(why),
            Kind::Logs | Kind::File | Kind::Worktree(_) => None,
        }
    }

    pub fn was_of(&self, project: &State) -> bool {
        match self.kind {
            Kind::Logs | Kind::File => owner(&self.path) == project.name.as_str(),
            Kind::Worktree(_) | Kind::Kept(_) => uses(project, &self.path),
        }
    }

    pub async fn remove(&self, env: &Env) -> anyhow::Result<()> {
        match &self.kind {
            Kind::Logs => purge::clear_project(&self.path),
            Kind::File => Ok(fs::remove_file(&self.path)?),
            Kind::Worktree(worktree) => Ok(worktree.remove(env).await?),
            Kind::Kept(_) => Ok(()),
        }
    }
}

/// It blocks, and waits for git.
pub async fn find_remnants(
    home: &Home,
    world: impl FnOnce() -> anyhow::Result<World>,
    env: &Env,
) -> anyhow::Result<Vec<Remnant>> {
    let files = files(home);
    let worktrees = worktrees(home);
    let world = world()?;
    let agent = agents::interactive();
    let sessions = agent
        .config_dir(env)
        .map(|config_dir| agent.open_sessions(&config_dir));
    let sessions = sessions.unwrap_or_default();
    let given = sessions
        .iter()
        .filter_map(|session| process::arguments(session.process));
    let given = Vec::from_iter(given.flatten().map(PathBuf::from));

    let is_unused =
        |it: &Remnant| !world.projects.contains_key(&*owner(&it.path)) && !given.contains(&it.path);
    let mut remnants = Vec::from_iter(files.into_iter().filter(is_unused));
    for path in worktrees {
        if world.projects.values().any(|it| uses(it, &path)) {
            continue;
        }
        let kind = match Disused::inspect(&path, env).await {
            Ok(None) => continue,
            _ if sessions
                .iter()
                .any(|session| session.folder.starts_with(&path)) =>
            {
                Kind::Kept("a session is open in it".into())
            }
            Ok(Some(worktree)) => match worktree.unlanded {
                Some(what) => Kind::Kept(format!("it has {what}")),
                None => Kind::Worktree(worktree),
            },
            Err(error) => Kind::Kept(error.to_string()),
        };
        remnants.push(Remnant { path, kind });
    }
    Ok(remnants)
}

fn entries(folder: PathBuf) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|it| it.path()));
    paths.sort();
    paths
}

/// The home may hold a person's own folders of these names, so each is known by what is in it.
fn files(home: &Home) -> Vec<Remnant> {
    let mut logs = entries(home.join("projects"));
    logs.retain(|it| {
        it.join(STATE_FILE).exists() || it.join(crate::views::logs::ACTIVITY).exists()
    });
    let mut files = entries(home.join("settings"));
    files.retain(|it| {
        it.to_string_lossy().ends_with(".prompt.md")
            || agents::interactive().is_our_settings_file(it)
    });
    let mut pictures = entries(home.join("screenshots"));
    pictures.retain(|it| logs.iter().any(|folder| owner(folder) == owner(it)));
    let logs = logs.into_iter().map(|path| (path, Kind::Logs));
    let files = files.into_iter().chain(pictures).map(|it| (it, Kind::File));
    let remnant = |(path, kind)| Remnant { path, kind };
    logs.chain(files).map(remnant).collect()
}

/// The name of the project that a log folder, a settings file or a screenshot is for.
fn owner(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_folder = path.parent().is_some_and(|it| it.ends_with("projects"));
    let endings = [".json", ".prompt.md", ".png"].into_iter();
    let stem = endings
        .filter(|_| !is_folder)
        .find_map(|it| name.strip_suffix(it));
    stem.unwrap_or(&name).into()
}

/// None are listed while one is being made for a project that does not exist yet.
fn worktrees(home: &Home) -> Vec<PathBuf> {
    let all = [home.worktrees(), home.web_checkouts()].map(entries);
    if workspace::is_making(&home.worktrees()) {
        return Vec::new();
    }
    let checkouts = all
        .into_iter()
        .flatten()
        .filter(|it| it.join(".git").is_file());
    checkouts
        .filter_map(|it| dunce::canonicalize(it).ok())
        .collect()
}

fn uses(project: &State, worktree: &Path) -> bool {
    let own = project.entry.as_ref().and_then(|it| match &it.worktree {
        WorktreeState::Reserved(worktree)
        | WorktreeState::Ready(worktree)
        | WorktreeState::Kept { worktree, .. } => Some(worktree),
        WorktreeState::None => None,
    });
    let web = project
        .lead
        .as_ref()
        .filter(|it| it.kind() == LeadKind::Web);
    project.folder().starts_with(worktree)
        || project.config.repo_path.starts_with(worktree)
        || own.is_some_and(|it| it.root == worktree)
        || web.is_some_and(|it| worktree.ends_with(it.conversation.as_str()))
}
