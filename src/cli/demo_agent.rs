//! Our executable in the role of Claude Code, for `demo` and the tests.

use std::env;
use std::path::Path;
use std::process::ExitCode;

use super::exit;
use crate::demo::agent;

/// Plays the script, if there is one and we were called as Claude Code is: with a flag first.
pub fn main() -> Option<ExitCode> {
    let script = env::var_os(agent::SCRIPT_VARIABLE)?;
    let args = env::args_os().skip(1);
    let args: Vec<String> = args.map(|arg| arg.to_string_lossy().into()).collect();
    args.first().filter(|first| first.starts_with('-'))?;
    let played = agent::run(Path::new(&script), &args);
    Some(exit::report(played.map(|()| ExitCode::SUCCESS)))
}
