//! An error as a person is told of it: its kind, its cause and a hint.

use std::fmt::{self, Display};

/// Why something was not done. A command that is refused has recorded nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Refusal {
    pub kind: RefusalKind,
    pub cause: String,
    pub hint: Option<Hint>,
}

/// What a program may conclude from a refusal, without reading its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The person's arguments or files are wrong. The command exits with 2.
    Usage,
    /// The command does not fit the project as that stands.
    Unfit,
    /// A supervised session asked for what only a person may do.
    Forbidden,
    /// Something that we depend on is missing or fails.
    Unavailable,
}

/// What a person can do about a refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    /// A clause, such as "choose another --name".
    Advice(String),
    /// Commands to paste, one a line.
    Commands(String),
}

impl Refusal {
    fn new(kind: RefusalKind, cause: impl Display) -> Self {
        Self {
            kind,
            cause: cause.to_string(),
            hint: None,
        }
    }

    pub fn usage(cause: impl Display) -> Self {
        Self::new(RefusalKind::Usage, cause)
    }

    pub fn unfit(cause: impl Display) -> Self {
        Self::new(RefusalKind::Unfit, cause)
    }

    pub fn forbidden(cause: impl Display) -> Self {
        Self::new(RefusalKind::Forbidden, cause)
    }

    pub fn unavailable(cause: impl Display) -> Self {
        Self::new(RefusalKind::Unavailable, cause)
    }

    #[must_use]
    pub fn hint(self, advice: impl Into<String>) -> Self {
        Self {
            hint: Some(Hint::Advice(advice.into())),
            ..self
        }
    }

    #[must_use]
    pub fn commands(self, commands: String) -> Self {
        Self {
            hint: Some(Hint::Commands(commands)),
            ..self
        }
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = &self.cause;
        match &self.hint {
            None => write!(f, "{cause}"),
            Some(Hint::Advice(advice)) => write!(f, "{cause}; {advice}"),
            Some(Hint::Commands(commands)) => write!(f, "{cause}\n{commands}"),
        }
    }
}

pub fn no_such_project(name: &str) -> Refusal {
    Refusal::unfit(format!("no project is named {name}"))
        .hint("`claude-watchdog status` lists them")
}
