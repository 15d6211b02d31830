//! Windows has nothing that confines an ordinary program to some paths.

use std::io;
use std::process::Command;

use super::Reach;

/// Why nothing confines programs here.
pub fn mechanism() -> Result<&'static str, &'static str> {
    Err("Windows has no means for it")
}

/// There is never one.
pub enum Confinement {}

impl Confinement {
    pub fn to(_: &Reach) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn around(self, _: Command) -> Command {
        match self {}
    }
}
