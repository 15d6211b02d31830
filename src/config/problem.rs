//! Something wrong in a person's file, and where.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::model::text::{inert, one_line};

/// An error or a warning, shown as `file:line: key: message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Problem {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub key: Option<String>,
    pub message: String,
}

impl Problem {
    pub fn new(file: &Path, message: impl Display) -> Self {
        Self {
            file: file.to_owned(),
            line: None,
            key: None,
            message: message.to_string(),
        }
    }

    pub fn at(self, line: usize) -> Self {
        let line = Some(line);
        Self { line, ..self }
    }

    pub(super) fn about(self, key: &str) -> Self {
        let key = (!key.is_empty()).then(|| key.to_owned());
        Self { key, ..self }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", inert(&self.file.to_string_lossy()))?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if let Some(key) = &self.key {
            write!(f, ": {}", one_line(key))?;
        }
        write!(f, ": {}", one_line(&self.message))
    }
}
