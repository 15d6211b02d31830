//! The rules that span projects: who may give a command, and what else it takes.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::config::ProjectConfig;
use crate::model::{
    Command, Goal, Lead, Pinned, Process, ProjectName, Refusal, State, World, command_line,
};

/// A command for one project.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub project: ProjectName,
    pub command: Command,
}

/// What a new project is to be called.
#[derive(Debug, Serialize, Deserialize)]
pub enum Naming {
    Exactly(ProjectName),
    /// This, and the next free number.
    Numbered(String),
}

/// What the rules must know of the machine.
pub struct Surroundings<'a> {
    /// The asking process and its ancestors.
    pub callers: &'a [Process],
    /// Processes that we have launched for these projects, and that may not be on record yet.
    pub launched: &'a [(ProjectName, Process)],
    /// Whether two folders lie in one checkout.
    pub share_checkout: &'a dyn Fn(&Path, &Path) -> bool,
}

impl Surroundings<'_> {
    pub fn require_outside(&self, state: &State) -> Result<(), Refusal> {
        if self.is_called_from(state) {
            return Err(Refusal::forbidden(
                "a session cannot change or answer the project that it works for",
            )
            .hint(format!(
                "run this in another terminal, outside {}'s session",
                state.name
            )));
        }
        Ok(())
    }

    /// Whether the caller is the project's own session, or something that it started.
    pub fn is_called_from(&self, state: &State) -> bool {
        let is_launched_caller = |(name, process): &(ProjectName, Process)| {
            *name == state.name && self.callers.contains(process)
        };
        state.driven_lead().is_some_and(|lead| {
            lead.is_among(self.callers) || self.launched.iter().any(is_launched_caller)
        })
    }
}

impl World {
    /// The orders that carry out a command, to be obeyed in turn.
    pub fn route(
        &self,
        name: &ProjectName,
        command: Command,
        around: &Surroundings,
    ) -> Result<Vec<Order>, Refusal> {
        // A person stops a loop with a slash command, whose hook is the lead's child.
        if let Some(state) = self.projects.get(name)
            && command != Command::StopLoop
        {
            around.require_outside(state)?;
        }
        let mut orders = self.make_way(name, &command, around)?;
        orders.push(order(name, command));
        Ok(orders)
    }

    /// The name of a project that nobody registered, and the orders that create and start it.
    pub fn create(
        &self,
        naming: Naming,
        config: &Pinned,
        goal: Goal,
        start: Command,
        around: &Surroundings,
    ) -> Result<(ProjectName, Vec<Order>), Refusal> {
        let earlier = start
            .lead()
            .and_then(|lead| self.led_by(|other| other.is_same_session(lead)));
        let mut orders = Vec::new();
        let replaced = match (earlier, &goal) {
            (Some(earlier), Goal::Guard) => return Ok((earlier.name.clone(), orders)),
            (Some(earlier), Goal::Loop(_)) if matches!(earlier.goal, Goal::Loop(_)) => {
                orders.push(order(&earlier.name, Command::StopLoop));
                Some(&earlier.name)
            }
            _ => None,
        };
        let name = match naming {
            Naming::Numbered(stem) => self.numbered_name(&stem),
            Naming::Exactly(name) => name,
        };
        if let Command::Enqueue { terms, .. } = &start {
            self.require_queueable(&name, terms)?;
        }
        if let Some(old) = self.projects.get(&name) {
            // A finished run gives its name up to a new one.
            if old.source.is_some() || !old.is_complete() && replaced != Some(&name) {
                return Err(Refusal::unfit(format!("a project is named {name} already"))
                    .hint("choose another --name"));
            }
            orders.push(order(&name, Command::Unregister));
        }
        orders.extend(self.make_way(replaced.unwrap_or(&name), &start, around)?);
        let config = ProjectConfig {
            project_name: name.to_string(),
            ..ProjectConfig::clone(config)
        };
        let create = Command::Create {
            config: config.into(),
            goal,
            start: Box::new(start),
        };
        orders.push(order(&name, create));
        Ok((name, orders))
    }

    /// Refuses a command that would clash with another project. A guard gives way instead.
    fn make_way(
        &self,
        name: &ProjectName,
        command: &Command,
        around: &Surroundings,
    ) -> Result<Vec<Order>, Refusal> {
        let state = self.projects.get(name);
        match command {
            // A task has a checkout of its own.
            _ if state.is_some_and(|state| state.entry.is_some() && !state.is_complete()) => {}
            Command::Run(lead) => self.require_free(name, &lead.folder, around.share_checkout)?,
            Command::Send { .. } if let Some(state) = state.filter(|state| state.is_complete()) => {
                return self.make_way_for_reopening(state, around);
            }
            // While it waited, another run may have begun in its checkout.
            Command::Resume
            | Command::CorrectCheck(_)
            | Command::Answer { .. }
            | Command::Send { .. }
            | Command::Attach(_)
                if let Some(state) = state
                    && state.driven_lead().is_some()
                    && !state.is_at_work() =>
            {
                if let Some(other) =
                    self.at_work_beside(name, state.folder(), around.share_checkout)
                {
                    return Err(Refusal::unfit(format!(
                        "{} is at work in the same checkout",
                        other.name
                    ))
                    .hint(format!(
                        "wait for it to end, or end it with `{}`",
                        other.command_line("cancel")
                    )));
                }
            }
            Command::Adopt { lead, .. } => return self.free_session(name, lead),
            _ => {}
        }
        Ok(Vec::new())
    }

    fn make_way_for_reopening(
        &self,
        state: &State,
        around: &Surroundings,
    ) -> Result<Vec<Order>, Refusal> {
        let Some(lead) = &state.lead else {
            return Ok(Vec::new());
        };
        if lead.is_among(around.callers) {
            return Err(
                Refusal::forbidden("a session cannot reopen its own project")
                    .hint("run this in another terminal"),
            );
        }
        let name = &state.name;
        match &state.entry {
            None => self.require_free(name, &lead.folder, around.share_checkout)?,
            // Its conversation would take work for granted that its new worktree lacks.
            Some(entry)
                if entry.worktree().is_none()
                    && entry.has_landed()
                    && !self.queue.has_landed(name) =>
            {
                let retry = state.command_line("queue retry");
                return Err(
                    Refusal::unfit(format!("{name} is no longer on its landing branch"))
                        .hint(format!("start it anew with `{retry} \"your words\"`")),
                );
            }
            Some(_) => {}
        }
        self.free_session(&state.name, lead)
    }

    fn free_session(&self, name: &ProjectName, lead: &Lead) -> Result<Vec<Order>, Refusal> {
        let leads_it = |other: &Lead| other.is_same_session(lead);
        let others = self.projects.values().filter(|state| state.name != *name);
        others
            .filter(|state| state.driven_lead().is_some_and(leads_it))
            .map(|other| match other.goal {
                Goal::Guard => Ok(order(&other.name, Command::Unregister)),
                Goal::Plan { .. } | Goal::Loop(_) => Err(Refusal::unfit(format!(
                    "that session already works for {}",
                    other.name
                ))
                .hint(format!(
                    "free it with `{}`",
                    command_line("unregister", &other.name, None)
                ))),
            })
            .collect()
    }

    fn at_work_beside(
        &self,
        name: &str,
        folder: &Path,
        share_checkout: &dyn Fn(&Path, &Path) -> bool,
    ) -> Option<&State> {
        let projects = self.projects.values().map(|state| &**state);
        let mut others = projects.filter(|state| state.name != name);
        others.find(|state| state.is_at_work() && share_checkout(folder, state.folder()))
    }

    /// Two runs in one checkout would check and commit each other's work.
    pub fn require_free(
        &self,
        name: &str,
        folder: &Path,
        share_checkout: &dyn Fn(&Path, &Path) -> bool,
    ) -> Result<(), Refusal> {
        match self.at_work_beside(name, folder, share_checkout) {
            Some(other) => Err(Refusal::unfit(format!(
                "{} is at work in this checkout",
                other.name
            ))
            .hint(format!(
                "add --worktree to work beside it, or end it with `{}`",
                other.command_line("cancel")
            ))),
            None => Ok(()),
        }
    }
}

fn order(project: &ProjectName, command: Command) -> Order {
    Order {
        project: project.clone(),
        command,
    }
}
