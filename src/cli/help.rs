//! Describes the commands: the top of `--help`, `completions` and `man`.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::Cli;

/// Headings, by what a person is doing, and the commands under each.
type Groups = [(&'static str, &'static [&'static str])];

/// What `--help` lists. It must fit on one screen.
#[rustfmt::skip]
const EVERYDAY: &Groups = &[
    ("Start here", &["demo", "doctor", "init", "run", "plan check", "status", "report"]),
    ("Hand over a night", &["queue add", "queue set", "queue list", "queue drop", "queue retry", "queue merge"]),
    ("Answer and steer", &["why", "approve", "deny", "send", "attach", "pause", "resume", "cancel"]),
    ("Look back and undo", &["diff", "checkpoints", "restore", "costs"]),
];
/// What `help --all` lists.
#[rustfmt::skip]
const ALL: &Groups = &[
    ("Start here", &["demo", "doctor", "init", "run", "plan", "status", "report"]),
    ("Hand over a night", &["queue"]),
    ("Answer and steer", &["why", "approve", "deny", "send", "attach", "pause", "resume", "cancel"]),
    ("Look back and undo", &["diff", "checkpoints", "restore", "costs"]),
    ("Keep projects", &["register", "reload", "unregister", "adopt", "loop", "guard", "prune"]),
    ("Set up", &["install", "uninstall", "service", "start", "stop", "key", "config", "completions", "man"]),
    ("Look inside", &["events", "replay", "explain", "hook"]),
];
const SEE_EACH: &str = "`claude-watchdog COMMAND --help` has a command's flags, and an example.";
const SEE_ALL: &str = "`claude-watchdog help --all` lists every command.";

/// Has `--help` list only the commands that most people need.
pub fn brief(command: Command) -> Command {
    grouped(command, EVERYDAY, &format!("{SEE_EACH}\n{SEE_ALL}"))
}

/// `help --all`. clap's own `help` takes no flags, so this is answered before it parses.
pub fn print_all() -> anyhow::Result<ExitCode> {
    grouped(Cli::command(), ALL, SEE_EACH).print_help()?;
    Ok(ExitCode::SUCCESS)
}

fn grouped(command: Command, groups: &Groups, footer: &str) -> Command {
    let styles = command.get_styles();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let mut list = String::new();
    for (heading, names) in groups {
        let _ = writeln!(list, "{header}{heading}:{header:#}");
        for name in *names {
            let summary = summary(&command, name).unwrap_or_default();
            let _ = writeln!(list, "  {literal}{name:<12}{literal:#} {summary}");
        }
        list.push('\n');
    }
    let top = "{about}\n\n{usage-heading} {usage}";
    let template = format!("{top}\n\n{list}{header}Options:{header:#}\n{{options}}\n\n{footer}");
    command.help_template(template)
}

/// The first sentence about a command, such as `queue add`.
fn summary(top: &Command, name: &str) -> Option<String> {
    let command = name.split(' ').try_fold(top, Command::find_subcommand)?;
    let about = command.get_about()?.to_string();
    about.split(". ").next().map(str::to_owned)
}

/// Print a script that completes these commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(claude-watchdog completions bash)")]
pub struct CompletionsArgs {
    shell: Shell,
}

pub fn completions(args: CompletionsArgs) -> anyhow::Result<ExitCode> {
    // The generator offers hidden commands too, so it is shown only the others.
    let all = Cli::command();
    let visible = all.get_subcommands().filter(|each| !each.is_hide_set());
    let mut command = clap::Command::new(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(visible.cloned());
    // It also panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, all.get_name(), &mut script);
    // In bash it spells the hyphen in our name in two ways, and then completes no flag.
    let script = String::from_utf8(script)?.replace("claude__subcmd__watchdog", "claude__watchdog");
    io::stdout().write_all(script.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Print a manual page that describes every command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog man > claude-watchdog.1")]
pub struct ManArgs {}

pub fn man(_: ManArgs) -> anyhow::Result<ExitCode> {
    let mut all = Cli::command().disable_help_subcommand(true);
    all.build();
    let top = Man::new(all.clone());
    let mut page = Vec::new();
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_options_section(&mut page)?;
    let mut commands = Roff::new();
    commands.control("SH", ["COMMANDS"]);
    describe_each(&all, &mut commands);
    commands.to_writer(&mut page)?;
    io::stdout().write_all(&page)?;
    Ok(ExitCode::SUCCESS)
}

/// The generator's own list would refer to a page for each command, and there is only this one.
fn describe_each(parent: &Command, page: &mut Roff) {
    for command in parent.get_subcommands().filter(|each| !each.is_hide_set()) {
        let help = command.clone().term_width(72).render_help().to_string();
        page.control("SS", command.get_bin_name()).control("nf", []);
        page.text([roman(help)]).control("fi", []);
        describe_each(command, page);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(groups: &Groups) -> Vec<&str> {
        Vec::from_iter(groups.iter().flat_map(|(_, names)| *names).copied())
    }

    #[test]
    fn the_full_list_has_each_command_once() {
        let command = Cli::command();
        let visible = command.get_subcommands().filter(|each| !each.is_hide_set());
        let mut all = Vec::from_iter(visible.map(Command::get_name));
        let mut listed = names(ALL);
        all.sort_unstable();
        listed.sort_unstable();
        assert_eq!(all, listed);
    }

    #[test]
    fn the_brief_list_has_only_commands_that_exist() {
        let command = Cli::command();
        for name in names(EVERYDAY) {
            assert!(summary(&command, name).is_some(), "{name}");
        }
    }
}
