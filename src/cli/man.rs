//! `man`

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::Cli;

/// Print a manual page that describes every command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog man > claude-watchdog.1")]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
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
    for command in parent.get_subcommands().filter(|it| !it.is_hide_set()) {
        let help = command.clone().term_width(72).render_help().to_string();
        page.control("SS", command.get_bin_name()).control("nf", []);
        page.text([roman(help)]).control("fi", []);
        describe_each(command, page);
    }
}
