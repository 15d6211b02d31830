//! SIGKILL at random moments.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use claude_watchdog::model::config::ProjectConfig;
use claude_watchdog::model::{Command, Event};
use claude_watchdog::platform::Home;
use claude_watchdog::supervisor::ipc::Client;
use claude_watchdog::supervisor::ipc::protocol::{SocketReply, SocketRequest};
use claude_watchdog::{config, journal};
use fastrand::Rng;
use serde_json::json;

use super::{rounds, seq};
use crate::support::Sandbox;

const PATIENCE: Duration = Duration::from_secs(60);

/// Reloads a project as fast as the supervisor answers, each time with a branch of a new name,
/// and reports each name that is acknowledged.
fn hammer(home: &Home, base: &ProjectConfig, round: u64, acknowledged: &mpsc::Sender<String>) {
    for number in 0.. {
        let branch = format!("{}-{round}-{number}", base.project_name);
        let config = ProjectConfig {
            branch: Some(branch.clone()),
            ..base.clone()
        };
        let request = SocketRequest::Command {
            project: base.project_name.as_str().into(),
            command: Box::new(Command::Reload(config.into())),
            env: None,
        };
        match Client::connect(home).and_then(|mut client| client.ask(&request, PATIENCE)) {
            Ok(SocketReply::Done) => acknowledged.send(branch).unwrap(),
            Ok(other) => panic!("{other:?}"),
            Err(_) => return,
        }
    }
}

#[test]
fn no_acknowledged_event_is_lost() {
    let sandbox = Sandbox::new();
    let home = Home::at(&sandbox.watchdog_home);
    let configs = ["a", "b", "c", "d"].map(|name| {
        let repository = sandbox.repository(name);
        sandbox.register(name, json!({"repoPath": repository}));
        config::load_project(&config::project_file(&repository))
            .unwrap()
            .value
    });

    let mut acknowledged = BTreeSet::new();
    for round in rounds(10) {
        let mut rng = Rng::with_seed(round);
        let pause =
            |longest: u64, rng: &mut Rng| thread::sleep(Duration::from_micros(rng.u64(..longest)));
        // One kill in a start, which may be in the middle of recovering, and one under load.
        let starting = sandbox.spawn(&["start", "--no-restart"]);
        pause(150_000, &mut rng);
        starting.kill();

        let supervisor = sandbox.start_supervisor();
        let (sender, answers) = mpsc::channel();
        thread::scope(|scope| {
            for config in &configs {
                scope.spawn(|| hammer(&home, config, round, &sender));
            }
            acknowledged.insert(answers.recv_timeout(PATIENCE).unwrap());
            pause(200_000, &mut rng);
            supervisor.kill();
        });
        acknowledged.extend(answers.try_iter());
    }

    let report = journal::repair(&home).unwrap().report;
    assert_eq!(report.gaps, []);
    println!("{} events were acknowledged", acknowledged.len());
    for (record, seq) in journal::records(&home, 0)
        .unwrap()
        .map(Result::unwrap)
        .zip(1..)
    {
        assert_eq!(record.seq, seq);
        if let Event::Reloaded { config } = record.event {
            acknowledged.remove(config.branch.as_ref().unwrap());
        }
    }
    assert_eq!(acknowledged, BTreeSet::new());
}

#[test]
fn a_run_finishes_through_kills_and_hears_nothing_twice() {
    let mut sandbox = Sandbox::new();
    let todos: Vec<_> = rounds(8).map(|number| format!("step {number}")).collect();
    let turns =
        (1..=todos.len()).flat_map(|number| [json!({"tick": number}), json!({"reply": "Next."})]);
    sandbox.script_agent([json!({"todos": todos})].into_iter().chain(turns).collect());
    let mut supervisor = sandbox.start_supervisor();
    let run = sandbox.spawn(&["run", "Do the steps.", "--name", "shop", "--headless"]);
    sandbox.wait_for_event("InstructionPlanned");
    // It would start a supervisor of its own.
    run.kill();

    for round in rounds(8) {
        thread::sleep(Duration::from_millis(Rng::with_seed(round).u64(..150)));
        supervisor.kill();
        supervisor = sandbox.start_supervisor();
    }

    let status = sandbox.wait_for_status("shop", "Complete");
    assert_eq!(status["todos"]["completed"], todos.len());
    let heard = sandbox.agent_heard();
    let markers: BTreeSet<_> = heard
        .iter()
        .map(|prompt| prompt.split(']').next())
        .collect();
    assert_eq!(markers.len(), heard.len(), "{heard:#?}");
    let events = sandbox.events();
    assert!(events.iter().map(seq).eq(1..=events.len() as u64));
}
