//! Which build of the program a supervisor runs, so that a newer one can tell.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::model::Process;
use crate::platform::{Home, process};

const FILE: &str = "supervisor.build";
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Build {
    process: Option<Process>,
    version: String,
    program: PathBuf,
    /// Two builds from source can have one version.
    modified: Option<SystemTime>,
}

fn modified(program: &Path) -> Option<SystemTime> {
    program.metadata().and_then(|file| file.modified()).ok()
}

/// Notes the build of this supervisor. A failure means a full disk, which the journal reports.
pub fn record(home: &Home) {
    let program = env::current_exe().unwrap_or_default();
    let build = Build {
        process: process::current(),
        version: VERSION.into(),
        modified: modified(&program),
        program,
    };
    let _ = fs::write(
        home.join(FILE),
        serde_json::to_vec(&build).unwrap_or_default(),
    );
}

/// Whether `supervisor` is older than this program. One that has only just started has recorded no
/// build yet, and is left alone.
pub fn is_outdated(home: &Home, supervisor: Process) -> bool {
    let json = fs::read(home.join(FILE)).unwrap_or_default();
    let Ok(build) = serde_json::from_slice::<Build>(&json) else {
        return false;
    };
    let theirs = semver::Version::parse(&build.version).ok();
    let ours = semver::Version::parse(VERSION).ok();
    build.process == Some(supervisor)
        && (theirs < ours || theirs == ours && modified(&build.program) != build.modified)
}
