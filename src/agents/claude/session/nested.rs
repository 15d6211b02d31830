//! The sessions that a lead's commands start, as a script's `claude -p` does. They spend its money.

use std::collections::BTreeMap;

use super::ClaudeContext;
use crate::agents::claude::ConfigDir;
use crate::agents::claude::transcript::TranscriptReader;
use crate::model::{ConversationId, Observation};
use crate::platform::process;

/// Their transcripts' readers, kept from one observation to the next.
#[derive(Default)]
pub struct NestedSessions(BTreeMap<ConversationId, TranscriptReader>);

impl NestedSessions {
    /// Reads those that the log has, and those of which we have only just heard. It blocks.
    pub fn read(&mut self, context: &ClaudeContext, seen: &mut Observation) {
        let recorded = &context.state.nested_sessions;
        let is_recorded = |id: &ConversationId| recorded.iter().any(|(known, _)| known == id);
        let heard = {
            let heard = &mut context.own.lock().nested;
            heard.retain(|id, session| process::is_alive(*session) || !is_recorded(id));
            heard.clone()
        };
        self.0
            .retain(|id, _| is_recorded(id) || heard.contains_key(id));
        for id in recorded.iter().map(|(id, _)| id).chain(heard.keys()) {
            self.0.entry(id.clone()).or_insert_with(|| {
                let config = ConfigDir::at(&context.lead.config_dir);
                let prices = context.settings.config.api.prices.clone();
                // It may have resumed a conversation of the person's.
                let since = Some(context.state.registered_at);
                TranscriptReader::new(config, id, prices).counting_from(since)
            });
        }
        for (id, reader) in &mut self.0 {
            let is_read = reader.refresh().is_ok() && reader.path().is_some();
            seen.has_uncounted_session |= !is_read && !heard.contains_key(id);
            seen.nested_sessions.push((id.clone(), reader.cost()));
        }
    }
}
