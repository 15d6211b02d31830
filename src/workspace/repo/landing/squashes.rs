//! Finds landed work in commits of the base that bear no mark of it, as after a squash.

use std::collections::{BTreeMap, BTreeSet};

use super::LandingBranch;
use super::survey::LoggedCommit;
use crate::model::queue::{LandedWork, Span};
use crate::workspace::repo::Result;

/// The newest commits of the base that are searched.
const MOST_SEARCHED: usize = 300;
/// How many of those that touch the right files are tried, since each try is a merge.
const MOST_TRIED: usize = 3;

impl LandingBranch<'_> {
    /// The commit that has each of these works that one has, by the work's id. `commits` are the
    /// base's since the works began, the newest first.
    ///
    /// A later task may rewrite an earlier one's lines, so each run of works from the first is tried
    /// as one change, and then each work alone.
    pub(super) async fn squashed<'w>(
        &self,
        works: &[&'w LandedWork],
        commits: &[LoggedCommit],
    ) -> BTreeMap<&'w str, String> {
        let mut found = BTreeMap::new();
        let span_of = |commit: &LoggedCommit| {
            Some(Span {
                from: commit.parent.clone()?,
                to: commit.id.clone(),
            })
        };
        let steps = Vec::from_iter(commits.iter().take(MOST_SEARCHED).filter_map(span_of));
        if works.is_empty() || steps.is_empty() {
            return found;
        }
        let runs = (2..=works.len()).rev().map(|length| &works[..length]);
        let groups = Vec::from_iter(runs.chain(works.chunks(1)));
        let spans = Vec::from_iter(groups.iter().map(|group| Span {
            from: group[0].span.from.clone(),
            to: group[group.len() - 1].span.to.clone(),
        }));
        // Without the paths nothing is found, and the work stays where the log has it.
        let (Ok(touched), Ok(changed)) = (self.paths_of(&steps).await, self.paths_of(&spans).await)
        else {
            return found;
        };
        for ((group, span), paths) in groups.iter().zip(&spans).zip(&changed) {
            let is_touched = |path| touched.iter().any(|step| step.contains(path));
            let is_found = group.iter().all(|work| found.contains_key(&*work.id));
            if is_found || paths.is_empty() || !paths.iter().all(is_touched) {
                continue;
            }
            let all = steps.iter().zip(&touched);
            let covering = all.filter(|(_, step)| step.is_superset(paths));
            let tried = covering.rev().take(MOST_TRIED).map(|(step, _)| &step.to);
            for commit in BTreeSet::from_iter(tried.chain([&steps[0].to])) {
                if self.holds(commit, span).await {
                    found.extend(group.iter().map(|work| (&*work.id, commit.clone())));
                    break;
                }
            }
        }
        found
    }

    /// The paths that each span changes.
    async fn paths_of(&self, spans: &[Span]) -> Result<Vec<BTreeSet<String>>> {
        let line = |span: &Span| format!("{} {}\n", span.to, span.from);
        let list = [
            "diff-tree",
            "--stdin",
            "--always",
            "-r",
            "-z",
            "--name-only",
        ];
        let printed = self
            .git
            .feed(&list, String::from_iter(spans.iter().map(line)))
            .await?;
        let mut all: Vec<BTreeSet<String>> = Vec::new();
        for word in printed.split_terminator('\0') {
            if spans.get(all.len()).is_some_and(|next| next.to == word) {
                all.push(BTreeSet::new());
            } else if let Some(paths) = all.last_mut() {
                paths.insert(word.into());
            }
        }
        Ok(all)
    }
}
