//! The version of an agent's program.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

use crate::model::{AgentKind, Env};
use crate::platform::ChildJob;

const TIMEOUT: Duration = Duration::from_secs(20);

/// A version of Claude Code or of Codex: major, minor and patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Runs `program --version`.
    pub fn of(agent: AgentKind, program: &Path, env: &Env) -> io::Result<Self> {
        let agent = super::of(agent);
        let mut command = agent.command(program);
        command
            .arg("--version")
            .env_clear()
            .envs(agent.child_env(env));
        let output = ChildJob::new(command, TIMEOUT).run_blocking();
        String::from_utf8_lossy(&output.map_err(io::Error::other)?.stdout).parse()
    }
}

impl FromStr for Version {
    type Err = io::Error;

    /// Finds the version in text such as `2.1.358 (Claude Code)`.
    fn from_str(text: &str) -> io::Result<Self> {
        let version = |word: &str| {
            let mut parts = word.split(['.', '-', '+']).map(|part| part.parse().ok());
            Some(Self(parts.next()??, parts.next()??, parts.next()??))
        };
        let found = text.split_whitespace().find_map(version);
        found.ok_or_else(|| io::Error::other(format!("no version in {:?}", text.trim())))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        let version = |text: &str| text.parse::<Version>();
        assert!(version("2.1.358 (Claude Code)\n").unwrap() > version("2.1.99-dev").unwrap());
        assert!(version("command not found").is_err());
    }
}
