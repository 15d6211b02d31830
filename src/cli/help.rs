//! Describes the commands: the top of `--help`, `completions` and `man`.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::Cli;

const GROUPS: [(&str, &str); 7] = [
    ("Start here", "demo doctor run status report"),
    ("Hand over a night", "queue plan"),
    (
        "Answer and steer",
        "why approve deny send attach pause resume cancel",
    ),
    ("Look back and undo", "diff checkpoints restore costs"),
    (
        "Keep projects",
        "init register reload unregister adopt loop guard prune",
    ),
    (
        "Set up",
        "install uninstall service start stop key config completions man",
    ),
    ("Look inside", "events replay explain hook"),
];
const MORE: &str = "`claude-watchdog COMMAND --help` has each command's flags, and an example.";

/// Lists the commands in groups, by what a person is doing.
pub fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let mut list = String::new();
    for (heading, names) in GROUPS {
        let _ = writeln!(list, "{header}{heading}:{header:#}");
        for each in names
            .split(' ')
            .filter_map(|name| command.find_subcommand(name))
        {
            let about = each
                .get_about()
                .map(ToString::to_string)
                .unwrap_or_default();
            let first_sentence = about.split(". ").next().unwrap_or_default();
            let _ = writeln!(
                list,
                "  {literal}{:<12}{literal:#} {first_sentence}",
                each.get_name()
            );
        }
        list.push('\n');
    }
    let top = "{about}\n\n{usage-heading} {usage}";
    let template = format!("{top}\n\n{list}{header}Options:{header:#}\n{{options}}\n\n{MORE}");
    command.help_template(template)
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
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_is_in_one_group_and_on_one_line() {
        let mut command = grouped(crate::cli::Cli::command());
        let visible = command.get_subcommands().filter(|each| !each.is_hide_set());
        let mut all = Vec::from_iter(visible.map(|each| each.get_name().to_owned()));
        let mut listed = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.split(' ')));
        all.sort();
        listed.sort_unstable();
        assert_eq!(all, listed);
        for line in command.render_help().to_string().lines() {
            assert!(line.len() <= 100, "{line}");
        }
    }
}
