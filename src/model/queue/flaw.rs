//! Why a commit may not go on a landing branch.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::ProjectName;
use crate::model::text::quoted_list;

/// What is wrong with a commit that passed every gate in its own worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Flaw {
    /// In the clean checkout.
    CheckFails {
        command: String,
        /// Whose check it is. `None` for the project's.
        task: Option<ProjectName>,
        output: String,
        /// What git ignores in the task's worktree, and the clean checkout lacks.
        ignored: Vec<String>,
    },
    SetUpFails {
        output: String,
    },
    /// Folders with a repository of their own, of which the commit has only a pointer.
    NestedRepositories {
        paths: Vec<String>,
    },
    /// The person's clones of these submodules lack the commits that it names.
    UnknownSubmoduleCommits {
        paths: Vec<String>,
    },
    /// What may be meant, and so can be approved. At least one of the two is there.
    Suspect {
        /// What kind of secret it adds, and where.
        secret: Option<String>,
        /// The files in which it undoes lines that were merged in, and were in no conflict.
        taken_back: Vec<String>,
    },
}

impl Flaw {
    /// What a check or a set-up printed.
    pub fn output(&self) -> Option<&str> {
        match self {
            Self::CheckFails { output, .. } | Self::SetUpFails { output } => Some(output),
            Self::NestedRepositories { .. }
            | Self::UnknownSubmoduleCommits { .. }
            | Self::Suspect { .. } => None,
        }
    }
}

/// A clause about the commit, such as "the check of cart fails in a clean checkout".
impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CheckFails { command, task, .. } => {
                let whose = task.as_deref().unwrap_or("the project");
                write!(
                    f,
                    "the check of {whose}, `{command}`, fails in a clean checkout"
                )
            }
            Self::SetUpFails { .. } => write!(f, "the set-up fails in a clean checkout"),
            Self::NestedRepositories { paths } => write!(
                f,
                "the commit has none of the files in {}, which is a git repository of its own",
                quoted_list(paths)
            ),
            Self::UnknownSubmoduleCommits { paths } => write!(
                f,
                "the submodule {} is moved to a commit that the main checkout has not fetched",
                quoted_list(paths)
            ),
            Self::Suspect { secret, taken_back } => {
                let secret = secret.as_ref();
                let secret = secret.map(|secret| format!("the commit holds a secret, {secret}"));
                let undone = (!taken_back.is_empty()).then(|| {
                    let files = quoted_list(taken_back);
                    format!("the merge takes back lines of other work in {files}")
                });
                let clauses = Vec::from_iter(secret.into_iter().chain(undone));
                f.write_str(&clauses.join(", and "))
            }
        }
    }
}
