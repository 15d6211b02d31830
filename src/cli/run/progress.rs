//! Shows a run as it happens, and how it ended.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;

use crate::cli::follow::EventFeed;
use crate::cli::output::{self, NEEDS_PERSON};
use crate::cli::projects;
use crate::cli::supervisor::Absence;
use crate::model::{
    CheckStatus, Event, Lead, Record, Refusal, Severity, State, command_line, text,
};
use crate::platform::Home;
use crate::supervisor::ipc;
use crate::views;

const PATIENCE: Duration = Duration::from_secs(1);
/// Longer than the supervisor waits for a first check before it puts that off.
const BASELINE_PATIENCE: Duration = Duration::from_secs(15);

/// The project lives on whatever becomes of this process.
pub fn show(home: &Home, name: &str, mut events: EventFeed) -> anyhow::Result<ExitCode> {
    let mut may_have_ended = true;
    let mut absence = Absence::default();
    loop {
        let record = events.next(
            name,
            if may_have_ended {
                Duration::ZERO
            } else {
                PATIENCE
            },
        )?;
        absence.note(record.is_some() || ipc::is_on_its_way(home));
        if let Some(record) = &record {
            may_have_ended |= matches!(
                record.event,
                Event::Held { .. } | Event::RunCompleted { .. } | Event::Unregistered { .. }
            );
            print(record)?;
        } else if std::mem::take(&mut may_have_ended) {
            let Some(state) = projects::world(home)?.projects.remove(name) else {
                bail!("{name} was unregistered")
            };
            // What was recorded while the state was being read is shown first.
            while let Some(record) = events.next(name, Duration::ZERO)? {
                may_have_ended = true;
                print(&record)?;
            }
            if let Some(code) = outcome(&state)? {
                return Ok(code);
            }
        } else if absence.is_too_long() {
            bail!(
                Refusal::unavailable("the supervisor has stopped").hint(format!(
                    "`{}` goes on with the work",
                    command_line("run --name", name, None)
                ))
            );
        }
    }
}

fn print(record: &Record) -> io::Result<()> {
    views::progress_line(record).map_or(Ok(()), |line| writeln!(anstream::stdout(), "{line}"))
}

/// Shows what the first check finds, while the person is still here to correct it.
pub fn await_baseline(home: &Home, name: &str, events: &mut EventFeed) -> anyhow::Result<()> {
    let is_due = |state: &Arc<State>| {
        let is_unopened = state.live_run().is_some_and(|run| run.instructions == 0)
            && state.lead.as_ref().is_some_and(Lead::is_down);
        !state.checks().is_empty() && is_unopened && state.hold().is_none()
    };
    if !projects::world(home)?
        .projects
        .get(name)
        .is_some_and(is_due)
    {
        return Ok(());
    }
    while let Some(record) = events.next(name, BASELINE_PATIENCE)? {
        match record.event {
            Event::InstructionPlanned { .. } | Event::Held { .. } | Event::Withheld { .. } => break,
            Event::StatusChanged {
                reason,
                check: Some(CheckStatus::Baseline),
                ..
            } => output::say(reason)?,
            Event::Audit(_) | Event::ProblemFound { .. } => {
                print(&record)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Shows what was warned of while tmux covered this terminal.
pub fn show_missed_warnings(name: &str, events: &mut EventFeed) -> anyhow::Result<()> {
    while let Some(record) = events.next(name, Duration::ZERO)? {
        if let Event::ProblemFound {
            severity: Severity::Warning,
            ..
        } = record.event
        {
            print(&record)?;
        }
    }
    Ok(())
}

/// If the run is complete or needs a person, says so and gives the exit code.
pub fn outcome(state: &State) -> io::Result<Option<ExitCode>> {
    let name = &state.name;
    let mut out = io::stdout();
    if let Some(ended) = state.ended() {
        writeln!(out, "\n{name}: {}.", ended.summary)?;
        if let Some(proof) = state.proof() {
            if let Some(headline) = proof.headline() {
                writeln!(out, "  {headline}")?;
            }
            for finding in proof
                .findings
                .iter()
                .filter(|finding| Some(*finding) != proof.doubt())
            {
                writeln!(out, "  {}: {finding}", finding.level.label())?;
            }
        }
        for todo in state.plan.for_person() {
            writeln!(out, "  left to you: {todo}")?;
        }
        tell_of_losses(state)?;
        return Ok(Some(if ended.cancelled {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        }));
    }

    let Some(hold) = state
        .hold()
        .filter(|hold| hold.needs_person() && !state.will_decline(hold))
    else {
        return Ok(None);
    };
    let question = format!("{name} needs you: {}\n\n{}", hold.title, hold.detail);
    writeln!(
        out,
        "\n{}\n\n{}",
        text::inert(question.trim_end()),
        hold.remedy(state)
    )?;
    tell_of_losses(state)?;
    Ok(Some(ExitCode::from(NEEDS_PERSON)))
}

fn tell_of_losses(state: &State) -> io::Result<()> {
    let losses = state.run.latest().map(|run| &run.checkpoints.losses);
    let Some(losses) = losses.filter(|losses| !losses.is_empty()) else {
        return Ok(());
    };
    let account = text::inert(&losses.account(&state.command_line("restore")));
    writeln!(io::stdout(), "\nWork of yours was discarded. {account}")
}

pub fn after_detach(home: &Home, name: &str) -> anyhow::Result<ExitCode> {
    let Some(state) = projects::world(home)?.projects.remove(name) else {
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(code) = outcome(&state)? {
        return Ok(code);
    }
    match state.hold() {
        Some(hold) => writeln!(
            io::stdout(),
            "{name} is paused: {}. To go on: {}",
            text::one_line(&hold.title),
            hold.remedy(&state)
        )?,
        None => writeln!(
            io::stdout(),
            "{name} goes on. To see it again: {}",
            state.command_line("attach")
        )?,
    }
    Ok(ExitCode::SUCCESS)
}
