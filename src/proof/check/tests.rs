use std::fs;

use tempfile::TempDir;

use super::*;
use crate::model::Process;
use crate::platform::process;
use crate::platform::process::tests::{is_resting_program, resting_program};

const LONG: Duration = Duration::from_secs(60);

fn leave_a_child() -> String {
    format!("{} & echo $! > child", resting_program())
}

struct Bench {
    folder: TempDir,
    pool: Pool,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let pool = Pool::new(&Home::at(folder.path()));
        Self { folder, pool }
    }

    fn check(&self, command: &str) -> Check {
        let env = [("PATH", "/usr/bin:/bin"), ("WATCHDOG_API_KEY", "made-up")];
        Check {
            command: command.to_owned(),
            folder: self.folder.path().to_owned(),
            env: env
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .into(),
            timeout: LONG,
            bounds: None,
            is_set_up: false,
        }
    }

    async fn run(&self, command: &str) -> CheckOutcome {
        self.pool.run(self.check(command)).await.outcome
    }

    fn child(&self) -> Option<Process> {
        let pid = fs::read_to_string(self.folder.path().join("child")).ok()?;
        process::identify(pid.trim().parse().ok()?)
    }

    fn notes(&self) -> Vec<PathBuf> {
        let notes = self
            .folder
            .path()
            .join("checks")
            .read_dir()
            .into_iter()
            .flatten();
        notes.map(|note| note.unwrap().path()).collect()
    }

    async fn await_no_notes(&self) {
        let gone = async {
            while !self.notes().is_empty() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(LONG, gone).await.unwrap();
    }

    /// Waits until the check has started its child and has been noted.
    async fn started(&self) -> Process {
        loop {
            // The note is there before the shell is, and names it only afterwards.
            let names_shell = |note: &PathBuf| {
                serde_json::from_slice::<Process>(&fs::read(note).unwrap()).is_ok()
            };
            let noted = self.notes().iter().any(names_shell);
            match self.child() {
                Some(child) if noted && is_resting_program(child) => return child,
                _ => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    }
}

async fn assert_ends(process: Option<Process>) {
    if let Some(process) = process {
        timeout(LONG, process::exited(process)).await.unwrap();
    }
}

fn failure(outcome: CheckOutcome) -> String {
    match outcome {
        CheckOutcome::Failed { output, .. } => output,
        other => panic!("expected a failure, got {other:?}"),
    }
}

#[tokio::test]
async fn a_check_has_the_given_folder_and_variables_but_not_our_key() {
    let bench = Bench::new();
    fs::write(bench.folder.path().join("here"), "").unwrap();
    let command = r#"test -f here && test "$PATH|$HOME|$WATCHDOG_API_KEY" = "/usr/bin:/bin||""#;
    assert_eq!(bench.run(command).await, CheckOutcome::Passed);
}

#[tokio::test]
async fn a_failure_has_both_streams_in_order_and_the_exit_status() {
    let outcome = Bench::new()
        .run("echo 1; echo 2 >&2; cat; echo 3; exit 4")
        .await;
    assert_eq!(failure(outcome), "1\n2\n3\n[exit status: 4]");
}

#[tokio::test]
async fn only_what_the_shell_itself_cannot_run_cannot_start() {
    let bench = Bench::new();
    for command in [
        "no-such-program",
        "true && ./missing.sh",
        "/dev/null",
        "echo 'open",
        "if",
    ] {
        let outcome = bench.run(command).await;
        assert!(
            matches!(outcome, CheckOutcome::CannotStart { .. }),
            "{command}: {outcome:?}"
        );
    }
    for command in ["sh -c no-such-program", "exit 127", "exit 2", "cd missing"] {
        failure(bench.run(command).await);
    }
    let homeless = Check {
        folder: bench.folder.path().join("gone"),
        ..bench.check("true")
    };
    let outcome = bench.pool.run(homeless).await.outcome;
    assert!(matches!(outcome, CheckOutcome::CannotStart { reason, .. } if reason.contains("gone")));
}

#[tokio::test]
async fn a_check_that_never_stops_printing_times_out() {
    let bench = Bench::new();
    let check = Check {
        timeout: Duration::from_secs(1),
        ..bench.check("yes")
    };
    assert!(failure(bench.pool.run(check).await.outcome).ends_with("y\n[timed out after 1s]"));
}

#[tokio::test]
async fn what_a_check_leaves_in_the_background_is_ended() {
    // With job control, as under `timeout`, the child is in a group of its own.
    for start in ["", "set -m; "] {
        let bench = Bench::new();
        assert_eq!(
            bench.run(&format!("{start}{}", leave_a_child())).await,
            CheckOutcome::Passed
        );
        assert_ends(bench.child()).await;
        bench.await_no_notes().await;
    }
}

#[tokio::test]
async fn a_set_up_that_fails_or_hangs_is_ended_whole() {
    for ending in ["false", "wait"] {
        let bench = Bench::new();
        let set_up = Check {
            is_set_up: true,
            timeout: Duration::from_secs(1),
            ..bench.check(&format!("set -m; {}; {ending}", leave_a_child()))
        };
        failure(bench.pool.run(set_up).await.outcome);
        assert_ends(bench.child()).await;
        bench.await_no_notes().await;
    }
}

#[tokio::test]
async fn a_slow_check_delays_no_other_and_dies_with_its_future() {
    let bench = Bench::new();
    let slow = format!("{}; wait", leave_a_child());
    let (child, quick) = tokio::select! {
        outcome = bench.run(&slow) => panic!("the slow check ended: {outcome:?}"),
        both = async { (bench.started().await, bench.run("true").await) } => both,
    };
    assert_eq!(quick, CheckOutcome::Passed);
    assert_ends(Some(child)).await;
    bench.await_no_notes().await;
}

#[tokio::test]
async fn survivors_of_a_crash_are_ended_and_strangers_are_not() {
    let bench = Bench::new();
    let slow = format!("{}; wait", leave_a_child());
    // Never polled again, and not dropped until the end: as after a crash.
    let mut abandoned = Box::pin(bench.run(&slow));
    let child = tokio::select! {
        outcome = &mut abandoned => panic!("the check ended: {outcome:?}"),
        child = bench.started() => child,
    };
    let note = bench.notes().remove(0);
    let leader: Process = serde_json::from_slice(&fs::read(&note).unwrap()).unwrap();
    process::kill(leader).unwrap();
    process::exited(leader).await;

    let elsewhere = Home::at(bench.folder.path().join("other"));
    fs::create_dir_all(elsewhere.join("checks")).unwrap();
    fs::copy(&note, elsewhere.join("checks/another-name")).unwrap();
    end_survivors(&elsewhere);
    // Its note is still locked, as that of a command at work is.
    end_survivors(&bench.pool.home);
    assert!(
        timeout(Duration::from_millis(100), process::exited(child))
            .await
            .is_err()
    );

    // A copy has no lock, as after a crash.
    fs::copy(&note, elsewhere.join("copy")).unwrap();
    fs::rename(elsewhere.join("copy"), &note).unwrap();
    end_survivors(&bench.pool.home);
    assert_ends(Some(child)).await;
    assert!(bench.notes().is_empty());
}
