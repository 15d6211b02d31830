//! `queue wait`

use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use anyhow::bail;
use chrono::Utc;

use crate::agents;
use crate::cli::output::{NEEDS_PERSON, WhileRead};
use crate::cli::supervisor::Absence;
use crate::cli::{projects, status};
use crate::model::queue::{Outlook, QueuePosition, WaitReason};
use crate::model::text::one_line;
use crate::platform::{Home, block_on, process};
use crate::supervisor::ipc;
use crate::views::TaskState;
use crate::workspace::LandingBranch;

const POLL: Duration = Duration::from_millis(250);

pub fn run(home: &Home) -> anyhow::Result<ExitCode> {
    let mut out = WhileRead(io::stdout());
    let mut shown = HashMap::new();
    let mut absence = Absence::default();
    let queue = loop {
        let overview = status::overview(home)?;
        let is_over =
            overview.queue.at_rest && !is_about_to_go_on(home, overview.supervisor.running)?;
        for task in &overview.queue.tasks {
            let is_news = shown.insert(task.name.clone(), task.state) != Some(task.state);
            if is_news && task.state != TaskState::Waiting
                || is_over && task.state == TaskState::Waiting
            {
                // What a running task does just now would stand here for hours.
                match task.state {
                    TaskState::Running => writeln!(out, "{} · running", task.name)?,
                    _ => writeln!(out, "{}", task.line())?,
                }
            }
        }
        if is_over {
            break overview.queue;
        }
        absence.note(overview.supervisor.running);
        if absence.is_too_long() {
            bail!(ipc::Error::NotRunning);
        }
        sleep(POLL);
    };
    writeln!(out, "\n{}", queue.headline(Utc::now()))?;
    for command in queue.merge_commands() {
        writeln!(out, "To merge: {}", one_line(&command))?;
    }
    let is_done = queue
        .tasks
        .iter()
        .all(|task| matches!(task.state, TaskState::Landed | TaskState::Cancelled));
    Ok(if is_done {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(NEEDS_PERSON)
    })
}

/// The queue looks at rest a moment too early: the supervisor may have yet to see that a landing
/// branch is free again, or to send its notice.
fn is_about_to_go_on(home: &Home, is_supervised: bool) -> anyhow::Result<bool> {
    let world = projects::world(home)?;
    let env = process::own_environment();
    let outlook = Outlook::of(&world, Utc::now(), agents::profile);
    for task in &outlook.tasks {
        if let QueuePosition::Waiting(WaitReason::BranchCheckedOut(_)) = task.position
            && block_on(LandingBranch::new(&task.state.config, &task.entry.terms, &env).holder())??
                .is_none()
        {
            return Ok(true);
        }
    }
    Ok(!outlook.is_at_rest() || is_supervised && world.queue.owes_notice)
}
