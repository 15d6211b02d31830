//! `--help`, and the other places that list the commands.

use std::fs;

use super::{every_help, repository};
use crate::support::Sandbox;

#[test]
fn the_help_fits_on_one_screen_and_leads_to_the_rest() {
    let sandbox = Sandbox::new();
    let brief = sandbox.run(&["--help"]).success().stdout;
    let all = sandbox.run(&["help", "--all"]).success().stdout;
    assert!(brief.lines().count() <= 45, "{brief}");
    assert!(brief.lines().last().unwrap().contains("help --all"));
    for line in brief.lines().chain(all.lines()) {
        assert!(line.len() <= 80, "{line}");
    }
}

#[test]
fn the_readme_begins_as_the_help_does() {
    let help = Sandbox::new().run(&["--help"]).success().stdout;
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    let lead = readme.lines().nth(2).unwrap();
    assert!(lead.starts_with(help.lines().next().unwrap()), "{lead}");
}

#[test]
fn every_command_has_a_summary_and_an_example() {
    for help in every_help(&Sandbox::new()) {
        assert!(!help.text.starts_with("Usage"), "{}", help.name);
        assert!(help.text.contains("Example"), "{}", help.name);
        for line in help.text.lines() {
            assert!(line.len() <= 100, "{line}");
        }
    }
}

#[test]
fn the_manual_page_and_the_completions_have_every_command_that_is_not_hidden() {
    let sandbox = Sandbox::new();
    let page = sandbox.run(&["man"]).success();
    let page = page.says(".TH claude-watchdog 1").says(r"\-\-verify");
    let script = sandbox.run(&["completions", "fish"]).success().stdout;
    for help in every_help(&sandbox) {
        let heading = format!(".SS \"claude-watchdog {}\"", help.name);
        assert!(page.stdout.contains(&heading), "{heading}");
        let offer = format!("-a \"{}\"", help.name.rsplit(' ').next().unwrap());
        assert!(script.contains(&offer), "{offer}");
    }
    assert!(!page.stdout.contains("scripted-agent"));
    assert!(!script.contains("scripted-agent"));
}
