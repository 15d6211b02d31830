//! What a person sees: `status`, `why`, `costs`, the dashboard and reports.

mod dashboard;
pub mod night;
mod report;

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use self::night::Night;
use crate::support::{Sandbox, reply, wait_until};

/// What a session could say to escape into a terminal, a page, Markdown or a spreadsheet.
const HOSTILE: &str = "=1+1 \x1b]0;title\x07\x1b[2J<script>document.title='ran'</script> \
    <img src=x> [link](https://evil.example) @everyone | cell\n# heading";

fn five_projects() -> Sandbox {
    let sandbox = Sandbox::new();
    Night::new(&sandbox).five_projects().record();
    sandbox
}

/// One project with [`HOSTILE`] in every place that a session can fill.
fn hostile_project() -> Sandbox {
    let (sandbox, text) = (Sandbox::new(), HOSTILE);
    let mut night = Night::new(&sandbox);
    night.begin("shop", text, &[text, "next"]).todos(0, &[text]);
    night
        .at(1)
        .fail(text)
        .at(2)
        .work()
        .reply(text, 0.1)
        .fail_check(text)
        .judge(text, 0.1);
    night
        .at(3)
        .close(text, text, 1, text)
        .ask(text, text)
        .record();
    sandbox
}

#[test]
fn status_without_a_home_exits_zero_and_says_how_to_begin() {
    let sandbox = Sandbox::new();
    std::fs::remove_dir_all(&sandbox.watchdog_home).unwrap();
    let status = sandbox.status();
    assert_eq!(status["supervisor"], json!({"running": false, "pid": null}));
    assert_eq!(status["projects"], json!([]));
    sandbox
        .run(&["status"])
        .success()
        .says("claude-watchdog run");
    for command in ["costs", "report"] {
        sandbox.run(&[command]).success();
    }
    sandbox
        .run(&["status", "--watch"])
        .exits(2)
        .says("needs a terminal");
    assert!(!sandbox.watchdog_home.exists());
}

#[test]
fn status_json_has_the_promised_fields() {
    let billing = five_projects().status_of("billing");
    let promised = json!({
        "state": "PausedForHuman",
        "status": "NeedsHuman",
        "reason": "Bash needs permission",
        "phase": "clean up",
        "todos": {"completed": 3, "total": 5},
        "session": {"agent": "claude", "kind": "terminal", "pid": null, "id": "billing-session"},
        "cost": {"judge": 0.0, "session": 4.1},
    });
    for (field, value) in promised.as_object().unwrap() {
        assert_eq!(&billing[field], value, "{field}");
    }
}

#[test]
fn the_table_puts_a_question_first_with_the_commands_that_answer_it() {
    let table = five_projects().run(&["status"]).success();
    let table = table
        .says("DROP TABLE legacy_invoices")
        .says("claude-watchdog approve billing")
        .says("in 46m")
        .stdout;
    let names: Vec<_> = table
        .lines()
        .take(6)
        .flat_map(|line| line.split(' ').next())
        .collect();
    assert_eq!(
        names,
        [
            "PROJECT",
            "billing",
            "docs-site",
            "parser",
            "website",
            "shop"
        ]
    );
}

#[test]
fn wide_and_long_text_still_fits_eighty_columns() {
    let (sandbox, long) = (Sandbox::new(), "長い名前 ".repeat(400));
    let mut night = Night::new(&sandbox);
    night
        .begin("a-name-that-is-rather-longer-than-most", &long, &[&long])
        .reply(&long, 12_345.0)
        .ask(&long[..130], &long)
        .record();
    for command in [
        &["status"][..],
        &["costs"],
        &["why", "a-name-that-is-rather-longer-than-most"],
    ] {
        for line in sandbox.run(command).success().stdout.lines() {
            assert!(line.width() <= 80, "{line}");
        }
    }
}

#[test]
fn a_project_that_has_left_status_still_has_its_report() {
    let (sandbox, day) = (Sandbox::new(), 24 * 60);
    let mut night = Night::new(&sandbox);
    night
        .at(-31 * day)
        .begin("old", "", &[])
        .complete()
        .record();
    sandbox.run(&["status"]).says("Nothing is under way");
    assert_eq!(sandbox.status_of("old")["state"], "Complete");
    sandbox
        .run(&["report", "old"])
        .success()
        .says("done and verified");
}

#[test]
fn why_shows_a_decision_after_its_evidence() {
    let sandbox = five_projects();
    let why = sandbox.run(&["why", "shop"]).success().stdout;
    let story = [
        "The endpoints are in place.",
        "refund_is_idempotent",
        "decided: continue",
        "By judge: The failure is in the new code (90% sure",
        "shop: done",
    ];
    assert!(
        story.map(|text| why.find(text).expect(text)).is_sorted(),
        "{why}"
    );
    sandbox
        .run(&["why", "billing"])
        .success()
        .says("DROP TABLE");
    sandbox.run(&["why", "nothing"]).exits(2);
}

#[test]
fn costs_add_up() {
    let sandbox = five_projects();
    let costs = sandbox.run(&["costs", "--json"]).success().json();
    assert_eq!(costs["total"]["judge"], 0.0004);
    assert!((costs["total"]["session"].as_f64().unwrap() - 21.52).abs() < 1e-9);
    assert_eq!(costs["today"]["limit"], 10.0);
    sandbox
        .run(&["costs"])
        .success()
        .says("$9.50  $0.0004")
        .says("$21.52");
}

#[test]
fn no_escape_from_a_session_reaches_the_terminal() {
    let sandbox = hostile_project();
    for args in [
        "status",
        "why shop",
        "report",
        "report --format csv",
        "report --format html",
    ] {
        let mut command = sandbox.command(&args.split(' ').collect::<Vec<_>>());
        // Otherwise a pipe would have every sequence stripped, ours or not.
        let output = sandbox
            .finish(command.env("CLICOLOR_FORCE", "1"))
            .success()
            .stdout;
        assert!(output.contains("0;title��"), "{args}: {output}");
        assert!(
            !output.contains("\x1b]") && !output.contains("\x1b[2J"),
            "{args}"
        );
    }
}

#[test]
fn a_failing_check_is_told_by_its_count_and_in_plain_words() {
    let sandbox = Sandbox::with_agent(json!([reply("Done."), "hang"]));
    let check = r"printf '1..2\nnot ok 1\nnot ok 2\n'; test -e done";
    let run = sandbox.spawn(&["run", "Work", "--name", "shop", "--verify", check]);
    wait_until("it is handed back", || sandbox.agent_heard().len() == 2);
    wait_until("that is shown", || run.so_far().stdout.contains("→ fix"));
    assert_eq!(sandbox.status_of("shop")["failures"], 2);
    for shown in [
        run.so_far(),
        sandbox.run(&["status"]),
        sandbox.run(&["why"]),
    ] {
        let text = shown.says("2 failed").stdout;
        for word in ["rror", "Active", "InProgress", "exit status"] {
            assert!(!text.contains(word), "{word} in {text}");
        }
    }
}

#[test]
fn status_shows_what_is_live_and_the_latest_of_what_has_finished() {
    let sandbox = Sandbox::new();
    let mut night = Night::new(&sandbox);
    night
        .at(-10_000)
        .begin("ancient", "Work", &["task"])
        .complete();
    for number in 10..22 {
        let name = format!("run-{number}");
        night.at(number).begin(&name, "Work", &["task"]).complete();
    }
    night.begin("live", "Work", &["task"]).record();
    let names = |args: &[&str]| {
        let table = sandbox.run(args).success().stdout;
        let rows = table.lines().skip(1).take_while(|row| !row.is_empty());
        Vec::from_iter(rows.flat_map(|row| row.split(' ').next().map(String::from)))
    };

    let all = names(&["status", "--all"]);
    assert_eq!(
        [&all[0], &all[1], &all[12], &all[13]],
        ["live", "run-21", "run-10", "ancient"]
    );
    assert_eq!(names(&["status"]), all[..11]);
    sandbox.run(&["status"]).says("3 projects finished earlier");
    assert_eq!(sandbox.status()["projects"].as_array().unwrap().len(), 14);
}
