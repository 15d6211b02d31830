//! Text that begins with a dash, as an item of a list does, is no flag.

use std::ffi::OsString;

use clap::{Arg, Command};

/// Lets values begin with a dash only if one of `words` needs that. Otherwise a mistyped flag would
/// pass for a task, and get no suggestion.
pub fn allowed_if_needed(command: Command, words: &[OsString]) -> Command {
    let mut ours = words.iter().take_while(|word| *word != "--");
    if ours.any(|word| is_text_with_dash(&word.to_string_lossy())) {
        allowed(command)
    } else {
        command
    }
}

fn is_text_with_dash(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    name.starts_with('-') && name.contains(char::is_whitespace)
}

fn allowed(command: Command) -> Command {
    let allow = |arg: Arg| {
        let takes_text = arg.get_action().takes_values();
        arg.allow_hyphen_values(takes_text)
    };
    command.mut_args(allow).mut_subcommands(allowed)
}
