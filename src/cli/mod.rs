//! The command line: it parses, asks the supervisor or the log, and prints.

mod adopt;
mod answer;
mod attach;
mod checkpoints;
mod configs;
mod dashboard;
mod demo;
mod doctor;
mod events;
mod explain;
mod follow;
mod help;
mod hook;
mod init;
mod install;
mod internal;
mod key;
mod lead;
mod looping;
mod output;
mod plan;
mod projects;
mod prune;
mod queue;
mod register;
mod replay;
mod report;
mod restore;
mod run;
mod server;
mod service;
mod start;
mod status;
mod steer;
mod stop;
mod supervisor;
mod time;
mod why;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::platform::{CheckMark, Home, process};

/// Keeps a coding agent working all night, until its work is shown to be done.
#[derive(Parser)]
#[command(name = "claude-watchdog", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    /// Give the command to this ssh host [default: $WATCHDOG_ON]
    #[arg(long, value_name = "HOST", global = true, display_order = 900)]
    on: Option<String>,
}

#[derive(clap::Subcommand)]
enum CliCommand {
    Run(run::Args),
    Queue(queue::Args),
    Attach(attach::Args),
    Demo(demo::Args),
    Status(status::Args),
    Why(why::Args),
    Approve(answer::ApproveArgs),
    Deny(answer::DenyArgs),
    Send(answer::SendArgs),
    Pause(steer::PauseArgs),
    Resume(steer::ResumeArgs),
    Cancel(steer::CancelArgs),
    Settle(internal::SettleArgs),
    Checkpoints(checkpoints::CheckpointsArgs),
    Diff(checkpoints::DiffArgs),
    Restore(restore::Args),
    Start(start::Args),
    Stop(stop::Args),
    Init(init::Args),
    Register(register::RegisterArgs),
    Unregister(register::UnregisterArgs),
    Prune(prune::Args),
    Reload(register::ReloadArgs),
    Adopt(adopt::Args),
    Guard(steer::GuardArgs),
    Loop(looping::Args),
    Install(install::InstallArgs),
    Uninstall(install::UninstallArgs),
    Service(service::Args),
    Key(key::Args),
    Config(configs::ConfigArgs),
    Plan(plan::Args),
    Doctor(doctor::Args),
    Report(report::ReportArgs),
    Costs(report::CostsArgs),
    Events(events::Args),
    Replay(replay::Args),
    Explain(explain::Args),
    Completions(help::CompletionsArgs),
    Man(help::ManArgs),
    Hook(hook::Args),
    #[command(hide = true, name = server::COMMAND)]
    ForLaptop(server::Args),
    #[command(hide = true)]
    Lead(lead::Args),
    #[command(hide = true, name = crate::platform::keeper::COMMAND)]
    KeepEnvironment(internal::KeepEnvironmentArgs),
    #[command(hide = true, name = crate::agents::scripted::COMMAND)]
    ScriptedAgent(internal::ScriptedAgentArgs),
}

impl CliCommand {
    /// Whether a check or a set-up may run it. A new command is closed to them until it is listed.
    fn is_open_to_checks(&self) -> bool {
        use CliCommand::{Completions, Config, Demo, Events, Man, Plan, Report, Status, Why};
        matches!(
            self,
            Status(_)
                | Why(_)
                | Report(_)
                | Events(_)
                | Config(_)
                | Plan(_)
                | Demo(_)
                | Completions(_)
                | Man(_)
        )
    }
}

pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let has = |word| words.iter().take(2).any(|given| given == word);
    if words.first().is_some_and(|first| first == "hook") && !has("--help") {
        return hook::main(has("--rewake"));
    }
    if words == ["help", "--all"] {
        return output::exit_code(help::print_all(), ExitCode::SUCCESS);
    }
    let Cli { command, on } = parse(&words);
    // A reader such as `head` may leave early, which is no fault. But `run` exits 0 only for
    // work that is done, and a closed pipe ends it before it knows.
    let if_unread = match command {
        CliCommand::Run(_) => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    };
    output::exit_code(dispatch(command, on), if_unread)
}

/// `words` are those after the program's name. It exits if they are wrong, or ask for help.
fn parse(words: &[OsString]) -> Cli {
    let name = OsString::from(env!("CARGO_PKG_NAME"));
    let matches = allow_dashes_if_needed(help::brief(Cli::command()), words)
        .get_matches_from([&name].into_iter().chain(words));
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn dispatch(command: CliCommand, on: Option<String>) -> anyhow::Result<ExitCode> {
    // Many commands do their work without the supervisor, which therefore cannot refuse them all.
    if !command.is_open_to_checks()
        && let Ok(home) = Home::from_env()
    {
        CheckMark::of(&home).require_outside(process::current())?;
    }
    match server::host_for(&command, on)? {
        Some(host) => server::forward(host, &command),
        None => perform(command),
    }
}

fn perform(command: CliCommand) -> anyhow::Result<ExitCode> {
    match command {
        CliCommand::ForLaptop(args) => server::answer(args),
        CliCommand::Run(args) => run::run(args),
        CliCommand::Queue(args) => queue::run(args),
        CliCommand::KeepEnvironment(args) => internal::keep_environment(args),
        CliCommand::Attach(args) => attach::run(args),
        CliCommand::Demo(args) => demo::run(args),
        CliCommand::Status(args) => status::run(args),
        CliCommand::Why(args) => why::run(args),
        CliCommand::Approve(args) => answer::approve(args),
        CliCommand::Deny(args) => answer::deny(args),
        CliCommand::Send(args) => answer::send(args),
        CliCommand::Pause(args) => steer::pause(args),
        CliCommand::Resume(args) => steer::resume(args),
        CliCommand::Cancel(args) => steer::cancel(args),
        CliCommand::Settle(args) => internal::settle(args),
        CliCommand::Checkpoints(args) => checkpoints::checkpoints(args),
        CliCommand::Diff(args) => checkpoints::diff(args),
        CliCommand::Restore(args) => restore::run(args),
        CliCommand::Start(args) => start::run(args),
        CliCommand::Stop(args) => stop::run(args),
        CliCommand::Init(args) => init::run(args),
        CliCommand::Register(args) => register::register(args),
        CliCommand::Unregister(args) => register::unregister(args),
        CliCommand::Prune(args) => prune::run(args),
        CliCommand::Reload(args) => register::reload(args),
        CliCommand::Adopt(args) => adopt::run(args),
        CliCommand::Guard(args) => steer::guard(args),
        CliCommand::Loop(args) => looping::run(args),
        CliCommand::Install(args) => install::install(args),
        CliCommand::Uninstall(args) => install::uninstall(args),
        CliCommand::Service(args) => service::run(args),
        CliCommand::Key(args) => key::run(args),
        CliCommand::Config(args) => configs::config(args),
        CliCommand::Plan(args) => plan::run(args),
        CliCommand::Doctor(args) => doctor::run(args),
        CliCommand::Report(args) => report::report(args),
        CliCommand::Costs(args) => report::costs(args),
        CliCommand::Events(args) => events::run(args),
        CliCommand::Replay(args) => replay::run(args),
        CliCommand::Explain(args) => explain::run(args),
        CliCommand::Completions(args) => help::completions(args),
        CliCommand::Man(args) => help::man(args),
        CliCommand::Hook(args) => Ok(hook::main(args.rewake)),
        CliCommand::Lead(args) => lead::run(args),
        CliCommand::ScriptedAgent(args) => internal::scripted_agent(args),
    }
}

/// A task may begin with a dash, as an item of a list does. Values are allowed that only if one of
/// `words` needs it, since otherwise a mistyped flag would pass for a task and get no suggestion.
fn allow_dashes_if_needed(command: clap::Command, words: &[OsString]) -> clap::Command {
    let mut ours = words.iter().take_while(|word| *word != "--");
    if ours.any(|word| is_text_with_dash(&word.to_string_lossy())) {
        allow_dashes(command)
    } else {
        command
    }
}

fn is_text_with_dash(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    name.starts_with('-') && name.contains(char::is_whitespace)
}

fn allow_dashes(command: clap::Command) -> clap::Command {
    let allow = |arg: clap::Arg| {
        let takes_text = arg.get_action().takes_values();
        arg.allow_hyphen_values(takes_text)
    };
    command.mut_args(allow).mut_subcommands(allow_dashes)
}
