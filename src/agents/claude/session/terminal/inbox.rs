//! Posts an instruction to a terminal session's inbox, unless that would be in vain.

use tokio::task::spawn_blocking;

use super::Terminal;
use crate::agents::claude::ConfigDir;
use crate::agents::claude::flags::Flags;
use crate::agents::claude::inbox::{self, Priority};
use crate::agents::claude::session::sources::Sources;
use crate::model::{Channel, Instruction};
use crate::platform;

impl Terminal<'_> {
    /// The error says why nothing was posted.
    pub(super) async fn post(
        &self,
        sources: &Sources,
        instruction: &Instruction,
        priority: Priority,
    ) -> Result<(), String> {
        let context = self.0;
        if (context.state.pending()).is_some_and(|it| it.lost_in == Some(Channel::Inbox)) {
            return Err("it has lost this message once".into());
        }
        let entry = sources.entry.as_ref();
        let place = entry.and_then(|entry| Some((entry.pid, entry.inbox.as_deref()?)));
        let (pid, socket) = place.ok_or("it takes no messages from other programs")?;
        let lead = context.lead.clone();
        let mode = context.permission_mode(sources);
        let flags = Flags::parse(&context.arguments());
        let auth = spawn_blocking(move || {
            let config = ConfigDir::at(lead.config_dir);
            if flags.shuts_inbox(mode.as_deref(), &config, &lead.folder) {
                return Err("its mode or its settings keep messages back");
            }
            match inbox::auth_line(&config, pid) {
                None if cfg!(windows) => Err("the key to its inbox is missing"),
                auth => Ok(auth),
            }
        });
        let auth = auth.await.map_err(|fault| fault.to_string())??;
        let message = inbox::line(&context.lead.conversation, &instruction.message(), priority);
        let lines = Vec::from_iter(auth.into_iter().chain([message]));
        platform::post_line(socket, &lines.join("\n"))
            .await
            .map_err(|error| format!("its inbox cannot be reached ({error})"))
    }
}
