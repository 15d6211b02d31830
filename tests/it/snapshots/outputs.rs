//! What the commands print of `fixtures/home-v2`, with the supervisor down.
//!
//! Its times, ids and paths are stored, and the sandbox fixes the zone and the width. So only what
//! is counted from the present moment is filtered.

use super::Page;
use crate::crash::home_v2;

const PRESENT: [(&str, &str); 4] = [
    (r"\b\d+d \d+h\b", "[age]"),
    // The length of an age decides where this line breaks, and how wide this column is.
    (r"(Elapsed \[age\].*)\n {4}", "$1 "),
    (r"Took {2,}", "Took  "),
    (r"\w+day \d+ \w+ \d{4}, \d\d:\d\d", "[now]"),
];

#[track_caller]
fn check(name: &str, commands: &[&str]) {
    let home = home_v2::unpack();
    let mut page = Page::default();
    for command in commands {
        let args = Vec::from_iter(command.split(' '));
        let outcome = home.sandbox.run(&args).success();
        page.add(command, outcome.stdout + &outcome.stderr);
    }
    page.assert_recorded(name, &PRESENT);
}

#[test]
fn status_and_the_queue_print_as_recorded() {
    let commands = [
        "status",
        "status --all",
        "status --json",
        "queue list",
        "queue list --json",
    ];
    check("status", &commands);
}

#[test]
fn the_history_of_each_project_prints_as_recorded() {
    let commands = [
        "why blog",
        "why cart",
        "why till",
        "why sign",
        "checkpoints blog",
        "checkpoints blog --json",
        "checkpoints till",
        "diff blog",
        "diff cart --stat",
        "events dump",
    ];
    check("history", &commands);
}

#[test]
fn reports_print_as_recorded() {
    let commands = [
        "report --format text",
        "report --format md",
        "report cart --format text",
        "report cart --format md",
        "report --queue --format text",
        "report --queue --format md",
    ];
    check("reports", &commands);
}
