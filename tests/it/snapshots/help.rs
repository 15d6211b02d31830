//! The help of the program, and of every command.

use super::Page;
use crate::support::Sandbox;

/// The commands that no help lists.
const HIDDEN: [&str; 5] = [
    "for-laptop",
    "settle",
    "lead",
    "keep-environment",
    "scripted-agent",
];

/// The names under each heading of a help that lists commands.
fn listed_commands(help: &str, is_top: bool) -> Vec<&str> {
    let lists_commands = |section: &&str| {
        section.starts_with("Commands:") || is_top && !section.starts_with("Options:")
    };
    help.split("\n\n")
        .filter(lists_commands)
        .flat_map(str::lines)
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty() && *name != "help")
        .collect()
}

fn add_help(page: &mut Page, sandbox: &Sandbox, command: &[&str]) {
    let args = [command, &["--help"]].concat();
    let help = sandbox.run(&args).success().stdout;
    page.add(&args.join(" "), &help);
    for name in listed_commands(&help, command.is_empty()) {
        add_help(page, sandbox, &[command, &[name]].concat());
    }
}

#[test]
fn every_help_reads_as_recorded() {
    let sandbox = Sandbox::new();
    let mut page = Page::default();
    add_help(&mut page, &sandbox, &[]);
    for name in HIDDEN {
        add_help(&mut page, &sandbox, &[name]);
    }
    page.assert_recorded("help", &[]);
}
