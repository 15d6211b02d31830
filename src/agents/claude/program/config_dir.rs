//! Claude Code's config folder.

use std::path::{Path, PathBuf};

use crate::model::{Env, Refusal};

/// `$CLAUDE_CONFIG_DIR`, or `~/.claude`. Sessions are found only through it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConfigDir(PathBuf);

impl ConfigDir {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The folder that a Claude Code started with `env` uses.
    pub fn of(env: &Env) -> Option<Self> {
        let path = |name| {
            env.get(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        // WSL may be handed Windows's variable, which Claude Code ignores there.
        let home = || match path("USERPROFILE") {
            Some(profile) if cfg!(windows) => Some(profile),
            _ => path("HOME"),
        };
        let folder = path("CLAUDE_CONFIG_DIR").or_else(|| Some(home()?.join(".claude")))?;
        std::path::absolute(folder).ok().map(Self)
    }

    /// The same, for a command that cannot do without it.
    pub fn require(env: &Env) -> Result<Self, Refusal> {
        Self::of(env).ok_or_else(|| {
            Refusal::unavailable("no home folder is known").hint("set CLAUDE_CONFIG_DIR")
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn settings_file(&self) -> PathBuf {
        self.0.join("settings.json")
    }

    /// The registry: a file for each running process.
    pub fn sessions(&self) -> PathBuf {
        self.0.join("sessions")
    }

    /// Transcripts, in a folder for each working directory.
    pub fn projects(&self) -> PathBuf {
        self.0.join("projects")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variable_beats_the_home_folder_unless_it_is_empty() {
        let of = |chosen: &str| {
            let env = [("HOME", "/home/user"), ("CLAUDE_CONFIG_DIR", chosen)];
            ConfigDir::of(&env.map(|(k, v)| (k.into(), v.into())).into()).unwrap()
        };
        assert!(of("/srv/claude").path().ends_with("srv/claude"));
        assert!(of("").path().ends_with("user/.claude"));
        assert_eq!(ConfigDir::of(&Env::new()), None);
    }
}
