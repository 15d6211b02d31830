//! Removes what forgotten projects have left in the home.
//!
//! Invariant: nothing goes that holds work, that a session still uses, or that we did not make.
//! The files are listed before the projects are read, so those of a new project are never taken.

mod purge;

use std::fs;
use std::path::{Path, PathBuf};

pub use self::purge::purge;
use crate::agents::{self, LaunchFile};
use crate::config::legacy::STATE_FILE;
use crate::model::config::ProjectConfig;
use crate::model::queue::WorktreeState;
use crate::model::{Env, LeadKind, State, World};
use crate::platform::{Home, process};
use crate::workspace::{self, Disused};

/// Something of a project that is no longer known.
pub struct Remnant {
    pub path: PathBuf,
    kind: RemnantKind,
}

enum RemnantKind {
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
            RemnantKind::Kept(why) => Some(why),
            RemnantKind::Logs | RemnantKind::File | RemnantKind::Worktree(_) => None,
        }
    }

    pub fn was_of(&self, project: &State) -> bool {
        match self.kind {
            RemnantKind::Logs | RemnantKind::File => owner(&self.path) == project.name.as_str(),
            RemnantKind::Worktree(_) | RemnantKind::Kept(_) => uses(project, &self.path),
        }
    }

    /// Gives the folder that now has the files that were nowhere else, if it had any.
    pub async fn remove(&self, home: &Home, env: &Env) -> anyhow::Result<Option<PathBuf>> {
        match &self.kind {
            RemnantKind::Logs => purge::clear_project(&self.path)?,
            RemnantKind::File => fs::remove_file(&self.path)?,
            RemnantKind::Worktree(worktree) => return Ok(worktree.remove(home, env).await?),
            RemnantKind::Kept(_) => {}
        }
        Ok(None)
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

    let is_unused = |remnant: &Remnant| {
        !world.projects.contains_key(&*owner(&remnant.path)) && !given.contains(&remnant.path)
    };
    let mut remnants = Vec::from_iter(files.into_iter().filter(is_unused));
    let usual = ProjectConfig::default();
    let configs = (world.projects.values().map(|state| &*state.config))
        .chain(world.queue.landed.iter().map(|work| &*work.config))
        .chain([&usual]);
    let landing = configs.map(|config| &*config.queue.branch).collect();
    for path in worktrees {
        if world.projects.values().any(|state| uses(state, &path)) {
            continue;
        }
        let kind = match Disused::inspect(&path, &landing, env).await {
            Ok(None) => continue,
            _ if sessions
                .iter()
                .any(|session| session.folder.starts_with(&path)) =>
            {
                RemnantKind::Kept("a session is open in it".into())
            }
            Ok(Some(worktree)) => match worktree.unlanded {
                Some(what) => RemnantKind::Kept(format!("it has {what}")),
                None => RemnantKind::Worktree(worktree),
            },
            Err(error) => RemnantKind::Kept(error.to_string()),
        };
        remnants.push(Remnant { path, kind });
    }
    Ok(remnants)
}

pub(super) fn entries(folder: PathBuf) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort();
    paths
}

/// The home may hold a person's own folders of these names, so each is known by what is in it.
fn files(home: &Home) -> Vec<Remnant> {
    let mut logs = entries(home.join("projects"));
    logs.retain(|folder| {
        folder.join(STATE_FILE).exists() || folder.join(crate::views::logs::ACTIVITY).exists()
    });
    let mut files = entries(LaunchFile::folder(home));
    files.retain(|file| match LaunchFile::parse(&file.to_string_lossy()) {
        Some((LaunchFile::Settings, _)) => agents::interactive().is_our_settings_file(file),
        other => other.is_some(),
    });
    let mut pictures = entries(home.join("screenshots"));
    pictures.retain(|picture| logs.iter().any(|folder| owner(folder) == owner(picture)));
    let logs = logs.into_iter().map(|path| (path, RemnantKind::Logs));
    let files = files
        .into_iter()
        .chain(pictures)
        .map(|path| (path, RemnantKind::File));
    let remnant = |(path, kind)| Remnant { path, kind };
    logs.chain(files).map(remnant).collect()
}

/// The name of the project that a log folder, a settings file or a screenshot is for.
fn owner(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_folder = path
        .parent()
        .is_some_and(|parent| parent.ends_with("projects"));
    let stem = LaunchFile::parse(&name).map(|(_, project)| project);
    let stem = stem.or(name.strip_suffix(".png")).filter(|_| !is_folder);
    stem.unwrap_or(&name).into()
}

/// A worktree is made before its project exists, and would look unused. So none are listed while
/// one is being made.
fn worktrees(home: &Home) -> Vec<PathBuf> {
    let folders = home
        .worktree_folders()
        .into_iter()
        .chain([home.web_checkouts()]);
    let all = Vec::from_iter(folders.map(entries));
    if workspace::is_making(&home.worktrees()) {
        return Vec::new();
    }
    let checkouts = all
        .into_iter()
        .flatten()
        .filter(|folder| folder.join(".git").is_file());
    checkouts
        .filter_map(|folder| dunce::canonicalize(folder).ok())
        .collect()
}

fn uses(project: &State, worktree: &Path) -> bool {
    let own = project
        .entry
        .as_ref()
        .and_then(|entry| match &entry.worktree {
            WorktreeState::Reserved(worktree)
            | WorktreeState::Ready(worktree)
            | WorktreeState::Kept { worktree, .. } => Some(worktree),
            WorktreeState::None => None,
        });
    let web = project
        .lead
        .as_ref()
        .filter(|lead| lead.kind() == LeadKind::Web);
    project.folder().starts_with(worktree)
        || project.config.repo_path.starts_with(worktree)
        || own.is_some_and(|own| own.root == worktree)
        || web.is_some_and(|lead| worktree.ends_with(lead.conversation.as_str()))
}
