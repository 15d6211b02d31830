//! The queue with both agents.

use std::time::Duration;

use serde_json::json;

use super::with_codex;
use crate::support::{Api, Reply, Responses, Sandbox, Step, wait_until, wait_up_to};

const COMMIT: &str = "git add -A && git commit -qm Work";

#[test]
#[ignore = "needs Claude Code and Codex"]
fn six_tasks_of_two_agents_land_within_one_budget_though_the_supervisor_is_killed() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.add_codex([]);
    sandbox.project_config("shop", json!({}));
    let mut supervisor = sandbox.start_supervisor();
    sandbox.run(&["queue", "pause"]).success();
    sandbox
        .run(&["queue", "set", "--parallel", "2", "--budget", "1"])
        .success();
    let git_config = sandbox.read(".git/config");
    let adding = |name: &str| {
        let check = format!("test -f {name}");
        sandbox.command(&["queue", "add", "Do it", "--name", name, "--verify", &check])
    };
    let mut models = Vec::new();
    for number in 0..3 {
        let work = format!("git config --local a.b c; touch codex{number} && {COMMIT}");
        let hang = (number == 1).then_some(Step::Hang);
        let codex = Responses::start([Step::shell(&work)].into_iter().chain(hang));
        let provider = format!("model_providers.scripted.base_url={}/v1", codex.url());
        let mut add = adding(&format!("codex{number}"));
        sandbox
            .finish(add.args(["--agent", "codex", "--", "-c", &provider]))
            .success();
        let claude = Api::start();
        claude.script([Reply::bash(&format!("touch claude{number} && {COMMIT}"))]);
        let mut add = adding(&format!("claude{number}"));
        sandbox
            .finish(add.env("ANTHROPIC_BASE_URL", claude.url()))
            .success();
        models.push((codex, claude));
    }
    sandbox.run(&["queue", "resume"]).success();
    models[1].0.wait_for_prompt(1);
    supervisor.kill();
    supervisor = sandbox.start_supervisor();
    let wait = sandbox.spawn(&["queue", "wait"]);
    wait_up_to(Duration::from_mins(10), "the queue rests", || {
        (!wait.is_running()).then_some(())
    });
    wait.wait().success();
    assert!(supervisor.is_running());

    let landed = sandbox.git(&["ls-tree", "--name-only", "watchdog/queue"]);
    assert!(
        landed
            .replace('\n', " ")
            .ends_with("claude0 claude1 claude2 codex0 codex1 codex2"),
        "{landed}"
    );
    assert_eq!(sandbox.read(".git/config"), git_config);
    let cost = |name: String| {
        sandbox.status_of(&name)["cost"]["session"]
            .as_f64()
            .unwrap()
    };
    let mut total = 0.0;
    for (number, (codex, _)) in models.iter().enumerate() {
        let answered = codex.prompts().len() - usize::from(number == 1);
        let costs = [
            cost(format!("codex{number}")),
            cost(format!("claude{number}")),
        ];
        assert_eq!((costs[0] * 100.0).round() as usize, answered);
        assert!(costs[1] > 0.0 && codex.threads() == 1 && !codex.saw("index.lock"));
        total += costs[0] + costs[1];
    }
    let list = sandbox.run(&["queue", "list", "--json"]).success().json();
    assert!(
        total < 1.0 && (list["spent"].as_f64().unwrap() - total).abs() < 1e-6,
        "{list}"
    );
}

#[test]
#[ignore = "needs Codex"]
fn codex_reads_a_task_for_questions_and_keeps_the_reserve() {
    let steps = [
        Step::shell("touch scribble"),
        Step::say("QUESTION: Which colour?"),
        Step::AtUsage(95),
    ];
    let (sandbox, model) = with_codex(json!({}), steps);
    sandbox.run(&["queue", "set", "--reserve", "10"]).success();
    sandbox
        .run(&["queue", "add", "Paint it", "--name", "job", "--ask"])
        .exits(3)
        .says("Which colour?");
    assert!(!sandbox.project.join("scribble").exists());
    model.script([Step::Hang]);
    sandbox.run(&["send", "job", "Blue"]).success();
    wait_until("the task waits for the reserve", || {
        let list = sandbox.run(&["queue", "list", "--json"]).json();
        list["tasks"][0]["reason"].to_string().contains("reserve")
    });
}
