//! What git's filters need to work in a worktree.

use std::path::{Path, PathBuf};

use super::{failure, ignoring};
use crate::model::Env;
use crate::workspace::relocation::redirection::Move;
use crate::workspace::relocation::transfer::Transfer;
use crate::workspace::repo::{Git, Result, blocking};
use crate::workspace::worktrees::find_program;

/// The folders of keys that a filter seeks in each worktree's own git folder.
const KEYS: [&str; 1] = ["git-crypt"];
/// Words of the shell that may stand before a filter's program.
const PREFIXES: [&str; 3] = ["exec", "env", "command"];

/// Gives a worktree that was added with `--no-checkout` its files. A filter may need its keys for
/// that, which are copied first. `project` is the person's folder.
pub async fn check_out_with_keys(project: &Path, root: &Path, env: &Env) -> Result<()> {
    bring_keys(project, root).await?;
    let checkout = ["checkout", "--quiet", "--force", "--no-recurse-submodules"];
    Git::new(root, env).run(&checkout).await.map(drop)
}

async fn bring_keys(project: &Path, root: &Path) -> Result<()> {
    let folders = [project, root].map(Path::to_owned);
    blocking(move || {
        let question = ["rev-parse", "--absolute-git-dir"];
        let [from, to] = folders.map(|folder| Git::local(&folder).run_blocking(&question));
        let git_folder = Move {
            from: from?.into(),
            to: to?.into(),
        };
        let keys = KEYS
            .map(|name| git_folder.from.join(name).join("keys"))
            .into();
        let transfer = Transfer::list(git_folder, keys, &[]);
        transfer
            .and_then(|transfer| transfer.copy_files())
            .map_err(failure)
    })
    .await
}

/// The filters in use whose programs a worktree with the variables `env` cannot start. None is run,
/// since that may download gigabytes.
pub fn shortcomings(top: &Path, env: &Env) -> Vec<String> {
    let git = Git::at_top(top);
    let question = [
        "config",
        "-z",
        "--get-regexp",
        r"^filter\..*\.(smudge|clean|process)$",
    ];
    let settings = git.run_blocking(&question).unwrap_or_default();
    let is_tracked = |file: &Path| {
        let mut kept = ignoring::files(top, "--cached").into_iter().flatten();
        kept.any(|path| top.join(path) == top.join(file))
    };
    let can_start = |program: &str| match PathBuf::from(program) {
        // Only a shell can tell what these stand for.
        _ if program.contains(['$', '~', '(', '{']) => true,
        path if path.is_absolute() => path.exists(),
        path if path.iter().count() > 1 => is_tracked(&path),
        _ => find_program(program, env).is_some(),
    };
    let warning = |setting: &str| {
        let (key, command) = setting.strip_prefix("filter.")?.split_once('\n')?;
        let (name, _) = key.rsplit_once('.')?;
        let mut words = shell_words::split(command).ok()?.into_iter();
        let program =
            words.find(|word| !PREFIXES.contains(&word.as_str()) && !word.contains('='))?;
        let is_used = || {
            let files = git.run_blocking(&["ls-files", &format!(":(attr:filter={name})")]);
            files.is_ok_and(|files| !files.is_empty())
        };
        (!can_start(&program) && is_used()).then(|| {
            format!(
                "git's filter {name} cannot run in a worktree, which will not find `{program}`; \
                 install that, or give its full path in the git config filter.{name}"
            )
        })
    };
    let mut warnings = Vec::from_iter(settings.split_terminator('\0').filter_map(warning));
    warnings.dedup();
    warnings
}
