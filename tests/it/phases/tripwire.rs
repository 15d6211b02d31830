//! Stops a run at exact points, so that the test can kill the supervisor there.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::{Job, Sandbox, wait_until};

/// `trip NAME` waits until the supervisor has been killed, and then fails. It does so once for
/// each name, branch and commit, and otherwise succeeds at once.
const TRIP: &str = r#"#!/bin/sh
point="$TRIPS/$1@$("$REAL_GIT" branch --show-current | tr / -)-$("$REAL_GIT" rev-parse HEAD)"
mkdir "$point" 2>/dev/null || exit 0
touch "$point/waiting"
while [ -e "$point/waiting" ]; do sleep 0.05; done
exit 1
"#;

/// One command from each of the jobs in git. A write is stopped both before and after it takes effect.
const GIT: &str = r#"#!/bin/sh
case "$1" in
for-each-ref | diff-tree) trip "$1" || exit ;;
switch | push) trip "before-$1" && "$REAL_GIT" "$@" && trip "after-$1"; exit ;;
esac
exec "$REAL_GIT" "$@"
"#;

pub struct Tripwire(PathBuf);

pub fn write_script(sandbox: &Sandbox, path: &Path, text: &str) {
    let _ = fs::remove_file(path);
    let path = sandbox.write(path, text);
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

impl Tripwire {
    /// Unless `armed`, `trip` does nothing.
    pub fn lay(sandbox: &mut Sandbox, armed: bool) -> Self {
        let folder = sandbox.root.join("trips");
        if armed {
            fs::create_dir(&folder).unwrap();
        }
        sandbox.set_env("TRIPS", &folder);
        sandbox.set_env("REAL_GIT", which::which("git").unwrap());
        write_script(sandbox, &sandbox.bin.join("trip"), TRIP);
        write_script(sandbox, &sandbox.bin.join("git"), GIT);
        Self(folder)
    }

    /// Kills and restarts the supervisor at every trip, until `done`. Returns the trips' names.
    pub fn crash_until(
        &self,
        sandbox: &Sandbox,
        mut supervisor: Job,
        done: impl Fn() -> bool,
    ) -> Vec<String> {
        let mut names = Vec::new();
        loop {
            wait_until("a trip, or the end", || self.tripped().is_some() || done());
            let Some(point) = self.tripped() else {
                return names;
            };
            supervisor.kill();
            fs::remove_file(point.join("waiting")).unwrap();
            supervisor = sandbox.start_supervisor();
            let name = point.file_name().unwrap().to_str().unwrap();
            names.push(name.split('@').next().unwrap().to_owned());
        }
    }

    fn tripped(&self) -> Option<PathBuf> {
        let points = fs::read_dir(&self.0).into_iter().flatten().flatten();
        points
            .map(|entry| entry.path())
            .find(|point| point.join("waiting").exists())
    }
}
