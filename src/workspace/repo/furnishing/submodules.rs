//! Gives a worktree its submodules.

use std::path::Path;

use bstr::ByteSlice;

use crate::model::Env;
use crate::workspace::repo::{Git, Result, status};

/// Checks out the submodules that the person has, from their clones, so that it needs no network.
pub async fn update_submodules(top: &Path, root: &Path, env: &Env) -> Result<()> {
    let git = Git::new(root, env);
    let listing = [
        "config",
        "-z",
        "--file",
        ".gitmodules",
        "--get-regexp",
        r"^submodule\..*\.path$",
    ];
    if !root.join(".gitmodules").is_file() {
        return Ok(());
    }
    let listed = git.output(&listing).await?.stdout;
    for entry in listed.to_str_lossy().split_terminator('\0') {
        let Some((key, path)) = entry.split_once(".path\n") else {
            continue;
        };
        let original = top.join(path);
        if status::is_top(&original) && root.join(path).is_dir() {
            let url = format!("{key}.url={}", original.display());
            let update = ["submodule", "update", "--init", "--", path];
            let settings = ["-c", "protocol.file.allow=always", "-c", &url];
            git.run(&[&settings[..], &update].concat()).await?;
            Box::pin(update_submodules(&original, &root.join(path), env)).await?;
        }
    }
    Ok(())
}
