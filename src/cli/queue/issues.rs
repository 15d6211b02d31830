//! `queue add --issue` and `--label`: tasks from GitHub.

use std::io::{self, Write};

use super::handover::NewWork;
use crate::agents;
use crate::cli::output;
use crate::model::config::ProjectConfig;
use crate::model::queue::{Issue, Terms, prompts};
use crate::model::text::markdown;
use crate::model::{Env, World, project_stem};
use crate::platform::block_on;
use crate::workspace::{IssueText, Issues, Vouching};

/// The issue of this number, or else those with the label. `shared` has all but their words.
pub fn read(
    number: Option<u64>,
    label: &str,
    shared: &NewWork,
    world: &World,
    env: &Env,
) -> anyhow::Result<Vec<NewWork>> {
    let issues = block_on(take_issues(number, label, &shared.work.config, world, env))??;
    let tasks = issues
        .into_iter()
        .map(|(issue, text)| for_issue(shared, issue, &text));
    Ok(tasks.collect::<io::Result<_>>()?)
}

async fn take_issues(
    number: Option<u64>,
    label: &str,
    config: &ProjectConfig,
    world: &World,
    env: &Env,
) -> anyhow::Result<Vec<(Issue, IssueText)>> {
    let issues = Issues::of(config, env).await?;
    if let Some(number) = number {
        return Ok(vec![(issues.id(number), issues.get(number).await?)]);
    }
    let mut taken = Vec::new();
    for text in issues.labelled(label).await? {
        let number = text.number;
        let issue = issues.id(text.number);
        if world.queue.issues.contains(&issue) {
            writeln!(io::stdout(), "Issue {number} was taken before.")?;
            continue;
        }
        let why = match issues.vouching(&text, label).await? {
            Vouching::Vouched => {
                taken.push((issue, text));
                continue;
            }
            Vouching::NoWriter => "nobody with write access gave it the label",
            Vouching::EditedSince => "someone without write access edited it after it was labelled",
        };
        output::warn(format!(
            "issue {number} is left out, since {why}; to take it, read it and use --issue {number}"
        ))?;
    }
    if taken.is_empty() {
        writeln!(io::stdout(), "No new open issue has the label {label:?}.")?;
    }
    Ok(taken)
}

/// Only the task's words come from the issue.
fn for_issue(shared: &NewWork, issue: Issue, text: &IssueText) -> io::Result<NewWork> {
    let body = text.body.as_deref().unwrap_or_default();
    if markdown::hides_text(body) {
        output::warn(format!(
            "issue {} holds text that its page does not show, such as a comment; that is left out",
            text.number
        ))?;
    }
    let mut work = shared.work.clone();
    work.task = Some(prompts::issue(
        text.number,
        &text.title,
        body,
        agents::chosen().profile().mention_sign,
    ));
    if work.stem.take().is_some() {
        work.name = format!("{}-issue-{}", project_stem(&work.folder), text.number).into();
    }
    let issue = Some(issue);
    Ok(NewWork::new(
        work,
        Terms {
            issue,
            ..shared.terms.clone()
        },
    ))
}
