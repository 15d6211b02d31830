//! How a command reads the person's settings.

use std::io::{self, Write};
use std::path::Path;

use crate::config::{self, Loaded};
use crate::model::Refusal;
use crate::model::config::{GlobalConfig, ProjectConfig};
use crate::platform::Home;
use crate::workspace;

/// A config, with its warnings printed and its errors made usage errors.
pub fn loaded<T>(result: Result<Loaded<T>, config::Problem>) -> anyhow::Result<T> {
    let Loaded { value, warnings } = result.map_err(Refusal::usage)?;
    warn(&warnings)?;
    Ok(value)
}

pub fn warn(warnings: &[config::Problem]) -> io::Result<()> {
    warnings
        .iter()
        .try_for_each(|warning| writeln!(io::stderr(), "warning: {warning}"))
}

pub fn global_config(home: &Home) -> anyhow::Result<GlobalConfig> {
    loaded(config::load_global(home))
}

/// Such a glob protects nothing but files that are yet to be made.
pub fn warn_of_unmatched_globs(folder: &Path, config: &ProjectConfig) -> io::Result<()> {
    for glob in workspace::unmatched_globs(folder, &config.protected_paths).unwrap_or_default() {
        writeln!(
            io::stderr(),
            "warning: the protected path {glob:?} matches no file; check its spelling"
        )?;
    }
    Ok(())
}
