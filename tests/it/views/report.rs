//! Reports, read back by a Markdown parser, a CSV parser and Chromium.

use std::fs;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use super::{five_projects, hostile_project};
use crate::support::{Sandbox, wait_for};

fn report(sandbox: &Sandbox, format: &str) -> String {
    sandbox
        .run(&["report", "shop", "--format", format])
        .success()
        .stdout
}

fn rows(csv: &str) -> Vec<csv::StringRecord> {
    csv::Reader::from_reader(csv.as_bytes())
        .records()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn markdown_tells_the_run() {
    let markdown = report(&five_projects(), "md");
    let facts = [
        "Time: 5h 22m working, 8m 00s recovering, 1h 35m limited, 25m 00s waiting for a person.",
        "| api | 3h 56m | $4.75 | b7d20e3 | [\\#42](<https://github.example/acme/shop/pull/42>) |",
        "| The session crashed | 5m 00s |",
        "| Bash needs permission | 25m 00s | approved |",
        "| $9.50 | $0.0004 |",
    ];
    for fact in facts {
        assert!(markdown.contains(fact), "{fact}\n{markdown}");
    }
    assert!(!markdown.contains("billing"));
}

#[test]
fn the_stretches_of_time_in_the_csv_add_up_to_the_run() {
    let rows = rows(&report(&five_projects(), "csv"));
    let seconds = |kind: &str| -> u32 {
        let rows = rows.iter().filter(|row| &row[1] == kind);
        rows.map(|row| row[5].parse::<u32>().unwrap()).sum()
    };
    assert_eq!(["run", "time", "phase"].map(seconds), [450 * 60; 3]);
}

#[test]
fn without_a_name_the_report_covers_this_folder_or_everything() {
    let sandbox = five_projects();
    sandbox
        .run(&["report"])
        .success()
        .says("Report on 5 projects");
    let inside = sandbox.repository("parser");
    let report = sandbox.finish(sandbox.command(&["report"]).current_dir(inside));
    report.success().says("Report on parser");
}

#[test]
fn a_session_cannot_add_markup_or_a_formula() {
    let sandbox = hostile_project();
    for event in Parser::new_ext(&report(&sandbox, "md"), Options::all()) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => panic!("{html}"),
            Event::Start(Tag::Link { dest_url, .. }) => assert!(dest_url.ends_with("pull/1")),
            _ => {}
        }
    }
    let rows = rows(&report(&sandbox, "csv"));
    assert!(rows.iter().flatten().any(|cell| cell.starts_with("'=1+1")));
    assert!(rows.iter().flatten().all(|cell| !cell.starts_with('=')));
    let html = report(&sandbox, "html");
    assert!(html.contains("document.title") && !html.contains("<script") && !html.contains("<img"));
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_finds_a_timeline_and_no_foreign_element() {
    let sandbox = hostile_project();
    let page = sandbox.write("report.html", report(&sandbox, "html"));
    let mut chromium = sandbox.program(which::which("chromium").expect("chromium is installed"));
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ]);
    chromium.args(claude_watchdog::platform::is_root().then_some("--no-sandbox"));
    let dom = sandbox
        .finish(chromium.arg(page))
        .success()
        .says("<title>Report on shop</title>")
        .stdout;
    assert!(dom.contains(r#"<span class="waiting""#) && dom.contains("&lt;script&gt;"));
    assert_eq!(dom.matches("<a ").count(), 1);
}

#[test]
fn a_finished_run_leaves_a_report_and_a_clean_tree() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([{"fail": 529}, {"reply": "Done."}]));
    sandbox.register(
        "shop",
        json!({"verify": "git --version", "phases": [{"name": "only"}]}),
    );
    sandbox.run(&["run", "--headless"]).success();
    let saved = wait_for("a report is saved", || {
        let files = fs::read_dir(sandbox.project.join(".claude-automation/reports")).ok()?;
        let mut paths = files.flatten().map(|file| file.path());
        paths.find(|path| path.extension().is_some_and(|kind| kind == "html"))
    });
    let page = sandbox.read(saved);
    assert!(
        page.contains("done, nothing changed") && page.contains("529"),
        "{page}"
    );
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}
