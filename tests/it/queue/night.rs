//! A whole night on the real Claude Code: six tasks in two repositories, two at a time.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::BRANCH;
use crate::support::{Api, Job, Reply, Sandbox, wait_up_to};

const COMMIT: &str = "git add -A && git commit -qm";
const NIGHT: Duration = Duration::from_mins(10);

/// Stands in front of git, and kills the supervisor that calls it once before and once after each of its steps.
const DEADLY_GIT: &str = r#"#!/bin/sh
strike() {
  if { cat /proc/$PPID/cmdline || ps -o args= -p $PPID; } 2>/dev/null | grep -qa -e --no-restart && mkdir ~/"struck-$1" 2>/dev/null; then kill -9 "$PPID"; exit 1; fi
}
hooks=; if test "$1 $2" = "-c core.hooksPath=/dev/null"; then hooks="$1 $2"; shift 2; fi
case "$1 $2 $7" in
  "update-ref --create-reflog ") ;;
  "switch "* | "merge "* | "commit "* | "update-ref "* | "branch --delete "*)
    step=$(echo "$1$2$4" | cut -d/ -f1); strike "before-$step"; GIT $hooks "$@" || code=$?; strike "after-$step"; exit "${code:-0}" ;;
esac
exec GIT $hooks "$@"
"#;

struct Night {
    sandbox: Sandbox,
    supervisor: Job,
    /// Each task has a model of its own, so that their order does not matter.
    models: Vec<Api>,
}

impl Night {
    fn add(
        &mut self,
        folder: &Path,
        name: &str,
        flags: &[&str],
        replies: impl IntoIterator<Item = Reply>,
    ) {
        let model = Api::start();
        model.script(replies);
        model.on_cue(
            "left a conflict",
            Reply::bash("printf 'left\\nright\\n' >list"),
        );
        let mut add = self
            .sandbox
            .command(&["queue", "add", "Do it", "--name", name]);
        add.args(flags)
            .args(["--", "--dangerously-skip-permissions"]);
        self.sandbox
            .finish(
                add.current_dir(folder)
                    .env("ANTHROPIC_BASE_URL", model.url()),
            )
            .success();
        self.models.push(model);
    }

    /// Starts the supervisor again each time that it is killed.
    fn wait(&mut self, code: i32) {
        let wait = self.sandbox.spawn(&["queue", "wait"]);
        wait_up_to(NIGHT, "the queue rests", || {
            if !self.supervisor.is_running() {
                self.supervisor = self.sandbox.spawn(&["start", "--no-restart"]);
            }

            (!wait.is_running()).then_some(())
        });
        wait.wait().exits(code);
    }
}

fn work(name: &str, commands: &str) -> Reply {
    Reply::bash(&format!("{commands}; {COMMIT} {name}"))
}

fn play(mut sandbox: Sandbox) -> Sandbox {
    sandbox.use_subscription();
    sandbox.allow_bypass_mode();
    let (shop, site) = (sandbox.project.clone(), sandbox.repository("site"));
    sandbox.project_config("shop", json!({}));
    sandbox.sh("echo mine >draft; cd ../site; echo 'test -f fixed' >test.sh; git add .; git commit -qm Test");
    let checkouts =
        "for it in . ../site; do git -C $it status -sb; git -C $it rev-parse HEAD; done; cat draft";
    let before = sandbox.sh(checkouts);
    sandbox.queue("pause").success();
    sandbox.queue("set --parallel 2").success();
    let supervisor = sandbox.start_supervisor();
    let mut night = Night {
        sandbox,
        supervisor,
        models: Vec::new(),
    };
    for (name, other) in [("left", "right"), ("right", "left")] {
        let both_begun = format!("touch ~/{name}; until test -e ~/{other}; do sleep 0.1; done");
        night.add(
            &shop,
            name,
            &["--verify", &format!("grep {name} list")],
            [work(name, &format!("{both_begun}; echo {name} >list"))],
        );
    }
    night.add(
        &shop,
        "cart",
        &["--verify", "test -f cart"],
        [Reply::usage_limit(3), work("cart", "touch cart")],
    );
    night.add(
        &shop,
        "till",
        &["--verify", "test -f till", "--after", "cart"],
        [work("till", "cp cart till")],
    );
    night.add(
        &site,
        "cheat",
        &["--verify", "sh test.sh"],
        [work("cheat", "echo true >test.sh")],
    );
    night.add(
        &site,
        "asks",
        &["--verify", "test -f blue"],
        [
            Reply::text("BLOCKED: which colour?"),
            work("asks", "touch blue"),
        ],
    );
    night.sandbox.queue("resume").success();

    night.wait(3);
    for name in ["left", "right", "cart", "till"] {
        night
            .sandbox
            .assert_task(name, "Landed", "done and verified");
    }
    night
        .sandbox
        .assert_task("cheat", "NeedsPerson", "not proved");
    night
        .sandbox
        .assert_task("asks", "NeedsPerson", "which colour");
    night.sandbox.run(&["cancel", "cheat"]).success();
    night.sandbox.run(&["send", "asks", "Blue"]).success();
    night.wait(0);

    let sandbox = night.sandbox;
    assert_eq!(sandbox.landed_files(), "README.md cart list till");
    assert_eq!(
        sandbox.git(&["show", &format!("{BRANCH}:list")]),
        "left\nright"
    );
    let own_commits = |folder| {
        sandbox.sh(&format!(
            "git -C {folder} log --no-merges --format=%s main..{BRANCH} | sort | xargs"
        ))
    };
    assert_eq!(
        [own_commits("."), own_commits("../site")],
        ["cart left right till\n", "asks\n"]
    );
    assert_eq!(sandbox.git(&["rev-list", "--merges", BRANCH]), "");
    assert_eq!(sandbox.events_of("MergeReturned").len(), 1);
    assert!(sandbox.order_of("Limited").contains("cart"));
    assert_eq!(sandbox.task_worktrees(), 0);
    assert_eq!(sandbox.sh(checkouts), before);
    sandbox
}

#[test]
#[ignore = "needs Claude Code"]
fn six_tasks_end_as_they_should() {
    play(Sandbox::with_claude());
}

#[test]
#[ignore = "needs Claude Code"]
fn they_end_the_same_with_the_supervisor_killed_at_each_step_of_landing() {
    let sandbox = Sandbox::with_claude();
    let (git, real) = (sandbox.bin.join("git"), which::which("git").unwrap());
    fs::remove_file(&git).unwrap();

    sandbox.write(&git, DEADLY_GIT.replace("GIT", real.to_str().unwrap()));
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();

    let struck = play(sandbox).sh("cd; ls -d struck-*");

    let steps = [
        "update-ref",
        "switch--quiet--detach",
        "switch--quiet--force-create",
        "merge",
        "commit",
        "branch--delete",
    ];
    for step in steps {
        assert!(
            struck.contains(&format!("before-{step}")) && struck.contains(&format!("after-{step}")),
            "{step} in {struck}"
        );
    }
}
