//! `why`: a project's last decisions, with their evidence.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use chrono::Utc;

use super::output::{print, width};
use super::projects;
use crate::model::queue::Outlook;
use crate::model::{Event, Record};
use crate::platform::Home;
use crate::views::{self, ProjectView, TaskView};
use crate::{agents, journal};

/// A long stretch without a decision is cut to this.
const MOST_RECORDS: usize = 2000;

/// Show a project's last decisions, and its question in full
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog why shop --last 10")]
pub struct Args {
    /// The project; inside its folder it may be left out
    name: Option<String>,
    /// How many decisions to show
    #[arg(long, short = 'n', value_name = "COUNT", default_value = "5")]
    last: NonZeroUsize,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let preferences = [
        projects::has_work,
        projects::needs_person,
        projects::works_in,
    ];
    let state = projects::find_preferring(&world, args.name, &preferences)?;
    let records = latest(&home, &state.name, args.last.get())?;
    let mut project = ProjectView::of(state, 0.0);
    let now = Utc::now();
    if let Some(task) = Outlook::of(&world, now, agents::profile).task(&state.name) {
        project = project.in_queue(TaskView::of(task, now));
    }
    print(&views::why(&project, &records, width(), now))?;
    Ok(ExitCode::SUCCESS)
}

/// The project's records since the decision before the last `decisions`, oldest first.
fn latest(home: &Home, name: &str, decisions: usize) -> journal::Result<Vec<Record>> {
    let mut records = Vec::new();
    let mut found = 0;
    for record in journal::backwards(home)? {
        let record = record?;
        if record.project.as_deref() != Some(name) {
            continue;
        }
        found += usize::from(matches!(record.event, Event::Decided { .. }));
        let is_first = matches!(record.event, Event::Registered { .. });
        if is_first || found > decisions || records.len() == MOST_RECORDS {
            break;
        }
        records.push(record);
    }
    records.reverse();
    Ok(records)
}
