//! Landlock, which needs no privilege and nothing installed.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::Reach;

/// The newest version whose rights the rules account for. An older kernel enforces those that it has.
const KNOWN: ABI = ABI::V9;

/// What confines programs here, or why nothing does.
pub fn mechanism() -> Result<&'static str, &'static str> {
    // Without this right, which came with the second version, no file could move between folders.
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    match strict.handle_access(AccessFs::Refer) {
        Ok(_) => Ok("Landlock"),
        Err(_) => Err("this kernel has no Landlock, or one from before Linux 5.19"),
    }
}

/// Rules that are ready for one program.
pub struct Confinement(RulesetCreated);

impl Confinement {
    /// It blocks.
    pub fn to(reach: &Reach) -> io::Result<Self> {
        rules(reach).map(Self).map_err(io::Error::other)
    }

    /// `command` has no arguments yet.
    pub fn around(self, mut command: Command) -> Command {
        let mut rules = Some(self.0);
        let restrict = move || match rules.take().map(RulesetCreated::restrict_self) {
            Some(Ok(_)) => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        // SAFETY: it makes system calls and allocates nothing, which is safe between fork and exec.
        unsafe { command.pre_exec(restrict) };
        command
    }
}

fn rules(reach: &Reach) -> Result<RulesetCreated, RulesetError> {
    let all = AccessFs::from_all(KNOWN);
    let read = AccessFs::from_read(KNOWN) | AccessFs::ResolveUnix;
    // Nothing beneath a writable folder can be hidden, and /tmp may be long to list.
    let mut hidden = reach.hidden.clone();
    hidden.retain(|path| !reach.may_write(path));
    let visible = all_but(Path::new("/"), &hidden);
    Ruleset::default()
        .handle_access(all)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(visible, read))?
        .add_rules(path_beneath_rules(&reach.readable, read))?
        .add_rules(path_beneath_rules(&reach.writable, all))
}

/// Rules can only allow. So a path is hidden by allowing all that lies beside the way down to it.
fn all_but(top: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if hidden.iter().any(|path| path == top) {
        return Vec::new();
    }
    if !hidden.iter().any(|path| path.starts_with(top)) {
        return vec![top.into()];
    }
    // A rule on a link would allow its target, which may be hidden.
    let entries = top.read_dir().into_iter().flatten().flatten();
    let listed = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    // A folder such as /home may be closed to listing, and the way down is known without that.
    let way_down = hidden
        .iter()
        .filter_map(|path| Some(top.join(path.strip_prefix(top).ok()?.iter().next()?)));
    let children: BTreeSet<_> = listed.map(|entry| entry.path()).chain(way_down).collect();
    children
        .iter()
        .flat_map(|child| all_but(child, hidden))
        .collect()
}
