//! Chooses the command that gives a worktree its dependencies, and has it run.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use super::environment::{PYTHON_VARIABLE, find_program};
use super::installers::{ECOSYSTEMS, Ecosystem, Installer, ProjectFiles, package_folders};
use super::python::PythonProject;
use super::virtualenv;
use crate::model::config::ProjectConfig;
use crate::model::{Env, Refusal};
use crate::platform::spawn_blocking;
use crate::workspace::relocation::kinds::{CARGO_FOLDERS, name_of};
use crate::workspace::relocation::redirection::rebase;
use crate::workspace::repo::{self, Byproducts, Writer, furnishing};

/// The `worktree.setup` that runs nothing.
const NONE: &str = "none";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// The set-up that a project's files ask for: a step for each language and folder.
pub struct SetUp {
    steps: Vec<Step>,
}

struct Step {
    ecosystem: &'static Ecosystem,
    installer: &'static Installer,
    program: String,
    command: String,
    runner: String,
}

/// What the choice depends on.
struct Chooser<'a> {
    files: ProjectFiles,
    /// The project's folder, from the top.
    folder: PathBuf,
    checks: String,
    env: &'a Env,
}

impl SetUp {
    /// For a first config, so files that are not committed yet count too. It blocks.
    pub fn propose(project: &Path, check: Option<&str>) -> Result<Self, Refusal> {
        let env = Env::new();
        let mut chooser = Chooser::new(project, project, check.unwrap_or_default().into(), &env);
        if let Some(kept) = &mut chooser.files.kept {
            kept.extend(
                furnishing::files(&chooser.files.top, "--others")
                    .into_iter()
                    .flatten(),
            );
        }
        chooser.choose()
    }

    /// The config's command, or else the one for the files in `folder`, whose programs `env` must
    /// have. `folder` is the worktree's, or the person's while there is no worktree. It blocks.
    pub fn command_for(
        config: &ProjectConfig,
        folder: &Path,
        env: &Env,
    ) -> Result<Option<String>, Refusal> {
        if let Some(own) = &config.worktree.setup {
            return Ok(Some(own.clone()).filter(|own| own.trim() != NONE));
        }
        let chosen =
            Chooser::new(&config.repo_path, folder, checks(config).join("\n"), env).choose()?;
        let mut steps = chosen.steps.iter();
        match steps.find(|step| find_program(&step.program, env).is_none()) {
            None => Ok(chosen.command()),
            Some(Step { installer, program, .. }) => Err(Refusal::usage(format!(
                "a worktree of this project is set up with {}, and `{program}` is not on the PATH",
                installer.name
            ))
            .hint("install it outside your checkout and its virtualenv, or set worktree.setup in the config to your command, or to \"none\"")),
        }
    }

    pub fn command(&self) -> Option<String> {
        let commands = Vec::from_iter(self.steps.iter().map(|step| step.command.as_str()));
        (!commands.is_empty()).then(|| commands.join(" && "))
    }

    /// What stands before the command that runs this language's tests, such as `uv run `.
    pub fn runner(&self, language: &str) -> Option<&str> {
        let step = self
            .steps
            .iter()
            .find(|step| step.ecosystem.language == language)?;
        Some(&step.runner)
    }
}

/// The commands of the project's check, and of each phase's.
pub fn checks(config: &ProjectConfig) -> Vec<&str> {
    let of_phases = config.phases.iter().map(|phase| &phase.verify);
    let all = of_phases.chain([&config.verify]).flatten();
    all.map(String::as_str).collect()
}

impl<'a> Chooser<'a> {
    fn new(project: &Path, folder: &Path, checks: String, env: &'a Env) -> Self {
        let top = repo::root(folder).unwrap_or_else(|| folder.into());
        let real = dunce::canonicalize(folder).unwrap_or_else(|_| folder.into());
        Self {
            folder: rebase(&real, &top, Path::new("")),
            files: ProjectFiles {
                kept: furnishing::files(&top, "--cached").map(BTreeSet::from_iter),
                theirs: repo::root(project).unwrap_or_else(|| project.into()),
                top,
            },
            checks,
            env,
        }
    }

    fn choose(&self) -> Result<SetUp, Refusal> {
        let mut steps = Vec::new();
        for ecosystem in ECOSYSTEMS.iter() {
            let around = ecosystem.home_of(&self.files, &self.folder);
            let parts = self.parts_in_use(ecosystem);
            let parts = parts
                .iter()
                .filter_map(|part| ecosystem.home_of(&self.files, part));
            for folder in BTreeSet::from_iter(around.into_iter().chain(parts)) {
                steps.push(self.step(ecosystem, folder)?);
            }
        }
        Ok(SetUp { steps })
    }

    /// Subfolders such as `frontend`, which a check names, or in which the person has installed.
    /// Others may be examples or a web site, whose set-up could only fail the task.
    fn parts_in_use(&self, ecosystem: &Ecosystem) -> Vec<PathBuf> {
        let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let words = BTreeSet::from_iter(self.checks.split(|c| !is_in_name(c)));
        let is_in_use = |part: &PathBuf| {
            let theirs = self.files.theirs.join(part);
            let is_installed = ecosystem
                .makes
                .iter()
                .any(|made| theirs.join(made).is_dir());
            (is_installed || words.contains(name_of(part)))
                && ecosystem.is_project(&self.files, part)
        };
        let entries = self
            .files
            .top
            .join(&self.folder)
            .read_dir()
            .into_iter()
            .flatten();
        let parts = entries
            .flatten()
            .map(|entry| self.folder.join(entry.file_name()));
        parts.filter(is_in_use).collect()
    }

    fn step(&self, ecosystem: &'static Ecosystem, folder: &Path) -> Result<Step, Refusal> {
        let (installer, command) = ecosystem.choose(&self.files, folder)?;
        let mut project = PythonProject::read(&self.files, folder, &ecosystem.requirements);
        // Many projects leave it to tox or CI to install their runner.
        if self.checks.contains("pytest") {
            project.pip_installs.push("pytest".into());
        }
        // The new virtualenv takes the name of the person's, since a check may call it by that.
        let theirs = virtualenv::directly_in(&self.files.theirs.join(folder));
        let venv = theirs.as_deref().map_or(virtualenv::USUAL_NAME, name_of);
        let pip = [venv, virtualenv::PROGRAMS, "python"].join(MAIN_SEPARATOR_STR);
        let python = self.env.get(PYTHON_VARIABLE).map_or(PYTHON, String::as_str);
        let mut command = command
            .replace("{venv}", venv)
            .replace(
                "{installs}",
                &each(
                    &format!(" && {pip} -m pip install {{}}"),
                    &project.pip_installs,
                ),
            )
            .replace("{python}", &shell_word(python));
        command += &each(&installer.extra, &project.extras);
        command += &each(&installer.group, &project.groups);
        let way = match self.folder.strip_prefix(folder) {
            Ok(beneath) => beneath.iter().map(|_| "..").collect(),
            Err(_) => rebase(folder, &self.folder, Path::new("")),
        };
        if way != Path::new("") {
            command = format!("(cd {} && {command})", shell_word(&way.to_string_lossy()));
        }
        // A virtualenv that is not activated has the only copy of the tests' runner.
        let runner = match &theirs {
            Some(_) if command.contains(&pip) && way == Path::new("") => format!("{pip} -m "),
            _ => installer.runner.clone(),
        };
        Ok(Step {
            runner,
            ecosystem,
            installer,
            program: installer.program.replace("{python}", python),
            command,
        })
    }
}

/// The pattern once for each word, which takes the place of `{}`.
fn each(pattern: &str, words: &[impl AsRef<str>]) -> String {
    let filled = words
        .iter()
        .map(|word| pattern.replace("{}", word.as_ref()));
    filled.collect()
}

fn shell_word(path: &str) -> String {
    if cfg!(windows) && path != PYTHON {
        format!("\"{path}\"")
    } else {
        shell_words::quote(path).into()
    }
}

/// Sets up the worktree whose project is in `folder`, and whose variables are `env`. `run` is given
/// a config in which `worktree.setup` is the command. An error is the end of what went wrong.
pub async fn set_up(
    config: &ProjectConfig,
    folder: &Path,
    env: Env,
    run: impl AsyncFnOnce(&ProjectConfig, Env) -> Result<(), String>,
) -> Result<(), String> {
    let target = env.get(CARGO_FOLDERS[0]).map(|target| folder.join(target));
    let running = async {
        let has_run = set_up_unnoted(config, folder, env, run).await?;
        let folder = folder.to_owned();
        let hiding = spawn_blocking(move || hide_products(&folder, has_run, target));
        let hidden = hiding.await.map_err(|fault| fault.to_string())?;
        hidden.map_err(|error| error.to_string())
    };
    Byproducts::noting(folder, Writer::Preparation, running).await
}

/// The same where nothing is committed, so that it does not matter what it writes. Returns whether
/// there was a command.
pub async fn set_up_unnoted(
    config: &ProjectConfig,
    folder: &Path,
    mut env: Env,
    run: impl AsyncFnOnce(&ProjectConfig, Env) -> Result<(), String>,
) -> Result<bool, String> {
    let given = (config.clone(), folder.to_owned(), env.clone());
    let choosing = spawn_blocking(move || {
        let (mut config, folder, env) = given;
        config.worktree.setup = SetUp::command_for(&config, &folder, &env)?;
        Ok::<_, Refusal>(config)
    });
    let config = choosing.await.map_err(|fault| fault.to_string())?;
    let config = config.map_err(|refusal| refusal.to_string())?;
    env.extend(
        ECOSYSTEMS
            .iter()
            .flat_map(|ecosystem| ecosystem.variables.clone()),
    );
    run(&config, env).await?;
    Ok(config.worktree.setup.is_some())
}

/// The person may keep their virtualenv or Cargo's `target` elsewhere, and so have no rule to ignore it.
fn hide_products(folder: &Path, has_run: bool, target: Option<PathBuf>) -> repo::Result<()> {
    let Some(root) = repo::root(folder) else {
        return Ok(());
    };
    let is_product = |path: &PathBuf| {
        let mut names = package_folders();
        let name = name_of(path);
        names.any(|made| name == made || made.starts_with('.') && name.ends_with(made))
    };
    let has_cargo = || {
        let mut kept = furnishing::files(&root, "--cached").into_iter().flatten();
        kept.any(|file| file.ends_with("Cargo.toml"))
    };
    let target = target.filter(|target| target.starts_with(&root) && has_cargo());
    let products = furnishing::untracked_folders(&root)?
        .into_iter()
        .filter(|folder| has_run && is_product(folder));
    products
        .chain(target)
        .try_for_each(|made| furnishing::hide_folder(&root, &made))
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
