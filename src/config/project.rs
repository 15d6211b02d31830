//! `project-config.json`: the checks that a schema cannot express.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::conform::{Notes, conform};
use super::document::JsonFile;
use super::{Loaded, Problem, agent, older_keys, paths};
use crate::model::config::{PROJECT_FOLDER, ProjectConfig};

/// `repoPath` comes back canonical and `skills` and `confinement.allow` absolute. A `todoFile`
/// inside the repository comes back relative, so that it follows the session into a worktree.
pub fn load_project(path: &Path) -> Result<Loaded<ProjectConfig>, Problem> {
    let loaded = interpret(&JsonFile::read(path)?)?;
    let is_foreign = paths::is_foreign(&loaded.value.repo_path);
    let is_about_it = |warning: &&Problem| warning.key.as_deref() == Some("repoPath");
    match loaded.warnings.iter().find(is_about_it) {
        Some(warning) if is_foreign => Err(warning.clone()),
        _ => Ok(loaded),
    }
}

pub(super) fn interpret(document: &JsonFile) -> Result<Loaded<ProjectConfig>, Problem> {
    let (mut config, mut notes) = conform::<ProjectConfig>(document, older_keys::PROJECT)?;
    refuse_credentials(&config, &notes)?;
    agent::split_flags(&mut config.agent, &notes)?;
    agent::refuse_secret(&config.agent, &notes)?;
    check_limits(&config, &notes)?;
    check_commands(&config, &mut notes)?;
    check_globs(&config, &notes)?;
    check_phases(&config, &mut notes)?;
    check_templates(&config, &mut notes);
    config.repo_path = find_repository(&config.repo_path, &document.file, &mut notes)?;
    resolve_paths(&mut config, &mut notes)?;
    Ok(notes.attach_to(config))
}

/// The config is pinned in the event log, where no secret may go.
fn refuse_credentials(config: &ProjectConfig, notes: &Notes<'_>) -> Result<(), Problem> {
    let addresses = [
        ("repoUrl", &config.repo_url),
        ("github.apiUrl", &config.github.api_url),
    ];
    for (key, address) in addresses {
        if address.as_deref().is_some_and(has_credentials) {
            let message = "holds credentials; remove them, and put the token in GITHUB_TOKEN \
                           or store it with `claude-watchdog key set github`";
            return Err(notes.problem(key, message));
        }
    }
    Ok(())
}

/// An SSH user name, as in `git@host:owner/name`, is no secret.
fn has_credentials(address: &str) -> bool {
    let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
    let authority = rest.split('/').next().unwrap_or(rest);
    authority.rsplit_once('@').is_some_and(|(user, host)| {
        let is_ssh = scheme.contains("ssh") || (scheme.is_empty() && host.contains(':'));
        user.contains(':') || !is_ssh
    })
}

/// A person may write zero for "no limit", but it would stop the work at once, so it is refused.
fn check_limits(config: &ProjectConfig, notes: &Notes<'_>) -> Result<(), Problem> {
    let automation = &config.automation;
    let limits = [
        ("verifyTimeout", config.verify_timeout),
        ("automation.maxRunDuration", automation.max_run_duration),
        ("automation.stallThreshold", automation.stall_threshold),
        ("github.ciTimeout", config.github.ci_timeout),
    ];
    let message = "expected a duration above zero; for no practical limit, write 365d";
    match limits.iter().find(|(_, limit)| limit.is_zero()) {
        Some((key, _)) => Err(notes.problem(key, message)),
        None => Ok(()),
    }
}

/// JSON makes a tab of the `\t` in `"scripts\test.bat"`. No program has a tab in its name, so that
/// is refused. A control character further on, or a line break, may be meant, so it is a warning.
fn check_commands(config: &ProjectConfig, notes: &mut Notes<'_>) -> Result<(), Problem> {
    let phases = config.phases.iter().enumerate();
    let own = phases.map(|(index, phase)| (format!("phases[{index}].verify"), &phase.verify));
    let commands = [
        ("verify".into(), &config.verify),
        ("worktree.setup".into(), &config.worktree.setup),
    ];
    let message = "holds a control character, as a path does that has lost a backslash; \
                   write each \\ of a path as \\\\ or /, and join commands with &&";
    for (key, command) in commands.into_iter().chain(own) {
        let command = command.as_deref().unwrap_or_default();
        let program = command.split([' ', '\n']).next().unwrap_or_default();
        if program.contains(char::is_control) {
            return Err(notes.problem(&key, message));
        }
        if command.contains(char::is_control) {
            notes.warn(&key, message);
        }
    }
    Ok(())
}

fn check_globs(config: &ProjectConfig, notes: &Notes<'_>) -> Result<(), Problem> {
    for (key, globs) in [
        ("protectedPaths", &config.protected_paths),
        ("checkpoints.include", &config.checkpoints.include),
    ] {
        for (index, glob) in globs.iter().enumerate() {
            let key = format!("{key}[{index}]");
            if glob.contains(char::is_control) {
                return Err(notes.problem(&key, paths::BadPath::ControlCharacter));
            }
            check_glob(glob).map_err(|why| notes.problem(&key, why))?;
        }
    }
    Ok(())
}

pub fn check_glob(glob: &str) -> Result<(), String> {
    let read = globset::Glob::new(glob).map(drop);
    read.map_err(|error| format!("expected a glob such as tests/**: {}", error.kind()))
}

fn check_phases(config: &ProjectConfig, notes: &mut Notes<'_>) -> Result<(), Problem> {
    let mut names = HashSet::new();
    for (index, phase) in config.phases.iter().enumerate() {
        if !names.insert(&phase.name) {
            let message = format!("another phase is called {}; rename one", phase.name);
            return Err(notes.problem(&format!("phases[{index}].name"), message));
        }
        if phase.todo_section.is_some() && config.todo_file.is_none() {
            let key = format!("phases[{index}].todoSection");
            notes.warn(&key, "has no effect without todoFile");
        }
    }
    Ok(())
}

fn check_templates(config: &ProjectConfig, notes: &mut Notes<'_>) {
    let strategy = &config.commit_strategy;
    let templates = [
        ("branchNaming", &strategy.branch_naming, "{timestamp}"),
        (
            "commitMessageTemplate",
            &strategy.commit_message_template,
            "{summary}",
        ),
    ];
    for (key, template, own) in templates {
        let template = template.as_deref().unwrap_or_default();
        let rest = template.replace("{phase-name}", "").replace(own, "");
        if rest.contains('{') {
            let message = format!("only {{phase-name}} and {own} are filled in");
            notes.warn(&format!("commitStrategy.{key}"), message);
        }
    }
}

fn find_repository(written: &Path, file: &Path, notes: &mut Notes<'_>) -> Result<PathBuf, Problem> {
    let problem = |message: String| notes.problem("repoPath", message);
    let path = paths::expand(written).map_err(|why| problem(why.to_string()))?;
    if paths::is_foreign(&path) {
        let message = "is a Windows path; set it to the project's folder on this machine";
        notes.warn("repoPath", message);
        return Ok(path);
    }
    let file = std::path::absolute(file).map_err(|error| problem(error.to_string()))?;
    let mut base = file.parent().unwrap_or(&file);
    // From inside our own folder, both `.` and `..` can only mean the repository.
    if base.ends_with(PROJECT_FOLDER) && !path.starts_with("..") {
        base = base.parent().unwrap_or(base);
    }
    let path = base.join(path);
    let folder = dunce::canonicalize(&path).ok().filter(|path| path.is_dir());
    folder.ok_or_else(|| {
        let path = path.display();
        problem(format!("{path} is not a folder; name the project's folder"))
    })
}

fn resolve_paths(config: &mut ProjectConfig, notes: &mut Notes<'_>) -> Result<(), Problem> {
    let repository = &config.repo_path;
    if let Some(file) = &mut config.todo_file {
        let path = paths::expand(file).map_err(|error| notes.problem("todoFile", error))?;
        *file = path.strip_prefix(repository).unwrap_or(&path).to_owned();
    }
    for (index, path) in config.confinement.allow.iter_mut().enumerate() {
        let key = format!("confinement.allow[{index}]");
        let expanded = paths::expand(path).map_err(|error| notes.problem(&key, error))?;
        if expanded.to_string_lossy().contains(['*', '$']) {
            let message = "takes no glob or variable; name a folder, which stands for all in it";
            return Err(notes.problem(&key, message));
        }
        *path = repository.join(expanded);
    }
    for (index, skill) in config.skills.iter_mut().enumerate() {
        let key = format!("skills[{index}]");
        *skill = paths::expand(skill).map_err(|error| notes.problem(&key, error))?;
        if !paths::is_foreign(skill) {
            *skill = repository.join(&skill);
        }
        if !skill.join("SKILL.md").is_file() {
            let message = format!("{} holds no SKILL.md; check the path", skill.display());
            notes.warn(&key, message);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_from_ssh_user_names() {
        let cases = [
            ("github.com/owner/name", false),
            ("https://github.com/owner/name@2", false),
            ("git@github.com:owner/name.git", false),
            ("ssh://git@github.com/owner/name", false),
            ("https://token@github.com/owner/name", true),
            ("https://me:token@github.com/owner/name", true),
            ("token@github.com/owner/name", true),
            ("me:token@github.com:owner/name", true),
            ("ssh://me:password@host/owner/name", true),
        ];
        for (address, expected) in cases {
            assert_eq!(has_credentials(address), expected, "{address}");
        }
    }
}
