//! `queue set`, `queue pause` and `queue resume`. They work with the supervisor down.

use std::process::ExitCode;

use chrono::Utc;

use crate::cli::run::{self, flags};
use crate::cli::{output, projects, status, supervisor, time};
use crate::model::queue::QueueEvent;
use crate::model::{Event, Time};
use crate::platform::{Home, keeper};
use crate::supervisor::ipc::protocol::SocketRequest;
use crate::supervisor::reboot;

/// Set the night's budget and other limits. Each stands until it is set again, or until the next night if the global config has it
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(
    override_usage = "claude-watchdog queue set <--parallel|--budget|--until|--reserve>...",
    after_help = "Example:\n  claude-watchdog queue set --parallel 2 --budget 20 --until 06:00"
)]
pub struct Args {
    /// How many tasks may work at once [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    parallel: Option<u32>,
    /// End the running turns and start nothing once tasks have cost this many US dollars from now; or none
    #[arg(long, value_name = "USD", value_parser = |text: &str| or_none(text, flags::dollars))]
    budget: Option<OrNone<f64>>,
    /// Start no task after this time, such as 06:00; or none
    #[arg(long, value_name = "TIME", value_parser = |text: &str| or_none(text, time::parse))]
    until: Option<OrNone<Time>>,
    /// Leave this much of the subscription's usage windows unused
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    reserve: Option<u32>,
}

/// A limit, or the word `none`, which lifts it.
#[derive(Clone, Copy)]
struct OrNone<T>(Option<T>);

fn or_none<T>(
    text: &str,
    parse: fn(&str) -> Result<T, &'static str>,
) -> Result<OrNone<T>, &'static str> {
    (!text.eq_ignore_ascii_case("none"))
        .then(|| parse(text))
        .transpose()
        .map(OrNone)
}

fn percent(text: &str) -> Result<u32, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent
        .filter(|percent| *percent < 100)
        .ok_or("expected a whole number from 0 to 99")
}

pub fn set(home: &Home, args: &Args) -> anyhow::Result<ExitCode> {
    let events = [
        args.parallel.map(|tasks| QueueEvent::ParallelSet { tasks }),
        args.budget
            .map(|OrNone(usd)| QueueEvent::QueueBudgetSet { usd }),
        args.until
            .map(|OrNone(until)| QueueEvent::LastStartSet { until }),
        args.reserve
            .map(|percent| QueueEvent::ReserveSet { percent }),
    ];
    let spent = projects::world(home)?.queue.spent;
    let code = change(home, events.into_iter().flatten().collect())?;
    if matches!(args.budget, Some(OrNone(Some(_)))) && spent > 0.0 {
        output::say(format!(
            "The budget counts from now, on top of the ${spent:.2} that was spent before."
        ))?;
    }
    Ok(code)
}

pub fn pause(home: &Home) -> anyhow::Result<ExitCode> {
    change(home, vec![QueueEvent::QueuePaused])
}

pub fn resume(home: &Home) -> anyhow::Result<ExitCode> {
    let world = projects::persons_world(home)?;
    let mut events = vec![QueueEvent::QueueResumed];
    for digest in world.needed_environments() {
        let is_lost = world.queue.lost_environments.contains(digest);
        if is_lost || keeper::holder(home, digest).is_none() {
            let env = keeper::without_passing(run::own_environment());
            let changes = reboot::account_changes(&world, digest, &env).join("; ");
            if !changes.is_empty() {
                output::warn(format!(
                    "tasks go on with this terminal's account, which may not be the one that they were added with: {changes}"
                ))?;
            }
            keeper::keep(home, digest, &env)?;
        }
        events.extend(is_lost.then(|| QueueEvent::EnvironmentReplaced {
            digest: digest.into(),
        }));
    }
    change(home, events)
}

fn change(home: &Home, events: Vec<QueueEvent>) -> anyhow::Result<ExitCode> {
    supervisor::ask_or_record(home, &SocketRequest::Queue(events.clone()), async |log| {
        projects::require_person(&log.journal.world())?;
        let events = events.into_iter().map(Event::Queue).collect();
        log.journal.append(None, Utc::now(), events).await?;
        Ok(supervisor::Warning(None))
    })?
    .print()?;
    let queue = status::overview(home)?.queue;
    let headline = queue.headline(Utc::now());
    // `queue add` starts the supervisor, so none is missed while nothing could start.
    if queue.at_rest {
        output::say(headline)?;
        return Ok(ExitCode::SUCCESS);
    }
    supervisor::confirm(home, &headline)
}
