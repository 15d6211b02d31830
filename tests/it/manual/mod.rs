//! The manual and the help: they stay short, whole, and true to the program.

mod help;
mod pages;
// One default in the schema differs by system.
#[cfg(target_os = "linux")]
mod reference;

use std::path::Path;

use crate::support::Sandbox;

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// What `--help` prints for one command.
struct Help {
    /// Such as `queue add`.
    name: String,
    text: String,
}

impl Help {
    /// The names in its list of commands, if it has one.
    fn subcommands(&self) -> Vec<&str> {
        let mut sections = self.text.split("\n\n");
        let list = sections.find(|section| section.starts_with("Commands:"));
        first_column(list.unwrap_or_default())
    }
}

/// The first word of each row, other than options and `help` itself.
fn first_column(text: &str) -> Vec<&str> {
    text.lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| name.starts_with(char::is_alphabetic) && *name != "help")
        .collect()
}

/// The help of every command that is not hidden, in the order of `help --all`.
fn every_help(sandbox: &Sandbox) -> Vec<Help> {
    let all = sandbox.run(&["help", "--all"]).success().stdout;
    let names = first_column(&all).into_iter();
    names.flat_map(|name| helps_from(sandbox, name)).collect()
}

fn helps_from(sandbox: &Sandbox, name: &str) -> Vec<Help> {
    let args = Vec::from_iter(name.split(' ').chain(["--help"]));
    let help = Help {
        name: name.to_owned(),
        text: sandbox.run(&args).success().stdout,
    };
    let beneath: Vec<_> = (help.subcommands().iter())
        .flat_map(|each| helps_from(sandbox, &format!("{name} {each}")))
        .collect();
    [help].into_iter().chain(beneath).collect()
}
