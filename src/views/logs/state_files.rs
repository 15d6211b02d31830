//! `registry.json` and `current-state.json`, with the field names of the PowerShell watchdog.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use crate::config::legacy::{self, SIGNATURE};
use crate::model::{State, World};
use crate::platform::put_in_place;
use crate::views::ProjectView;

/// The projects that a person registered.
pub fn registry(world: &World) -> Value {
    let registered = world
        .projects
        .values()
        .filter(|state| state.source.is_some());
    let entries = registered.map(|state| {
        let entry = json!({
            "configPath": state.source.as_deref().map(Path::to_string_lossy),
            "status": state.lifecycle(),
        });
        (state.name.to_string(), entry)
    });
    json!({SIGNATURE.0: SIGNATURE.1, "projects": entries.collect::<Map<_, _>>()})
}

pub fn current_state(world: &World, state: &State) -> Value {
    let project = ProjectView::of(state, world.budget.spent(Some(&state.name)));
    json!({
        SIGNATURE.0: SIGNATURE.1,
        "projectName": project.name,
        "state": project.state,
        "status": project.status,
        "currentPhase": project.phase,
        "todosCompleted": project.todos.completed,
        "todosRemaining": project.todos.total - project.todos.completed,
        "totalCost": project.cost.judge,
        "sessionCost": project.cost.session,
    })
}

/// Replaces the file in one step, if it differs. It is not flushed: a view can be made again,
/// and flushing would delay the event log.
pub fn save(path: &Path, contents: &Value) -> io::Result<()> {
    let text = format!("{contents:#}\n");
    let same_size = fs::metadata(path).is_ok_and(|old| old.len() == text.len() as u64);
    if same_size && fs::read(path)? == text.as_bytes() {
        return Ok(());
    }
    legacy::back_up_if_foreign(path)?;
    let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(text.as_bytes())?;
    put_in_place(draft, path)
}
