//! `scripted-agent`: our executable in the role of Claude Code, for `demo` and the tests.

use std::env;
use std::path::Path;
use std::process::ExitCode;

use crate::agents::scripted::{self, SCRIPT_VARIABLE};
use crate::model::Refusal;

#[derive(clap::Args)]
pub struct Args {
    /// The arguments that Claude Code would be given
    #[arg(last = true)]
    arguments: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let script = env::var_os(SCRIPT_VARIABLE).ok_or_else(|| {
        Refusal::usage("there is no script").hint(format!("set {SCRIPT_VARIABLE} to its file"))
    })?;
    scripted::run(Path::new(&script), &args.arguments)?;
    Ok(ExitCode::SUCCESS)
}
