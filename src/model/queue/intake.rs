//! Which tasks the queue takes.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Issue, LandedWork, Terms};
use crate::model::{ProjectName, Refusal, State, World, program};

impl World {
    /// Refuses a task that comes after one which will never land.
    pub fn require_predecessors(&self, name: &ProjectName, terms: &Terms) -> Result<(), Refusal> {
        for after in &terms.after {
            let task = self
                .projects
                .get(after)
                .filter(|state| state.entry.is_some());
            match task {
                _ if self.leads_to(after, name) => {
                    return Err(Refusal::unfit(format!(
                        "--after {after} is circular: {name} would wait for itself"
                    ))
                    .hint("leave it out, or choose another --name"));
                }
                None => {
                    return Err(
                        Refusal::unfit(format!("--after {after}: no task has that name")).hint(
                            format!(
                                "add it first, or take a name from `{} queue list`",
                                program(terms.host())
                            ),
                        ),
                    );
                }
                Some(state) if state.is_complete() && !self.queue.has_landed(after) => {
                    return Err(Refusal::unfit(format!(
                        "--after {after}: that task was cancelled or dropped, so it will never land"
                    ))
                    .hint(format!(
                        "run `{}` first, or leave it out",
                        state.command_line("queue retry")
                    )));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// This machine's name after `--on` for a task, which may have been forgotten.
    pub fn host_of(&self, task: &str) -> Option<&str> {
        match self.projects.get(task) {
            Some(state) => state.host(),
            None => self
                .queue
                .landed
                .iter()
                .rfind(|work| work.task == task)?
                .terms
                .host(),
        }
    }

    pub fn require_queueable(&self, name: &ProjectName, terms: &Terms) -> Result<(), Refusal> {
        self.require_predecessors(name, terms)?;
        let issue = terms.issue.as_ref();
        match issue.and_then(|issue| self.task_for(issue).zip(Some(issue.number))) {
            Some((task, number)) => Err(Refusal::unfit(format!(
                "issue {number} is taken already, as {}",
                task.name
            ))
            .hint(format!(
                "to have it done anew, run `{}`",
                task.command_line("queue retry")
            ))),
            None => Ok(()),
        }
    }

    /// Whether `from` is `to`, or waits for it. A task may wait for a name that is given out again.
    fn leads_to(&self, from: &ProjectName, to: &ProjectName) -> bool {
        let mut seen = BTreeSet::new();
        let mut open = vec![from];
        while let Some(name) = open.pop() {
            if seen.insert(name) {
                let members = &self.queue.members;
                let member = members.iter().find(|member| member.name == *name);
                open.extend(member.into_iter().flat_map(|member| &member.awaits));
            }
        }
        seen.contains(to)
    }

    fn task_for(&self, issue: &Issue) -> Option<&State> {
        let mut projects = self.projects.values().map(|state| &**state);
        projects.find(|state| {
            state.entry.as_ref().is_some_and(|entry| {
                entry.terms.issue.as_ref() == Some(issue)
                    && (self.queue.has_landed(&state.name) || !state.is_complete())
            })
        })
    }

    /// The landing branch of a task from the base `trunk`: `wanted`, unless another base has work on
    /// it or on its way there. `is_here` says whether a checkout is of the same repository.
    pub fn landing_branch(
        &self,
        wanted: &str,
        trunk: Option<&str>,
        mut is_here: impl FnMut(&Path) -> bool,
    ) -> String {
        let on_branch = self.queue.landed.iter().filter(|work| work.is_on_branch());
        let in_use = self
            .unfinished_tasks()
            .map(|(state, terms)| (&state.config, terms))
            .chain(on_branch.map(|work| (&work.config, &work.terms)));
        let in_use = BTreeSet::from_iter(in_use.map(|(config, terms)| {
            let is_own = terms.trunk.as_deref() == trunk;
            (&*config.queue.branch, is_own, &*terms.repository)
        }));
        let apart = format!("{wanted}-{}", trunk.unwrap_or("detached"));
        let is_apart = in_use.into_iter().any(|(branch, is_own, repository)| {
            branch == if is_own { &apart } else { wanted } && is_here(repository)
        });
        if is_apart { apart } else { wanted.into() }
    }

    pub fn unfinished_tasks(&self) -> impl Iterator<Item = (&State, &Terms)> {
        let unfinished = self.projects.values().filter(|state| !state.is_complete());
        unfinished.filter_map(|state| Some((&**state, &state.entry.as_ref()?.terms)))
    }

    /// Whether a task, or a session that outlives an upgrade, needs the environment of this digest.
    /// A landed task's check needs it for as long as others are to land after it.
    pub fn needs_keeper(&self, digest: &str) -> bool {
        let is_owed = |work: &LandedWork| {
            let mut later = self.unfinished_tasks();
            work.terms.environment == digest
                && work.is_on_branch()
                && later.any(|(_, terms)| terms.repository == work.terms.repository)
        };
        self.needed_environments().contains(digest)
            || self.queue.landed.iter().any(is_owed)
            || self.led_by(|lead| lead.keeper() == digest).is_some()
    }

    /// Digests of the environments that unfinished tasks were added in.
    pub fn needed_environments(&self) -> BTreeSet<&str> {
        let unfinished = self.unfinished_tasks();
        unfinished.map(|(_, terms)| &*terms.environment).collect()
    }
}
