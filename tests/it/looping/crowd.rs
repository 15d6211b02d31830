//! Many sessions in one folder, each a stand-in process that calls the real hook.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::time::Duration;

use crate::support::{Sandbox, wait_up_to};

const SESSIONS: usize = 100;
const PATIENCE: Duration = Duration::from_secs(180);

fn iterations(number: usize) -> usize {
    2 + number % 3
}

#[test]
fn a_hundred_sessions_each_get_their_own_prompt_and_count() {
    let sandbox = Sandbox::new();
    let script = sandbox.write(
        sandbox.root.join("stand_in.sh"),
        include_str!("stand_in.sh"),
    );
    let folder = sandbox.root.join("heard");
    for needed in [
        &folder,
        &sandbox.claude_dir.join("sessions"),
        &sandbox.claude_dir.join("projects/crowd"),
    ] {
        fs::create_dir_all(needed).unwrap();
    }
    let heard = |number: usize| sandbox.read(folder.join(number.to_string()));
    let gate = File::create(folder.join("gate")).unwrap();
    gate.lock().unwrap();
    let start = |number: usize| {
        let counts = [number, iterations(number)].map(|count| count.to_string());
        sandbox.start(
            sandbox
                .program("bash")
                .arg(&script)
                .args(counts)
                .arg(&folder),
        )
    };
    let sessions: Vec<_> = (0..SESSIONS).map(start).collect();

    let all_started = || (0..SESSIONS).all(|number| !heard(number).is_empty());
    wait_up_to(PATIENCE, "every loop has started", || {
        all_started().then_some(())
    });
    let status = sandbox.status();
    let projects = status["projects"].as_array().unwrap().iter();
    let led: BTreeSet<_> = projects
        .map(|project| project["session"]["pid"].as_u64().unwrap())
        .collect();
    assert_eq!(led, sessions.iter().map(|job| job.pid().into()).collect());
    gate.unlock().unwrap();

    for (number, session) in sessions.iter().enumerate() {
        wait_up_to(PATIENCE, "the session ends", || {
            (!session.is_running()).then_some(())
        });
        session.wait().success();
        let (heard, own) = (heard(number), format!("task number {number}."));
        let prompts = heard
            .lines()
            .filter(|line| line.contains("additionalContext"));
        let are_own: Vec<_> = prompts.map(|prompt| prompt.contains(&own)).collect();
        assert_eq!(
            are_own,
            vec![true; iterations(number)],
            "session {number}: {heard}"
        );
    }
    assert_eq!(sandbox.events_of("RunCompleted").len(), SESSIONS);
    assert_eq!(sandbox.git(&["status", "--porcelain", "--ignored"]), "");
}
