//! The help of the program, and of its hidden commands. That of every other command is recorded
//! in `docs/reference/commands.md`.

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

#[test]
fn the_help_reads_as_recorded() {
    let sandbox = Sandbox::new();
    let mut page = Page::default();
    let mut add = |args: &[&str]| page.add(&args.join(" "), sandbox.run(args).success().stdout);
    add(&["--help"]);
    add(&["help", "--all"]);
    for name in HIDDEN {
        add(&[name, "--help"]);
    }
    page.assert_recorded("help", &[]);
}
