//! The top of `--help`: the commands, grouped by what a person is doing.

use std::fmt::Write;

use clap::Command;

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

pub fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let mut list = String::new();
    for (heading, names) in GROUPS {
        let _ = writeln!(list, "{header}{heading}:{header:#}");
        for each in names
            .split(' ')
            .filter_map(|it| command.find_subcommand(it))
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

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_is_in_one_group_and_on_one_line() {
        let mut command = grouped(crate::cli::Cli::command());
        let visible = command.get_subcommands().filter(|it| !it.is_hide_set());
        let mut all = Vec::from_iter(visible.map(|it| it.get_name().to_owned()));
        let mut listed = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.split(' ')));
        all.sort();
        listed.sort_unstable();
        assert_eq!(all, listed);
        for line in command.render_help().to_string().lines() {
            assert!(line.len() <= 100, "{line}");
        }
    }
}
