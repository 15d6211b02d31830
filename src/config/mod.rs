//! People's files: configs, plans, checklists and prompts.
//!
//! A config goes through three stages: `document` parses it and remembers lines, `conform` fits
//! it to the JSON Schema of the settings, and `project` or `global` checks what a schema cannot
//! say. The settings' types are thus the only list of keys.

mod agent;
mod conform;
mod document;
mod global;
pub mod legacy;
mod older_keys;
mod paths;
pub mod plan;
mod problem;
mod project;
mod scalar;
pub mod schema;
pub mod starter;
mod text;

use std::path::Path;

use self::document::JsonFile;
pub use self::document::built_in_table;
pub use self::global::{global_file, load_global};
pub use self::paths::{create_project_folder, project_file};
pub use self::plan::{checklist, task_list};
pub use self::problem::Problem;
pub use self::project::{check_glob, load_project};
pub use self::scalar::time_of_day;
pub use self::schema::schema;
pub use self::text::read_text;
use crate::model::config::{GlobalConfig, ProjectConfig};

/// A usable value, and what its author should hear about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loaded<T> {
    pub value: T,
    pub warnings: Vec<Problem>,
}

impl<T> Loaded<T> {
    fn map<U>(self, convert: impl FnOnce(T) -> U) -> Loaded<U> {
        Loaded {
            value: convert(self.value),
            warnings: self.warnings,
        }
    }
}

/// A config of whichever kind a file turned out to hold.
#[derive(Clone, Debug, PartialEq)]
pub enum AnyConfig {
    Project(Box<ProjectConfig>),
    Global(Box<GlobalConfig>),
}

/// Reads a config of either kind, told apart by its name or else by its keys. Unlike
/// [`load_project`], it accepts one written for another operating system.
pub fn inspect(path: &Path) -> Result<Loaded<AnyConfig>, Problem> {
    let document = JsonFile::read(path)?;
    let fit = |schema| schema::known_keys(&schema, &document.root);
    let is_global = path.ends_with(global::FILE_NAME)
        || fit(schema::<GlobalConfig>()) > fit(schema::<ProjectConfig>());
    Ok(if is_global {
        global::interpret(&document)?.map(|config| AnyConfig::Global(config.into()))
    } else {
        project::interpret(&document)?.map(|config| AnyConfig::Project(config.into()))
    })
}
