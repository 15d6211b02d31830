//! Which tasks the queue takes.

use std::collections::BTreeSet;

use super::{Issue, Terms};
use crate::model::{ProjectName, Refusal, State, World};

impl World {
    pub fn require_queueable(&self, name: &ProjectName, terms: &Terms) -> Result<(), Refusal> {
        for after in &terms.after {
            let project = self.projects.get(after);
            let task = project.and_then(|state| Some((state, state.entry.as_ref()?)));
            match task {
                _ if self.leads_to(after, name) => {
                    return Err(Refusal::unfit(format!(
                        "--after {after} is circular: {name} would wait for itself"
                    ))
                    .hint("leave it out, or choose another --name"));
                }
                None => {
                    return Err(
                        Refusal::unfit(format!("--after {after}: no task has that name"))
                            .hint("add it first, or take a name from `claude-watchdog queue list`"),
                    );
                }
                Some((state, entry)) if state.is_complete() && !entry.has_landed() => {
                    return Err(Refusal::unfit(format!(
                        "--after {after}: that task was cancelled, so it will never land"
                    ))
                    .hint("add it again first, or leave it out"));
                }
                Some(_) => {}
            }
        }
        let issue = terms.issue.as_ref();
        match issue.and_then(|issue| self.task_for(issue).zip(Some(issue.number))) {
            Some((task, number)) => Err(Refusal::unfit(format!(
                "issue {number} is taken already, as {}",
                task.name
            ))
            .hint("to have it done anew, cancel that task first")),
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
                    && (entry.has_landed() || !state.is_complete())
            })
        })
    }

    /// Whether a task, or a session that outlives an upgrade, needs the environment of this digest.
    pub fn needs_keeper(&self, digest: &str) -> bool {
        self.needed_environments().contains(digest)
            || self.led_by(|lead| lead.keeper() == digest).is_some()
    }

    /// Digests of the environments that unfinished tasks were added in.
    pub fn needed_environments(&self) -> BTreeSet<&str> {
        let unfinished = self.projects.values().filter(|state| !state.is_complete());
        unfinished
            .filter_map(|state| Some(&*state.entry.as_ref()?.terms.environment))
            .collect()
    }
}
