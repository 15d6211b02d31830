//! Reads from git what is on a landing branch, and where each task's work is.
//!
//! Invariant: it changes no ref, and takes nothing on trust from the log. So it is right after a
//! crash, and after whatever the person has done with git.

use std::collections::{BTreeMap, BTreeSet};

use super::{BUILT_ON, LandingBranch, Tips, message};
use crate::model::queue::{LandedWork, Sighting, Span, Standing};
use crate::workspace::repo::Result;

/// How far back a branch is read.
const MOST_COMMITS: usize = 5000;

/// A landing branch as git has it now.
pub struct BranchSurvey<'w> {
    pub tips: Tips,
    /// What it has that its base lacks, the oldest first.
    pub changes: Vec<Change<'w>>,
    /// All the work that is on it and not merged, the oldest first.
    pub on_branch: Vec<&'w LandedWork>,
    /// The work that is not where the log has it.
    pub sightings: Vec<Sighting>,
}

/// One step of a landing branch.
#[derive(Clone)]
pub struct Change<'w> {
    pub span: Span,
    pub subject: String,
    /// Whose it is. A commit that the person has made there has none.
    pub works: Vec<&'w LandedWork>,
}

pub(super) struct LoggedCommit {
    pub id: String,
    pub parent: Option<String>,
    message: String,
}

impl BranchSurvey<'_> {
    /// Whether the branch is its base with its changes on top, and nothing else.
    pub fn is_on_base(&self) -> bool {
        let mut at = &self.tips.base;
        let mut spans = self.changes.iter().map(|change| &change.span);
        spans.all(|span| *std::mem::replace(&mut at, &span.to) == span.from)
            && self.tips.branch.as_ref() == Some(at)
    }

    pub fn has_others_commits(&self) -> bool {
        self.changes.iter().any(|change| change.works.is_empty())
    }
}

impl Change<'_> {
    pub fn has(&self, work: &LandedWork) -> bool {
        self.works.iter().any(|own| own.id == work.id)
    }

    /// Its task's name, or else its subject.
    pub fn name(&self) -> String {
        match self.works.first() {
            Some(work) => work.task.to_string(),
            None => format!("the commit {:.7} {:?}", self.span.to, self.subject),
        }
    }
}

impl LoggedCommit {
    /// By its trailer, or by the id in the log: work from a log of format 2 has no trailer.
    fn is_of(&self, work: &LandedWork) -> bool {
        self.is_recorded_for(work) || message::works_in(&self.message).any(|id| id == work.id)
    }

    fn is_recorded_for(&self, work: &LandedWork) -> bool {
        work.standing != Standing::Unlanded && work.span.to == self.id
    }
}

impl LandingBranch<'_> {
    /// `works` are those to look for, of any branch.
    pub async fn survey<'w>(
        &self,
        works: impl IntoIterator<Item = &'w LandedWork>,
    ) -> Result<BranchSurvey<'w>> {
        let is_here = |work: &&LandedWork| {
            work.branch() == (self.repository(), self.name()) && !work.is_empty()
        };
        let works = Vec::from_iter(works.into_iter().filter(is_here));
        let tips = self.tips().await?;
        let mut changes = self.changes(&tips, &works).await?;
        let merged = self.merged(&tips, &works).await?;
        let mut on_branch = Vec::new();
        let mut sightings = Vec::new();
        for &work in &works {
            let change = changes.iter().find(|change| change.has(work));
            let is_own = work.terms.trunk.as_deref() == self.base_name();
            let standing = match (merged.get(&*work.id), &work.standing) {
                (Some(Some(into)), _) => Standing::Merged { into: into.clone() },
                (Some(None), _) if change.is_none() => Standing::TakenOff,
                // Only its own base branch can show that a merge has been undone.
                (None, Standing::Merged { .. })
                    if work.is_settled || !is_own || !tips.has_base_branch =>
                {
                    work.standing.clone()
                }
                _ if change.is_some() => Standing::OnBranch,
                (None, Standing::Unlanded | Standing::Dropped | Standing::TakenOff) => {
                    work.standing.clone()
                }
                // The person may have joined its commit with another.
                _ if let Some(tip) = &tips.branch
                    && self.holds(tip, &work.span).await =>
                {
                    Standing::OnBranch
                }
                _ => Standing::TakenOff,
            };
            let span = change.map_or(&work.span, |change| &change.span).clone();
            match standing {
                Standing::OnBranch => on_branch.push(work),
                Standing::Merged { .. } => leave_out(&mut changes, work),
                Standing::Unlanded | Standing::Dropped | Standing::TakenOff => {}
            }
            if is_own && (standing != work.standing || span != work.span) {
                sightings.push(work.seen(span, standing));
            }
        }
        Ok(BranchSurvey {
            tips,
            changes,
            on_branch,
            sightings,
        })
    }

    /// What `tip` has and none of `hidden` has, the newest first.
    pub(super) async fn log(&self, tip: &str, hidden: &[&str]) -> Result<Vec<LoggedCommit>> {
        let most = format!("--max-count={MOST_COMMITS}");
        let options = [
            "log",
            "-z",
            "--format=%H %P%n%B",
            "--no-show-signature",
            "--encoding=UTF-8",
        ];
        let range = [&most, "--ignore-missing", tip, "--not"];
        let printed = self
            .git
            .run(&[&options, &range[..], hidden, &["--"]].concat())
            .await?;
        let commit = |entry: &str| {
            let (ids, message) = entry.split_once('\n')?;
            let mut ids = ids.split_whitespace().map(String::from);
            Some(LoggedCommit {
                id: ids.next()?,
                parent: ids.next(),
                message: message.into(),
            })
        };
        Ok(printed.split('\0').filter_map(commit).collect())
    }

    /// Walks from the branch down to its base.
    async fn changes<'w>(&self, tips: &Tips, works: &[&'w LandedWork]) -> Result<Vec<Change<'w>>> {
        let Some(tip) = tips.branch.as_ref().filter(|tip| **tip != tips.base) else {
            return Ok(Vec::new());
        };
        let commits = self.log(tip, &[&tips.base]).await?;
        let mut unseen = BTreeMap::from_iter(commits.iter().map(|commit| (&commit.id, commit)));
        let mut changes: Vec<Change> = Vec::new();
        let mut reverts = BTreeMap::new();
        let mut next = unseen.remove(tip);
        while let Some(commit) = next {
            let owners = Vec::from_iter(works.iter().copied().filter(|work| commit.is_of(work)));
            let recorded = owners.iter().find(|work| commit.is_recorded_for(work));
            let Some(from) = recorded
                .map(|work| &work.span.from)
                .or(commit.parent.as_ref())
            else {
                break;
            };
            next = unseen.remove(from);
            // A commit and its revert are no change.
            if let Some(revert) = reverts.get(&*commit.id) {
                changes.retain(|change| change.span.to != *revert);
                continue;
            }
            reverts.extend(message::reverted_by(&commit.message).map(|id| (id, commit.id.clone())));
            changes.push(Change {
                span: Span {
                    from: from.clone(),
                    to: commit.id.clone(),
                },
                subject: commit.message.lines().next().unwrap_or_default().into(),
                works: owners,
            });
        }
        if changes.iter().any(|change| change.works.is_empty()) {
            let own = self.never_on_base(tip, &tips.base).await?;
            changes.retain(|change| !change.works.is_empty() || own.contains(&change.span.to));
        }
        changes.reverse();
        // Commits of no known task are no changes if the base has all that they do already.
        if let Some(first) = changes
            .first()
            .filter(|_| changes.iter().all(|change| change.works.is_empty()))
        {
            let from = first.span.from.clone();
            if self
                .holds(
                    &tips.base,
                    &Span {
                        from,
                        to: tip.clone(),
                    },
                )
                .await
            {
                changes.clear();
            }
        }
        Ok(changes)
    }

    /// The branch's commits, less those of a base that it was built on. The person may have amended
    /// or reset that since, and what they took off it is no change of the branch's.
    async fn never_on_base(&self, tip: &str, base: &str) -> Result<BTreeSet<String>> {
        let reference = self.reference();
        let list = [
            "reflog",
            "show",
            "--max-count=500",
            "--format=%gs",
            &reference,
            "--",
        ];
        let reasons = self.git.run(&list).await.unwrap_or_default();
        let bases = reasons
            .lines()
            .filter_map(|line| line.strip_prefix(BUILT_ON));
        let own = self.log(tip, &Vec::from_iter(bases.chain([base]))).await?;
        Ok(own.into_iter().map(|commit| commit.id).collect())
    }

    /// The commit of the base that has each merged work, by the work's id. It is `None` if the
    /// person has reverted it there.
    async fn merged<'w>(
        &self,
        tips: &Tips,
        works: &[&'w LandedWork],
    ) -> Result<BTreeMap<&'w str, Option<String>>> {
        let mut merged = BTreeMap::new();
        let works = Vec::from_iter(works.iter().copied().filter(|work| !work.is_settled));
        let Some(oldest) = works.first().filter(|work| work.began_on != tips.base) else {
            return Ok(merged);
        };
        let commits = self.log(&tips.base, &[&oldest.began_on]).await?;
        // The newest come first, so a revert that was itself reverted is known as such.
        let mut reverted = BTreeSet::new();
        for commit in &commits {
            if !reverted.contains(&*commit.id) {
                reverted.extend(message::reverted_by(&commit.message));
            }
        }
        let standing = |into: String| Some(into).filter(|into| !reverted.contains(&**into));
        let mut unfound = Vec::new();
        for work in works {
            let known = match &work.standing {
                Standing::Merged { into } => Some(into),
                _ => None,
            };
            let has_it = |commit: &&LoggedCommit| Some(&commit.id) == known || commit.is_of(work);
            let found = commits.iter().find(has_it).map(|commit| &commit.id);
            match found.or(known.filter(|_| commits.len() == MOST_COMMITS)) {
                Some(into) => drop(merged.insert(&*work.id, standing(into.clone()))),
                None if work.has_landed() => unfound.push(work),
                None => {}
            }
        }
        let squashed = self.squashed(&unfound, &commits).await;
        merged.extend(squashed.into_iter().map(|(id, into)| (id, standing(into))));
        Ok(merged)
    }
}

/// A change that several works share stays until the last of them is left out.
fn leave_out(changes: &mut Vec<Change>, work: &LandedWork) {
    changes.retain_mut(|change| {
        let had_it = change.has(work);
        change.works.retain(|other| other.id != work.id);
        !had_it || !change.works.is_empty()
    });
}
