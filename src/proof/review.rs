//! What the reviewer is shown of the work.

use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::audit::{FileChange, Work};
use crate::model::checkpoints::Content;
use crate::model::text::secrets::Secrets;
use crate::workspace::Workspace;

const REVIEWED_BYTES: usize = 200_000;

/// The task, and the phase's changes up to `content`, without secrets.
pub async fn review_brief(workspace: &Workspace, content: Content) -> Value {
    let own = workspace.clone();
    let changes = spawn_blocking(move || changes(&own, content)).await;
    let mut room = REVIEWED_BYTES;
    let files = changes.ok().flatten().into_iter().flatten().map(|file| {
        let diff = file.hunks.filter(|hunks| hunks.len() <= room);
        room -= diff.as_ref().map_or(0, String::len);
        json!({"path": file.path, "change": file.kind.to_string(), "diff": diff})
    });
    let state = &workspace.state;
    json!({
        "task": state.task(),
        "phase": state.phase_config(),
        "background": state.config.plan.as_ref().map(|plan| &plan.background),
        "todos": state.todos,
        "check": state.checks(),
        "files": files.collect::<Vec<_>>(),
    })
}

fn changes(workspace: &Workspace, content: Content) -> Option<Vec<FileChange>> {
    let mut secrets = Secrets::default();
    secrets.learn_env(&workspace.env);
    let state = &workspace.state;
    let store = workspace.store();
    let ledger = store.ledger().ok()?;
    let first = ledger.opening(state.run_id(), state.phase_index())?;
    let work = Work::between(&store, first, ledger.holding(content)?, state, &secrets);
    Some(work.ok()?.files)
}
