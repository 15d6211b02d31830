//! Gives a worktree the person's plan.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::ignoring::hide_file;
use crate::config::plan::tag_file;
use crate::model::config::ProjectConfig;
use crate::workspace::repo::{Error, Git, Result};

/// The plan may not be committed, or not as it stands now.
pub fn copy_plan(config: &ProjectConfig, folder: &Path) -> Result<()> {
    let Some(plan) = config.todo_file.as_ref().filter(|file| file.is_relative()) else {
        return Ok(());
    };
    let original = config.repo_path.join(plan);
    let own = folder.join(plan);
    let unchanged = ["diff", "--quiet", "HEAD", "--", &plan.to_string_lossy()];
    let is_committed = own.exists()
        && Git::local(&config.repo_path)
            .run_blocking(&unchanged)
            .is_ok();
    if is_committed || !original.is_file() {
        return Ok(());
    }
    let made = own.parent().map_or(Ok(()), fs::create_dir_all);
    let copied = made.and_then(|()| fs::copy(&original, &own));
    copied.map(drop).map_err(Error::at(&original))
}

/// Taskmaster's own commands must work on the tag that the plan was read with. The person may have
/// moved on to another since, and the committed file may name a third.
pub fn select_tag(config: &ProjectConfig, root: &Path, folder: &Path) -> Result<()> {
    let tag = config.plan.as_ref().and_then(|plan| plan.tag.as_deref());
    let plan = config.todo_file.as_ref().filter(|file| file.is_relative());
    let file = plan.and_then(|plan| tag_file(&folder.join(plan)));
    let Some((tag, file)) = tag.zip(file.filter(|file| file.starts_with(root))) else {
        return Ok(());
    };
    let state = fs::read(&file)
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok());
    let mut state = state.filter(Value::is_object).unwrap_or(json!({}));
    if state["currentTag"].as_str().unwrap_or("master") == tag {
        return Ok(());
    }
    state["currentTag"] = tag.into();
    fs::write(&file, format!("{state:#}\n")).map_err(Error::at(&file))?;
    hide_file(root, &file)
}
