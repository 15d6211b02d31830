//! The agent's flags in a config of either kind.

use super::Problem;
use super::conform::Notes;
use crate::model::config::AgentConfig;
use crate::model::text::secrets::has_secret;

const KEY: &str = "agent.args";

/// People write `"--permission-mode auto"` as they would type it, so such an item is split as a
/// shell would. Any other item is one word, whatever it holds.
pub fn split_flags(agent: &mut AgentConfig, notes: &Notes<'_>) -> Result<(), Problem> {
    let Some(items) = &mut agent.args else {
        return Ok(());
    };
    for item in std::mem::take(items) {
        let name = item.split('=').next().unwrap_or_default();
        if name.starts_with('-') && name.contains(' ') {
            let unclosed = |_| {
                notes.problem(
                    KEY,
                    "a quotation mark is never closed; make each word an item",
                )
            };
            items.extend(shell_words::split(&item).map_err(unclosed)?);
        } else {
            items.push(item);
        }
    }
    Ok(())
}

/// A project's config is pinned in the event log, where no secret may go.
pub fn refuse_secret(agent: &AgentConfig, notes: &Notes<'_>) -> Result<(), Problem> {
    let line = agent.args.as_deref().unwrap_or_default().join(" ");
    if has_secret(&line) {
        return Err(notes.problem(
            KEY,
            "holds a secret; put that in a variable, or in a settings file of the agent's",
        ));
    }
    Ok(())
}
