//! The command line: a file per command.

mod adopt;
mod answer;
mod approve;
mod attach;
mod cancel;
mod checkpoints;
mod completions;
mod config;
mod configs;
mod costs;
mod dashboard;
mod dashes;
mod demo;
mod deny;
mod diff;
mod doctor;
mod events;
mod exit;
mod explain;
mod follow;
mod guard;
mod help;
mod hook;
mod init;
mod install;
mod keep_environment;
mod key;
mod lead;
mod looping;
mod man;
mod output;
mod pause;
mod plan;
mod projects;
mod prune;
mod queue;
mod register;
mod reload;
mod replay;
mod report;
mod restore;
mod resume;
mod run;
mod scripted_agent;
mod send;
mod service;
mod settle;
mod start;
mod status;
mod stop;
mod supervisor;
mod uninstall;
mod unregister;
mod upgrade;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// Keeps unattended Claude Code sessions working until their work is proved done.
#[derive(Parser)]
#[command(name = "claude-watchdog", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Run(run::Args),
    Queue(queue::Args),
    Attach(attach::Args),
    Demo(demo::Args),
    Status(status::Args),
    Why(why::Args),
    Approve(approve::Args),
    Deny(deny::Args),
    Send(send::Args),
    Pause(pause::Args),
    Resume(resume::Args),
    Cancel(cancel::Args),
    Settle(settle::Args),
    Checkpoints(checkpoints::Args),
    Diff(diff::Args),
    Restore(restore::Args),
    Start(start::Args),
    Stop(stop::Args),
    Init(init::Args),
    Register(register::Args),
    Unregister(unregister::Args),
    Prune(prune::Args),
    Reload(reload::Args),
    Adopt(adopt::Args),
    Guard(guard::Args),
    Loop(looping::Args),
    Install(install::Args),
    Uninstall(uninstall::Args),
    Service(service::Args),
    Key(key::Args),
    Config(config::Args),
    Plan(plan::Args),
    Doctor(doctor::Args),
    Report(report::Args),
    Costs(costs::Args),
    Events(events::Args),
    Replay(replay::Args),
    Explain(explain::Args),
    Completions(completions::Args),
    Man(man::Args),
    Hook(hook::Args),
    #[command(hide = true)]
    Lead(lead::Args),
    #[command(hide = true, name = crate::platform::keeper::COMMAND)]
    KeepEnvironment(keep_environment::Args),
    #[command(hide = true, name = crate::agents::scripted::COMMAND)]
    ScriptedAgent(scripted_agent::Args),
}

pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let has = |word| words.iter().take(2).any(|given| given == word);
    if words.first().is_some_and(|first| first == "hook") && !has("--help") {
        return hook::main(has("--rewake"));
    }
    let matches = dashes::allowed_if_needed(help::grouped(Cli::command()), &words).get_matches();
    let Cli { command } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // A reader such as `head` may leave early, which is no fault. But `run` exits 0 only for
    // work that is done, and a closed pipe ends it before it knows.
    let if_unread = match command {
        Command::Run(_) => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    };
    exit::report(perform(command), if_unread)
}

fn perform(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(args) => run::run(args),
        Command::Queue(args) => queue::run(args),
        Command::KeepEnvironment(args) => keep_environment::run(args),
        Command::Attach(args) => attach::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Status(args) => status::run(args),
        Command::Why(args) => why::run(args),
        Command::Approve(args) => approve::run(args),
        Command::Deny(args) => deny::run(args),
        Command::Send(args) => send::run(args),
        Command::Pause(args) => pause::run(args),
        Command::Resume(args) => resume::run(args),
        Command::Cancel(args) => cancel::run(args),
        Command::Settle(args) => settle::run(args),
        Command::Checkpoints(args) => checkpoints::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Start(args) => start::run(args),
        Command::Stop(args) => stop::run(args),
        Command::Init(args) => init::run(args),
        Command::Register(args) => register::run(args),
        Command::Unregister(args) => unregister::run(args),
        Command::Prune(args) => prune::run(args),
        Command::Reload(args) => reload::run(args),
        Command::Adopt(args) => adopt::run(args),
        Command::Guard(args) => guard::run(args),
        Command::Loop(args) => looping::run(args),
        Command::Install(args) => install::run(args),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Service(args) => service::run(args),
        Command::Key(args) => key::run(args),
        Command::Config(args) => config::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Report(args) => report::run(args),
        Command::Costs(args) => costs::run(args),
        Command::Events(args) => events::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
        Command::Hook(args) => Ok(hook::main(args.rewake)),
        Command::Lead(args) => lead::run(args),
        Command::ScriptedAgent(args) => scripted_agent::run(args),
    }
}
