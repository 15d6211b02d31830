//! `plan check`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::output;
use crate::config::plan::{self, ParsedPlan};
use crate::config::{Loaded, Problem};
use crate::model::Refusal;
use crate::model::plan::Role;
use crate::model::text::{clip, count};

const LISTED_COLUMNS: usize = 200;

/// Show how a plan is read, before `run --plan` works through it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog plan check PLAN.md")]
pub struct Args {
    #[command(subcommand)]
    command: PlanCommand,
}

#[derive(clap::Subcommand)]
enum PlanCommand {
    /// Show a plan's phases and todos, and what is left out. It starts nothing
    #[command(after_help = "Example:\n  claude-watchdog plan check PLAN.md --json")]
    Check {
        /// A Markdown plan, a prd.json, or Taskmaster's tasks.json
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let PlanCommand::Check { file, json } = args.command;
    let Loaded {
        value: reading,
        mut warnings,
    } = plan::read(&file).map_err(Refusal::usage)?;
    warnings.extend(reading.all_finished(&file));
    if json {
        output::print(&[format!("{:#}", as_json(&reading, &warnings))])?;
    } else {
        output::say(as_text(&file, &reading))?;
        super::configs::warn(&warnings)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn open_with_role(reading: &ParsedPlan, role: Role) -> Vec<String> {
    let open = reading.with_role(role).filter(|item| !item.done);
    open.map(|item| item.text.clone()).collect()
}

fn as_json(reading: &ParsedPlan, warnings: &[Problem]) -> Value {
    let phases = reading.phases.iter().enumerate().map(|(at, phase)| {
        let todos = reading.with_role(Role::Todo { phase: at });
        let todos = todos.map(|todo| json!({"text": todo.text, "done": todo.done}));
        json!({
            "name": phase.name,
            "finished": phase.finished,
            "verify": phase.verify,
            "todos": Vec::from_iter(todos),
        })
    });
    json!({
        "phases": Vec::from_iter(phases),
        "forPerson": open_with_role(reading, Role::ForPerson),
        "optional": open_with_role(reading, Role::Optional),
        "background": reading.background_headings,
        "leftOut": reading.left_out,
        "warnings": Vec::from_iter(warnings.iter().map(Problem::to_string)),
    })
}

fn as_text(file: &Path, reading: &ParsedPlan) -> String {
    let mut lines = vec![
        format!("{}: {}", file.display(), tally(reading)),
        String::new(),
    ];
    for (at, phase) in reading.phases.iter().enumerate() {
        lines.push(phase_line(reading, at));
        let todos = reading
            .with_role(Role::Todo { phase: at })
            .filter(|_| !phase.finished);
        lines.extend(
            todos.map(|todo| format!("   [{}] {}", if todo.done { 'x' } else { ' ' }, todo.text)),
        );
    }
    for (label, items) in apart(reading) {
        lines.push(format!("\n{label}:"));
        lines.extend(items.iter().map(|item| format!("   {item}")));
    }
    lines.join("\n")
}

/// The rows of `run`'s banner.
pub fn summary(file: &Path, reading: &ParsedPlan) -> Vec<(&'static str, String)> {
    let mut rows = vec![("Plan", format!("{}: {}", file.display(), tally(reading)))];
    let to_do = (0..reading.phases.len()).filter(|at| !reading.phases[*at].finished);
    rows.extend(to_do.map(|phase| ("", phase_line(reading, phase))));
    let joined =
        |(label, items): (_, Vec<String>)| (label, clip(&items.join("; "), LISTED_COLUMNS));
    rows.extend(apart(reading).into_iter().map(joined));
    rows
}

fn tally(reading: &ParsedPlan) -> String {
    let phases = count(reading.phases.len(), "phase");
    match reading.phases.iter().filter(|phase| phase.finished).count() {
        0 => phases,
        finished => format!("{phases}, {finished} of them finished"),
    }
}

fn phase_line(reading: &ParsedPlan, at: usize) -> String {
    let phase = &reading.phases[at];
    let todos = match open_with_role(reading, Role::Todo { phase: at }).len() {
        _ if phase.finished => "finished".into(),
        0 => "no todos".into(),
        open => count(open, "open todo"),
    };
    let check = phase
        .verify
        .as_ref()
        .map(|command| format!("; check: {command}"));
    format!(
        "{}. {} ({todos}{})",
        at + 1,
        phase.name,
        check.unwrap_or_default()
    )
}

/// What is in no phase's todos.
fn apart(reading: &ParsedPlan) -> Vec<(&'static str, Vec<String>)> {
    let mut lists = vec![
        ("For you", open_with_role(reading, Role::ForPerson)),
        ("Optional", open_with_role(reading, Role::Optional)),
        ("Background", reading.background_headings.clone()),
        ("Left out", reading.left_out.clone()),
    ];
    lists.retain(|(_, items)| !items.is_empty());
    lists
}
