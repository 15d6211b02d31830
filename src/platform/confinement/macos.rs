//! `sandbox-exec`, which Apple calls deprecated and still enforces. This has never been run on a Mac.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use super::{Reach, seatbelt};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// What confines programs here, or why nothing does.
pub fn mechanism() -> Result<&'static str, &'static str> {
    let found = Path::new(PROGRAM).exists().then_some("sandbox-exec");
    found.ok_or("this system has no sandbox-exec")
}

/// The arguments of `sandbox-exec` for one program.
pub struct Confinement(Vec<OsString>);

impl Confinement {
    pub fn to(reach: &Reach) -> io::Result<Self> {
        Ok(Self(seatbelt::arguments(reach)))
    }

    /// `command` has no arguments yet.
    pub fn around(self, command: Command) -> Command {
        let mut confined = Command::new(PROGRAM);
        confined.args(self.0).arg(command.get_program());
        confined
    }
}
