//! The private files that a project's launch leaves in our home.

use std::fs;
use std::path::PathBuf;

use super::LeadContext;
use crate::platform::{Home, write_private};

/// Each is named after its project.
#[derive(Clone, Copy, PartialEq)]
pub enum LaunchFile {
    /// The person's `--settings`, with our hooks.
    Settings,
    /// A first prompt that no command line can hold.
    Prompt,
    /// The thread that Codex has started for a planned conversation.
    Thread,
}

impl LaunchFile {
    pub fn folder(home: &Home) -> PathBuf {
        home.join("settings")
    }

    /// The kind of file that has this name, and its project.
    pub fn parse(name: &str) -> Option<(Self, &str)> {
        let mut kinds = [Self::Settings, Self::Prompt, Self::Thread].into_iter();
        kinds.find_map(|kind| Some((kind, name.strip_suffix(kind.ending())?)))
    }

    fn ending(self) -> &'static str {
        match self {
            Self::Settings => ".json",
            Self::Prompt => ".prompt.md",
            Self::Thread => ".thread",
        }
    }

    pub(super) fn path(self, context: &LeadContext) -> PathBuf {
        let name = format!("{}{}", context.state.name, self.ending());
        Self::folder(&context.settings.home).join(name)
    }

    /// Gives its path, or says why it cannot be written.
    pub(super) fn write(self, context: &LeadContext, text: &str) -> Result<PathBuf, String> {
        let file = self.path(context);
        fs::create_dir_all(Self::folder(&context.settings.home))
            .and_then(|()| write_private(&file, text))
            .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
        Ok(file)
    }
}
