//! What `run` says before it starts.

use std::io::{self, Write};

use anstyle::Style;

use super::work::Assignment;
use crate::cli::{configs, output, plan};
use crate::model::config::{AuditMode, GlobalConfig, duration};
use crate::model::{Lead, LeadKind, shipping, text};
use crate::{agents, supervisor};

const BOLD: Style = Style::new().bold();
const TASK_COLUMNS: usize = 66;

pub fn print(work: &Assignment, lead: &Lead, global: &GlobalConfig) -> io::Result<()> {
    let config = &work.config;
    let mode = agents::of(lead.agent).permission_mode(lead);
    // A headless session that is given no mode asks before each command.
    let mode = mode.or_else(|| (lead.kind() == LeadKind::Headless).then(|| "default".into()));
    let subject = [
        (
            "Project",
            Some(format!("{} in {}", work.name, work.folder.display())),
        ),
        (
            "Task",
            work.task
                .as_deref()
                .map(|task| text::clip(task, TASK_COLUMNS)),
        ),
    ];
    let terms = [
        ("Check", Some(check(work))),
        ("Audit", audit(work)),
        (
            "Protected",
            (!config.protected_paths.is_empty()).then(|| config.protected_paths.join(", ")),
        ),
        ("Git", git(work).map(String::from)),
        ("Pauses", Some(limits(work))),
        (
            "Permissions",
            Some(
                mode.clone()
                    .unwrap_or_else(|| "as Claude Code chooses".into()),
            ),
        ),
        (
            "Reaches you",
            Some(supervisor::reach(&global.notifications)),
        ),
    ];
    let mut out = anstream::stdout();
    let rows = subject.into_iter().chain(phases(work)).chain(terms);
    for (label, value) in rows.filter_map(|(label, value)| Some((label, value?))) {
        writeln!(out, "{BOLD}{label:<12}{BOLD:#} {}", text::inert(&value))?;
    }
    let prompts = mode.and_then(|mode| prompts_in(&mode, lead));
    prompts.map_or(Ok(()), output::warn)?;
    configs::warn_of_unmatched_globs(&work.folder, config)?;
    writeln!(out)
}

/// Why a headless lead would wait on permission prompts, if it would.
pub fn prompts_of(lead: &Lead) -> Option<String> {
    let mode = agents::of(lead.agent).permission_mode(lead);
    prompts_in(mode.as_deref().unwrap_or("default"), lead)
}

fn prompts_in(mode: &str, lead: &Lead) -> Option<String> {
    let what = agents::of(lead.agent).asks_before(lead, mode)?;
    Some(format!(
        "in this permission mode Claude Code asks before {what}, and the run waits for your answer \
         each time; to leave it alone, add `-- --permission-mode auto`, or set agent.args"
    ))
}

fn phases(work: &Assignment) -> Vec<(&'static str, Option<String>)> {
    let config = &work.config;
    if let (Some(reading), Some(file)) = (&work.plan, &config.todo_file) {
        let rows = plan::summary(file, reading).into_iter();
        return rows.map(|(label, value)| (label, Some(value))).collect();
    }
    let names = Vec::from_iter(config.phases.iter().map(|phase| phase.name.as_str()));
    let list = config.todo_file.as_ref();
    vec![
        ("Phases", (!names.is_empty()).then(|| names.join(", "))),
        (
            "Todos",
            list.map(|list| format!("those in {}", list.display())),
        ),
    ]
}

fn check(work: &Assignment) -> String {
    let config = &work.config;
    match &config.verify {
        Some(verify) => verify.clone(),
        None if config.phases.iter().any(|phase| phase.verify.is_some()) => {
            "each phase's own".into()
        }
        None => "none, so the result will be \"done, not verified\"".into(),
    }
}

fn audit(work: &Assignment) -> Option<String> {
    let config = &work.config;
    let review = &work.config.review;
    let parts = [
        (config.audit == AuditMode::Strict)
            .then(|| "strict: any changed test needs you".to_owned()),
        (config.audit == AuditMode::Off).then(|| "off: a weakened check goes unnoticed".to_owned()),
        review
            .enabled
            .then(|| format!("with a review by {}", review.model)),
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join("; ")).filter(|line| !line.is_empty())
}

fn git(work: &Assignment) -> Option<&'static str> {
    match &work.config {
        config if config.wants_pull_request() => Some("a branch and a pull request for each phase"),
        config if shipping::pushes(config) => Some("a pushed branch for each phase"),
        config => shipping::commits(config).then_some("a commit for each phase"),
    }
}

fn limits(work: &Assignment) -> String {
    let automation = &work.config.automation;
    let turns = text::count(automation.max_turns_without_progress as usize, "turn");
    let spend = work
        .config
        .cost_thresholds
        .session_limit
        .map(|limit| format!(", {}", text::dollars(limit)));
    format!(
        "after {}{}, or {turns} without progress",
        duration::spell(automation.max_run_duration),
        spend.unwrap_or_default()
    )
}
