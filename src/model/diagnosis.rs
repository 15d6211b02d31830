//! The result of one of `doctor`'s checks.

use std::fmt::Display;

use super::{Hint, Refusal};

/// What a look at one thing that we depend on has shown.
pub enum Diagnosis {
    Fine(String),
    /// Work can go on, with less.
    Warning {
        what: String,
        fix: String,
    },
    Failure {
        what: String,
        fix: String,
    },
}

impl Diagnosis {
    pub fn fine(what: impl Display) -> Self {
        Self::Fine(what.to_string())
    }

    pub fn warning(what: impl Display, fix: impl Display) -> Self {
        Self::Warning {
            what: what.to_string(),
            fix: fix.to_string(),
        }
    }

    pub fn failure(what: impl Display, fix: impl Display) -> Self {
        Self::Failure {
            what: what.to_string(),
            fix: fix.to_string(),
        }
    }

    /// `usual_fix` is for an error that has no hint of its own.
    pub fn from_error(error: Refusal, usual_fix: &str) -> Self {
        match error.hint {
            Some(Hint::Advice(fix) | Hint::Commands(fix)) => Self::failure(error.cause, fix),
            None => Self::failure(error.cause, usual_fix),
        }
    }
}
